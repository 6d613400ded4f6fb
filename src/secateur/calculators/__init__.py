"""Pruning worked out by hand: typed trees, and the calculators that show their working."""
