"""A bound and an alarm that may be looked at after every period. Losses are scaled to lie from 0 to 1.

Each takes the periods in order, and gives a figure for each that rests only on the periods up to it.
"""

import numpy as np

from secateur.kernels.jit import Floats
from secateur.selection.bounds import bernstein_slack

# The Bernstein mixture has ten terms at this size. Were it to gain terms with the rows, it would be no martingale.
MIXTURE_ROWS = 4**8
BETS = 2.0 ** (1 - np.arange(10))
LARGEST_LOG = 700.0  # of a float


def running_bounds(units: Floats, totals: Floats, squares: Floats, centre: float, delta: float) -> Floats:
    """With probability 1 - `delta`, after every period the mean expected loss of the units so far is under its bound.

    `centre` is a guess at the loss, under 1, that was made before any of them was seen.

    >>> running_bounds(np.array([500.0]), np.array([55.0]), np.array([55.0]), 0.11, 0.05).round(5).tolist()
    [0.15902]
    """
    n = units.cumsum()
    total = totals.cumsum()
    reach = 1 - centre
    variance_sum = (squares.cumsum() - 2 * centre * total + n * centre**2) / reach**2
    bounds: Floats = np.minimum((total + reach * bernstein_slack(variance_sum, MIXTURE_ROWS, delta)) / n, 1)
    return bounds


def evidence_of_excess(units: Floats, totals: Floats, limit: float) -> Floats:
    """Evidence that the expected loss has risen above `limit`. If it never does, this reaches 1 / p with chance p.

    Each period starts new bets on a rise, with stakes that add up to 1 over all time. So a good past cannot hide a
    bad present, as it does in an average.
    """
    capital = np.full(len(BETS), -np.inf)  # as logarithms
    evidence = np.empty(len(units))
    for place, (n, total) in enumerate(zip(units, totals, strict=True)):
        stake = 12 / ((place + 12) * (place + 13))
        capital = np.logaddexp(capital, np.log(stake)) + BETS * total - n * np.log1p(limit * np.expm1(BETS))
        evidence[place] = np.exp(np.minimum(capital, LARGEST_LOG)).mean()
    return evidence
