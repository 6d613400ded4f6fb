"""Judging a classification tree. Scores are constant in a leaf, so all follows from the weight by leaf and class."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from secateur.inference.arrays import Floats, Interval, Ints
from secateur.inference.gaffke import gaffke_interval
from secateur.inference.intervals import clopper_pearson_interval
from secateur.kernels.sums import FIRST_CLASS
from secateur.notes import Note
from secateur.tasks.base import Response
from secateur.tasks.class_outcome import ClassOutcome
from secateur.tasks.judgement import (
    Contrast,
    Estimate,
    Judgement,
    Samples,
    divide,
    lorenz_table,
    midpoints,
    ranks_of,
    running_shares,
    with_total,
)
from secateur.tasks.moments import design_effect

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)
Bounded = tuple[float, float, float]  # a value, and the two ends of its interval


def _look_up(top: Floats, bottom: Floats, places: Ints, response: Response) -> tuple[Floats, Floats]:
    cells = places * top.shape[1] + response.values.astype(np.intp)
    return top.take(cells), bottom.take(cells)


def _combined(value: float, parts: list[Bounded], factors: Floats) -> Bounded:
    """The interval of a sum of independent `parts`: on each side their reaches add in quadrature."""
    middle, lower, upper = np.array(parts).T * factors
    return value, value - float(np.linalg.norm(middle - lower)), value + float(np.linalg.norm(upper - middle))


@dataclass(frozen=True, eq=False)
class _Cells:
    """The weight of the rows by [leaf, class], and intervals for means over it."""

    samples: Samples
    priors: Floats | None

    @cached_property
    def weights(self) -> Floats:
        return self.samples.seen[1:, FIRST_CLASS:]

    @cached_property
    def population(self) -> Floats:
        """The weights, scaled to any priors."""
        if self.priors is None:
            return self.weights
        return self.weights * divide(self.priors * self.weights.sum(), self.weights.sum(axis=0), 0)

    def worth(self, values: Floats, among: Floats) -> float:
        """The observations that a unit of weight is worth, to the mean of `values` `among` some cells."""
        rows = self.samples.rows
        if self.samples.plain or rows is None:
            return 1.0 if self.samples.plain else np.nan
        weights = self.weights * among
        mass = weights.sum()
        # Some classes or leaves may have heavier weights than the rest, which their own squares show.
        per_weight = float(divide(1, rows.square_weight(partial(_look_up, among, among))))
        sums = rows.ratios(partial(_look_up, values * among, among))
        squares = (values - sums.total[0] / mass) ** 2
        assumed = np.array([(weights * squares).sum() / per_weight])
        # For a share, this is about the count of the rarer outcome.
        events = divide(assumed * per_weight**2, squares[among > 0].max(), 0)
        effect = design_effect(rows, slice(1), sums.squares, assumed, events, self.samples.tail)
        return per_weight / float(effect[0])

    def mean(self, values: Floats, among: Floats, tail: float | None = None) -> Bounded:
        """The mean of `values` over the cells where `among` is 1, as sampled. Both broadcast to [leaf, class]."""
        values, among = (np.broadcast_to(x, self.weights.shape).astype(np.float64) for x in (values, among))
        possible = values[among > 0]
        weights = self.weights[among > 0]
        if not weights.sum():
            return np.nan, np.nan, np.nan
        value = float(possible @ weights / weights.sum())
        worth = self.worth(values, among)
        if np.isnan(worth):
            return value, np.nan, np.nan
        floor, ceiling = float(possible.min()), float(possible.max())
        lower, upper = gaffke_interval(possible, weights * worth, floor, ceiling, tail or self.samples.tail)
        return value, float(np.clip(lower, floor, value)), float(np.clip(upper, value, ceiling))

    def population_mean(self, values: Floats, classes: Floats, tail: float | None = None) -> Bounded:
        """The mean over some `classes` in the population, whose mix any priors fix."""
        if self.priors is None:
            return self.mean(values, classes, tail)
        places = np.flatnonzero(classes)
        parts = [self.mean(values, np.eye(len(classes))[place], tail) for place in places]
        shares = self.priors[places] / self.priors[places].sum()
        return _combined(float(shares @ [part[0] for part in parts]), parts, shares)

    def predictive_value(self, called: Floats, right: Floats) -> Bounded:
        """Among the rows of the leaves that are `called`, the share of the `right` classes."""
        if self.priors is None:
            return self.mean(right, called[:, None])
        hits = np.array(self.population_mean(called[:, None], right)) * (self.priors @ right)
        misses = np.array(self.population_mean(called[:, None], 1 - right)) * (self.priors @ (1 - right))
        value, lower, upper = divide(hits, hits + misses[[0, 2, 1]]).tolist()
        return value, lower, upper


def judge(outcome: ClassOutcome, samples: Samples) -> Judgement:
    """The metrics, tables and comparisons of a classification tree."""
    cells = _Cells(samples, outcome.priors)
    probabilities = outcome.probabilities(samples.training)
    decisions = outcome.decisions(samples.training)
    count = len(outcome.classes)
    every = np.ones(count)
    own = np.eye(count)
    losses = {"error": 1 - own[decisions]}
    if outcome.task.costs:
        losses["cost"] = outcome.costs.T[decisions]
    brier = np.maximum(1 - 2 * probabilities + (probabilities**2).sum(axis=1, keepdims=True), 0)
    losses["brier"] = brier / 2 if count == 2 else brier
    losses["log_loss"] = -np.log(np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
    totals = cells.population.sum(axis=0)
    metrics = {
        name: Estimate(*cells.population_mean(loss[1:], every), float(loss[0] @ totals / totals.sum()))
        for name, loss in losses.items()
    }
    confusion = pd.DataFrame(cells.weights.T @ own[decisions[1:]], list(outcome.classes), list(outcome.classes))
    tables = {"confusion": confusion.rename_axis(index="actual", columns="predicted")}
    notes = _notes(outcome, cells.weights, probabilities[1:])
    positive = outcome.positive
    if positive is not None:
        metrics |= _rates(cells, (decisions == positive).astype(np.float64), own[positive])
        ranks = ranks_of(probabilities[1:, positive])
        hits = cells.population[:, positive]
        if 0 < hits.sum() < totals.sum():
            ranking, tables["roc"] = _ranking(cells, ranks, own[positive])
            tables["roc"].insert(0, "threshold", [np.inf, *np.unique(probabilities[1:, positive])[::-1]])
            tables["lorenz"] = lorenz_table(ranks, cells.population.sum(axis=1), hits)
            metrics = ranking | metrics
        if (decisions[1:] == positive).all() or (decisions[1:] != positive).all():
            notes.append(Note("one_decision", label=outcome.classes[positive], always=bool(decisions[1] == positive)))
    compared = range(count) if positive is None else [positive]
    comparisons = [_comparison(outcome, cells, probabilities[1:], place) for place in compared]

    def excess(tail: float) -> float:
        return cells.population_mean(brier[1:] - brier[0], every, tail)[1]

    return Judgement(metrics, comparisons, excess, tables, notes=notes)


def _notes(outcome: ClassOutcome, weights: Floats, probabilities: Floats) -> list[Note]:
    notes = []
    if absent := tuple(label for label, total in zip(outcome.classes, weights.sum(axis=0), strict=True) if not total):
        notes.append(Note("classes_absent", labels=absent))
    if impossible := float(weights[probabilities < SMALLEST_PROBABILITY].sum()):
        notes.append(Note("called_impossible", weight=impossible))
    if outcome.priors is not None:
        notes.append(Note("judged_under_priors"))
    if outcome.positive is None and len(outcome.classes) > 2:
        notes.append(Note("no_positive_class"))
    return notes


def _rates(cells: _Cells, called: Floats, positive: Floats) -> dict[str, Estimate]:
    """The four rates of the two-by-two table. `called` says whether the root, and each leaf, predicts `positive`."""
    totals = cells.population.sum(axis=0)
    prevalence = float(totals @ positive / totals.sum())
    root, leaves = float(called[0]), called[1:]
    return {
        "sensitivity": Estimate(*cells.population_mean(leaves[:, None], positive), root),
        "specificity": Estimate(*cells.population_mean(1 - leaves[:, None], 1 - positive), 1 - root),
        "ppv": Estimate(*cells.predictive_value(leaves, positive), prevalence if root else np.nan),
        "npv": Estimate(*cells.predictive_value(1 - leaves, 1 - positive), np.nan if root else 1 - prevalence),
    }


def _ranking(cells: _Cells, ranks: Ints, positive: Floats) -> tuple[dict[str, Estimate], pd.DataFrame]:
    """AUC, Gini and KS, and the ROC curve.

    The AUC is the mean over either class of the share of the other that a row outranks. As in DeLong's method the two
    means' errors add, but each has an interval for bounded values, which holds when a class is rare.
    """
    sides = (positive, 1 - positive)
    caught, alarms = (running_shares(ranks, cells.population @ side) for side in sides)
    placements = (1 - midpoints(alarms)[ranks, None], midpoints(caught)[ranks, None])
    parts = [cells.population_mean(*pair) for pair in zip(placements, sides, strict=True)]
    auc = np.clip(_combined(parts[0][0], parts, np.ones(2)), 0, 1)

    # Any cut's lower end may come out highest, so they share the tail. Only the best cut's upper end must hold.
    counts = [
        cells.weights.sum(axis=0) @ side * cells.worth(*np.broadcast_arrays(placement, side))
        for placement, side in zip(placements, sides, strict=True)
    ]
    gaps = caught - alarms
    ends = []
    for end, tail in enumerate((cells.samples.tail / max(len(gaps) - 2, 1), cells.samples.tail)):
        first = clopper_pearson_interval(caught * counts[0], counts[0], tail)[end] - caught
        second = clopper_pearson_interval(alarms * counts[1], counts[1], tail)[1 - end] - alarms
        reach = np.hypot(first, second) * (1 if end else -1)
        ends.append(np.nan if np.isnan(counts).any() else float(min((gaps + reach)[1:-1].max(initial=0), 1)))
    metrics = {
        "auc": Estimate(auc[0], auc[1], auc[2], 0.5),
        "gini": Estimate(2 * auc[0] - 1, 2 * auc[1] - 1, 2 * auc[2] - 1, 0.0),
        "ks": Estimate(float(gaps.max()), ends[0], ends[1], 0.0),
    }
    return metrics, pd.DataFrame({"false_positive_rate": alarms, "sensitivity": caught})


def _with_odds_times(shares: Floats, factor: float) -> Floats:
    return divide(shares * factor, shares * factor + 1 - shares)


def _comparison(outcome: ClassOutcome, cells: _Cells, probabilities: Floats, place: int) -> Contrast:
    """One class's share. Under priors it is taken in the mix of classes that these rows have."""
    samples, rows = cells.samples, cells.samples.rows
    masses = with_total(cells.weights.sum(axis=1))
    observed = divide(with_total(cells.weights[:, place]), masses)
    sampled = cells.weights.sum(axis=0)
    testable = outcome.priors is None or bool(sampled.all())
    if outcome.priors is not None and testable:
        probabilities = probabilities * sampled / outcome.priors
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    fitted = probabilities[:, place]
    expected = np.append(fitted @ masses[1:] / masses[0], fitted)
    share = np.nan_to_num(observed)

    def interval(tails: Floats) -> Interval:
        counts = masses if samples.plain else masses * np.nan
        if rows is not None and not samples.plain:
            every = np.ones_like(cells.weights)
            terms = partial(_look_up, every * (np.arange(every.shape[1]) == place), every)
            sandwich = divide(np.append(rows.ratios(terms).squares, rows.ratios(terms, True).squares), masses**2)
            assumed = divide(share * (1 - share), rows.observations)
            events = np.minimum(share, 1 - share) * rows.observations
            counts = rows.observations / design_effect(rows, slice(None), sandwich, assumed, events, tails)
        lower, upper = clopper_pearson_interval(share * counts, counts, tails)
        return np.where(counts > 0, lower, np.nan), np.where(counts > 0, upper, np.nan)

    def allowance(tails: Floats) -> Interval:
        factor = 1.0
        if outcome.priors is not None:
            trained = outcome.totals[place] / outcome.totals.sum()
            factor = float(share[0] / (1 - share[0]) * (1 - trained) / trained)
        centre = np.clip(_with_odds_times(expected, 1 / factor), 0, 1)
        counts = samples.trained_on
        lower, upper = clopper_pearson_interval(centre * counts, counts, tails)
        return _with_odds_times(lower, factor), _with_odds_times(upper, factor)

    scale = min(expected[0], 1 - expected[0])
    label = outcome.classes[place]
    allowed = allowance if testable and len(sampled) > 1 else None
    return Contrast(masses, expected, observed, interval, allowed, scale, label, outcome.priors is None)
