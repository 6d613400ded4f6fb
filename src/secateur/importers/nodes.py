"""What every importer does to another library's nodes: put them in preorder, and keep its choice of class."""

from dataclasses import replace

import numpy as np

from secateur.data.saved import require
from secateur.data.schema import Column, Label
from secateur.kernels.jit import Flags, Floats, Ints, read_only
from secateur.kernels.sums import FIRST_CLASS, add_upward
from secateur.measure.checks import check_tree
from secateur.measure.tree import Tree
from secateur.pruning.path import node_risks
from secateur.tasks.class_outcome import TIE, ClassOutcome


def preorder(parent: Ints, is_right: Flags) -> tuple[Ints, Ints, Ints]:
    """For a binary tree whose parents precede their children: the nodes in preorder, the new number of each, and
    the parents under the new numbers."""
    n = len(parent)
    require(parent[0] == -1 and ((parent[1:] >= 0) & (parent[1:] < np.arange(1, n))).all(), "a node lacks a parent")
    sizes = np.ones((n, 1))
    add_upward(read_only(parent, np.int32), sizes)
    size, above = sizes[:, 0].astype(np.int64), np.maximum(parent, 0)
    # A left child comes straight after its parent, and a right child's branch ends where its parent's does.
    number = np.where(is_right, size[above] - size, 1)
    number[0] = 0
    while above.any():
        number, above = number + number[above], above[above]
    order = np.zeros(n, np.int64)
    order[number] = np.arange(n)
    require(np.array_equal(number[order], np.arange(n)), "it is not a binary tree")
    return order, number, np.append(-1, number[parent[order[1:]]]).astype(np.int32)


def level_column(name: str, levels: tuple[Label, ...]) -> Column:
    """A column of unordered levels."""
    is_boolean = levels == (False, True) and isinstance(levels[0], bool)
    return Column(name, "boolean" if is_boolean else "category", levels)


def settle_ties(outcome: ClassOutcome, sums: Floats, chosen: Ints) -> None:
    """Where classes tie but for rounding, tip `sums` toward the one that the source has `chosen`."""
    tied = np.flatnonzero(outcome.decisions(sums) != chosen)
    sums[tied, FIRST_CLASS + chosen[tied]] *= 1 + 1000 * TIE
    require(outcome.decisions(sums[tied]) == chosen[tied], "a node's class does not follow from its counts")


def checked(tree: Tree) -> Tree:
    """The tree with its risks, once its parts are known to fit together."""
    check_tree(tree)
    return replace(tree, risk=node_risks(tree, tree.require_sums()[0]))
