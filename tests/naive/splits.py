"""Split search by brute force, from the textbook impurities."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.metrics import mean_tweedie_deviance

import secateur as sc


def nelson_hazard(times, events):
    """Each row's cumulative hazard, constant between event times."""
    knots = [0, *sorted(set(times[events == 1]))[:-1], times.max()]
    total = np.zeros(len(times))
    for start, stop in pairwise(knots):
        at_risk = np.clip(times, start, stop) - start
        total += at_risk * ((times > start) & (times <= stop) & (events == 1)).sum() / at_risk.sum()
    return total


def impurity_of(frame, task, criterion, weights):
    """A function from a mask of rows to their total impurity, which is infinite if they may not form a leaf."""
    y = frame.y.to_numpy()
    if isinstance(task, sc.Classification):
        labels = sorted(set(y))
        totals = np.array([weights[y == label].sum() for label in labels])
        priors = np.array([task.priors[label] for label in labels]) if task.priors else totals / totals.sum()
        stakes = [sum((task.costs or {}).get((a, b), 1) for b in labels if b != a) for a in labels]
        factors = priors * stakes / (priors @ stakes) * totals.sum() / totals
        by_class = np.stack([weights * (y == label) * factor for label, factor in zip(labels, factors, strict=True)])

        def impurity(rows):
            masses = by_class @ rows
            shares = masses / masses.sum()
            return -xlogy(masses, shares).sum() if criterion == "entropy" else masses @ (1 - shares)

        return impurity
    exposure = frame.e.to_numpy() if getattr(task, "exposure", None) else np.ones(len(y))
    if isinstance(task, sc.Survival):
        exposure = nelson_hazard(frame.e.to_numpy(), y)
    power, rate, mass = (
        getattr(task, "power", 0 if isinstance(task, sc.Regression) else 1),
        y / exposure,
        weights * exposure,
    )

    def impurity(rows):
        values, masses = rate[rows], mass[rows]
        mean = masses @ values / masses.sum()
        if power == 0:
            return masses @ (values - mean) ** 2
        if mean == 0:
            return np.inf if isinstance(task, sc.Tweedie) else 0.0
        if power == 1:
            return 2 * masses @ xlogy(values, values / mean)
        if power == 2:
            return 2 * masses @ np.log(mean / values)
        return 2 * masses @ (values ** (2 - power) - mean ** (2 - power)) / ((1 - power) * (2 - power))

    if power and not isinstance(task, sc.Survival):
        whole = mean_tweedie_deviance(rate, np.full(len(y), mass @ rate / mass.sum()), sample_weight=mass, power=power)
        assert np.isclose(impurity(np.ones(len(y), bool)), whole * mass.sum())
    return impurity


def candidates(column, rows, learn):
    """Every left side that a column offers, with the rows that take part, lowest cut first."""
    absent = column.isna().to_numpy()
    taking_part = rows if learn else rows & ~absent
    ordered = isinstance(column.dtype, pd.CategoricalDtype)
    if ordered or column.dtype == float:
        values = (column.cat.codes if ordered else column).to_numpy()
        distinct = np.unique(values[rows & ~absent])
        for value in distinct:
            below = rows & ~absent & (values <= value)
            yield below, taking_part
            if learn and value < distinct[-1] and (rows & absent).any():
                yield below | rows & absent, taking_part
        return
    labels = column.astype(object).where(~absent, "~").astype(str).to_numpy()
    present = sorted(set(labels[taking_part]))
    for size in range(1, len(present)):
        for chosen in combinations(present[:-1], size):
            yield taking_part & np.isin(labels, chosen), taking_part


def ranked_runs(labels, present, means):
    """Each run of the levels from the lowest mean up, which is all that is tried for two classes or a mean."""
    ranked = sorted(present, key=lambda label: round(means(labels == label), 9))
    return [ranked[:size] for size in range(1, len(ranked))]


def credible_candidates(column, rows, learn, edges, is_thin, masses, values):
    """As `candidates`, with cuts only at any `edges` and with thin levels on the heavier side.

    Without `values`, every subset of the other levels is tried.
    """
    if edges is not None:
        column = sum((column >= edge).astype(float) for edge in edges).mask(column.isna())
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == float:
        yield from candidates(column, rows, learn)
        return
    taking_part = rows if learn else rows & column.notna().to_numpy()
    labels = np.where(taking_part, column.astype(object).where(column.notna(), "~").astype(str), "")
    judged = [label for label in sorted(set(labels[taking_part])) if not is_thin(labels == label, taking_part)]
    thin = taking_part & ~np.isin(labels, judged)
    if values is None:
        subsets = [chosen for size in range(1, len(judged)) for chosen in combinations(judged, size)]
    else:
        subsets = ranked_runs(labels, judged, lambda level: np.average(values[level], weights=masses[level]))
    for chosen in subsets:
        left = np.isin(labels, chosen)
        heavier = masses[left].sum() >= masses[taking_part & ~thin & ~left].sum()
        yield left | thin & heavier, taking_part


def best_credible_gain(frame, features, rows, impurity, limits, learn, cuts, masses, values):
    """The best gain among splits that meet `limits`: the least rows, exposure and events, each with the rows' own."""
    (ones, min_rows), (exposure, min_exposure), (events, min_events) = limits

    def is_thin(level, node):
        expected = exposure[level].sum() * events[node].sum() / exposure[node].sum()
        sizes = (ones[level].sum(), min_rows), (exposure[level].sum(), min_exposure), (expected, min_events)
        return any(size < least / 10 for size, least in sizes)

    best = -np.inf
    for name in features:
        for left, part in credible_candidates(frame[name], rows, learn, cuts.get(name), is_thin, masses, values):
            right = part & ~left
            if all(own[side].sum() >= least for own, least in limits for side in (left, right)):
                best = max(best, impurity(part) - impurity(left) - impurity(right))
    return best


def best_split(frame, features, rows, impurity, min_leaf, learn):
    """The best gain, and the first column and left side that reach it."""
    best, margin = (-np.inf, None, None), 1e-9 * impurity(rows)
    for name in features:
        for left, taking_part in candidates(frame[name], rows, learn):
            right = taking_part & ~left
            if min(left.sum(), right.sum()) >= min_leaf:
                gain = impurity(taking_part) - impurity(left) - impurity(right)
                if gain > best[0] + margin:
                    best = gain, name, left
    return best
