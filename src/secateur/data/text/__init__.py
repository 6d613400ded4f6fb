"""Columns of text, from a file or a frame: what kind each is, and by which conventions its cells are read."""
