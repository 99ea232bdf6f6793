"""From the search's map to the final one: the three-block iteration, and the model."""
