"""Judging a tree that predicts a mean or a rate.

Each figure is a ratio of two sums over the rows, or is one to first order, and has the interval for skewed values in
inference/approximate.py. Where only the leaves' sums were kept, there are values and no intervals.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from secateur.inference.approximate import RatioSums, ratio_interval
from secateur.inference.arrays import Floats, Interval, Ints
from secateur.inference.intervals import garwood_interval
from secateur.kernels.sums import DEVIANCE, MASS, MEAN, ROWS, WEIGHT, deviances
from secateur.notes import Note
from secateur.tasks.base import Response
from secateur.tasks.judgement import (
    Contrast,
    Estimate,
    Judgement,
    Samples,
    Terms,
    divide,
    lorenz_table,
    midpoints,
    ranks_of,
    running_shares,
)
from secateur.tasks.means import MeanOutcome

TOP_SHARE = 0.1  # lift is that of the tenth with the highest predictions
# A loss has a heavier tail than its target, so more is allowed for what a sample missed. See benchmarks/evaluation.py.
LOSS_INFLATION = 4.0


def _deviances(values: Floats, means: Floats, power: float) -> Floats:
    if power == 0:
        return (values - means) ** 2
    found = np.empty(len(values))
    deviances(np.array(values), np.array(np.broadcast_to(means, values.shape)), power, found)
    return found


@dataclass(frozen=True, eq=False)
class _Scorer:
    """Rows' terms for each ratio. It holds no rows, so that it can be sent to where they are."""

    outcome: MeanOutcome
    fitted: Floats  # by leaf, less the outcome's offset
    root: float
    mean: float  # of the rows that judge

    def amounts(self, places: Ints, response: Response) -> tuple[Floats, Floats | None]:
        """Each row's total and exposure."""
        offset = self.outcome.offset
        return response.values - offset if offset else response.values, self.outcome.exposure(response)

    def against_expected(self, places: Ints, response: Response) -> tuple[Floats, Floats]:
        totals, exposure = self.amounts(places, response)
        rates = self.fitted.take(places)
        return totals, rates if exposure is None else rates * exposure

    def residuals(self, places: Ints, response: Response) -> tuple[Floats, Floats | None]:
        totals, expected = self.against_expected(places, response)
        return totals - expected, self.outcome.exposure(response)

    def _losses(self, places: Ints, response: Response, means: Floats) -> Floats:
        totals, exposure = self.amounts(places, response)
        if exposure is None:
            return _deviances(totals, means, self.outcome.power)
        return exposure * _deviances(totals / exposure, means, self.outcome.power)

    def loss(self, places: Ints, response: Response) -> tuple[Floats, None]:
        return self._losses(places, response, self.fitted.take(places)), None

    def excess(self, places: Ints, response: Response) -> tuple[Floats, None]:
        return self.loss(places, response)[0] - self._losses(places, response, np.array(self.root)), None

    def unexplained(self, places: Ints, response: Response) -> tuple[Floats, Floats]:
        return self.loss(places, response)[0], self._losses(places, response, np.array(self.mean))

    def absolute(self, places: Ints, response: Response) -> tuple[Floats, None]:
        return np.abs(self.residuals(places, response)[0]), None

    def share_of_total(self, on_total: Floats, on_mass: Floats) -> Terms:
        """Terms whose numerator is linear in a row's total and exposure, and whose denominator is its total."""

        def terms(places: Ints, response: Response) -> tuple[Floats, Floats]:
            totals, exposure = self.amounts(places, response)
            return totals * on_total[places] + on_mass[places] * (1 if exposure is None else exposure), totals

        return terms


