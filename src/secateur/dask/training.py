"""From a source to binned training rows that stay on the workers. Held-out rows have no part in the bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from secateur.dask.source import Divided, Source, check_steady
from secateur.dask.units import union
from secateur.growth.binned.binning import Binning, Sketch, widest
from secateur.growth.binned.grower import BinnedGrower, Budget, branch_rows_for, empty_target
from secateur.growth.binned.nodes import GrowthContext
from secateur.growth.binned.parts import Part, new_part
from secateur.growth.credibility import row_sizes
from secateur.growth.criterion import make_criterion
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress
from secateur.kernels.jit import Floats, Ints
from secateur.selection.losses import are_frequencies
from secateur.selection.parts import each
from secateur.selection.splitting import check_division
from secateur.tasks.base import Response
from secateur.tree.structure import Structure

BUNDLES_PER_THREAD = 4


@dataclass(frozen=True, eq=False)
class Profile:
    """What some partitions' training rows hold."""

    sketches: list[Sketch]
    summary: Floats  # each class's weight, or the least and the greatest target
    folds: list[Ints]  # by division: those that have rows
    frequencies: bool
    rows: int
    training_rows: int
    held_rows: int


def _profile(n_classes: int, rows: Divided) -> Profile:
    sample = rows.training
    response = sample.response
    summary = np.array([response.values.min(initial=np.inf), response.values.max(initial=-np.inf)])
    if n_classes:
        summary = np.bincount(response.values.astype(np.intp), response.weights, n_classes).astype(np.float64)
    sketches = [Sketch.of(sample.column(index)) for index in range(len(sample.schema))]
    folds = [np.flatnonzero(np.bincount(division)) for division in rows.folds.T]
    frequencies = are_frequencies(sample.design, sample)
    return Profile(sketches, summary, folds, frequencies, len(rows.whole), len(sample), len(rows.held))


def _merge(n_classes: int, parts: list[Profile]) -> Profile:
    summaries = np.array([part.summary for part in parts])
    return Profile(
        sketches=each(Sketch.merged, [part.sketches for part in parts]),
        summary=summaries.sum(axis=0) if n_classes else np.array([summaries[:, 0].min(), summaries[:, 1].max()]),
        folds=each(union, [part.folds for part in parts]),
        frequencies=all(part.frequencies for part in parts),
        rows=sum(part.rows for part in parts),
        training_rows=sum(part.training_rows for part in parts),
        held_rows=sum(part.held_rows for part in parts),
    )


def profile_training(source: Source) -> Profile:
    """What a source's training rows hold. A division that leaves a side empty is refused."""
    n_classes = len(source.layout.classes)
    profile: Profile = source.summarise(partial(_profile, n_classes), partial(_merge, n_classes))
    check_steady(profile.rows, source.rows)
    smaller_side = min(profile.training_rows, profile.held_rows)
    check_division(source.division.share, smaller_side, min(map(len, profile.folds), default=2))
    return profile


def _encode(binning: Binning, start: Structure | None, rows: Divided) -> tuple[Part, Floats]:
    sample = rows.training
    codes, extremes = binning.encode(map(sample.column, range(len(sample.schema))), len(sample))
    given = None if start is None else start.route(sample).astype(np.min_scalar_type(start.n_nodes))
    return new_part(sample.response, codes=codes, folds=rows.folds, given=given), extremes


def binned_grower(
    source: Source, profile: Profile, growth: Growth, bins: int, progress: Progress, start: Structure | None = None
) -> tuple[BinnedGrower, Sequence[str]]:
    """A grower on a source's training rows, and the columns that have more values than bins."""
    layout = source.layout
    # A task fixes its constants from no more than these few numbers.
    response = Response(profile.summary, np.ones(2))
    if layout.classes:
        response = Response(np.arange(len(layout.classes), dtype=np.float64), profile.summary, classes=layout.classes)
    outcome = layout.task.outcome(response)
    target = empty_target(outcome)
    # Refuse bad settings before the next pass.
    make_criterion(growth, target)
    row_sizes(growth, outcome, response)
    binning = Binning.learn(layout.schema, profile.sketches, bins, growth, target)
    progress("Binning", 0)
    encoded = source.map(partial(_encode, binning, start))
    parts, extremes = encoded.item(0).persist_with(encoded.item(1).combined(widest), partial(progress, "Binning"))
    context = GrowthContext(outcome, growth, binning.columns, target.classes, start=start)
    threads = sum(parts.client.nthreads().values())
    budget = Budget(branch_rows_for(profile.training_rows, len(parts)), BUNDLES_PER_THREAD * max(threads, 1))
    return BinnedGrower(parts.map_reduce, context, layout.schema, extremes, budget), binning.coarse
