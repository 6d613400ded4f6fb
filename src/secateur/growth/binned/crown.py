"""The top of a tree while it is grown level by level, and finding a part's rows in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from secateur.growth.assemble import Found
from secateur.growth.binned.parts import Part, rows_by_label
from secateur.growth.settings import Growth
from secateur.kernels.binned import Signposts, descend
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import COLUMN, OWNER, Criterion
from secateur.tasks.base import Outcome

LeftOut = tuple[int, int] | None  # a column of a part's "folds", and the fold in it that a tree must not see


@dataclass(frozen=True, eq=False)
class Recipe:
    """What every tree of one job has in common."""

    outcome: Outcome
    growth: Growth
    columns: Ints  # as in kernels/layout.py
    classes: int
    scale: float = 1.0  # of masses


class Bud(NamedTuple):
    """A node that has not been split. Its rows are given `rows` positions from `start`, as if they were in memory."""

    tree: int
    node: int
    start: int
    rows: int
    depth: int
    mean: float
    limits: tuple[float, float]  # of its predictions, under monotone constraints
    criterion: Criterion


class Division(NamedTuple):
    """A bud's best split."""

    found: Found
    sides: Ints  # by code of its column
    children: tuple[Bud, Bud]  # not yet numbered


def nothing_found() -> Found:
    """The findings at a leaf."""
    return np.empty((0, 4), np.int64), np.empty((0, OWNER + 1), np.int64), np.empty((0, 2)), np.empty(0, np.int32)


class Crown:
    """The splits of one tree so far, and the sums of its finished leaves by their first position."""

    def __init__(self, left_out: LeftOut, n_rows: int, widest: int) -> None:
        self.left_out, self.n_rows = left_out, n_rows
        self.found: list[Found] = [nothing_found()]
        self.leaves: list[tuple[Ints, Floats]] = []
        self._posts = [(0, 0, 0)]  # column, left child and first side, by node
        self._sides = [np.zeros(widest, np.uint8)]
        self._n_sides = widest

    def split(self, bud: Bud, division: Division) -> list[Bud]:
        """Record a split, and return the two children."""
        left = len(self._posts)
        self._posts[bud.node] = int(division.found[1][0, COLUMN]), left, self._n_sides
        self._posts += [(0, left, 0), (0, left + 1, 0)]
        self._sides.append(division.sides)
        self._n_sides += len(division.sides)
        self.found.append(division.found)
        return [child._replace(node=left + side) for side, child in enumerate(division.children)]

    def signposts(self) -> Signposts:
        """The splits as the kernel that routes rows reads them."""
        column, left, first_side = (np.array(field, np.int64) for field in zip(*self._posts, strict=True))
        return Signposts(column, left, first_side, np.concatenate(self._sides))


class Finder:
    """Finds the rows of some buds in any part. It holds only what a worker needs for that."""

    def __init__(self, crowns: list[Crown], buds: list[Bud]) -> None:
        self.buds = buds
        trees = {bud.tree for bud in buds}
        self.trees = {tree: (crowns[tree].signposts(), crowns[tree].left_out) for tree in sorted(trees)}

    def rows(self, part: Part) -> list[Ints]:
        """Each bud's rows."""
        found: dict[int, Ints] = {}
        for tree, (signposts, left_out) in self.trees.items():
            own = [index for index, bud in enumerate(self.buds) if bud.tree == tree]
            labels = np.full(len(signposts.left), -1, np.int32)
            labels[[self.buds[index].node for index in own]] = np.arange(len(own))
            nodes = np.zeros(len(part["codes"]), np.int64)
            descend(signposts, part["codes"], nodes)
            seen = None if left_out is None else part["folds"][:, left_out[0]] != left_out[1]
            found.update(zip(own, rows_by_label(labels[nodes], len(own), seen), strict=True))
        return [found[index] for index in range(len(self.buds))]
