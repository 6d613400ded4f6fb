"""Rescaling shrunk rates so that every subtree expects as many events as its training rows had."""

import numpy as np

from secateur.kernels.jit import Flags, Floats, Ints


def balanced_rates(parent: Ints, masses: Floats, shrunk: Floats, monotone: Flags | None = None) -> Floats:
    """Each node's rate in a binary tree, such that two children together expect what their parent does.

    From the root down, each pair of `shrunk` rates is multiplied by one factor, which keeps their order and keeps
    them above zero. A rate thus depends on no node below it, and is the same in every subtree. Below a split marked
    `monotone`, neither side may pass the midpoint of the pair; a pair that would is drawn toward its parent.
    """
    nodes = np.arange(len(parent))
    right_child = np.zeros(len(parent), np.int64)
    np.maximum.at(right_child, parent[1:], nodes[1:])
    rates = shrunk.copy()
    floors = np.full(len(parent), -np.inf)
    ceilings = np.full(len(parent), np.inf)
    layer = nodes[:1]
    while len(layer := layer[right_child[layer] > 0]):
        pairs = np.array([layer + 1, right_child[layer]])
        above = rates[layer]
        factors = above * masses[pairs].sum(axis=0) / (shrunk[pairs] * masses[pairs]).sum(axis=0)
        rates[pairs] = shrunk[pairs] * factors
        if monotone is not None:
            own = _drawn_within(rates[pairs], above, floors[layer], ceilings[layer])
            rates[pairs] = own
            middle = own.mean(axis=0)
            floors[pairs] = np.where(monotone[layer] & (own >= middle), middle, floors[layer])
            ceilings[pairs] = np.where(monotone[layer] & (own <= middle), middle, ceilings[layer])
        layer = pairs.ravel()
    return rates


def _drawn_within(pairs: Floats, above: Floats, floors: Floats, ceilings: Floats) -> Floats:
    """Each pair of rates, moved toward its parent's in one proportion, which keeps its total, until both fit."""
    steps = pairs - above
    allowed = np.clip(pairs, floors, ceilings) - above
    kept = np.divide(allowed, steps, out=np.ones_like(steps), where=steps != 0).min(axis=0)
    drawn: Floats = np.clip(above + kept * steps, floors, ceilings)
    return drawn
