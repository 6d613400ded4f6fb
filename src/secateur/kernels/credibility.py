"""Limits on a leaf's exposure and events, and levels that are too thin to judge.

The other kernels take a `Credibility` or None. With None, nothing here is compiled.
"""

from typing import NamedTuple

from secateur.kernels.jit import Flags, Floats, Ints, at, inline, step
from secateur.kernels.layout import COUNT, FIRST_CODE, MASS, ORIGIN, TOLERANCE, cell_of
from secateur.kernels.machine import add_four

EXPOSURE, EVENTS = 0, 1  # the two sizes of a row or a bin
LEVEL_BITS = 17  # a level's sort key ends in its number
LEVEL = (1 << LEVEL_BITS) - 1


class Credibility(NamedTuple):
    """One tree's limits, and the sizes that they apply to. Those are kept beside the cells and bins, at like places."""

    min_exposure: float
    min_events: float
    thin_share: float  # a level is thin under this share of any limit on a leaf
    event_mass: float  # what one event adds to a cell's excess, if the target counts events; otherwise 0
    by_row: Floats  # [rows of the table, 2]
    cells: Floats  # [2 n]
    bins: Floats  # one thread's; all zero between nodes
    thin: Flags  # one thread's, by level of the column in hand


@inline
def sizes_start(credibility: Credibility, bins: Floats) -> int:
    """Where the sizes begin of these `bins`, which run from one column's first to the end."""
    return len(credibility.bins) - len(bins)


@step
def fill_sizes(
    credibility: Credibility, start: int, words: Ints, codes: Ints, cells: Floats, lane_bins: Ints, classes: int
) -> None:
    """Fill the sizes of the node at position `start`, which has these records and `cells`."""
    if credibility.min_exposure == 0.0 and credibility.min_events == 0.0:
        return
    sizes = credibility.cells[2 * start :]
    for row in range(len(words)):
        origin = at(words[row, ORIGIN] & 0xFFFFFFFF)
        exposure = sizes[2 * row + EXPOSURE] = credibility.by_row[origin, EXPOSURE]
        events = sizes[2 * row + EVENTS] = credibility.by_row[origin, EVENTS]
        label = int(cells[2 * row + 1]) if classes > 1 else 0
        for lane in range(len(lane_bins)):
            code = lane_bins[lane] + codes[row, FIRST_CODE + lane]
            add_four(credibility.bins, 4 * (code * classes + label), (exposure, events, 0.0, 0.0))


@step
def _total(entries: Ints, cells: Floats, field: int) -> float:
    total = 0.0
    for i in range(len(entries)):
        total += cells[cell_of(entries[i]) + field]
    return total


@step
def credible_span(
    order: Ints, on_left: Ints, sizes: Floats, span: tuple[int, int], credibility: Credibility
) -> tuple[int, int]:
    """The part of `span` in which both sides meet the limits. The entries `on_left` are there whatever the cut."""
    first, last = span
    for field, least in ((EXPOSURE, credibility.min_exposure), (EVENTS, credibility.min_events)):
        if least > 0.0:
            place = -1
            size = _total(on_left, sizes, field)
            while size < least and place + 1 < len(order):
                place += 1
                size += sizes[cell_of(order[at(place)]) + field]
            first = max(first, place)
            place = len(order)
            size = 0.0
            while size < least and place > 0:
                place -= 1
                size += sizes[cell_of(order[at(place)]) + field]
            last = min(last, place)
    return first, last


@step
def mark_thin(order: Ints, bins: Floats, starts: Ints, min_leaf: int, credibility: Credibility) -> int:
    """Mark the levels that are too thin to judge, and return how many others there are.

    A level's events are those expected at the node's rate. Its own would make every safe level thin.
    """
    sizes = credibility.bins[sizes_start(credibility, bins) :]
    least = credibility.min_exposure
    if credibility.min_events > 0.0:
        events = _total(order[: starts[-1]], sizes, EVENTS)
        if events == 0.0:
            return 0
        least = max(least, credibility.min_events * _total(order[: starts[-1]], sizes, EXPOSURE) / events)
    judged = 0
    for level in range(len(starts) - 1):
        entries = order[starts[level] : starts[level + 1]]
        few_rows = _total(entries, bins, COUNT) < credibility.thin_share * min_leaf
        credibility.thin[level] = few_rows or _total(entries, sizes, EXPOSURE) < credibility.thin_share * least
        judged += not credibility.thin[level]
    return judged


@step
def place_thin(order: Ints, bins: Floats, starts: Ints, keys: Ints, thin: Flags) -> None:
    """In the sorted `keys`, move the thin levels to just after the median, by mass, of the others.

    Whatever the cut, the median is on its heavier side.
    """
    judged = 0
    mass = 0.0
    for rank in range(len(keys)):
        level = keys[rank] & LEVEL
        if not thin[level]:
            keys[judged] = level
            judged += 1
            mass += _total(order[starts[level] : starts[level + 1]], bins, MASS)
    place = len(keys)
    above = 0.0
    for rank in range(judged - 1, 0, -1):
        level = keys[rank]
        above += _total(order[starts[level] : starts[level + 1]], bins, MASS)
        if above > mass * (0.5 + TOLERANCE):
            break
        place -= 1
        keys[place] = level
    for level in range(len(keys)):
        if thin[level]:
            place -= 1
            keys[place] = level


@step
def credible_subset(order: Ints, bins: Floats, starts: Ints, subset: int, credibility: Credibility) -> bool:
    """Whether the levels in the bit mask `subset` and the rest both have enough events, and the heavier all the thin.

    This search is for classes, which have no exposure.
    """
    sizes = credibility.bins[sizes_start(credibility, bins) :]
    events = 0.0
    inside = 0.0
    outside = 0.0
    thin_levels = 0
    for level in range(len(starts) - 1):
        entries = order[starts[level] : starts[level + 1]]
        events += _total(entries, sizes, EVENTS) * (subset >> level & 1)
        if credibility.thin[level]:
            thin_levels |= 1 << level
        elif subset >> level & 1:
            inside += _total(entries, bins, MASS)
        else:
            outside += _total(entries, bins, MASS)
    least = credibility.min_events
    if least > 0.0 and min(events, _total(order[: starts[-1]], sizes, EVENTS) - events) < least:
        return False
    slack = TOLERANCE * (inside + outside)
    all_inside = subset & thin_levels == thin_levels and inside + slack >= outside
    all_outside = subset & thin_levels == 0 and outside + slack >= inside
    return min(inside, outside) > 0.0 and (all_inside or all_outside)
