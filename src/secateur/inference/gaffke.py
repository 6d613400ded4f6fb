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
MOST_VALUES = 128  # more distinct values than this are condensed
BINS = 24  # of equal width, and as many again with equal numbers of distinct values
CONDENSING_ALLOWANCE = 0.002  # of the margin; many times what condensing has been seen to move it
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
    if len(values) == 1 or eta < SMALLEST_ETA or math.isinf(ceiling):
        return float(ceiling)
    eta = min(eta, 0.5)
    span = ceiling - values[0]
    depths = (ceiling - values) / span
    if len(values) == 2:
        gap = float(special.betaincinv(counts[0], counts[1], eta))
    elif len(values) <= MOST_VALUES:
        gap = _quantile(depths, counts, eta)
    else:
        gap = _quantile(*_condensed(depths, counts), eta)
        mean_depth = depths @ counts / (counts.sum() - 1)
        gap -= CONDENSING_ALLOWANCE * abs(mean_depth - gap)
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


def _condensed(depths: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Replace each bin of the falling depths by two, one of them the bin's least, with the same mean and variance.

    Of all laws with those moments this one has the largest moment generating function, as in Bennett's inequality.
    Rounding to a grid would move the mean, and need about as many points as there are rows to move it little enough.
    """
    by_width = np.searchsorted(-depths, np.linspace(-1, 0, BINS + 1))
    by_rank = np.arange(BINS) * len(depths) // BINS
    starts = np.union1d(by_width, by_rank)
    sizes = np.diff(starts, append=len(depths))
    least = depths[starts + sizes - 1]
    excess = depths - np.repeat(least, sizes)
    total, first, second = (np.add.reduceat(counts * excess**power, starts) for power in range(3))
    spread = second > 0
    distance = second[spread] / first[spread]
    moved = first[spread] / distance
    total[spread] -= moved
    return np.append(least, least[spread] + distance), np.append(np.maximum(total, 0), moved)


def _quantile(depths: Floats, counts: Floats, eta: float) -> float:
    """The largest gap found whose tail, with the error of computing it, is at most `eta`."""
    target = math.log(eta)
    tilt, gap = _approximate_quantile(depths, counts, target)
    safe = 0.0
    for attempt in range(20):
        log_tail, slope = _log_tail(gap - depths, counts, tilt / (1 + tilt * gap))
        # Rounding can keep the tail from settling, so each further attempt asks for less.
        tolerance = TOLERANCE * 2**attempt / 4
        if log_tail <= target:
            safe = max(safe, gap)
            if log_tail >= target - 2 * tolerance:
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
