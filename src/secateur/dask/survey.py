"""The first pass over a frame: its rows, classes, kinds of column and levels, agreed among the partitions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from secateur.dask.partitions import Partitions
from secateur.dask.text import learn_text_columns
from secateur.data.cells import Conventions
from secateur.data.distinct import Distinct
from secateur.data.identifiers import Identifier, Summary, choose_groups, judge, sample_pairs
from secateur.data.learn import (
    check_levels,
    learn_column,
    learn_levels,
)
from secateur.data.provenance import Design, hash_rows
from secateur.data.schema import MAX_LEVELS, Column, Label, Schema
from secateur.data.table import Table
from secateur.data.text.column import notes_by_column
from secateur.errors import InputError
from secateur.kernels.jit import Ints
from secateur.notes import Note
from secateur.selection.crossval import are_frequencies
from secateur.tasks.base import Task
from secateur.tasks.classification import Classification
from secateur.tasks.sample import (
    choose_features,
    lasting_names,
    read_response,
    require_predictors,
    require_rows,
    response_columns,
    spare_identifiers,
    summarise,
)

KEPT_HASHES = MAX_LEVELS + 1


@dataclass(frozen=True, eq=False)
class Seen:
    """What some rows hold in one column."""

    column: Column  # with no levels once there are too many
    present: int
    hashes: Ints  # the least of those of its distinct labels or numbers

    @property
    def distinct(self) -> int:
        """The number of distinct values: exact up to the limit on levels, and estimated beyond it."""
        if len(self.hashes) < KEPT_HASHES:
            return len(self.hashes)
        return max(int(KEPT_HASHES * 2.0**64 / float(self.hashes[-1])), KEPT_HASHES)


@dataclass(frozen=True, eq=False)
class Survey:
    """What some partitions hold."""

    rows: int
    usable: int
    weight: float
    frequencies: bool  # as in `are_frequencies`
    classes: frozenset[Label]
    seen: dict[str, Seen]
    summaries: list[Summary]  # of the columns that may be identifiers
    conventions: dict[str, Conventions]

    @property
    def identifiers(self) -> list[Identifier]:
        """The identifiers among the columns summarised."""
        return list(filter(None, map(judge, self.summaries)))


@dataclass(frozen=True, eq=False)
class Reading:
    """How every partition is read."""

    task: Task
    design: Design
    schema: Schema
    classes: tuple[Label, ...]
    folds: Column | None  # the user's column of folds
    identifiers: tuple[str, ...] = ()  # to be sketched
    responses: Schema = ()

    def table(self, frame: Any) -> Table:
        """A partition, whose text is read as the whole frame's is."""
        return Table(frame, (*self.schema, *self.responses))

    @property
    def jobs(self) -> list[str]:
        """The columns that make the response and the design."""
        return [str(x) for x in (*self.task.columns, self.design.weights, self.design.groups) if x is not None]


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    """Say where bad input was met, since rows are counted within their partition."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In partition {number}: {error}") from None


def columns_of(client: Any, frame: Any, names: Sequence[str]) -> Partitions:
    """The partitions of the named columns, which are all that is read from a file."""
    table = Table(frame._meta)
    keys = [table.keys[table.require(name, "which the fit reads")] for name in dict.fromkeys(names)]
    return Partitions.of_frame(client, frame[keys])


def _look_at(table: Table, name: str, as_labels: bool, rows: Ints | None) -> Seen:
    values = table.values(name, as_labels=as_labels)
    used = values.data if rows is None else values.data[rows]
    if values.labels is None:
        present = np.asarray(used[~np.isnan(used)], np.float64)
        hashes = hash_rows([present], [1], np.zeros(len(present), np.uint64))
        return Seen(Column(name, values.kind, (), values.utc), len(present), np.unique(hashes)[:KEPT_HASHES])
    levels = learn_levels(values, rows)[0] if values.kind == "category" else tuple(values.labels)
    occurring = [values.labels[code] for code in np.flatnonzero(np.bincount(used[used >= 0]))]
    hashes = np.unique(pd.util.hash_array(np.array(list(map(str, occurring)), object), categorize=False))
    column = Column(name, values.kind, levels if len(hashes) < KEPT_HASHES else ())
    return Seen(column, int(np.count_nonzero(used >= 0)), hashes[:KEPT_HASHES])


def _survey(
    reading: Reading, as_labels: dict[str, bool], suspects: list[str], learnt: dict[str, bool], number: int, frame: Any
) -> Survey:
    with in_partition(number):
        table = reading.table(frame)
        sample = read_response(table, reading.task, reading.design)[0]
        seen = {name: _look_at(table, name, labelled, sample.rows) for name, labelled in as_labels.items()}
        summaries = summarise(table, suspects, sample.rows)
        conventions = {name: learn_column(table, name, labelled).conventions for name, labelled in learnt.items()}
    weight, classes = float(sample.response.weights.sum()), frozenset(sample.response.classes)
    return Survey(table.n_rows, len(sample), weight, are_frequencies(sample), classes, seen, summaries, conventions)


def _pool(parts: list[Conventions]) -> Conventions:
    """The conventions of a whole column, from those of its parts, which were all read in one way."""
    return parts[0]._replace(
        missing=tuple(sorted({text for part in parts for text in part.missing})),
        spellings=tuple(sorted({pair for part in parts for pair in part.spellings})),
        plain=all(part.plain for part in parts),
        fractions=all(part.fractions for part in parts),
        complete=all(part.complete for part in parts),
    )


def _agree(parts: list[Seen]) -> Seen:
    # A partition with no value in a column may not know its type.
    columns = [part.column for part in parts if part.present] or [parts[0].column]
    name, kinds = columns[0].name, {(column.kind, column.utc) for column in columns}
    if kinds == {("date", False), ("datetime", False)}:
        kinds = {("datetime", False)}
    text = {isinstance(column.levels[0], str) for column in columns if column.levels}
    if len(kinds) > 1 or len(text) > 1:
        raise InputError(f"Column {name!r} has different types in different partitions. Give it one, with .astype.")
    (kind, utc), levels = kinds.pop(), columns[0].levels
    hashes = np.unique(np.concatenate([part.hashes for part in parts]))[:KEPT_HASHES]
    if kind == "category":
        levels = tuple(sorted({x for column in columns for x in column.levels})) if len(hashes) < KEPT_HASHES else ()
    elif any(column.levels != levels for column in columns):
        raise InputError(
            f"The ordered column {name!r} has different categories in different partitions. "
            "Give it one list, with .astype(pd.CategoricalDtype([...], ordered=True))."
        )
    return Seen(Column(name, kind, levels, utc), sum(part.present for part in parts), hashes)


def _merge(parts: list[Survey]) -> Survey:
    return Survey(
        rows=sum(part.rows for part in parts),
        usable=sum(part.usable for part in parts),
        weight=sum(part.weight for part in parts),
        frequencies=all(part.frequencies for part in parts),
        classes=frozenset().union(*(part.classes for part in parts)),
        seen={name: _agree([part.seen[name] for part in parts]) for name in parts[0].seen},
        summaries=[Summary.merged(own) for own in zip(*(part.summaries for part in parts), strict=True)],
        conventions={name: _pool([part.conventions[name] for part in parts]) for name in parts[0].conventions},
    )


def _pairs(reading: Reading, one: str, other: str, frame: Any) -> Distinct:
    table = reading.table(frame)
    return sample_pairs(table, one, other, read_response(table, reading.task, reading.design)[0].rows)


def _with_identifiers(client: Any, frame: Any, reading: Reading, survey: Survey) -> tuple[Reading, list[Note]]:
    """The reading, grouped by any identifier that repeats, and notes on the groups."""

    def pairs(one: str, other: str) -> Distinct:
        parts = columns_of(client, frame, [*reading.jobs, one, other])
        found: Distinct = parts.map(partial(_pairs, reading, one, other)).reduce(Distinct.merged)
        return found

    design, notes = reading.design, list[Note]()
    if design.open_to_groups:
        groups, notes = choose_groups(survey.identifiers, pairs)
        design = replace(design, groups=groups, found=groups is not None)
    lasting = dict.fromkeys([*lasting_names(survey.identifiers, design), *reading.identifiers])
    return replace(reading, design=design, identifiers=tuple(lasting)), notes


def _as_category(seen: Seen, always: bool = False) -> Column:
    """The column with unordered levels, as `categorical` asks. One with no values stays as it is."""
    check_levels(seen.column.name, seen.distinct)
    if not seen.column.levels and not always:
        return seen.column
    return replace(seen.column, kind="category", levels=tuple(sorted(seen.column.levels)))


def _classes(task: Task, survey: Survey) -> tuple[Label, ...]:
    if not isinstance(task, Classification):
        return ()
    column = survey.seen[str(task.target)].column
    order = pd.CategoricalDtype(column.levels, ordered=True) if column.kind == "ordered" else None
    labels = pd.Series(list(survey.classes), dtype=order)
    # The task checks and orders the labels as it would those of a whole table.
    return task.read(Table({task.target: labels}), np.ones(len(labels))).classes


def _may_be_text(frame: Any, meta: Table, name: str) -> bool:
    return frame._meta[meta.keys[name]].dtype.kind in "OU" and not meta.declares_levels(name)


def survey_frame(
    client: Any,
    frame: Any,
    task: Task,
    design: Design,
    features: Sequence[str] | None,
    categorical: Sequence[str] | None,
    folds: str | None,
    exclude: Sequence[str] | None,
) -> tuple[Reading, Survey, list[Note]]:
    """How to read the frame, what it holds, and notes on what is left out."""
    meta = Table(frame._meta)
    read_response(meta, task, design)  # a misnamed column is refused before any work is sent
    names, levelled = choose_features(meta, task, design, features, categorical, folds, exclude)
    plain = {name for name in names if frame._meta[meta.keys[name]].dtype.kind in "fiu"}
    as_labels = {name: name in levelled for name in names if name not in plain or name in levelled}
    targets = [str(task.target)] if isinstance(task, Classification) else []
    as_labels |= dict.fromkeys(targets + ([] if folds is None else [meta.require(folds, "the folds")]), True)
    unnamed = [name for name in names if features is None and name not in levelled]
    suspects = [*unnamed, *spare_identifiers(meta, task, design, [*names, folds])]
    responses = response_columns(task, design)
    learnt = {name: name in levelled for name in names} | responses
    texts = [name for name, labelled in learnt.items() if not labelled and _may_be_text(frame, meta, name)]
    known, said = learn_text_columns(columns_of(client, frame, texts), texts) if texts else ((), {})
    first = Reading(task, design, known, (), None)
    parts = columns_of(client, frame, [*first.jobs, *learnt, *as_labels, *suspects])
    survey: Survey = parts.map(partial(_survey, first, as_labels, suspects, learnt), numbered=True).reduce(_merge)
    require_rows(survey.rows, survey.usable, task)
    identifiers = {one.name: one for one in survey.identifiers}
    schema, notes = [], []
    for name in names:
        seen = survey.seen.get(name)
        if name in identifiers:
            notes.append(identifiers[name].note)
        elif seen is None:
            schema.append(Column(name))
        else:
            schema.append(_as_category(seen) if name in levelled or seen.column.kind == "category" else seen.column)
            check_levels(name, len(schema[-1].levels))
    require_predictors(tuple(schema), notes)
    fold_column = None if folds is None else _as_category(survey.seen[folds], always=True)
    classes = _classes(task, survey)
    others = [Column(name, "category", classes) if labelled else Column(name) for name, labelled in responses.items()]
    schema, others = ([replace(x, conventions=survey.conventions[x.name]) for x in own] for own in (schema, others))
    reading = Reading(task, design, tuple(schema), classes, fold_column, responses=tuple(others))
    changes = notes_by_column({name: own for name, own in said.items() if name not in identifiers})
    notes = changes + notes
    reading, grouping = _with_identifiers(client, frame, reading, survey)
    return reading, survey, left_out(survey) + notes + grouping


def left_out(survey: Survey) -> list[Note]:
    """A note on the rows that cannot be used, if there are any."""
    count = survey.rows - survey.usable
    return [Note("rows_left_out", rows=count, lacking="either")] * (count > 0)


def survey_new_frame(client: Any, frame: Any, reading: Reading) -> tuple[Reading, Survey, list[Note]]:
    """As `survey_frame` for a second frame, without a look at its predictors."""
    meta, task, design = Table(frame._meta), reading.task, reading.design
    read_response(meta, task, design)
    known = [name for name in reading.identifiers if name in meta.keys]
    suspects = [*known, *spare_identifiers(meta, task, design, [column.name for column in reading.schema])]
    parts = columns_of(client, frame, [*reading.jobs, *suspects])
    survey: Survey = parts.map(partial(_survey, reading, {}, suspects, {}), numbered=True).reduce(_merge)
    require_rows(survey.rows, survey.usable, task)
    reading, grouping = _with_identifiers(client, frame, replace(reading, identifiers=tuple(known)), survey)
    return reading, survey, left_out(survey) + grouping
