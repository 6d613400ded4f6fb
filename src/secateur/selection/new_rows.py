"""Reading validation rows for a tree that exists, and refusing those that it has seen."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from secateur.data.encode import encode
from secateur.data.provenance import Design, Provenance
from secateur.data.schema import positional_names
from secateur.data.table import Table
from secateur.errors import InputError, SecateurWarning
from secateur.formatting import quoted_list
from secateur.kernels.jit import Floats
from secateur.kernels.sums import MEAN, ROWS, WEIGHT
from secateur.measure.statistics import measure
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.columns import ranked_columns
from secateur.pruning.path import PruningPath
from secateur.selection.leakage import refuse_leakage
from secateur.selection.losses import Routed
from secateur.selection.parts import LocalParts
from secateur.selection.rows import Fingerprint, HeldRows
from secateur.tasks.sample import Sample, new_sample
from secateur.tasks.units import sketched, with_new_units

TELLING_LEAVES = 6


def telling_columns(tree: Tree, used: Provenance) -> list[int]:
    """The columns, besides those that the tree asks about, by which rows already `used` can be known again."""
    names = {name for digest in used.digests for name in digest.checksums}
    names |= {name for sketch in used.sketches for name in sketch.columns}
    asked = set(tree.routing.columns)
    return [index for index, column in enumerate(tree.schema) if column.name in names and index not in asked]


def named_by_place(data: Any, tree: Tree, other_jobs: Iterable[object] = ()) -> Any:
    """A pandas frame with its predictors called x0, x1, ..., if the tree was grown on an array with as many columns.

    The predictors are the columns that have no job in the tree's task or design, and are not among `other_jobs`.
    """
    names = [column.name for column in tree.schema]
    if not isinstance(data, pd.DataFrame) or tree.outcome is None or names != positional_names(len(names)):
        return data
    design = tree.provenance.design
    jobs = [*tree.outcome.task.columns, design.groups, design.weights, design.row_id, *other_jobs]
    own = [key for key in data.columns if str(key) not in map(str, jobs)]
    if len(own) != len(names) or set(own) & set(names):
        return data
    if own != list(range(len(own))):
        message = (
            f"The tree's columns have no names, so they are taken to be {quoted_list([*map(str, own)])}, in order."
        )
        warnings.warn(message, SecateurWarning, stacklevel=4)
    return data.rename(columns=dict(zip(own, names, strict=True)))


def design_to_read(design: Design, table: Table) -> Design:
    """A fit's design for new rows, which need no weights that only steered growth, and have copies of their own."""
    if design.weight_kind == "training" and str(design.weights) not in table.keys:
        design = replace(design, weights=None, weight_kind=None)
    return replace(design, copies=False)


def with_weights_of(design: Design, read: Design) -> Design:
    """The design that new rows were found to have, with the meaning of the weights put back."""
    return replace(read, weights=design.weights, weight_kind=design.weight_kind)


def of_validation_rows(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Notes, marked as being about the validation rows."""
    return tuple(Note("of_validation_rows", note=note) for note in notes)


def as_held_out(sample: Sample) -> Sample:
    """The sample without weights that only steer growth."""
    return sample.weighted(np.ones(len(sample))) if sample.design.weight_kind == "training" else sample


def held_rows(path: PruningPath, sample: Sample, notes: tuple[Note, ...] = ()) -> HeldRows:
    """A sample without copies, measured on a path's maximal tree."""
    tree = path.maximal
    sample = as_held_out(sketched(sample, ranked_columns(path)))
    routed = Routed.of(tree, sample)
    statistics = measure(tree.structure, tree.require_sums()[0], sample, routed.leaves, lifetables=False)
    fingerprint = Fingerprint(sample.digest(tree.routing.columns), sample.groups, sample.ids)
    return HeldRows(sample.design, LocalParts([routed]), statistics, fingerprint, notes, routed)


def offered_sample(tree: Tree, table: Table, design: Design, used: Provenance) -> tuple[Sample, list[Note]]:
    """New rows in their independent units, with the columns by which those already `used` can be known."""
    outcome = tree.require_sums()[0]
    sample, notes = new_sample(table, outcome, design_to_read(design, table), tree.schema, tree.routing.columns)
    columns = dict(sample.columns)
    for index in telling_columns(tree, used):
        with suppress(InputError):  # the tree does not need it, so it may be absent or spoilt
            columns |= encode(table, tree.schema, [index], warn=False)
    sample = replace(sample, columns=dict(sorted(columns.items())))
    sample, grouping = with_new_units(table, sample, outcome.task, used.sketches)
    return sample, notes + grouping


def validation_rows(path: PruningPath, data: Any, design: Design, used: Provenance) -> HeldRows:
    """`validation_sample`, measured on the path's maximal tree."""
    return held_rows(path, *validation_sample(path, data, design, used))


def validation_sample(
    path: PruningPath, data: Any, design: Design, used: Provenance
) -> tuple[Sample, tuple[Note, ...]]:
    """New rows for a path, without their copies. They are refused if they are known to be among those `used`."""
    tree = path.maximal
    table = Table(data, tree.columns)
    sample, notes = offered_sample(tree, table, design, used)
    distinct = sample.once()
    offered = LocalParts([SimpleNamespace(whole=sample, held=distinct)])
    refuse_leakage(used, sample.design, offered, sample.named_groups, sample.ids)
    if tree.known_by_sums_alone and reproduces_sums(tree, sample):
        raise InputError(
            "These rows give the tree's own training counts at every node, so they are the rows that grew it and "
            "cannot validate it. Use new rows."
        )
    distinct = replace(distinct, design=with_weights_of(design, sample.design))
    return distinct, of_validation_rows(notes)


def reproduces_sums(tree: Tree, sample: Sample) -> bool:
    """Whether these are an imported tree's training rows, which only its sums can tell."""
    outcome = tree.require_sums()[0]
    return are_training_sums(tree, measure(tree.structure, outcome, sample, sums_only=True).sums)


def are_training_sums(tree: Tree, found: Floats) -> bool:
    """Whether the sums `found` at each node are those that the tree was grown on."""
    sums = tree.require_sums()[1]
    if found[0, ROWS] != sums[0, ROWS]:
        return False
    if not np.allclose(found[:, WEIGHT], sums[:, WEIGHT]):
        # With other weights only the rows can be compared, and in a small tree those may agree by chance.
        return tree.n_leaves >= TELLING_LEAVES and np.array_equal(found[:, ROWS], sums[:, ROWS])
    return np.allclose(found[:, : MEAN + 1], sums[:, : MEAN + 1])
