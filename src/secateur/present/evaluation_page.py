"""An evaluation as a page of its own, as a part of a model's report, and in a notebook."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes

from secateur.evaluated import Evaluation
from secateur.formatting import count, format_number, format_rate, listed
from secateur.present.charts import NARROW, WIDE, chart
from secateur.present.drift_plot import plot_drift, plot_periods
from secateur.present.evaluation import BASES, METRIC_NAMES, grids, heading, remedies, shown_findings, verdict
from secateur.present.evaluation_plots import plot_actual_expected, plot_calibration, plot_lift, plot_lorenz, plot_roc
from secateur.present.markup import render
from secateur.present.opening import Cover
from secateur.present.survival_bands import plot_survival_bands
from secateur.present.tables import PageTable


class Picture(NamedTuple):
    """A kind of picture, and whether an evaluation has what it needs."""

    draw: Callable[[Evaluation, Axes], Axes]
    applies: Callable[[Evaluation], bool]
    caption: str
    inches: tuple[float, float] = NARROW


def _has(table: str) -> Callable[[Evaluation], bool]:
    return lambda result: table in result.tables


PICTURES = {
    "roc": Picture(plot_roc, _has("roc"), "ROC curve. The further above the diagonal, the better the ranking."),
    "calibration": Picture(plot_calibration, _has("calibration"), "Calibration. Sound figures lie near the line."),
    "lift": Picture(plot_lift, _has("lift"), "Lift. The rows ranked highest, as a multiple of all rows."),
    "lorenz": Picture(plot_lorenz, _has("lorenz"), "Lorenz curve. The further below the diagonal, the better."),
    "actual": Picture(plot_actual_expected, _has("calibration"), "Actual against expected, by leaf.", (5.2, 4.0)),
    "survival": Picture(plot_survival_bands, _has("survival"), "Kaplan–Meier curves of these rows.", (5.2, 5.0)),
    "drift": Picture(plot_drift, lambda result: result.drift is not None, "How far the rows have moved.", WIDE),
    "periods": Picture(plot_periods, lambda result: result.record is not None, "The loss over time.", WIDE),
}
LEADING_METRICS = ("auc", "c_index", "r2", "error", "actual_over_expected")
PAGE_LEAVES, NOTEBOOK_LEAVES = 100, 20
CAUTIONS = ("withheld_leaves", "known_subjects")  # notes that change what the figures mean
STYLES = {"failed": "sc-missed", "passed": "sc-certified"}


@dataclass(frozen=True)
class EvaluationView:
    """All that a page shows of an evaluation. Only the `notes` may name an argument or a flag."""

    heading: str
    lead: str
    verdict: str
    style: str
    findings: list[str]
    explanation: str
    metrics: list[PageTable]  # their one table, if there are any
    tables: list[PageTable]
    pictures: list[tuple[str, str, bool]]  # SVG, caption, and whether it takes a whole row
    notes: list[str]
    is_own: bool  # its rows are the fit's own held-out ones


def _lead(result: Evaluation) -> str:
    """How well the tree did, in a sentence."""
    said = []
    for name in (name for name in LEADING_METRICS if name in result.metrics.index):
        value, lower, upper = result.metrics.loc[name, ["value", "lower", "upper"]]
        label = {"error": "error rate", "actual_over_expected": "actual over expected"}.get(name) or METRIC_NAMES[name]
        write = format_rate if name == "error" else partial(format_number, digits=3)
        interval = f" ({write(lower)} to {write(upper)})" if lower <= upper else ""
        said.append(f"its {label} is {write(value)}{interval}")
    return f"On {count(result.rows, BASES[result.basis])}, {listed(said)}." if said else ""


def view_evaluation(result: Evaluation, terms: dict[str, str], max_leaves: int = PAGE_LEAVES) -> EvaluationView:
    """An evaluation's words, tables and pictures."""
    title, said = verdict(result)
    said += [str(note) for note in result.remarks if note.kind in CAUTIONS]
    notes = [str(note) for note in result.remarks if note.kind not in CAUTIONS] + remedies(result, max_leaves)
    # An evaluation may observe another quantity than the leaf table does, so only the names of sizes carry over.
    terms = {name: term for name, term in terms.items() if name in ("Rows", "Events", "Median")}
    # The notes on drift and periods give remedies, so they leave their tables' captions for the closing notes.
    bare = result
    if result.drift is not None:
        notes += map(str, result.drift.notes)
        bare = replace(bare, drift=replace(result.drift, notes=()))
    if result.record is not None:
        notes += map(str, result.record.notes)
        bare = replace(bare, record=replace(result.record, notes=()))
    tables = [grid.in_terms(terms) for grid in grids(bare, max_leaves)]
    leading = int(not result.metrics.empty)
    pictures = [
        (chart(partial(picture.draw, result), picture.inches), picture.caption, picture.inches != NARROW)
        for picture in PICTURES.values()
        if picture.applies(result)
    ]
    return EvaluationView(
        heading=heading(result),
        lead=_lead(result),
        verdict=title,
        style=STYLES.get(result.verdict, ""),
        findings=shown_findings(result),
        explanation=" ".join(said),
        metrics=tables[:leading],
        tables=tables[leading:],
        pictures=pictures,
        notes=notes,
        is_own=result.basis == "held-out",
    )


def evaluation_page(result: Evaluation, cover: Cover, terms: dict[str, str]) -> str:
    """The whole page. Nothing on it moves, so it has no script."""
    view = view_evaluation(result, terms)
    return render("evaluation.html", judged=view, cover=cover, technical=view.notes, script="")


def evaluation_html(result: Evaluation) -> str:
    """An evaluation in a notebook."""
    return render("notebook.html", judged=view_evaluation(result, {}, NOTEBOOK_LEAVES))
