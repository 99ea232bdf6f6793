"""Linear algebra, neighbour search and threads, with no knowledge of any job."""
