"""An approximate interval for a mean, rate or amount that has no upper bound.

No interval for such a mean can be exact. Student's fails on skewed values because a sample that missed the large ones
has both a low mean and a low variance. So, as in Wilson's interval for a share, each end is tested with the variance
that would hold if it were the truth: the total that was missed would have come in pieces of some *size*, and would add
that size times itself to the variance. The size is read from third moments, those of the other leaves too, since the
leaf that needs it most is the one that cannot show it. The constants were chosen with benchmarks/intervals.py.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from secateur.inference.arrays import Floats, Interval

INFLATION = 2.0  # a sample's third moment usually falls far short of a heavy tail's
ENOUGH_EVENTS = 20  # a leaf with fewer borrows the size of the other leaves' events
FEWEST_UNITS = 5  # in a leaf
ENOUGH_UNITS = 50  # a leaf with fewer leans on the others, so the average leaf must have so many
FEWEST_UNITS_IN_ALL = 100
FEWEST_AMOUNTS_IN_ALL = 50  # that are not zero


@dataclass(frozen=True)
class RatioSums:
    """One entry for each leaf of one tree. The figure estimated is `total` / `mass`.

    A unit is a row or a group of rows. Within a leaf it has a total y of its weighted targets, a mass m (its weight,
    or weighted exposure), and a residual y - m x total / mass.
    """

    total: Floats  # of y
    mass: Floats  # of m
    units: Floats  # Kish's effective number: mass ** 2 over the sum of m ** 2; 0 for an empty leaf
    squares: Floats  # of the residuals
    cubes: Floats  # of the residuals
    nonzero: Floats  # the number of rows whose target is not zero


def residual_sums(total: Floats, mass: Floats, second: Floats, third: Floats) -> tuple[Floats, Floats]:
    """The sums of the residuals' squares and cubes, from sums over units that add across partitions.

    The rows of `second` are the sums of yy, ym and mm; those of `third` are the sums of yyy, yym, ymm and mmm.
    Where the mean is over a thousand standard deviations, subtract a rough mean from the targets first.
    """
    ratio = total / np.where(mass > 0, mass, np.inf)
    squares = second[0] - 2 * ratio * second[1] + ratio**2 * second[2]
    cubes = third[0] - 3 * ratio * third[1] + 3 * ratio**2 * third[2] - ratio**2 * ratio * third[3]
    varies = squares > 1e-13 * second[0]
    return np.where(varies, squares, 0.0), np.where(varies, cubes, 0.0)


def ratio_interval(sums: RatioSums, eta: ArrayLike, *, nonnegative: bool, event_size: float = 0.0) -> Interval:
    """An interval for each leaf that misses with a chance of about 2 x `eta`, on skewed values mostly by being low.

    `nonnegative` says that no target can be under 0. For counts, `event_size` is what one event adds to a total: 1, or
    the rows' mean weight. Both ends are NaN where the rows are too few, or too alike, to tell their spread.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        quantile = -special.stdtrit(sums.units - 1, eta)
        variance = sums.squares * sums.units / (sums.units - 1)
        below, above = _sizes(sums, nonnegative)
        # A count of single events has no tail that is yet unseen, so only the size beyond one event is inflated.
        above = event_size + INFLATION * np.maximum(above - event_size, 0)
        lower = (sums.total - _reach(quantile, variance, INFLATION * below)) / sums.mass
        upper = (sums.total + _reach(quantile, variance, above)) / sums.mass
    fewest = FEWEST_UNITS if sums.units.mean() >= ENOUGH_UNITS else ENOUGH_UNITS
    shown = (sums.units >= fewest) & (sums.units.sum() >= FEWEST_UNITS_IN_ALL) & (np.asarray(eta) > 0)
    if not event_size:
        shown &= (sums.squares > 0) | (nonnegative & (sums.nonzero == 0))
        shown &= (sums.nonzero.sum() >= FEWEST_AMOUNTS_IN_ALL) & (upper > lower)
    if nonnegative:
        lower = np.maximum(lower, 0)
    return np.where(shown, lower, np.nan), np.where(shown, upper, np.nan)


def _reach(quantile: Floats, variance: Floats, size: Floats) -> Floats:
    """The distance d at which d = quantile x sqrt(variance + size x d)."""
    half = quantile * size / 2
    return quantile * (half + np.sqrt(variance + half**2))


def _sizes(sums: RatioSums, nonnegative: bool) -> tuple[Floats, Floats]:
    """The size of the residuals that each leaf may have missed, below its mean and above it."""
    varies = sums.squares > 0
    own = np.where(varies, sums.cubes / sums.squares, 0.0)
    if not varies.any():
        return own, own

    deviation = np.where(varies, np.sqrt(sums.squares / sums.units), 0.0)
    skewness = np.average((own / deviation)[varies], weights=sums.units[varies])
    shared = skewness * deviation
    below = np.maximum(-np.minimum(own, shared), 0)
    if nonnegative:
        # A few small claims, or none, say little of how large the next may be.
        borrowed = np.maximum(1 - sums.nonzero / ENOUGH_EVENTS, 0) * sums.cubes.sum() / sums.squares.sum()
        mostly_zero = sums.nonzero < sums.units / 2
        shared = np.maximum(shared, np.where(mostly_zero, borrowed, 0))
    return below, np.maximum(np.maximum(own, shared), 0)
