"""An evaluation in words and tables, which its text, its notebook display and its report share."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from secateur.errors import either
from secateur.evaluated import Evaluation
from secateur.formatting import (
    count,
    count_leaves,
    format_confidence,
    format_number,
    format_rate,
    format_share,
    name_class,
    plain,
    quote,
    whole,
)
from secateur.notes import Note
from secateur.present.leaf_rules import leaf_rules
from secateur.present.monitoring import monitoring_facts, monitoring_tables
from secateur.present.summary import records
from secateur.present.tables import NO_FIGURE, PageTable, table_of
from secateur.present.view import view_of
from secateur.present.wording import shorten, wrapped

MOST_FINDINGS = 10  # that are printed; the leaf table marks them all
RULE_LETTERS = 300  # in a finding; the leaf table has the whole rule
MATRIX_CLASSES = 12
RISK_TIMES = 6
METRIC_NAMES = {
    **{name: name.upper() for name in ("auc", "ks", "ppv", "npv", "rmse", "mae")},
    "error": "Error rate",
    "cost": "Mean cost",
    "brier": "Brier score",
    "r2": "R²",
    "deviance": "Mean deviance",
    "actual_over_expected": "Actual / expected",
    "lift": "Lift, top tenth",
    "c_index": "C-index",
}
BASES = {"new": "new row", "seen": "row", "held-out": "held-out row"}


def heading(result: Evaluation) -> str:
    """What was judged, and on what."""
    tree = result.tree
    rows = count(result.rows, BASES[result.basis] if result.has_outcomes else "row")
    return f"{tree.require_sums()[0].wording.tree}, with {count_leaves(tree.n_leaves)}, on {rows}"


def quantity(result: Evaluation, label: Any = None) -> str:
    """What is expected and observed: for classes, the share of `label`, or else of those compared."""
    outcome = result.tree.require_sums()[0]
    if "class" not in result.totals:
        return result.quantity or outcome.wording.quantity
    if label is None and len(result.totals) > 1:
        return "share of each class"
    place = outcome.classes.index(result.totals["class"].iloc[0] if label is None else label)
    return f"share of {quote(name_class(outcome.task.columns[0], outcome.classes, place))}"


def _writer(result: Evaluation) -> Callable[[float], str]:
    """How an expected or observed figure is written."""
    view = view_of(result.tree)

    def write(value: float) -> str:
        if not np.isfinite(value):
            return NO_FIGURE
        if "class" in result.totals:
            return format_share(value, 2) if 0.001 <= value < 0.01 else format_rate(value)
        return format_number(value, 3) if result.quantity else view.figures(np.array([value]))[0]

    return write


def _number(value: float) -> str:
    return NO_FIGURE if np.isnan(value) else "∞" if np.isinf(value) else format_number(value)


def _ranges(lower: Iterable[float], upper: Iterable[float], write: Callable[[float], str]) -> list[str]:
    return [NO_FIGURE if np.isnan(a + b) else f"{write(a)} to {write(b)}" for a, b in zip(lower, upper, strict=True)]


def _rules(result: Evaluation) -> dict[int, str]:
    leaves = np.flatnonzero(result.tree.is_leaf).tolist()
    return {node: rule for node, (rule, _) in zip(leaves, leaf_rules(result.tree), strict=True)}


def leaves_with_rules(result: Evaluation) -> pd.DataFrame:
    """The leaves' figures, with each one's rule."""
    table = result.figures.copy()
    table.insert(1, "rule", table["node"].map(_rules(result)))
    if result.tree.require_sums()[0].task.exposure_column:
        return table.rename(columns={"mass": "exposure"})
    return table.drop(columns="mass", errors="ignore")


def findings(result: Evaluation) -> list[str]:
    """Each finding as a sentence."""
    rules = _rules(result) if result.problems else {}
    write = _writer(result)

    def sentence(note: Note) -> str:
        if note.kind == "worse_than_root":
            return "The tree predicts these rows worse than a tree with no split does, by more than chance explains."
        if note.kind != "off_expected":
            return str(note)
        facts = note.facts
        node = facts["node"]
        where = "In all rows" if node is None else f"In node {node} ({shorten(plain(rules[node]), RULE_LETTERS)})"
        verb = "understates" if facts["observed"] > facts["expected"] else "overstates"
        return (
            f"{where}, the tree {verb} the {quantity(result, facts['label'])}: it expects "
            f"{write(facts['expected'])}, and {write(facts['observed'])} was observed."
        )

    return [sentence(note) for note in result.problems]


def verdict(result: Evaluation) -> tuple[str, list[str]]:
    """A headline, and the sentences under it."""
    said = []
    test = result.back_test
    if result.basis == "seen":
        said.append(
            "These figures are not from new rows: the tree has seen some or all of them. They flatter it, so they "
            "have no intervals, and the back-test cannot pass it."
        )
    if result.fixed_beforehand:
        said.append(
            "The tree was chosen before these rows were seen. The intervals are wide enough to hold for every subtree. "
            f"For a back-test, use {either('sc.evaluate', 'secateur evaluate')} with the model as it was before."
        )
    elif result.basis == "held-out":
        said.append(
            "These rows chose the tree, so the figures flatter it a little, and the intervals are widened for that. "
            "A back-test needs new rows."
        )
    if any(note.kind == "withheld_leaves" and note.facts["rows"] for note in result.remarks):
        said.append("Some leaves’ rows are withheld from the tables. Any metrics cover all rows, to two digits.")
    if result.problems:
        aside = ", the alarm aside," if result.record is not None and result.record.limit is not None else ""
        said.append(f"A sound tree has any finding{aside} at most 5% of the time.")
        return count(len(result.problems), "finding"), said
    if test is None or result.verdict == "untested":
        return "Not back-tested" if result.basis != "seen" else "Not new rows", said
    tested = int(test.tested[:, 1:].any(axis=0).sum())
    scope = ["in all rows"] * bool(test.tested[:, 0].any())
    scope += [f"in {whole(tested)} of {count_leaves(result.tree.n_leaves)}"] * bool(tested)
    if scope:
        said.append(f"Expected and observed were compared {' and '.join(scope)}, and no gap is beyond chance.")
    if np.isfinite(test.margin):
        margin = f"{format_number(100 * test.margin, 2)} points" if "class" in result.totals else None
        said.append(f"In all rows, a gap of up to about {margin or format_number(test.margin, 2)} could go unseen.")
    if test.weak:
        said.append("There are too few rows or events, new or in training, to find even a large error.")
    return "Inconclusive: too little data" if test.weak else "No findings", said


def shown_findings(result: Evaluation) -> list[str]:
    """The first few findings, and how many more there are."""
    found = result.findings
    more = len(found) - MOST_FINDINGS
    return found if more <= 1 else [*found[:MOST_FINDINGS], f"And {whole(more)} more."]


def _interval_name(result: Evaluation) -> str:
    return f"{format_confidence(result.confidence)} interval"


def _metric_grid(result: Evaluation) -> PageTable:
    metrics = result.metrics.copy()
    # The root's R² is a shade under zero, and its exponent would only distract.
    metrics.loc[metrics.index == "r2"] = metrics[metrics.index == "r2"].round(4) + 0.0
    columns = {
        "Metric": [METRIC_NAMES.get(name, name.replace("_", " ").capitalize()) for name in metrics.index],
        "Value": [*map(_number, metrics["value"])],
        _interval_name(result): _ranges(metrics["lower"], metrics["upper"], _number),
        "Root": [*map(_number, metrics["root"])],
    }
    caption = "The root is the tree with no split."
    if "class" in result.totals and len(result.totals) == 1:
        caption += f" The positive class is {quote(result.totals['class'].iloc[0])}."
    return table_of("Metrics", columns, caption)


def _listed_leaves(result: Evaluation, most: int | None) -> tuple[pd.DataFrame, str]:
    """The leaves with findings and then the largest, in the tree's order; and a remark if some are left out."""
    leaves = result.leaves
    if most is None or len(leaves) <= most:
        return leaves, ""
    first = leaves.assign(found=leaves.get("finding", "") != "").sort_values(["found", "rows"], ascending=False)
    remark = f" Of {count(len(leaves), 'line')}, those with findings and the largest are shown."
    return leaves.loc[first.index[:most].sort_values()], remark


