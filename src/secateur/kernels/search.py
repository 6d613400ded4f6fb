"""Measuring a node, and finding its best column."""

import math

from secateur.kernels.bins import bins_start, clear_bins, code_of, occupied_bins
from secateur.kernels.categories import best_division
from secateur.kernels.credibility import Credibility, sizes_start
from secateur.kernels.jit import Floats, Ints, at, inline, step
from secateur.kernels.layout import (
    ALL_PRESENT,
    CATEGORY,
    COUNTED,
    DIRECTION,
    FLIPPED,
    HIGH,
    KIND,
    LOW,
    MASS,
    MISSING,
    MISSING_SIDE,
    N_LEVELS,
    SLOT,
    TOLERANCE,
    VALUE,
    Criterion,
    Node,
    Search,
)
from secateur.kernels.scan import NODE_TALLY, best_cut, screen_factor


@inline
def pair_node(
    rows: int, sums: tuple[float, float, float, float], spread: float, limits: Floats, criterion: Criterion
) -> Node:
    """A node from its mass, the centre its excesses are measured from, their sum and its squared error."""
    mass, centre, excess, squares = sums
    mean = centre + excess / mass
    screen = screen_factor(mean, criterion)
    margin = TOLERANCE * squares * screen
    minor = criterion.min_minority > 0.0 and mass * min(mean, 1.0 - mean) < criterion.min_minority
    return Node(rows, mass, mean, excess / mass, 0.0 if minor else spread, margin, screen, limits[0], limits[1])


@inline
def class_node(rows: int, tallies: Floats, criterion: Criterion) -> Node:
    """A node from its mass in each class."""
    mass, pairs, heaviest = 0.0, 0.0, 0.0
    for label in range(tallies.shape[1]):
        pairs += mass * tallies[NODE_TALLY, label]
        mass += tallies[NODE_TALLY, label]
        heaviest = max(heaviest, tallies[NODE_TALLY, label])
    margin = TOLERANCE * (mass if criterion.entropy else 2.0 * pairs / mass)
    spread = 1.0 if pairs > 0.0 and mass - heaviest >= criterion.min_minority else 0.0
    return Node(rows, mass, 0.0, 0.0, spread, margin, 1.0, -math.inf, math.inf)


@step
def measure(numbers: Floats, cells: Floats, tallies: Floats | None, limits: Floats, criterion: Criterion) -> Node:
    """Describe the rows whose records are `numbers`, and fill their `cells`. A spread of 0 means: do not split."""
    rows = len(numbers)
    if tallies is not None:
        tallies[NODE_TALLY].fill(0.0)
        for row in range(rows):
            cells[2 * row], cells[2 * row + 1] = numbers[row, MASS], numbers[row, VALUE]
            tallies[NODE_TALLY, at(numbers[row, VALUE])] += numbers[row, MASS]
        return class_node(rows, tallies, criterion)
    mass, total, least, most = 0.0, 0.0, math.inf, -math.inf
    for row in range(rows):
        value = numbers[row, VALUE]
        mass += numbers[row, MASS]
        total += numbers[row, MASS] * value
        least = least if least < value else value
        most = most if most > value else value
    centre, excess, squares = total / mass, 0.0, 0.0
    for row in range(rows if least < most else 0):
        distance = numbers[row, VALUE] - centre
        cells[2 * row], cells[2 * row + 1] = numbers[row, MASS], numbers[row, MASS] * distance
        excess += numbers[row, MASS] * distance
        squares += numbers[row, MASS] * distance * distance
    return pair_node(rows, (mass, centre, excess, squares), most - least, limits, criterion)


@inline
def note_cut(cut: Ints, order: Ints, place: int, counted: bool, classes: int, missing_side: int) -> None:
    """Fill a column's `cut` with the one that follows entry `place` of its order."""
    low, high = order[at(place)], order[at(place + 1)]
    cut[LOW] = code_of(low, classes) if counted else place
    cut[HIGH] = ALL_PRESENT if high & MISSING else code_of(high, classes) if counted else place + 1
    cut[MISSING_SIDE], cut[N_LEVELS] = missing_side, 0


@step
def best_column(
    search: Search,
    entries: Ints,
    start: int,
    codes: Ints,
    all_cells: Floats,
    tallies: Floats | None,
    node: Node,
    criterion: Criterion,
    credibility: Credibility | None,
    each: bool,
) -> int:
    """The column that splits the node at position `start` best, or -1. Its bins must be filled; they are cleared.

    A column's cut and score are left in `search` if it beat the columns before it, or for `each` column.
    """
    classes = 1 if tallies is None else tallies.shape[1]
    chosen, bar, own_cells = -1, -node.margin, all_cells[2 * start :]
    for column in range(len(search.columns)):
        kind, needed = search.columns[column, KIND], -node.margin if each else bar
        if kind >= COUNTED:
            order = search.occupied[: occupied_bins(search, column, codes, own_cells, classes)]
            cells = search.bins[bins_start(search, column, classes) :]
        else:
            order, cells = entries[at(search.columns[column, SLOT])][start : start + node.rows], all_cells
        if len(order) < 2:
            gain = -math.inf
        elif kind >= CATEGORY:
            gain = best_division(search, column, order, cells, tallies, needed, node, criterion, credibility)
        else:
            direction = search.columns[column, DIRECTION]
            gain, place, side = best_cut(
                order, cells, kind == COUNTED, tallies, needed, direction, node, criterion, credibility
            )
            if place >= 0:
                note_cut(search.cuts[column], order, place, kind == COUNTED, classes, side)
        if kind >= COUNTED:
            clear_bins(cells, order)
            if credibility is not None:
                clear_bins(credibility.bins[sizes_start(credibility, cells) :], order)
        search.scores[column, 0], search.cuts[column, FLIPPED] = gain, 0
        if gain > bar:
            chosen, bar = column, gain + node.margin
    return chosen
