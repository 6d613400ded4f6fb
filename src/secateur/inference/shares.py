"""How a chance of failure is shared among subtrees, leaves and splits, so that any of them may be chosen afterwards.

Nodes come in any order that starts with the root, whose `parent` is not read. Subtrees come largest first, and
`first_step` is, for each node, the first subtree in which it has no children, or one past the last.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from secateur.inference.arrays import Floats, Ints, broadcast, floats

LEAF_PRICE = 12  # what a leaf must save on the training rows, in units of the root's mean loss
SOFTNESS = 1.5  # times the square root of the rows: the difference in that saving which changes a share e-fold
LEAST_RISK = 1e-6  # as a share of the root's, so that a perfect fit has a logarithm
RESERVE = 0.2  # shared by size alone, in case the training rows mislead


def subtree_shares(n_leaves: ArrayLike, risks: ArrayLike, n: float, in_logs: bool = False) -> Floats:
    """Each subtree's share, from its leaves and its risk on `n` training rows. All are positive and they sum to 1.

    A risk counts as a share of the root's or, `in_logs`, as the logarithm of that. A squared error or a deviance can
    fall far below the root's, and what a further leaf saves then matters in proportion to what is left.

    >>> subtree_shares([8, 3, 1], [40, 55, 100], 400).round(5).tolist()
    [0.23273, 0.62061, 0.14666]
    """
    n_leaves, risks = floats(n_leaves), floats(risks)
    relative = risks / (risks[-1] or 1)
    if in_logs:
        relative = np.log(np.maximum(relative, LEAST_RISK))
    scores = (n * relative + LEAF_PRICE * n_leaves) / (SOFTNESS * np.sqrt(n))
    promising = special.softmax(-scores - np.log(n_leaves))
    small = 1 / n_leaves
    return floats((1 - RESERVE) * promising + RESERVE * small / small.sum())


def leaf_shares(parent: Ints, first_step: Ints, n_leaves: ArrayLike, shares: ArrayLike) -> Floats:
    """Each node's share: every subtree divides its own among its leaves. It is 0 for a node that is a leaf of none."""
    each = floats(shares) / floats(n_leaves)
    before = np.append(0, each.cumsum())
    gone = np.append(len(each), first_step[parent[1:]])
    # A small share that follows a large one can vanish from the running total, but is at least its first term.
    return np.where(
        first_step < gone, np.maximum(before[gone] - before[first_step], np.append(each, 0)[first_step]), 0.0
    )


def split_shares(first_step: Ints, n_leaves: ArrayLike, shares: ArrayLike) -> Floats:
    """Each node's share: every subtree divides its own among its splits. It is 0 for a node that is split in none."""
    each = floats(shares) / np.maximum(floats(n_leaves) - 1, 1)
    by_node = np.append(0, each.cumsum())[first_step]
    return floats(by_node / (by_node.sum() or 1))


def log_cut_counts(distinct: ArrayLike, missing: ArrayLike, categorical: ArrayLike) -> Floats:
    """The log of the ways to split a column with so many `distinct` values, besides any `missing` ones. At least 0."""
    distinct, missing, categorical = broadcast(distinct, np.asarray(missing, bool), categorical)
    ordered = np.where(missing, 2 * distinct - 1, distinct - 1)
    free_levels = np.maximum(distinct + missing - 1, 1)
    subsets = free_levels * np.log(2) + np.log1p(-np.exp2(-free_levels))
    return np.where(categorical, subsets, np.log(np.maximum(ordered, 1)))


def log_box_shares(parent: Ints, log_cuts: ArrayLike, n_columns: int) -> Floats:
    """The log of each node's share among all the boxes of its depth that could have been grown.

    `log_cuts` is `log_cut_counts` of each inner node's split column; it is not read at a leaf.
    """
    above = np.append(0, parent[1:])
    totals = np.append(0, -np.log(2 * n_columns) - floats(log_cuts)[parent[1:]])
    # Each round doubles the number of ancestors counted.
    while above.any():
        totals = totals + totals[above]
        above = above[above]
    return totals


def log_box_leaf_shares(log_boxes: ArrayLike, depths: ArrayLike) -> Floats:
    """The log of each node's share among boxes of every depth. Each tail of its interval gets half."""
    depths = floats(depths)
    return floats(floats(log_boxes) - np.log((depths + 1) * (depths + 2)))


def log_box_split_shares(log_boxes: ArrayLike, depths: ArrayLike) -> Floats:
    """The log of the share for the claim that a node is higher than its sibling. The root has none."""
    depths = floats(depths)
    return np.where(depths > 0, log_box_leaf_shares(log_boxes, np.maximum(depths - 1, 0)), -np.inf)
