"""From the user's `select` to what a fit will do."""

from dataclasses import dataclass

from secateur.errors import check_choice
from secateur.notes import Note
from secateur.selection.eligibility import unbounded, untreatable, will_certify
from secateur.selection.rows import Division, RowSource
from secateur.selection.settings import CrossValidation, Holdout
from secateur.tasks.base import Task

Select = str | CrossValidation | Holdout | None
AUTO_UNITS = 2000
NAMED: dict[str, CrossValidation | Holdout | None] = {
    "holdout": Holdout(),
    "cv": CrossValidation(),
    "1se": CrossValidation(rule="1se"),
    "none": None,
}


@dataclass(frozen=True)
class Plan:
    """What is run to choose a subtree. With both methods, cross-validation chooses and the hold-out scores."""

    cross_validation: CrossValidation | None = None
    holdout: Holdout | None = None
    certifying: bool = False
    reason: Note | None = None  # why this method, or why no certificate

    def division(self, task: Task, seed: int) -> Division:
        """How the rows must be divided for it."""
        share = trial_share = 0.0
        folds = repeats = 0
        if self.holdout is not None:
            share = self.holdout.share if self.holdout.data is None else 0.0
            trial_share = self.holdout.share if self.certifying and task.derives_cap else 0.0
        if self.cross_validation is not None:
            folds = 0 if folds_column(self.cross_validation) is not None else int(self.cross_validation.folds)
            repeats = int(self.cross_validation.repeats)
        return Division(seed, share, folds, repeats, trial_share)


def folds_column(select: Select) -> str | None:
    """The column that gives each row's fold, if there is one."""
    return select.folds if isinstance(select, CrossValidation) and isinstance(select.folds, str) else None


def make_plan(select: Select, task: Task, rows: RowSource) -> Plan:
    """The plan that `select` stands for on these rows."""
    reason = None
    if not isinstance(select, CrossValidation | Holdout | None):
        check_choice("select", select, ("auto", *NAMED))
        select, reason = _automatic(task, rows) if select == "auto" else (NAMED[select], None)
    if isinstance(select, Holdout):
        certifying, why_not = will_certify(task, rows.design, select)
        return Plan(CrossValidation() if select.preselected else None, select, certifying, reason or why_not)
    assert not isinstance(select, str)
    return Plan(select, reason=reason)


def _automatic(task: Task, rows: RowSource) -> tuple[CrossValidation | Holdout | None, Note | None]:
    """The method that suits the task and the rows, and the reason."""
    design = rows.design
    count = rows.count_units()
    noun = "groups" if design.groups else "observations" if design.weight_kind == "frequency" else "rows"
    if count < 2:
        return None, None
    obstacle = unbounded(task) or untreatable(task, design)
    if obstacle is None and count < AUTO_UNITS:
        obstacle = Note("few_units", units=count, noun=noun, least=AUTO_UNITS)
    if obstacle is not None:
        return CrossValidation(), Note("cross_validated", because=obstacle)
    return Holdout(), Note("held_out", units=count, noun=noun)
