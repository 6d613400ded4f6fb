"""The held-out loss of every subtree on a path, in memory that grows with nodes plus rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from secateur.data.provenance import Design
from secateur.inference.gaffke import bin_sums
from secateur.kernels.heldout import Ladder, Scored, find_rungs, loss_changes, row_losses
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath
from secateur.selection.parts import Parts, each, total
from secateur.tasks.base import ErrorRates, Response
from secateur.tasks.sample import Sample
from secateur.tasks.units import observations


class Routed(NamedTuple):
    """Rows that have reached their leaves, and need their predictors no more."""

    leaves: Ints
    response: Response
    groups: Ints | None

    @staticmethod
    def of(tree: Tree, sample: Sample) -> "Routed":
        """A sample's rows at the leaves of a tree."""
        return Routed(tree.structure.route(sample), sample.response, sample.groups)


def are_frequencies(design: Design, rows: Routed | Sample) -> bool:
    """Whether a unit of weight counts as an observation in standard errors, as it does in rpart.

    Undeclared weights do if they are whole numbers. Otherwise their scale, which is arbitrary, must not matter.
    """
    kind = design.weight_kind
    if rows.groups is not None:
        return False
    weights = rows.response.weights
    return kind == "frequency" or (kind is None and bool((weights == np.floor(weights)).all()))


class LossSums(NamedTuple):
    """Sums over independent units, which add up across separate sets of them.

    d is a subtree's loss, or its difference from another subtree's. w is the unit's weight. v is w if weights are
    frequencies, and otherwise w^2.
    """

    by_subtree: Floats  # [3, subtrees]: of w d, v d and v d^2
    weight: float  # of w
    squared_weight: float  # of v
    units: float
    rows: int

    def mean_and_error(self) -> tuple[Floats, Floats]:
        """Each subtree's mean d, and its standard error."""
        losses, weighted, squares = self.by_subtree
        mean = losses / self.weight
        with np.errstate(invalid="ignore"):  # an infinite loss has no standard error
            variation = squares - 2 * mean * weighted + mean**2 * self.squared_weight
        return mean, np.sqrt(np.maximum(variation, 0)) / self.weight

    def loss_and_error(self) -> tuple[Floats, Floats]:
        """The same where d is a loss, which rounding must not take below zero."""
        mean, error = self.mean_and_error()
        return np.maximum(mean, 0), error


