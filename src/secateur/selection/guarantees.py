"""Bounds on risk and regret that hold for many subtrees at once. The proofs are in docs/proofs.md."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from secateur.errors import InputError
from secateur.inference.shares import subtree_shares
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.pruning.path import PruningPath
from secateur.selection import bounds
from secateur.selection.eligibility import counts_rows
from secateur.selection.losses import PathLosses
from secateur.selection.rows import HeldRows
from secateur.selection.settings import Holdout

DENOMINATOR_SHARE = 0.1  # of the chance of failure, spent on the mean of importance weights
CLASSICAL = {
    "errors": "exact binomial bounds",
    "costs": "Chernoff and empirical Bernstein bounds",
    "bounded": "empirical Bernstein bounds",
}


class Measured:
    """What the validation units say of every subtree on a path, before any inequality is applied."""

    def __init__(self, path: PruningPath, held: HeldRows) -> None:
        self.path = path
        self.design = held.design
        totals = held.statistics.sums[0]
        self.losses = PathLosses.bounded(path, held.design, held.routed, totals)
        sums = self.losses.sums()
        self.sums = sums.by_subtree
        self.n = sums.units
        self.mean_weight = sums.weight / sums.units  # of the importance weights; 1 without them
        self.mean_squared_weight = sums.squared_weight / sums.units
        self.risks, self.errors = sums.loss_and_error()
        outcome = path.maximal.require_sums()[0]
        self.kind = outcome.loss_kind if counts_rows(held.design) else "bounded"
        self.has_priors = outcome.task.has_priors
        ceiling, reach = outcome.loss_limits(totals)
        assert ceiling is not None and reach is not None
        self.ceiling = ceiling  # the most that a row can lose, and so the most that a risk or a regret can be
        self.reach = reach * (held.design.weight_cap or 1.0)  # the most that a unit can add to a sum

    def classical_upper(self, steps: Ints, eta: Floats) -> Floats:
        """Bounds on some subtrees' mean terms, by the binomial law, Chernoff's inequality or Bernstein's."""
        n = self.n
        reach = self.reach
        totals = np.clip(self.sums[0, steps], 0, n * reach)
        if self.kind == "errors":
            return bounds.clopper_pearson(totals, n, eta)
        if self.kind == "costs":
            return reach * bounds.kl_upper(totals / (n * reach), n, eta)
        centre = self._centres()[steps]
        variation = (self.sums[2, steps] - 2 * centre * totals + n * centre**2) / (reach - centre) ** 2
        upper: Floats = (totals + (reach - centre) * bounds.bernstein_slack(variation, n, eta)) / n
        return upper

    def _centres(self) -> Floats:
        """A guess at each subtree's mean term. The proof needs it to come from the training rows alone."""
        path = self.path
        outcome, sums = path.maximal.require_sums()
        units = sums[0, WEIGHT if self.design.weight_cap is None else ROWS]
        # Any guess is valid, so 0 serves where the sums cannot tell the training loss.
        losses = np.nan_to_num(outcome.training_loss(sums))
        centres: Floats = np.clip(path.totals(losses) / units, 0, self.reach / 2)
        return centres

    def per_unit_weight(self, upper: ArrayLike, least_weight: float) -> Floats:
        """From a bound on the mean of weight times loss to one on the weighted mean of the loss."""
        if least_weight <= 0:
            return np.full(np.shape(upper), self.ceiling)
        return np.clip(np.asarray(upper, np.float64) / least_weight, 0, self.ceiling)


class Guarantees(Protocol):
    """Bounds that all hold together, so that any rule may choose among the subtrees afterwards."""

    confidence: float
    inequality: str
    risk_bounds: Floats  # NaN for a subtree that has no part of the budget
    ranking: Floats  # what the default choice minimises

    def risk_bound(self, step: int) -> float:
        """The most that one subtree's true risk can be. It may be tighter than its entry in `risk_bounds`."""

    def risk_floors(self, steps: Ints) -> Floats:
        """Values that `risk_bound` is not under, for many subtrees."""

    def gain_bound(self, step: int) -> float | None:
        """The least by which one subtree's true risk is under the root's, if the method bounds that."""

    def regret_bound(self, step: int) -> float:
        """The most by which one subtree's true risk can exceed the best on the path."""

    def regret_floors(self, steps: Ints, tried: int) -> Floats:
        """Values that `regret_bound` is not under for many subtrees, from what it found for the one `tried`."""


def _one_each(given: Sequence[float], path: PruningPath, name: str) -> Floats:
    try:
        values = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (len(path),) or not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        raise InputError(
            f"{name} must be {len(path):,} numbers, none negative: one for each subtree on the path, largest first."
        )
    return values


def training_units(path: PruningPath) -> float:
    """The rows, or the counted observations, that grew a path; at least 1."""
    tree = path.maximal
    counted = tree.provenance.design.weight_kind == "frequency"
    return max(float(tree.require_sums()[1][0, WEIGHT if counted else ROWS]), 1.0)


def training_shares(path: PruningPath) -> Floats:
    """Shares that favour the subtrees which the training rows make likely to be chosen, and leave none out."""
    risks = path.totals(np.asarray(path.maximal.risk, np.float64))
    return subtree_shares(path.n_leaves, risks, training_units(path), in_logs=not path.maximal.classes)


