"""Fits and checks the model behind `VIEW.confidence`."""
