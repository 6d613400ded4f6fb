"""Rescaling shrunk rates so that every subtree expects as many events as its training rows had."""

from secateur.kernels.jit import Flags, Floats, Ints, inline, kernel

FLOOR, CEILING = range(2)


@inline
def _room(rate: float, above: float, limits: Floats) -> float:
    """The share of the way from its parent's rate that a rate may go within its limits."""
    allowed = min(max(rate, limits[FLOOR]), limits[CEILING])
    return 1.0 if rate == above else float((allowed - above) / (rate - above))


@kernel
def balance_rates(parent: Ints, masses: Floats, monotone: Flags, rates: Floats, right: Ints, limits: Floats) -> None:
    """Change the shrunk `rates` of a binary tree, so that two children together expect what their parent does.

    From the root down, each pair of rates is multiplied by one factor, which keeps their order and keeps them above
    zero. A rate thus depends on no node below it, and is the same in every subtree. Below a split marked `monotone`,
    neither side may pass the midpoint of the pair; a pair that would is drawn toward its parent, in one proportion,
    which keeps its total. `right` starts at zero, and `limits` [nodes, 2] at minus and plus infinity.
    """
    for node in range(1, len(parent)):
        right[parent[node]] = node
    for node in range(len(parent)):
        if right[node] == 0:
            continue
        left, other = node + 1, int(right[node])
        above = rates[node]
        factor = above * (masses[left] + masses[other]) / (rates[left] * masses[left] + rates[other] * masses[other])
        rates[left] *= factor
        rates[other] *= factor
        kept = min(_room(rates[left], above, limits[node]), _room(rates[other], above, limits[node]))
        if kept < 1.0:
            for child in (left, other):
                drawn = above + kept * (rates[child] - above)
                rates[child] = min(max(drawn, limits[node, FLOOR]), limits[node, CEILING])
        middle = (rates[left] + rates[other]) / 2.0
        for child in (left, other):
            limits[child, FLOOR] = middle if monotone[node] and rates[child] >= middle else limits[node, FLOOR]
            limits[child, CEILING] = middle if monotone[node] and rates[child] <= middle else limits[node, CEILING]
