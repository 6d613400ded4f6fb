"""The names of a classification's losses, and its `Wording`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from secateur.errors import option
from secateur.formatting import count, format_share, listed, name_class, plain, quote
from secateur.tasks.base import (
    Wording,
)

if TYPE_CHECKING:
    from secateur.tasks.class_outcome import ClassOutcome

ERRORS, BRIER, SUMMED_BRIER = LOSSES = ("errors", "Brier", "summed Brier")
SUMMED_BRIER_NAME = "Brier score summed over both classes"


def class_wording(outcome: "ClassOutcome") -> Wording:
    """How a classification, its risk and its loss are named."""
    task = outcome.task
    unit, loss = ("cost units", "mean cost") if task.costs else ("errors", "error rate")
    advice = f"give {option('costs')}, or prune on probabilities with {option('risk', 'gini')}"
    unit = {"gini": "Gini impurity", "entropy": "entropy (nats)"}.get(outcome.pruned_on, unit)
    if outcome.loss != ERRORS:
        loss = SUMMED_BRIER_NAME if outcome.loss == SUMMED_BRIER else "Brier score"
    return Wording(
        tree=f"A classification tree for {quote(task.target)} ({count(len(outcome.classes), 'class', 'classes')})",
        quantity=plain(task.target),
        risk_unit=unit,
        loss=loss,
        methods=tuple(_methods(outcome)),
        assumptions=("The declared priors are the true class shares.",) if task.priors else (),
        root_advice=f"That is usual when one class is rare: {advice}." if outcome.pruned_on == "error" else "",
        remark=_why_probabilities(outcome) if outcome.rare else "",
        probabilities=outcome.pruned_on != "error",
    )


def _why_probabilities(outcome: "ClassOutcome") -> str:
    commonest = int(outcome.totals.argmax())
    share = format_share(outcome.totals[commonest] / outcome.totals.sum())
    name = name_class(outcome.task.target, outcome.classes, commonest)
    return (
        f"The tree was pruned for its probabilities, because {quote(name)} makes up {share} of the training rows "
        f"and few splits would change a label. To prune for the fewest errors, use {option('risk', 'error')}."
    )


def _methods(outcome: "ClassOutcome") -> Iterator[str]:
    if outcome.rare:
        yield f"Each leaf’s class shares were moved {100 * outcome.shrinkage:.2g}% of the way to the overall shares."
    if costs := outcome.task.costs:
        each = [
            f"{cost:g} for predicting {quote(to)} when the class is {quote(of)}" for (of, to), cost in costs.items()
        ]
        rest = "; other errors cost 1" if len(costs) < len(outcome.classes) * (len(outcome.classes) - 1) else ""
        yield f"The cost of an error was {listed(each)}{rest}."
    if priors := outcome.task.priors:
        yield f"Class priors were set to {listed([f'{share:g} for {quote(x)}' for x, share in priors.items()])}."
