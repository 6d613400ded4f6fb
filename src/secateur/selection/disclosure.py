"""Which held-out figures may be kept, so that no subtraction among them isolates fewer than `min_rows` rows.

A node's *cell* is its rows that lie under no kept node below it. The kept sums add up from the kept nodes' cells, and
each of those has enough rows or none. The chosen tree's leaves come first: one with too few rows is hidden, and so are
its ancestors until it shares a cell with others, but its sibling's sums stay.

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

SMALL_SUBTREE = 16  # leaves


def disclosable(path: PruningPath, rows: Ints, chosen: int) -> tuple[Flags, Flags]:
    """The nodes whose held-out sums may be kept, and the subtrees whose held-out losses may.

    `rows` is each node's held-out rows. A certificate states the losses of the `chosen` subtree and of the root, so
    those are always kept, and sums give way to them.
    """
    tree = path.maximal
    in_chosen = path.first_step > chosen
    hidden = (rows > 0) & (rows < tree.min_rows)
    is_open = _open_later_splits(path, hidden, in_chosen)
    # Pools stop short of the small subtrees' nodes, so that their losses can be shown. The root ends them all.
    small = path.nearest(SMALL_SUBTREE)
    anchors = np.append(True, (path.first_step[tree.parent[1:]] > small) & (small > chosen))
    # Given splits make the last subtree more than the root, and its loss is always kept too.
    given = tree.structure.given
    stated = [in_chosen] if given is None else [given, in_chosen & ~given, in_chosen]
    outcome, sums = tree.require_sums()
    predictions = outcome.scored_predictions(sums)
    while True:
        changes = _Changes(tree, predictions, *_cells(tree, rows, in_chosen, is_open, hidden, anchors))
        short = changes.kept & changes.has_cell & (changes.cells < tree.min_rows) & (rows >= tree.min_rows)
        if short.any():
            hidden |= _nearest_partner(tree, rows, in_chosen, changes, int(np.flatnonzero(short)[-1]))
            continue
        safe = all(changes.are_safe(np.flatnonzero(splits & changes.has_cell).tolist()) for splits in stated)
        if safe or not changes.kept[1:].any():
            break
        hidden |= _cheapest_cover(path, in_chosen, changes)
    nodes = changes.kept.copy()
    nodes[0] = safe and rows[0] >= tree.min_rows
    return nodes, _safe_steps(path, changes, changes.has_cell, chosen)


def _open_later_splits(path: PruningPath, few: Flags, in_chosen: Flags) -> Flags:
    """The splits past the chosen tree that leave enough rows or none on each side."""
    tree = path.maximal
    later = ~tree.is_leaf & ~in_chosen
    is_open = later.copy()
    is_open[tree.parent[1:][few[1:]]] = False
    # The first split that must close closes all later ones, whose rows then cover the losses.
    is_open &= path.first_step > path.first_step[later & ~is_open].max(initial=-1)
    return is_open


def _cells(
    tree: Tree, rows: Ints, in_chosen: Flags, is_open: Flags, hidden: Flags, anchors: Flags
) -> tuple[Flags, Ints]:
    """The nodes that are kept, given some of the chosen tree's that must be `hidden`, and the rows of each cell."""
    # Past the chosen tree, a node is kept only if every split on the way from the chosen leaf is.
    passes = in_chosen | (is_open & ~hidden)
    above = np.maximum(tree.parent, 0)
    while above.any():
        passes &= passes[above]
        above = above[above]
    passes &= passes[0]
    is_kept = np.append(True, passes[tree.parent[1:]] & ~hidden[1:])
    # Python's lists are several times quicker than arrays, one member at a time.
    cells = np.where(passes, 0, rows).tolist()
    kept, right, is_anchor = is_kept.tolist(), tree.right.tolist(), anchors.tolist()
    for node in np.flatnonzero(in_chosen)[::-1].tolist():
        left, other = node + 1, right[node]
        cells[node] = (0 if kept[left] else cells[left]) + (0 if kept[other] else cells[other])
        if not is_anchor[node] and 0 < cells[node] < tree.min_rows:
            kept[node] = False
    return np.array(kept), np.array(cells)


def _branch(tree: Tree, node: int) -> slice:
    """A node and those below it."""
    end = node
    while not tree.is_leaf[end]:
        end = tree.right[end]
    return slice(node, end + 1)


def _nearest_partner(tree: Tree, rows: Ints, in_chosen: Flags, changes: "_Changes", node: int) -> Flags:
    """The nodes to hide so that the few rows in a node's cell share one with the smallest chosen leaf near them."""
    # Cells of enough rows may lie elsewhere, so follow this one down to where its rows are.
    while in_chosen[node] and rows[node] >= tree.min_rows:
        node = next(x for x in (node + 1, tree.right[node]) if not changes.kept[x] and changes.has_cell[x])
    while rows[node] < tree.min_rows:
        node = tree.parent[node]
    hidden = np.zeros(tree.n_nodes, bool)
    sizes = np.where(rows >= tree.min_rows, rows, np.inf)
    # The smallest node with enough rows, of those that the chosen tree has below this one.
    below = np.arange(tree.n_nodes)[_branch(tree, node)][1:]
    below = below[in_chosen[tree.parent[below]]]
    partner = below[sizes[below].argmin()]
    hidden[_branch(tree, partner)] = True
    while partner != node:
        hidden[partner] = True
        partner = tree.parent[partner]
    return hidden


def _cheapest_cover(path: PruningPath, in_chosen: Flags, changes: "_Changes") -> Flags:
    """The nodes below a last split of the chosen tree with a kept child: the nearest on the path to the hidden rows."""
    tree = path.maximal
    shows = np.zeros(tree.n_nodes, bool)
    shows[tree.parent[1:][changes.kept[1:]]] = True
    splits = np.flatnonzero(shows & in_chosen)
    distance = np.abs(path.first_step[splits] - np.median(path.first_step[in_chosen & changes.has_cell]))
    for place in np.argsort(distance, kind="stable"):
        branch = _branch(tree, splits[place])
        if not (shows & in_chosen)[branch][1:].any():
            break
    hidden = np.zeros(tree.n_nodes, bool)
    hidden[branch.start + 1 : branch.stop] = True
    return hidden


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

    def __init__(self, tree: Tree, predictions: list[Any], kept: Flags, cells: Ints) -> None:
        self.predictions = predictions
        self.kept = kept
        self.cells = cells
        self.has_cell = cells > 0
        self.is_kept: list[bool] = kept.tolist()
        self.rows: list[int] = cells.tolist()
        self.right: list[int] = tree.right.tolist()
        self.min_rows = tree.min_rows
        self.reset()

    def reset(self) -> None:
        """Start again from no change."""
        self.branch_of: dict[int, int] = {}
        self.branches: dict[int, dict[Any, int]] = {}  # by the branch's top node: the rows that have each prediction

    def add(self, splits: Iterable[int]) -> None:
        """Pass the rows of each split's cell on to its hidden children."""
        for node in splits:
            top = self.branch_of.get(node, node)
            parts = self.branches.setdefault(top, {self.predictions[node]: self.rows[node]})
            parts[self.predictions[node]] -= self.rows[node]
            for child in (node + 1, self.right[node]):
                if self.is_kept[child]:
                    continue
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
