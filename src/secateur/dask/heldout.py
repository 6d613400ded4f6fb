"""Held-out rows on the workers. They are routed on their own values, not their bins, so every loss is exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import methodcaller
from typing import Any

import numpy as np

from secateur.dask import units
from secateur.dask.partitions import Partitions
from secateur.dask.source import Divided, Source, check_steady
from secateur.dask.training import digest_on
from secateur.data.provenance import Design, Digest
from secateur.growth.binned.binning import Sketch
from secateur.growth.binned.parts import Part, concatenated, new_part, response_of, rows_by_label, take
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath
from secateur.selection.crossval import FoldSums, fold_steps, fold_sums
from secateur.selection.holdout import CAP_QUANTILE, own_losses
from secateur.selection.validation import LocalValidation, Validation
from secateur.tasks.base import Outcome


def _total(parts: Sequence[Floats]) -> Floats:
    return reduce(np.add, parts)


def _total_each(parts: Sequence[Sequence[Any]]) -> tuple[Any, ...]:
    return tuple(map(_total, zip(*parts, strict=True)))


def _deal_groups(buckets: int, part: Part) -> list[Part]:
    return [take(part, rows) for rows in units.buckets_of(part["groups"], buckets)]


def _with_whole_groups(source: Source, parts: Partitions) -> Partitions:
    """The same rows with each group in one part, since its loss must be formed whole before it is squared."""
    if source.groups is None:
        return parts
    buckets = units.n_buckets(source.rows, len(parts))
    return parts.map(partial(_deal_groups, buckets)).dealt(concatenated, buckets)


def _losses(tree: Tree, steps: Ints, count: int, frequencies: bool, part: Part) -> FoldSums:
    return fold_sums(tree, steps, count, part["leaves"], response_of(part), part.get("groups"), frequencies)


def _route_folds(trees: dict[int, Tree], division: int, rows: Divided) -> Part:
    sample = rows.distinct
    folds = rows.folds[rows.first, division].astype(np.int32)
    leaves, by_fold = np.empty(len(sample), np.int32), rows_by_label(folds, max(trees) + 1)
    for fold, tree in trees.items():
        leaves[by_fold[fold]] = tree.structure.route(sample.take(by_fold[fold]))
    return new_part(sample.response, leaves=leaves, folds=folds, groups=sample.groups)


def _fold_losses(trees: dict[int, tuple[Tree, Ints]], count: int, frequencies: bool, part: Part) -> tuple[Any, ...]:
    by_fold = rows_by_label(part["folds"], max(trees) + 1)
    return _total_each([_losses(*own, count, frequencies, take(part, by_fold[fold])) for fold, own in trees.items()])


def cross_validated(
    source: Source, path: PruningPath, trees: dict[int, Tree], division: int, frequencies: bool
) -> FoldSums:
    """The loss of every subtree of the path, from the tree that was grown without each fold of one division."""
    stepped = {fold: (tree, fold_steps(path, PruningPath.of(tree))) for fold, tree in trees.items()}
    routed = _with_whole_groups(source, source.map(partial(_route_folds, trees, division)))
    sums: FoldSums = routed.map(partial(_fold_losses, stepped, len(path), frequencies)).reduce(_total_each)
    return sums


def _sketch_losses(tree: Tree, rows: Divided) -> Sketch:
    unseen = rows.training.take(np.flatnonzero(rows.folds[:, -1]))
    counts = unseen.response.weights.astype(np.int64) if unseen.design.weight_kind == "frequency" else None
    return Sketch.of(own_losses(tree, unseen), counts)


def derive_cap(source: Source, trial: Tree) -> float:
    """A cap on the loss that few rows reach, from the training rows that the trial tree was not grown on."""
    sketch: Sketch = source.map(partial(_sketch_losses, trial)).reduce(Sketch.merged)
    reached = np.searchsorted(np.cumsum(sketch.counts), CAP_QUANTILE * sketch.counts.sum())
    return float(sketch.floors[reached] or sketch.floors[-1] or trial.risk[0] or 1.0)


def _route_held(tree: Tree, everything: bool, rows: Divided) -> Part:
    held = rows.distinct if everything else rows.held
    if held.design.weight_kind == "training":
        held = held.weighted(np.ones(len(held)))
    return new_part(held.response, leaves=tree.structure.route(held), groups=held.groups)


def _tally(outcome: Outcome, n_nodes: int, part: Part) -> Floats:
    return outcome.tally(part["leaves"], n_nodes, response_of(part))


def _has_whole_weights(part: Part) -> bool:
    return bool((part["weights"] % 1 == 0).all())


class SpreadRows:
    """`HeldRows` for a source's held-out share or, if it has none, for all its rows."""

    def __init__(self, source: Source, tree: Tree, digest: Digest) -> None:
        everything = not source.plan.share
        self.schema = tree.schema
        self.design, self.digest = source.reading.design, digest
        self.groups = source.groups if everything else source.divided_groups()[1]
        self.parts = _with_whole_groups(source, source.map(partial(_route_held, tree, everything))).persist()

    def node_sums(self, tree: Tree) -> Floats:
        """The sums of the rows below each node."""
        outcome = tree.require_sums()[0]
        sums = self.parts.map(partial(_tally, outcome, tree.n_nodes)).reduce(partial(reduce, outcome.merge))
        check_steady(int(sums[:, ROWS].sum()), self.digest.rows)
        return outcome.roll_up(tree.parent, sums.copy())

    def validation(self, path: PruningPath, design: Design, totals: Floats | None) -> Validation:
        """The rows as independent units, which stay on the workers."""
        return _SpreadValidation(self.parts, path, design, totals)

    def losses(self, path: PruningPath) -> FoldSums:
        """The rows' loss under every subtree, uncapped."""
        kind = self.design.weight_kind
        counted = kind == "frequency" or (kind is None and self.parts.map(_has_whole_weights).reduce(all))
        work = partial(_losses, path.maximal, path.first_step, len(path), counted and self.groups is None)
        sums: FoldSums = self.parts.map(work).reduce(_total_each)
        return sums

    def traces(self, columns: list[int]) -> tuple[Digest, Ints | None, Ints | None]:
        """A digest on some of `columns`, and hashes of the groups. Row ids are not kept."""
        return digest_on(self.digest, self.schema, columns), self.groups, None


def _ask(path: PruningPath, design: Design, totals: Floats | None, question: methodcaller, part: Part) -> Any:
    return question(LocalValidation.gather(path, part["leaves"], response_of(part), part.get("groups"), design, totals))


@dataclass(frozen=True, eq=False)
class _SpreadValidation:
    parts: Partitions
    path: PruningPath
    design: Design
    totals: Floats | None

    def _summed(self, question: methodcaller) -> Floats:
        sums: Floats = self.parts.map(partial(_ask, self.path, self.design, self.totals, question)).reduce(_total)
        return sums

    def size(self) -> Floats:
        return self._summed(methodcaller("size"))

    def sums(self, against: int | None) -> Floats:
        return self._summed(methodcaller("sums", against))

    def mistakes(self, positive: int) -> Floats:
        return self._summed(methodcaller("mistakes", positive))

    def capped(self, step: int) -> Floats:
        return self._summed(methodcaller("capped", step))
