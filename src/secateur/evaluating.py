"""Judging a tree on rows: metrics with intervals, and a back-test."""

from dataclasses import replace
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from secateur.certifying import redeclare, redesign
from secateur.checks import is_number
from secateur.data.encode import encode
from secateur.data.provenance import Design, Groups, Provenance
from secateur.data.table import Table
from secateur.errors import InputError, option
from secateur.evaluated import Evaluation
from secateur.fitted import Fit
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.backtest import back_test, root_and_leaves, trained_on
from secateur.measure.evaluation import calibration_table, compared, lift_table, metric_table
from secateur.measure.tree import Tree
from secateur.monitoring.periods import Watch
from secateur.notes import Note
from secateur.observing import Observed, with_monitoring
from secateur.scoring.models import tree_in
from secateur.selection.certificate import Certificate
from secateur.selection.heldout_metrics import CONFIDENCE, heldout_samples
from secateur.selection.leakage import Offered, refuse_leakage
from secateur.selection.new_rows import are_training_sums, as_held_out, named_by_place, offered_sample
from secateur.selection.parts import LocalParts, Parts
from secateur.tasks.base import Outcome
from secateur.tasks.judgement import Estimate, Samples
from secateur.tasks.moments import PartedRows, PlacedRows
from secateur.tasks.sample import Sample

# With more of the held-out rows left out than these shares, an interval or a metric would not be for the whole tree.
MOST_WITHHELD = 0.01


def evaluate(
    model: Any,
    data: Any,
    period: str | None = None,
    *,
    confidence: float = 0.95,
    target: str | None = None,
    positive: Any = None,
    groups: Groups = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    every: str = "month",
    limit: float | None = None,
    loss_cap: float | None = None,
) -> Evaluation:
    """Judge a tree on a frame of new rows: metrics with intervals, and a back-test of expected against observed.

    Args:
        model: A `Fit`, a `Tree` or a fitted estimator, whether grown, imported or edited.
        data: The rows. If the target's column is absent or blank, only drift is measured.
        period: A column of dates or periods, to follow the tree over time. The rows are all periods so far.
        confidence: Of each interval. The back-test's chance of a false finding is 5% whatever this is.
        target: The target's column, if the model knows it by another name.
        positive: The class that AUC, sensitivity and the back-test are about, if not the model's own.
        groups: The column that marks rows which are not independent. By default it is the fit's, or one is looked
            for; False takes the rows as independent.
        weights: The column of weights, if not the fit's.
        weight_kind: "frequency" if a weight counts independent observations.
        every: How dates are binned into periods: "day", "week", "month", "quarter" or "year".
        limit: The mean loss that the periods' alarm tests. By default it is the certificate's bound.
        loss_cap: The most that a row's loss counts for in the periods, which need a cap to have a bound.

    >>> import secateur as sc
    >>> old = {"x": range(100), "y": [x >= 50 for x in range(100)]}
    >>> new = {"x": range(200), "y": [x >= 50 for x in range(200)]}
    >>> float(evaluate(sc.fit(old, sc.Classification("y")), new).metrics.loc["auc", "value"])
    1.0
    """
    tree = tree_to_judge(model, confidence, target, positive)
    table = Table(named_by_place(data, tree, [groups, weights, period]), tree.columns)
    watch = Watch.asked(period, every, limit, loss_cap)
    design = design_for(tree, table, groups=groups, weights=weights, weight_kind=weight_kind)
    has_column = has_target(tree, table, required=target is not None)
    if not (has_column and has_outcomes(tree, table)):
        observed = Observed.of_predictors(tree, table, design, encode(table, tree.schema, tree.routing.columns))
        result = without_outcomes(tree, observed.drift.rows, confidence, blank=has_column)
        return with_monitoring(result, observed, design, watch, None)
    sample, notes = offered_sample(tree, table, design, tree.provenance)
    offered = LocalParts([SimpleNamespace(whole=sample, held=sample.once())])
    seen, sharing = recognise(tree.provenance, sample.design, offered, sample.named_groups, sample.ids)
    parts = LocalParts([placed(tree, as_held_out(sample))])
    result = evaluate_parts(tree, parts, sample.design, confidence, seen, notes + sharing)
    observed = Observed.of(tree, watch, table, sample, np.flatnonzero(tree.is_leaf).take(parts.values[0].places))
    return with_monitoring(result, observed, sample.design, watch, certificate_of(model))


