"""The `cospace` command."""