@dataclass(frozen=True, eq=False)
class MeanJudge:
    """The figures of one tree on one set of rows."""

    outcome: MeanOutcome
    samples: Samples

    @cached_property
    def scorer(self) -> _Scorer:
        """What gives each row's terms."""
        fitted = self.outcome.predictions(self.samples.training) - self.outcome.offset
        return _Scorer(self.outcome, fitted[1:], float(fitted[0]), float(self.samples.seen[0, MEAN]))

    def _mean_loss(self, fitted: Floats) -> float:
        """A deviance about any number is that about the mean, plus the mean's own."""
        seen = self.samples.seen[1:]
        own = np.where(seen[:, MASS] > 0, _deviances(seen[:, MEAN], fitted, self.outcome.power), 0)
        return float((seen[:, DEVIANCE].sum() + seen[:, MASS] @ own) / seen[:, WEIGHT].sum())

    @cached_property
    def _loss_moments(self) -> RatioSums:
        assert self.samples.rows is not None
        with np.errstate(invalid="ignore", over="ignore"):  # a rate of zero has an infinite deviance
            return self.samples.rows.ratios(self.scorer.loss)

    def _loss_interval(self, sums: RatioSums) -> Floats:
        """The value and ends of a mean loss."""
        widened = replace(sums, cubes=sums.cubes * LOSS_INFLATION)
        return np.hstack([divide(sums.total, sums.mass), *ratio_interval(widened, self.samples.tail, nonnegative=True)])

    def deviance(self) -> Estimate:
        """The mean deviance of a row, with no cap."""
        lower, upper = [np.nan] * 2 if self.samples.rows is None else self._loss_interval(self._loss_moments)[1:]
        return Estimate(self._mean_loss(self.scorer.fitted), lower, upper, self._mean_loss(np.array(self.scorer.root)))

    def errors(self) -> dict[str, Estimate]:
        """RMSE, MAE and R squared."""
        scorer, rows = self.scorer, self.samples.rows
        squares = self.deviance()
        metrics = {"rmse": Estimate(*np.sqrt(squares))}
        if rows is not None:
            at_root = rows.ratios(replace(scorer, fitted=np.full(len(scorer.fitted), scorer.root)).absolute)
            value, lower, upper = self._loss_interval(rows.ratios(scorer.absolute))
            metrics["mae"] = Estimate(value, lower, upper, float(at_root.total[0] / at_root.mass[0]))
        variance = self._mean_loss(np.array(scorer.mean))
        if variance > 0:
            least, most = self._unexplained_interval()
            metrics["r2"] = Estimate(1 - squares.value / variance, 1 - most, 1 - least, 1 - squares.root / variance)
        return metrics

    def _unexplained_interval(self) -> tuple[float, float]:
        """For 1 less R squared. A large value yet unseen moves it up in a low leaf and down in a high one.

        Those signs cancel in its third moment, so it borrows the skewness of the squared errors.
        """
        rows, tail = self.samples.rows, self.samples.tail
        if rows is None:
            return np.nan, np.nan
        sums, losses = rows.ratios(self.scorer.unexplained), self._loss_moments
        size = divide(losses.cubes, losses.squares, 0) * np.sqrt(divide(sums.squares, losses.squares, 0))
        cubes = np.maximum(np.abs(sums.cubes), size * sums.squares)
        least = ratio_interval(replace(sums, cubes=-cubes), tail, nonnegative=True)[0]
        most = ratio_interval(replace(sums, cubes=cubes), tail, nonnegative=True)[1]
        return float(least[0]), float(most[0])

    def ranking(self) -> dict[str, Estimate]:
        """The Gini index of the Lorenz curve and the lift of the top tenth, with leaves in order of prediction."""
        seen, scorer = self.samples.seen[1:], self.scorer
        ranks = ranks_of(scorer.fitted)
        masses = running_shares(ranks, seen[:, MASS])
        actual = running_shares(ranks, seen[:, MASS] * seen[:, MEAN])
        below = 1 - 2 * midpoints(masses)
        gini = float(np.diff(actual) @ below)
        gini_terms = scorer.share_of_total(below[ranks], scorer.mean * (2 * midpoints(actual) - 1 - gini)[ranks])
        # Tied rows at the edge of the top tenth count in proportion.
        inside = np.clip(divide(TOP_SHARE - masses[:-1], np.diff(masses), 0), 0, 1)
        lift = float(np.diff(actual) @ inside / TOP_SHARE)
        edge = np.searchsorted(masses, TOP_SHARE) - 1
        edge_rate = scorer.mean * np.diff(actual)[edge] / np.diff(masses)[edge]
        lift_terms = scorer.share_of_total(inside[ranks] / TOP_SHARE, edge_rate * (1 - inside[ranks] / TOP_SHARE))
        gini_ends = np.clip(self._either_side(gini_terms, 1.0), -1, 1)
        lift_ends = np.clip(self._either_side(lift_terms, 1 / TOP_SHARE), 0, 1 / TOP_SHARE)
        return {
            "gini": Estimate(gini, gini_ends[0], gini_ends[1], 0.0),
            "lift": Estimate(lift, lift_ends[0], lift_ends[1], 1.0),
        }

    def _either_side(self, terms: Terms, leverage: float) -> Floats:
        """An interval for a figure that a large amount yet unseen could move either way, by `leverage` times it."""
        if self.samples.rows is None:
            return np.full(2, np.nan)
        sums, total = self.samples.rows.ratios(terms), self._moments[0]
        size = np.maximum(divide(np.abs(sums.cubes), sums.squares, 0), divide(total.cubes, total.squares, 0) / 2)
        sums = replace(sums, nonzero=total.nonzero)
        lower = ratio_interval(replace(sums, cubes=-size * sums.squares), self.samples.tail, nonnegative=False)[0]
        size = np.maximum(size, leverage * divide(total.cubes, total.squares, 0) / 2)
        upper = ratio_interval(replace(sums, cubes=size * sums.squares), self.samples.tail, nonnegative=False)[1]
        return np.append(lower, upper)

    @cached_property
    def _moments(self) -> tuple[RatioSums, RatioSums]:
        """What is observed against what is expected, in all and by leaf: as a ratio, or for numbers a difference."""
        rows, scorer = self.samples.rows, self.scorer
        assert rows is not None
        if self.outcome.power == 0:
            return rows.ratios(scorer.residuals), rows.ratios(scorer.residuals, by_leaf=True)
        return rows.ratios(scorer.against_expected), rows.ratios(scorer.amounts, by_leaf=True)

    def comparison(self) -> Contrast:
        """The mean or rate."""
        seen, offset, rows = self.samples.seen, self.outcome.offset, self.samples.rows
        masses = seen[:, MASS]
        expected = np.append(self.scorer.fitted @ masses[1:] / masses[0], self.scorer.fitted) + offset
        observed = np.where(masses > 0, seen[:, MEAN] + offset, np.nan)
        if rows is None:
            return Contrast(masses, expected, observed)
        is_rate = self.outcome.power > 0
        event_size = seen[0, WEIGHT] / rows.observations[0] if self.outcome.power == 1 else 0.0

        def interval(tails: Floats) -> Interval:
            both = zip(self._moments, (tails[:1], tails[1:]), strict=True)
            ends = np.hstack([ratio_interval(*pair, nonnegative=is_rate, event_size=event_size) for pair in both])
            if is_rate:
                ends[:, 0] *= expected[0]
            else:
                ends += expected
            return ends[0], ends[1]

        scale = expected[0] if is_rate else self._mean_loss(seen[1:, MEAN]) ** 0.5
        return Contrast(masses, expected, observed, interval, self._allowance(expected), scale)

    def _allowance(self, expected: Floats) -> Callable[[Floats], Interval]:
        """How far each prediction may be from the truth, given how few training rows it rests on.

        Growth makes leaves look more alike inside than they are, so the spread of the new rows counts too.
        """
        training, seen, rows = self.samples.training, self.samples.seen, self.samples.rows
        assert rows is not None
        power, counts = self.outcome.power, self.samples.trained_on
        # A unit of exposure varies by the dispersion times the mean to the power.
        variances = expected[1:] ** power
        exposures = (training[:, MASS] / training[:, WEIGHT])[1:]
        trained = training[1:, DEVIANCE] / training[1:, WEIGHT] * divide(training[1:, ROWS], training[1:, ROWS] - 1, 0)
        observed = np.maximum(seen[1:, MEAN], expected[1:]) ** power if power else 1.0
        worth = divide(rows.observations[1:], seen[1:, WEIGHT], 0)
        pearson = divide(self._moments[1].squares * worth, seen[1:, MASS] * observed, 0)
        pooled = pearson @ seen[1:, WEIGHT] / seen[0, WEIGHT]
        dispersion = np.maximum(np.maximum(trained, pearson), max(pooled, float(power == 1)))
        by_leaf = dispersion * variances / exposures
        # Leaves weigh in the total by their share of the new rows, which `trained_on` has allowed for.
        variance = np.append(by_leaf @ seen[1:, MASS] / seen[0, MASS], by_leaf) / counts

        def allowance(tails: Floats) -> Interval:
            if power == 0:
                reach = -special.ndtri(tails) * np.sqrt(variance)
                return expected - reach, expected + reach
            exposure = np.where(expected > 0, divide(expected, variance, 0), training[:, MASS])
            return garwood_interval(expected * exposure, exposure, tails)

        return allowance

    def excess(self, tail: float) -> float:
        """A lower bound on the tree's loss less the root's."""
        assert self.samples.rows is not None
        if self._mean_loss(self.scorer.fitted) <= self._mean_loss(np.array(self.scorer.root)):
            return -np.inf  # no bound could be above zero, which saves a pass over the rows
        with np.errstate(invalid="ignore", over="ignore"):
            sums = self.samples.rows.ratios(self.scorer.excess)
        # The tree may gain much on a few large values that these rows lack.
        sums = replace(sums, cubes=-np.abs(sums.cubes))
        return float(ratio_interval(sums, tail, nonnegative=False)[0][0])


