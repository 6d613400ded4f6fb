"""From sums over validation units to a chosen subtree and its certificate."""

import numpy as np

from secateur.kernels.jit import Flags, Floats
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath
from secateur.selection.bounds import clopper_pearson
from secateur.selection.certificate import Certificate, estimate_rows_needed
from secateur.selection.choice import smallest_within
from secateur.selection.eligibility import require_certifiable, treatment_of
from secateur.selection.guarantees import BernsteinGuarantees, Guarantees, HoeffdingGuarantees, Measured, budget_shares
from secateur.selection.rows import HeldRows
from secateur.selection.settings import RATES, Holdout
from secateur.selection.tight import TightGuarantees
from secateur.tasks.base import ErrorRates


class Assessment:
    """Every subtree's bounds on held-out rows, and the `step` that the request chooses unless one is `fixed`."""

    def __init__(self, path: PruningPath, held: HeldRows, request: Holdout, fixed: int | None) -> None:
        outcome, sums = path.maximal.require_sums()
        require_certifiable(outcome.task, held.design, request)
        self.request = request
        self.error_rates = outcome.error_rates(sums, request.positive) if request.asks_rates else None
        self.measured = Measured(path, held)
        self.bounds, self.rates = _guarantees(self.measured, request, fixed, self.error_rates)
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
        )


def _guarantees(
    measured: Measured, request: Holdout, fixed: int | None, errors: ErrorRates | None
) -> tuple[Guarantees, dict[str, Floats]]:
    """The bounds on risk and regret, and each subtree's bound on every error rate that has a target."""
    if request.method == "hoeffding":
        return HoeffdingGuarantees(measured, request), {}
    path = measured.path
    rates = {name: np.full(len(path), np.nan) for name in RATES if name in request.targets}
    shares = budget_shares(path, request) if fixed is None else (np.arange(len(path)) == fixed).astype(np.float64)
    kind = TightGuarantees if request.method == "tight" else BernsteinGuarantees
    found = kind(measured, shares, request.confidence, len(rates))
    if errors is not None:
        steps = np.flatnonzero(shares)
        mistakes = measured.losses.mistakes(errors)
        is_positive = np.arange(len(mistakes)) == errors.positive
        for name, among in zip(RATES, (is_positive, ~is_positive), strict=True):
            if name in rates:
                mix = None if errors.priors is None else errors.priors[among]
                rates[name][steps] = _rate_bounds(mistakes[among][:, steps], mistakes[among, -1], mix, found.eta[steps])
    return found, rates


def _rate_bounds(wrong: Floats, rows: Floats, priors: Floats | None, eta: Floats) -> Floats:
    """Each subtree's bound on the share that it gets `wrong` [classes, subtrees] of some classes' `rows`."""
    if priors is None or not len(priors):
        return clopper_pearson(wrong.sum(axis=0), rows.sum(), eta)
    # Under priors the sample's mix of classes is not the population's, so each class has a bound of its own.
    by_class = clopper_pearson(wrong, rows[:, None], eta / len(priors))
    bounds: Floats = np.minimum(priors / priors.sum() @ by_class, 1)
    return bounds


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
