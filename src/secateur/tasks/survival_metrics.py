"""Judging a survival tree: concordance, events against those that its curves expect, and the new rows' own curves."""

import numpy as np
import pandas as pd
from scipy import special

from secateur.inference.arrays import Floats, Interval, Ints
from secateur.inference.intervals import clopper_pearson_interval, garwood_interval
from secateur.kernels.sums import MASS, WEIGHT
from secateur.notes import Note
from secateur.tasks.base import Response
from secateur.tasks.judgement import Contrast, Estimate, Judgement, NewRows, Samples, divide, ranks_of, with_total
from secateur.tasks.lifetables import Lifetables
from secateur.tasks.mean_metrics import MeanJudge, actual_over_expected
from secateur.tasks.means import MeanOutcome
from secateur.tasks.moments import design_effect

FEWEST_EVENTS = 20  # for an interval on the C-index
CURVE_POINTS = 1000  # in a leaf


def judge(outcome: MeanOutcome, samples: Samples) -> Judgement:
    """The metrics, curves and comparison of a survival tree."""
    figures = MeanJudge(outcome, samples)
    rows = samples.rows
    root = figures.scorer.root
    if rows is None:
        comparison = figures.comparison()
        ratio = actual_over_expected(comparison, root, samples.tail)
        return Judgement({"deviance": figures.deviance(), "actual_over_expected": ratio}, [comparison])
    places, response = rows.whole()
    assert response.extent is not None
    order = np.argsort(response.extent, kind="stable")
    by_leaf = order[np.argsort(places[order], kind="stable")]
    members = np.split(by_leaf, np.bincount(places, minlength=len(samples.nodes) - 1).cumsum()[:-1])
    comparison, worth, notes = _events(outcome, samples, rows, response, members)
    at_root = root * samples.seen[0, MASS] / samples.seen[0, WEIGHT]
    all_events = response.values @ response.weights / samples.seen[0, WEIGHT]
    ratio = actual_over_expected(comparison, root, samples.tail)._replace(root=float(divide(all_events, at_root)))
    metrics = {
        "c_index": _c_index(rows, ranks_of(figures.scorer.fitted)[places], response, order, samples.tail),
        "deviance": figures.deviance(),
        "actual_over_expected": ratio,
    }
    if np.isnan(metrics["c_index"].value):
        notes.append(Note("no_events"))
    curves = {
        int(node): _curve(response.take(own), each, samples.tail)
        for node, own, each in zip(samples.nodes[1:], members, worth[1:], strict=True)
        if len(own)
    }
    medians = np.array([curves[node][1] if node in curves else [np.nan] * 3 for node in samples.nodes[1:]])
    columns = {"events": np.bincount(places, response.values * response.weights, len(members)).astype(np.float64)}
    columns |= dict(zip(("median", "median_lower", "median_upper"), medians.T, strict=True))
    table = pd.concat({node: curve for node, (curve, _) in curves.items()}, names=["node", None])
    tables = {"survival": table.reset_index("node").reset_index(drop=True)}
    return Judgement(metrics, [comparison], figures.excess, tables, columns, notes, "events per row")


def _pairs(keys: Ints, others: Ints, weights: Floats) -> Floats:
    """For each row, the weight of the `others` of which it is known which of the two had its event first.

    Keys rise with time, and are even for events, which come before the rows that were censored at the same time.
    """
    running = np.append(0, weights.cumsum())
    events = np.append(0, (weights * (others % 2 == 0)).cumsum())
    later = (running[-1] - running[np.searchsorted(others, keys, side="right")]) * (keys % 2 == 0)
    return np.array([later, events[np.searchsorted(others, keys)]])


