"""Putting a column in order, once for the whole job."""

import numpy as np

from secateur.kernels.jit import Floats, Ints, at, inline, kernel, step
from secateur.kernels.layout import FAR_ROWS, LOOKAHEAD, MISSING, NEW_VALUE, POSITION_SHIFT
from secateur.kernels.machine import lowest_bit, prefetch

ROW_BITS, DIGIT_BITS, DIGITS = 28, 12, 3
KEY_BITS = 63 - ROW_BITS
ROW, DIGIT = (1 << ROW_BITS) - 1, (1 << DIGIT_BITS) - 1
MAGNITUDE, INFINITY = (1 << 63) - 1, 0x7FF << 52
SLOT_BITS = 14


@step
def shell_sort(keys: Ints) -> None:
    """Sort a short list in place."""
    gap = 1
    while gap * 6 < len(keys):
        gap = gap * 5 // 2 + 2
    while gap > 0:
        for i in range(gap, len(keys)):
            key, place = keys[at(i)], i
            while place >= gap and keys[at(place - gap)] > key:
                keys[at(place)] = keys[at(place - gap)]
                place -= gap
            keys[at(place)] = key
        gap = max(gap * 2 // 5, 1) if gap > 1 else 0


@step
def sort_keys(keys: Ints, spare: Ints, counts: Ints, bits: int) -> None:
    """Sort keys on the `bits` bits above their row. `counts` is working space of [DIGITS, DIGIT + 1]."""
    n = len(keys)
    if n < 100:
        shell_sort(keys)
        return
    counts.fill(0)
    for i in range(n):
        for digit in range(DIGITS):
            counts[digit, (keys[i] >> (ROW_BITS + DIGIT_BITS * digit)) & DIGIT] += 1
    passes = (bits + DIGIT_BITS - 1) // DIGIT_BITS
    for digit in range(passes):
        slots, shift, total = counts[digit], ROW_BITS + DIGIT_BITS * digit, 0
        for bucket in range(DIGIT + 1):
            slots[bucket], total = total, total + slots[bucket]
        for i in range(n):
            bucket = (keys[i] >> shift) & DIGIT
            spare[at(slots[bucket])] = keys[i]
            slots[bucket] += 1
        keys, spare = spare, keys
    if passes % 2:
        for i in range(n):
            spare[i] = keys[i]


@inline
def _ordered(bits: int) -> int:
    """An integer that sorts as the float with these bits does, and is the same for both zeros."""
    return -(bits & MAGNITUDE) if bits < 0 else bits


@kernel
def sort_column(bits: Ints, entries: Ints, keys: Ints, spare: Ints, counts: Ints) -> int:
    """Fill `entries` with the order of the floats whose `bits` are given. Returns how many differ.

    Rows are sorted on the leading bits that vary, and each run that shares them on the bits that remain.
    """
    n, least, most, used = len(bits), INFINITY, -INFINITY, 1 << 62
    for row in range(n):
        absent = bits[row] & MAGNITUDE > INFINITY
        least = min(least, INFINITY if absent else _ordered(bits[row]))
        most = max(most, -INFINITY if absent else _ordered(bits[row]))
        used |= 0 if absent else bits[row]
    unused = lowest_bit(used)
    shift, width = unused, 0
    while shift == 0 or (most >> shift) - (least >> shift) >= 1 << KEY_BITS:
        shift += 1
    while (most >> shift) - (least >> shift) >= 1 << width:
        width += 1
    present, tail = 0, n
    for row in range(n):
        if bits[row] & MAGNITUDE > INFINITY:
            tail -= 1
            entries[at(tail)] = row << POSITION_SHIFT | MISSING
        else:
            keys[at(present)] = ((_ordered(bits[row]) >> shift) - (least >> shift)) << ROW_BITS | row
            present += 1
    if present < n:
        entries[present] |= NEW_VALUE
    sort_keys(keys[:present], spare, counts, width)
    start, distinct = 0, 0
    while start < present:
        if n > FAR_ROWS and shift > unused and start + LOOKAHEAD < present:
            ahead, before = keys[at(start + LOOKAHEAD)], keys[at(start + LOOKAHEAD - 1)]
            shared = ahead >> ROW_BITS == before >> ROW_BITS
            prefetch(bits, (ahead & ROW) * shared)
            prefetch(bits, (before & ROW) * shared)
        stop = start + 1
        while stop < present and keys[at(stop)] >> ROW_BITS == keys[at(start)] >> ROW_BITS:
            stop += 1
        if stop - start > 1 and shift > unused:
            _settle(keys[start:stop], bits, shift, spare, counts)
        previous = -1
        for i in range(start, stop):
            key = keys[at(i)]
            fresh = key >> ROW_BITS != previous
            entries[at(i)] = (key & ROW) << POSITION_SHIFT | fresh * NEW_VALUE
            previous = key >> ROW_BITS
            distinct += fresh
        start = stop
    return distinct


@step
def _settle(run: Ints, bits: Ints, shift: int, spare: Ints, counts: Ints) -> None:
    varied = 0
    for i in range(len(run)):
        row = run[i] & ROW
        run[i] = (_ordered(bits[row]) & ((1 << shift) - 1)) << ROW_BITS | row
        varied |= (run[i] ^ run[0]) >> ROW_BITS
    if varied:
        sort_keys(run, spare, counts, shift)


@kernel
def number_values(values: Floats, bits: Ints, codes: Ints, examples: Ints, slots: Ints) -> int:
    """Number the distinct values as they are met, from 1; missing is 0. Returns how many numbers were used.

    `examples` receives a row for each number. If it is too short the column is not worth counting, and the
    answer is -1. `slots` is a zeroed hash table of 2 ** SLOT_BITS.
    """
    used = 1
    for row in range(len(values)):
        value = values[row]
        if value != value:
            codes[row] = 0
            continue
        word = at(_ordered(bits[row]) & MAGNITUDE) + at(value < 0.0)
        slot = np.int64(((word ^ word >> at(32)) * at(0x9E3779B97F4A7C15)) >> at(64 - SLOT_BITS))
        while slots[at(slot)] and values[at(examples[at(slots[at(slot)])])] != value:
            slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
        if not slots[at(slot)]:
            if used == len(examples):
                return -1
            slots[at(slot)], examples[used] = used, row
            used += 1
        codes[row] = slots[at(slot)]
    return used
