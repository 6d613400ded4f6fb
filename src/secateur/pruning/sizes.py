"""The pruning of least risk with a given number of leaves, on the path or off it.

At the alpha where the path skips the size, every pruning costs the least cost plus a *regret*, a sum of terms that
are never negative. Among prunings of one size, least regret is least risk. The search starts from a pruning of no
regret and nearly the right size, and solves a knapsack over a *core* of the nodes that are cheapest to change. The
core grows until changing any node outside it would cost too much to improve on the best pruning found.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from secateur.checks import check_whole
from secateur.errors import InputError
from secateur.kernels.jit import Flags, Ints
from secateur.kernels.prune import Numbers
from secateur.measure.checks import common_denominator
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.knapsack import Choices, solve
from secateur.pruning.path import NO_GAIN, TIED, PruningPath, are_whole, split_gains

FIRST_CORE = 64
CORE_GROWTH = 8


def best_of_size(path: PruningPath, leaves: int) -> Tree:
    """The pruning of `path.maximal` of least risk with exactly so many leaves. Its `remark` says if it is off the path.

    >>> tree = Tree.from_dict({"risk": 9, "children": [{"risk": 4, "children": [0, 0]}, 4]})
    >>> best_of_size(PruningPath.of(tree), 2).risk.tolist()
    [Fraction(9, 1), Fraction(4, 1), Fraction(4, 1)]
    """
    tree = path.maximal
    check_whole("leaves", leaves, 1, tree.n_leaves)
    leaves, step = int(leaves), path.index(max_leaves=leaves)
    if path.n_leaves[step] == leaves:
        return path[step]
    widths = (
        np.ones(tree.n_nodes, np.int64)
        if tree.structure.widths is None
        else np.where(tree.is_leaf, tree.structure.widths, 1)
    )
    added = np.bincount(tree.parent[1:], widths[1:], tree.n_nodes).astype(np.int64) - ~tree.is_leaf
    if added.max() > 1:
        _check_possible(tree, added, leaves)
    gains = split_gains(tree.parent, tree.risk)
    if step:
        alpha = _slope(path, leaves)
        note = Note(
            "size_skipped", leaves=leaves, larger=int(path.n_leaves[step - 1]), smaller=int(path.n_leaves[step])
        )
    else:
        # Slopes here are 0 or less. Taking a constant off every leaf's risk lifts them to where a path shows them.
        lift = -2 * math.floor(min((gains + NO_GAIN * tree.risk if tree.risk.dtype != object else gains).min(), 0))
        lowered = replace(tree, risk=tree.risk - widths.astype(tree.risk.dtype) * lift)
        alpha = _slope(PruningPath.of(lowered), leaves) - lift if lift else 0
        note = Note("size_above_path", leaves=leaves, largest=int(path.n_leaves[0]))
    if tree.structure.given is not None:
        # A split that gains more than all others together, and pays for every leaf, is in the best pruning of any size.
        gains[tree.structure.given] = math.ceil(2 * (np.abs(gains).sum() + abs(alpha) * tree.n_leaves)) + 1
    return replace(tree.pruned(_Search(tree, gains, added, alpha, leaves).run()), note=note)


def _slope(path: PruningPath, leaves: int) -> Any:
    """The breakpoint at which the path comes down to so many leaves or fewer."""
    step = max(path.index(max_leaves=leaves), 1)
    risks = path.risks[step - 1 : step + 1]
    if risks.dtype == object or not are_whole(path.maximal.risk):
        return path.alphas[step]
    return Fraction(int(risks[1] - risks[0]), int(path.n_leaves[step - 1] - path.n_leaves[step]))


def _check_possible(tree: Tree, added: Ints, leaves: int) -> None:
    """Refuse a size that no pruning has. Bit i of a node's set says that its branch can have i + 1 leaves."""
    below: dict[int, int] = {}
    for node in np.flatnonzero(added)[::-1].tolist():
        own, parent = below.pop(node, 1) << int(added[node]) | 1, int(tree.parent[node])
        few, many = sorted((own, below.get(parent, 1)), key=int.bit_count)
        below[parent] = 0
        while few:
            highest = few.bit_length() - 1
            below[parent] |= many << highest
            few ^= 1 << highest
    smaller, larger = below[-1] & ((1 << leaves) - 1), below[-1] >> (leaves - 1)
    if not larger & 1:
        raise InputError(
            f"No pruning has exactly {leaves:,} leaves, because a node's children go together. "
            f"Ask for one of the nearest sizes: {smaller.bit_length():,} or "
            f"{leaves - 1 + (larger & -larger).bit_length():,}."
        )


