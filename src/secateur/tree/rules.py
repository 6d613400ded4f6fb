"""A binary tree's splits as arrays, and routing rows by them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from secateur.data.frozen import Frozen, freeze
from secateur.data.schema import Schema
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import COMPETITOR, UNDECIDED
from secateur.kernels.route import Router, route

BLOCK_VALUES = 1 << 18  # predictor values gathered at a time, few enough to stay in the cache
FEWEST_ROWS = 512  # in a block, however many columns it has
AS_GIVEN = 18  # the digits of a threshold that the user chose: more than any float needs
PER_RULE = {
    "node": np.int32,
    "role": np.int8,
    "column": np.int32,
    "threshold": np.float64,
    "flipped": np.int8,
    "missing_side": np.int8,
    "digits": np.int8,
    "score": np.float64,
    "adjusted": np.float64,
}
RULE_ARRAYS = PER_RULE | {"first_level": np.int64, "levels": np.int32, "fallback": np.int8}


def spread(starts: Ints, counts: Ints) -> Ints:
    """The ranges that begin at `starts` and have `counts` members, end to end."""
    ranges: Ints = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return ranges


@dataclass(frozen=True, eq=False)
class Rules(Frozen):
    """Each inner node's primary rule, then its surrogates, then its competitors. Sides are LEFT and RIGHT.

    A row takes the side given by the first primary or surrogate rule that has one for it, or else the node's
    `fallback`. A rule with a threshold sends `x < threshold` left, or right if it is `flipped`; at minus infinity it
    asks only whether x is missing. A rule whose threshold is NaN lists levels, and has no side for any other.
    """

    node: Ints
    role: Ints  # PRIMARY, SURROGATE or COMPETITOR
    column: Ints  # place in the schema
    threshold: Floats
    flipped: Ints
    missing_side: Ints  # or UNDECIDED
    digits: Ints  # significant digits at which the threshold still routes the training rows alike
    score: Floats  # the gain, or a surrogate's agreement
    adjusted: Floats  # a surrogate's agreement beyond that of the heavier side
    first_level: Ints  # [rules + 1]: where each rule's part of `levels` begins
    levels: Ints  # code << 1 | side, rising within a rule
    fallback: Ints  # by node

    def __post_init__(self) -> None:
        for name, dtype in RULE_ARRAYS.items():
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype))
        super().__post_init__()

    def select(self, rules: Ints) -> "Rules":
        """Some of the rules, in the order given."""
        counts = np.diff(self.first_level)[rules]
        return replace(
            self,
            **{name: getattr(self, name)[rules] for name in PER_RULE},
            first_level=np.append(0, np.cumsum(counts)),
            levels=self.levels[spread(self.first_level[rules], counts)],
        )

    def pruned(self, inner: Flags, kept: Flags) -> "Rules":
        """The rules of the nodes that stay `inner`, numbered among the nodes `kept`."""
        rules = self.select(np.flatnonzero(inner[self.node]))
        return replace(rules, node=(np.cumsum(kept) - 1)[rules.node], fallback=self.fallback[kept])

    def of_node(self, node: int) -> range:
        """The rules that belong to one node."""
        return range(*np.searchsorted(self.node, np.array([node, node + 1], np.int32)).tolist())


class Routing:
    """A tree's rules in the form that the routing kernel reads."""

    def __init__(self, rules: Rules, right: Ints, schema: Schema) -> None:
        if (rules.role == COMPETITOR).any():
            rules = rules.select(np.flatnonzero(rules.role != COMPETITOR))
        used = np.bincount(rules.column, minlength=len(schema)) > 0
        self.columns: list[int] = np.flatnonzero(used).tolist()
        self.router = Router(
            right=right,
            fallback=rules.fallback,
            first_rule=np.bincount(rules.node + 1, minlength=len(right) + 1).cumsum(),
            column=(used.cumsum() - 1)[rules.column],
            threshold=rules.threshold,
            flipped=rules.flipped,
            missing_side=rules.missing_side,
            first_level=rules.first_level,
            levels=rules.levels,
        )
        self.most_levels = max((len(schema[column].levels) for column in self.columns), default=0)
        for array in self.router:
            freeze(array)

    def leaves(self, columns: Mapping[int, Floats], n_rows: int, rows: Ints | None = None) -> Ints:
        """The leaf of each of `n_rows` rows of encoded columns: all of them, or those in `rows`."""
        size = max(min(BLOCK_VALUES // max(len(self.columns), 1), n_rows), min(FEWEST_ROWS, n_rows), 1)
        block, leaves = np.empty((len(self.columns), size)), np.empty(n_rows, np.int32)
        for start in range(0, n_rows, size):
            stop = min(start + size, n_rows)
            picked = slice(start, stop) if rows is None else rows[start:stop]
            for place, column in enumerate(self.columns):
                block[place, : stop - start] = columns[column][picked]
            self.route_block(block, leaves[start:stop])
        return leaves

    def route_block(self, block: Floats, leaves: Ints) -> None:
        """Fill `leaves` for the first rows of a contiguous block that has a line for each of `columns`."""
        if not self.columns:
            leaves[:] = 0
            return
        lists, waiting = np.empty((2, len(leaves)), np.int32), np.empty((len(leaves), 3), np.int32)
        route(self.router, block, leaves, lists, waiting, np.zeros(self.most_levels + 2, np.uint8))


def heavier_sides(weights: Floats, right: Ints, decided: Ints | None = None) -> Ints:
    """Each inner node's heavier child, the left on a tie, wherever no side was `decided` already."""
    sides = np.zeros(len(right), np.int8)
    sides[:-1] = (right[:-1] >= 0) & (weights[right[:-1]] > weights[1:] * (1 + 1e-12))
    return sides if decided is None else np.where(decided == UNDECIDED, sides, decided)


def right_children(parent: Ints) -> Ints:
    """Each node's right child in a binary tree in preorder, or -1 at a leaf. Its left child is the next node."""
    right = np.full(len(parent), -1, np.int64)
    later = np.flatnonzero(parent != np.arange(-1, len(parent) - 1))
    right[parent[later]] = later
    return right
