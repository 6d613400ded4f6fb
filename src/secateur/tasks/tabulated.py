"""Scoring held-out rows under a loss that a task from outside the package brings."""

from collections.abc import Callable

import numpy as np

from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Floats, Ints


def tabulate_loss(
    parent: Ints, leaves: Ints, losses: Callable[[Ints], Floats], cap: float | None = None
) -> tuple[Scored, Floats]:
    """`Outcome.scoring` for a loss that no kernel knows. `losses` gives each row's loss, given a node for each row.

    The table has a line for each row and a column for each depth, so it takes more memory than a built-in loss does.
    """
    depths = np.zeros(len(parent), np.int64)
    for node in range(1, len(parent)):
        depths[node] = depths[parent[node]] + 1
    rows = np.arange(len(leaves))
    table = np.zeros((len(leaves), depths.max() + 1))
    nodes = leaves
    for _ in range(depths.max() + 1):
        table[rows, depths[nodes]] = losses(nodes)
        nodes = np.maximum(parent[nodes], 0)
    ones = np.ones(len(leaves))
    return Scored(leaves, rows.astype(np.float64), ones, ones, table, 0.0, cap or np.inf), depths.astype(np.float64)
