"""Ordering or numbering every column once, for the main tree and all its folds."""

import itertools
import threading
from dataclasses import dataclass, field

import numpy as np

from secateur.data import schema
from secateur.errors import InputError
from secateur.growth.cuts import Edges, bands
from secateur.growth.workers import Workers
from secateur.kernels import layout
from secateur.kernels.columns import renumber
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.sort import DIGIT, DIGITS, SLOT_BITS, number_values, sort_column
from secateur.tasks.sample import Sample

# A sorted list is faster past this many distinct values times classes, or once all the bins overflow the cache.
COUNTED_BINS, CACHED_BINS = 1024, 32_768
MAX_BINS = 20_000_000  # levels times classes, over all columns


@dataclass(frozen=True, eq=False)
class Presorted:
    """A sample's predictors in the form of kernels/layout.py."""

    columns: Ints
    entries: Ints
    codes: Ints  # [columns, rows], filled for the counted ones
    examples: Ints  # by bin: a row that has its value
    distinct: Ints | None = None  # by column of a sample: its levels or distinct values, besides missing
    scratch: threading.local = field(default_factory=threading.local)  # each thread's, kept from tree to tree


def lay_out(kinds: list[int], bins: list[int], directions: list[int], classes: int) -> Ints:
    """The table of columns, from each one's kind and number of bins (0 if it is sorted)."""
    columns = np.zeros((len(kinds), 5), np.int64)
    columns[:, layout.KIND], columns[:, layout.N_BINS], columns[:, layout.DIRECTION] = kinds, bins, directions
    counted = columns[:, layout.KIND] >= layout.COUNTED
    columns[:, layout.SLOT] = np.where(counted, np.cumsum(counted), np.cumsum(~counted)) - 1
    columns[:, layout.FIRST_BIN] = np.cumsum(bins) - bins
    if sum(bins) * classes > MAX_BINS:
        raise InputError(
            f"The columns have {sum(bins):,} levels in all and the target {classes} classes; their product is limited "
            f"to {MAX_BINS:,}. Group rare levels or classes."
        )
    return columns


def new_search(columns: Ints, classes: int) -> layout.Search:
    """Working space for one thread."""
    total, widest = int(columns[:, layout.N_BINS].sum()), int(columns[:, layout.N_BINS].max()) * classes + 1
    # Four numbers are added in one instruction, which is slower when they straddle two cache lines.
    space = np.zeros(4 * total * classes + 4)
    return layout.Search(
        columns=columns,
        lane_bins=columns[columns[:, layout.KIND] >= layout.COUNTED, layout.FIRST_BIN].copy(),
        bins=space[-space.ctypes.data % 32 // 8 :],
        seen=np.zeros(widest // 32 + 1, np.int64),
        occupied=np.empty(widest, np.int32),
        arranged=np.empty(widest, np.int32),
        level_starts=np.empty(widest, np.int64),
        level_keys=np.empty(widest, np.int64),
        level_codes=np.empty(total, np.int32),
        level_sides=np.zeros(total, np.uint8),
        cuts=np.zeros((len(columns), 5), np.int64),
        scores=np.zeros((len(columns), 2)),
    )


def _count_values(values: Floats, most: int, codes: Ints) -> Ints | None:
    """Fill `codes` with ranks among the distinct values, missing last, and return a row for each; None if many."""
    examples = np.zeros(most + 1, np.int64)
    used = number_values(values, values.view(np.int64), codes, examples, np.zeros(1 << SLOT_BITS, np.uint16))
    if used < 0:
        return None
    order = np.append(np.argsort(values[examples[1:used]]) + 1, 0)
    renumber(codes, np.argsort(order))
    ranked: Ints = examples[order]
    return ranked


def presort(
    sample: Sample, directions: list[int], edges: Edges, classes: int, workers: Workers, most_values: int | None = None
) -> Presorted:
    """Count the columns that have up to `most_values`, and sort the others. One that has `edges` is banded first."""
    n, local = len(sample), threading.local()
    # A column fills a row of only one of these. Pages that are never written take no memory, and may be large, so
    # sorted columns take the first rows.
    slots: dict[int, int] = {}
    free_slots = itertools.count()
    entries, codes = np.empty((len(sample.schema), n), np.int32), np.empty((len(sample.schema), n), np.uint16)
    if most_values is None:
        most_values = min(COUNTED_BINS, max(CACHED_BINS // len(sample.schema), 64), n // 8 * classes) // classes

    def prepare(index: int) -> tuple[int, Ints, int]:
        values, column = read_only(sample.column(index)), sample.schema[index]
        if column.kind in ("category", "boolean"):
            size = len(column.levels)
            own = np.fmin(values, size, out=codes[index], casting="unsafe")
            many = size > schema.MANY_LEVELS and np.count_nonzero(np.bincount(own)[:size]) > schema.MANY_LEVELS
            return layout.MANY_LEVELS if many else layout.CATEGORY, np.zeros(size + 1, np.int64), size
        if index in edges:
            values = read_only(bands(values, edges[index]))
        if (counted := _count_values(values, most_values, codes[index])) is not None:
            return layout.COUNTED, counted, len(counted) - 1
        if not hasattr(local, "space"):
            local.space = *np.empty((2, n), np.int64), np.empty((DIGITS, DIGIT + 1), np.int32)
        slots[index] = next(free_slots)
        order = entries[slots[index]]
        distinct = sort_column(values.view(np.int64), order, *local.space)
        no_repeats = order[distinct : distinct + 1] & layout.MISSING
        return layout.DISTINCT if no_repeats.all() else layout.TIED, np.empty(0, np.int64), distinct

    kinds, examples, distinct = zip(*workers.map(prepare, range(len(sample.schema))), strict=True)
    columns = lay_out(list(kinds), [len(rows) for rows in examples], directions, classes)
    columns[list(slots), layout.SLOT] = list(slots.values())
    return Presorted(columns, entries[: len(slots)], codes, np.concatenate(examples), np.array(distinct))
