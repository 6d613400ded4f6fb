"""From sums over validation units to a chosen subtree and its certificate."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from secateur.errors import InputError, option
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate, estimate_rows_needed
from secateur.selection.choice import smallest_within
from secateur.selection.cuts import CutSearch, Mistakes, at_cut
from secateur.selection.eligibility import require_certifiable, treatment_of
from secateur.selection.guarantees import BernsteinGuarantees, Guarantees, HoeffdingGuarantees, Measured, budget_shares
from secateur.selection.rows import HeldRows
from secateur.selection.settings import RATES, Holdout
from secateur.selection.tight import TightGuarantees
from secateur.tasks.base import Cut, ErrorRates


class Assessment:
    """Every subtree's bounds on held-out rows, and the `step` that the request chooses unless one is `fixed`."""

    cut: Cut | None = None

    def __init__(self, path: PruningPath, held: HeldRows, request: Holdout, fixed: int | None) -> None:
        outcome, sums = path.maximal.require_sums()
        require_certifiable(outcome.task, held.design, request)
        self.request = request
        self.error_rates = outcome.error_rates(sums, request.positive) if request.asks_rates else None
        self.measured = Measured(path, held)
        self.bounds, self.rates, self.shortage = _guarantees(self.measured, request, fixed, self.error_rates)
        if fixed is not None:
            self.step = fixed
        elif request.targets:
            self.step = _meet_targets(request.targets, self.rates, self.bounds, self.measured.risks)
        else:
            self.step = smallest_within(self.bounds.ranking)

    def certificate(self, tree: Tree, step: int, shown: Flags) -> Certificate:
        """The certificate of the chosen tree, with the figures of those subtrees that may be `shown`."""
        measured = self.measured
        outcome = tree.require_sums()[0]
        regret = self.bounds.regret_bound(step)
        risk_bounds = np.where(shown, self.bounds.risk_bounds, np.nan)
        risk_bounds[step] = self.bounds.risk_bound(step)
        gain = self.bounds.gain_bound(step)
        false_negative, false_positive = (float(self.rates[x][step]) if x in self.rates else None for x in RATES)
        return Certificate(
            tree=tree,
            step=step,
            validation_risks=np.where(shown, measured.risks, np.nan),
            risk_bounds=risk_bounds,
            regret_bound=regret,
            gain_bound=gain,
            confidence=self.bounds.confidence,
            n=int(measured.n),
            method=self.request.method,
            inequality=self.bounds.inequality,
            treatment=treatment_of(measured.design),
            loss=outcome.loss_name,
            loss_bound=measured.ceiling,
            priors=outcome.task.has_priors,
            capped_share=None if outcome.cap is None else measured.losses.capped_share(step),
            targets={name: float(limit) for name, limit in self.request.targets.items()},
            positive=None if self.error_rates is None else tree.classes[self.error_rates.positive],
            false_negative_bound=false_negative,
            false_positive_bound=false_positive,
            candidates=int(np.isfinite(self.bounds.risk_bounds).sum()),
            rows_needed=estimate_rows_needed(measured.risks, step, regret, int(measured.n), gain),
            shortage=self.shortage,
        )


class CutAssessment:
    """The bounds of one subtree that predicts by a `cut`. `measured` has the path's losses without that cut."""

    def __init__(self, measured: Measured, alone: Assessment, cut: Cut, **stated: Any) -> None:
        """`alone` assesses the subtree with its cut, and `stated` has the certificate's fields that differ from its."""
        self.measured = measured
        self.bounds = alone.bounds
        self.step = alone.step
        self.cut = cut
        self._alone = alone
        self._stated = stated

    def certificate(self, tree: Tree, step: int, shown: Flags) -> Certificate:
        """The certificate of the tree with its cut. Of the other subtrees it has only the root's validation risk."""
        found = self._alone.certificate(tree, step, np.zeros_like(shown))
        risks = np.full(len(shown), np.nan)
        risks[-1] = self.measured.risks[-1]
        risks[step] = self._alone.measured.risks[step]
        # Targets for a tree as it stands may be about another class than its cut is.
        errors = self._alone.error_rates or tree.require_sums()[0].error_rates(
            self.measured.path.maximal.require_sums()[1], tree.classes[self.cut.positive]
        )
        both = _mistakes(self._alone.measured, errors, np.array([step]))
        sensitivity, specificity = (1 - float(x.rates[0]) if x.rows.sum() else None for x in both)
        return replace(
            found,
            validation_risks=risks,
            regret_bound=found.risk_bound,
            gain_bound=None,
            rows_needed=None,
            positive=tree.classes[errors.positive],
            sensitivity=sensitivity,
            specificity=specificity,
            **self._stated,
        )


def assess(
    path: PruningPath, held: HeldRows, request: Holdout, fixed: int | None, cut: Cut | None
) -> Assessment | CutAssessment:
    """Bound the subtree that is `fixed`, with any `cut` that it has, or else choose one as the request asks."""
    outcome, sums = path.maximal.require_sums()
    if cut is not None:
        if request.tolerance is not None:
            raise InputError(
                "This tree's cut was chosen for its error rates, so it is not compared with other subtrees. "
                f"Set {option('max_risk')} in place of {option('tolerance')}."
            )
        if request.positive is None:
            request = replace(request, positive=outcome.classes[cut.positive])
        return CutAssessment(Measured(path, held), Assessment(at_cut(path, cut), held, request, fixed), cut)
    if fixed is None and request.moves_cut and outcome.allows_cut:
        require_certifiable(outcome.task, held.design, request)
        measured = Measured(path, held)
        errors = outcome.error_rates(sums, request.positive)
        search = CutSearch(path, request, errors, measured.n)
        if search.contenders:
            return _choose_cut(search, measured, held, request, errors)
    return Assessment(path, held, request, fixed)


