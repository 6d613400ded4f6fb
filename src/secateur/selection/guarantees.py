"""Bounds on risk and regret that hold for many subtrees at once. The proofs are in docs/certificates.md."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from secateur.errors import InputError
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.pruning.path import PruningPath
from secateur.selection import bounds
from secateur.selection.eligibility import counts_rows
from secateur.selection.losses import PathLosses
from secateur.selection.rows import HeldRows
from secateur.selection.settings import Holdout

DENOMINATOR_SHARE = 0.1  # of the chance of failure, spent on the mean of importance weights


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
        self.risks, self.errors = sums.loss_and_error()
        ceiling, reach = path.maximal.require_sums()[0].loss_limits(totals)
        assert ceiling is not None and reach is not None
        self.ceiling = ceiling  # the most that a row can lose, and so the most that a risk or a regret can be
        self.reach = reach * (held.design.weight_cap or 1.0)  # the most that a unit can add to a sum


class Guarantees(Protocol):
    """Bounds that all hold together, so that any rule may choose among the subtrees afterwards."""

    confidence: float
    inequality: str
    risk_bounds: Floats  # NaN for a subtree that has no part of the budget
    ranking: Floats  # what the default choice minimises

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


def budget_shares(path: PruningPath, request: Holdout) -> Floats:
    """Each subtree's share of the chance of failure."""
    if request.budget is None or isinstance(request.budget, str):
        return bounds.budget(request.budget or ("grid" if request.method == "tight" else "uniform"), path.n_leaves)
    weights = _one_each(request.budget, path, "The budget")
    weights = weights / float(weights.max())
    return weights / float(weights.sum())


class HoeffdingGuarantees:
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

    def regret_bound(self, step: int) -> float:
        return float(self._regrets[step])

    def regret_floors(self, steps: Ints, tried: int) -> Floats:
        floors: Floats = self._regrets[steps]
        return floors


class TightGuarantees:
    """One-sided bounds, by the inequality that the kind of loss fixes beforehand.

    Each subtree has `claims` bounds (risk, regret and any rates), and each may fail with its entry in `eta`.
    """

    def __init__(self, measured: Measured, shares: Floats, confidence: float, claims: int) -> None:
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
        self.eta = delta * shares / claims

        kind = measured.path.maximal.require_sums()[0].loss_kind if counts_rows(measured.design) else "bounded"
        self._binomial = kind == "errors"
        n = measured.n
        reach = measured.reach
        steps = np.flatnonzero(shares)
        totals = np.clip(measured.sums[0, steps], 0, n * reach)
        eta = self.eta[steps]
        if self._binomial:
            self.inequality = "exact binomial bounds"
            upper = bounds.clopper_pearson(totals, n, eta)
        elif kind == "costs":
            self.inequality = "Chernoff and empirical Bernstein bounds"
            upper = reach * bounds.kl_upper(totals / (n * reach), n, eta)
        else:
            self.inequality = "empirical Bernstein bounds"
            centre = self._centres()[steps]
            variation = (measured.sums[2, steps] - 2 * centre * totals + n * centre**2) / (reach - centre) ** 2
            upper = (totals + (reach - centre) * bounds.bernstein_slack(variation, n, eta)) / n
        self.risk_bounds = np.full(len(shares), np.nan)
        self.risk_bounds[steps] = self._per_unit_weight(upper)
        self.ranking = np.where(shares > 0, measured.risks, np.inf)

    def _centres(self) -> Floats:
        """A guess at each subtree's mean term. The proof needs it to come from the training rows alone."""
        path = self._measured.path
        outcome, sums = path.maximal.require_sums()
        units = sums[0, WEIGHT if self._measured.design.weight_cap is None else ROWS]
        # Any guess is valid, so 0 serves where the sums cannot tell the training loss.
        losses = np.nan_to_num(outcome.training_loss(sums))
        centres: Floats = np.clip(path.totals(losses) / units, 0, self._measured.reach / 2)
        return centres

    def _per_unit_weight(self, upper: Floats) -> Floats:
        """From a bound on the mean of weight times loss to one on the weighted mean of the loss."""
        if self._divisor <= 0:
            return np.full_like(upper, self._measured.ceiling)
        return np.clip(upper / self._divisor, 0, self._measured.ceiling)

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
            self._regrets[step] = float(self._per_unit_weight(np.asarray(worst)))
        return self._regrets[step]

    def regret_floors(self, steps: Ints, tried: int) -> Floats:
        # A regret bound is a maximum over rivals, and the rival that decides it for one subtree does for many.
        n, eta, rival = self._measured.n, self.eta[steps], self._rivals[tried]
        excess, _, squares = self._measured.losses.sums(rival).by_subtree[:, steps]
        if self._binomial:
            pairs = bounds.exact_pair((squares + excess) / 2, squares, n, eta)
        else:
            pairs = bounds.bernstein_pair(excess, squares, n, eta, self._measured.reach)
        return np.where(steps == rival, 0.0, self._per_unit_weight(pairs))
