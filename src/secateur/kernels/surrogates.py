"""Stand-in splits, for rows that lack the value a node asks about."""

import math

from secateur.kernels.bins import bins_start, clear_bins, code_of, fill_bins, occupied_bins
from secateur.kernels.categories import assign_level
from secateur.kernels.jit import Floats, Ints, inline, step
from secateur.kernels.layout import (
    CATEGORY,
    COUNTED,
    DIRECTION,
    EXCESS,
    FLIPPED,
    KIND,
    LEFT,
    MANY_LEVELS,
    MISSING,
    MISSING_SIDE,
    N_LEVELS,
    NEW_VALUE,
    ORIGIN,
    RIGHT,
    SLOT,
    SQUARES,
    TOLERANCE,
    UNDECIDED,
    Rows,
    Search,
    cell_of,
)
from secateur.kernels.search import note_cut

MAX_SURROGATES = 5
MIN_VOTERS = 2  # rows with both values that a surrogate must send each way


@inline
def _voters(cells: Floats, cell: int, counted: bool) -> float:
    return float(cells[cell + SQUARES]) if counted else 1.0 if cells[cell] > 0.0 else 0.0


@step
def _best_threshold(
    order: Ints, cells: Floats, counted: bool, totals: tuple[float, float, float], bar: float, margin: float
) -> tuple[float, int, bool]:
    """The largest agreeing weight above `bar`, the entry its cut follows, and whether low values go right.

    A cell holds its rows' weight, and the same with those that the primary split sends right counted negative.
    `totals` are those two sums and the voters, over the whole node.
    """
    (weight, lead, voters), present = totals, len(order)
    while present > 0 and order[present - 1] & MISSING:
        present -= 1
        cell = cell_of(order[present])
        weight, lead = weight - cells[cell], lead - cells[cell + EXCESS]
        voters -= _voters(cells, cell, counted)
    best, place, flipped, balance, below = -math.inf, -1, False, -lead / 2.0, 0.0
    needed = bar - weight / 2.0
    for i in range(present - 1):
        cell = cell_of(order[i])
        balance += cells[cell + EXCESS]
        below += _voters(cells, cell, counted)
        if abs(balance) > needed and order[i + 1] & NEW_VALUE and min(below, voters - below) >= MIN_VOTERS:
            best, place, flipped = weight / 2.0 + abs(balance), i, balance < 0.0
            needed = abs(balance) + margin
    return best, place, flipped


@step
def _best_levels(search: Search, column: int, order: Ints, bins: Floats, heavier: int, margin: float) -> float:
    """Send each level the way most of its weight goes, and return the agreeing weight."""
    agreeing, levels, left_voters, right_voters = 0.0, 0, 0.0, 0.0
    while levels < len(order) and not order[levels] & MISSING:
        cell = cell_of(order[levels])
        lead, voters = bins[cell + EXCESS], bins[cell + SQUARES]
        side = UNDECIDED if voters == 0.0 else heavier if abs(lead) <= margin else LEFT if lead > 0.0 else RIGHT
        assign_level(search, column, levels, code_of(order[levels], 1), side)
        agreeing += (bins[cell] + abs(lead)) / 2.0
        left_voters += voters * (side == LEFT)
        right_voters += voters * (side == RIGHT)
        levels += 1
    search.cuts[column, N_LEVELS], search.cuts[column, MISSING_SIDE] = levels, UNDECIDED
    return agreeing if min(left_voters, right_voters) >= MIN_VOTERS else -math.inf


@step
def score_surrogates(
    rows: Rows, search: Search, primary: int, start: int, words: Ints, codes: Ints, all_cells: Floats, weights: Floats
) -> int:
    """Leave in `search` each other column's best imitation of the sides marked so far. Returns the heavier side.

    A column scores minus infinity unless it beats sending every row that way. A column under a monotone
    constraint would break it, and one with many levels agrees by chance, so neither stands in.
    """
    stop = start + len(codes)
    own_cells, sides = all_cells[2 * start : 2 * stop], rows.sides[start:stop]
    weight, lead, voters = 0.0, 0.0, 0.0
    for row in range(len(codes)):
        vote = weights[words[row, ORIGIN] & 0xFFFFFFFF] * (sides[row] != UNDECIDED)
        own_cells[2 * row], own_cells[2 * row + 1] = vote, vote * (1 - 2 * (int(sides[row]) & 1))
        weight, lead, voters = weight + vote, lead + own_cells[2 * row + 1], voters + (vote > 0.0)
    fill_bins(codes, own_cells, rows.numbers[:0], search.lane_bins, search.bins, 1, True)
    margin, majority = TOLERANCE * weight, (weight + abs(lead)) / 2.0
    for column in range(len(search.columns)):
        kind, agreeing = search.columns[column, KIND], -math.inf
        if kind >= COUNTED:
            order = search.occupied[: occupied_bins(search, column, codes, own_cells, 1)]
            cells = search.bins[bins_start(search, column, 1) :]
        else:
            order, cells = rows.entries[search.columns[column, SLOT]][start:stop], all_cells
        usable = column != primary and kind != MANY_LEVELS and search.columns[column, DIRECTION] == 0
        if usable and kind == CATEGORY:
            agreeing = _best_levels(search, column, order, cells, LEFT if lead > margin else RIGHT, margin)
        elif usable:
            totals = (weight, lead, voters)
            agreeing, place, flipped = _best_threshold(order, cells, kind == COUNTED, totals, majority, margin)
            if place >= 0:
                note_cut(search.cuts[column], order, place, kind == COUNTED, 1, UNDECIDED)
                search.cuts[column, FLIPPED] = flipped
        if kind >= COUNTED:
            clear_bins(cells, order)
        search.scores[column, 0] = agreeing / weight if agreeing > majority + margin else -math.inf
        search.scores[column, 1] = (agreeing - majority) / (weight - majority)
    return LEFT if lead >= -margin else RIGHT
