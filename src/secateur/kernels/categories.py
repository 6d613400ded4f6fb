"""The best division of a category's levels."""

import math

from secateur.kernels.bins import code_of
from secateur.kernels.credibility import (
    EVENTS,
    LEVEL,
    LEVEL_BITS,
    Credibility,
    credible_subset,
    mark_thin,
    place_thin,
    sizes_start,
)
from secateur.kernels.jit import Floats, Ints, at, inline, step, whole
from secateur.kernels.layout import (
    COUNT,
    COUNTED,
    EXCESS,
    FIRST_BIN,
    KIND,
    LEFT,
    MANY_LEVELS,
    MISSING,
    MISSING_SIDE,
    N_LEVELS,
    NEW_VALUE,
    RIGHT,
    SQUARES,
    UNDECIDED,
    Criterion,
    Node,
    Search,
    cell_of,
)
from secateur.kernels.machine import lowest_bit
from secateur.kernels.scan import LEFT_TALLY, NODE_TALLY, best_cut, class_gain, start_tallies
from secateur.kernels.sort import shell_sort

EXHAUSTIVE_LEVELS = 12
ORDERINGS = 8  # beyond those levels, they are sorted by their share of each of this many heaviest classes


@inline
def _find_levels(order: Ints, starts: Ints, learn_missing: bool) -> int:
    """Fill `starts` with each level's first entry, and one more for the end. Returns the number of levels."""
    levels, present = 0, 0
    while present < len(order) and (learn_missing or not order[at(present)] & MISSING):
        starts[at(levels)] = present
        levels += order[at(present)] & 1
        present += 1
    starts[at(levels)] = present
    return levels


@step
def _signal(
    order: Ints, bins: Floats, starts: Ints, tallies: Floats | None, mass: float, credibility: Credibility | None
) -> tuple[float, float]:
    """The sum of squares between levels, and the share of it that chance does not explain.

    Chance is what each row contributes by being in its own level's mean, plus three standard deviations of the
    remainder when the level says nothing. What is left estimates the gain that new rows would see.
    Under limits on exposure or events, a count's events stand in for its rows, which may be whole tariff cells.
    """
    between, chance, variance, purity = 0.0, 0.0, 0.0, 0.0
    if tallies is not None:
        for label in range(tallies.shape[1]):
            purity += (tallies[NODE_TALLY, label] / mass) * (tallies[NODE_TALLY, label] / mass)
    for level in range(len(starts) - 1):
        weight, rows, squares, own, cross = 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(starts[level], starts[level + 1]):
            cell = cell_of(order[at(i)])
            weight += bins[cell]
            rows += bins[cell + COUNT]
            if tallies is None:
                squares, own = bins[cell + EXCESS] * bins[cell + EXCESS], bins[cell + SQUARES]
            else:
                share = tallies[NODE_TALLY, int(bins[cell + EXCESS])] / mass
                squares += bins[cell] * bins[cell]
                cross += bins[cell] * share
                own += bins[cell + SQUARES] * (1.0 - 2.0 * share + purity)
        if credibility is not None:  # noqa: SIM102  (Numba drops only a plain test for None)
            if credibility.event_mass > 0.0:
                sizes = credibility.bins[sizes_start(credibility, bins) :]
                events = sizes[cell_of(order[starts[level]]) + EVENTS]
                own = events * credibility.event_mass * credibility.event_mass
                rows = max(events, 1.0)
        between += squares / weight - 2.0 * cross + weight * purity
        chance += own / weight
        variance += 2.0 * (own / weight) * (own / weight) * (1.0 - 1.0 / rows)
    unexplained = between - chance - 3.0 * math.sqrt(variance)
    return between, unexplained / between if unexplained > 1e-9 * between > 0.0 else 0.0


@step
def _sort_levels(order: Ints, bins: Floats, starts: Ints, keys: Ints, label: int, spread: float) -> None:
    """Sort levels by their mean, or their share of class `label`, rounded so that equal ones stay in code order."""
    for level in range(len(keys)):
        weight, total = 0.0, 0.0
        for i in range(starts[level], starts[level + 1]):
            cell = cell_of(order[at(i)])
            weight += bins[cell]
            total += bins[cell + EXCESS] if label < 0 else bins[cell] * (bins[cell + EXCESS] == label)
        keys[level] = math.floor(total / (weight * spread) * 2.0**36 + 0.5) * (1 << LEVEL_BITS) + level
    shell_sort(keys)


@step
def _is_heavy(tallies: Floats, label: int, margin: float) -> bool:
    ahead, own = 0, tallies[NODE_TALLY, label]
    for other in range(tallies.shape[1]):
        ahead += tallies[NODE_TALLY, other] > own + (-margin if other < label else margin)
    return bool(own > 0.0 and ahead < ORDERINGS)


