"""What a job leaves behind: maps into the common space, their file, and queries on them."""
