"""What a model answers: transform, match, classify and evaluate."""
