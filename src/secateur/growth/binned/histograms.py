"""Splitting large nodes from the sums of their bins, which add up across parts."""

from collections.abc import Sequence

import numpy as np

from secateur.growth.binned.crown import Bud, Division, Finder, Recipe
from secateur.growth.binned.parts import Part, response_of
from secateur.growth.exact.presort import new_search
from secateur.kernels.binned import BLOCK_ROWS, GREATEST, LEAST, SQUARED_ERROR, search_bins, sum_bins
from secateur.kernels.jit import Floats, Ints, interpreted
from secateur.kernels.layout import (
    ALL_PRESENT,
    COUNT,
    COUNTED,
    DIRECTION,
    EXCESS,
    FIRST_BIN,
    FIRST_CODE,
    HIGH,
    KIND,
    LOW,
    MASS,
    MISSING_SIDE,
    N_BINS,
    N_LEVELS,
    PRIMARY,
    RIGHT,
    UNDECIDED,
    Search,
)
from secateur.kernels.scan import NODE_TALLY, predicted

Histograms = tuple[Floats, Floats]  # by bud: its bins [bins, classes, 4], and its facts as in kernels/binned.py


def histogram_bytes(recipe: Recipe) -> int:
    """The size of one bud's bins."""
    return int(recipe.columns[:, N_BINS].sum()) * recipe.classes * 4 * 8


def sum_histograms(recipe: Recipe, finder: Finder, part: Part) -> list[Histograms]:
    """One part's histograms of the finder's buds."""
    target, columns, buds = recipe.outcome.split_target(response_of(part)), recipe.columns, finder.buds
    bins = np.zeros((len(buds), columns[:, N_BINS].sum(), recipe.classes, 4))
    facts = np.tile([0.0, np.inf, -np.inf], (len(buds), 1))
    space = np.empty((BLOCK_ROWS, FIRST_CODE + len(columns)), np.uint16), np.empty(2 * BLOCK_ROWS)
    cells, lanes = (target.masses * recipe.scale, target.values), columns[:, FIRST_BIN].copy()
    for bud, rows, own, known in zip(buds, finder.rows(part), bins, facts, strict=True):
        sum_bins(part["codes"], rows, cells, bud.mean, recipe.classes, lanes, space, own.reshape(-1), known)
    return [(bins, facts)]


def add_histograms(parts: Sequence[Histograms]) -> Histograms:
    """The histograms of several parts together."""
    bins, facts = parts[0][0].copy(), np.array([part[1] for part in parts])
    for more, _ in parts[1:]:
        bins += more
    squares, least, greatest = facts[..., SQUARED_ERROR], facts[..., LEAST], facts[..., GREATEST]
    return bins, np.column_stack([squares.sum(axis=0), least.min(axis=0), greatest.max(axis=0)])


def divide(recipe: Recipe, buds: list[Bud], histograms: Histograms) -> list[Division | None]:
    """Each bud's best split, or None where it is to stay a leaf."""
    search, divisions = new_search(recipe.columns, recipe.classes), []
    no_rows = np.empty((0, 0), np.int32), np.empty((0, 0), np.uint16), np.empty(0)
    for bud, bins, facts in zip(buds, *histograms, strict=True):
        search.bins[: bins.size] = bins.ravel()
        totals, tallies = bins[: recipe.columns[0, N_BINS]].sum(axis=0), None
        if recipe.classes > 1:
            tallies = np.zeros((4, recipe.classes))
            tallies[NODE_TALLY] = totals[:, MASS]
        sums = totals[0, MASS], bud.mean, totals[0, EXCESS], facts[SQUARED_ERROR]
        spread, limits = facts[GREATEST] - facts[LEAST], np.array(bud.limits)
        column = search_bins(search, no_rows, bud.rows, sums, spread, limits, tallies, bud.criterion)
        divisions.append(None if column < 0 else _division(search, column, bud, bins))
    return divisions


def _division(search: Search, column: int, bud: Bud, bins: Floats) -> Division:
    """The split that `search` has just found, in the form that the in-memory grower reports."""
    (kind, first, size), cut = search.columns[column, [KIND, FIRST_BIN, N_BINS]], search.cuts[column].copy()
    levels = search.level_codes[first : first + cut[N_LEVELS]]
    if kind == COUNTED:
        sides = (np.arange(size) > cut[LOW]).astype(np.uint8)
    else:
        sides = np.zeros(size, np.uint8)
        sides[levels] = search.level_sides[first + levels]
    sides[-1] = cut[MISSING_SIDE] == RIGHT
    between_values = kind == COUNTED and cut[HIGH] != ALL_PRESENT
    cut[[LOW, HIGH]] = first + cut[[LOW, HIGH]] if between_values else ALL_PRESENT
    direction = int(search.columns[column, DIRECTION]) * between_values
    left, right = _children(bud, bins[first : first + size], sides, direction)
    found = (
        np.array([[left.start, right.start, right.start + right.rows, UNDECIDED]], np.int64),
        np.array([[*cut, column, PRIMARY, 0]], np.int64),
        np.array([[search.scores[column, 0], 0.0]]),
        levels << 2 | sides[levels],
    )
    return Division(found, sides, (left, right))


def _children(bud: Bud, bins: Floats, sides: Ints, direction: int) -> tuple[Bud, Bud]:
    totals = np.array([bins[sides == side].sum(axis=(0, 1)) for side in (0, 1)])
    means = bud.mean + totals[:, EXCESS] / totals[:, MASS]
    between = float(interpreted(predicted)(means, totals[:, MASS], bud.criterion).mean())  # type: ignore[arg-type, attr-defined]
    lower, upper = (bud.limits[0], between), (between, bud.limits[1])
    limits = (lower, upper)[:: int(direction)] if direction else (bud.limits, bud.limits)
    rows = totals[:, COUNT].astype(np.int64).tolist()
    left, right = (
        bud._replace(start=start, rows=rows[side], depth=bud.depth + 1, mean=float(means[side]), limits=limits[side])
        for side, start in enumerate((bud.start, bud.start + rows[0]))
    )
    return left, right
