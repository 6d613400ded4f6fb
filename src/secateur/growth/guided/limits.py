"""Holding splits that were chosen on smoothed targets to the limits on the real rows."""

import numpy as np

from secateur.growth.assemble import split_directions
from secateur.growth.start import leaf_totals
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import Criterion
from secateur.tasks.base import SplitTarget
from secateur.tree.structure import Structure

SLACK = 1e-9  # as a share of the range of the targets; predictions that are closer than this are not in order


def _keeps_order(
    structure: Structure, nodes: Ints, predictions: Floats, directions: Ints, limits: Floats, slack: float
) -> Flags:
    """Which of these splits keep within their `limits`. Their children's limits are filled in, as growth does."""
    left, right = nodes + 1, structure.right[nodes]
    sides = predictions[[left, right]]
    direction = directions[nodes]
    limits[left] = limits[right] = limits[nodes]
    between = sides.mean(axis=0)
    cut = direction != 0
    limits[np.where(direction > 0, left, right)[cut], 1] = between[cut]
    limits[np.where(direction > 0, right, left)[cut], 0] = between[cut]
    inside = (limits[nodes, 0] + slack < sides.min(axis=0)) & (sides.max(axis=0) < limits[nodes, 1] - slack)
    kept: Flags = inside & (~cut | ((sides[1] - sides[0]) * direction > slack))
    return kept


def allowed_splits(
    structure: Structure,
    leaves: Ints,
    target: SplitTarget,
    criterion: Criterion,
    directions: list[int],
    root_limits: tuple[float, float],
) -> tuple[Flags, Floats]:
    """The splits that the real rows allow, as they do all those above; and the floor and ceiling of each node reached.

    Masses are on the criterion's scale.
    """
    inner = np.flatnonzero(~structure.is_leaf)
    inner = inner[np.argsort(structure.depths[inner], kind="stable")]
    by_depth = np.split(inner, np.flatnonzero(np.diff(structure.depths[inner])) + 1)
    totals = leaf_totals(structure, leaves, target.masses, target.values)
    for nodes in reversed(by_depth):
        totals[nodes] = totals[nodes + 1] + totals[structure.right[nodes]]
    rows, masses, sums = totals.T
    may_be_leaf = (rows >= criterion.min_leaf) & ((sums > 0) | (not criterion.positive))
    with np.errstate(invalid="ignore"):  # a node without rows is refused anyway
        predictions = (sums + criterion.prior_total) / (masses + criterion.prior_mass)
    node_directions = split_directions(structure, directions)
    limits = np.tile(root_limits, (structure.n_nodes, 1))
    slack = SLACK * float(np.ptp(target.values))

    allowed = np.zeros(structure.n_nodes, bool)
    for nodes in by_depth:
        sound = allowed[structure.parent[nodes]] | (nodes == 0)
        sound &= (rows[nodes] >= criterion.min_split) & may_be_leaf[nodes + 1] & may_be_leaf[structure.right[nodes]]
        if criterion.monotone:
            sound &= _keeps_order(structure, nodes, predictions, node_directions, limits, slack)
        allowed[nodes] = sound
    return allowed, limits
