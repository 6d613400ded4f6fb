"""Gaffke's bound against exact formulas, simulation and enumeration."""

from fractions import Fraction
from math import comb, factorial, prod

import numpy as np
import pytest
from scipy import integrate, stats

from secateur.inference import gaffke
from secateur.inference.gaffke import bin_sums, binned_upper, gaffke_interval, gaffke_upper

ETAS = [0.5, 0.025, 1e-6, 1e-15]


def exact_tail(knots, point):
    """The chance that a flat Dirichlet average of distinct knots exceeds a point, as a divided difference."""
    knots, point = [Fraction(knot) for knot in knots], Fraction(point)
    return sum(
        (knot - point) ** (len(knots) - 1) / prod(knot - other for other in knots if other != knot)
        for knot in knots
        if knot > point
    )


def three_point_tail(losses, zeros, gains, point):
    """The same for -1, 0 and 1 with so many of each, by integrating over the share of the ends that falls on 1."""
    ends, split = stats.beta(losses + gains, zeros), stats.beta(gains, losses)

    def density(share):
        lead = 2 * share - 1
        if point > 0:
            return split.pdf(share) * ends.sf(point / lead)
        return split.pdf(share) * ends.cdf(point / lead)

    edges = np.linspace(0.5, float(point > 0), 9)
    area = sum(abs(integrate.quad(density, *edges[i : i + 2], epsabs=0, epsrel=1e-9)[0]) for i in range(8))
    return area if point > 0 else area + split.sf(0.5)


def test_known_values():
    assert gaffke_upper([0, 1, 5], [85, 10, 5], 5, 0.025) == pytest.approx(0.662880, abs=1e-6)
    assert gaffke_upper([-1, 0, 1], [6, 90, 4], 1, 0.025) == pytest.approx(0.054594, abs=1e-6)


@pytest.mark.parametrize("eta", ETAS)
@pytest.mark.parametrize(("errors", "n"), [(0, 1), (1, 2), (0, 100), (7, 50), (0, 1e9), (3, 1e9), (3e8, 1e9)])
def test_zeros_and_ones_give_clopper_pearson(errors, n, eta):
    expected = stats.beta(errors + 1, n - errors).isf(eta)
    assert gaffke_upper([0, 1], [n - errors, errors], 1, eta) == pytest.approx(expected, rel=1e-6)
    # A third value that is all but zero takes the general route.
    general = gaffke_upper([0, 1e-15, 1], [(n - errors) / 2, (n - errors) / 2, errors], 1, eta)
    assert expected <= general <= expected * (1 + 1e-4)


@pytest.mark.parametrize("eta", ETAS)
@pytest.mark.parametrize("n", [2, 3, 6, 25])
def test_the_exact_tail_is_just_under_eta(n, eta):
    rng = np.random.default_rng(n)
    for values in (rng.random(n), rng.random(n) ** 8, 1 - rng.random(n) ** 3, -rng.lognormal(0, 3, n)):
        tail = exact_tail([*values, 1], gaffke_upper(values, 1, 1, eta))
        assert eta * (1 - 1e-4) <= tail <= eta


@pytest.mark.parametrize("eta", [0.025, 1e-15])
@pytest.mark.parametrize("counts", [(100, 1e9, 0), (9, 1e9, 0), (1, 1e9, 1), (3, 1e5, 40), (400, 1e6, 2), (20, 5, 1)])
def test_two_trees_that_rarely_differ(counts, eta):
    bound = gaffke_upper([-1, 0, 1], counts, 1, eta)
    assert 0.999 * eta <= three_point_tail(counts[0], counts[1], counts[2] + 1, bound) <= eta


def test_against_simulated_dirichlet_averages():
    values, counts = np.array([0, 0.3, 2, 7, 10]), np.array([200, 40, 9, 2, 0])
    averages = np.random.default_rng(0).dirichlet(counts + (values == 10), 400_000) @ values
    for eta in (0.3, 0.05, 0.005):
        share = (averages > gaffke_upper(values, counts, 10, eta)).mean()
        assert share == pytest.approx(eta, abs=4 * np.sqrt(eta / len(averages)))


