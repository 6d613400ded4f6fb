"""K-fold cross-validation of a whole path."""

from collections.abc import Iterable

import numpy as np

from secateur.errors import InputError, either
from secateur.kernels.jit import Ints
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import TIED, PruningPath
from secateur.selection.choice import Curve, choose, signal_confirmed, trade_offs
from secateur.selection.losses import PathLosses
from secateur.selection.settings import Selection


def fold_steps(path: PruningPath, tree: Tree) -> Ints:
    """For each node of a fold's tree, the first subtree of `path` for which it stands as a leaf.

    A subtree is tested at the geometric mean of its interval's ends, scaled by the fold's share of the weight.
    """
    fold = PruningPath.of(tree)
    share = tree.require_sums()[1][0, WEIGHT] / path.maximal.require_sums()[1][0, WEIGHT]
    tested = np.append(np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:]) * share * (1 + TIED), np.inf)
    steps: Ints = np.append(np.searchsorted(tested, fold.alphas), len(path))  # a given split is never a leaf
    return steps[fold.first_step]


def cross_validate(
    path: PruningPath, repeats: Iterable[tuple[PathLosses, int]], rule: str, reason: Note | None
) -> Selection:
    """The selection from each repeat's out-of-fold losses and number of folds."""
    confirmed = signal_confirmed(path.maximal)
    curves = []
    most_folds = 0
    for losses, folds in repeats:
        curves.append(Curve.of(losses, rule, confirmed))
        most_folds = max(most_folds, folds)
    loss, error, paired_error = np.mean([curve[:3] for curve in curves], axis=0)
    if not np.isfinite(loss).any():
        raise InputError(
            "There are too few events to cross-validate: all of them fell in one fold, where no tree from the other "
            f"folds expects any. Give more rows, or take the path alone with {either('select=None', '--select none')}."
        )
    bias = 0.0 if confirmed else _root_bias(path, float(loss[-1]))
    step = choose(Curve(loss, error, paired_error, curves[0].rows), rule, root_bias=bias)
    return Selection(
        method="cv",
        rule=rule,
        step=step,
        heldout_loss=loss,
        heldout_se=error,
        heldout_rows=curves[0].rows,
        folds=most_folds,
        choices=tuple(choose(curve, rule, root_bias=bias) for curve in curves),
        reason=reason,
        trade_offs=trade_offs(loss, path.n_leaves, step),
    )


def _root_bias(path: PruningPath, loss: float) -> float:
    """By how much the root's cross-validated loss exceeds its training loss.

    A class that is common in the other folds is thereby rare in this one. So on balanced noise the folds' roots do
    worse than chance, and any other subtree seems to beat them.
    """
    outcome, sums = path.maximal.require_sums()
    training = path.totals(outcome.training_loss(sums))[-1] / sums[0, WEIGHT]
    return float(np.fmax(loss - training, 0.0))
