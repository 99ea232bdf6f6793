"""Transforms: a model applied to a store of shards, with a task for each shard."""
