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
from secateur.data.identifiers import Identifier, Summary, judge, sample_pairs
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
from secateur.selection.parts import each
from secateur.selection.rows import Division
from secateur.tasks.base import Task
from secateur.tasks.sample import (
    choose_features,
    lasting_names,
    possible_identifiers,
    read_response,
    require_predictors,
    require_rows,
    response_columns,
    spare_identifiers,
    summarise,
    with_found_groups,
)

KEPT_HASHES = MAX_LEVELS + 1


@dataclass(frozen=True, eq=False)
class ColumnContents:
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
class Contents:
    """What some partitions hold."""

    rows: int
    usable: int
    weight: float
    classes: frozenset[Label]
    seen: dict[str, ColumnContents]
    summaries: list[Summary]  # of the columns that may be identifiers
    conventions: dict[str, Conventions]

    @property
    def identifiers(self) -> list[Identifier]:
        """The identifiers among the columns summarised."""
        return list(filter(None, map(judge, self.summaries)))


@dataclass(frozen=True, eq=False)
class Layout:
    """How every partition is read."""

    task: Task
    design: Design
    schema: Schema
    classes: tuple[Label, ...]
    folds: Column | None  # the user's column of folds
    identifiers: tuple[str, ...] = ()  # to be sketched
    responses: Schema = ()
    wanted: tuple[int, ...] | None = None  # the predictors to read, if not all

    @property
    def read_columns(self) -> Sequence[int]:
        """The places in the schema of the predictors that are read."""
        return range(len(self.schema)) if self.wanted is None else self.wanted

    def table(self, frame: Any) -> Table:
        """A partition, whose text is read as the whole frame's is."""
        return Table(frame, (*self.schema, *self.responses))

    def count_folds(self, division: Division) -> int:
        """The number of folds, whether a column gives them or they are drawn."""
        return division.folds if self.folds is None else len(self.folds.levels)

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


def _look_at(table: Table, name: str, as_labels: bool, rows: Ints | None) -> ColumnContents:
    values = table.values(name, as_labels=as_labels)
    used = values.data if rows is None else values.data[rows]
    if values.labels is None:
        present = np.asarray(used[~np.isnan(used)], np.float64)
        hashes = hash_rows([present], [1], np.zeros(len(present), np.uint64))
        return ColumnContents(Column(name, values.kind, (), values.utc), len(present), np.unique(hashes)[:KEPT_HASHES])
    levels = learn_levels(values, rows)[0] if values.kind == "category" else tuple(values.labels)
    occurring = [values.labels[code] for code in np.flatnonzero(np.bincount(used[used >= 0]))]
    hashes = np.unique(pd.util.hash_array(np.array(list(map(str, occurring)), object), categorize=False))
    column = Column(name, values.kind, levels if len(hashes) < KEPT_HASHES else ())
    return ColumnContents(column, int(np.count_nonzero(used >= 0)), hashes[:KEPT_HASHES])


def _scan(
    layout: Layout, as_labels: dict[str, bool], suspects: list[str], learnt: dict[str, bool], number: int, frame: Any
) -> Contents:
    with in_partition(number):
        table = layout.table(frame)
        sample = read_response(table, layout.task, layout.design)[0]
        seen = {name: _look_at(table, name, labelled, sample.rows) for name, labelled in as_labels.items()}
        summaries = summarise(table, suspects, sample.rows)
        conventions = {name: learn_column(table, name, labelled).conventions for name, labelled in learnt.items()}
    weight = float(sample.response.weights.sum())
    classes = frozenset(sample.response.classes)
    return Contents(table.n_rows, len(sample), weight, classes, seen, summaries, conventions)


def _pool(parts: list[Conventions]) -> Conventions:
    """The conventions of a whole column, from those of its parts, which were all read in one way."""
    return parts[0]._replace(
        missing=tuple(sorted({text for part in parts for text in part.missing})),
        spellings=tuple(sorted({pair for part in parts for pair in part.spellings})),
        plain=all(part.plain for part in parts),
        fractions=all(part.fractions for part in parts),
        complete=all(part.complete for part in parts),
        whole=all(part.whole for part in parts),
    )


def _agree(parts: list[ColumnContents]) -> ColumnContents:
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
    return ColumnContents(Column(name, kind, levels, utc), sum(part.present for part in parts), hashes)


def _merge(parts: list[Contents]) -> Contents:
    return Contents(
        rows=sum(part.rows for part in parts),
        usable=sum(part.usable for part in parts),
        weight=sum(part.weight for part in parts),
        classes=frozenset().union(*(part.classes for part in parts)),
        seen={name: _agree([part.seen[name] for part in parts]) for name in parts[0].seen},
        summaries=each(Summary.merged, [part.summaries for part in parts]),
        conventions={name: _pool([part.conventions[name] for part in parts]) for name in parts[0].conventions},
    )


def _scan_all(
    client: Any, frame: Any, layout: Layout, as_labels: dict[str, bool], suspects: list[str], learnt: dict[str, bool]
) -> Contents:
    parts = columns_of(client, frame, [*layout.jobs, *learnt, *as_labels, *suspects])
    contents: Contents = parts.map(partial(_scan, layout, as_labels, suspects, learnt), numbered=True).reduce(_merge)
    require_rows(contents.rows, contents.usable, layout.task)
    return contents


