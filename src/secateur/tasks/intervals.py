"""The textbook intervals for a mean and an amount, from a leaf's sums. `tail` is the chance left on each side."""

from collections.abc import Callable

import numpy as np
from scipy import special

from secateur.inference.arrays import Interval
from secateur.kernels.jit import Flags, Floats
from secateur.kernels.sums import deviances

WIDEST_LOG_RATIO = 60.0
MOST_POISSON_DEVIANCE = 1.2  # at no mean does a Poisson count expect a larger deviance


def overdispersed(deviance: Floats, count: Floats) -> Flags:
    """Where `count` counts vary plainly more than the Poisson law allows."""
    beyond: Flags = deviance > MOST_POISSON_DEVIANCE * special.chdtri(freedom(count), 0.001)
    return beyond


def t_interval(mean: Floats, squares_per_weight: Floats, count: Floats, tail: Floats | float) -> Interval:
    """Student's interval for a mean of `count` observations; NaN where there is only one."""
    margin = -special.stdtrit(freedom(count), tail) * np.sqrt(squares_per_weight / freedom(count))
    return mean - margin, mean + margin


def tweedie_dispersion(mean: Floats, mass: Floats, deviance: Floats, count: Floats, power: float) -> Floats:
    """The dispersion of `count` observations; NaN where there is only one, or all are zero.

    The mean deviance falls far short of the dispersion when most amounts are zero. So below power 2 this finds the
    number of claims at which a compound Poisson-gamma law expects the deviance that was seen.
    """
    plain: Floats = np.where(mean > 0, deviance / freedom(count), np.nan)
    if power == 2:
        return plain
    rise = min(2 - power, 0.999)
    scale, moment = mass * np.where(mean > 0, mean, np.nan) ** (2 - power), _log_moment(rise)
    shortfall = deviance * rise * (1 - rise) / (2 * scale)
    log_claims = _bisect(
        lambda guess: -np.expm1(moment(np.exp(guess) / count) - moment(np.exp(guess))) > shortfall, len(mean)
    )
    # The sums do not show how uneven the exposures are, which matters where claims are rare. Exposures spread
    # evenly from zero hide about a quarter of the dispersion, so that much is allowed for.
    allowance = 1 + np.exp(-np.exp(log_claims) / count) / 3
    return np.maximum(plain, allowance * scale / (np.exp(log_claims) * rise))


def tweedie_interval(
    mean: Floats, mass: Floats, dispersion: Floats, count: Floats, power: float, tail: Floats | float
) -> Interval:
    """The means whose deviance from the one observed is within what the dispersion allows, by Student's t."""
    observed = np.where(mean > 0, mean, np.nan)
    allowed = special.stdtrit(freedom(count), tail) ** 2 * dispersion / (mass * observed ** (2 - power))

    def is_allowed(log_ratio: Floats) -> Floats:
        found = np.empty(len(mean))
        deviances(np.ones(len(mean)), np.exp(log_ratio), power, found)
        within: Floats = found < allowed
        return within

    known = np.where(np.isnan(allowed), np.nan, mean)
    lower = known * np.exp(-_bisect(lambda guess: is_allowed(-guess), len(mean)))
    upper = known * np.exp(_bisect(is_allowed, len(mean)))
    if power == 2:
        return lower, upper
    # With no claim at all, the upper end is the mean at which that has the chance `tail`.
    claim_free = (-np.log(tail) * dispersion * (2 - power) / mass) ** (1 / (2 - power))
    return np.where(mean > 0, lower, claim_free * 0), np.where(mean > 0, upper, claim_free)


def freedom(count: Floats) -> Floats:
    """The degrees of freedom of `count` observations; NaN where there are none."""
    return np.where(count > 1, count - 1, np.nan)


def _bisect(holds: Callable[[Floats], object], size: int) -> Floats:
    """For each of `size` problems, the point from 0 to WIDEST_LOG_RATIO up to which a statement `holds`."""
    point, step = np.zeros(size), WIDEST_LOG_RATIO
    for _ in range(56):
        step /= 2
        point += step * np.asarray(holds(point + step))
    return point


def _log_moment(rise: float) -> Callable[[Floats], Floats]:
    """log E[(Y / E Y) ** rise] as a function of the claims expected, for a Tweedie Y of power 2 - rise."""
    shape, claims = rise / (1 - rise), np.arange(1.0, 800)
    logs = np.linspace(np.log(1e-12), np.log(500), 400)[:, None]
    terms = claims * logs - np.exp(logs) - special.gammaln(claims + 1)
    terms += np.log(special.poch(claims * shape, rise)) - rise * (logs + np.log(shape))
    table = np.log(-special.logsumexp(terms, axis=1))

    def moment(expected: Floats) -> Floats:
        # Past the table, the logarithm falls as one over the claims expected.
        logs_of_moment: Floats = -np.exp(np.interp(np.log(expected), logs[:, 0], table)) * np.minimum(500 / expected, 1)
        return logs_of_moment

    return moment
