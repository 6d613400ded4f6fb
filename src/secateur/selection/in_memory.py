"""`RowSource` for a table in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from secateur.data.distinct import distinct_hashes
from secateur.data.provenance import Design, Provenance
from secateur.data.schema import Schema
from secateur.growth.exact.grower import Grower
from secateur.growth.guided.grower import GuidedGrower
from secateur.growth.settings import Growth, guide_name
from secateur.growth.workers import Progress, Workers
from secateur.kernels.jit import Flags, Ints
from secateur.measure.baseline import BinCounts, Bins
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.crossval import fold_steps
from secateur.selection.leakage import leading_columns, refuse_leakage, training_fingerprint
from secateur.selection.losses import PathLosses, Routed, UnitLosses, are_frequencies, own_losses
from secateur.selection.new_rows import held_rows, validation_rows
from secateur.selection.parts import LocalParts
from secateur.selection.rows import Division, Fingerprint, HeldRows, Trial
from secateur.selection.splitting import check_division, number_units, random_folds, split_off
from secateur.tasks.base import Outcome, Task
from secateur.tasks.sample import Sample
from secateur.tree.structure import Structure


@dataclass(eq=False)
class TableRows:
    """A sample, and the threads that work on it."""

    sample: Sample
    design: Design
    responses: Schema
    notes: list[Note]
    given_folds: Ints | None
    workers: Workers
    progress: Progress

    def __post_init__(self) -> None:
        self.schema = self.sample.schema

    def refuse_seen(self, used: Provenance) -> None:
        offered = LocalParts([SimpleNamespace(whole=self.sample, held=self.sample.once())])
        refuse_leakage(used, self.design, offered, self.sample.named_groups, self.sample.ids)

    def count_rows(self) -> int:
        return len(self.sample)

    def count_units(self) -> int:
        sample = self.sample
        if sample.groups is not None:
            return len(distinct_hashes(sample.groups))
        return int(sample.response.weights.sum()) if self.design.weight_kind == "frequency" else len(sample)

    def split_off(self, share: float, random: np.random.Generator) -> tuple[Sample, Sample]:
        """The training rows and the held-out ones."""
        return split_off(self.sample, share, random)

    def divide(self, division: Division, task: Task, growth: Growth, start: Structure | None = None) -> "DividedTable":
        return DividedTable(self, division, task, growth, start)


class DividedTable:
    """`DividedRows` in memory. One generator draws the hold-out, then the folds, then the trial."""

    def __init__(
        self, rows: TableRows, division: Division, task: Task, growth: Growth, start: Structure | None
    ) -> None:
        self.rows = rows
        self.start = start
        self.division = division
        self.task = task
        self.growth = growth
        self.notes = [] if growth.guide is None else [Note("guided", by=guide_name(growth.guide))]
        self.random = np.random.default_rng(division.seed)
        self.training = rows.sample
        if division.share:
            self.training, self.held = rows.split_off(division.share, self.random)
        if division.folds:
            self.units = number_units(self.training)
            check_division(folds=int(self.units.max()) + 1)

    def _grower(self, sample: Sample, outcome: Outcome) -> Grower:
        settings = (sample, outcome, self.growth, self.rows.workers, self.start)
        if self.growth.guide is None:
            return Grower(*settings)
        return GuidedGrower(*settings, self.division.seed, lambda rows: number_units(replace(rows, groups=None)))

    def grow(self) -> Tree:
        rows = self.rows
        rows.progress("Sorting", 0)
        grower = self._grower(self.training, self.task.outcome(self.training.response))
        self.distinct = grower.presorted.distinct
        if self.division.repeats:
            self.grower = grower  # the folds' trees share its sorted columns
        tree = grower.grow(rows.workers, last=not self.division.repeats, report=partial(rows.progress, "Growing"))
        self.leaves = grower.leaves
        return tree

    def summaries(self, path: PruningPath, bins: Bins) -> tuple[list[Fingerprint], BinCounts]:
        found = [training_fingerprint(path, self.training)]
        if self.division.share:
            found.append(Fingerprint(self.rows.sample.digest(leading_columns(path))))
        return found, bins.count_sample(self.training)

    def count_values(self, columns: list[int]) -> tuple[Ints, Flags]:
        assert self.distinct is not None
        sample = self.training
        missing = [not sample.schema[x].conventions.complete and np.isnan(sample.column(x)).any() for x in columns]
        return np.maximum(self.distinct[columns], 1), np.array(missing, bool)

    def in_memory(self, tree: Tree) -> Routed:
        if self.leaves is None:
            return Routed.of(tree, self.training)
        return Routed(self.leaves, self.training.response, self.training.groups)

    def out_of_fold(self, path: PruningPath) -> Iterator[tuple[PathLosses, int]]:
        rows = self.rows
        frequencies = are_frequencies(rows.design, self.training)
        for repeat in range(self.division.repeats):
            folds = rows.given_folds
            if folds is None:
                folds = random_folds(self.units, self.division.folds, self.random)
            count = int(folds.max()) + 1
            scored = []
            for losses in rows.workers.map(partial(self._fold_losses, path, frequencies, folds), range(count)):
                scored.append([losses])
                rows.progress("Cross-validating", (repeat + len(scored) / count) / self.division.repeats)
            yield PathLosses(LocalParts(scored, rows.workers)), count
        del self.grower

    def _fold_losses(self, path: PruningPath, frequencies: bool, folds: Ints, fold: int) -> UnitLosses:
        held = folds == fold
        tree = self.grower.grow(self.rows.workers.alone(), part=~held)
        routed = Routed.of(tree, self.training.take(np.flatnonzero(held)).once())
        return UnitLosses.gather(tree, fold_steps(path, tree), len(path), frequencies, routed)

    def trial(self, maximal: Tree) -> Trial:
        workers = self.rows.workers
        grown, unseen = split_off(self.training, self.division.trial_share, self.random)
        tree = self._grower(grown, maximal.require_sums()[0]).grow(workers, last=True, trial=True)
        return Trial(tree, *own_losses(tree, unseen))

    def held_out(self, path: PruningPath) -> HeldRows:
        return held_rows(path, self.held.once())

    def new_rows(self, path: PruningPath, data: Any) -> HeldRows:
        return validation_rows(path, data, self.rows.design, path.maximal.provenance)
