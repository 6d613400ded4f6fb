"""What a drawing of a tree says at each node, whether matplotlib or a browser draws it."""

from functools import cached_property

import numpy as np

from secateur.formatting import quote
from secateur.measure.tree import Tree
from secateur.present.claims import split_marks, splits_key
from secateur.present.conditions import Branch, branches
from secateur.present.folding import cut_at
from secateur.present.text import median_note, node_sizes
from secateur.present.view import Card, view_of

MISSING_NOTE = "missing values go this way"
DIGITS = 3


def _labels(tree: Tree) -> list[str]:
    """For each node of a tree with rules, any name that the user gave it."""
    names = None if tree.rules is None else tree.structure.names
    return [quote(name) if name else "" for name in names or [""] * tree.n_nodes]


class Diagram:
    """The labels and bars of a tree that is small enough to draw. Every card has the same number of facts."""

    def __init__(self, tree: Tree, unit: str = "row") -> None:
        self.tree = tree
        self.children: list[list[int]] = [[] for _ in range(tree.n_nodes)]
        for node, parent in enumerate(tree.parent[1:].tolist(), 1):
            self.children[parent].append(node)
        self.branches = branches(tree, root=f"all {unit}s")
        given = np.zeros(tree.n_nodes, bool) if tree.structure.given is None else tree.structure.given
        tested = split_marks(tree)
        self.marks = [f"{'given' if own else ''} {mark}".strip() for own, mark in zip(given, tested, strict=True)]
        self.marks_note = splits_key(tree) if any(tested) else ""
        self.marks_missing = any(branch.takes_missing for branch in self.branches)
        self.labels = _labels(tree)
        sizes = node_sizes(tree, DIGITS, unit)
        if tree.lifetables is not None:
            sizes = [own + median_note(*leaf, DIGITS) for own, leaf in zip(sizes, self.as_leaves, strict=True)]
        view = None if tree.sums is None else view_of(tree)
        self.cards = view.cards([tuple(own) for own in sizes]) if view else [Card(risk) for (risk,) in sizes]
        self.swatches = view.swatches() if view else []
        self.heading = f"{view.wording.quantity}:" if view and tree.rules is not None else ""

    @cached_property
    def whole_branches(self) -> list[Branch]:
        """The conditions with all their levels."""
        return [self.branches[0], *branches(self.tree, None)[1:]]

    @cached_property
    def as_leaves(self) -> list[tuple[Tree, int]]:
        """For each node, a pruning in which it is a leaf, and its number there. Nodes of one depth share one."""
        tree = self.tree
        found: dict[int, tuple[Tree, int]] = {}
        for depth in range(int(tree.depths.max()) + 1):
            layer = cut_at(tree, depth)
            places = layer.places_in(tree)
            found |= {int(places[leaf]): (layer, int(leaf)) for leaf in np.flatnonzero(layer.depths == depth)}
        return [found[node] for node in range(tree.n_nodes)]

    @property
    def surrogate_note(self) -> str:
        """How missing values pass the splits that have no marked branch, if there are any."""
        marked = (any(self.branches[child].takes_missing for child in own) for own in self.children if own)
        if self.tree.rules is None or all(marked):
            return ""
        return f"{'elsewhere, ' if self.marks_missing else ''}surrogate splits route missing values"
