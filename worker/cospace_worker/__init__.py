"""Everything that lives in Redis: records, arrays, the queue, the tasks and the pool."""