@pytest.mark.parametrize("n", [3, 10, 25])
@pytest.mark.parametrize("middle", [0.1, 0.6])
def test_every_three_point_law_is_covered(n, middle):
    values = np.array([0, middle, 1])
    samples = np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)])
    bounds = np.array([gaffke_upper(values, sample, 1, 0.05) for sample in samples])
    ways = np.array([factorial(n) / prod(map(factorial, sample)) for sample in samples])
    laws = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 60
    chances = ways * (laws[:, None] ** samples).prod(axis=2)
    misses = (chances * (bounds < (laws @ values)[:, None])).sum(axis=1)
    assert len(samples) == comb(n + 2, 2)
    assert 0.04 < misses.max() <= 0.05


@pytest.mark.parametrize("eta", [0.025, 1e-15])
@pytest.mark.parametrize("n", [150, 3000])
def test_binning_many_values_costs_a_little_and_never_gains(n, eta, monkeypatch):
    rng = np.random.default_rng(n)
    samples = [
        rng.random(n),
        np.minimum(rng.normal(size=n) ** 2 / 9, 1),
        np.minimum(rng.lognormal(0, 2.5, n) / 1e4, 1),
        1 - rng.lognormal(0, 2.5, n),
        np.append(rng.random(n), -1e4),
    ]
    condensed = [gaffke_upper(sample, 1, 1, eta) for sample in samples]
    monkeypatch.setattr(gaffke, "MOST_VALUES", np.inf)
    for sample, bound in zip(samples, condensed, strict=True):
        full = gaffke_upper(sample, 1, 1, eta)
        assert 0 <= (bound - full) / (full - sample.mean()) < 0.04
        assert full <= gaffke.moment_upper(sample.mean(), sample.var(), len(sample), 1, eta)


def test_degenerate_samples():
    assert gaffke_upper([], [], 3, 0.05) == 3
    assert gaffke_upper([1, 2], [0, 0], 3, 0.05) == 3
    assert gaffke_upper([3, 3 + 1e-15], [5, 1], 3, 0.05) == 3
    assert gaffke_upper([1, 2], 1, 3, 0) == 3
    assert gaffke_upper([1, 2], 1, np.inf, 0.05) == np.inf
    assert gaffke_upper([1], [1], 3, 0.05) == pytest.approx(2.9)
    assert gaffke_upper([1, 1], [4, 6], 3, 0.05) == pytest.approx(3 - 2 * 0.05**0.1)
    assert gaffke_upper([1, 2], 1, 3, 1e-300) == 3


def test_the_interval_bounds_both_sides():
    expected = stats.binomtest(30, 200).proportion_ci(0.995)
    assert gaffke_interval([2, 3], [170, 30], 2, 3, 0.0025) == pytest.approx((2 + expected.low, 2 + expected.high))
    assert gaffke_interval([], [], 2, 3, 0.0025) == (2, 3)


@pytest.mark.parametrize("seed", range(10))
def test_a_search_that_stops_early_gives_a_valid_bound_and_the_same_maximum(seed):
    random = np.random.default_rng(seed)
    values = np.minimum(random.lognormal(0, 1, 3000), 30)
    sums = bin_sums(values, np.ones(3000), values.mean(), values.std())
    least = binned_upper(sums, values.mean(), 30, 0.001)
    for enough in least + (least - values.mean()) * np.array([-2, -0.1, -1e-4, 1e-4, 0.1, 2]):
        found = binned_upper(sums, values.mean(), 30, 0.001, enough)
        assert found >= least - 1e-7
        assert max(found, enough) == pytest.approx(max(least, enough), abs=1e-7)
    assert found > least + 1e-3