def actual_over_expected(comparison: Contrast, root: float, tail: float) -> Estimate:
    """The ratio in all rows. `root` is what a tree with no split expects."""
    ends = [np.nan, np.nan]
    if comparison.interval is not None:
        ends = [end[0] for end in comparison.interval(np.full(len(comparison.masses), tail))]
    actual = comparison.observed[0]
    value, lower, upper = divide([actual, *ends], comparison.expected[0])
    return Estimate(value, lower, upper, float(divide(actual, root)))


def judge(outcome: MeanOutcome, samples: Samples) -> Judgement:
    """The metrics, tables and comparison of a tree for numbers, counts or amounts."""
    figures = MeanJudge(outcome, samples)
    comparison = figures.comparison()
    excess = None if samples.rows is None else figures.excess
    if outcome.power == 0:
        metrics = figures.errors()
        return Judgement(metrics, [comparison], excess, notes=[] if "r2" in metrics else [Note("target_constant")])
    ratio = actual_over_expected(comparison, figures.scorer.root, samples.tail)
    metrics = {"deviance": figures.deviance(), "actual_over_expected": ratio}
    seen = samples.seen[1:]
    actual = seen[:, MASS] * seen[:, MEAN]
    if not actual.any():
        return Judgement(metrics, [comparison], excess, notes=[Note("no_events")])
    lorenz = lorenz_table(ranks_of(figures.scorer.fitted), seen[:, MASS], actual)
    return Judgement(metrics | figures.ranking(), [comparison], excess, {"lorenz": lorenz})
