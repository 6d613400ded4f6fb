"""A tree in use: whether its rows drift, and how its loss goes from period to period."""
