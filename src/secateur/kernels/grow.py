"""Growing branches, depth first, a bounded amount of work at a time."""

import math
from typing import NamedTuple

from secateur.kernels.bins import fill_bins
from secateur.kernels.credibility import Credibility, fill_sizes
from secateur.kernels.jit import Floats, Ints, at, inline, kernel, step
from secateur.kernels.layout import (
    ALL_PRESENT,
    COLUMN,
    COMPETITOR,
    COUNTED,
    DIRECTION,
    FIRST_BIN,
    HIGH,
    KIND,
    LEFT,
    LOW,
    MASS,
    N_LEVELS,
    ORIGIN,
    OWNER,
    POSITION_SHIFT,
    PRIMARY,
    REPEATS,
    ROLE,
    SLOT,
    SURROGATE,
    TOLERANCE,
    UNDECIDED,
    VALUE,
    Criterion,
    Node,
    Rows,
    Search,
    cells_start,
)
from secateur.kernels.partition import mark_sides, partition
from secateur.kernels.scan import predicted, within_constraints
from secateur.kernels.search import best_column, measure
from secateur.kernels.surrogates import MAX_SURROGATES, score_surrogates

N_SPLITS, N_RULES, N_LISTED, N_PENDING = range(4)


class Output(NamedTuple):
    """What one call has found, and what it has left to do."""

    splits: Ints  # [*, 4]: a node's start, its right child's start, its stop, and the side of undecided rows
    rules: Ints  # [*, 8]: see layout.py; OWNER is a row of `splits`
    scores: Floats  # [*, 2] by rule
    listed: Ints  # the levels of each rule in turn, as code << 2 | side
    pending: Ints  # [*, 3]: the start, stop and depth of nodes to visit, the last one first
    limits: Floats  # [*, 2] by pending node: the floor and ceiling of its predictions
    used: Ints  # how much of each is filled


@step
def _store_rule(output: Output, search: Search, column: int, role: int, neighbours: tuple[int, int]) -> None:
    rule, first = output.rules[output.used[N_RULES]], search.columns[column, FIRST_BIN]
    for field in range(COLUMN):
        rule[field] = search.cuts[column, field]
    rule[LOW], rule[HIGH] = neighbours
    rule[COLUMN], rule[ROLE], rule[OWNER] = column, role, output.used[N_SPLITS]
    for field in range(2):
        output.scores[output.used[N_RULES], field] = search.scores[column, field]
    for level in range(rule[N_LEVELS]):
        code = search.level_codes[first + level]
        output.listed[output.used[N_LISTED] + level] = code << 2 | search.level_sides[first + code]
    output.used[N_RULES] += 1
    output.used[N_LISTED] += rule[N_LEVELS]
    search.scores[column, 0] = -math.inf


@inline
def _neighbours(rows: Rows, search: Search, examples: Ints, column: int, start: int, half: int) -> tuple[int, int]:
    """Two rows of the table whose values lie either side of a column's cut."""
    kind, low, high = search.columns[column, KIND], search.cuts[column, LOW], search.cuts[column, HIGH]
    if kind > COUNTED or high == ALL_PRESENT:
        return ALL_PRESENT, ALL_PRESENT
    if kind == COUNTED:
        first = search.columns[column, FIRST_BIN]
        return examples[first + low], examples[first + high]
    order, words = rows.entries[search.columns[column, SLOT]], rows.words[half * len(rows.sides) :]
    below, above = order[start + low] >> POSITION_SHIFT, order[start + high] >> POSITION_SHIFT
    return words[below, ORIGIN] & 0xFFFFFFFF, words[above, ORIGIN] & 0xFFFFFFFF


@step
def _next_best(scores: Floats, margin: float) -> int:
    chosen, bar = -1, -math.inf
    for column in range(len(scores)):
        if scores[column, 0] > bar:
            chosen, bar = column, scores[column, 0] + margin
    return chosen


@step
def _child_predictions(numbers: Floats, sides: Ints, node: Node, criterion: Criterion) -> tuple[float, float]:
    left, total = 0.0, 0.0
    for row in range(len(sides)):
        mass = numbers[row, MASS] * (sides[row] == LEFT)
        left, total = left + mass, total + mass * (numbers[row, VALUE] - node.mean)
    right = node.mass - left
    return predicted(node.mean + total / left, left, criterion), predicted(node.mean - total / right, right, criterion)


@inline
def _has_rows(numbers: Floats, pooled: bool, enough: int) -> bool:
    """Whether some records stand for `enough` rows."""
    count = len(numbers)
    if pooled and count < enough:
        for row in range(len(numbers)):
            count += int(numbers[row, REPEATS]) - 1
    return count >= enough


@inline
def _any_undecided(sides: Ints) -> bool:
    seen = 0
    for row in range(len(sides)):
        seen |= sides[row]
    return seen >= UNDECIDED


