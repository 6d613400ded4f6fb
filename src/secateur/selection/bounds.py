"""Concentration inequalities as pure functions that broadcast over arrays.

`n` counts independent observations and `eta` is the probability with which one bound may fail.
Callers validate their inputs. scipy.special is slow to import, so it loads on first use.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from secateur.errors import check_choice
from secateur.inference.arrays import Floats, floats

BUDGETS = ("grid", "uniform", "complexity")  # those that depend on the sizes alone
GRID_GROWTH = 1.25
# How a pair's eta is shared between how often two trees differ and which of them is then wrong.
DIFFERING_SHARE = 0.2
WORSE_SHARE = 0.8
TANGENTS = 128


def clopper_pearson(errors: ArrayLike, n: ArrayLike, eta: ArrayLike) -> Floats:
    """The exact upper bound on a binomial rate; 1 when every trial is an error, or there is no trial."""
    from secateur.inference.intervals import clopper_pearson_interval

    return clopper_pearson_interval(errors, n, eta)[1]


def kl_upper(mean: ArrayLike, n: ArrayLike, eta: ArrayLike) -> Floats:
    """Chernoff's upper bound on the expected mean of independent values in [0, 1]."""
    from secateur.inference.intervals import kl_interval

    with np.errstate(divide="ignore"):
        return kl_interval(floats(mean) * floats(n), n, np.log(floats(eta)))[1]


def kl_lower(mean: ArrayLike, n: ArrayLike, eta: ArrayLike) -> Floats:
    """Chernoff's lower bound on the expected mean of independent values in [0, 1]."""
    return 1 - kl_upper(1 - floats(mean), n, eta)


def _slack_and_slope(variance_sum: ArrayLike, n: ArrayLike, eta: ArrayLike) -> tuple[Floats, Floats]:
    """The root t of mean(exp(lam t - psi V)) = 1 / eta, and its derivative in V."""
    variance_sum, n, eta = (floats(value)[..., None] for value in (variance_sum, n, eta))
    terms = np.ceil(np.log2(np.maximum(n, 1)) / 2) + 2
    index = np.arange(terms.max(initial=1))
    odds = 8 / 2**index
    lam = odds / (1 + odds)
    psi = np.log1p(odds) - lam
    with np.errstate(divide="ignore"):
        level = np.log(terms) - np.log(eta)
    unbounded = np.isinf(level)
    offset = psi * np.maximum(variance_sum, 0) + np.where(unbounded, 0, level)
    offset = np.where(index < terms, offset, np.inf)
    # The logarithm is convex and increasing in t, so Newton descends from here through valid bounds.
    slack = (offset / lam).min(axis=-1, keepdims=True)
    for _ in range(50):
        parts = np.exp(lam * slack - offset)
        total = parts.sum(axis=-1, keepdims=True)
        step = np.log(total) * total / (parts @ lam)[..., None]
        slack = slack - step
        if np.all(step <= 1e-13 * slack):
            break
    return np.where(unbounded, np.inf, slack)[..., 0], (parts @ psi) / (parts @ lam)


def bernstein_slack(variance_sum: ArrayLike, n: ArrayLike, eta: ArrayLike) -> Floats:
    """The t of the empirical Bernstein mixture: the expected mean is at most mean(X) + b t / n.

    The X are independent and at most c + b, with c and b fixed before they are seen, and
    `variance_sum` is the sum of ((X - c) / b) ** 2.
    """
    return _slack_and_slope(variance_sum, n, eta)[0]


def _pair_from(
    rate_bound: Callable[[ArrayLike, ArrayLike, ArrayLike], Floats],
    worse: ArrayLike,
    differing: ArrayLike,
    n: ArrayLike,
    eta: ArrayLike,
) -> Floats:
    eta = floats(eta)
    share = rate_bound(differing, n, DIFFERING_SHARE * eta)
    return share * np.maximum(0, 2 * rate_bound(worse, differing, WORSE_SHARE * eta) - 1)


def exact_pair(worse: ArrayLike, differing: ArrayLike, n: ArrayLike, eta: ArrayLike) -> Floats:
    """An upper bound on one tree's error rate minus another's, from identically distributed rows.

    Exactly one of the two errs on `differing` of the `n` rows, and on `worse` of those it is the first.
    """
    return _pair_from(clopper_pearson, worse, differing, n, eta)


def bernstein_pair(s1: ArrayLike, s2: ArrayLike, n: ArrayLike, eta: ArrayLike, bound: ArrayLike) -> Floats:
    """An upper bound on the expected mean of loss differences, each at most `bound`.

    `s1` is their sum and `s2` the sum of their squares. The result is not clipped to [0, bound].
    """
    bound = floats(bound)
    return (floats(s1) + bound * bernstein_slack(floats(s2) / bound**2, n, eta)) / floats(n)


