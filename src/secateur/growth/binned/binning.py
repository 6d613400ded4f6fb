"""Candidate cuts for rows that lie in separate parts. They do not depend on how the rows are divided or ordered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from secateur.data import schema as limits
from secateur.data.schema import Schema
from secateur.growth.cuts import given_edges
from secateur.growth.exact.presort import lay_out
from secateur.growth.settings import Growth
from secateur.kernels.binned import BLOCK_ROWS, bin_values
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.layout import CATEGORY, COUNTED, FIRST_BIN, MANY_LEVELS, N_BINS
from secateur.tasks.base import SplitTarget

MOST_BINS = 4096
CELLS = 2 * MOST_BINS


def _flip_negatives(bits: Ints) -> Ints:
    """From the bits of floats to integers in the same order, and back."""
    flipped: Ints = bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
    return flipped


@dataclass(frozen=True, eq=False)
class Sketch:
    """Counts of a column's values, with as few of their last bits dropped as leaves at most `CELLS` of them."""

    keys: Ints
    counts: Ints
    dropped: int

    @staticmethod
    def of(values: Floats, counts: Ints | None = None) -> "Sketch":
        """The sketch of the values that are not missing, each taken once or as often as `counts` says."""
        rising = np.sort(values)
        present = rising[: np.searchsorted(rising, np.nan)] + 0.0  # which makes one value of the two zeros
        counts = None if counts is None else counts[np.argsort(values)[: len(present)]]
        return Sketch._coarsened(_flip_negatives(present.view(np.int64)), counts, 0)

    @staticmethod
    def merged(sketches: Sequence["Sketch"]) -> "Sketch":
        """The sketch of all their values together."""
        dropped = max(sketch.dropped for sketch in sketches)
        keys = np.concatenate([sketch.keys >> (dropped - sketch.dropped) for sketch in sketches])
        order = np.argsort(keys, kind="stable")
        return Sketch._coarsened(keys[order], np.concatenate([sketch.counts for sketch in sketches])[order], dropped)

    @staticmethod
    def _coarsened(keys: Ints, counts: Ints | None, dropped: int) -> "Sketch":
        differences = (keys[1:] ^ keys[:-1]).view(np.uint64)
        more = 0
        if np.count_nonzero(differences) >= CELLS:
            more = int(np.partition(differences, -CELLS)[-CELLS]).bit_length()
        starts = np.flatnonzero(np.append(len(keys) > 0, differences >= 1 << more))
        totals = np.diff(np.append(starts, len(keys))) if counts is None else np.add.reduceat(counts, starts)
        return Sketch(keys[starts] >> more, totals, dropped + more)

    @property
    def floors(self) -> Floats:
        """The least value that each count could include: the values themselves, if no bit was dropped."""
        floors: Floats = np.fmax(_flip_negatives(self.keys << self.dropped).view(np.float64), -np.inf)
        return floors

    def edges(self, bins: int) -> Floats:
        """Where each of at most `bins` bins begins. They hold equal numbers of rows, as far as ties allow."""
        if len(self.keys) <= bins:
            return self.floors
        # A value with more rows than a bin's share gets one bin, and the others divide what is left.
        heaviest = np.sort(self.counts)[::-1][:bins]
        shares = (self.counts.sum() - np.cumsum(heaviest) + heaviest) / np.arange(bins, 0, -1)
        share = shares[(heaviest <= shares).argmax()]
        capped = np.minimum(self.counts, share)
        numbers = np.minimum((np.cumsum(capped) - capped / 2) // share, bins - 1)
        found: Floats = self.floors[np.append(True, numbers[1:] > numbers[:-1])]
        return found


@dataclass(frozen=True, eq=False)
class Binning:
    """How each column's values become codes."""

    edges: tuple[Floats, ...]
    columns: Ints  # as in kernels/layout.py
    coarse: tuple[str, ...]  # the columns in which a bin can hold more than one value

    @staticmethod
    def learn(schema: Schema, sketches: Sequence[Sketch], bins: int, growth: Growth, target: SplitTarget) -> "Binning":
        """A bin for each level of a category, and at most `bins` for each column that has an order and no `cuts`."""
        directions = growth.directions(schema, target.direction)
        given = given_edges(growth, schema)
        edges, kinds, coarse = [], [], []
        for index, (column, sketch) in enumerate(zip(schema, sketches, strict=True)):
            if column.kind in ("category", "boolean"):
                edges.append(np.arange(len(column.levels), dtype=np.float64))
                kinds.append(MANY_LEVELS if sketch.dropped or len(sketch.keys) > limits.MANY_LEVELS else CATEGORY)
            elif index in given:
                edges.append(np.append(-np.inf, given[index]))
                kinds.append(COUNTED)
            else:
                edges.append(sketch.edges(bins))
                kinds.append(COUNTED)
                coarse += [column.name] * (sketch.dropped > 0 or len(sketch.keys) > bins)
        return Binning(
            tuple(edges), lay_out(kinds, [len(own) + 1 for own in edges], directions, target.classes), tuple(coarse)
        )

    def encode(self, columns: Iterable[Floats], n_rows: int) -> tuple[Ints, Floats]:
        """The codes [rows, columns], and the least and greatest value [bins, 2] that each bin received."""
        codes = np.empty((n_rows, len(self.edges)), np.min_scalar_type(max(map(len, self.edges))))
        extremes = np.tile([np.inf, -np.inf], (self.columns[:, N_BINS].sum(), 1))
        for index, (values, edges) in enumerate(zip(columns, self.edges, strict=True)):
            own = extremes[self.columns[index, FIRST_BIN] :]
            bin_values(read_only(values), read_only(edges), codes, index, own, np.empty(BLOCK_ROWS, np.int64))
        return codes, extremes


def widest(extremes: Sequence[Floats]) -> Floats:
    """The extremes of several parts together."""
    stacked = np.array(extremes)
    return np.column_stack([stacked[..., 0].min(axis=0), stacked[..., 1].max(axis=0)])
