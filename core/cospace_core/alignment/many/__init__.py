"""Three or more unpaired sets: pairs are aligned along a tree, then all are refined together."""
