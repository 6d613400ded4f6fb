"""The structure of a tree: its shape, its rules, and routing rows by them."""
