"""The chosen tree's metrics on held-out rows, from its leaves' sums."""

import math

import numpy as np

from secateur.formatting import ceiling, significant
from secateur.kernels.jit import Floats
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.backtest import root_and_leaves, trained_on
from secateur.measure.leaves import is_grouped
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath
from secateur.selection.settings import RoundedMetric
from secateur.tasks.judgement import Samples

CONFIDENCE = 0.95
DIGITS = 2


def heldout_samples(path: PruningPath, tree: Tree, by_node: Floats, confidence: float) -> Samples:
    """What the task needs to judge a subtree of the path, from held-out sums at its leaves."""
    outcome, training = tree.require_sums()
    nodes = root_and_leaves(tree)
    sums = outcome.roll_up(tree.parent, np.where(tree.is_leaf[:, None], by_node, 0.0))[nodes]
    counted = tree.provenance.design.weight_kind == "frequency" or np.array_equal(sums[:, ROWS], sums[:, WEIGHT])
    # These rows chose the tree, so the intervals are those that hold for every subtree, and any cut of it, at once.
    choices = len(path) if outcome.cut is None else int(path.n_leaves.sum()) + len(path)
    tail = (1 - confidence) / 2 / choices
    counts = trained_on(tree, nodes, sums)
    return Samples(nodes, training[nodes], counts, sums, None, counted and not is_grouped(tree), tail)


def rounded_metrics(path: PruningPath, tree: Tree, by_maximal_node: Floats) -> tuple[RoundedMetric, ...]:
    """The metrics of all the held-out rows, if some leaves' sums are withheld and so cannot give them later.

    Small leaves are the ones withheld, and they are unlike the rest, so the other leaves alone would mislead. The
    figures are rounded so that they do not give back what was withheld.
    """
    assert tree.heldout is not None
    by_node = by_maximal_node[tree.places_in(path.maximal)]
    if tree.heldout.sums[tree.is_leaf, ROWS].sum() == by_node[0, ROWS]:
        return ()
    metrics = tree.require_sums()[0].judge(heldout_samples(path, tree, by_node, CONFIDENCE)).metrics
    return tuple(
        RoundedMetric(
            name, _nearest(found.value), _outward(found.lower, -1), _outward(found.upper, 1), _nearest(found.root)
        )
        for name, found in metrics.items()
        if math.isfinite(found.value)
    )


def _nearest(value: float) -> float | None:
    return float(significant(value, DIGITS)) if math.isfinite(value) else None


def _outward(end: float, sign: int) -> float | None:
    return sign * ceiling(sign * end, DIGITS) if math.isfinite(end) else None
