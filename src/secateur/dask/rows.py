"""`RowSource` for a Dask DataFrame."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import numpy as np

from secateur.dask import heldout
from secateur.dask.fingerprints import make_digests, make_summaries
from secateur.dask.scan import scan_new_frame
from secateur.dask.source import Source, check_steady
from secateur.dask.training import binned_grower, profile_training
from secateur.data.provenance import Provenance
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress
from secateur.kernels.jit import Flags, Ints
from secateur.kernels.sums import ROWS
from secateur.measure.baseline import BinCounts, Bins
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.leakage import refuse_leakage
from secateur.selection.losses import PathLosses
from secateur.selection.new_rows import design_to_read, of_validation_rows, validation_rows, with_weights_of
from secateur.selection.rows import Division, Fingerprint, HeldRows, Trial
from secateur.tasks.base import Task
from secateur.tree.structure import Structure

MOST_FOLDS = 100


class FrameRows:
    """A source, and how its columns are to be binned."""

    def __init__(self, source: Source, bins: int, progress: Progress) -> None:
        self.source = source
        self.bins = bins
        self.progress = progress
        self.design = source.layout.design
        self.schema = source.layout.schema
        self.responses = source.layout.responses
        self.notes = source.notes

    def count_rows(self) -> int:
        return self.source.rows

    def count_units(self) -> int:
        source = self.source
        return int(source.weight) if self.design.weight_kind == "frequency" and source.groups is None else source.count

    def refuse_seen(self, used: Provenance) -> None:
        source = replace(self.source, division=Division(share=1.0))
        refuse_leakage(used, self.design, source, source.groups, None)

    def divide(self, division: Division, task: Task, growth: Growth, start: Structure | None = None) -> "DividedFrame":
        if self.source.layout.count_folds(division) > MOST_FOLDS:
            raise InputError(f"More than {MOST_FOLDS} folds are not supported on Dask. Use fewer, or a hold-out.")
        self.progress("Reading", 0.5)
        source = replace(self.source, layout=replace(self.source.layout, task=task), division=division)
        return DividedFrame(source, growth, self.bins, self.progress, start)


class DividedFrame:
    """`DividedRows` on a cluster. The trial tree and the first repeat's trees grow in the maximal tree's passes."""

    def __init__(self, source: Source, growth: Growth, bins: int, progress: Progress, start: Structure | None) -> None:
        self.source = source
        self.progress = progress
        progress("Choosing bins", 0)
        self.profile = profile_training(source)
        self.grower, coarse = binned_grower(source, self.profile, growth, bins, progress, start)
        self.notes = [Note("binned", columns=tuple(coarse), bins=bins)] if coarse else []

    def _left_out(self, repeat: int) -> list[tuple[int, int]]:
        return [(repeat, int(fold)) for fold in self.profile.folds[repeat]]

    def grow(self) -> Tree:
        division = self.source.division
        trials = self._left_out(division.repeats)[1:] if division.trial_share else []
        folds = self._left_out(0) if division.repeats else []
        maximal, *others = self.grower.grow([None, *trials, *folds], self.progress)
        self.trial_trees = others[: len(trials)]
        self.fold_trees = others[len(trials) :]
        check_steady(int(maximal.require_sums()[1][0, ROWS]), self.profile.training_rows)
        return maximal

    def summaries(self, path: PruningPath, bins: Bins) -> tuple[list[Fingerprint], BinCounts]:
        (training, held, whole), counted = make_summaries(self.source, path, bins)
        training_groups, held_groups = self.source.divided_groups()
        check_steady(held.rows, self.profile.held_rows)
        self.held_fingerprint = Fingerprint(held, held_groups)
        found = [Fingerprint(training, training_groups), Fingerprint(whole)]
        return found if self.source.division.share else found[:1], counted

    def count_values(self, columns: list[int]) -> tuple[Ints, Flags]:
        schema = self.source.layout.schema
        distinct = np.zeros(len(columns), np.int64)
        missing = np.zeros(len(columns), bool)
        for place, index in enumerate(columns):
            # Cuts lie between bins, and no bin divides one of the sketch's cells. Levels are never merged.
            sketch = self.profile.sketches[index]
            distinct[place] = max(len(sketch.keys), len(schema[index].levels) if sketch.dropped else 0)
            missing[place] = sketch.counts.sum() < self.profile.training_rows
        return distinct, missing

    def in_memory(self, tree: Tree) -> None:
        return None

    def out_of_fold(self, path: PruningPath) -> Iterator[tuple[PathLosses, int]]:
        repeats = self.source.division.repeats
        for repeat in range(repeats):
            if repeat:
                self.fold_trees = self.grower.grow(self._left_out(repeat), self.progress)
            self.progress("Cross-validating", repeat / repeats)
            trees = dict(zip(self.profile.folds[repeat].tolist(), self.fold_trees, strict=True))
            yield heldout.out_of_fold(self.source, path, trees, repeat, self.profile.frequencies), len(trees)

    def trial(self, maximal: Tree) -> Trial:
        return heldout.score_trial(self.source, self.trial_trees[0])

    def held_out(self, path: PruningPath) -> HeldRows:
        return heldout.held_rows(self.source, path.maximal, self.held_fingerprint)

    def new_rows(self, path: PruningPath, data: Any) -> HeldRows:
        layout = self.source.layout
        used = path.maximal.provenance
        if not isinstance(data, dd.DataFrame):
            return validation_rows(path, data, layout.design, used)
        client = self.source.client
        new_layout = replace(layout, design=design_to_read(layout.design, Table(data._meta)))
        source = Source.open(client, data, *scan_new_frame(client, data, new_layout))
        source = replace(source, division=Division(share=1.0))
        refuse_leakage(used, source.layout.design, source, source.groups, None)
        digest = make_digests(source, path)[1]
        held = heldout.held_rows(source, path.maximal, Fingerprint(digest, source.groups))
        return held._replace(design=with_weights_of(layout.design, held.design), notes=of_validation_rows(source.notes))
