"""What drift and periods need of a Dask DataFrame, in one pass."""

from dataclasses import replace
from functools import partial
from typing import Any

from secateur.dask.scan import columns_of, in_partition
from secateur.data.encode import encode
from secateur.data.provenance import Design
from secateur.data.table import Table
from secateur.measure.tree import Tree
from secateur.monitoring.drift import usual_gaps
from secateur.monitoring.periods import Watch
from secateur.observing import Observed
from secateur.tasks.sample import read_response
from secateur.tasks.units import content_hashes


def _observe(
    tree: Tree, design: Design, watch: Watch | None, with_target: bool, number: int, frame: Any
) -> Observed | None:
    if not len(frame):
        return None
    with in_partition(number):
        table = Table(frame, tree.columns)
        columns = encode(table, tree.schema, tree.routing.columns, warn=False)
        if not with_target:
            return Observed.of_predictors(tree, table, design, columns)
        outcome = tree.require_sums()[0]
        sample = read_response(table, outcome.task, design, outcome.classes)[0]
        if not len(sample):
            return Observed.of_predictors(tree, table, design, columns)
        sample = replace(sample, schema=tree.schema, columns=columns)
        if design.copies:
            sample = replace(sample, groups=content_hashes(sample))
        return Observed.of(tree, watch, table, sample, tree.structure.route(sample))


def _merge(tree: Tree, parts: list[Observed | None]) -> Observed | None:
    found = [part for part in parts if part is not None]
    return Observed.merged(tree, found) if found else None


def observe(
    client: Any, frame: Any, tree: Tree, design: Design, watch: Watch | None, has_target: bool
) -> Observed | None:
    """The counts for drift and, with a `watch`, the sums by period. None if the frame has no rows."""
    present = Table(frame._meta).keys
    names = [*tree.features, *(name for name in (design.weights, design.groups) if name in present)]
    with_target = has_target and (watch is not None or usual_gaps(tree) > 0)
    if with_target:
        names += tree.require_sums()[0].task.columns
    if watch is not None:
        names.append(watch.period)
    parts = columns_of(client, frame, names or list(present)[:1])
    work = partial(_observe, tree, replace(design, row_id=None), watch, with_target)
    observed: Observed | None = parts.map(work, numbered=True).reduce(partial(_merge, tree))
    return observed