def _leaf_grid(result: Evaluation, most: int | None) -> PageTable:
    leaves, remark = _listed_leaves(result, most)
    totals = result.totals.rename(columns={"mass": "exposure"}).assign(node="All", rule="")
    table = pd.concat([leaves, totals], ignore_index=True) if result.has_outcomes else leaves
    columns = {"Node": [*map(str, table["node"])], "Rule": [*map(plain, table["rule"])]}
    if len(result.totals) > 1:
        columns["Class"] = [*map(plain, table["class"])]
    words = len(columns)
    columns["Rows"] = [*map(whole, table["rows"])]
    if not result.has_outcomes:
        return table_of("Rows by leaf", columns, remark.strip(), words)
    write = _writer(result)
    if not table["weight"].eq(table["rows"]).all():
        columns["Weight"] = [*map(_number, table["weight"])]
    if "exposure" in leaves:
        columns["Exposure"] = [*map(_number, table["exposure"])]
    columns["Expected"] = [*map(write, table["expected"])]
    columns["Observed"] = [*map(write, table["observed"])]
    columns[_interval_name(result)] = _ranges(table["lower"], table["upper"], write)
    columns["Finding"] = list(table["finding"])
    caption = f"Figures are the {quantity(result)}."
    if result.back_test is not None and table["lower"].notna().any():
        caption += (
            " An interval may miss what was expected without a finding, since the back-test also allows for the "
            "number of leaves and for chance in the training rows."
        )
    return table_of("Expected against observed", columns, caption + remark, words)


