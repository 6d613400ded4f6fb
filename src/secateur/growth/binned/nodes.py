"""The top of a tree while it is grown level by level, and finding a part's rows in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from secateur.growth.assemble import FoundSplits
from secateur.growth.binned.parts import Part, rows_by_label
from secateur.growth.settings import Growth
from secateur.kernels.binned import SplitTable, descend
from secateur.kernels.credibility import Credibility
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import OWNER, Criterion
from secateur.tasks.base import Outcome
from secateur.tree.structure import Structure

LeftOut = tuple[int, int] | None  # a column of a part's "folds", and the fold in it that a tree must not see


@dataclass(frozen=True, eq=False)
class GrowthContext:
    """What every tree of one job has in common."""

    outcome: Outcome
    growth: Growth
    columns: Ints  # as in kernels/layout.py
    classes: int
    scale: float = 1.0  # of masses
    start: Structure | None = None  # given splits; a part's "given" is then each row's leaf among them


class TreeNode(NamedTuple):
    """A node that has not been split. Its rows are given `rows` positions from `start`, as if they were in memory."""

    tree: int
    number: int  # in its tree
    start: int
    rows: int
    depth: int
    mean: float
    limits: tuple[float, float]  # of its predictions, under monotone constraints
    criterion: Criterion
    credibility: Credibility | None


class SplitInfo(NamedTuple):
    """A node's best split."""

    column: int
    found: FoundSplits
    sides: Ints  # by code of its column
    children: tuple[TreeNode, TreeNode]  # not yet numbered


class PartialTree:
    """The splits of one tree so far, and the sums of its finished leaves by their first position.

    Where growth starts from given splits, it is the branch `below` one of their leaves.
    """

    def __init__(self, left_out: LeftOut, n_rows: int, widest: int, below: int | None = None) -> None:
        self.below = below
        self.left_out = left_out
        self.n_rows = n_rows
        no_rules = np.empty((0, OWNER + 1), np.int64)
        self.found = [FoundSplits(np.empty((0, 4), np.int64), no_rules, np.empty((0, 2)), np.empty(0, np.int32))]
        self.leaves: list[tuple[Ints, Floats]] = []
        self._nodes = [(0, 0, 0)]  # as in a SplitTable: column, left child and first side
        self._sides = bytearray(widest)

    def split(self, node: TreeNode, split_info: SplitInfo) -> list[TreeNode]:
        """Record a split, and return the two children."""
        left = len(self._nodes)
        self._nodes[node.number] = split_info.column, left, len(self._sides)
        self._nodes += [(0, left, 0), (0, left + 1, 0)]
        self._sides += split_info.sides.tobytes()
        self.found.append(split_info.found)
        return [child._replace(number=left + side) for side, child in enumerate(split_info.children)]

    def split_table(self) -> SplitTable:
        """The splits as the kernel that routes rows reads them."""
        column, left, first_side = (np.array(field, np.int64) for field in zip(*self._nodes, strict=True))
        return SplitTable(column, left, first_side, np.array(self._sides, np.uint8))


class RowLocator:
    """Finds the rows of some nodes in any part. It holds only what a worker needs for that."""

    def __init__(self, trees: list[PartialTree], nodes: list[TreeNode]) -> None:
        self.nodes = nodes
        used = {node.tree: trees[node.tree] for node in nodes}
        self.trees = {number: (tree.split_table(), tree.left_out, tree.below) for number, tree in used.items()}

    def rows(self, part: Part) -> list[Ints]:
        """Each node's rows."""
        found: dict[int, Ints] = {}
        for tree, (splits, left_out, below) in self.trees.items():
            own = [index for index, node in enumerate(self.nodes) if node.tree == tree]
            labels = np.full(len(splits.left), -1, np.int32)
            labels[[self.nodes[index].number for index in own]] = np.arange(len(own))
            among = slice(None) if below is None else np.flatnonzero(part["given"] == below)
            codes = part["codes"][among]
            leaves = np.zeros(len(codes), np.int64)
            descend(splits, codes, leaves)
            seen = None if left_out is None else part["folds"][among, left_out[0]] != left_out[1]
            rows = rows_by_label(labels[leaves], len(own), seen)
            found.update(zip(own, rows if isinstance(among, slice) else [among[x] for x in rows], strict=True))
        return [found[index] for index in range(len(self.nodes))]
