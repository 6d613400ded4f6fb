"""Counting a column's values in a few coarse bins."""

import numpy as np

from secateur.kernels.jit import Floats, Ints, at, kernel

# A column's slots: its bins in rising order, then two for values that fall in none.
MOST_BINS = 32
NUMBER_EDGES = 9  # only levels have more
MISSING_SLOT = MOST_BINS
UNSEEN_SLOT = MOST_BINS + 1
SLOTS = MOST_BINS + 2


@kernel
def tally_bins(values: Floats, rows: Ints, weights: Floats, edges: Floats, unseen: float, counts: Floats) -> None:
    """Add to `counts`, [slots, 2], the rows and the weight of the `values` at `rows`. Spare `edges` are infinite."""
    n_edges = 0
    while n_edges < len(edges) and edges[n_edges] < np.inf:
        n_edges += 1
    for place in range(len(rows)):
        value = values[at(rows[place])]
        slot = 0
        for edge in range(NUMBER_EDGES):  # a loop of known length is unrolled
            slot += value >= edges[edge]
        for edge in range(NUMBER_EDGES, n_edges):
            slot += value >= edges[at(edge)]
        slot = min(slot, n_edges)
        if value != value:
            slot = MISSING_SLOT
        elif value == unseen:
            slot = UNSEEN_SLOT
        counts[at(slot), 0] += 1
        counts[at(slot), 1] += weights[place]


@kernel
def pool_bins(edges: Floats, counts: Floats, least: int) -> None:
    """In each column, join neighbouring bins in place until each has at `least` so many rows."""
    for column in range(len(edges)):
        own = counts[column]
        above = 0.0
        for slot in range(1, MOST_BINS):
            above += own[slot, 0]
        last = 0
        for slot in range(1, MOST_BINS):
            edge = edges[column, slot - 1]
            rows = own[slot, 0]
            weight = own[slot, 1]
            edges[column, slot - 1] = np.inf
            own[slot, 0] = 0
            own[slot, 1] = 0
            if rows > 0 and own[last, 0] >= least and above >= least:
                edges[column, last] = edge
                last += 1
            own[last, 0] += rows
            own[last, 1] += weight
            above -= rows
