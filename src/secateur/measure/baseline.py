"""Coarse summaries of the training rows' columns, against which new rows show drift."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from secateur.data.frozen import Frozen
from secateur.data.provenance import Design
from secateur.data.schema import LEVEL_KINDS, Schema
from secateur.formatting import significant
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.layout import COMPETITOR
from secateur.kernels.tally import MOST_BINS, NUMBER_EDGES, SLOTS, pool_bins, tally_bins
from secateur.tasks.sample import Sample
from secateur.tree.structure import Structure

BLOCK_ROWS = 512
STEPS_IN_SPAN = 50  # an edge is rounded to a power of ten, of which at least so many lie between the outer edges


def counts_weights(design: Design) -> bool:
    """Whether the weights say how much of the population a row stands for."""
    return design.weights is not None and design.weight_kind != "training"


class UnitSizes(NamedTuple):
    """The weights of some rows' independent units. Groups are kept apart, since one may go on in another part."""

    powers: Floats  # of single rows: their number, and the sums of their weights, squares and cubes
    groups: Ints
    totals: Floats

    @staticmethod
    def of(weights: Floats, groups: Ints | None, frequencies: bool) -> "UnitSizes":
        """The units of rows with these weights. If those are `frequencies`, each count is a unit of weight 1."""
        if groups is not None:
            names, places = np.unique(groups, return_inverse=True)
            return UnitSizes(np.zeros(4), names, np.bincount(places, weights).astype(np.float64))
        powers = np.full(4, weights.sum()) if frequencies else _powers(weights)
        return UnitSizes(powers, np.empty(0, np.uint64), np.empty(0))

    @staticmethod
    def merged(parts: Sequence["UnitSizes"]) -> "UnitSizes":
        """The units of several parts together."""
        powers, groups, totals = zip(*parts, strict=True)
        joined = UnitSizes.of(np.concatenate(totals), np.concatenate(groups), frequencies=False)
        return joined._replace(powers=np.sum(powers, axis=0))

    @property
    def number(self) -> float:
        """The number of units."""
        return float(self.powers[0] + len(self.groups))

    @property
    def efficiency(self) -> float:
        """How much of an independent row a unit is worth at the least, when a share of them is estimated.

        A group's rows may all fall in one bin, and so may the heaviest units. So the total is divided by the weight of
        the units that make most of the variance, which is more than Kish's formula divides by.
        """
        count, total, squares, cubes = self.powers + _powers(self.totals) if len(self.totals) else self.powers
        return min(float(total / count * (squares / cubes)), 1.0)


def _powers(weights: Floats) -> Floats:
    squares = weights * weights
    return np.array([np.count_nonzero(weights), weights.sum(), squares.sum(), (squares * weights).sum()])


class BinCounts(NamedTuple):
    """Some rows in the bins of each column."""

    counts: Floats  # [columns, slots, 2]: rows and weight
    sizes: UnitSizes

    @staticmethod
    def merged(parts: Sequence["BinCounts"]) -> "BinCounts":
        """The counts of several parts together."""
        return BinCounts(np.sum([x.counts for x in parts], axis=0), UnitSizes.merged([x.sizes for x in parts]))


