"""A fit as text, and as JSON-ready values."""

import math
from fractions import Fraction
from typing import Any

import pandas as pd

from secateur.errors import either, option
from secateur.fitted import Fit
from secateur.formatting import count, count_leaves, format_number, format_rate, format_share, plain
from secateur.kernels.sums import ROWS
from secateur.notes import Note
from secateur.present.certificate import method_note
from secateur.present.claims import confirmation_facts
from secateur.present.path_table import path_text
from secateur.present.record import baseline, record
from secateur.present.wording import was_selected, wrapped
from secateur.selection.settings import RATES

RULE_WORDS = {
    "min": "by least held-out loss",
    "near": "as the smallest subtree that is nearly as good as the best",
    "1se": "by the one-standard-error rule",
    "hoeffding": "by Hoeffding's oracle rule",
    "targets": "as the smallest tree certified to meet the targets",
}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON-ready values, at full precision. What is not a finite number is None."""

    def plain_value(value: Any) -> Any:
        value = float(value) if isinstance(value, Fraction) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{name: plain_value(value) for name, value in row.items()} for row in table.to_dict("records")]


def candidates(fit: Fit) -> str:
    """Which subtrees a certified choice was made among, as a phrase with a leading space; empty if all were."""
    if fit.assessment is None or (fit.selection is not None and fit.selection.rule == "preselected"):
        return ""
    bounded = fit.assessment.candidates
    return f" among {count(bounded, 'candidate')} fixed beforehand" if bounded < len(fit.path) else ""


def cut_choice(fit: Fit) -> str:
    """Why a subtree and its cut were chosen, as a phrase."""
    found = fit.assessment
    assert found is not None
    among = f"among the cuts of {count(found.candidates, 'subtree')} fixed beforehand"
    if not found.certified:
        return f"as the closest to the targets {among}"
    if all(name in found.targets for name in RATES):
        return f"as the smallest tree certified to meet the targets {among}"
    other = "specificity" if RATES[0] in found.targets else "sensitivity"
    each = ", each at its passing cut of least loss" if "max_risk" in found.targets else ""
    return f"as the certified rule of best {other} {among}{each}"


def how_chosen(fit: Fit) -> str:
    """A few sentences on how the tree was chosen."""
    chosen = fit.selection
    if chosen is None or not was_selected(fit):
        remedy = "" if fit.tree.rules is None else " To get one, certify it on new rows."
        return f"No certificate: this subtree was not chosen on held-out rows.{remedy}"
    if chosen.rule == "preselected":
        return f"Chosen before {count(chosen.heldout_rows, 'held-out row')} were seen. {chosen.reason or ''}".strip()
    where = f"on {count(chosen.heldout_rows, 'held-out row')}"
    if chosen.method == "cv":
        repeated = f", repeated {len(chosen.choices)} times" if len(chosen.choices) > 1 else ""
        where = f"in {chosen.folds}-fold cross-validation{repeated}, which gives no certificate"
    rule = "as the closest to the targets" if fit.assessment and not fit.certificate else RULE_WORDS[chosen.rule]
    if fit.tree.cut is not None:
        rule = cut_choice(fit)
        return f"Chosen with its cut {where}, {rule}. The table's losses are those of subtrees without a cut."
    if among := candidates(fit):
        where += f",{among}; to consider all {count(len(fit.path), 'subtree')}, use {option('budget', 'uniform')}"
    # A root has its own reason, which is not that it is nearly as good.
    rule = "" if chosen.rule == "near" and fit.step == len(fit.path) - 1 else f" {rule}"
    return " ".join(map(str, [f"Chosen{rule} {where}.", *chosen.trade_offs, chosen.reason or ""])).strip()


def remarks(fit: Fit, with_tree: bool = False, with_record: bool = True) -> list[str]:
    """The notes made while fitting, the record, why the tree is a bare root, and `with_tree` its own remark."""
    said = list(fit.notes)
    if fit.tree.history and with_record:
        said.append(" ".join(record(fit.tree)))
    if fit.tree.outcome and fit.tree.outcome.wording.remark:
        said.append(fit.tree.outcome.wording.remark)
    if reason := fit.root_reason:
        advice = fit.tree.require_sums()[0].wording.root_advice if reason.kind == "no_gain" else ""
        said.append(f"{reason} {advice}".strip())
    return [*said, fit.tree.remark] if with_tree and fit.tree.remark else said


def title(fit: Fit) -> str:
    """What the tree predicts, and its size."""
    size = count_leaves(fit.tree.n_leaves)
    if fit.tree.rules is None:
        return f"Tree with {size}"
    outcome, sums = fit.tree.require_sums()
    return f"{outcome.task.kind} tree for {plain(outcome.task.columns[0])}: {size}, from {count(sums[0, ROWS], 'row')}"


def headline(fit: Fit) -> str:
    """What the tree predicts and how well, in a plain sentence or two."""
    tree = fit.tree
    if tree.rules is None:
        return title(fit)
    outcome, sums = tree.require_sums()
    opening = f"{outcome.wording.tree}, with {count_leaves(tree.n_leaves)}, from {count(sums[0, ROWS], 'row')}."
    if fit.assessment is not None and fit.assessment.shortage is not None:
        opening = f"{fit.assessment.shortage} {opening}"
    chosen, step = fit.selection, fit.step
    if tree.cut is not None:  # the path's held-out losses are those without a cut
        found = fit.assessment
        if found is None or found.sensitivity is None or found.specificity is None:
            return opening
        rates = f"is {format_rate(found.sensitivity)} and its specificity is {format_rate(found.specificity)}"
        return f"{opening} On held-out rows its sensitivity to {found.positive!r} {rates}."
    if step is None and fit.evaluation is not None:
        where = either("fit.evaluation", "secateur evaluate, given the model alone,")
        return f"{opening} It is off the pruning path; {where} has what is known of it on held-out rows."
    if chosen is None or step is None or not math.isfinite(chosen.heldout_loss[step]):
        return f"{opening} It has no figure from held-out rows."
    where = "In cross-validation" if chosen.method == "cv" else f"On {count(chosen.heldout_rows, 'held-out row')}"
    loss, root = float(chosen.heldout_loss[step]), float(chosen.heldout_loss[-1])
    write = format_rate if outcome.loss_kind == "errors" else format_number
    said = f"{opening} {where} its {outcome.loss_name if chosen.capped else outcome.wording.loss} is {write(loss)}"
    if step == len(fit.path) - 1 or not 0 < root < math.inf:
        return f"{said}."
    size = "over 99%" if 0 < loss <= 0.005 * root else format_share(abs(1 - loss / root), 0)
    change = f"{size} {'less' if loss <= root else 'more'}"
    return f"{said}, which is {change} than the {write(root)} of {baseline(tree, 'no split at all')}."


def fit_text(
    fit: Fit, max_nodes: int | None = 63, max_rows: int | None = 16, scale: str = "total", details: bool = False
) -> str:
    """The tree, the pruning table and the guarantee, as text. `scale` is "total", "mean" or "relative"."""
    closing = [*remarks(fit), how_chosen(fit)]
    if fit.assessment is not None:
        closing += [" ".join(fit.assessment.sentences()), method_note(fit.assessment)]
    if fit.selection is not None and len(fit.selection.choices) > 1:
        sizes = (f"{count_leaves(size)} {format_share(share, 0)}" for size, _, share in fit.stability.to_numpy())
        closing.append(f"Sizes chosen across repeats: {', '.join(sizes)}. {Note('only_folds_vary')}")
    parts = [
        wrapped(plain(headline(fit))),
        fit.tree.text(max_nodes, details),
        path_text(fit.path, fit, max_rows, scale),
        *(wrapped(plain(paragraph)) for paragraph in closing),
    ]
    return "\n\n".join(parts)


def fit_facts(fit: Fit) -> dict[str, Any]:
    """The summary as JSON-ready values, with every node of the tree and every row of the table."""
    tree, chosen = fit.tree, fit.selection
    nodes, outcome = tree.nodes(), tree.outcome
    if tree.classes:
        nodes["probabilities"] = tree.probabilities.tolist()
    how = ("method", "rule", "heldout_rows", "folds")
    return {
        "title": title(fit),
        "headline": headline(fit),
        "task": outcome and outcome.task.kind.lower(),
        "target": outcome and outcome.task.columns[0],
        "classes": list(tree.classes),
        "risk_unit": outcome and outcome.wording.risk_unit,
        "loss": outcome and outcome.loss_name,
        "leaves": tree.n_leaves,
        "step": fit.step,
        "tree": records(nodes),
        "confirmation": confirmation_facts(tree),
        "table": records(fit.table),
        "selection": chosen and {**{name: getattr(chosen, name) for name in how}, "reason": str(chosen.reason or "")},
        "trade_offs": {note.kind: note.facts for note in (chosen.trade_offs if chosen and was_selected(fit) else ())},
        "stability": records(fit.stability) if chosen and len(chosen.choices) > 1 else None,
        "certificate": None if fit.assessment is None else fit.assessment.to_dict(),
        "importance": {} if tree.rules is None else fit.importance.to_dict(),
        "record": [note.to_json() for note in tree.history],
        "notes": remarks(fit, with_tree=True),
    }
