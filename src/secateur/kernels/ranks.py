"""The rank sums of many splits of one tree, from one pass over the rows in order."""

from secateur.kernels.jit import Floats, Ints, at, kernel

WINS, SEEN, LATEST, TIED = range(4)  # of a side: its pairs won, its weight so far, its last value and that one's weight


@kernel
def count_wins(values: Floats, weights: Floats, starts: Ints, above: Ints, sibling: Ints, tallies: Floats) -> None:
    """Count for each side the pairs in which its row has a greater value than its sibling's; a tie is half.

    Rows come by rising value. A row `starts` at the lowest side that holds it, and `above` leads from a side to the
    next; both end with -1. `tallies` [nodes, 4] starts at zero.
    """
    for row in range(len(values)):
        value = values[row]
        weight = weights[row]
        side = starts[row]
        while side >= 0:
            own = tallies[at(side)]
            other = tallies[at(sibling[at(side)])]
            shared = other[TIED] * (other[LATEST] == value) / 2
            own[WINS] += weight * (other[SEEN] - shared)
            other[WINS] += weight * shared
            own[SEEN] += weight
            own[TIED] = own[TIED] * (own[LATEST] == value) + weight
            own[LATEST] = value
            side = above[at(side)]


@kernel
def link_sides(parent: Ints, sibling: Ints, lowest: Ints, above: Ints) -> None:
    """For each node, the `lowest` side at or over it, and that of its parent. A side is a node with a `sibling`."""
    for node in range(len(parent)):
        above[node] = lowest[parent[node]] if node > 0 else -1
        lowest[node] = node if sibling[node] >= 0 else above[node]
