"""Single passes over a table's columns, for which numpy would make temporary copies."""

import math

from secateur.kernels.jit import Flags, Floats, Ints, at, kernel
from secateur.kernels.layout import FIRST_CODE, MASS, ORIGIN, VALUE, Rows


@kernel
def mark_codes(codes: Ints, seen: Flags) -> None:
    """Note which codes occur. The last place stands for -1 and for any other code out of range."""
    for row in range(len(codes)):
        seen[min(at(codes[row]), at(len(seen) - 1))] = True


@kernel
def translate(codes: Ints, table: Floats, out: Floats) -> None:
    """Look each code up, with the last place as in `mark_codes`."""
    for row in range(len(codes)):
        out[row] = table[min(at(codes[row]), at(len(table) - 1))]


@kernel
def pack_rows(
    rows: Rows, origins: Ints, masses: Floats, scale: float, values: Floats, codes: Ints, lanes: Ints
) -> None:
    """Fill the root's records from the rows `origins` of a table, and the columns `lanes` of its `codes`."""
    for position in range(len(origins)):
        row = at(origins[position])
        rows.numbers[position, MASS], rows.numbers[position, VALUE] = masses[row] * scale, values[row]
        rows.words[position, ORIGIN] = row
        for lane in range(len(lanes)):
            rows.codes[position, FIRST_CODE + lane] = codes[at(lanes[lane]), row]


@kernel
def rank_and_share(columns: Floats, orders: Ints, ranks: Ints, shares: Floats) -> None:
    """For each value of each column, its rank among the distinct ones and the share of the others that equal it.

    A value seen once is taken as one of as many as fit between the extremes, at the finest spacing seen.
    """
    n = columns.shape[1]
    for column in range(len(columns)):
        values, order = columns[column], orders[column]
        levels = 0
        first = 0
        least, most, spacing = math.inf, -math.inf, math.inf
        for i in range(n):
            value = values[order[i]]
            if i + 1 < n and (value == values[order[i + 1]] or value != value):  # missing values come last
                continue
            for j in range(first, i + 1):
                ranks[column, order[j]] = levels
                shares[column, order[j]] = (i - first) / max(n - 1, 1)
            levels += 1
            first = i + 1
            if abs(value) < math.inf:
                spacing = min(spacing, value - most)
                least, most = min(least, value), value
        room = (most - least) / spacing + 1.0 if least < most else 1.0
        for i in range(n):
            shares[column, i] = max(shares[column, i], 1.0 / max(room, levels))


@kernel
def renumber(codes: Ints, numbers: Ints) -> None:
    """Replace each code by its number, in place."""
    for row in range(len(codes)):
        codes[row] = numbers[at(codes[row])]
