"""The mathematics: arrays and frozen options in, a frozen solution out."""
