"""The second and third moments of each node's residuals, over independent units. They size a heavy tail's interval."""

from functools import reduce

import numpy as np

from secateur.inference.approximate import residual_sums
from secateur.kernels.jit import Floats, Ints
from secateur.measure.variance import GroupPieces, below
from secateur.tasks.base import Outcome, Response
from secateur.tasks.evidence import CUBES, EFFECTIVE_UNITS, N_SPREAD, NONZERO, SQUARES
from secateur.tree.structure import Structure

# Of a unit's total and of its mass, in the order that `residual_sums` takes them.
POWERS = ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
CUBE_BITS = 7  # with all its digits, a third moment would help to solve for a small leaf's rows


def power_sums(
    tree: Structure,
    outcome: Outcome,
    centre: float,
    frequencies: bool,
    leaves: Ints,
    response: Response,
    groups: Ints | None,
) -> Floats:
    """For each node, the sums over units of POWERS, and then its targets that are not zero.

    They add across parts that share no group. With `frequencies` and no groups, a row is as many units as its weight.
    """
    masses, (values,) = outcome.figures(response)
    repeats = response.weights if frequencies and groups is None else None
    if repeats is not None:
        masses = masses / repeats
    leaves = leaves.astype(np.intp)  # once, and not in every sum
    pieces = GroupPieces(tree, leaves, groups)
    total = pieces.totals(masses * (values - centre))
    mass = pieces.totals(masses)
    # Where every mass is 1, four of the sums serve for all.
    needed = [(of_total, 0) if of_total else (0, 1) for of_total, _ in POWERS] if (mass == 1).all() else POWERS
    found = {}
    with np.errstate(over="ignore", invalid="ignore"):
        for of_total, of_mass in set(needed):
            terms = reduce(np.multiply, [total] * of_total + [mass] * of_mass)
            found[of_total, of_mass] = pieces.over_groups(terms if repeats is None else terms * repeats)
    sums = [found[powers] for powers in needed]
    nonzero = (response.values != 0) * (1.0 if repeats is None else repeats)
    return np.column_stack([*sums, below(tree.parent, leaves, nonzero)])


def spread_from(powers: Floats) -> Floats:
    """Each node's spread, from its `power_sums`. Zeros where it has no rows, or its powers are too large to hold."""
    total, mass = powers.T[:2]
    spread = np.zeros((len(powers), N_SPREAD))
    with np.errstate(all="ignore"):
        squares, cubes = residual_sums(total, mass, powers.T[2:5], powers.T[5:9])
        # Only cancellation can take the cubes past this.
        limit = squares**1.5
        mantissa, exponent = np.frexp(np.clip(cubes, -limit, limit))
        spread[:, CUBES] = np.ldexp(np.round(mantissa * 2**CUBE_BITS), exponent - CUBE_BITS)
        spread[:, EFFECTIVE_UNITS] = mass**2 / powers[:, 4]
    spread[:, SQUARES] = squares
    spread[:, NONZERO] = powers[:, -1]
    spread[~np.isfinite(spread).all(axis=1) | ~np.isfinite(powers).all(axis=1)] = 0
    return spread
