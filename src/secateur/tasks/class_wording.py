"""A classification's `Wording`."""

from collections.abc import Iterator

from secateur.data.schema import Label
from secateur.errors import option
from secateur.formatting import count, format_share, listed, name_class, plain, quote
from secateur.kernels.jit import Floats
from secateur.tasks.base import (
    Wording,
)
from secateur.tasks.class_task import ERRORS, SUMMED_BRIER, SUMMED_BRIER_NAME, ClassTask


def class_wording(
    task: ClassTask, classes: tuple[Label, ...], totals: Floats, pruned_on: str, scored_by: str, shrinkage: float
) -> Wording:
    """How a classification, its risk and its loss are named. Only a tree for a rare class or a cut has `shrinkage`."""
    unit, loss = ("cost units", "mean cost") if task.costs else ("errors", "error rate")
    advice = f"give {option('costs')}, or prune on probabilities with {option('risk', 'gini')}"
    unit = {"gini": "Gini impurity", "entropy": "entropy (nats)"}.get(pruned_on, unit)
    if scored_by != ERRORS:
        loss = SUMMED_BRIER_NAME if scored_by == SUMMED_BRIER else "Brier score"
    return Wording(
        tree=f"A classification tree for {quote(task.target)} ({count(len(classes), 'class', 'classes')})",
        quantity=plain(task.target),
        risk_unit=unit,
        loss=loss,
        methods=tuple(_methods(task, classes, shrinkage)),
        assumptions=("The declared priors are the true class shares.",) if task.priors else (),
        root_advice=f"That is usual when one class is rare: {advice}." if pruned_on == "error" else "",
        remark=_why_probabilities(task, classes, totals) if shrinkage else "",
        probabilities=pruned_on != "error",
    )


def _why_probabilities(task: ClassTask, classes: tuple[Label, ...], totals: Floats) -> str:
    if task._for_cut:
        return "The tree was pruned for its probabilities, so that a cut on them could be moved to meet the target."
    commonest = int(totals.argmax())
    share = format_share(totals[commonest] / totals.sum())
    name = name_class(task.target, classes, commonest)
    return (
        f"The tree was pruned for its probabilities, because {quote(name)} makes up {share} of the training rows "
        f"and few splits would change a label. To prune for the fewest errors, use {option('risk', 'error')}."
    )


def _methods(task: ClassTask, classes: tuple[Label, ...], shrinkage: float) -> Iterator[str]:
    if shrinkage:
        yield f"Each leaf’s class shares were moved {100 * shrinkage:.2g}% of the way to the overall shares."
    if costs := task.costs:
        each = [
            f"{cost:g} for predicting {quote(to)} when the class is {quote(of)}" for (of, to), cost in costs.items()
        ]
        rest = "; other errors cost 1" if len(costs) < len(classes) * (len(classes) - 1) else ""
        yield f"The cost of an error was {listed(each)}{rest}."
    if priors := task.priors:
        yield f"Class priors were set to {listed([f'{share:g} for {quote(x)}' for x, share in priors.items()])}."