def budget_shares(path: PruningPath, request: Holdout) -> Floats:
    """Each subtree's share of the chance of failure."""
    budget = request.budget or ("uniform" if request.method == "hoeffding" else "training")
    if isinstance(budget, str):
        return training_shares(path) if budget == "training" else bounds.budget(budget, path.n_leaves)
    weights = _one_each(budget, path, "The budget")
    weights = weights / float(weights.max())
    return weights / float(weights.sum())


class _EagerRisks:
    """Risk bounds that are worked out in full for every subtree."""

    risk_bounds: Floats

    def risk_bound(self, step: int) -> float:
        return float(self.risk_bounds[step])

    def risk_floors(self, steps: Ints) -> Floats:
        floors: Floats = self.risk_bounds[steps]
        return floors


class HoeffdingGuarantees(_EagerRisks):
    """Every validation risk is within its epsilon of the true one, on both sides."""

    inequality = "Hoeffding's inequality"

    def __init__(self, measured: Measured, request: Holdout) -> None:
        if request.allowances is None:
            self.confidence = float(request.confidence)
            allowances = bounds.hoeffding_allowances(budget_shares(measured.path, request), 1 - self.confidence)
        else:
            allowances = _one_each(request.allowances, measured.path, "allowances")
            self.confidence = bounds.hoeffding_confidence(allowances)
        if not np.isfinite(allowances).all():
            raise InputError("Hoeffding's rule needs a part of the budget for every subtree. Give each one some.")
        if self.confidence <= 0:
            raise InputError(
                "These allowances are so small that they guarantee nothing. Raise them, or give a confidence."
            )
        epsilons = bounds.hoeffding_epsilons(allowances, measured.n, measured.reach)
        self.ranking = measured.risks + epsilons
        self.risk_bounds = np.minimum(self.ranking, measured.ceiling)
        self._regrets = np.minimum(self.ranking - (measured.risks - epsilons).min(), measured.ceiling)
        self._gains = np.maximum(measured.risks[-1] - epsilons[-1], 0) - self.risk_bounds
        self._gains[-1] = 0.0

    def gain_bound(self, step: int) -> float:
        return float(self._gains[step])

    def regret_bound(self, step: int) -> float:
        return float(self._regrets[step])

    def regret_floors(self, steps: Ints, tried: int) -> Floats:
        floors: Floats = self._regrets[steps]
        return floors


class BernsteinGuarantees(_EagerRisks):
    """One-sided bounds, by the inequality that the kind of loss fixes beforehand.

    Each subtree has bounds on risk, regret and any `rates`, and each may fail with its entry in `eta`.
    """

    def __init__(self, measured: Measured, shares: Floats, confidence: float, rates: int) -> None:
        self._measured = measured
        self.confidence = float(confidence)
        self._regrets: dict[int, float] = {}
        self._rivals: dict[int, int] = {}
        delta = 1 - self.confidence
        self._divisor = 1.0
        if (cap := measured.design.weight_cap) is not None:
            least = bounds.kl_lower(measured.mean_weight / cap, measured.n, DENOMINATOR_SHARE * delta)
            delta *= 1 - DENOMINATOR_SHARE
            self._divisor = cap * float(least)
        self.eta = delta * shares / (2 + rates)

        self._binomial = measured.kind == "errors"
        self.inequality = CLASSICAL[measured.kind]
        steps = np.flatnonzero(shares)
        upper = measured.classical_upper(steps, self.eta[steps])
        self.risk_bounds = np.full(len(shares), np.nan)
        self.risk_bounds[steps] = measured.per_unit_weight(upper, self._divisor)
        self.ranking = np.where(shares > 0, measured.risks, np.inf)

    def gain_bound(self, step: int) -> None:
        return None

    def regret_bound(self, step: int) -> float:
        if step not in self._regrets:
            n, eta = self._measured.n, self.eta[step]
            others, _, squares = self._measured.losses.sums(step).by_subtree
            excess, squares = -others, np.maximum(squares, 0)
            self._rivals[step] = int(np.argmax(excess + np.sqrt(-2 * np.log(eta) * squares)))
            excess, squares = np.delete(excess, step), np.delete(squares, step)
            if self._binomial:
                worst = bounds.largest_exact_pair((squares + excess) / 2, squares, n, eta)
            else:
                worst = bounds.largest_bernstein_pair(excess, squares, n, eta, self._measured.reach)
            self._regrets[step] = float(self._measured.per_unit_weight(worst, self._divisor))
        return self._regrets[step]

    def regret_floors(self, steps: Ints, tried: int) -> Floats:
        # A regret bound is a maximum over rivals, and the rival that decides it for one subtree does for many.
        n, eta, rival = self._measured.n, self.eta[steps], self._rivals[tried]
        excess, _, squares = self._measured.losses.sums(rival).by_subtree[:, steps]
        if self._binomial:
            pairs = bounds.exact_pair((squares + excess) / 2, squares, n, eta)
        else:
            pairs = bounds.bernstein_pair(excess, squares, n, eta, self._measured.reach)
        return np.where(steps == rival, 0.0, self._measured.per_unit_weight(pairs, self._divisor))
