"""Changing embedding model: the best maps that known pairs give, and what they will cost."""
