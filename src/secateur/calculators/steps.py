"""The figures behind each step of a path. The path says what is collapsed; this only shows why."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from secateur.formatting import plain
from secateur.kernels.jit import Ints
from secateur.kernels.layout import LEFT, RIGHT
from secateur.kernels.prune import Numbers
from secateur.measure.tree import Tree
from secateur.present.conditions import describe
from secateur.pruning.path import NO_GAIN, TIED, PruningPath
from secateur.tree.conditions import split_at

COLLAPSED, TIED_BELOW, REMOVED, KEPT = FATES = ("collapsed", "tied below", "removed", "kept")


class Link(NamedTuple):
    """One inner node of one subtree: R(t), R(T_t), L and g(t)."""

    node: int
    risk: Any
    branch_risk: Any
    leaves: int
    threshold: Any


class Links(NamedTuple):
    """Every inner node of one subtree of a path, in preorder and numbered as in the maximal tree."""

    nodes: Ints
    risks: Numbers
    branch_risks: Numbers
    leaves: Ints
    thresholds: Numbers

    @staticmethod
    def of(path: PruningPath, step: int, rootless: bool = False) -> "Links":
        """The links of `path[step]`, or of the maximal tree for step -1. If `rootless`, the root's is left out."""
        tree = path.maximal
        inner = ~tree.is_leaf if step < 0 else path.first_step > step
        kept = np.flatnonzero(tree.structure.kept_by(inner))
        inner, parent = inner[kept], np.searchsorted(kept, tree.parent[kept]).tolist()
        widths = 1 if tree.structure.widths is None else np.where(tree.is_leaf, tree.structure.widths, 1)[kept]
        risks, leaves = np.where(inner, 0, tree.risk[kept]).tolist(), (~inner * widths).tolist()
        # Differences of running totals would be quicker, but would lose a small branch's digits.
        for node in range(len(kept) - 1, 0, -1):
            risks[parent[node]] += risks[node]
            leaves[parent[node]] += leaves[node]
        own, below, sizes = tree.risk[kept[inner]], np.array(risks, tree.risk.dtype)[inner], np.array(leaves)[inner]
        saved = own - below
        if saved.dtype != object:
            saved[np.abs(saved) <= NO_GAIN * own] = 0
        columns = kept[inner], own, below, sizes, saved / (sizes - 1).astype(saved.dtype)
        return Links(*(column[int(rootless) :] for column in columns))

    def at(self, places: Ints) -> tuple[Link, ...]:
        """The links at some places in these arrays."""
        return tuple(map(Link, *(column[places].tolist() for column in self)))


@dataclass(frozen=True)
class Step:
    """How `path[number]` comes from the subtree before it, or at number 0 from the maximal tree.

    `links` are the inner nodes shown, of `inner_nodes`, and `fates` says what becomes of each. `recomputed` pairs
    the old and new figures of nodes above a collapse, of which there are `changed`.
    """

    number: int
    links: tuple[Link, ...]
    fates: tuple[str, ...]
    inner_nodes: int
    collapsed: int
    recomputed: tuple[tuple[Link, Link], ...]
    changed: int


def work_out(path: PruningPath, number: int, before: Links, after: Links, max_rows: int | None) -> Step:
    """One step, showing at most `max_rows` nodes: those collapsed, and then those of least g."""
    tree, nodes = path.maximal, before.nodes
    stays = path.first_step[nodes] > number
    topmost = ~stays & ((nodes == 0) | (path.first_step[tree.parent[nodes]] > number))
    limit = path.alphas[number]
    if before.risks.dtype != object:
        limit = limit * (1 + TIED) + NO_GAIN * before.risks
    fates = np.select([topmost, stays, before.thresholds <= limit], [0, 3, 1], 2)
    order = np.arange(len(nodes))
    if max_rows is not None and len(nodes) > max_rows:
        order = np.sort(np.lexsort((before.thresholds.astype(np.float64), ~topmost))[:max_rows])
    was = np.flatnonzero(stays)
    changed = np.flatnonzero(before.leaves[was] != after.leaves)
    shown = changed[::-1][:max_rows]
    return Step(
        number,
        before.at(order),
        tuple(FATES[fate] for fate in fates[order]),
        len(nodes),
        int(topmost.sum()),
        tuple(zip(before.at(was[shown]), after.at(shown), strict=True)),
        len(changed),
    )


def node_name(tree: Tree, node: int, repeated: frozenset[str]) -> str:
    """A typed node's name, numbered if it is one of those `repeated`; or a fitted node's number and condition."""
    if tree.structure.names is not None and tree.structure.names[node]:
        return plain(tree.structure.names[node]) + (f" (node {node})" if tree.structure.names[node] in repeated else "")
    if not node or tree.rules is None:
        return f"node {node}" if node else "root"
    parent = int(tree.parent[node])
    question = split_at(tree.structure, parent).questions[0]
    return f"node {node} ({describe(question, LEFT if node == parent + 1 else RIGHT, 3)})"
