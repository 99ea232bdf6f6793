"""Initialisers: each proposes maps from which the search can descend."""