class _Search:
    def __init__(self, tree: Tree, gains: Numbers, added: Ints, alpha: Any, leaves: int) -> None:
        self.tree, self.added, self.parent = tree, added, tree.parent.tolist()
        self.splits = np.flatnonzero(added).tolist()
        self.unit = 0  # the least by which two prunings' regrets can differ; 0 where risks are rounded
        if gains.dtype == object or are_whole(tree.risk):
            scale = common_denominator(tree.risk) if gains.dtype == object else 1
            whole = [int(gain * scale) for gain in gains.tolist()]
            penalty = Fraction(alpha) * scale
            self.unit = penalty.denominator * (math.gcd(*whole) or 1)
            worth = np.array(whole, object) * penalty.denominator - added.astype(object) * penalty.numerator
            self._weigh(worth, np.zeros(tree.n_nodes))
        else:
            self._weigh(gains - float(alpha) * added, NO_GAIN * tree.risk + TIED * abs(float(alpha)))
        self._start_near(leaves)

    def _weigh(self, worth: Numbers, noise: Numbers) -> None:
        """Find each node's regret as a leaf and when split, its branch being pruned at its best."""
        saved, rounding = worth.tolist(), noise.tolist()
        for node in reversed(self.splits):
            if abs(saved[node]) <= rounding[node]:
                saved[node] = 0
            elif node and saved[node] > 0:
                saved[self.parent[node]] += saved[node]
        total = sum(map(abs, saved))
        self.cap = total + 1 if self.unit else math.inf
        savings = np.array(saved, np.float64 if not self.unit else np.int64 if total < 2**61 else object)
        self.as_leaf, self.as_split = np.maximum(savings, 0), np.maximum(-savings, 0)

    def _start_near(self, leaves: int) -> None:
        """Settle ties in preorder while they fit, and find the least regret that changing each node brings."""
        to_reach, tied = self.as_split.tolist(), (self.as_leaf == 0).tolist()
        last_tie = [-1] * len(tied)
        for node in self.splits:
            to_reach[node] += to_reach[self.parent[node]] if node else 0
            last_tie[node] = node if tied[node] else last_tie[self.parent[node]]
        reach, turn = np.array(to_reach, self.as_split.dtype), np.array(last_tie) + 1
        free = (self.added > 0) & (reach == 0)
        sizes = 1 + np.bincount(turn[free], self.added[free], 1).cumsum()
        self.inner = free & (turn < max(np.searchsorted(sizes, leaves, "right"), 1))
        extra = (self.added * self.inner).tolist()
        for node in np.flatnonzero(self.inner)[:0:-1].tolist():
            extra[self.parent[node]] += extra[node]
        self.extra, self.target = np.array(extra), leaves - 1 - extra[0]
        self.price = np.where(self.inner, self.as_leaf, reach)

    def run(self) -> Flags:
        """The inner nodes of the best pruning."""
        best: Flags = self.inner
        cap, size = self.cap if self.target else 0, FIRST_CORE
        order = np.flatnonzero(self.added)
        order = order[np.argsort(self.extra[order], kind="stable")]
        order = order[np.argsort(self.price[order], kind="stable")]
        core = np.zeros(self.tree.n_nodes, bool)
        while not core[order := order[self.price[order] < cap]].all():
            # Thousands of nodes may tie, so those that do must not crowd out the rest.
            kinds, core[:] = 2 * self.inner[order] + (self.price[order] == 0), False
            for node in np.concatenate([order[kinds == kind][:size] for kind in range(4)]).tolist():
                core[node] = True
                while node and not (self.inner[node := self.parent[node]] or core[node]):
                    core[node] = True
            if found := solve(self._choices(core), self.target, cap):
                best = self._with_splits(core, np.flatnonzero(core)[[place - 1 for place in found[1] if place]])
                cap = found[0] - self.unit + 1 if self.unit else found[0] * (1 - TIED)
            size *= CORE_GROWTH
        return best

    def _choices(self, core: Flags) -> Choices:
        nodes, parent = np.flatnonzero(core), self.tree.parent
        nearest = _nearest_marked(parent, core)
        place = np.cumsum(core) * core
        as_split = self.as_split.copy()
        left_whole = np.flatnonzero(~core & ~self.inner)
        np.add.at(as_split, parent[left_whole[left_whole > 0]], self.as_leaf[left_whole[left_whole > 0]])
        columns = (
            np.where(nodes > 0, place[nearest[parent[nodes]]], 0),
            (self.added * ~self.inner)[nodes],
            as_split[nodes],
            -self.extra[nodes],
            self.as_leaf[nodes],
        )
        return Choices(*([0, *column.tolist()] for column in columns))

    def _with_splits(self, core: Flags, splits: Ints) -> Flags:
        inner = self.inner & ~core
        inner[splits] = True
        kept: Flags = inner[_nearest_marked(self.tree.parent, ~inner)]
        return kept


def _nearest_marked(parent: Ints, marked: Flags) -> Ints:
    """Each node itself if it is marked, else its nearest marked ancestor, else the root."""
    nearest = np.where(marked, np.arange(len(parent)), np.maximum(parent, 0))
    while not np.array_equal(further := nearest[nearest], nearest):
        nearest = further
    return nearest
