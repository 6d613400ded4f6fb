"""Intervals that hold at every sample size. Each end fails with probability at most `eta`.

Every function broadcasts over nodes. A node with no rows, or with an `eta` of 0, gets the whole range.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from secateur.inference.arrays import SMALLEST_ETA, Floats, Interval, Ints, broadcast


def clopper_pearson_interval(hits: ArrayLike, rows: ArrayLike, eta: ArrayLike) -> Interval:
    """Clopper and Pearson's interval for a share."""
    hits, rows, eta = broadcast(hits, rows, eta)
    misses = rows - hits
    eta = np.where(eta < SMALLEST_ETA, 0, eta)
    lower = np.where(hits > 0, special.betaincinv(hits, misses + 1, eta), 0.0)
    upper = np.where(misses > 0, special.betainccinv(hits + 1, misses, eta), 1.0)
    # SciPy gives NaN where its search for a quantile fails.
    return np.nan_to_num(lower, nan=0.0), np.nan_to_num(upper, nan=1.0)


def garwood_interval(events: ArrayLike, exposure: ArrayLike, eta: ArrayLike) -> Interval:
    """Garwood's interval for the rate of Poisson counts."""
    events, exposure, eta = broadcast(events, exposure, eta)
    exposed = exposure > 0
    divisor = np.where(exposed, exposure, 1)
    lower = np.where(exposed & (events > 0), special.gammaincinv(events, eta) / divisor, 0.0)
    return lower, np.where(exposed, special.gammainccinv(events + 1, eta) / divisor, np.inf)


def kl_interval(hits: ArrayLike, rows: ArrayLike, log_eta: ArrayLike) -> Interval:
    """Chernoff's interval for the mean probability of independent rows, which need not be alike.

    It takes the log of `eta`, because the share of a deep box can be too small for a double.
    """
    hits, rows, log_eta = broadcast(hits, rows, log_eta)
    return _kl_end(hits, rows, log_eta, 0.0), _kl_end(hits, rows, log_eta, 1.0)


def _kl_end(hits: Floats, rows: Floats, log_eta: Floats, limit: float) -> Floats:
    """The end of the interval on the side of `limit`, by bisection and rounded outward."""
    share = np.clip(hits / np.where(rows > 0, rows, 1), 0, 1)
    inner = share
    outer = np.full(share.shape, limit)
    for _ in range(60):
        middle = (inner + outer) / 2
        with np.errstate(invalid="ignore"):
            excluded = rows * (special.rel_entr(share, middle) + special.rel_entr(1 - share, 1 - middle)) > -log_eta
        inner = np.where(excluded, inner, middle)
        outer = np.where(excluded, middle, outer)
    return outer


def bounded_mean_interval(mean: ArrayLike, squares: ArrayLike, rows: ArrayLike, log_eta: ArrayLike) -> Interval:
    """An interval for the mean of values from 0 to 1, given their `squares` about their `mean`.

    Chernoff's bound and an empirical Bernstein bound both contain Gaffke's, which needs every value. So the tighter
    of the two holds at no extra price.
    """
    mean, squares, rows, log_eta = broadcast(mean, squares, rows, log_eta)
    lower, upper = kl_interval(mean * rows, rows, log_eta)
    lower = np.maximum(lower, 1 - _bernstein_upper(1 - mean, squares, rows, log_eta))
    return lower, np.minimum(upper, _bernstein_upper(mean, squares, rows, log_eta))


def _bernstein_upper(mean: Floats, squares: Floats, rows: Floats, log_eta: Floats) -> Floats:
    """A mean u that is excluded, by bisection.

    With z = (u - x) / (1 - u), Gaffke's tail is at most 1 / prod(1 + b z) for any b from 0 to 1. Fan's inequality,
    log(1 + b z) >= b z + z^2 (b + log(1 - b)), bounds that by the sums S of z and V of z^2; the best b is S / (S + V).
    """
    inner = mean
    outer = np.ones(mean.shape)
    for _ in range(60):
        middle = (inner + outer) / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            total = rows * (middle - mean) / (1 - middle)
            total_squares = (squares + rows * (middle - mean) ** 2) / (1 - middle) ** 2
            excluded = total - total_squares * np.log1p(total / total_squares) > -log_eta
        inner = np.where(excluded, inner, middle)
        outer = np.where(excluded, middle, outer)
    return outer


def median_ranks(rows: ArrayLike, eta: ArrayLike) -> tuple[Ints, Ints]:
    """The ranks, counted from 1, of the two values between which the median lies.

    Ranks of 0 and `rows` + 1 stand for infinite ends: there are too few rows.

    >>> [int(rank) for rank in median_ranks(100, 0.0025)]
    [36, 65]
    """
    rows, eta = broadcast(rows, eta)
    safe = np.zeros(rows.shape)
    unsafe = np.floor((rows + 1) / 2) + 1
    while (unsafe - safe > 1).any():
        rank = np.floor((safe + unsafe) / 2)
        # This is the chance that fewer than `rank` rows fall under the median. It can underflow to 0.
        holds = (special.betainc(rows - rank + 1, rank, 0.5) <= eta) & (eta > 0)
        safe = np.where(holds, rank, safe)
        unsafe = np.where(holds, unsafe, rank)
    return safe.astype(np.int64), (rows + 1 - safe).astype(np.int64)
