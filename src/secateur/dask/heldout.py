"""Held-out rows on the workers. They are routed on their own values, not their bins, so every loss is exact."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from secateur.dask import units
from secateur.dask.partitions import Partitions
from secateur.dask.source import Divided, Source, check_steady
from secateur.growth.binned.binning import Sketch
from secateur.growth.binned.parts import Part, concatenated, new_part, response_of, rows_by_label, take
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.spread import power_sums, spread_from
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.measure.variance import variance_from, variance_sums
from secateur.pruning.path import PruningPath
from secateur.selection.crossval import fold_steps
from secateur.selection.losses import PathLosses, Routed, UnitLosses, own_losses
from secateur.selection.new_rows import as_held_out
from secateur.selection.parts import total
from secateur.selection.rows import Fingerprint, HeldRows, Trial
from secateur.tasks.base import Outcome


def _deal_groups(buckets: int, part: Part) -> list[Part]:
    return [take(part, rows) for rows in units.buckets_of(part["groups"], buckets)]


def with_whole_groups(source: Source, parts: Partitions, copies: bool = False) -> Partitions:
    """The same rows with each group in one part, since its loss must be formed whole before it is squared.

    With `copies`, the parts still hold the copies of a row, which are marked as a group.
    """
    if source.groups is None and not copies:
        return parts
    buckets = units.n_buckets(source.rows, len(parts))
    return parts.map(partial(_deal_groups, buckets)).dealt(concatenated, buckets)


def _routed(part: Part) -> Routed:
    return Routed(part["leaves"], response_of(part), part.get("groups"))


def _route_folds(trees: dict[int, Tree], repeat: int, rows: Divided) -> Part:
    sample = rows.distinct
    folds = rows.folds[rows.first, repeat].astype(np.int32)
    by_fold = rows_by_label(folds, max(trees) + 1)
    leaves = np.empty(len(sample), np.int32)
    for fold, tree in trees.items():
        leaves[by_fold[fold]] = tree.structure.route(sample.take(by_fold[fold]))
    return new_part(sample.response, leaves=leaves, folds=folds, groups=sample.groups)


def _fold_losses(trees: dict[int, tuple[Tree, Ints]], count: int, frequencies: bool, part: Part) -> list[UnitLosses]:
    by_fold = rows_by_label(part["folds"], max(trees) + 1)
    return [
        UnitLosses.gather(tree, steps, count, frequencies, _routed(take(part, by_fold[fold])))
        for fold, (tree, steps) in trees.items()
    ]


def out_of_fold(
    source: Source, path: PruningPath, trees: dict[int, Tree], repeat: int, frequencies: bool
) -> PathLosses:
    """The loss of every subtree of the path, from the tree that was grown without each fold of one repeat."""
    stepped = {fold: (tree, fold_steps(path, tree)) for fold, tree in trees.items()}
    routed = with_whole_groups(source, source.map(partial(_route_folds, trees, repeat)))
    return PathLosses(routed.map(partial(_fold_losses, stepped, len(path), frequencies)))


def _sketch_losses(tree: Tree, rows: Divided) -> Sketch:
    losses, counts = own_losses(tree, rows.training.take(np.flatnonzero(rows.folds[:, -1])))
    return Sketch.of(losses, None if counts is None else counts.astype(np.int64))


def score_trial(source: Source, tree: Tree) -> Trial:
    """A sketch of a trial tree's losses on the training rows that it was not grown on."""
    sketch = source.summarise(partial(_sketch_losses, tree), Sketch.merged)
    return Trial(tree, sketch.floors, sketch.counts.astype(np.float64))


def _route_held(tree: Tree, rows: Divided) -> Part:
    held = as_held_out(rows.held)
    return new_part(held.response, leaves=tree.structure.route(held), groups=held.groups)


def _tally(outcome: Outcome, n_nodes: int, rows: Routed) -> Floats:
    return outcome.tally(rows.leaves, n_nodes, rows.response)


def _of_rows(work: Callable[..., Floats], rows: Routed) -> Floats:
    return work(rows.leaves, rows.response, rows.groups)


def held_rows(source: Source, tree: Tree, fingerprint: Fingerprint) -> HeldRows:
    """A source's held-out rows, which stay on the workers."""
    outcome = tree.require_sums()[0]
    routed = with_whole_groups(source, source.map(partial(_route_held, tree))).map(_routed).persist()
    by_leaf = routed.summarise(partial(_tally, outcome, tree.n_nodes), partial(reduce, outcome.merge))
    sums = outcome.roll_up(tree.parent, by_leaf.copy())
    design = source.layout.design
    frequencies = design.weight_kind == "frequency"
    undeclared = not frequencies and design.weight_cap is None and not np.array_equal(sums[:, ROWS], sums[:, WEIGHT])
    variance = spread = None
    if design.groups is not None or undeclared:
        work = partial(variance_sums, tree.structure, outcome, frequencies)
        variance = variance_from(routed.summarise(partial(_of_rows, work), total))
    if outcome.evidence is not None and (centre := outcome.evidence.centre(sums)) is not None:
        work = partial(power_sums, tree.structure, outcome, centre, frequencies)
        spread = spread_from(routed.summarise(partial(_of_rows, work), total))
    statistics = Statistics(sums, variance, spread=spread)
    check_steady(int(statistics.rows[0]), fingerprint.digest.rows)
    return HeldRows(source.layout.design, routed, statistics, fingerprint)