def _confusion_grid(result: Evaluation) -> PageTable:
    matrix = result.confusion
    if len(matrix) > MATRIX_CLASSES:
        counts = matrix.to_numpy()
        columns = {"Actual": counts.sum(axis=1), "Predicted": counts.sum(axis=0), "Both": counts.diagonal()}
        matrix = pd.DataFrame(columns, matrix.index)
    rows = [[plain(label), *map(_number, row)] for label, row in zip(matrix.index, matrix.to_numpy(), strict=True)]
    corner = "Class" if len(matrix) > MATRIX_CLASSES else "Actual ↓ predicted →"
    return PageTable("Confusion", [corner, *map(plain, matrix.columns)], rows)


def _survival_grid(result: Evaluation, most: int | None) -> PageTable:
    from matplotlib.ticker import MaxNLocator

    leaves = _listed_leaves(result, most)[0]
    columns = {
        "Node": [*map(str, leaves["node"])],
        "Events": [*map(_number, leaves["events"])],
        "Median": [*map(_number, leaves["median"])],
        _interval_name(result): _ranges(leaves["median_lower"], leaves["median_upper"], _number),
    }
    curves = result.survival
    last = curves["time"].max()
    for time in (x for x in MaxNLocator(RISK_TIMES).tick_values(0, last) if x <= last):
        at_risk = curves[curves["time"] >= time].groupby("node")["at_risk"].first()
        name = f"At risk at {format_number(time)}" if not time else f"at {format_number(time)}"
        columns[name] = [_number(at_risk.get(node, 0.0)) for node in leaves["node"]]
    return table_of("Survival by leaf", columns, "From these rows. No median is given if the curve stays above half.")


def grids(result: Evaluation, max_leaves: int | None) -> list[PageTable]:
    """Every table that is shown, in order."""
    tables = [_metric_grid(result)] if len(result.metrics) else []
    if "confusion" in result.tables:
        tables.append(_confusion_grid(result))
    tables.append(_leaf_grid(result, max_leaves))
    if "survival" in result.tables:
        tables.append(_survival_grid(result, max_leaves))
    return tables + monitoring_tables(result.drift, result.record)


def remedies(result: Evaluation, max_leaves: int | None) -> list[str]:
    """How to get what is not shown. These name arguments or flags, so they come last."""
    said = []
    if result.basis == "held-out":
        said.append(f"For a back-test, give new rows to {either('sc.evaluate', 'secateur evaluate')}.")
    if max_leaves is not None and len(result.figures) > max_leaves:
        said.append(f"For every leaf, use {either('result.leaves', '--full')}.")
    return said


def grid_text(grid: PageTable) -> str:
    lines = [grid.header, *grid.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    # Rules are long and ragged, so they go last.
    order = sorted(range(len(widths)), key=lambda place: place < grid.words and grid.header[place] == "Rule")
    aligned = [
        "  ".join(line[at].ljust(widths[at]) if at < grid.words else line[at].rjust(widths[at]) for at in order)
        for line in lines
    ]
    return "\n".join(filter(None, [grid.title, *(f"  {line}".rstrip() for line in aligned), wrapped(grid.caption)]))


def evaluation_text(result: Evaluation, max_leaves: int | None) -> str:
    """The verdict, the tables and the notes."""
    headline, said = verdict(result)
    found = result.findings if max_leaves is None else shown_findings(result)
    top = [f"{headline}.", *(wrapped(finding, "- ") for finding in found), wrapped(" ".join(said))]
    tables = map(grid_text, grids(result, max_leaves))
    notes = [*result.notes, *remedies(result, max_leaves)]
    blocks = [wrapped(heading(result)), "\n".join(filter(None, top)), *tables, "\n".join(map(wrapped, notes))]
    return "\n\n".join(filter(None, blocks))


def evaluation_facts(result: Evaluation) -> dict[str, Any]:
    """An evaluation as JSON-ready values."""
    tables: dict[str, Any] = {name: records(table) for name, table in result.tables.items() if name != "confusion"}
    if "confusion" in result.tables:
        tables["confusion"] = {"classes": list(result.tree.classes), "counts": result.confusion.to_numpy().tolist()}
    worded = zip(result.findings, result.problems, strict=True)
    return {
        "verdict": result.verdict,
        "findings": [{"text": text, "kind": note.kind, **note.to_json()["facts"]} for text, note in worded],
        "rows": result.rows,
        "basis": result.basis,
        "confidence": result.confidence,
        "metrics": dict(zip(result.metrics.index, records(result.metrics), strict=True)),
        "totals": records(result.totals.drop(columns="mass", errors="ignore")),
        "leaves": records(result.leaves),
        **tables,
        **monitoring_facts(result.drift, result.record),
        "notes": list(result.notes),
    }
