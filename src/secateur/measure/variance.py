"""How much each node's observed mean or share would vary between samples of grouped or weighted rows.

This is the sandwich variance: the sum, over independent groups, of the square of each group's residual in the node.
A group may span many leaves, so unlike a node's sums it is not the total of its children's, and is kept for each node.
"""

from itertools import pairwise

import numpy as np

from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.sums import add_upward
from secateur.tasks.base import Outcome, Response
from secateur.tasks.leaves import UNITS, VARIANCE, WORTH
from secateur.tasks.sample import Sample
from secateur.tree.structure import Structure

ROUNDING = 1e-15  # of a sum of squares; added back so that cancellation can only widen an interval


def needs_variance(sample: Sample) -> bool:
    """Whether plain sums fall short of telling how precise these rows are."""
    design = sample.design
    undeclared = design.weight_kind != "frequency" and design.weight_cap is None
    return sample.groups is not None or (undeclared and bool((sample.response.weights != 1).any()))


def variance_sums(
    tree: Structure, outcome: Outcome, frequencies: bool, leaves: Ints, response: Response, groups: Ints | None
) -> Floats:
    """The sums behind the variance at each node of a binary tree. They add across parts that share no group.

    The first three are of the masses, and each figure then has three more.
    """
    parent = tree.parent
    masses, figures = outcome.figures(response)
    pieces = GroupPieces(tree, leaves, groups)
    group_masses = pieces.totals(masses)
    squares = below(parent, leaves, masses if frequencies else masses * response.weights)
    sums = [below(parent, leaves, masses), pieces.products(group_masses, group_masses), squares]
    for values in figures:
        amounts = masses * values
        totals = pieces.totals(amounts)
        sums += [below(parent, leaves, amounts), pieces.products(totals, totals), pieces.products(totals, group_masses)]
    return np.column_stack(sums)


def variance_from(sums: Floats) -> Floats:
    """The variance of the rows below each node, from their `variance_sums`. Zeros where there are none."""
    table = np.zeros((len(sums), VARIANCE + sums.shape[1] // 3 - 1))
    mass = np.where(sums[:, :1] > 0, sums[:, :1], np.inf)
    concentration = sums[:, 1:2] / mass**2
    np.divide(1, concentration[:, 0], table[:, UNITS], where=concentration[:, 0] > 0)
    np.divide(mass[:, 0], sums[:, 2], table[:, WORTH], where=sums[:, 2] > 0)
    mean = sums[:, 3::3] / mass
    raw = sums[:, 4::3] / mass**2
    mixed = sums[:, 5::3] / mass**2
    table[:, VARIANCE:] = np.maximum(raw - 2 * mean * mixed + mean**2 * concentration, 0) + ROUNDING * raw
    return table


def below(parent: Ints, nodes: Ints, values: Floats) -> Floats:
    """For each node, the total of the values that lie at it or under it."""
    totals = np.bincount(nodes, values, len(parent)).astype(np.float64)
    add_upward(read_only(parent, np.int32), totals.reshape(-1, 1))
    return totals


class GroupPieces:
    """Each group's rows as a small tree of its own, so that the work grows with the rows and not with their depth.

    A *piece* is a group's rows in one leaf, or the union of two pieces at the node where their branches meet.
    """

    def __init__(self, tree: Structure, leaves: Ints, groups: Ints | None) -> None:
        self.parent, self.leaves = tree.parent, leaves
        self.piece_of_row: Ints | None = None
        self.rounds: list[slice] = []
        self.meetings = self.lefts = self.rights = np.empty(0, np.int64)
        if groups is not None:
            keys = np.unique(groups, return_inverse=True)[1] * tree.n_nodes + leaves
            keys, self.piece_of_row = np.unique(keys, return_inverse=True)
            owners, self.leaves = np.divmod(keys, tree.n_nodes)
            self._join(np.flatnonzero(owners[1:] == owners[:-1]), tree.depths)

    def _join(self, gaps: Ints, depths: Ints) -> None:
        """Plan the unions, deepest first. A gap lies between a piece and the next of the same group, in preorder."""
        meetings, count = _common_ancestors(self.parent, self.leaves[gaps], self.leaves[gaps + 1]), len(self.leaves)
        heights = (depths.max() - depths).astype(np.min_scalar_type(depths.max()))[meetings]  # a small type sorts fast
        order = heights.argsort(kind="stable")
        gaps, self.meetings = gaps[order], meetings[order]
        self.rounds = [slice(*ends) for ends in pairwise([0, *np.bincount(heights).cumsum().tolist()])]
        self.lefts, self.rights = np.empty((2, len(gaps)), np.int64)
        # Both ends of a run of joined pieces know its other end, and the piece that it has become.
        far_end, piece = np.arange(count), np.arange(count)
        for turn in self.rounds:
            left, right = gaps[turn], gaps[turn] + 1
            self.lefts[turn], self.rights[turn] = piece[left], piece[right]
            first, last = far_end[left], far_end[right]
            far_end[first], far_end[last] = last, first
            piece[first] = piece[last] = count + np.arange(turn.start, turn.stop)

    def totals(self, values: Floats) -> Floats:
        """Each piece's total of its rows' values."""
        if self.piece_of_row is None:
            return values
        totals = np.bincount(self.piece_of_row, values, len(self.leaves) + len(self.meetings)).astype(np.float64)
        unions = totals[len(self.leaves) :]
        for turn in self.rounds:
            unions[turn] = totals[self.lefts[turn]] + totals[self.rights[turn]]
        return totals

    def over_groups(self, by_piece: Floats) -> Floats:
        """For each node, the sum over groups of a figure of their rows below it, given that figure for each piece."""
        count = len(self.leaves)
        within = below(self.parent, self.leaves, by_piece[:count])
        if not len(self.meetings):
            return within
        return within + below(
            self.parent, self.meetings, by_piece[count:] - by_piece[self.lefts] - by_piece[self.rights]
        )

    def products(self, one: Floats, other: Floats) -> Floats:
        """For each node, the sum over groups of the product of two `totals` of their rows below it."""
        count = len(self.leaves)
        crossed = one[self.lefts] * other[self.rights] + one[self.rights] * other[self.lefts]
        within = below(self.parent, self.leaves, one[:count] * other[:count])
        return within + below(self.parent, self.meetings, crossed)


def _common_ancestors(parent: Ints, earlier: Ints, later: Ints) -> Ints:
    """The node at which each pair of leaves part: the least parent of the nodes after one, up to the other."""
    found, least = np.empty(len(earlier), np.int64), parent
    scales = np.frexp(later - earlier)[1] - 1
    for scale in range(scales.max(initial=-1) + 1):
        pairs, span = np.flatnonzero(scales == scale), 1 << scale  # `least` is over `span` nodes from each
        found[pairs] = np.minimum(least[earlier[pairs] + 1], least[later[pairs] + 1 - span])
        least = np.minimum(least[:-span], least[span:])
    return found
