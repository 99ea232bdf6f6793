"""Two-sided Wasserstein Procrustes for unpaired sets. The entry is `align.align`."""
