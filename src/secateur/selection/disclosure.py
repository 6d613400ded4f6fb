"""Which held-out figures may be kept, so that no subtraction among them isolates fewer than `min_rows` rows.

A split is *open* if its children's held-out sums are kept. Sums then add up from *cells*, the nodes at which the open
splits end, and every cell has enough rows or none.

Two subtrees' losses differ by a weighted sum of the rows' targets, in which rows with the same prediction weigh
alike. If no prediction changes inside a cell, the cells' sums already tell that difference. Otherwise a reader can
cancel one prediction's rows in each branch that changed, against the cell's sum or the losses of smaller subtrees.
The other rows are the *cover*, and they must be enough.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from secateur.kernels.jit import Flags, Ints
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath


def disclosable(path: PruningPath, rows: Ints, chosen: int) -> tuple[Flags, Flags]:
    """The nodes whose held-out sums may be kept, and the subtrees whose held-out losses may.

    `rows` is each node's held-out rows. A certificate states the losses of the `chosen` subtree and of the root, so
    those are always kept, and sums give way to them.
    """
    tree = path.maximal
    changes = _Changes(tree, rows)
    in_chosen = path.first_step > chosen
    is_open = _open_splits(path, rows, chosen)
    while not (safe := changes.are_safe(np.flatnonzero(in_chosen & ~is_open).tolist())) and is_open[0]:
        is_open[_cheapest_cover(path, is_open, in_chosen)] = False
    nodes = np.append(safe and rows[0] >= tree.min_rows, is_open[tree.parent[1:]])
    return nodes, _safe_steps(path, changes, ~is_open & (rows > 0), chosen)


def _open_splits(path: PruningPath, rows: Ints, chosen: int) -> Flags:
    """The splits that, like all those above them, leave enough rows or none on each side."""
    tree = path.maximal
    is_open = ~tree.is_leaf
    few = (rows > 0) & (rows < tree.min_rows)
    is_open[tree.parent[1:][few[1:]]] = False
    # Past the chosen tree, the first split that must close closes all later ones, whose rows then cover the losses.
    later = ~is_open & ~tree.is_leaf & (path.first_step <= chosen)
    is_open &= path.first_step > path.first_step[later].max(initial=-1)
    above = np.maximum(tree.parent, 0)
    while above.any():
        is_open &= is_open[above]
        above = above[above]
    is_open &= is_open[0]
    return is_open


def _cheapest_cover(path: PruningPath, is_open: Flags, in_chosen: Flags) -> Flags:
    """A last open split of the chosen tree, with those below it: the nearest on the path to the closed ones."""
    tree = path.maximal
    last = is_open & in_chosen
    last[tree.parent[1:][last[1:]]] = False
    distance = np.abs(path.first_step - np.median(path.first_step[in_chosen & ~is_open]))
    node = end = int(np.where(last, distance, np.inf).argmin())
    while not tree.is_leaf[end]:
        end = tree.right[end]
    branch = np.zeros(tree.n_nodes, bool)
    branch[node:end] = True
    return branch


def _safe_steps(path: PruningPath, changes: "_Changes", closed: Flags, chosen: int) -> Flags:
    """From the root on, each subtree whose loss can safely follow the last one kept."""
    splits = np.flatnonzero(closed & (path.first_step > 0))
    splits = splits[np.argsort(-path.first_step[splits], kind="stable")]
    # Subtree `step` has the first `counts[step]` of these splits.
    counts = np.searchsorted(-path.first_step[splits], -np.arange(len(path))).tolist()
    ordered = splits.tolist()
    kept = [len(path) - 1]
    changes.reset()
    for before, step in pairwise(reversed(range(len(path)))):
        changes.add(ordered[counts[before] : counts[step]])
        if step == chosen:
            while len(kept) > 1 and not changes.are_safe(ordered[counts[kept[-1]] : counts[step]]):
                kept.pop()
        if step == chosen or changes.safe:
            kept.append(step)
            changes.reset()
    return np.isin(np.arange(len(path)), kept)


class _Changes:
    """How the held-out rows' predictions change as closed splits are added to a subtree, parents first."""

    def __init__(self, tree: Tree, rows: Ints) -> None:
        outcome, sums = tree.require_sums()
        self.predictions = outcome.scored_predictions(sums)
        self.rows: list[int] = rows.tolist()
        self.right: list[int] = tree.right.tolist()
        self.min_rows = tree.min_rows
        self.reset()

    def reset(self) -> None:
        """Start again from no change."""
        self.branch_of: dict[int, int] = {}
        self.branches: dict[int, dict[Any, int]] = {}  # by the branch's top node: the rows that have each prediction

    def add(self, splits: Iterable[int]) -> None:
        """Pass each split's rows on to its children."""
        for node in splits:
            top = self.branch_of.get(node, node)
            parts = self.branches.setdefault(top, {self.predictions[node]: self.rows[node]})
            parts[self.predictions[node]] -= self.rows[node]
            for child in (node + 1, self.right[node]):
                self.branch_of[child] = top
                parts[self.predictions[child]] = parts.get(self.predictions[child], 0) + self.rows[child]

    @property
    def safe(self) -> bool:
        """Whether no row's prediction has changed, or else the cover is enough."""
        cover = sum(self.rows[top] - max(parts.values()) for top, parts in self.branches.items())
        return cover >= self.min_rows or all(
            parts[self.predictions[top]] == self.rows[top] for top, parts in self.branches.items()
        )

    def are_safe(self, splits: Iterable[int]) -> bool:
        """Whether these splits alone make a safe change."""
        self.reset()
        self.add(splits)
        return self.safe