def certificate_of(model: Any) -> Certificate | None:
    """The bounds that a model has for its tree, whether or not they met their targets."""
    return None if isinstance(model, Tree) else Fit.of(model).assessment


def tree_to_judge(model: Any, confidence: float, target: str | None, positive: Any) -> Tree:
    """A model's tree, with any other name for its target or choice of its positive class."""
    if not (is_number(confidence) and 0.5 <= confidence < 1):
        raise InputError(f"{option('confidence')} cannot be {confidence!r}. Give a number from 0.5 to under 1.")
    tree = tree_in(model)
    tree.require_sums()
    return redeclare(tree, _given(target=target, positive=positive))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def design_for(tree: Tree, table: Table, **sampling: Any) -> Design:
    """How the new rows were sampled: as in the fit, except where the options that are not None say otherwise."""
    return redesign(tree.provenance.design, _given(**sampling), table)


def has_target(tree: Tree, table: Table, required: bool) -> bool:
    """Whether the rows have the target's column. One that was named must be there."""
    name = tree.require_sums()[0].task.columns[0]
    if required:
        table.require(name, "the target")
    return str(name) in table.keys


def has_outcomes(tree: Tree, table: Table) -> bool:
    """Whether the target's column has a value in any row."""
    task = tree.require_sums()[0].task
    values = table.values(str(task.columns[0]), as_labels=task.columns[0] in task.label_columns)
    if values.labels is None:
        return not np.isnan(values.data).all()
    written = [code for code, label in enumerate(values.labels) if str(label).strip()]
    return bool(np.isin(values.data, written).any())


def without_outcomes(tree: Tree, rows_by_node: Ints, confidence: float, blank: bool) -> Evaluation:
    """The evaluation of rows whose target is absent, or else `blank`: only where they fall."""
    if not rows_by_node.any():
        raise InputError("The table is empty: it has no rows. Check the file or the filter that made it.")
    leaves = np.flatnonzero(tree.is_leaf)
    figures = pd.DataFrame({"node": leaves, "rows": rows_by_node[leaves]})
    note = Note("blank_outcomes" if blank else "no_outcomes", column=str(tree.require_sums()[0].task.columns[0]))
    return Evaluation(tree, int(rows_by_node.sum()), "new", confidence, metric_table({}), figures, remarks=(note,))


def recognise(
    used: Provenance, design: Design, offered: Parts[Offered], groups: Ints | None, ids: Ints | None
) -> tuple[bool, list[Note]]:
    """Whether the tree has seen some of these rows; and a note if it has only seen others of the same subjects."""

    def refused(known: Provenance, named: Ints | None) -> bool:
        try:
            refuse_leakage(known, design, offered, named, ids)
        except InputError:
            return True
        return False

    if not refused(used, groups):
        return False, []
    digests = [replace(x, sketches=tuple(one for one in x.sketches if not one.identifier)) for x in used.digests]
    if refused(replace(used, digests=tuple(digests)), None):
        return True, []
    return False, [Note("known_subjects")]


def placed(tree: Tree, sample: Sample) -> PlacedRows:
    """A sample's rows, each with its place among the tree's leaves."""
    places = np.cumsum(tree.is_leaf) - 1
    return PlacedRows(places.take(tree.structure.route(sample)), sample.response, sample.groups)


def _tally(outcome: Outcome, leaves: Ints, rows: PlacedRows) -> tuple[Floats, bool]:
    return outcome.tally(leaves.take(rows.places), int(leaves[-1]) + 1, rows.response), rows.weighted


def _merge(outcome: Outcome, parts: list[tuple[Floats, bool]]) -> tuple[Floats, bool]:
    return reduce(outcome.merge, [sums for sums, _ in parts]), any(weighted for _, weighted in parts)


