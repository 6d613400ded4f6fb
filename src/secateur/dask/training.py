"""From a source to binned training rows that stay on the workers. Held-out rows have no part in the bins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from secateur.dask.source import Divided, Source, check_steady
from secateur.data.provenance import Digest
from secateur.data.schema import Schema
from secateur.errors import InputError
from secateur.growth.binned.binning import Binning, Sketch, widest
from secateur.growth.binned.grower import BinnedGrower, Budget, branch_rows_for, empty_target
from secateur.growth.binned.nodes import GrowthContext
from secateur.growth.binned.parts import Part, new_part
from secateur.growth.criterion import make_criterion
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress
from secateur.kernels.jit import Floats, Ints
from secateur.selection.crossval import are_frequencies
from secateur.tasks.base import Response
from secateur.tasks.sample import DIGEST_COLUMNS, Sample

BUNDLES_PER_THREAD = 4


@dataclass(frozen=True, eq=False)
class Profile:
    """What some partitions' training rows hold."""

    sketches: list[Sketch]
    summary: Floats  # each class's weight, or the least and the greatest target
    folds: list[Ints]  # by division: those that have rows
    frequencies: bool
    training: Digest
    held: Digest
    whole: Digest


def full_digest(sample: Sample) -> Digest:
    """A digest on every column, since it is not yet known which the tree will use."""
    return sample.digest((), len(sample.schema))


def add_digests(digests: Sequence[Digest]) -> Digest:
    """The digest of several tables together."""
    checksums = {name: sum(digest.checksums[name] for digest in digests) % 2**64 for name in digests[0].checksums}
    return Digest(sum(digest.rows for digest in digests), checksums)


def digest_on(digest: Digest, schema: Schema, preferred: Iterable[int]) -> Digest:
    """The part of a full digest that `Sample.digest` would have made."""
    unwanted = {schema[index].name for index in list(dict.fromkeys([*preferred, *range(len(schema))]))[DIGEST_COLUMNS:]}
    checksums = {name: checksum for name, checksum in digest.checksums.items() if name not in unwanted}
    return replace(digest, checksums=checksums)


def _profile(n_classes: int, rows: Divided) -> Profile:
    sample, response = rows.training, rows.training.response
    summary = np.array([response.values.min(initial=np.inf), response.values.max(initial=-np.inf)])
    if n_classes:
        summary = np.bincount(response.values.astype(np.intp), response.weights, n_classes).astype(np.float64)
    training, held = full_digest(sample), full_digest(rows.held)
    # A row of frequencies can be on both sides, and a held-out copy on neither.
    parted = training.rows + held.rows == len(rows.whole)
    whole = add_digests([training, held]) if parted else full_digest(rows.whole)
    sketches = [Sketch.of(sample.column(index)) for index in range(len(sample.schema))]
    folds = [np.flatnonzero(np.bincount(division)) for division in rows.folds.T]
    return Profile(sketches, summary, folds, are_frequencies(sample), training, held, whole)


def _merge(n_classes: int, parts: list[Profile]) -> Profile:
    summaries = np.array([part.summary for part in parts])
    return Profile(
        [Sketch.merged(column) for column in zip(*(part.sketches for part in parts), strict=True)],
        summaries.sum(axis=0) if n_classes else np.array([summaries[:, 0].min(), summaries[:, 1].max()]),
        [np.unique(np.concatenate(division)) for division in zip(*(part.folds for part in parts), strict=True)],
        all(part.frequencies for part in parts),
        *(add_digests([getattr(part, side) for part in parts]) for side in ("training", "held", "whole")),
    )


def _encode(binning: Binning, rows: Divided) -> tuple[Part, Floats]:
    sample = rows.training
    codes, extremes = binning.encode(map(sample.column, range(len(sample.schema))), len(sample))
    return new_part(sample.response, codes=codes, folds=rows.folds), extremes


class Training:
    """A source's training rows, ready to grow trees on."""

    def __init__(self, source: Source, growth: Growth, bins: int, progress: Progress) -> None:
        reading, share = source.reading, source.plan.share
        directions, classes = growth.directions(reading.schema), reading.classes
        progress("Choosing bins", 0)
        self.profile: Profile = source.map(partial(_profile, len(classes))).reduce(partial(_merge, len(classes)))
        check_steady(self.profile.whole.rows, source.rows)
        if share and not (self.profile.training.rows and self.profile.held.rows):
            raise InputError(f"A share of {share:g} leaves no rows on one side. Use more rows, or cross-validate.")
        if any(len(folds) < 2 for folds in self.profile.folds):
            raise InputError("Too few rows or groups fell into the folds. Use select=None for the path alone.")
        # A task fixes its constants from no more than these few numbers.
        summary = self.profile.summary
        values, weights = (np.arange(len(classes), dtype=np.float64), summary) if classes else (summary, np.ones(2))
        outcome = reading.task.outcome(Response(values, weights, classes=classes))
        target = empty_target(outcome)
        make_criterion(growth, target)  # refuse bad settings before the next pass
        self.binning = Binning.learn(reading.schema, self.profile.sketches, bins, directions, target.classes)
        progress("Binning", 0)
        encoded = source.map(partial(_encode, self.binning))
        parts, extremes = encoded.item(0).persist_with(encoded.item(1).combined(widest), partial(progress, "Binning"))
        recipe = GrowthContext(outcome, growth, self.binning.columns, target.classes)
        threads = sum(parts.client.nthreads().values())
        budget = Budget(branch_rows_for(self.profile.training.rows, len(parts)), BUNDLES_PER_THREAD * max(threads, 1))
        self.grower = BinnedGrower(parts.map_reduce, recipe, reading.schema, extremes, budget)