def _clopper_pearson_ceiling(errors: ArrayLike, n: ArrayLike, eta: ArrayLike) -> Floats:
    """A closed form that is never below `clopper_pearson`, and close to it.

    With p = (errors + 1) / n, Zubkov and Serov's inequality puts the binomial distribution function at a
    rate q > p below Phi(-sqrt(2 n kl(p, q))). And kl(p, q) is at least 2 (q - p)^2 and (q - p)^2 / (2 q).
    """
    from scipy.special import ndtri

    n = np.maximum(floats(n), 1)
    rate = (floats(errors) + 1) / n
    reach = np.minimum(ndtri(eta), 0) ** 2 / n
    width = np.minimum(np.sqrt(reach) / 2, reach / 2 + np.sqrt(reach * (rate + reach / 4)))
    return floats(np.minimum(rate + width, 1))


def _largest(pair: Callable[[Floats, Floats], Floats], first: Floats, second: Floats, ceilings: Floats) -> float:
    """max(0, max of pair(first, second)), evaluated only where the ceiling leaves it in doubt."""
    top = np.argmax(ceilings)
    best = max(float(pair(first[top], second[top])), 0.0)
    doubtful = np.flatnonzero(ceilings > best)
    # Neighbours on a path often agree on every validation row, so equal pairs come in long runs.
    _, distinct = np.unique(first[doubtful] + 1j * second[doubtful], return_index=True)
    doubtful = doubtful[distinct]
    return float(pair(first[doubtful], second[doubtful]).max(initial=best))


def largest_exact_pair(worse: ArrayLike, differing: ArrayLike, n: float, eta: float) -> float:
    """The maximum of `exact_pair` over many pairs, without evaluating most of them; 0 if there is none."""
    worse, differing = floats(worse).ravel(), floats(differing).ravel()
    if not worse.size:
        return 0.0
    ceilings = _pair_from(_clopper_pearson_ceiling, worse, differing, n, eta)
    return _largest(lambda a, m: exact_pair(a, m, n, eta), worse, differing, ceilings)


def largest_bernstein_pair(s1: ArrayLike, s2: ArrayLike, n: float, eta: float, bound: float) -> float:
    """The maximum of 0 and `bernstein_pair` over many pairs, without evaluating most of them."""
    s1, s2 = floats(s1).ravel(), floats(s2).ravel()
    if not s1.size:
        return 0.0
    # The points (V, t) under the slack form a convex set, so every tangent lies above it.
    variance_sums = np.maximum(s2, 0) / bound**2
    spacing = max(float(np.sqrt(variance_sums.max())), 1.0) / TANGENTS
    knots = (spacing * np.arange(TANGENTS + 1)) ** 2
    slacks, slopes = _slack_and_slope(knots, n, eta)
    nearest = np.rint(np.sqrt(variance_sums) / spacing).astype(np.intp)
    tangents = (slacks - slopes * knots)[nearest] + slopes[nearest] * variance_sums
    ceilings = (s1 + bound * tangents) / n
    return _largest(lambda sums, squares: bernstein_pair(sums, squares, n, eta, bound), s1, s2, ceilings)


def hoeffding_allowances(budget_weights: ArrayLike, delta: ArrayLike) -> Floats:
    """The allowances that spend `delta` in the given shares; infinite where a share is 0."""
    with np.errstate(divide="ignore"):
        return np.log(2 / (floats(delta) * floats(budget_weights))) / 2


def hoeffding_epsilons(allowances: ArrayLike, n: ArrayLike, bound: ArrayLike) -> Floats:
    """How far each validation mean may lie from its true risk, for a loss in [0, bound]."""
    return floats(bound) * np.sqrt(floats(allowances) / floats(n))


def hoeffding_confidence(allowances: ArrayLike) -> float:
    """The probability that every epsilon holds at once. At 0 or below there is no guarantee."""
    return float(1 - 2 * np.exp(-2 * floats(allowances)).sum())


def budget(kind: str, n_leaves: ArrayLike) -> Floats:
    """Each tree's share of the failure probability, for a path whose `n_leaves` fall strictly.

    "uniform" shares equally and "complexity" in proportion to 1 / leaves ** 2. "grid" shares equally among
    the smallest tree and then, repeatedly, the smallest with at least 1.25 times the leaves of the last.
    """
    check_choice("budget", kind, BUDGETS)
    rising = np.ascontiguousarray(floats(n_leaves)[::-1])
    if kind == "uniform":
        weights = np.ones(rising.size)
    elif kind == "complexity":
        weights = 1 / rising**2
    else:
        weights = np.zeros(rising.size)
        kept = 0
        while kept < rising.size:
            weights[kept] = 1
            kept = int(np.searchsorted(rising, GRID_GROWTH * rising[kept]))
    return floats(weights[::-1] / weights.sum())
