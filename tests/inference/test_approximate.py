"""The approximate interval, on laws whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from secateur.inference.approximate import RatioSums, ratio_interval, residual_sums
from tests.inference.laws import LAWS, simulate


def sums_of(*leaves):
    """From each leaf's values, every one a unit of mass 1."""
    leaves = [np.asarray(values, float) for values in leaves]
    powers = np.array([[(values**power).sum() for values in leaves] for power in range(4)])
    squares, cubes = residual_sums(powers[1], powers[0], powers[2::-1], powers[::-1])
    nonzero = np.array([np.count_nonzero(values) for values in leaves])
    return RatioSums(powers[1], powers[0], powers[0], squares, cubes, nonzero)


@pytest.mark.parametrize("sizes", [[1000], [600, 300, 100], [125] * 8])
def test_heavy_tailed_claims_are_covered_where_students_interval_fails(sizes):
    result = simulate("log-normal, sigma 1.6", sizes, 600)
    assert result["shown"] == 1
    assert result["coverage"] >= 0.95 > result["student"]


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.slow
def test_every_law_is_covered_in_uneven_leaves(name):
    assert simulate(name, [700, 250, 40, 10], 400)["coverage"] >= 0.95 - 2 * np.sqrt(0.05 * 0.95 / 400)


@pytest.mark.parametrize("name", ["normal", "normal, mean 10"])
def test_normal_values_cost_almost_no_width(name):
    assert simulate(name, [125] * 8, 200)["width"] < 1.03


def test_symmetric_values_give_students_interval():
    values = np.linspace(-3, 5, 150)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.99)
    assert np.ravel(ratio_interval(sums_of(values), 0.005, nonnegative=False)) == pytest.approx(expected)


def test_residual_sums_match_the_residuals():
    y, m = np.random.default_rng(0).lognormal(size=(2, 50))
    residuals = y - m * y.sum() / m.sum()
    second, third = ([(y ** (order - k) * m**k).sum() for k in range(order + 1)] for order in (2, 3))
    assert residual_sums(y.sum(), m.sum(), second, third) == pytest.approx([(residuals**2).sum(), (residuals**3).sum()])


def test_no_event_at_all_gives_a_little_more_than_the_poisson_bound():
    lower, upper = ratio_interval(sums_of(np.zeros(400)), 0.025, nonnegative=True, event_size=1)
    assert lower == 0
    assert 1 < upper * 400 / -np.log(0.025) < 1.1


def test_a_leaf_with_no_claim_borrows_the_size_of_the_others():
    claims = np.repeat([0, 700], [4940, 60])
    lower, upper = ratio_interval(sums_of(claims, np.zeros(200)), 0.025, nonnegative=True)
    assert lower[1] == 0
    assert 1 < upper[1] * 200 / (-700 * np.log(0.025)) < 2.5


def test_a_leaf_of_small_values_is_not_widened_by_one_of_huge_values():
    cheap, dear = np.random.default_rng(0).exponential(size=(2, 300))
    alike, unlike = (ratio_interval(sums_of(cheap, dear * scale), 0.025, nonnegative=True) for scale in (1, 1e6))
    assert unlike[1][0] == pytest.approx(alike[1][0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("leaves", "shown"),
    [
        ([np.arange(99)], [False]),
        ([np.arange(300), np.arange(5), np.arange(4), []], [True, True, False, False]),
        ([np.arange(60), np.arange(45), np.arange(10)], [True, False, False]),
        ([np.arange(300), np.full(300, 0.1)], [True, False]),
        ([np.repeat([0, 9], [5000, 49])], [False]),
        ([np.zeros(300)], [False]),
    ],
)
def test_rows_too_few_or_too_alike_get_no_interval(leaves, shown):
    for end in ratio_interval(sums_of(*leaves), 0.025, nonnegative=True):
        assert np.isfinite(end).tolist() == shown
