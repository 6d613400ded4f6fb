"""What is measured on a tree: the statistics of the rows at each node, and the `Tree` that pairs the two."""
