"""The rank sums of many splits of one tree, from one pass over the rows in order."""

from secateur.kernels.jit import Floats, Ints, at, kernel


@kernel
def count_wins(
    values: Floats, weights: Floats, starts: Ints, above: Ints, sibling: Ints, seen: Floats, wins: Floats
) -> None:
    """Add to each side's `wins` the pairs in which its row has a greater value than its sibling's; a tie is half.

    Rows come by rising value. A row `starts` at the lowest side that holds it, and `above` leads from a side to the
    next; both end with -1. `seen` starts at zero, and ends as each side's weight.
    """
    first = 0
    while first < len(values):
        stop = first + 1
        while stop < len(values) and values[stop] == values[first]:
            stop += 1
        # The sibling's rows are counted once without this run of equal values and once with it.
        for turn in range(3 if stop - first > 1 else 1):
            for row in range(first, stop):
                side = starts[row]
                while side >= 0:
                    if stop - first == 1:
                        wins[at(side)] += weights[row] * seen[at(sibling[at(side)])]
                        seen[at(side)] += weights[row]
                    elif turn == 1:
                        seen[at(side)] += weights[row]
                    else:
                        wins[at(side)] += weights[row] * seen[at(sibling[at(side)])] / 2
                    side = above[at(side)]
        first = stop


@kernel
def link_sides(parent: Ints, sibling: Ints, lowest: Ints, above: Ints) -> None:
    """For each node, the `lowest` side at or over it, and that of its parent. A side is a node with a `sibling`."""
    for node in range(len(parent)):
        above[node] = lowest[parent[node]] if node > 0 else -1
        lowest[node] = node if sibling[node] >= 0 else above[node]
