"""Judging a tree on a Dask DataFrame. The rows stay on the workers, and only sums come back."""

from dataclasses import replace
from functools import partial
from typing import Any

from secateur.dask.heldout import with_whole_groups
from secateur.dask.observing import observe
from secateur.dask.partitions import Partitions
from secateur.dask.prediction import require_frame
from secateur.dask.scan import Layout, columns_of, in_partition, scan_new_frame
from secateur.dask.source import Divided, Source
from secateur.data.provenance import Design, Groups
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.evaluated import Evaluation
from secateur.evaluating import (
    certificate_of,
    design_for,
    evaluate_parts,
    has_outcomes,
    has_target,
    placed,
    recognise,
    tree_to_judge,
    without_outcomes,
)
from secateur.growth.binned.parts import Part, new_part, response_of
from secateur.measure.tree import Tree
from secateur.monitoring.periods import Watch
from secateur.observing import with_monitoring
from secateur.selection.new_rows import as_held_out, design_to_read, telling_columns
from secateur.selection.rows import Division
from secateur.tasks.moments import PlacedRows
from secateur.tasks.sample import require_rows


def evaluate(
    client: Any,
    model: Any,
    frame: Any,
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
    """As `sc.evaluate`, with the same options and the same figures, on the workers of a `distributed.Client`.

    Args:
        client: The `distributed.Client` whose workers do the work.
        model: A `Fit`, a `Tree` or a fitted estimator.
        frame: The new rows, as a Dask DataFrame.
        period: As in `secateur.evaluate`.
        confidence: As in `secateur.evaluate`.
        target: As in `secateur.evaluate`.
        positive: As in `secateur.evaluate`.
        groups: As in `secateur.evaluate`.
        weights: As in `secateur.evaluate`.
        weight_kind: As in `secateur.evaluate`.
        every: As in `secateur.evaluate`.
        limit: As in `secateur.evaluate`.
        loss_cap: As in `secateur.evaluate`.
    """
    require_frame(frame)
    tree = tree_to_judge(model, confidence, target, positive)
    meta = Table(frame._meta, tree.columns)
    watch = Watch.asked(period, every, limit, loss_cap)
    design = design_for(tree, meta, groups=groups, weights=weights, weight_kind=weight_kind)
    for name in tree.features:
        meta.require(name, "a predictor that the tree uses")
    has_column = has_target(tree, meta, required=target is not None)
    if not (has_column and _any_outcome(client, frame, tree)):
        observed = observe(client, frame, tree, design, None, has_target=False)
        if observed is None:
            require_rows(0, 0, tree.require_sums()[0].task)
        assert observed is not None
        result = without_outcomes(tree, observed.drift.rows, confidence, blank=has_column)
        return with_monitoring(result, observed, design, watch, None)
    source = _open(client, frame, tree, design_to_read(design, meta))
    design = source.layout.design
    seen, sharing = recognise(tree.provenance, design, source, source.groups, None)
    result = evaluate_parts(tree, _placed_parts(source, tree), design, confidence, seen, source.notes + sharing)
    observed = observe(client, frame, tree, design, watch, has_target=True)
    assert observed is not None
    return with_monitoring(result, observed, design, watch, certificate_of(model))


def _has_outcomes(tree: Tree, number: int, frame: Any) -> bool:
    with in_partition(number):
        return has_outcomes(tree, Table(frame, tree.columns))


def _any_outcome(client: Any, frame: Any, tree: Tree) -> bool:
    targets = columns_of(client, frame, [str(tree.require_sums()[0].task.columns[0])])
    return bool(targets.map(partial(_has_outcomes, tree), numbered=True).reduce(any))


def _open(client: Any, frame: Any, tree: Tree, design: Design) -> Source:
    """The frame with every row held out, and only the columns that route its rows or show that they are not new."""
    outcome = tree.require_sums()[0]
    outcome.require_scorable()
    if outcome.task.NEEDS_ALL_ROWS:
        raise InputError(f"A {outcome.task.kind} tree needs all rows together. Use sc.evaluate on frame.compute().")
    present = Table(frame._meta).keys
    telling = [index for index in telling_columns(tree, tree.provenance) if tree.schema[index].name in present]
    identifiers = tuple(dict.fromkeys(sketch.columns[0] for sketch in tree.provenance.sketches if sketch.identifier))
    wanted = tuple(sorted({*tree.routing.columns, *telling}))
    design = replace(design, row_id=None)  # the values of a column as long as the frame cannot come to the driver
    layout = Layout(outcome.task, design, tree.schema, outcome.classes, None, identifiers, tree.responses, wanted)
    source = Source.open(client, frame, *scan_new_frame(client, frame, layout))
    return replace(source, division=Division(share=1.0))


def _route(tree: Tree, rows: Divided) -> Part:
    found = placed(tree, as_held_out(rows.whole))
    return new_part(found.response, places=found.places, groups=found.groups)


def _as_placed(part: Part) -> PlacedRows:
    return PlacedRows(part["places"], response_of(part), part.get("groups"))


def _placed_parts(source: Source, tree: Tree) -> Partitions:
    """Each row's leaf, kept on the workers. Copies of a row count as a group, so they too must lie together."""
    parts = source.map(partial(_route, tree))
    return with_whole_groups(source, parts, copies=source.layout.design.copies).map(_as_placed).persist()
