"""Comparing how two samples are spread over the same bins."""

import numpy as np

from secateur.inference.arrays import Floats

LEAST_EXPECTED = 5


def psi_terms(then: Floats, now: Floats, rows_then: float, rows_now: float) -> Floats:
    """Each bin's term of the population stability index, (now - then) ln(now / then), from two samples' shares.

    A bin that is empty in one sample counts there as half a row, or as the other's share if that is less.
    """
    before = np.where(then > 0, then, np.minimum(0.5 / rows_then, now))
    after = np.where(now > 0, now, np.minimum(0.5 / rows_now, then))
    ratios = np.divide(after, before, out=np.ones(len(then)), where=before > 0)
    terms: Floats = (after - before) * np.log(ratios)
    return terms


def _pool_starts(expected: Floats) -> list[int]:
    """Where each run of neighbouring bins begins, so that every run expects enough rows for a chi-squared test."""
    starts = [0]
    gathered = 0.0
    for place, own in enumerate(expected.tolist()):
        gathered += own
        if gathered >= LEAST_EXPECTED:
            starts.append(place + 1)
            gathered = 0.0
    return starts[:-1]  # what is left over joins the last run


def homogeneity_p_value(then: Floats, now: Floats, units_then: float, units_now: float, excused: float = 0.0) -> float:
    """The chance of shares so unlike, in samples of so many independent units from one population.

    A share `excused` of the new sample may have moved for other reasons, and is first moved back.
    """
    from scipy.special import chdtrc, rel_entr

    moved = np.abs(now - then).sum() / 2
    if moved <= excused:
        return 1.0
    now = now + (then - now) * excused / moved
    units = np.array([[units_then], [units_now]])
    observed = units * np.array([then, now])
    starts = _pool_starts(observed.sum(axis=0) * units.min() / units.sum())
    if len(starts) < 2:
        return 1.0
    observed = np.add.reduceat(observed, starts, axis=1)
    expected = observed.sum(axis=0) * units / units.sum()
    # Far in the tail, Pearson's statistic overstates a small bin's excess, and the likelihood ratio its shortfall.
    pearson = ((observed - expected) ** 2 / expected).sum()
    likelihood_ratio = 2 * rel_entr(observed, expected).sum()
    return float(chdtrc(len(starts) - 1, max(min(pearson, likelihood_ratio), 0)))
