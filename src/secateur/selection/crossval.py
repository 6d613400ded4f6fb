"""K-fold cross-validation of a whole path."""

from collections.abc import Iterable

import numpy as np

from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import TIED, PruningPath
from secateur.selection.losses import PathLosses, smallest_within
from secateur.selection.settings import Selection


def fold_steps(path: PruningPath, tree: Tree) -> Ints:
    """For each node of a fold's tree, the first subtree of `path` for which it stands as a leaf.

    A subtree is tested at the geometric mean of its interval's ends, scaled by the fold's share of the weight.
    """
    fold = PruningPath.of(tree)
    share = tree.require_sums()[1][0, WEIGHT] / path.maximal.require_sums()[1][0, WEIGHT]
    tested = np.append(np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:]) * share * (1 + TIED), np.inf)
    return np.searchsorted(tested, fold.alphas)[fold.first_step]


def choose(loss: Floats, error: Floats, rule: str) -> int:
    """The subtree that the minimum or the one-standard-error rule picks."""
    least = smallest_within(loss)
    return least if rule == "min" else smallest_within(loss, float(error[least]))


def cross_validate(repeats: Iterable[tuple[PathLosses, int]], rule: str, reason: Note | None) -> Selection:
    """The selection from each repeat's out-of-fold losses and number of folds."""
    curves = []
    most_folds = 0
    for losses, folds in repeats:
        sums = losses.sums()
        curves.append(sums.mean_and_error())
        most_folds = max(most_folds, folds)
    loss, error = np.mean(curves, axis=0)
    choices = tuple(choose(*curve, rule) for curve in curves)
    return Selection("cv", rule, choose(loss, error, rule), loss, error, sums.rows, most_folds, choices, reason)
