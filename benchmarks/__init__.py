"""Figures beside their targets and peers. Run `python -m benchmarks --help`."""
