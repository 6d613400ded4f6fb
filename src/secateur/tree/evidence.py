"""The rows behind each leaf's observed value, and how many independent observations they are worth."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.tree.scatter import UNITS, VARIANCE, WORTH, scatter_width
from secateur.tree.tree import Tree

FEWEST_UNITS = 2 - 1e-9


@dataclass(frozen=True)
class Evidence:
    """One entry a leaf: of its held-out rows where their sums were kept, and otherwise of its training rows."""

    leaves: Ints
    held: Flags
    sums: Floats
    totals: Floats  # the root's sums of the same rows
    scatter: Floats  # NaN but for WORTH where rows are independent, and throughout where their worth is not known
    tail: float  # the chance left on each side of an interval

    @staticmethod
    def of(tree: Tree, confidence: float) -> "Evidence":
        """The evidence for a fitted tree's leaves."""
        sums, leaves = tree.require_sums()[1], np.flatnonzero(tree.is_leaf)
        heldout = np.zeros_like(sums) if tree.heldout is None else tree.heldout
        held = heldout[leaves, WEIGHT, None] > 0
        scatter = np.where(held, _scatter(tree, heldout, True)[leaves], _scatter(tree, sums, False)[leaves])
        own, totals = np.where(held, heldout[leaves], sums[leaves]), np.where(held, heldout[0], sums[0])
        return Evidence(leaves, held[:, 0], own, totals, scatter, (1 - confidence) / 2)

    @property
    def worth(self) -> Floats:
        """The observations that a unit of weight is worth, before any `widening`."""
        return self.scatter[:, WORTH]

    @property
    def is_robust(self) -> Flags:
        """Which leaves have a sandwich variance."""
        return ~np.isnan(self.scatter[:, UNITS])

    def widening(self, assumed: Floats, events: Floats | float = np.inf, column: Ints | int = 0) -> Floats:
        """The factor, at least 1, on the variance that an interval for independent rows has `assumed`.

        It is the design effect, times the price of estimating that from few groups; NaN under two groups. A few
        `events` cannot show how they cluster, so one more is counted as if each group's rows were all alike.
        """
        units = np.where(self.scatter[:, UNITS] >= FEWEST_UNITS, self.scatter[:, UNITS], np.nan)
        rows = np.maximum(self.sums[:, WEIGHT] * self.worth, units)
        variance = self.scatter[np.arange(len(units)), VARIANCE + column] * units / (units - 1)
        effect = np.maximum(variance / np.where(assumed > 0, assumed, np.inf), 1)
        effect += np.maximum(rows / units - effect, 0) / (1 + events / effect)
        price = (special.stdtrit(units - 1, self.tail) / special.stdtrit(rows - 1, self.tail)) ** 2
        return np.where(self.is_robust, effect * price, 1.0)


def is_grouped(tree: Tree) -> bool:
    """Whether a tree's rows are known to come in groups."""
    return tree.provenance.design.groups is not None or len(tree.provenance.group_hashes) > 0


def _scatter(tree: Tree, sums: Floats, held_out: bool) -> Floats:
    if (kept := tree.heldout_scatter if held_out else tree.scatter) is not None:
        return kept
    design, scatter = tree.provenance.design, np.full((tree.n_nodes, scatter_width(tree.require_sums()[0])), np.nan)
    if is_grouped(tree) or (design.copies and not held_out):
        return scatter
    if design.weight_cap is not None:
        scatter[:, WORTH] = 1 / design.weight_cap
    elif design.weight_kind == "frequency" or np.array_equal(sums[:, ROWS], sums[:, WEIGHT]):
        scatter[:, WORTH] = 1.0
    return scatter
