"""Each module here has `cases()`. A family is a source of data with all its draws."""