def _choose_cut(
    search: CutSearch, measured: Measured, held: HeldRows, request: Holdout, errors: ErrorRates
) -> CutAssessment:
    """The most preferred candidate that meets every target, or else the one whose worst excess is least."""
    tried = []
    for candidate in search.candidates(held.statistics.sums):
        # An assessment with no targets gives half of its chance of failure to the risk. Its other claims are not made.
        confidence = max(1 - 2 * candidate.risk_eta, 0.5)
        plain = Holdout(confidence=confidence, method=request.method)
        alone = Assessment(at_cut(measured.path, candidate.cut), held, plain, candidate.step)
        over = 0.0 if request.max_risk is None else alone.bounds.risk_bound(candidate.step) - request.max_risk
        tried.append((max(over, candidate.excess), candidate, alone))
        if over <= candidate.excess:  # no later candidate can have less excess
            break
    _, candidate, alone = min(tried, key=lambda entry: entry[0])
    root = _mistakes(measured, errors, np.array([-1]))
    return CutAssessment(
        measured,
        alone,
        candidate.cut,
        confidence=float(request.confidence),
        targets={name: float(limit) for name, limit in request.targets.items()},
        false_negative_bound=candidate.bounds[RATES[0]],
        false_positive_bound=candidate.bounds[RATES[1]],
        candidates=len(search.contenders),
        shortage=_shortage(measured, request, errors, root, search.test_levels()),
    )


def _guarantees(
    measured: Measured, request: Holdout, fixed: int | None, errors: ErrorRates | None
) -> tuple[Guarantees, dict[str, Floats], Note | None]:
    """The bounds on risk and regret, each subtree's bound on every rate that has a target, and any lack of rows."""
    if request.method == "hoeffding":
        return HoeffdingGuarantees(measured, request), {}, None
    path = measured.path
    rates = {name: np.full(len(path), np.nan) for name in RATES if name in request.targets}
    shares = budget_shares(path, request) if fixed is None else (np.arange(len(path)) == fixed).astype(np.float64)
    kind = TightGuarantees if request.method == "tight" else BernsteinGuarantees
    found = kind(measured, shares, request.confidence, len(rates))
    if errors is None:
        return found, rates, None
    steps = np.flatnonzero(shares)
    both = _mistakes(measured, errors, steps)
    for name, mistakes in zip(RATES, both, strict=True):
        if name in rates:
            rates[name][steps] = mistakes.upper(found.eta[steps])
    return found, rates, _shortage(measured, request, errors, both, [float(found.eta.max())] * 2)


def _mistakes(measured: Measured, errors: ErrorRates, steps: Ints) -> list[Mistakes]:
    """Some subtrees' false negatives, and their false positives."""
    counts = measured.losses.mistakes(errors)
    return Mistakes.both(counts[:, steps], counts[:, -1], errors)


def _shortage(
    measured: Measured, request: Holdout, errors: ErrorRates, both: list[Mistakes], levels: list[float]
) -> Note | None:
    """The target that is furthest out of reach, if one would fail its test at these `levels` with no mistake at all."""
    notes = []
    for name, mistakes, level in zip(RATES, both, levels, strict=True):
        target = request.targets.get(name, 1)
        if target == 1:
            continue
        rows = int(mistakes.rows.sum())
        label = measured.path.maximal.classes[errors.positive]
        if target == 0:
            return Note("zero_rate")
        # With no mistakes in n rows, the bound is 1 - level ** (1 / n).
        least, needed = (math.ceil(math.log(eta) / math.log1p(-target)) for eta in (1 - request.confidence, level))
        if rows < needed:
            total = int(Context(2, ROUND_CEILING).create_decimal(math.ceil(needed * measured.n / rows))) if rows else 0
            facts = {"rows": rows, "least": least, "needed": needed, "total": total}
            notes.append(Note("few_events", positive=name == RATES[0], label=label, target=float(target), **facts))
    return max(notes, key=lambda note: note.facts["needed"] / max(note.facts["rows"], 0.5), default=None)


def _meet_targets(targets: dict[str, float], limits: dict[str, Floats], found: Guarantees, risks: Floats) -> int:
    """The smallest subtree with a budget that meets every target, or else the one whose worst excess is least."""
    steps = np.flatnonzero(~np.isnan(found.risk_bounds))[::-1]  # smallest first, so that it wins a tie
    excess = np.zeros(len(steps))
    for name in targets.keys() & limits.keys():
        excess = np.maximum(excess, limits[name][steps] - targets[name])
    # A full bound takes a pass over the rows. So the excess starts as a floor, and is made exact only for the subtree
    # in the lead, until the lead is held by an exact one.
    tolerance = targets.get("tolerance")
    max_risk = targets.get("max_risk")
    if tolerance is not None:
        excess = np.maximum(excess, risks[steps] - risks.min() - tolerance)
    floors = excess if max_risk is None else np.maximum(excess, found.risk_floors(steps) - max_risk)
    exact = np.zeros(len(steps), bool)
    while not exact[lead := int(floors.argmin())]:
        step = int(steps[lead])
        exact[lead] = True
        floors[lead] = excess[lead]
        if max_risk is not None:
            floors[lead] = max(floors[lead], found.risk_bound(step) - max_risk)
            floors[~exact] = np.maximum(floors[~exact], found.risk_floors(steps[~exact]) - max_risk)
        if tolerance is not None:
            floors[lead] = max(floors[lead], found.regret_bound(step) - tolerance)
            if not exact[floors.argmin()]:
                rivals = ~exact & (floors <= floors[exact].min())
                floors[rivals] = np.maximum(floors[rivals], found.regret_floors(steps[rivals], step) - tolerance)
    return int(steps[lead])
