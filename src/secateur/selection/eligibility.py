"""Whether a certificate is valid for a task and the way that its rows were sampled."""

from secateur.data.provenance import Design
from secateur.errors import InputError, option
from secateur.notes import Note
from secateur.selection.settings import Holdout
from secateur.tasks.base import Task


def unbounded(task: Task) -> Note | None:
    """Why the task's loss has no known limit; None if it has one."""
    return Note("unbounded", settings=task.missing_bound) if task.missing_bound else None


def untreatable(task: Task, design: Design) -> Note | None:
    """Why no certificate is valid for rows sampled like this; None if one is."""
    weighted = design.weights is not None and design.weight_kind != "training"
    if weighted and design.weight_kind is None:
        return Note("undeclared_weights")
    if design.weight_kind == "importance" and design.weight_cap is None:
        return Note("uncapped_weights")
    if weighted and design.groups is not None:
        return Note("weighted_groups")
    if task.has_priors and (design.groups is not None or design.weight_kind == "importance"):
        return Note("priors_with_groups")
    return None


def require_certifiable(task: Task, design: Design, request: Holdout, alternative: str = "") -> None:
    """Refuse a certificate that no proof covers. The message ends with any `alternative` to having one."""
    if reason := unbounded(task) or untreatable(task, design):
        raise InputError(f"No certificate is possible: {reason}. {alternative}".strip() + _found_groups(design))
    if request.method == "hoeffding" and design.weight_kind == "importance":
        raise InputError(f"Hoeffding's rule does not cover importance weights. Use {option('method', 'tight')}.")
    if request.asks_rates and not (task.HAS_ERROR_RATES and counts_rows(design)):
        raise InputError(
            "False-negative and false-positive rates are bounded only for classes, on independent rows without "
            f"importance weights. Set {option('max_risk')} instead." + _found_groups(design)
        )


def will_certify(task: Task, design: Design, request: Holdout) -> tuple[bool, Note | None]:
    """Whether a hold-out gives a certificate, and if not the reason.

    One that is asked for but cannot be had is refused. A plain hold-out on an unbounded loss asks only for a choice.
    """
    if request.method == "none":
        return False, Note("not_asked")
    limitless = unbounded(task)
    if limitless and not request.targets and request.method == "tight":
        return False, Note("no_certificate", because=limitless)
    require_certifiable(task, design, request, f"Or cross-validate, or hold out with {option('method', 'none')}.")
    return True, None


def _found_groups(design: Design) -> str:
    """Where groups come from that the user did not ask for, as the end of a message."""
    if not design.found:
        return ""
    return f" The groups are those of {design.groups!r}, an identifier that repeats. {Note('overrule')}"


def counts_rows(design: Design) -> bool:
    """Whether each unit is one row's loss as it stands, so that errors can be counted."""
    return treatment_of(design) not in ("groups", "importance")


def treatment_of(design: Design) -> str:
    """How rows become independent units; a key of `certificate.TREATMENTS`."""
    return "groups" if design.groups is not None else design.weight_kind or "rows"
