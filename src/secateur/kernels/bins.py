"""Summing a node's rows into the bins of its counted columns."""

from secateur.kernels.jit import Floats, Ints, at, inline, step
from secateur.kernels.layout import (
    CONCENTRATION,
    COUNT,
    EXCESS,
    FIRST_BIN,
    FIRST_CODE,
    MISSING,
    N_BINS,
    NEW_VALUE,
    REPEATS,
    SLOT,
    Search,
    cell_of,
)
from secateur.kernels.machine import add_four, lowest_bit


@step
def fill_bins(
    codes: Ints, cells: Floats, pools: Floats, lane_bins: Ints, bins: Floats, classes: int, voting: bool
) -> None:
    """Add each row's cell to one bin per lane. `classes` is 1 unless cells hold a class.

    `pools` holds the records as floats if they are pools, and is otherwise empty.
    When rows are `voting` for a surrogate, the sum of squares gives way to a count of those that have a vote.
    """
    for row in range(len(codes)):
        mass, excess, label = cells[2 * row], cells[2 * row + 1], 0
        square = excess * excess
        if classes > 1:
            label, square = int(excess), mass * mass
        if voting:
            square = 1.0 if mass > 0.0 else 0.0
        count = 1.0
        if len(pools):
            count = pools[row, REPEATS]
            square *= pools[row, CONCENTRATION]
        for lane in range(len(lane_bins)):
            code = lane_bins[lane] + codes[row, FIRST_CODE + lane]
            add_four(bins, 4 * (code * classes + label), (mass, excess, count, square))


@inline
def bins_start(search: Search, column: int, classes: int) -> int:
    """Where the bins of a counted column begin."""
    return int(4 * classes * search.columns[column, FIRST_BIN])


@inline
def code_of(entry: int, classes: int) -> int:
    """The code that a bin's entry stands for."""
    return (entry >> 4) // classes if classes > 1 else entry >> 4


@inline
def occupied_bins(search: Search, column: int, codes: Ints, cells: Floats, classes: int) -> int:
    """List in `search.occupied` a column's bins that hold rows, and return how many.

    `codes` and `cells` are those rows, or empty if they are not at hand.
    """
    bins, order, seen = search.bins[bins_start(search, column, classes) :], search.occupied, search.seen
    size, count = search.columns[column, N_BINS] * classes, 0
    if 0 < 2 * len(codes) < size:
        lane = at(FIRST_CODE + search.columns[column, SLOT])
        for row in range(len(codes)):
            index = int(codes[row, lane]) * classes + (int(cells[2 * row + 1]) if classes > 1 else 0)
            seen[at(index >> 5)] |= 1 << (index & 31)
        for word in range((size + 31) >> 5):
            bits, seen[word] = seen[word], 0
            while bits:
                order[at(count)] = (32 * word + lowest_bit(bits)) << 4 | NEW_VALUE
                count += 1
                bits &= bits - 1
    else:
        for index in range(size):
            order[at(count)] = index << 4 | NEW_VALUE
            count += bins[at(4 * index + COUNT)] > 0.0
    if classes > 1:
        previous = -1
        for i in range(count):
            code = code_of(order[i], classes)
            bins[cell_of(order[i]) + EXCESS] = (order[i] >> 4) - code * classes
            order[i] -= NEW_VALUE * (code == previous)
            previous = code
    last = count - 1
    while last >= 0 and order[at(last)] >> 4 >= size - classes:
        order[at(last)] |= MISSING
        last -= 1
    return count


@inline
def clear_bins(bins: Floats, order: Ints) -> None:
    """Zero the bins that `order` lists."""
    for i in range(len(order)):
        for field in range(4):
            bins[cell_of(order[i]) + field] = 0.0
