"""Sending rows down a binary tree whose nodes are in preorder."""

import math
from typing import NamedTuple

import numpy as np

from secateur.kernels.jit import Floats, Ints, at, inline, kernel, step
from secateur.kernels.layout import UNDECIDED

# A node's mask has a bit for each level that goes right, the unseen one last, if its column has few enough.
MASK_LEVELS = 59
MISSING_BIT = 60  # missing values go right
CONSULT_BIT = 61  # the rules must be read in full for a value that is present; the next bit, for one that is missing
LEVEL_BITS, ROW = (2 << MASK_LEVELS) - 1, 0x7FFFFFFF
THRESHOLDS, MASKS, RULES = range(3)  # the most that routing by a tree needs to read


class Router(NamedTuple):
    """A tree's rules in full, and a short form of each node's first rule that serves most rows."""

    shortcuts: Ints  # [nodes x 4]: row of the block << 1 | is inner; (right child - left child) << 32; mask; and
    cutoffs: Floats  # (the same memory as floats) the least value that goes right
    first_rule: Ints  # [nodes + 1]
    fallback: Ints
    column: Ints  # by rule, from here on
    threshold: Floats
    flipped: Ints
    missing_side: Ints
    first_level: Ints  # [rules + 1]
    levels: Ints  # code << 1 | side, rising within a rule


@kernel
def fill_shortcuts(router: Router, rule_nodes: Ints, right: Ints, level_counts: Ints) -> int:
    """Fill the router's `shortcuts` and `first_rule`. `level_counts` is by row of the block. Returns its needs."""
    rule = router.first_rule[0] = 0
    needs = THRESHOLDS
    for node in range(len(right)):
        first, row, mask, cutoff = rule, 0, 0, math.nan
        while rule < len(rule_nodes) and rule_nodes[rule] == node:
            rule += 1
        if rule > first:
            row, threshold, missing = router.column[first], router.threshold[first], router.missing_side[first]
            alone, fallback = rule == first + 1, int(router.fallback[node])
            if threshold != threshold and alone and level_counts[row] <= MASK_LEVELS:
                mask = LEVEL_BITS * fallback
                for place in range(router.first_level[first], router.first_level[first + 1]):
                    level = int(router.levels[place])
                    mask ^= ((level & 1) ^ fallback) << (level >> 1)
            elif threshold == threshold and not router.flipped[first]:
                cutoff = threshold
            elif threshold != -math.inf:
                mask = 1 << CONSULT_BIT
            if missing == UNDECIDED and not alone:
                mask |= 2 << CONSULT_BIT
            mask |= (fallback if missing == UNDECIDED else int(missing)) << MISSING_BIT
        router.first_rule[node + 1], router.cutoffs[4 * node + 3] = rule, cutoff
        router.shortcuts[4 * node], router.shortcuts[4 * node + 2] = row << 1 | (rule > first), mask
        router.shortcuts[4 * node + 1] = (int(right[node]) - node - 1) << 32
        needs = max(needs, RULES if mask >> CONSULT_BIT else MASKS if mask & LEVEL_BITS else THRESHOLDS)
    return needs


@step
def _consult(router: Router, node: int, block: Floats, row: int) -> int:
    """The side given by the first of a node's rules that has an answer, or else its fallback."""
    for rule in range(router.first_rule[node], router.first_rule[node + 1]):
        value, threshold = block[router.column[rule], row], router.threshold[rule]
        if value != value:
            if router.missing_side[rule] != UNDECIDED:
                return int(router.missing_side[rule])
        elif threshold == threshold:
            return int((value >= threshold) ^ router.flipped[rule])
        else:
            low, count, code = router.first_level[rule], router.first_level[rule + 1], int(value)
            count -= low
            while count > 1:
                half = count >> 1
                low += half * (router.levels[at(low + half)] >> 1 <= code)
                count -= half
            if count > 0 and router.levels[at(low)] >> 1 == code:
                return int(router.levels[at(low)] & 1)
    return int(router.fallback[node])


@inline
def _fetch(router: Router, block: Floats, leaves: Ints, active: Ints, values: Floats, count: int) -> int:
    """Keep the active rows that are not at a leaf, read the value each is asked for, and return how many."""
    remaining = 0
    for i in range(count):
        entry = active[at(remaining)] = active[i]
        node, row = entry >> 32, entry & ROW
        column = router.shortcuts[at(4 * node)]
        values[at(remaining)], leaves[row] = block[column >> 1 & ROW, row], node
        remaining += column & 1
    return remaining


@inline
def _advance(router: Router, block: Floats, active: Ints, values: Floats, count: int, needs: int) -> None:
    """Take each active row one step down, doing no more than the tree `needs`."""
    for i in range(count):
        node, value = active[i] >> 32, values[i]
        mask, absent = router.shortcuts[at(4 * node + 2)], np.int64(value != value)
        side = np.int64(value >= router.cutoffs[at(4 * node + 3)]) | (mask >> MISSING_BIT & absent)
        if needs > THRESHOLDS:
            # Adding 2 ** 52 leaves a small whole number in the last bits, and is harmless on any other value.
            code = np.float64(value + 2.0**52).view(np.int64) & 63
            side |= (mask & LEVEL_BITS) >> code & (absent ^ 1)
            if needs == RULES and mask >> (CONSULT_BIT + absent) & 1:
                side = _consult(router, node, block, active[i] & ROW)
        active[i] += (1 << 32) + side * router.shortcuts[at(4 * node + 1)]


@kernel
def route(router: Router, needs: int, block: Floats, leaves: Ints, active: Ints, values: Floats) -> None:
    """Fill `leaves` for the first rows of `block` [columns, rows]. `active` and `values` are working space.

    Several hundred rows take each half of a step in turn, without a branch, so that the processor overlaps their
    waits for memory. An active row is its node << 32 | its number.
    """
    for start in range(0, len(leaves), len(active)):
        count = min(len(active), len(leaves) - start)
        for i in range(count):
            active[i] = start + i
        while count > 0:
            count = _fetch(router, block, leaves, active, values, count)
            if needs == THRESHOLDS:
                _advance(router, block, active, values, count, THRESHOLDS)
            elif needs == MASKS:
                _advance(router, block, active, values, count, MASKS)
            else:
                _advance(router, block, active, values, count, RULES)