def _pairs(layout: Layout, one: str, other: str, frame: Any) -> Distinct:
    table = layout.table(frame)
    return sample_pairs(table, one, other, read_response(table, layout.task, layout.design)[0].rows)


def _with_identifiers(client: Any, frame: Any, layout: Layout, contents: Contents) -> tuple[Layout, list[Note]]:
    """The layout, grouped by any identifier that repeats, and notes on the groups."""

    def pairs(one: str, other: str) -> Distinct:
        parts = columns_of(client, frame, [*layout.jobs, one, other])
        return parts.summarise(partial(_pairs, layout, one, other), Distinct.merged)

    design, notes = with_found_groups(layout.design, contents.identifiers, pairs)
    lasting = dict.fromkeys([*lasting_names(contents.identifiers, design), *layout.identifiers])
    return replace(layout, design=design, identifiers=tuple(lasting)), notes


def _as_category(seen: ColumnContents, always: bool = False) -> Column:
    """The column with unordered levels, as `categorical` asks. One with no values stays as it is."""
    check_levels(seen.column.name, seen.distinct)
    if not seen.column.levels and not always:
        return seen.column
    return replace(seen.column, kind="category", levels=tuple(sorted(seen.column.levels)))


def _classes(task: Task, contents: Contents) -> tuple[Label, ...]:
    target = task.columns[0]
    if target not in task.label_columns:
        return ()
    column = contents.seen[str(target)].column
    order = pd.CategoricalDtype(column.levels, ordered=True) if column.kind == "ordered" else None
    labels = pd.Series(list(contents.classes), dtype=order)
    # The task checks and orders the labels as it would those of a whole table.
    return task.read(Table({target: labels}), np.ones(len(labels))).classes


def _may_be_text(frame: Any, meta: Table, name: str) -> bool:
    return frame._meta[meta.keys[name]].dtype.kind in "OU" and not meta.declares_levels(name)


def scan_frame(
    client: Any,
    frame: Any,
    task: Task,
    design: Design,
    features: Sequence[str] | None,
    categorical: Sequence[str] | None,
    folds: str | None,
    exclude: Sequence[str] | None,
) -> tuple[Layout, Contents, list[Note]]:
    """How to read the frame, what it holds, and notes on what is left out."""
    meta = Table(frame._meta)
    read_response(meta, task, design)  # a misnamed column is refused before any work is sent
    names, levelled = choose_features(meta, task, design, features, categorical, folds, exclude)
    plain = {name for name in names if frame._meta[meta.keys[name]].dtype.kind in "fiu"}
    as_labels = {name: name in levelled for name in names if name not in plain or name in levelled}
    targets = [str(name) for name in task.label_columns]
    as_labels |= dict.fromkeys(targets + ([] if folds is None else [meta.require(folds, "the folds")]), True)
    suspects = possible_identifiers(meta, task, design, names, levelled if features is None else names, folds)
    responses = response_columns(task, design)
    learnt = {name: name in levelled for name in names} | responses
    texts = [name for name, labelled in learnt.items() if not labelled and _may_be_text(frame, meta, name)]
    known, said = learn_text_columns(columns_of(client, frame, texts), texts) if texts else ((), {})
    first = Layout(task, design, known, (), None)
    contents = _scan_all(client, frame, first, as_labels, suspects, learnt)
    identifiers = {one.name: one for one in contents.identifiers}
    schema = []
    notes = []
    for name in names:
        seen = contents.seen.get(name)
        if name in identifiers:
            notes.append(identifiers[name].note)
        elif seen is None:
            schema.append(Column(name))
        else:
            schema.append(_as_category(seen) if name in levelled or seen.column.kind == "category" else seen.column)
            check_levels(name, len(schema[-1].levels))
    require_predictors(tuple(schema), notes)
    fold_column = None if folds is None else _as_category(contents.seen[folds], always=True)
    classes = _classes(task, contents)
    others = [Column(name, "category", classes) if labelled else Column(name) for name, labelled in responses.items()]
    schema, others = ([replace(x, conventions=contents.conventions[x.name]) for x in own] for own in (schema, others))
    layout = Layout(task, design, tuple(schema), classes, fold_column, responses=tuple(others))
    changes = notes_by_column({name: own for name, own in said.items() if name not in identifiers})
    notes = changes + notes
    layout, grouping = _with_identifiers(client, frame, layout, contents)
    return layout, contents, left_out(contents, task) + notes + grouping


def left_out(contents: Contents, task: Task) -> list[Note]:
    """A note on the rows that cannot be used, if there are any."""
    count = contents.rows - contents.usable
    return [Note("rows_left_out", rows=count, lacking="any" if task.exposure_column else "either")] * (count > 0)


def scan_new_frame(client: Any, frame: Any, layout: Layout) -> tuple[Layout, Contents, list[Note]]:
    """As `scan_frame` for a second frame, without a look at its predictors."""
    meta = Table(frame._meta)
    task, design = layout.task, layout.design
    read_response(meta, task, design)
    known = [name for name in layout.identifiers if name in meta.keys]
    suspects = [*known, *spare_identifiers(meta, task, design, [column.name for column in layout.schema])]
    contents = _scan_all(client, frame, layout, {}, suspects, {})
    layout, grouping = _with_identifiers(client, frame, replace(layout, identifiers=tuple(known)), contents)
    return layout, contents, left_out(contents, task) + grouping
