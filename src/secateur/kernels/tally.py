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
def tally_bins(values: Floats, weights: Floats, edges: Floats, unseen: float, counts: Floats, slots: Ints) -> None:
    """Add to `counts`, [slots, 2], the rows and the weight of the `values`. Spare `edges` are infinite.

    `slots` is working space for a block of rows. Each short loop over it compares many values in one instruction.
    """
    for start in range(0, len(values), len(slots)):
        block = values[start : start + len(slots)]
        slots.fill(0)
        for edge in edges:
            if edge == np.inf:
                break
            for i in range(len(block)):
                slots[i] += block[i] >= edge
        for i in range(len(block)):
            slot = UNSEEN_SLOT if block[i] == unseen else slots[i]
            slots[i] = slot if block[i] == block[i] else MISSING_SLOT
        own = weights[start:]
        for i in range(len(block)):
            slot = at(slots[i])
            weight = own[i]
            counts[slot, 0] += 1.0
            counts[slot, 1] += weight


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
