"""Growth on rows that lie in separate parts: binning them, summing them by node, and searching the sums.

`codes` is [rows, columns] throughout. A column's last code is for missing values.
"""

from typing import NamedTuple

from secateur.kernels.bins import fill_bins
from secateur.kernels.credibility import Credibility
from secateur.kernels.jit import Floats, Ints, at, kernel
from secateur.kernels.layout import FIRST_CODE, Criterion, Search
from secateur.kernels.search import best_column, class_node, pair_node

BLOCK_ROWS = 256
SQUARED_ERROR, LEAST, GREATEST = range(3)  # what a node needs to know of its rows besides their bins


class SplitTable(NamedTuple):
    """The splits made so far, by node. A leaf is its own left child, and all its sides are LEFT."""

    column: Ints
    left: Ints  # the right child is the next node
    first_side: Ints
    sides: Ints  # from a node's first side on, one for each code of its column


@kernel
def bin_values(values: Floats, edges: Floats, codes: Ints, column: int, extremes: Floats, found: Ints) -> None:
    """Fill a column of `codes`. Bin i begins at `edges[i]`; `extremes` [bins, 2] keeps its least and greatest value.

    `found` is working space for a block of rows, which halve their ranges in turn so that no branch is needed.
    """
    for start in range(0, len(values), len(found)):
        block, count = values[start : start + len(found)], len(edges)
        found.fill(0)
        while count > 1:
            half = count >> 1
            for i in range(len(block)):
                found[i] += half * (edges[at(found[i] + half)] <= block[i])
            count -= half
        for i in range(len(block)):
            value = block[i]
            code = at(found[i] if value == value else len(edges))
            codes[at(start + i), at(column)] = code
            if value < extremes[code, 0]:
                extremes[code, 0] = value
            if value > extremes[code, 1]:
                extremes[code, 1] = value


@kernel
def descend(splits: SplitTable, codes: Ints, nodes: Ints) -> None:
    """Move each row from its place in `nodes` to its leaf. A block of rows takes a step in turn, with no branch."""
    for start in range(0, len(nodes), BLOCK_ROWS):
        moved = 1
        while moved:
            moved = 0
            for row in range(start, min(start + BLOCK_ROWS, len(nodes))):
                node = nodes[at(row)]
                code = codes[at(row), at(splits.column[at(node)])]
                child = splits.left[at(node)] + splits.sides[at(splits.first_side[at(node)] + code)]
                nodes[at(row)] = child
                moved |= child ^ node


@kernel
def sum_bins(
    codes: Ints,
    rows: Ints,
    target: tuple[Floats, Floats],
    centre: float,
    classes: int,
    lane_bins: Ints,
    space: tuple[Ints, Floats, Floats],
    bins: Floats,
    facts: Floats,
) -> None:
    """Add one node's `rows` to its `bins` and `facts`, with excesses measured from `centre`.

    `target` is every row's mass and value. `space` holds a block of records, as 16-bit codes, their cells, and
    an empty table.
    """
    (masses, values), (records, cells, no_pools) = target, space
    squares, least, greatest = facts[SQUARED_ERROR], facts[LEAST], facts[GREATEST]
    for start in range(0, len(rows), len(records)):
        count = min(len(records), len(rows) - start)
        for i in range(count):
            row = at(rows[at(start + i)])
            for lane in range(codes.shape[1]):
                records[i, FIRST_CODE + lane] = codes[row, lane]
            mass, value = masses[row], values[row]
            cells[2 * i], cells[2 * i + 1] = mass, value if classes > 1 else mass * (value - centre)
            squares += mass * (value - centre) * (value - centre)
            least, greatest = min(least, value), max(greatest, value)
        fill_bins(records[:count], cells, no_pools, lane_bins, bins, classes, False)
    facts[SQUARED_ERROR], facts[LEAST], facts[GREATEST] = squares, least, greatest


@kernel
def search_bins(
    search: Search,
    no_rows: tuple[Ints, Ints, Floats],
    rows: int,
    sums: tuple[float, float, float, float],
    spread: float,
    limits: Floats,
    tallies: Floats | None,
    criterion: Criterion,
    credibility: Credibility | None,
) -> int:
    """The best column of a node whose bins are in `search`, or -1. `no_rows` is empty entries, codes and cells.

    The node is described by `sums`, as in `pair_node`, or for more than two classes by its row of `tallies`.
    """
    node = pair_node(rows, sums, spread, limits, criterion) if tallies is None else class_node(rows, tallies, criterion)
    if node.spread == 0.0:
        return -1
    return best_column(search, no_rows[0], 0, no_rows[1], no_rows[2], tallies, node, criterion, credibility, False)
