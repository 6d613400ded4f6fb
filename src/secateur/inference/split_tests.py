"""One-sided tests that the `high` side of a split is above the `low` side.

Which side is which must be settled without the rows tested, or be paid for in the level. Every function broadcasts
over splits and returns the natural log of p, since levels can be too small for a double. An empty side gives p = 1.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from secateur.inference.arrays import Floats, broadcast, floats

SMALLEST_P = 1e-280  # under this, library functions lose their digits


def fisher_log_p(hits_high: ArrayLike, rows_high: ArrayLike, hits_low: ArrayLike, rows_low: ArrayLike) -> Floats:
    """Fisher's exact test that a class has a greater share of the high side. Counts are whole numbers.

    >>> float(np.exp(fisher_log_p(30, 100, 12, 100)).round(6))
    0.001433
    """
    hits_high, rows_high, hits_low, rows_low = broadcast(hits_high, rows_high, hits_low, rows_low)
    misses_high = rows_high - hits_high
    misses_low = rows_low - hits_low
    log_p = np.zeros(hits_high.shape)
    possible = (hits_high > 0) & (misses_low > 0)
    above = possible & (hits_high * misses_low >= hits_low * misses_high)
    table = np.stack([hits_high, misses_high, hits_low, misses_low])
    log_p[above] = _log_hypergeometric_tail(table[:, above])
    # Under the mean the terms would rise first, so the opposite tail is summed.
    below = possible & ~above
    opposite = np.stack([misses_high + 1, hits_high - 1, misses_low - 1, hits_low + 1])
    log_p[below] = np.log1p(-np.exp(_log_hypergeometric_tail(opposite[:, below])))
    return np.minimum(log_p, 0)


def _log_hypergeometric_tail(table: Floats) -> Floats:
    """The log chance, given its margins, that a table [[a, b], [c, d]] has so large an `a`, which is above its mean."""
    a, b, c, d = table
    log_first = _log_choose(a, b) + _log_choose(c, d) - _log_choose(a + c, b + d)
    total, term = np.ones((2, len(a)))
    unfinished = np.arange(len(a))
    moves = np.arange(16.0)
    while len(unfinished):
        a, b, c, d = table[:, unfinished, None]
        ratios = np.maximum(b - moves, 0) * (c - moves) / ((a + moves + 1) * (d + moves + 1))
        terms = term[unfinished, None] * ratios.cumprod(axis=1)
        total[unfinished] += terms.sum(axis=1)
        term[unfinished] = terms[:, -1]
        unfinished = unfinished[terms[:, -1] > 1e-18]
        moves = moves[-1] + 1 + np.arange(2 * len(moves))
    return floats(log_first + np.log(total))


def _log_choose(taken: Floats, left: Floats) -> Floats:
    return floats(-np.log1p(taken + left) - special.betaln(taken + 1, left + 1))


def rank_sum_log_p(rank_sum_high: ArrayLike, rows_high: ArrayLike, rows_low: ArrayLike) -> Floats:
    """A bound on the p of Wilcoxon's test that holds at every size, with or without ties.

    `rank_sum_high` adds the high side's midranks, counted from 1, among the rows of both sides.
    """
    rank_sum_high, rows_high, rows_low = broadcast(rank_sum_high, rows_high, rows_low)
    rows = rows_high + rows_low
    excess = np.maximum(rank_sum_high - rows_high * (rows + 1) / 2, 0)
    variance = rows_high * rows_low * (rows + 1) / 12
    return floats(-(excess**2) / np.where(variance > 0, 2 * variance, np.inf))


def poisson_log_p(
    events_high: ArrayLike, exposure_high: ArrayLike, events_low: ArrayLike, exposure_low: ArrayLike
) -> Floats:
    """The exact test that the high side's rate is greater, if the counts are Poisson."""
    events_high, exposure_high, events_low, exposure_low = broadcast(
        events_high, exposure_high, events_low, exposure_low
    )
    testable = (events_high > 0) & (exposure_high > 0) & (exposure_low > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = exposure_high / (exposure_high + exposure_low)
        p = special.betainc(events_high, events_low + 1, share)
        # Far out, the terms fall faster than a geometric series that starts with the same two.
        first = _log_choose(events_high, events_low) + special.xlogy(events_high, share)
        first += special.xlog1py(events_low, -share)
        ratio = events_low / (events_high + 1) * exposure_high / exposure_low
        log_p = np.where(p > SMALLEST_P, np.log(p), first - np.log1p(-ratio))
    return np.where(testable, log_p, 0.0)


def log_rank_log_p(
    events_high: ArrayLike, at_risk_high: ArrayLike, events_low: ArrayLike, at_risk_low: ArrayLike
) -> Floats:
    """An approximate log-rank test that the high side's hazard is greater. The last axis runs over event times.

    The high side's events are compared with a binomial law of the same mean. The usual normal law gives far too small
    a p when that side is small.
    """
    events_high, at_risk_high, events_low, at_risk_low = broadcast(events_high, at_risk_high, events_low, at_risk_low)
    # Once one side has no one left, later events say nothing of the difference.
    both = (at_risk_high > 0) & (at_risk_low > 0)
    hazard = (events_high + events_low) / np.where(both, at_risk_high + at_risk_low, np.inf)
    return poisson_log_p(
        (events_high * both).sum(axis=-1),
        (hazard * at_risk_high).sum(axis=-1),
        (events_low * both).sum(axis=-1),
        (hazard * at_risk_low).sum(axis=-1),
    )


def means_log_p(
    difference: ArrayLike,
    variance_high: ArrayLike,
    units_high: ArrayLike,
    variance_low: ArrayLike,
    units_low: ArrayLike,
) -> Floats:
    """An approximate test that the high side's mean is greater, given by how much it was seen to be.

    The variances are the sandwich variances of the two means, with no correction for their few independent units.
    A small side of skewed values often misses the large ones, and so understates both its mean and its variance. So the
    test must pass with the sides' own variances, as Welch's does, and with their pooled one, as Student's does.
    """
    difference, variance_high, units_high, variance_low, units_low = broadcast(
        difference, variance_high, units_high, variance_low, units_low
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        high = variance_high * units_high / (units_high - 1)
        low = variance_low * units_low / (units_low - 1)
        freedom = (high + low) ** 2 / (high**2 / (units_high - 1) + low**2 / (units_low - 1))
        welch = special.stdtr(freedom, -difference / np.sqrt(high + low))
        pooled_freedom = units_high + units_low - 2
        pooled = (variance_high * units_high**2 + variance_low * units_low**2) / pooled_freedom
        student = special.stdtr(pooled_freedom, -difference / np.sqrt(pooled * (1 / units_high + 1 / units_low)))
        # With no variance on either side, Welch's degrees of freedom are undefined and Student's p stands alone.
        p = np.maximum(np.fmax(welch, student), SMALLEST_P)
        # A few tied values show no variance, yet no arrangement of the units is rarer than this.
        log_p = np.maximum(np.log(p), -_log_choose(units_high, units_low))
    return np.where((units_high >= 2) & (units_low >= 2) & ~np.isnan(log_p), log_p, 0.0)
