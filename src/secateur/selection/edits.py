"""What collapsing a branch costs in held-out loss, as far as the figures that a model keeps can tell."""

import math

import numpy as np

from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.tree import Tree
from secateur.selection.settings import Selection


def change_on_path(selection: Selection | None, before: int | None, after: int | None) -> float | None:
    """The rise in mean held-out loss from one step to another, if both are on the path and have an uncapped loss."""
    if selection is None or selection.capped or before is None or after is None:
        return None
    change = float(selection.heldout_loss[after] - selection.heldout_loss[before])
    return change if math.isfinite(change) else None


def change_from_sums(tree: Tree, branch: slice) -> float | None:
    """The rise in mean held-out loss if a branch became a leaf, unless some of its held-out sums were withheld."""
    if tree.heldout is None:
        return None
    seen = tree.heldout.sums
    leaves = np.arange(tree.n_nodes)[branch][tree.is_leaf[branch]]
    leaves = leaves[seen[leaves, WEIGHT] > 0]
    if not seen[0, WEIGHT] or not len(leaves) or seen[leaves, ROWS].sum() != seen[branch.start, ROWS]:
        return None
    outcome, sums = tree.require_sums()
    change = outcome.loss_change(sums, seen[leaves], leaves, branch.start) / seen[0, WEIGHT]
    return float(change) if math.isfinite(change) else None
