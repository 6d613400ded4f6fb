"""Sending a node's rows to its children."""

from secateur.kernels.jit import Ints, at, inline, kernel, step
from secateur.kernels.layout import (
    COUNTED,
    DISTINCT,
    FAR_ROWS,
    FIRST_BIN,
    FIRST_CODE,
    FLIPPED,
    KIND,
    LEFT,
    LOOKAHEAD,
    LOW,
    MISSING,
    MISSING_SIDE,
    N_BINS,
    NEW_VALUE,
    ORIGIN,
    POSITION_SHIFT,
    SLOT,
    Rows,
    Search,
)
from secateur.kernels.machine import copy_four, prefetch


@step
def mark_sides(rows: Rows, search: Search, column: int, start: int, codes: Ints, sides: Ints) -> None:
    """Fill `sides`, by position, with the answer of a column's cut for each row of a node. `codes` are the node's."""
    kind, slot = search.columns[column, KIND], search.columns[column, SLOT]
    low, flipped = search.cuts[column, LOW], search.cuts[column, FLIPPED]
    missing_side = search.cuts[column, MISSING_SIDE]
    if kind < COUNTED:
        order = rows.entries[slot][start : start + len(codes)]
        for i in range(len(order)):
            sides[at(order[i] >> POSITION_SHIFT)] = missing_side if order[i] & MISSING else (i > low) ^ flipped
        return
    by_code = search.level_sides[search.columns[column, FIRST_BIN] :][: search.columns[column, N_BINS]]
    if kind == COUNTED:
        for code in range(len(by_code)):
            by_code[code] = (code > low) ^ flipped
    by_code[-1], own = missing_side, sides[start:]
    for row in range(len(codes)):
        own[row] = by_code[codes[row, at(FIRST_CODE + slot)]]


@inline
def _plan_moves(sides: Ints, moves: Ints, start: int) -> int:
    """Give each row its next position, keeping the order on each side. Returns where the right side begins."""
    middle = start
    for row in range(len(sides)):
        middle += sides[row] == LEFT
    left, right = start, middle
    for row in range(len(sides)):
        side = int(sides[row]) & 1
        moves[row] = (left + side * (right - left)) << POSITION_SHIFT | (1 + side)
        left += 1 - side
        right += side
    return middle


@step
def _divide_order(order: Ints, left: Ints, right: Ints, moves: Ints, distinct: bool) -> None:
    """Deal an order to two sides, without a branch. `left` may be `order`; each side needs a place to spare."""
    taken, far = 0, len(order) > FAR_ROWS
    if distinct:
        for i in range(len(order)):
            if far:
                prefetch(moves, order[at(min(i + LOOKAHEAD, len(order) - 1))] >> POSITION_SHIFT)
            move = moves[at(order[i] >> POSITION_SHIFT)]
            left[at(taken)] = right[at(i - taken)] = move | order[i] & MISSING
            taken += move & 1
        return
    unclaimed = 0  # a bit for each side that has had no entry since the value last changed
    for i in range(len(order)):
        if far:
            prefetch(moves, order[at(min(i + LOOKAHEAD, len(order) - 1))] >> POSITION_SHIFT)
        entry = order[i]
        move = moves[at(entry >> POSITION_SHIFT)]
        unclaimed |= NEW_VALUE if entry & NEW_VALUE else 0
        left[at(taken)] = right[at(i - taken)] = move & (unclaimed | ~NEW_VALUE) | entry & MISSING
        unclaimed &= ~move
        taken += move & 1


@step
def partition(rows: Rows, columns: Ints, start: int, stop: int, half: int, min_split: int) -> int:
    """Move a node's rows from `half` of the records to the other half, by side. Returns the right child's start.

    The orders are left as they are when neither child has `min_split` rows, since none will be read.
    """
    moves, words, n = rows.moves[start:stop], rows.words, len(rows.sides)
    middle = _plan_moves(rows.sides[start:stop], moves, start)
    width = words.shape[1]
    for row in range(len(moves)):
        old, new = half * n + start + row, (1 - half) * n + (moves[row] >> POSITION_SHIFT)
        if width == ORIGIN + 1:
            for word in range(ORIGIN + 1):
                words[at(new), word] = words[at(old), word]
            continue
        source, target = old * width, new * width
        copy_four(words, source + width - 4, target + width - 4)
        word = 0
        while word < width - 4:
            copy_four(words, source + word, target + word)
            word += 4
    if max(middle - start, stop - middle) < min_split:
        return middle
    spare = rows.spare[start:stop]
    for column in range(len(columns)):
        if columns[column, KIND] < COUNTED:
            order = rows.entries[at(columns[column, SLOT])][start:stop]
            _divide_order(order, order, spare, rows.moves, columns[column, KIND] == DISTINCT)
            right = order[middle - start :]
            for i in range(len(right)):
                right[i] = spare[i]
    return middle


@kernel
def filter_orders(entries: Ints, kept: Ints, columns: Ints, sides: Ints, moves: Ints, spare: Ints) -> None:
    """Fill `kept` with the orders of the rows on the LEFT, as if only those had been sorted."""
    _plan_moves(sides, moves, 0)
    for column in range(len(columns)):
        kind, slot = columns[column, KIND], columns[column, SLOT]
        if kind < COUNTED:
            _divide_order(entries[slot], kept[slot], spare, moves, kind == DISTINCT)
