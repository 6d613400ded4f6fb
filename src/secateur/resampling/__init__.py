"""The bootstrap of a whole fit."""
