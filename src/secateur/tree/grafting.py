"""New structures from old: branches put in place of leaves, and splits taken out that part no rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from secateur.kernels.jit import Flags, Ints
from secateur.tree.rules import PER_RULE, Rules
from secateur.tree.structure import Structure


def grafted(top: Structure, branches: Mapping[int, Structure]) -> tuple[Structure, Ints]:
    """The structure with a branch in place of some leaves, and the new number of each node of `top`."""
    sizes = np.ones(top.n_nodes, np.int64)
    sizes[list(branches)] = [branch.n_nodes for branch in branches.values()]
    number = np.cumsum(sizes) - sizes
    n_nodes = int(sizes.sum())
    own = top.require_rules()
    parent = np.empty(n_nodes, np.int32)
    fallback = np.empty(n_nodes, np.int8)
    fallback[number] = own.fallback
    pieces = [replace(own, node=number[own.node])]
    for leaf, branch in branches.items():
        rules = branch.require_rules()
        places = slice(number[leaf], number[leaf] + branch.n_nodes)
        parent[places] = branch.parent + number[leaf]
        fallback[places] = rules.fallback
        pieces.append(replace(rules, node=rules.node + number[leaf]))
    parent[number] = np.append(-1, number[top.parent[1:]])
    joined = Rules(
        **{name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in (*PER_RULE, "levels")},
        first_level=np.append(0, np.concatenate([np.diff(piece.first_level) for piece in pieces]).cumsum()),
        fallback=fallback,
    )

    def spread(marks: Flags | None) -> Flags | None:
        return None if marks is None else np.isin(np.arange(n_nodes), number[marks])

    names = np.full(n_nodes, "", object)
    names[number] = top.names or ""
    structure = Structure(
        parent=parent,
        schema=top.schema,
        rules=joined.select(np.argsort(joined.node, kind="stable")),
        names=None if top.names is None else tuple(names),
        given=spread(top.given),
        stopped=spread(top.stopped),
    )
    return structure, number


def only_reached(structure: Structure, reached: Flags) -> tuple[Structure, Flags]:
    """The structure without the splits that send all rows one way, and the nodes that are kept.

    The branch that the rows take stands in the place of such a split.
    """
    children = np.bincount(structure.parent[1:], reached[1:], structure.n_nodes)
    kept = reached & (children != 1)
    # Each node's nearest kept ancestor, by doubling. The extra last entry stands for "none".
    above = np.append(structure.parent, -1)
    while (passing := ~np.append(kept, True)[above]).any():
        above = np.where(passing, above[above], above)
    number = np.append(np.cumsum(kept) - 1, -1).astype(np.int32)
    return replace(structure.with_nodes(number[above[:-1][kept]], children == 2, kept), source=None), kept