@inline
def _push(output: Output, start: int, stop: int, depth: int, parent: Node, limit: float, side: int) -> None:
    """Add a node to visit. Its predictions must stay above `limit` if `side` is 1, and below it if -1."""
    top = output.used[N_PENDING]
    output.pending[top, 0], output.pending[top, 1], output.pending[top, 2] = start, stop, depth
    output.limits[top, 0] = limit if side > 0 else parent.floor
    output.limits[top, 1] = limit if side < 0 else parent.ceiling
    output.used[N_PENDING] += 1


@kernel
def grow_branches(
    rows: Rows,
    search: Search,
    output: Output,
    examples: Ints,
    criterion: Criterion,
    credibility: Credibility | None,
    tallies: Floats | None,
    weights: Floats | None,
    competitors: int,
    budget: int,
) -> None:
    """Visit pending nodes until none is left, `budget` rows have been handled or `output` could overflow.

    `examples` holds a row of the table for each bin. `weights`, by row of the table, asks for surrogates.
    """
    used, classes = output.used, 1 if tallies is None else tallies.shape[1]
    while used[N_PENDING] > 0 and budget > 0:
        if (
            used[N_RULES] + 1 + MAX_SURROGATES + competitors > len(output.rules)
            or used[N_LISTED] + 2 * len(search.level_codes) > len(output.listed)
            or used[N_PENDING] == len(output.pending)
        ):
            return
        used[N_PENDING] -= 1
        pending, limits = output.pending[used[N_PENDING]], output.limits[used[N_PENDING]]
        start, stop, depth = pending[0], pending[1], pending[2]
        half, budget, column = depth & 1, budget - (stop - start), -1
        first, last = half * len(rows.sides) + start, half * len(rows.sides) + stop
        words, numbers, codes = rows.words[first:last], rows.numbers[first:last], rows.codes[first:last]
        all_cells = rows.flat[cells_start(rows, start, half) :]
        cells, sides = all_cells[2 * start : 2 * stop], rows.sides[start:stop]
        pools = numbers[: len(numbers) * rows.pooled]
        if _has_rows(numbers, rows.pooled, criterion.min_split) and depth < criterion.max_depth:
            node = measure(numbers, cells, tallies, limits, criterion)
            if node.spread > 0.0:
                if len(search.lane_bins):
                    fill_bins(codes, cells, pools, search.lane_bins, search.bins, classes, False)
                if credibility is not None:
                    fill_sizes(credibility, start, words, codes, cells, search.lane_bins, classes)
                column = best_column(
                    search,
                    rows.entries,
                    start,
                    codes,
                    all_cells,
                    tallies,
                    node,
                    criterion,
                    credibility,
                    competitors > 0,
                )
        if column >= 0:
            rules_before, listed_before = used[N_RULES], used[N_LISTED]
            mark_sides(rows, search, column, start, codes, rows.sides)
            for rank in range(1 + competitors):
                ranked = _next_best(search.scores, node.margin) if rank else column
                if ranked >= 0:
                    neighbours = _neighbours(rows, search, examples, ranked, start, half)
                    _store_rule(output, search, ranked, COMPETITOR if rank else PRIMARY, neighbours)
            fallback = UNDECIDED
            if weights is not None:
                fallback = score_surrogates(rows, search, column, start, words, codes, all_cells, weights)
                for _ in range(MAX_SURROGATES):
                    ranked = _next_best(search.scores, TOLERANCE)
                    if ranked >= 0:
                        if _any_undecided(sides):
                            mark_sides(rows, search, ranked, start, codes, rows.second_sides)
                            for row in range(len(sides)):
                                sides[row] = rows.second_sides[start + row] if sides[row] == UNDECIDED else sides[row]
                        neighbours = _neighbours(rows, search, examples, ranked, start, half)
                        _store_rule(output, search, ranked, SURROGATE, neighbours)
                for row in range(len(sides)):
                    sides[row] = fallback if sides[row] == UNDECIDED else sides[row]
            direction, between = 0, 0.0
            if criterion.monotone:
                left, right = _child_predictions(numbers, sides, node, criterion)
                between = (left + right) / 2.0
                direction = search.columns[column, DIRECTION] * (search.cuts[column, HIGH] != ALL_PRESENT)
                # Rows placed by surrogates can undo what the scan checked.
                if not within_constraints(left, right, direction, node):
                    used[N_RULES], used[N_LISTED], column = rules_before, listed_before, -1
        if column < 0:
            for row in range(len(words)):
                rows.leaf_start[at(words[row, ORIGIN] & 0xFFFFFFFF)] = start
            continue
        middle = partition(rows, search.columns, start, stop, half, criterion.min_split)
        split = output.splits[used[N_SPLITS]]
        split[0], split[1], split[2], split[3] = start, middle, stop, fallback
        used[N_SPLITS] += 1
        _push(output, middle, stop, depth + 1, node, between, direction)
        _push(output, start, middle, depth + 1, node, between, -direction)
