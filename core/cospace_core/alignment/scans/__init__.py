"""Registration of point sets in two or three dimensions that may overlap only in part."""
