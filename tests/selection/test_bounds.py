import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from secateur.errors import InputError
from secateur.selection import bounds

ETA = 0.00125


def rounded(values):
    return np.round(values, 6).tolist()


def test_known_values():
    assert rounded(bounds.clopper_pearson([100, 0, 1000], 1000, ETA)) == [0.131793, 0.006662, 1]
    assert rounded(bounds.kl_upper(0.1, 1000, ETA)) == 0.138211
    variance_sum = (20 - 2 * 0.1 * 100 + 1000 * 0.1**2) / 0.9**2
    assert rounded(0.1 + 0.9 * bounds.bernstein_slack(variance_sum, 1000, ETA) / 1000) == 0.117948
    assert rounded(bounds.exact_pair([12, 0, 5], [30, 0, 65], 1000, ETA)) == [0.020244, 0.008260, 0]
    assert rounded(bounds.bernstein_slack(30, 1000, ETA)) == 28.072768
    assert rounded(bounds.bernstein_pair(-6, 30, 1000, ETA, 1)) == 0.022073
    assert rounded(bounds.bernstein_pair(-60, 3000, 1000, ETA, 10) / 10) == 0.022073


def test_known_hoeffding_values():
    allowances = [math.log(40), 4.2, math.log(100)]
    terms = [0.23, 0.21, 0.19] + 2 * bounds.hoeffding_epsilons(allowances, 1000, 1)
    assert rounded(terms) == [0.351472, 0.339615, 0.325723]
    assert rounded(bounds.hoeffding_confidence(allowances)) == 0.9981
    uniform = bounds.hoeffding_allowances(bounds.budget("uniform", range(20, 0, -1)), 0.05)
    assert rounded(bounds.hoeffding_epsilons(uniform, 1000, 1)) == [0.057813] * 20
    assert bounds.hoeffding_confidence(uniform) == pytest.approx(0.95)


@pytest.mark.parametrize(("trees", "positives"), [(1, 59), (20, 117)])
def test_positives_needed_to_certify_five_percent(trees, positives):
    too_few, enough = bounds.clopper_pearson(0, [positives - 1, positives], 0.05 / trees)
    assert enough <= 0.05 < too_few


@pytest.mark.parametrize("n", [1, 7, 300, 20_000])
@pytest.mark.parametrize("eta", [0.7, 0.05, 1e-4, 1e-12])
def test_single_bounds_solve_their_equations_and_are_ordered(n, eta):
    errors = np.unique(np.linspace(0, n - 1, 200).astype(int))
    exact, chernoff = bounds.clopper_pearson(errors, n, eta), bounds.kl_upper(errors / n, n, eta)
    inner = exact < 1 - 1e-9
    assert stats.binom.cdf(errors, n, exact)[inner] == pytest.approx(eta, rel=1e-5)
    assert np.all(exact <= chernoff + 1e-14)
    assert np.all(chernoff <= errors / n + math.sqrt(-math.log(eta) / (2 * n)))
    assert np.all(exact <= bounds._clopper_pearson_ceiling(errors, n, eta))


def test_kl_lower_solves_its_equation():
    lower = float(bounds.kl_lower(0.3, 500, 0.01))
    assert lower < 0.3
    assert 500 * stats.entropy([0.3, 0.7], [lower, 1 - lower]) == pytest.approx(math.log(100))


def test_slack_equals_a_root_finder_with_every_argument_broadcast():
    def solve(variance_sum, n, eta):
        u = 8 / 2 ** np.arange(math.ceil(math.log2(n) / 2) + 2)
        lam, penalty = u / (1 + u), (np.log(1 + u) - u / (1 + u)) * variance_sum
        return optimize.brentq(lambda t: special.logsumexp(lam * t - penalty, b=eta / len(u)), 0, 1e8)

    grid = np.ix_([0, 0.3, 50, 1e6], [1, 16, 17, 10**6], [0.5, 1e-3, 1e-15])
    assert bounds.bernstein_slack(*grid) == pytest.approx(np.vectorize(solve)(*grid), rel=1e-10)


@pytest.mark.filterwarnings("error")
def test_no_budget_gives_the_trivial_bound():
    assert bounds.clopper_pearson(3, 10, 0) == bounds.kl_upper(0.3, 10, 0) == 1
    assert bounds.bernstein_slack(3, 10, 0) == bounds.hoeffding_allowances(0, 0.05) == np.inf


@pytest.mark.parametrize("n", [20, 100])
def test_pair_coverage_by_enumeration(n):
    differing, worse = np.tril_indices(n + 1)
    exact = bounds.exact_pair(worse, differing, n, 0.05)
    mixture = bounds.bernstein_pair(2 * worse - differing, differing, n, 0.05, 1)
    misses = []
    for share in np.linspace(0.02, 1, 15):
        for theta in np.linspace(0, 1, 21):
            chance = stats.binom.pmf(differing, n, share) * stats.binom.pmf(worse, differing, theta)
            truth = share * (2 * theta - 1)
            misses.append([chance[limit < truth].sum() for limit in (exact, mixture, exact / 2, mixture / 2)])
    worst = np.max(misses, axis=0)
    assert worst[:2].max() <= 0.05 < worst[2:].min()


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_screened_maxima_equal_the_plain_ones(seed):
    random = np.random.default_rng(seed)
    n, eta = int(10 ** random.uniform(0.5, 6)), 10 ** random.uniform(-9, -0.1)
    differing = random.integers(0, max(2, n * random.random() ** 3), 2000)
    worse = random.binomial(differing, random.choice([0.1, 0.45, 0.5, 0.9]))
    plain = bounds.exact_pair(worse, differing, n, eta).max()
    assert bounds.largest_exact_pair(worse, differing, n, eta) == pytest.approx(plain, rel=1e-12)
    # Sums that cancel the slack make every pair a near tie, the hardest case for a screen.
    s2 = 9.0 * differing
    for s1 in (
        3.0 * (2 * worse - differing),
        1 + random.random(2000) / 1e3 - 3 * bounds.bernstein_slack(differing, n, eta),
    ):
        plain = max(0, bounds.bernstein_pair(s1, s2, n, eta, 3).max())
        assert bounds.largest_bernstein_pair(s1, s2, n, eta, 3) == pytest.approx(plain, rel=1e-9)


def test_maxima_are_never_negative():
    assert bounds.largest_exact_pair([], [], 9, ETA) == bounds.largest_exact_pair([5], [65], 1000, ETA) == 0
    assert bounds.largest_bernstein_pair([], [], 9, ETA, 1) == 0
    assert bounds.largest_bernstein_pair([-500], [500], 1000, ETA, 1) == 0


def test_budgets():
    leaves = np.arange(12, 0, -1)
    grid = bounds.budget("grid", leaves)
    assert leaves[grid > 0].tolist() == [12, 9, 7, 5, 4, 3, 2, 1]
    assert set(grid) == {0, 1 / 8}
    assert bounds.budget("complexity", [2, 1]) == pytest.approx([0.2, 0.8])
    assert bounds.budget("grid", [1]).tolist() == [1]
    with pytest.raises(InputError, match="'grid'"):
        bounds.budget("gird", [1])
