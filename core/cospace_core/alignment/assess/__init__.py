"""What can be said of a finished alignment: evidence, verdict and confidence."""
