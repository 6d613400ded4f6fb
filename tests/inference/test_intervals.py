"""The exact intervals against their defining tails."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy import stats

from secateur.inference.intervals import clopper_pearson_interval, garwood_interval, kl_interval, median_ranks

pytestmark = pytest.mark.filterwarnings("error")


def test_known_values():
    assert clopper_pearson_interval(30, 200, 0.0025) == pytest.approx((0.08720, 0.23299), abs=5e-6)
    assert garwood_interval(12, 80, 0.0025) == pytest.approx((0.05653, 0.31768), abs=5e-6)
    assert kl_interval(80, 400, np.log(0.05 / 990 / 12)) == pytest.approx((0.11376, 0.31051), abs=5e-6)


def test_each_node_has_its_own_tail():
    hits, rows, eta = np.array([1, 30, 7]), np.array([9, 200, 10**9]), np.array([0.1, 1e-15, 1e-4])
    lower, upper = clopper_pearson_interval(hits, rows, eta)
    assert stats.binom.sf(hits - 1, rows, lower) / eta == pytest.approx(1)
    assert stats.binom.cdf(hits, rows, upper) / eta == pytest.approx(1)
    lower, upper = garwood_interval(hits, rows, eta)
    assert stats.poisson.sf(hits - 1, rows * lower) / eta == pytest.approx(1)
    assert stats.poisson.cdf(hits, rows * upper) / eta == pytest.approx(1)


def test_no_rows_or_no_share_give_the_whole_range():
    hits, rows = [0, 3], [0, 10]
    assert np.array_equal(clopper_pearson_interval(hits, rows, [0.1, 0]), [[0, 0], [1, 1]])
    assert np.array_equal(clopper_pearson_interval(30, 200, 1e-300), [0, 1])
    assert np.array_equal(garwood_interval(hits, rows, [0.1, 0]), [[0, 0], [np.inf, np.inf]])
    assert np.array_equal(kl_interval(hits, rows, [-2, -np.inf]), [[0, 0], [1, 1]])
    assert np.array_equal(median_ranks([0, 5000], [0.1, 0]), [[0, 0], [1, 5001]])


def test_chernoffs_interval_holds_the_exact_one_and_takes_tiny_tails():
    hits = np.arange(41)
    lower, upper = kl_interval(hits, 40, np.log(0.01))
    exact_lower, exact_upper = clopper_pearson_interval(hits, 40, 0.01)
    assert (lower <= exact_lower + 1e-15).all() and (upper >= exact_upper - 1e-15).all()
    assert kl_interval(0, 1e6, -5000) == pytest.approx((0, -np.expm1(-5000 / 1e6)))


@pytest.mark.parametrize("eta", [0.4, 0.025, 1e-9])
def test_median_ranks_against_fractions(eta):
    lower, upper = median_ranks(np.arange(80), eta)
    for rows in range(80):
        tails = np.cumsum([Fraction(comb(rows, below), 2**rows) for below in range(rows + 1)])
        rank = sum(tails <= Fraction(eta))
        assert (lower[rows], upper[rows]) == (rank, rows + 1 - rank)
