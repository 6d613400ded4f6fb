"""The one operation that measures a tree: from rows to the statistics of each node."""

from dataclasses import dataclass

import numpy as np

from secateur.data.frozen import Frozen, freeze
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.sums import ROWS
from secateur.measure.spread import power_sums, spread_from
from secateur.measure.variance import needs_variance, variance_from, variance_sums
from secateur.tasks.base import Outcome
from secateur.tasks.lifetables import Lifetables
from secateur.tasks.sample import Sample
from secateur.tree.structure import Structure


@dataclass(frozen=True, eq=False)
class Statistics(Frozen):
    """What some rows are at each node of one structure. Only their outcome can interpret it.

    Attributes:
        sums: Of the rows below each node. They begin with the rows and their weight; see kernels/sums.py.
        variance: For grouped or weighted rows, how precise each node's figures are; see variance.py.
        lifetables: Times and events by leaf, if the task has those.
        spread: For a mean or a rate, the moments of each node's residuals; see spread.py.
    """

    sums: Floats
    variance: Floats | None = None
    lifetables: Lifetables | None = None
    spread: Floats | None = None

    @property
    def rows(self) -> Ints:
        """The number of rows below each node."""
        return self.sums[:, ROWS].astype(np.int64)

    def of_nodes(self, kept: Flags) -> "Statistics":
        """The statistics of a pruned structure, in which the `kept` nodes are left."""
        variance = None if self.variance is None else self.variance[kept]
        # In preorder, the last node kept at or before a removed one is the leaf that took it in.
        lifetables = self.lifetables and self.lifetables.moved((np.cumsum(kept) - 1).astype(np.int32))
        spread = None if self.spread is None else self.spread[kept]
        return Statistics(freeze(self.sums.compress(kept, axis=0)), variance, lifetables, spread)


def measure(
    structure: Structure,
    outcome: Outcome,
    sample: Sample,
    leaves: Ints | None = None,
    sums_only: bool = False,
    lifetables: bool = True,
) -> Statistics:
    """The statistics of a sample's rows, whether they grew the tree, were held out or are new.

    `leaves` saves routing rows whose leaves are known. With `sums_only`, which is all that pruning needs, a row may
    be left out by a leaf of -1. Held-out rows need no `lifetables`, which are never kept for them.
    """
    leaves = structure.route(sample) if leaves is None else leaves
    sums = freeze(outcome.node_sums(structure.parent, leaves, sample.response))
    if sums_only:
        return Statistics(sums)
    frequencies = sample.design.weight_kind == "frequency"
    rows = (leaves, sample.response, sample.groups)
    variance = variance_from(variance_sums(structure, outcome, frequencies, *rows)) if needs_variance(sample) else None
    centre = None if outcome.evidence is None else outcome.evidence.centre(sums)
    spread = None if centre is None else spread_from(power_sums(structure, outcome, centre, frequencies, *rows))
    return Statistics(sums, variance, outcome.lifetables(leaves, sample.response) if lifetables else None, spread)