def _agreement(keys: Ints, ranks: Ints, weights: Floats) -> Floats:
    """For each row, the weight of its concordant pairs less its discordant ones, by halving the range of ranks."""
    net = np.zeros(len(keys))
    if not len(keys) or ranks.min() == ranks.max():
        return net
    riskier = ranks <= (ranks.min() + ranks.max()) // 2
    for own, sign in ((riskier, 1), (~riskier, -1)):
        later, earlier = _pairs(keys[own], keys[~own], weights[~own])
        net[own] = sign * (later - earlier) + _agreement(keys[own], ranks[own], weights[own])
    return net


def _c_index(rows: NewRows, ranks: Ints, response: Response, order: Ints, tail: float) -> Estimate:
    """Harrell's C, in which a pair with equal predictions counts half. `order` sorts the rows by time."""
    assert response.extent is not None
    keys = 2 * np.append(0, (np.diff(response.extent[order]) > 0).cumsum()) + (response.values[order] == 0)
    resort = np.argsort(keys, kind="stable")
    keys = keys[resort]
    order = order[resort]
    weights = response.weights[order]
    pairs, net = np.empty((2, len(keys)))
    pairs[order] = _pairs(keys, keys, weights).sum(axis=0)
    net[order] = _agreement(keys, ranks[order], weights)
    sums = rows.ratios(lambda *_: ((net + pairs) / 2, pairs))
    value = float(divide(sums.total, sums.mass)[0])
    events = min(response.values @ response.weights / response.weights.sum() * rows.observations[0], rows.units[0])
    if events < FEWEST_EVENTS or np.isnan(value):
        return Estimate(value, root=0.5)
    # Each pair is in the sums twice. The interval is that of a share with the same variance.
    price = (special.stdtrit(events - 1, tail) / special.ndtri(tail)) ** 2
    variance = 4 * sums.squares[0] / sums.mass[0] ** 2 * price * events / (events - 1)
    count = value * (1 - value) / variance if variance > 0 else events
    lower, upper = clopper_pearson_interval(value * count, count, tail)
    return Estimate(value, float(lower), float(upper), 0.5)


def _events(
    outcome: MeanOutcome, samples: Samples, rows: NewRows, response: Response, members: list[Ints]
) -> tuple[Contrast, Floats, list[Note]]:
    """Events against those that each leaf's own training curve expects, as in a one-sample log-rank test.

    That holds however long the new rows were followed, which one relative hazard for all times would not. Also
    returned are the observations that a unit of weight is worth in each entry.
    """
    assert response.extent is not None
    tables, training = samples.lifetables, samples.training
    hazards = np.zeros(len(response.values))
    events = response.values.copy()
    masses = samples.seen[:, WEIGHT]
    spread = np.zeros(len(members))  # the variance that a leaf's expected events have from its training rows
    for place, own in enumerate(members):
        times, weights = response.extent[own], response.weights[own]
        if tables is None:  # an imported tree has only its relative hazards
            rate = outcome.predictions(training)[place + 1]
            hazards[own] = rate * np.asarray(outcome.exposure(response.take(own)))
            spread[place] = (hazards[own] @ weights) ** 2 / (rate * training[place + 1, MASS])
            continue
        leaf = slice(*np.searchsorted(tables.leaf, samples.nodes[place + 1] + np.arange(2)))
        steps, at_risk = tables.time[leaf], tables.leaving[leaf][::-1].cumsum()[::-1]
        jumps = tables.events[leaf] / at_risk
        hazards[own] = np.append(0, jumps.cumsum())[np.searchsorted(steps, times, side="right")]
        events[own[times > steps[-1]]] = 0
        still = np.append(weights[::-1].cumsum()[::-1], 0)[np.searchsorted(times, steps)]
        spread[place] = still**2 @ (jumps / at_risk)
    late = float((response.values - events) @ response.weights)
    total, leaves = (rows.ratios(lambda *_: (events - hazards, None), by_leaf) for by_leaf in (False, True))
    amounts = with_total(np.array([events[own] @ response.weights[own] for own in members]))
    observed = divide(amounts, masses)
    expected = divide(amounts - np.append(total.total, leaves.total), masses)
    expected = np.maximum(expected, 0)

    def worth(tails: Floats | float) -> Floats:
        each = divide(rows.observations, masses)
        if rows.plain:
            return each
        squares = np.append(total.squares, leaves.squares)
        return each / design_effect(rows, slice(None), squares, divide(amounts, each), amounts * each, tails)

    def interval(tails: Floats) -> Interval:
        counts = worth(tails) * masses
        lower, upper = garwood_interval(observed * counts, counts, tails)
        return np.where(counts > 0, lower, np.nan), np.where(counts > 0, upper, np.nan)

    def allowance(tails: Floats) -> Interval:
        per_weight = samples.trained_on / training[:, WEIGHT]
        variance = divide(with_total(spread) / per_weight, masses**2)
        counts = np.where(variance > 0, divide(expected, variance), samples.trained_on)
        return garwood_interval(expected * counts, counts, tails)

    comparison = Contrast(masses, expected, observed, interval, allowance, expected[0])
    return comparison, worth(samples.tail), [Note("late_events", events=late)] if late else []


