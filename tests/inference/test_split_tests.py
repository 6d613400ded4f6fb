"""The tests of a split against exact tails, SciPy, and simulations in which the two sides are alike."""

from itertools import combinations, product
from math import comb, log

import numpy as np
import pytest
from scipy import stats

from secateur.inference.split_tests import fisher_log_p, log_rank_log_p, means_log_p, poisson_log_p, rank_sum_log_p

pytestmark = pytest.mark.filterwarnings("error")


def exact_fisher(hits_high, rows_high, hits_low, rows_low):
    hits = hits_high + hits_low
    ways = sum(comb(rows_high, k) * comb(rows_low, hits - k) for k in range(hits_high, min(hits, rows_high) + 1))
    return log(ways) - log(comb(rows_high + rows_low, hits))


def test_fisher_on_every_small_table_and_some_far_out():
    tables = [(a, a + b, c, c + d) for a, b, c, d in product(range(7), repeat=4)]
    tables += [(1900, 2000, 100, 2000), (1010, 2000, 990, 2000), (990, 2000, 1010, 2000), (5, 2000, 1900, 2000)]
    assert fisher_log_p(*np.transpose(tables)) == pytest.approx([exact_fisher(*table) for table in tables], abs=1e-9)


def test_fisher_on_a_billion_rows():
    z = 60_000 / np.sqrt(2 * 5e8 * 0.1 * 0.9)
    assert fisher_log_p(5e7 + 30_000, 5e8, 5e7 - 30_000, 5e8) == pytest.approx(stats.norm.logsf(z), abs=0.01)


def test_known_rank_sum():
    assert np.exp(rank_sum_log_p(sum(range(11, 21)), 10, 10)) == pytest.approx(0.000790, abs=5e-7)
    assert rank_sum_log_p([55, 0, 55], [10, 0, 10], [10, 10, 0]).tolist() == [0, 0, 0]


@pytest.mark.parametrize("values", [range(13), [0] * 9 + [1, 1, 2, 3], [0, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]])
@pytest.mark.parametrize("high", [1, 3, 6])
def test_the_rank_sum_bounds_the_permutation_tail(values, high):
    sums = np.array([sum(side) for side in combinations(stats.rankdata(values), high)])
    exact = (sums >= sums[:, None]).mean(axis=1)
    assert (np.exp(rank_sum_log_p(sums, high, 13 - high)) >= exact).all()


@pytest.mark.parametrize(("high", "low"), [(0, 0), (0, 4), (3, 0), (12, 20), (300, 100), (3000, 500)])
def test_poisson_against_whole_numbers(high, low):
    events = high + low
    exact = log(sum(comb(events, k) * 3 ** (events - k) for k in range(high, events + 1))) - events * log(4)
    assert exact - 1e-9 <= poisson_log_p(high, 2.5, low, 7.5) <= exact + 1e-4


def test_a_side_with_no_exposure_confirms_nothing():
    assert poisson_log_p([3, 3, 0], [0, 1, 0], 0, [1, 0, 0]).tolist() == [0, 0, 0]


def risk_tables(times, high):
    """For uncensored, untied times whose first `high` are the high side."""
    is_high = times.argsort(axis=-1) < high
    events = np.stack([is_high, ~is_high])
    at_risk = events[..., ::-1].cumsum(axis=-1)[..., ::-1]
    return events[0], at_risk[0], events[1], at_risk[1]


def test_log_rank_is_close_to_scipys_on_large_sides():
    times = np.random.default_rng(0).exponential(np.repeat([1, 1.15], 1000))
    expected = stats.logrank(times[:1000], times[1000:], alternative="greater").pvalue
    assert expected < 0.05
    assert log_rank_log_p(*risk_tables(times, 1000)) == pytest.approx(np.log(expected), rel=0.06)


@pytest.mark.parametrize("high", [3, 15, 50, 90])
@pytest.mark.slow
def test_log_rank_keeps_its_level(high):
    log_p = log_rank_log_p(*risk_tables(np.random.default_rng(high).random((20_000, 100)), high))
    assert (log_p <= np.log(0.005)).mean() <= 0.0065


def compare_means(high, low):
    sides = [(side.var(axis=-1) / side.shape[-1], side.shape[-1]) for side in (high, low)]
    return means_log_p(high.mean(axis=-1) - low.mean(axis=-1), *sides[0], *sides[1])


@pytest.mark.parametrize("spread", [0.3, 3])
def test_means_take_the_larger_of_welchs_and_students_p(spread):
    rng = np.random.default_rng(0)
    high, low = rng.normal(1.5, spread, 12), rng.normal(0, 1, 40)
    both = [stats.ttest_ind(high, low, equal_var=equal, alternative="greater").pvalue for equal in (True, False)]
    assert compare_means(high, low) == pytest.approx(np.log(max(both)))


@pytest.mark.parametrize("high", [10, 100, 190])
def test_means_keep_their_level_on_heavy_tails(high):
    values = np.random.default_rng(high).lognormal(0, 1.6, (20_000, 200))
    assert (compare_means(values[:, :high], values[:, high:]) <= np.log(0.005)).mean() <= 0.005


def test_means_of_too_few_or_equal_units_confirm_nothing():
    assert means_log_p([5, 5, 0], [0, 0, 0], [1, 0, 9], [1, 1, 0], 9).tolist() == [0, 0, 0]


def test_means_of_a_few_tied_values_get_the_permutation_p():
    assert compare_means(np.ones(2), np.zeros(3)) == pytest.approx(np.log(1 / 10))
