"""What drift and periods need of new rows, gathered part by part, so that memory and Dask share it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from secateur.data.provenance import Design
from secateur.data.table import Table
from secateur.errors import InputError, option
from secateur.evaluated import Evaluation
from secateur.kernels.jit import Floats, Ints
from secateur.measure.tree import Tree
from secateur.monitoring.drift import DriftCounts, count_drift, measure_drift, usual_gaps
from secateur.monitoring.periods import PeriodSums, Watch, follow, sum_periods
from secateur.selection.certificate import Certificate
from secateur.selection.new_rows import as_held_out
from secateur.tasks.sample import Sample


class Observed(NamedTuple):
    """The counts of some rows for drift and, if they are followed over time, their sums by period."""

    drift: DriftCounts
    usable: DriftCounts | None = None  # of the rows that have a target, if the fit too had to leave some out
    periods: PeriodSums | None = None

    @staticmethod
    def of_predictors(tree: Tree, table: Table, design: Design, columns: Mapping[int, Floats]) -> "Observed":
        """Of rows with no target, given their encoded columns."""
        return Observed(count_drift(tree, table, design, columns, tree.routing.leaves(columns, table.n_rows)))

    @staticmethod
    def of(tree: Tree, watch: Watch | None, table: Table, sample: Sample, leaves: Ints) -> "Observed":
        """Of a table, given the leaves of its usable rows."""
        every = leaves if sample.rows is None else tree.routing.leaves(sample.columns, table.n_rows)
        drift = count_drift(tree, table, sample.design, sample.columns, every)
        if not usual_gaps(tree):
            usable = None
        elif sample.rows is None:
            usable = drift
        else:
            usable = count_drift(tree, table, sample.design, sample.columns, leaves, sample.rows)
        periods = None if watch is None else sum_periods(tree, watch, table, as_held_out(sample), leaves)
        return Observed(drift, usable, periods)

    @staticmethod
    def merged(tree: Tree, parts: Sequence["Observed"]) -> "Observed":
        """Of several parts together."""
        periods = [part.periods for part in parts if part.periods is not None]
        summed = PeriodSums.merged(tree.require_sums()[0], periods) if periods else None
        usable = [part.usable for part in parts if part.usable is not None]
        drift = DriftCounts.merged([part.drift for part in parts])
        return Observed(drift, DriftCounts.merged(usable) if usable else None, summed)


def with_monitoring(
    result: Evaluation, observed: Observed, design: Design, watch: Watch | None, certificate: Certificate | None
) -> Evaluation:
    """An evaluation with its drift, its record over any periods, and the findings of both."""
    drift = measure_drift(result.tree, design, observed.drift, observed.usable)
    result = replace(result, drift=drift, problems=(*result.problems, *drift.findings))
    if watch is None:
        return result
    if observed.periods is None:
        target = result.tree.require_sums()[0].task.columns[0]
        raise InputError(
            f"Following a tree over periods needs its target, {target!r}. Add it, or leave {option('period')} out "
            "for drift alone."
        )
    seen = result.basis == "seen"
    record = follow(result.tree, certificate, watch, design, observed.periods, result.confidence, seen)
    return replace(result, record=record, problems=(*result.problems, *record.findings))
