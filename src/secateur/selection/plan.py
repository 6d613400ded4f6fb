"""From the user's `select` to what a fit will do."""

import math
from dataclasses import dataclass

from secateur.errors import check_choice
from secateur.notes import Note
from secateur.selection.eligibility import unbounded, untreatable, will_certify
from secateur.selection.rows import Division, RowSource
from secateur.selection.settings import CrossValidation, Holdout
from secateur.tasks.base import Task

Select = str | CrossValidation | Holdout | None
AUTO_UNITS = 2000  # from which a bounded loss gets a hold-out
LARGE_UNITS = 10_000  # from which any other does, with a derived cap; and the share held out begins to fall
USUAL_SHARE = 0.3
LEAST_SHARE = 0.1
NAMED: dict[str, CrossValidation | Holdout | None] = {
    "holdout": Holdout(),
    "cv": CrossValidation(),
    "1se": CrossValidation(rule="1se"),
    "none": None,
}


@dataclass(frozen=True)
class Plan:
    """What is run to choose a subtree. With both methods, cross-validation chooses and the hold-out scores."""

    task: Task  # the user's, with any cap that the plan derives
    cross_validation: CrossValidation | None = None
    holdout: Holdout | None = None
    certifying: bool = False
    reason: Note | None = None  # why this method, or why no certificate

    def division(self, seed: int) -> Division:
        """How the rows must be divided for it."""
        share = trial_share = 0.0
        folds = repeats = 0
        if self.holdout is not None:
            share = self.holdout.share if self.holdout.data is None else 0.0
            trial_share = USUAL_SHARE if self.certifying and self.task.derives_cap else 0.0
        if self.cross_validation is not None:
            folds = 0 if folds_column(self.cross_validation) is not None else int(self.cross_validation.folds)
            repeats = int(self.cross_validation.repeats)
        return Division(seed, share, folds, repeats, trial_share)


def folds_column(select: Select) -> str | None:
    """The column that gives each row's fold, if there is one."""
    return select.folds if isinstance(select, CrossValidation) and isinstance(select.folds, str) else None


def make_plan(select: Select, task: Task, rows: RowSource) -> Plan:
    """The plan that `select` stands for on these rows."""
    if not isinstance(select, CrossValidation | Holdout | None):
        check_choice("select", select, ("auto", *NAMED))
        if select == "auto":
            return _automatic(task, rows)
        select = NAMED[select]
    if isinstance(select, Holdout):
        certifying, why_not = will_certify(task, rows.design, select)
        return Plan(
            task, CrossValidation(rule=select.rule) if select.preselected else None, select, certifying, why_not
        )
    return Plan(task, select)


def _automatic(task: Task, rows: RowSource) -> Plan:
    """The plan that suits the task and the rows."""
    design = rows.design
    count = rows.count_units()
    if count < 2:
        return Plan(task)
    noun = "groups" if design.groups else "observations" if design.weight_kind == "frequency" else "rows"
    needs_cap = "loss_cap" in task.missing_bound
    capped = task.amended(loss_cap="auto") if needs_cap else task
    least = LARGE_UNITS if needs_cap else AUTO_UNITS
    obstacle = untreatable(task, design) or unbounded(capped)
    if obstacle is None and count < least:
        obstacle = Note("few_units", units=count, noun=noun, least=least, needs_cap=needs_cap)
    if obstacle is not None:
        return Plan(task, CrossValidation(rule="near"), reason=Note("cross_validated", because=obstacle))
    holdout = Holdout(share=automatic_share(count), rule="near")
    return Plan(capped, None, holdout, certifying=True, reason=Note("held_out", units=count, noun=noun))


def automatic_share(units: int) -> float:
    """The share to hold out. Bounds narrow only as the root of the units held out, so a large table spares less."""
    return min(max(round(USUAL_SHARE * math.sqrt(LARGE_UNITS / units), 2), LEAST_SHARE), USUAL_SHARE)
