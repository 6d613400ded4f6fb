"""The shape of a tree and its splits, with nothing measured on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secateur.data.frozen import Frozen, freeze
from secateur.data.schema import Schema
from secateur.errors import InputError
from secateur.kernels.jit import Flags, Ints
from secateur.tasks.sample import Sample
from secateur.tree.rules import Routing, Rules, right_children


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Frozen):
    """Nodes are numbered in preorder, from 0 at the root. A structure with `rules` is binary and can route rows."""

    parent: Ints  # int32; -1 at the root
    schema: Schema = ()
    rules: Rules | None = None
    names: tuple[str, ...] | None = None  # that a person gave the nodes; empty for a node that has none
    widths: Ints | None = None  # the leaves that each terminal node stands for, where a branch was summarised
    source: Ints | None = None  # if it was pruned from another tree, each node's number there
    given: Flags | None = None  # the splits that growth started from, which pruning may not remove; None if none
    stopped: Flags | None = None  # the leaves below which the user allowed no growth
    risk_name: str | None = None  # what a typed tree's risks were said to be, such as RSS

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.parent)

    @cached_property
    def is_leaf(self) -> Flags:
        """Which nodes have no children."""
        leaf = np.ones(self.n_nodes, bool)
        leaf[self.parent[1:]] = False
        return freeze(leaf)

    @cached_property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(self.is_leaf.sum() if self.widths is None else self.widths[self.is_leaf].sum())

    @cached_property
    def right(self) -> Ints:
        """In a binary tree, each node's right child, or -1 at a leaf. The left child is the next node."""
        return freeze(right_children(self.parent))

    @cached_property
    def depths(self) -> Ints:
        """Each node's distance from the root."""
        depths, above = (self.parent >= 0).astype(np.int64), np.maximum(self.parent, 0)
        while above.any():
            depths, above = depths + depths[above], above[above]
        return freeze(depths)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each node's route from the "root", which no pruning changes: L for a first branch and R for a second.

        A typed tree need not be binary, so its nodes are known by their numbers in the whole tree.
        """
        if self.rules is None:
            return tuple(f"#{node}" for node in (range(self.n_nodes) if self.source is None else self.source))
        labels = [""]
        for node, parent in enumerate(self.parent.tolist()[1:], 1):
            labels.append(labels[parent] + "LR"[node != parent + 1])
        return ("root", *labels[1:])

    def require_rules(self) -> Rules:
        """The splits, which a tree typed by hand lacks."""
        if self.rules is None:
            raise InputError("This tree has risks but no splits, so it cannot route rows. Use a fitted tree.")
        return self.rules

    @cached_property
    def routing(self) -> Routing:
        """The splits, ready to route rows."""
        return Routing(self.require_rules(), self.right, self.schema)

    def route(self, sample: Sample) -> Ints:
        """The leaf of each row of a sample that was encoded with this tree's schema."""
        if sample.patterns is not None and sample.patterns.number < len(sample):
            return sample.by_row(self.routing.leaves(sample.patterns.columns, sample.patterns.number))
        return self.routing.leaves(sample.columns, len(sample), sample.rows)

    def kept_by(self, inner: Flags) -> Flags:
        """The nodes that are left when only the `inner` ones keep their children."""
        return np.append(True, inner[self.parent[1:]])

    def pruned(self, inner: Flags) -> "Structure":
        """The subtree in which only the `inner` nodes keep their children. Every ancestor of one must be one."""
        inner = np.asarray(inner)
        if inner.dtype != bool or inner.shape != self.parent.shape:
            raise InputError(f"A pruning needs True or False for each of the {self.n_nodes:,} nodes. Give such a mask.")
        kept = self.kept_by(inner)
        if (stray := inner & (self.is_leaf | ~kept)).any():
            node = int(stray.argmax())
            why = "it is a leaf" if self.is_leaf[node] else f"its parent, node {self.parent[node]}, does not"
            raise InputError(
                f"This mask is not a pruning: node {node} cannot keep its children, because {why}. "
                "Mark no leaf, and clear every node below one that you clear."
            )
        number = (np.cumsum(kept) - 1).astype(np.int32)
        parent = number[self.parent[kept]]
        parent[0] = -1
        return self.with_nodes(parent, inner, kept)

    def with_nodes(self, parent: Ints, inner: Flags, kept: Flags) -> "Structure":
        """The structure of the nodes `kept`, under new parents, in which only the `inner` ones have splits."""
        given = None if self.given is None else (self.given & inner)[kept]
        return Structure(
            parent=parent,
            schema=self.schema,
            rules=None if self.rules is None else self.rules.pruned(inner, kept),
            names=None if self.names is None else tuple(np.array(self.names, object)[kept]),
            widths=None if self.widths is None else self.widths[kept],
            risk_name=self.risk_name,
            source=np.flatnonzero(kept) if self.source is None else self.source[kept],
            given=given if given is not None and given.any() else None,
            stopped=None if self.stopped is None else self.stopped[kept],
        )

    def places_in(self, larger: "Structure") -> Ints:
        """Each node's number in a tree that this one was pruned from, or is."""
        own = np.arange(self.n_nodes) if self.source is None else self.source
        return own if larger.source is None else np.searchsorted(larger.source, own)