def evaluate_parts(
    tree: Tree, parts: Parts[PlacedRows], design: Design, confidence: float, seen: bool, notes: list[Note]
) -> Evaluation:
    """Judge a tree on rows that lie in parts, none of which divides a group. Only sums leave the parts."""
    outcome, training = tree.require_sums()
    nodes = root_and_leaves(tree)
    own, weighted = parts.summarise(partial(_tally, outcome, nodes[1:].astype(np.int32)), partial(_merge, outcome))
    by_node = outcome.roll_up(tree.parent, own.copy())
    seen = seen or (tree.known_by_sums_alone and are_training_sums(tree, by_node))
    sums = by_node[nodes]
    if not sums[0, ROWS]:
        raise InputError(f"No row has a value of {outcome.task.columns[0]!r} and a weight. Check the columns.")
    grouped = design.groups is not None or design.copies
    rows = PartedRows(parts, sums[:, WEIGHT], design.weight_kind == "frequency", grouped, weighted)
    counts = trained_on(tree, nodes, sums)
    samples = Samples(nodes, training[nodes], counts, sums, rows, rows.plain, (1 - confidence) / 2, tree.lifetables)
    if empty := int(np.count_nonzero(sums[1:, ROWS] == 0)):
        notes = [*notes, Note("empty_leaves", leaves=empty)]
    result = _evaluation(tree, samples, "seen" if seen else "new", confidence, notes)
    if seen:
        return _without_intervals(result)
    if result.metrics["lower"].isna().any():
        return replace(result, remarks=(*result.remarks, Note("too_few_for_interval", grouped=grouped)))
    return result


def _evaluation(tree: Tree, samples: Samples, basis: str, confidence: float, notes: list[Note]) -> Evaluation:
    judgement = tree.require_sums()[0].judge(samples)
    test = None if samples.rows is None else back_test(tree, samples.nodes, judgement)
    totals, figures = compared(samples, judgement, test)
    tables = judgement.tables | {"calibration": calibration_table(judgement.comparisons)}
    if "lorenz" in tables:
        tables["lift"] = lift_table(tables["lorenz"])
    return Evaluation(
        tree=tree,
        rows=int(samples.seen[0, ROWS]),
        basis=basis,
        confidence=confidence,
        metrics=metric_table(judgement.metrics),
        figures=figures,
        totals=totals,
        tables=tables,
        back_test=test,
        problems=() if test is None else test.findings,
        remarks=(*notes, *judgement.notes),
        quantity=judgement.quantity,
    )


def _without_intervals(result: Evaluation) -> Evaluation:
    def blank(table: pd.DataFrame) -> pd.DataFrame:
        ends = [name for name in ("lower", "upper", "median_lower", "median_upper") if name in table]
        return table.assign(**dict.fromkeys(ends, np.nan))

    tables = {name: table if name == "confusion" else blank(table) for name, table in result.tables.items()}
    metrics, figures, totals = map(blank, (result.metrics, result.figures, result.totals))
    return replace(result, metrics=metrics, figures=figures, totals=totals, tables=tables)


def held_out_evaluation(fit: Fit, confidence: float = 0.95, positive: Any = None) -> Evaluation | None:
    """A fit's tree on its held-out rows, from the sums that it keeps; None if it keeps none for any leaf."""
    tree = fit.tree
    if tree.heldout is None or not tree.heldout.sums[tree.is_leaf, WEIGHT].any():
        return None
    tree = tree_to_judge(tree, confidence, None, positive)
    assert tree.heldout is not None
    samples = heldout_samples(fit.path, tree, tree.heldout.sums, confidence)
    sums = samples.seen
    withheld = int(tree.heldout.sums[0, ROWS] - sums[0, ROWS])
    notes = []
    if unknown := int(np.count_nonzero(sums[1:, ROWS] == 0)):
        notes.append(Note("withheld_leaves", leaves=unknown, rows=withheld, least=tree.min_rows))
    fixed = fit.assessment is not None and fit.selection is not None and fit.selection.rule == "preselected"
    result = replace(_evaluation(tree, samples, "held-out", confidence, notes), fixed_beforehand=fixed)
    if withheld > MOST_WITHHELD * tree.heldout.sums[0, ROWS]:
        result = replace(result, tables={"calibration": result.calibration})
    if withheld:
        result = replace(result, metrics=_kept_metrics(fit) if positive is None else metric_table({}))
    if withheld and confidence != CONFIDENCE:
        result = replace(result, metrics=_without_intervals(result).metrics)
    if result.metrics.empty or result.metrics["lower"].isna().any():
        result = replace(result, remarks=(*result.remarks, Note("sums_only")))
    return result


def _kept_metrics(fit: Fit) -> pd.DataFrame:
    """The rounded metrics that were taken before any sum was withheld, if they are of the fit's present tree."""
    chosen = fit.selection
    if chosen is None or chosen.step != fit.step or chosen.has_cut != (fit.tree.cut is not None):
        return metric_table({})
    return metric_table({name: Estimate(*np.array(figures, np.float64)) for name, *figures in chosen.metrics})
