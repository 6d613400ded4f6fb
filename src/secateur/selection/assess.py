"""From sums over validation units to a chosen subtree and its certificate."""

import numpy as np

from secateur.data.provenance import Design
from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.pruning.path import PruningPath
from secateur.selection.bounds import clopper_pearson
from secateur.selection.certificate import Certificate
from secateur.selection.evidence import smallest_within
from secateur.selection.guarantees import Guarantees, HoeffdingGuarantees, Measured, TightGuarantees, budget_shares
from secateur.selection.settings import RATES, Holdout
from secateur.selection.validation import Validation, require_certifiable, treatment_of
from secateur.tasks.base import Outcome
from secateur.tasks.classification import ClassOutcome


def assess(
    path: PruningPath,
    validation: Validation,
    request: Holdout,
    design: Design,
    totals: Floats | None,
    fixed: int | None,
) -> tuple[Certificate, Floats]:
    """The certificate of the subtree that `request` chooses, or of the `fixed` one, and every standard error.

    `totals` is each class's weight in the validation sample.
    """
    outcome = path.maximal.require_sums()[0]
    require_certifiable(outcome.task, design, request)
    positive = _positive_class(outcome, request)
    measured = Measured.of(path, validation, design, totals)
    found, rates = _guarantees(measured, request, fixed, positive)
    if fixed is not None:
        step = fixed
    elif request.targets:
        step = _meet_targets(request.targets, {"max_risk": found.risk_bounds, **rates}, found, measured.risks)
    else:
        step = smallest_within(found.ranking)
    capped = None if getattr(outcome, "cap", None) is None else validation.capped(step)
    false_negative, false_positive = (float(rates[name][step]) if name in rates else None for name in RATES)
    certificate = Certificate(
        tree=path[step],
        step=step,
        validation_risks=measured.risks,
        risk_bounds=found.risk_bounds,
        regret_bound=found.regret_bound(step),
        confidence=found.confidence,
        n=int(measured.n),
        method=request.method,
        inequality=found.inequality,
        treatment=treatment_of(design),
        loss=outcome.loss_name,
        loss_bound=measured.ceiling,
        priors=bool(getattr(outcome.task, "priors", None)),
        capped_share=None if capped is None else float(capped[0] / capped[1]),
        targets={name: float(limit) for name, limit in request.targets.items()},
        positive=None if positive is None else path.maximal.classes[positive],
        false_negative_bound=false_negative,
        false_positive_bound=false_positive,
    )
    return certificate, measured.errors


def _positive_class(outcome: Outcome, request: Holdout) -> int | None:
    """The place of the class whose error rates are asked for, if any are."""
    if not (request.asks_rates and isinstance(outcome, ClassOutcome)):
        return None
    if request.positive is not None:
        return outcome.place_of(request.positive, "The targets")
    if len(outcome.classes) != 2:
        raise InputError(f"Say which of {list(outcome.classes[:12])} is the positive class, with `positive`.")
    return 1


def _guarantees(
    measured: Measured, request: Holdout, fixed: int | None, positive: int | None
) -> tuple[Guarantees, dict[str, Floats]]:
    """The bounds on risk and regret, and each subtree's bound on every error rate that has a target."""
    if request.method == "hoeffding":
        return HoeffdingGuarantees(measured, request), {}
    path, asked = measured.path, [name for name in RATES if name in request.targets]
    shares = budget_shares(path, request) if fixed is None else (np.arange(len(path)) == fixed).astype(np.float64)
    found = TightGuarantees(measured, shares, request.confidence, claims=2 + len(asked))
    rates = {name: np.full(len(path), np.nan) for name in asked}
    if positive is not None:
        steps = np.flatnonzero(shares)
        mistakes = measured.validation.mistakes(positive)
        priors = getattr(path.maximal.outcome, "priors", None)
        is_positive = np.arange(len(mistakes)) == positive
        for name, among in zip(RATES, (is_positive, ~is_positive), strict=True):
            if name in asked:
                mix = None if priors is None else priors[among]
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
    if (tolerance := targets.get("tolerance")) is None:
        return int(steps[excess.argmin()])
    # Each regret bound takes a pass over the rows. So the excess starts as a floor, from the observed regret, and
    # is made exact only for the subtree in the lead, until the lead is held by an exact one.
    excess, exact = np.maximum(excess, risks[steps] - risks.min() - tolerance), np.zeros(len(steps), bool)
    while not exact[lead := int(excess.argmin())]:
        step = int(steps[lead])
        excess[lead], exact[lead] = max(excess[lead], found.regret_bound(step) - tolerance), True
        if not exact[excess.argmin()]:
            rivals = ~exact & (excess <= excess[exact].min())
            excess[rivals] = np.maximum(excess[rivals], found.regret_floors(steps[rivals], step) - tolerance)
    return int(steps[lead])
