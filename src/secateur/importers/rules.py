"""A tree from rules, measured on a table."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from secateur.data.cells import UNSEEN
from secateur.data.encode import encode
from secateur.data.learn import learn_schema
from secateur.data.provenance import Design, Groups, Provenance
from secateur.data.schema import Column
from secateur.data.table import Table
from secateur.errors import InputError, SecateurWarning
from secateur.growth.assemble import make_tree
from secateur.growth.criterion import make_criterion
from secateur.growth.settings import Growth
from secateur.growth.start import given_leaves, leaf_totals, small_leaves
from secateur.kernels.jit import Floats
from secateur.measure.baseline import Baseline, Bins
from secateur.measure.checks import check_tree
from secateur.measure.statistics import measure
from secateur.measure.tree import MIN_ROWS, Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.leakage import training_fingerprint
from secateur.tasks.base import Task
from secateur.tasks.sample import Sample, share_left_out, training_sample
from secateur.tasks.units import with_units
from secateur.tree.document import GivenRules, RuleSet
from secateur.tree.structure import Structure


def from_rules(
    rules: GivenRules,
    task: Task | None = None,
    data: Any = None,
    *,
    categorical: Sequence[str] | None = None,
    monotone: Mapping[str, int] | None = None,
    weights: str | None = None,
    groups: Groups = None,
    weight_kind: str | None = None,
    weight_cap: float | None = None,
    row_id: str | None = None,
) -> Tree:
    """The tree that some rules describe, with its predictions taken from a table. Nothing is grown.

    It can be pruned with `pruning_path`, and certified, saved and exported like any other. The rows of `data` cannot
    certify it, and nor can those that an exported model had seen.

    Args:
        rules: Plain dicts, or the name of a YAML or JSON file. docs/rules.md has the format.
        task: What is predicted; by default the task that the rules name.
        data: A pandas, polars or Arrow frame.
        categorical: Columns of figures that are really labels.
        monotone: Constraints that the splits must meet, as in `Growth`; by default those that the rules name.
        weights: As in `fit`. This and the rest default to those of the model that the rules were written from.
        groups: As in `fit`.
        weight_kind: As in `fit`.
        weight_cap: As in `fit`.
        row_id: As in `fit`.

    >>> import secateur as sc
    >>> rules = {"column": "x", "below": 3, "left": {}, "right": {}}
    >>> from_rules(rules, sc.Regression("y"), {"x": [1, 2, 3, 4], "y": [1.0, 2.0, 5.0, 7.0]}).predictions.tolist()
    [3.75, 1.5, 6.0]
    """
    given = RuleSet.read(rules)
    task = given.task if task is None else task
    if not isinstance(task, Task):
        raise InputError("The rules need a task, as the second argument. Give one such as sc.Classification(target).")
    if data is None:
        raise InputError("Rules hold no predictions, so they must be measured on rows. Give a table as `data`.")
    seen = Provenance() if given.origin is None else given.origin.provenance
    table = Table(data, given.earlier_columns)
    design = _design(Design.asked(weights, weight_kind, weight_cap, groups, row_id), seen.design)
    sample, notes = _read_rows(given, table, task, design, categorical)
    structure = given.structure(sample.schema)
    tree = _measured(structure, task, sample, Growth(monotone=given.monotone if monotone is None else monotone))
    for note in notes:
        warnings.warn(str(note), SecateurWarning, stacklevel=2)
    fingerprint = training_fingerprint(PruningPath.of(tree), sample)
    bins = Bins.of(structure)
    edits = tuple(given.edits(structure))
    reading = Note("from_rules", rows=len(sample), exported=given.origin is not None, edits=len(edits))
    return replace(
        tree,
        provenance=replace(seen, design=sample.design).including(*fingerprint),
        responses=sample.responses,
        baseline=Baseline.of(bins, bins.count_sample(sample), tree.min_rows, share_left_out(notes, len(sample))),
        history=(*given.history, reading, *edits, *small_leaves(structure, tree)),
    )


def _design(asked: Design, earlier: Design) -> Design:
    """How the rows were sampled: as for the earlier model, except where the user says otherwise."""
    if asked.weights in (None, earlier.weights) and asked.weight_kind is None:
        asked = replace(asked, weights=earlier.weights, weight_kind=earlier.weight_kind, weight_cap=earlier.weight_cap)
    if asked.open_to_groups and not earlier.found:
        asked = replace(asked, groups=earlier.groups, independent=earlier.independent)
    return replace(asked, row_id=asked.row_id or earlier.row_id)


def _read_rows(
    given: RuleSet, table: Table, task: Task, design: Design, categorical: Sequence[str] | None
) -> tuple[Sample, list[Note]]:
    """The rows with all their predictors, which serve to know them again, read as for any earlier model."""
    responses = {str(name) for name in (*task.columns, design.weights)}
    earlier = {column.name: column for column in given.earlier_columns if column.name not in responses}
    asked = [name for name in given.columns if name in table.keys and name != str(task.columns[0])]
    labels = [categorical] if isinstance(categorical, str) else list(categorical or ())
    labels += [name for name, column in earlier.items() if column.kind == "category" and name in table.keys]
    sample, notes = training_sample(table, task, design, None, labels)
    learnt = {column.name: column for column in sample.schema}
    others = learn_schema(table, [name for name in asked if name not in learnt], labels, sample.rows)[0]
    learnt |= {column.name: column for column in others}
    schema = tuple((learnt | {name: _extended(column, learnt.get(name)) for name, column in earlier.items()}).values())
    columns: dict[int, Floats] = {}
    for index, column in enumerate(schema):
        if column.name in given.columns:
            columns |= encode(table, schema, [index])
        else:
            with suppress(InputError):  # the tree does not need it, so it may be absent or spoilt
                columns |= encode(table, schema, [index], warn=False)
    sample, copying = with_units(replace(sample, schema=schema, columns=columns))
    return sample, [note for note in notes if note.kind not in ("identifier", "unique_labels")] + copying


def _extended(earlier: Column, learnt: Column | None) -> Column:
    """A column with any new levels after its own, whose codes the fingerprints of earlier rows depend on."""
    if learnt is None or earlier.kind != "category" or earlier.matcher.are_text != learnt.matcher.are_text:
        return earlier
    new = [level for level in learnt.levels if earlier.matcher.find(level) == UNSEEN]
    return replace(earlier, levels=(*earlier.levels, *new))


def _measured(structure: Structure, task: Task, sample: Sample, growth: Growth) -> Tree:
    """The tree of these splits, all of which may be pruned. Those that the rows cannot bear out are refused."""
    outcome = task.outcome(sample.response)
    target = outcome.split_target(sample.response)
    leaves = structure.route(sample)
    totals = leaf_totals(structure, leaves, target.masses, target.values)
    _, mass, total = totals.sum(axis=0)
    given_leaves(structure, totals, make_criterion(growth, target, len(sample), total / mass), growth, target, True)
    training = measure(structure, outcome, sample, leaves)
    tree = make_tree(structure, outcome.to_keep(sample.response, MIN_ROWS), training, growth)
    check_tree(tree)
    return replace(tree, structure=replace(tree.structure, given=None))
