"""Gaffke's upper confidence bound on the common mean of independent values that cannot exceed a ceiling.

The bound is the 1 - eta quantile of an average of the values and the ceiling, with flat Dirichlet weights.

The work is done on each value's *depth* under the ceiling, scaled to at most 1. The average lies within `gap` of the
ceiling when the sum of (gap - depth) x Gamma(count) is positive. That sum has the moment generating function
M(s) = product of (1 - s (gap - depth)) ** -count, and the chance is the integral of M(s) / (2 pi i s) along a contour
that crosses the real axis upward between 0 and 1 / gap.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from secateur.inference.arrays import SMALLEST_ETA, Floats, floats

EPSILON = float(np.finfo(np.float64).eps)
MOST_VALUES = 128  # more distinct values than this are put in bins
BIN_DENSITY = 40  # bins for each e-fold of distance from the centre
OUTER_BIN = 400  # the last on each side, some 5,000 standard deviations out
RESIDUAL_SHARES = (1e-9, 0.02)  # the least and the most of eta that is spent on the spread within bins
LOG_TILTS = (-30.0, 80.0)  # the range searched for the saddle point
TOLERANCE = 1e-6  # on the logarithm of the tail
NEGLIGIBLE = 1e-9  # the size of the integrand, as a share of its peak, at which the contour ends
STEP = 0.08
STRETCHES = STEP * np.arange(240).reshape(-1, 48)  # of the contour's parameter; most integrals need only the first
LEAN = math.tan(math.pi / 8)  # halfway to the diagonal, past which a normal integrand grows


def gaffke_upper(values: ArrayLike, counts: ArrayLike, ceiling: float, eta: float) -> float:
    """A bound that the true mean exceeds with probability at most `eta`.

    `values` may be unsorted and may repeat; `counts` says how often each was seen. Values of 0 and 1 give Clopper and
    Pearson's bound. With no rows the bound is the ceiling. An `eta` above one half counts as one half.

    >>> round(gaffke_upper([0, 1, 5], [85, 10, 5], 5, 0.025), 5)
    0.66288
    """
    values, counts = _with_ceiling(values, counts, ceiling)
    if len(values) <= MOST_VALUES or math.isinf(ceiling):
        return _exact(values, counts, ceiling, eta)
    counts[-1] -= 1  # the ceiling is added again afterwards
    mean = float(np.average(values, weights=counts))
    spread = math.sqrt(np.average((values - mean) ** 2, weights=counts))
    return binned_upper(bin_sums(values, counts, mean, spread), mean, ceiling, eta)


def bin_sums(values: Floats, counts: Floats, centre: float, spread: float) -> Floats:
    """[3, bins]: counts, and sums of distances from the `centre` and of their squares. They add up over sets of rows.

    Any centre and spread are valid. The mean and the standard deviation cost least.
    """
    distances = values - centre
    places = np.rint(BIN_DENSITY * np.arcsinh(2 * distances / spread))
    bins = np.clip(places, -OUTER_BIN, OUTER_BIN).astype(np.int64) + OUTER_BIN
    terms = (counts, counts * distances, counts * distances**2)
    return floats([np.bincount(bins, term, 2 * OUTER_BIN + 1) for term in terms])


def binned_upper(sums: Floats, centre: float, ceiling: float, eta: float, enough: float = -math.inf) -> float:
    """A bound that is never under Gaffke's, from `bin_sums`. The search stops at any bound that is under `enough`.

    A value is its bin's mean plus a residual, so its Dirichlet average is the sum of two. That sum passes the sum of
    two quantiles only if one of them is passed, so eta is divided between them.
    """
    counts, first, second = sums[:, sums[0] > 0]
    means = first / counts
    residuals = np.maximum(second - first * means, 0)
    eta = min(eta, 0.5)
    allowance = 0.0
    if residuals.any():
        share = float(np.clip(math.sqrt(residuals.sum() / second.sum()), *RESIDUAL_SHARES))
        n = counts.sum()
        allowance = float(moment_upper(0.0, residuals.sum() / n, n, math.sqrt(residuals.max()), share * eta))
        eta *= 1 - share
    values, counts = _with_ceiling(centre + means, counts, ceiling)
    return min(_exact(values, counts, ceiling, eta, enough - allowance) + allowance, ceiling)


def moment_upper(mean: ArrayLike, variance: ArrayLike, n: float, ceiling: float, eta: ArrayLike) -> Floats:
    """A bound that is never under Gaffke's, from the mean and the variance (over `n`) of the values. It broadcasts.

    It is Chernoff's bound for the worst values with those moments: some at the ceiling, and the rest at one depth.
    """
    room = np.maximum(ceiling - floats(mean), np.finfo(np.float64).tiny)
    with np.errstate(all="ignore"):
        depth = room + np.maximum(variance, 0) / room
        seen = 1 - room / depth  # the share of the values at the ceiling
        allowed = -np.log(floats(eta)) / n
        # Both starts are too high, and the divergence is convex, so Newton's steps descend through valid bounds.
        share = np.fmin(
            seen + allowed + np.sqrt(allowed * (allowed + 2 * seen)),
            1 - (1 - seen) * np.exp((special.xlogy(seen, seen) - allowed) / (1 - seen)),
        )
        for _ in range(5):
            divergence = special.rel_entr(seen, share) + special.rel_entr(1 - seen, 1 - share)
            share = np.fmin(share, share - (divergence - allowed) * share * (1 - share) / (share - seen))
        return floats(np.fmin(ceiling - depth * (1 - share), ceiling))


def _exact(values: Floats, counts: Floats, ceiling: float, eta: float, enough: float = -math.inf) -> float:
    """The bound from rising values, of which the last is the ceiling."""
    if len(values) == 1 or eta < SMALLEST_ETA or math.isinf(ceiling):
        return float(ceiling)
    eta = min(eta, 0.5)
    span = ceiling - values[0]
    depths = (ceiling - values) / span
    if len(values) == 2:
        gap = float(special.betaincinv(counts[0], counts[1], eta))
    else:
        gap = _quantile(depths, counts, eta, wide_enough=(ceiling - enough) / span)
    rounding = 8 * EPSILON * max(abs(ceiling), span)
    return float(np.fmin(ceiling - span * gap + rounding, ceiling))


def gaffke_interval(
    values: ArrayLike, counts: ArrayLike, floor: float, ceiling: float, eta: float
) -> tuple[float, float]:
    """An interval for the mean of values from `floor` to `ceiling`. Each end fails with probability at most `eta`."""
    return -gaffke_upper(-floats(values), counts, -floor, eta), gaffke_upper(values, counts, ceiling, eta)


def _with_ceiling(values: ArrayLike, counts: ArrayLike, ceiling: float) -> tuple[Floats, Floats]:
    """The distinct values in rising order and their counts, with one more observation at the ceiling."""
    values = floats(values)
    counts = np.broadcast_to(floats(counts), values.shape)
    seen = counts > 0
    # A loss that was capped and then scaled can pass the ceiling by a rounding error.
    distinct, places = np.unique(np.minimum(np.append(values[seen], ceiling), ceiling), return_inverse=True)
    return distinct, floats(np.bincount(places, np.append(counts[seen], 1)))


def _quantile(depths: Floats, counts: Floats, eta: float, wide_enough: float) -> float:
    """The largest gap found whose tail, with the error of computing it, is at most `eta`."""
    target = math.log(eta)
    tilt, gap = _approximate_quantile(depths, counts, target)
    if gap > wide_enough:
        # Between the two, a gap is likely to pass at the first try and still serve.
        gap -= (gap - wide_enough) / 2
    safe = 0.0
    for attempt in range(20):
        log_tail, slope = _log_tail(gap - depths, counts, tilt / (1 + tilt * gap))
        # Rounding can keep the tail from settling, so each further attempt asks for less.
        tolerance = TOLERANCE * 2**attempt / 4
        if log_tail <= target:
            safe = max(safe, gap)
            if log_tail >= target - 2 * tolerance or safe > wide_enough:
                break
        # The tail is log-concave, so Newton's steps land on the safe side.
        gap = max(gap + (target - tolerance - log_tail) / slope, gap / 4)
    return safe


def _saddle_points(depths: Floats, counts: Floats, tilts: Floats) -> tuple[Floats, Floats]:
    """For each tilt, the gap whose saddle point is tilt / (1 + tilt x gap), and its approximate log tail."""
    scaled = tilts[:, None] * depths
    shrunk = 1 / (1 + scaled)
    rise = (1 + (scaled * shrunk) @ counts) / (shrunk @ counts)
    curvature = 1 + ((rise[:, None] - scaled) * shrunk) ** 2 @ counts
    log_peak = counts.sum() * np.log1p(rise) - np.log1p(scaled) @ counts
    return rise / tilts, log_peak - np.log(2 * np.pi * curvature) / 2


def _approximate_quantile(depths: Floats, counts: Floats, target: float) -> tuple[float, float]:
    """The tilt and the gap at which the saddle-point approximation of the log tail is `target`."""
    low, high = LOG_TILTS
    for _ in range(3):
        grid = low + (high - low) / 15 * np.arange(16.0)
        log_tails = _saddle_points(depths, counts, np.exp(grid))[1]
        past = min(max(int(np.count_nonzero(log_tails > target)), 1), len(grid) - 1)
        low, high = grid[past - 1 : past + 1]
    tilt = np.exp(np.interp([-target], -log_tails, grid))
    return float(tilt[0]), float(_saddle_points(depths, counts, tilt)[0][0])


def _log_tail(heights: Floats, counts: Floats, crossing: float) -> tuple[float, float]:
    """The log of the chance that the sum of height x Gamma(count) is positive, rounded up, and its slope in the gap."""
    log_peak = -float(np.log1p(-crossing * heights) @ counts)
    rates = crossing * heights / (1 - crossing * heights)
    # On an upright contour the integrand can oscillate for millions of turns. Leaning one way or the other damps it.
    error, area, moment = _integrate(rates, counts, LEAN)
    if not error <= TOLERANCE * area:
        error, area, moment = min((error, area, moment), _integrate(rates, counts, -LEAN))
    if not error < area:
        return log_peak, crossing * float(counts.sum())  # Chernoff's bound
    return log_peak + math.log(area + error), crossing * (float(counts.sum()) - 1) * abs(moment) / area


def _integrate(rates: Floats, counts: Floats, lean: float) -> tuple[float, float, float]:
    """An error estimate and the integrals of M(s) / s and M(s), along a hyperbola, by the trapezoid rule.

    M and s are in units of their values at the crossing. The error is the change from taking steps twice as long,
    which is far more than the true error, plus the size of the integrand where the contour ends.
    """
    width = 1 / math.sqrt(1 + rates**2 @ counts)
    area = coarse = moment = 0.0
    for stretch in STRETCHES:
        sinh, cosh = np.sinh(stretch), np.cosh(stretch)
        shift = width * (lean * (cosh - 1) + 1j * sinh)
        # NumPy's complex log1p loses the small real parts that large counts magnify.
        across, up = np.outer(-shift.real, rates), np.outer(shift.imag, rates)
        log_size = np.log1p(across * (2 + across) + up * up) @ counts / -2
        phase = np.arctan2(up, 1 + across) @ counts
        terms = np.exp(np.minimum(log_size, 100) + 1j * phase) * (lean * sinh + 1j * cosh) / (1 + shift)
        terms[stretch == 0] /= 2
        sizes = np.abs(terms)
        ended = np.logical_or.accumulate(sizes < NEGLIGIBLE)
        terms[ended] = 0
        area += terms.imag.sum()
        coarse += 2 * terms.imag[::2].sum()
        moment += (terms @ (1 + shift)).imag
        if ended[-1]:
            break
    remainder = NEGLIGIBLE if ended[-1] else sizes[-1]
    scale = width * STEP / math.pi
    return scale * (abs(area - coarse) + remainder / STEP), scale * area, scale * moment