@dataclass(frozen=True, eq=False)
class UnitLosses:
    """Held-out rows of one tree, gathered into independent units: single rows, or groups side by side."""

    ladder: Ladder
    scored: Scored
    steps: int
    unit_starts: Ints
    weights: Floats  # by unit
    frequencies: bool  # whether a weight counts units

    @staticmethod
    def gather(tree: Tree, first_step: Ints, steps: int, frequencies: bool, rows: Routed) -> "UnitLosses":
        """The uncapped losses of the subtrees in which each node of `tree` is a leaf from its `first_step` on.

        A group's loss is the weighted mean of its rows', and its weight is their total.
        """
        outcome, sums = tree.require_sums()
        leaves, response, groups = rows
        starts = np.arange(len(leaves) + 1)
        weights = response.weights
        shares = None
        if groups is not None and len(groups):
            order = np.argsort(groups)
            leaves, response, groups = leaves[order], response.take(order), groups[order]
            starts = np.flatnonzero(np.concatenate([[True], groups[1:] != groups[:-1], [True]]))
            weights = np.add.reduceat(response.weights, starts[:-1])
            shares = response.weights / np.repeat(weights, np.diff(starts))
        scored, predictions = outcome.scoring(tree.parent, sums, leaves, response)
        scored = scored._replace(cap=np.inf, shares=scored.shares if shares is None else shares)
        last_step = np.append(steps, first_step[tree.parent[1:]])
        rungs = np.empty(tree.n_nodes, np.int32)
        ladder = Ladder(read_only(first_step, np.int64), last_step, rungs, tree.parent, predictions)
        find_rungs(ladder)
        return UnitLosses(ladder, scored, steps, starts, weights, frequencies)

    def losses(self, step: int) -> Floats:
        """Each unit's loss under one subtree."""
        ladder = self.ladder
        losses = np.empty(len(self.scored.leaves))
        reached = np.maximum.accumulate(np.where(ladder.last_step > step, np.arange(len(ladder.parent)), 0))
        row_losses(self.scored, ladder.prediction[reached][self.scored.leaves], losses)
        return losses if len(losses) == len(self.weights) else np.add.reduceat(losses, self.unit_starts[:-1])

    def sums(self, against: int | None = None) -> LossSums:
        """The sums of every subtree's loss, less that of subtree `against`."""
        weights = self.weights
        reference = np.zeros(len(weights)) if against is None else self.losses(against)
        squared = weights if self.frequencies else weights**2
        units = np.stack([reference, weights, squared])
        changes = np.zeros((self.steps, 3))
        touched = np.zeros(2 * self.steps, np.int64)
        loss_changes(self.ladder, self.scored, self.unit_starts, units, changes, np.zeros(self.steps), touched)
        count = weights.sum() if self.frequencies else len(weights)
        return LossSums(changes.cumsum(axis=0).T, weights.sum(), squared.sum(), count, len(self.scored.leaves))

    def _differences(self, step: int, against: int | None) -> Floats:
        return self.losses(step) if against is None else self.losses(step) - self.losses(against)

    def binned(self, step: int, against: int | None, centre: float, spread: float) -> Floats:
        """The `bin_sums` of the units' terms under one subtree, less those under subtree `against`."""
        differences = self._differences(step, against)
        terms = differences if self.frequencies else differences * self.weights
        counts = self.weights if self.frequencies else np.ones(len(terms))
        # Two subtrees treat most rows alike, and those need only be counted.
        alike = terms == 0
        differing = np.flatnonzero(~alike)
        return bin_sums(np.append(terms[differing], 0), np.append(counts[differing], counts @ alike), centre, spread)

    def tallies(self, step: int, against: int | None) -> list[Floats]:
        """For each class, the distinct values of the same terms and their counts. A leaf gives at most one value."""
        differences = self._differences(step, against)
        members = (self.scored.values == actual for actual in range(len(self.scored.costs)))
        return [_tally([np.stack([differences[own], self.weights[own]])]) for own in members]

    def class_limits(self) -> Floats:
        """[2, classes]: each class's rows, and the most that one of them can lose at any node."""
        costs = self.scored.costs
        return np.stack([np.bincount(self.scored.values.astype(np.int64), self.weights, len(costs)), costs.max(axis=1)])

    def mistakes(self, rates: ErrorRates) -> Floats:
        """[classes, subtrees + 1]: each class's false negatives or false positives, and last all its rows."""
        ladder = self.ladder._replace(prediction=rates.decisions.astype(np.float64))
        classes = np.arange(len(self.scored.costs))
        counts = []
        for actual in classes:
            mistaken = np.outer(classes == actual, (classes == rates.positive) != (actual == rates.positive))
            scored = self.scored._replace(costs=mistaken.astype(np.float64))
            wrong = replace(self, ladder=ladder, scored=scored).sums().by_subtree[0]
            counts.append(np.append(wrong, self.weights[scored.values == actual].sum()))
        return np.array(counts)

    def capped(self, step: int) -> Floats:
        """The rows whose loss reaches the cap under one subtree, and all the rows."""
        ones = np.ones(len(self.scored.leaves))
        weights = self.weights if self.frequencies and len(self.weights) == len(ones) else ones
        by_row = replace(self, scored=self.scored._replace(shares=ones), weights=weights)
        return np.array([weights[by_row.losses(step) >= self.scored.cap].sum(), weights.sum()])