@step
def _best_subset(
    order: Ints,
    bins: Floats,
    starts: Ints,
    tallies: Floats,
    bar: float,
    margin: float,
    criterion: Criterion,
    credibility: Credibility | None,
) -> tuple[float, int]:
    """Try every subset that lacks the last level, one level changing at a time. Returns a gain and a bit mask."""
    start_tallies(order[starts[-1] :], bins, tallies, UNDECIDED)
    mass, rows = 0.0, 0.0
    for i in range(starts[-1]):
        mass += bins[cell_of(order[i])]
        rows += bins[cell_of(order[i]) + COUNT]
    best, chosen, subset, left, left_rows = -math.inf, 0, 0, 0.0, 0.0
    for attempt in range(1, 1 << (len(starts) - 2)):
        level = lowest_bit(attempt)
        subset ^= 1 << level
        sign = 1.0 if subset >> level & 1 else -1.0
        for i in range(starts[level], starts[level + 1]):
            cell = cell_of(order[at(i)])
            tallies[LEFT_TALLY, at(bins[cell + EXCESS])] += sign * bins[cell]
            left += sign * bins[cell]
            left_rows += sign * bins[cell + COUNT]
        if min(left_rows, rows - left_rows) >= criterion.min_leaf:
            gain = class_gain(tallies, left, mass, criterion.entropy)
            if gain > bar:
                if credibility is not None:  # noqa: SIM102
                    if not credible_subset(order, bins, starts, subset, credibility):
                        continue
                best, chosen, bar = gain, subset, gain + margin
    return best, chosen


@inline
def assign_level(search: Search, column: int, level: int, code: int, side: int) -> None:
    """Note the side of the `level`th level that a column's cut mentions."""
    first = search.columns[column, FIRST_BIN]
    search.level_codes[at(first + level)], search.level_sides[at(first + code)] = code, side


@inline
def best_division(
    search: Search,
    column: int,
    order: Ints,
    bins: Floats,
    tallies: Floats | None,
    bar: float,
    node: Node,
    criterion: Criterion,
    credibility: Credibility | None,
) -> float:
    """The best score above `bar`, or minus infinity. Its levels and sides are left in `search`."""
    levels = _find_levels(order, search.level_starts, criterion.learn_missing)
    if levels < 2:
        return -math.inf
    starts, keys, classes = search.level_starts[: levels + 1], search.level_keys[:levels], 1
    if credibility is not None:  # noqa: SIM102
        if mark_thin(order, bins, starts, criterion.min_leaf, credibility) < 2:
            return -math.inf
    between, trust = _signal(order, bins, starts, tallies, node.mass, credibility)
    kind = search.columns[column, KIND]
    if kind != MANY_LEVELS:
        trust = 1.0
    # No division gains more than giving each level its own child.
    bounded = starts[levels] == len(order) and criterion.power <= 1.0
    if tallies is not None:
        classes, bounded = tallies.shape[1], bounded and not criterion.entropy
    if trust == 0.0 or (bounded and trust * between * node.screen + node.margin / 2.0 <= bar):
        return -math.inf
    best, bar, orderings = -math.inf, bar / trust, classes
    if tallies is not None and levels <= EXHAUSTIVE_LEVELS:
        orderings = 0
        best, subset = _best_subset(order, bins, starts, tallies, bar, node.margin, criterion, credibility)
        for level in range(levels):
            side = LEFT if subset >> level & 1 else RIGHT
            assign_level(search, column, level, code_of(order[starts[level]], classes), side)
    for label in range(orderings):
        if tallies is not None and not _is_heavy(tallies, label, node.margin):
            continue
        _sort_levels(order, bins, starts, keys, label if classes > 1 else -1, node.spread)
        if credibility is not None:
            place_thin(order, bins, starts, keys, credibility.thin)
        arranged, filled = search.arranged[: len(order)], 0
        for rank in range(levels):
            for i in range(starts[keys[rank] & LEVEL], starts[(keys[rank] & LEVEL) + 1]):
                arranged[at(filled)] = order[at(i)] & ~MISSING
                if credibility is not None:  # no cut comes before a thin level
                    arranged[at(filled)] &= ~(NEW_VALUE * credibility.thin[keys[rank] & LEVEL])
                filled += 1
        for i in range(filled, len(order)):
            arranged[i] = order[i]
        gain, place, _ = best_cut(arranged, bins, kind >= COUNTED, tallies, bar, whole(0), node, criterion, credibility)
        if place >= 0:
            best, bar, entry = gain, gain + node.margin, 0
            for rank in range(levels):
                level = keys[rank] & LEVEL
                assign_level(
                    search, column, level, code_of(arranged[entry], classes), LEFT if entry <= place else RIGHT
                )
                entry += starts[level + 1] - starts[level]
    search.cuts[column, MISSING_SIDE] = UNDECIDED
    if order[starts[levels - 1]] & MISSING:
        levels -= 1
        code = code_of(order[starts[levels]], classes)
        search.cuts[column, MISSING_SIDE] = search.level_sides[search.columns[column, FIRST_BIN] + code]
    search.cuts[column, N_LEVELS] = levels
    return best * trust
