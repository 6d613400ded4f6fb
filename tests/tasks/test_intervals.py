import numpy as np
import pytest
from scipy import optimize, stats

from secateur.inference.intervals import clopper_pearson_interval, garwood_interval
from secateur.tasks.intervals import (
    t_interval,
    tweedie_dispersion,
    tweedie_interval,
)


def floats(*values):
    return [np.array([float(value)]) for value in values]


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (0, 30), (5, 7), (30, 30), (412, 100_000)])
def test_binomial(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(0.9, "exact")
    assert np.ravel(clopper_pearson_interval(*floats(hits, n), 0.05)) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("events", [0, 1, 10, 5000])
def test_poisson_ends_leave_the_stated_chance(events):
    lower, upper = np.ravel(garwood_interval(*floats(events, 20), 0.025))
    assert stats.poisson.cdf(events, 20 * upper) == pytest.approx(0.025)
    assert stats.poisson.sf(events - 1, 20 * lower) == pytest.approx(0.025) if events else lower == 0


def test_t():
    values = np.array([3.0, 1, 4, 1, 5, 9])
    found = t_interval(*floats(values.mean(), values.var(), 6), 0.025)
    assert np.ravel(found) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_gamma_ends_are_those_of_the_likelihood():
    values, dispersion = np.array([3.0, 1, 4, 1, 5, 9]), 0.5

    def excess(mean):
        best, own = (stats.gamma.logpdf(values, 1 / dispersion, scale=x * dispersion) for x in (values.mean(), mean))
        return 2 * (best - own).sum() - stats.t.ppf(0.975, 5) ** 2

    expected = optimize.brentq(excess, 0.1, values.mean()), optimize.brentq(excess, values.mean(), 100)
    assert np.ravel(tweedie_interval(*floats(values.mean(), 6, dispersion, 6), 2.0, 0.025)) == pytest.approx(expected)


@pytest.mark.parametrize("power", [1.2, 1.5, 1.8, 2.0])
@pytest.mark.parametrize(("claims", "rows"), [(0.05, 1000), (1, 30), (20, 8), (2000, 50)])
def test_tweedie_coverage_with_uneven_exposures(power, claims, rows):
    random, trials, rise = np.random.default_rng(0), 1500, 2 - power
    exposure = random.uniform(0.1, 1.9, (trials, rows))
    if power == 2:
        rates = random.gamma(max(claims, 1) * exposure, 1 / max(claims, 1)) / exposure
    else:
        shape = rise / (power - 1)
        rates = random.gamma(random.poisson(claims * exposure) * shape, 1 / (claims * shape)) / exposure
    mass = exposure.sum(axis=1)
    mean, count = (exposure * rates).sum(axis=1) / mass, np.full(trials, float(rows))
    if power == 2:
        deviance = 2 * (exposure * np.log(mean[:, None] / rates)).sum(axis=1)
    else:
        deviance = 2 * (mass * mean**rise - (exposure * rates**rise).sum(axis=1)) / (rise * (power - 1))
    dispersion = tweedie_dispersion(mean, mass, deviance, count, power)
    lower, upper = tweedie_interval(mean, mass, dispersion, count, power, 0.025)
    assert 0.93 < np.mean((lower <= 1) & (upper >= 1)) < 0.98