@dataclass(frozen=True, eq=False)
class Bins(Frozen):
    """Where some columns are cut. A value at an edge is in the bin above, and a level is its place among the levels."""

    columns: tuple[int, ...]  # places in the schema
    edges: Floats  # [columns, MOST_BINS - 1], rising; those not needed are infinite

    @staticmethod
    def of(structure: Structure) -> "Bins":
        """Bins for each column that a tree routes by.

        Numbers are cut at deciles of the tree's own thresholds, which lie where the rows do and cost no pass over them.
        Levels are pooled with their neighbours and never by how rare they are: those that were common only by luck
        would all seem to shrink in new rows.
        """
        columns = structure.routing.columns
        edges = np.full((len(structure.schema), MOST_BINS - 1), np.inf)
        cut, deciles = _threshold_deciles(structure)
        edges[cut, :NUMBER_EDGES] = _rounded_up(deciles)
        for index in columns:
            if structure.schema[index].kind in LEVEL_KINDS:
                levels = len(structure.schema[index].levels)
                bins = min(levels, MOST_BINS)
                edges[index] = np.inf
                edges[index, : bins - 1] = np.arange(levels, levels * bins, levels) // bins
        return Bins(tuple(columns), edges[columns])

    def count(self, schema: Schema, column: Callable[[int], Floats], weights: Floats) -> Floats:
        """[columns, slots, 2]: the rows and the weight in each bin. `column` gives the values at a place."""
        weights = read_only(weights)
        counts = np.zeros((len(self.columns), SLOTS, 2))
        space = np.empty(BLOCK_ROWS, np.int64)
        for index, edges, own in zip(self.columns, self.edges, counts, strict=True):
            unseen = float(len(schema[index].levels)) if schema[index].kind in LEVEL_KINDS else np.nan
            tally_bins(read_only(column(index)), weights, edges, unseen, own, space)
        return counts

    def count_sample(self, sample: Sample) -> BinCounts:
        """The counts of some training rows."""
        weighted = counts_weights(sample.design)
        weights = sample.response.weights if weighted else np.ones(len(sample))
        sizes = UnitSizes.of(weights, sample.groups, not weighted or sample.design.weight_kind == "frequency")
        count = partial(self.count, sample.schema, sample.pattern_column)
        if sample.patterns is None:
            return BinCounts(count(weights), sizes)
        rows = count(sample.patterns.totals())[..., 1]
        weight = count(sample.patterns.totals(weights))[..., 1] if weighted else rows
        return BinCounts(np.stack([rows, weight], axis=-1), sizes)


def _threshold_deciles(structure: Structure) -> tuple[Ints, Floats]:
    """The columns that have thresholds, and nine evenly ranked thresholds of each. Those may repeat."""
    rules = structure.require_rules()
    cutting = np.isfinite(rules.threshold) & (rules.role != COMPETITOR)
    columns = rules.column[cutting]
    thresholds = rules.threshold[cutting]
    order = thresholds.argsort()
    small = columns.astype(np.min_scalar_type(len(structure.schema)))  # a small type sorts fast
    rising = thresholds[order[small[order].argsort(kind="stable")]]
    counts = np.bincount(columns)
    cut = counts.nonzero()[0]
    counts = counts[cut, None]
    ranks = counts * np.arange(1, 2 * NUMBER_EDGES, 2) // (2 * NUMBER_EDGES)
    return cut, rising[counts.cumsum(axis=0) - counts + ranks]


def _rounded_up(edges: Floats) -> Floats:
    """Each line of edges as round numbers. A lone threshold has no scale to be rounded to, and stays as in the tree."""
    with np.errstate(all="ignore"):
        power = np.floor(np.log10((edges[:, -1:] - edges[:, :1]) / STEPS_IN_SPAN))
        # Whole powers of ten are exact as floats, and their reciprocals are not.
        scale = 10.0 ** np.abs(power)
        rounded = np.where(power < 0, np.ceil(edges * scale) / scale, np.ceil(edges / scale) * scale)
    return np.where(np.isfinite(rounded), rounded, edges)


@dataclass(frozen=True, eq=False)
class Baseline(Frozen):
    """How the training rows were spread over each column that the maximal tree uses, and so any subtree."""

    bins: Bins
    shares: Floats  # [columns, slots]
    units: float  # independent rows, groups or observations
    efficiency: float  # see UnitSizes; to two digits
    left_out: float  # the share of the table's rows that the fit could not use, such as those with no target

    @staticmethod
    def of(bins: Bins, counted: BinCounts, min_rows: int, left_out: float) -> "Baseline":
        """The summary to keep, in which no bin has fewer than `min_rows` rows."""
        edges = bins.edges.copy()
        counts = counted.counts.copy()
        pool_bins(edges, counts, min_rows)
        rows = counts[..., 0]
        # A few missing values count as rows, since their share of the weight would give their weights away.
        few = rows < min_rows
        by_rows = rows * few / rows.sum(axis=1, keepdims=True)
        weights = counts[..., 1] * ~few
        rest = (1 - by_rows.sum(axis=1, keepdims=True)) / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        efficiency = float(significant(counted.sizes.efficiency, 2))
        shares = by_rows + weights * rest
        return Baseline(Bins(bins.columns, edges), shares, counted.sizes.number, efficiency, left_out)

    def only(self, columns: Sequence[int]) -> "Baseline":
        """The summaries of those of `columns` that have one."""
        places = [place for place, index in enumerate(self.bins.columns) if index in columns]
        bins = Bins(tuple(self.bins.columns[place] for place in places), self.bins.edges[places])
        return replace(self, bins=bins, shares=self.shares[places])