@dataclass(frozen=True, eq=False)
class PathLosses:
    """`UnitLosses` added up over parts, each of which may hold the rows of several folds."""

    parts: Parts[list[UnitLosses]]

    @staticmethod
    def plain(path: PruningPath, design: Design, routed: Parts[Routed]) -> "PathLosses":
        """The losses of held-out rows under their own weights, with no cap."""
        frequencies = routed.summarise(partial(are_frequencies, design), all)
        return PathLosses(routed.map(partial(_plain_units, path, frequencies)))

    @staticmethod
    def bounded(path: PruningPath, design: Design, routed: Parts[Routed], totals: Floats) -> "PathLosses":
        """The losses of held-out rows, with these total sums, as the independent bounded terms of a certificate."""
        return PathLosses(routed.map(partial(_bounded_units, path, design, totals)))

    def sums(self, against: int | None = None) -> LossSums:
        """As `UnitLosses.sums`."""
        return LossSums(*self._ask(methodcaller("sums", against), partial(each, total)))

    def mistakes(self, rates: ErrorRates) -> Floats:
        """As `UnitLosses.mistakes`."""
        return np.asarray(self._ask(methodcaller("mistakes", rates), total))

    def binned(self, step: int, against: int | None, centre: float, spread: float) -> Floats:
        """As `UnitLosses.binned`."""
        return np.asarray(self._ask(methodcaller("binned", step, against, centre, spread), total))

    def tallies(self, step: int, against: int | None) -> list[Floats]:
        """As `UnitLosses.tallies`."""
        return list(self._ask(methodcaller("tallies", step, against), partial(each, _tally)))

    def class_limits(self) -> Floats:
        """As `UnitLosses.class_limits`."""
        return np.asarray(self._ask(methodcaller("class_limits"), _merge_limits))

    def capped_share(self, step: int) -> float:
        """The share of rows whose loss reaches the cap under one subtree."""
        capped, rows = self._ask(methodcaller("capped", step), total)
        return float(capped / rows)

    def _ask(self, question: methodcaller, add: Callable[[list[Any]], Any]) -> Any:
        return self.parts.summarise(partial(_ask_folds, question, add), add)


def _tally(pieces: list[Floats]) -> Floats:
    """Pieces of [2, values] with their counts, as one in which the values are distinct and rising."""
    values, counts = np.concatenate(pieces, axis=1)
    distinct, places = np.unique(values, return_inverse=True)
    return np.stack([distinct, np.bincount(places, counts, len(distinct))])


def _merge_limits(limits: list[Floats]) -> Floats:
    return np.stack([total(limits)[0], limits[0][1]])


def _ask_folds(question: methodcaller, add: Callable[[list[Any]], Any], folds: list[UnitLosses]) -> Any:
    return add([question(fold) for fold in folds])


def _plain_units(path: PruningPath, frequencies: bool, rows: Routed) -> list[UnitLosses]:
    return [UnitLosses.gather(path.maximal, path.first_step, len(path), frequencies, rows)]


def _bounded_units(path: PruningPath, design: Design, totals: Floats, rows: Routed) -> list[UnitLosses]:
    weights = rows.response.weights
    if design.weight_kind != "frequency":
        rows = rows._replace(response=replace(rows.response, weights=np.ones(len(weights))))
    (units,) = _plain_units(path, design.weight_kind != "importance", rows)
    if rows.groups is not None:
        weights = np.ones(len(units.weights))
    elif design.weight_kind != "importance":
        weights = units.weights
    outcome = path.maximal.require_sums()[0]
    scored = outcome.in_population(units.scored._replace(cap=outcome.cap or np.inf), totals)
    return [replace(units, scored=scored, weights=weights)]


def own_losses(tree: Tree, unseen: Sample) -> tuple[Floats, Floats | None]:
    """Each row's loss at its leaf, or 0 where that is not finite; and the rows' frequencies, if they have those."""
    outcome, sums = tree.require_sums()
    scored, predictions = outcome.scoring(tree.parent, sums, tree.structure.route(unseen), unseen.response)
    losses = np.empty(len(unseen))
    row_losses(scored, predictions[scored.leaves], losses)
    losses[~np.isfinite(losses)] = 0
    return losses, observations(unseen)