def _curve(response: Response, worth: float, tail: float) -> tuple[pd.DataFrame, list[float]]:
    """A leaf's Kaplan-Meier curve with its pointwise band, and its median with the ends at which the band crosses.

    The rows are in order of time. The band takes the survival to be a product of beta variables, one for each event,
    and is Clopper and Pearson's interval where nothing is censored. Unlike Greenwood's, it holds with few at risk.
    """
    assert response.extent is not None
    times, starts = np.unique(response.extent, return_index=True)
    events, leaving = (np.add.reduceat(x, starts) for x in (response.values * response.weights, response.weights))
    table = Lifetables(np.zeros(len(times), np.int32), times, events, leaving)
    at_risk = leaving[::-1].cumsum()[::-1]
    entered, left = at_risk * worth, (at_risk - events) * worth
    mean = np.cumprod((left + 1) / (entered + 1))
    square = mean * np.cumprod((left + 2) / (entered + 2))
    kept = _points(times)
    mean, square = mean[kept], square[kept]
    # The lower end allows for one more event among those still followed.
    following = np.maximum(left[kept], 0)
    lower = _beta_quantile(mean * following / (following + 1), square * following / (following + 2), tail)
    upper = _beta_quantile(mean, square, 1 - tail)
    curve = pd.DataFrame({"time": times[kept], "at_risk": at_risk[kept], "survival": table.curve(0)[1][kept]})
    curve = curve.assign(lower=lower, upper=upper)
    if np.isnan(worth):
        return curve, [table.median(0), np.nan, np.nan]
    # Before any row leaves, the band may already reach one half.
    first = 0.0 if tail ** (1 / entered[0]) <= 0.5 else np.append(curve["time"][lower <= 0.5], times[-1])[0]
    return curve, [table.median(0), first, np.append(curve["time"][upper < 0.5], np.inf)[0]]


def _points(times: Floats) -> Ints:
    """The places of the times that a curve keeps: evenly by rank, and the first from each round time on.

    Numbers at risk are read at round times, so they stay exact however a curve is thinned.
    """
    if len(times) <= CURVE_POINTS:
        return np.arange(len(times))
    by_rank = np.linspace(0, len(times) - 1, CURVE_POINTS).round().astype(np.intp)
    step = 10.0 ** (np.floor(np.log10(times[-1])) - 2)
    return np.union1d(by_rank, np.searchsorted(times, step * np.arange(times[-1] // step + 1)).clip(max=len(times) - 1))


def _beta_quantile(mean: Floats, square: Floats, level: float) -> Floats:
    """A quantile of the beta law with this mean and mean square."""
    size = divide(mean - square, square - mean**2)
    return np.where(size > 0, special.betaincinv(mean * size, (1 - mean) * size, level), mean)
