"""The multi-start search for the basin in which the right map lies."""
