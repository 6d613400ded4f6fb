"""Sending rows down a binary tree whose nodes are in preorder.

Rows go down together, a node at a time, so that a rule is read once for all its rows and no row waits for another.
A node's rows are a range of places in one of two lists, and its children's are the same range in the other list.
"""

from typing import NamedTuple

from secateur.kernels.jit import Floats, Ints, at, inline, kernel, step, whole
from secateur.kernels.layout import LEFT, UNDECIDED

BELOW, NOT_BELOW, MARKED, GOES_LEFT = range(4)  # tests of a row; only the last serves any rules
LEVELS_PER_SEARCH = 16  # marking so many levels takes as long as searching for one


class Router(NamedTuple):
    """A tree's primary and surrogate rules, as in `tree.rules.Rules`."""

    right: Ints  # by node
    fallback: Ints
    first_rule: Ints  # [nodes + 1]
    column: Ints  # by rule, from here on: a row of the block
    threshold: Floats
    flipped: Ints
    missing_side: Ints
    first_level: Ints  # [rules + 1]
    levels: Ints  # code << 1 | side, rising within a rule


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
def _deal(router: Router, node: int, block: Floats, test: int, marked: Ints, rows: Ints, dealt: Ints) -> int:
    """Put the `rows` that pass a `test` at the front of `dealt` and the others at its back, and count the former."""
    rule = at(router.first_rule[at(node)])
    values, threshold, flipped = block[at(router.column[rule])], router.threshold[rule], router.flipped[rule] != 0
    front, back = 0, len(rows) - 1
    for place in range(len(rows)):
        row = rows[place]
        value = values[at(row)]
        if test == BELOW:
            passed = whole(value < threshold)
        elif test == NOT_BELOW:
            passed = whole(value >= threshold)
        elif test == MARKED:
            code = at(whole(value)) if value == value else at(len(marked) - 1)
            passed = whole(marked[min(code, at(len(marked) - 1))])
        elif value == value and threshold == threshold:
            passed = whole((value >= threshold) == flipped)
        else:
            passed = whole(_consult(router, node, block, row) == LEFT)
        # Writing to both ends spares a branch that the processor could not predict.
        dealt[at(front)] = dealt[at(back)] = row
        front += passed
        back += passed - 1
    return front


@inline
def _divide(router: Router, node: int, block: Floats, marked: Ints, rows: Ints, dealt: Ints) -> tuple[int, int]:
    """Deal a node's rows by the cheapest test that serves. Returns how many are at the front, and their side."""
    rule = at(router.first_rule[at(node)])
    alone = router.first_rule[at(node + 1)] - router.first_rule[at(node)] == 1
    fallback = whole(router.fallback[at(node)])
    missing = whole(router.missing_side[rule])
    missing = fallback if missing == UNDECIDED and alone else missing
    if router.threshold[rule] == router.threshold[rule] and missing != UNDECIDED:
        # A missing value fails either comparison, so the one made is that of the other side.
        if missing != router.flipped[rule]:
            return _deal(router, node, block, whole(BELOW), marked, rows, dealt), 1 - missing
        return _deal(router, node, block, whole(NOT_BELOW), marked, rows, dealt), 1 - missing
    listed = router.levels[router.first_level[rule] : router.first_level[rule + at(1)]]
    if not alone or len(listed) > LEVELS_PER_SEARCH * len(rows):
        return _deal(router, node, block, whole(GOES_LEFT), marked, rows, dealt), LEFT
    for level in listed:
        marked[at(level >> 1)] = (level & 1) != fallback
    marked[len(marked) - 1] = missing != fallback
    front = _deal(router, node, block, whole(MARKED), marked, rows, dealt)
    for level in listed:
        marked[at(level >> 1)] = 0
    return front, 1 - fallback


@kernel
def route(router: Router, block: Floats, leaves: Ints, lists: Ints, waiting: Ints, marked: Ints) -> None:
    """Fill `leaves` for the first rows of `block` [columns, rows].

    The rest is working space: `lists` [2, rows]; `waiting` [rows, 3], for the nodes still to visit; and `marked`, all
    zero, with a place for each level, for an unseen one and for a missing value.
    """
    for row in range(len(leaves)):
        lists[0, row] = row
    node = whole(0)
    start, stop = 0, len(leaves)
    half = n_waiting = 0
    while start < len(leaves):
        right = router.right[at(node)]
        if right < 0:
            for place in range(start, stop):
                leaves[at(lists[at(half), at(place)])] = node
            if n_waiting == 0:
                return
            n_waiting -= 1
            start = stop
            node, stop, half = waiting[at(n_waiting), 0], waiting[at(n_waiting), 1], waiting[at(n_waiting), 2]
            continue
        count, side = _divide(router, node, block, marked, lists[at(half), start:stop], lists[at(1 - half), start:stop])
        half = 1 - half
        node, other = (node + 1, right) if side == LEFT else (right, node + 1)
        if count == 0:
            node = other
        elif start + count < stop:
            waiting[at(n_waiting), 0], waiting[at(n_waiting), 1], waiting[at(n_waiting), 2] = other, stop, half
            n_waiting += 1
            stop = start + count
