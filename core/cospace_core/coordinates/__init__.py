"""A view of any kind as Euclidean coordinates, with the map from its input. Both jobs use it."""
