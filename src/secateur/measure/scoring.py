"""An evaluation's metrics as bare values, for jobs that need many of them and no intervals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.backtest import root_and_leaves
from secateur.measure.tree import Tree
from secateur.tasks.base import Response
from secateur.tasks.judgement import Samples
from secateur.tasks.moments import PartedRows, PlacedRows

TAIL = 0.025  # of intervals that are not used


class _OnePart(NamedTuple):
    rows: PlacedRows

    def summarise(self, work: Callable[[PlacedRows], Any], combine: Callable[[list[Any]], Any]) -> Any:
        return combine([work(self.rows)])


def samples_of_sums(tree: Tree, own: Floats) -> Samples:
    """The training rows beside rows of which only each leaf's `own` sums are known, by node."""
    outcome, training = tree.require_sums()
    nodes = root_and_leaves(tree)
    seen = outcome.roll_up(tree.parent, own.copy())[nodes]
    return Samples(nodes, training[nodes], training[nodes, ROWS], seen, None, False, TAIL, tree.lifetables)


def point_metrics(tree: Tree, leaves: Ints, response: Response, with_rows: bool) -> dict[str, float]:
    """The metrics that some rows define, given each one's leaf. Unless `with_rows`, only those that sums can give."""
    outcome = tree.require_sums()[0]
    samples = samples_of_sums(tree, outcome.tally(leaves, tree.n_nodes, response))
    if with_rows:
        placed = PlacedRows((np.cumsum(tree.is_leaf) - 1).take(leaves), response, None)
        rows = PartedRows(_OnePart(placed), samples.seen[:, WEIGHT], False, False, placed.weighted)
        samples = replace(samples, rows=rows, plain=rows.plain)
    return {name: float(x.value) for name, x in outcome.judge(samples).metrics.items() if not np.isnan(x.value)}


def needs_rows(tree: Tree, leaves: Ints, response: Response) -> bool:
    """Whether the tree's task has a metric that sums cannot give. Rows take longer."""
    with_rows, without = (point_metrics(tree, leaves, response, given) for given in (True, False))
    return with_rows.keys() != without.keys()
