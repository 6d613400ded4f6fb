"""A table made ready for a task: predictors as floats, the response, and how the rows were sampled."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from secateur.data.cells import Label
from secateur.data.distinct import Distinct, distinct_hashes
from secateur.data.encode import encode, read_numbers, refuse_rows
from secateur.data.identifiers import (
    Identifier,
    Summary,
    choose_groups,
    hash_values,
    judge,
    named_like_identifiers,
    sample_pairs,
)
from secateur.data.learn import learn_column, learn_schema
from secateur.data.patterns import Patterns
from secateur.data.provenance import Design, Digest, RowSketch, hash_identifiers, make_digest
from secateur.data.schema import Schema
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import MAX_ROWS
from secateur.notes import Note
from secateur.tasks.base import LARGEST, Outcome, Response, Task

DIGEST_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Sample:
    """The usable rows of a table. `columns` are the table's whole, by place in the schema; `rows` picks from them."""

    schema: Schema
    columns: Mapping[int, Floats]
    rows: Ints | None
    response: Response
    design: Design
    groups: Ints | None = None  # hashes of identifiers or, where rows are copies, of their content
    ids: Ints | None = None
    identifiers: Mapping[str, Ints] = field(default_factory=dict)  # found, and to be sketched; see `hash_values`
    sketches: tuple[RowSketch, ...] = ()  # for its digest
    responses: Schema = ()  # how the columns of the response were written
    patterns: Patterns | None = None  # of `columns`, if they are few; otherwise each row is a pattern of its own

    def __len__(self) -> int:
        return len(self.response.values)

    def column(self, index: int) -> Floats:
        """One predictor's values."""
        return self.columns[index] if self.rows is None else self.columns[index].take(self.rows)

    def pattern_column(self, index: int) -> Floats:
        """One predictor's value in each pattern."""
        return self.column(index) if self.patterns is None else self.patterns.columns[index]

    def by_row(self, by_pattern: Ints) -> Ints:
        """Each row's figure, from each pattern's."""
        return by_pattern if self.patterns is None else by_pattern.take(self.patterns.of_row)

    def take(self, places: Ints) -> "Sample":
        """Some of the rows, without copying predictors."""
        return replace(
            self,
            rows=places if self.rows is None else self.rows[places],
            response=self.response.take(places),
            groups=None if self.groups is None else self.groups[places],
            ids=None if self.ids is None else self.ids[places],
            identifiers={name: hashes[places] for name, hashes in self.identifiers.items()},
            sketches=(),
            patterns=self.patterns and self.patterns.take(places),
        )

    @property
    def named_groups(self) -> Ints | None:
        """The groups that a column names, which a model remembers."""
        return None if self.design.groups is None else self.groups

    def once(self, first: Flags | None = None) -> "Sample":
        """The rows without their copies, and so independent. In a part of a table, say which come `first` in it."""
        if not self.design.copies or self.groups is None:
            return self
        places = np.unique(self.groups, return_index=True)[1] if first is None else np.flatnonzero(first)
        return replace(self.take(places), groups=None)

    def weighted(self, weights: Floats) -> "Sample":
        """The same rows with other weights."""
        return replace(self, response=replace(self.response, weights=weights))

    def digest(self, preferred: Iterable[int], most: int = DIGEST_COLUMNS) -> Digest:
        """An order-free digest on a few columns, taken from `preferred` while they last."""
        chosen = [index for index in dict.fromkeys([*preferred, *self.columns]) if index in self.columns]
        named = [(self.schema[index].name, self.column(index)) for index in chosen[:most]]
        if self.design.weights is not None and self.design.weight_kind in (None, "frequency"):
            # Two independent tables of counts can list the very same cells.
            named.append((str(self.design.weights), self.response.weights))
        return replace(make_digest(self.response.values, named), sketches=self.sketches)


def read_weights(table: Table, design: Design) -> Floats:
    """Each row's weight, checked against what the design declares."""
    if design.weights is None:
        return np.ones(table.n_rows)
    name = table.require(design.weights, "the weights")
    weights = read_numbers(table, name, "Correct the value.")
    wrong = ~((weights == 0) | ((weights >= 1 / LARGEST) & (weights <= LARGEST)))
    remedy = "Correct the value; a weight of 0 leaves the row out."
    refuse_rows(table, name, weights, wrong, "(the weights) must be finite and not negative", remedy)
    if design.weight_kind == "frequency":
        remedy = 'If they do not count independent observations, their kind is "importance" or "training".'
        wrong = (weights != np.floor(weights)) | (weights > 2**53)
        refuse_rows(table, name, weights, wrong, "(frequency weights) must be whole numbers", remedy)
    if design.weight_cap is not None:
        rule, remedy = f"must stay within weight_cap, {design.weight_cap:g}", "Declare a cap that no row can pass."
        refuse_rows(table, name, weights, weights > design.weight_cap, rule, remedy)
    return np.array(weights)


def _read_groups(table: Table, design: Design, rows: Ints | None) -> Ints | None:
    if design.groups is None:
        return None
    if design.found and design.groups not in table.keys:
        raise InputError(
            f"These rows have no column {design.groups!r}, which showed in training that rows come in groups. "
            "Add it; or, if these rows are independent, use groups=False (--groups none)."
        )
    return hash_identifiers(table, table.require(design.groups, "the groups"), rows, complete=not design.found)


def read_response(
    table: Table, task: Task, design: Design, classes: tuple[Label, ...] = ()
) -> tuple[Sample, list[Note]]:
    """A sample with no predictors yet, and a note on any rows left out. It may be empty."""
    if table.n_rows > MAX_ROWS:
        raise InputError(f"The table has {table.n_rows:,} rows; the limit is {MAX_ROWS:,}. Use secateur.dask.fit.")
    weights = read_weights(table, design)
    response = task.read(table, weights, classes)
    weightless, blank = weights == 0, np.isnan(response.values) & (weights > 0)
    unexposed = blank & (response.extent == 0)
    notes = [
        Note("rows_left_out", rows=count, lacking=lacking, first=table.place(int(rows.argmax())))
        for rows, lacking in ((blank & ~unexposed, "target"), (unexposed, "exposure"), (weightless, "weight"))
        if (count := int(rows.sum()))
    ]
    rows = np.flatnonzero(~(blank | weightless)) if notes else None
    groups = _read_groups(table, design, rows)
    ids = None if design.row_id is None else hash_identifiers(table, table.require(design.row_id, "the row ids"), rows)
    if ids is not None and len(distinct_hashes(ids)) < len(ids):
        raise InputError(
            f"Column {design.row_id!r} (the row ids) repeats a value, so some rows are not independent. "
            "Remove the copies, or name the column as `groups`."
        )
    return Sample((), {}, rows, response if rows is None else response.take(rows), design, groups, ids), notes


def share_left_out(notes: Iterable[Note], usable: int) -> float:
    """The share of a table's rows that could not be used, given the notes on reading it."""
    left_out = sum(note.facts["rows"] for note in notes if note.kind == "rows_left_out")
    return float(left_out / (left_out + usable))


def response_columns(task: Task, design: Design) -> dict[str, bool]:
    """The columns that `read_response` takes values from, and whether each holds labels."""
    names = [name for name in (*task.columns, design.weights) if name is not None]
    return {str(name): name in task.label_columns for name in names}


def require_rows(rows: int, usable: int, task: Task) -> None:
    """Refuse a table with no rows, or none that can be used."""
    if rows == 0:
        raise InputError("The table is empty: it has no rows. Check the file or the filter that made it.")
    if usable == 0:
        raise InputError(f"No row has both a value of {task.columns[0]!r} and a weight above zero. Check the columns.")


def feature_names(table: Table, features: Sequence[str] | None, reserved: Iterable[object]) -> list[str]:
    """The predictors: those named, or every column that has no other job."""
    taken = {str(name) for name in reserved if name is not None}
    if features is None:
        return [name for name in table.keys if name not in taken]
    return list(dict.fromkeys(table.require(name, "a feature") for name in _listed(features)))


def _listed(names: Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def choose_features(
    table: Table,
    task: Task,
    design: Design,
    features: Sequence[str] | None,
    categorical: Sequence[str] | None,
    folds: str | None,
    exclude: Sequence[str] | None,
) -> tuple[list[str], list[str]]:
    """The names of the predictors, and of the columns to be read as labels."""
    names = feature_names(table, features, (*task.columns, design.weights, design.groups, design.row_id, folds))
    excluded = {table.require(name, "a column to exclude") for name in _listed(exclude)}
    names = [name for name in names if name not in excluded]
    if str(task.columns[0]) in names:
        raise InputError(f"The target {task.columns[0]!r} cannot also be a feature. Take it off the list.")
    return names, [table.require(name, "a categorical column") for name in _listed(categorical)]


def require_predictors(schema: Schema, left_out: list[Note]) -> None:
    """Refuse an empty schema, with the notes on what was `left_out` of it."""
    if not schema:
        raise InputError(" ".join([*map(str, left_out), "There is no column to split on. Give the table a predictor."]))


def spare_identifiers(table: Table, task: Task, design: Design, taken: Iterable[object]) -> list[str]:
    """The columns with no job that are named like identifiers. They are no predictors, but may tie rows together."""
    if design.independent:
        return []
    jobs = (*task.columns, design.weights, design.groups, design.row_id, *taken)
    return named_like_identifiers(feature_names(table, None, jobs))


def summarise(table: Table, names: Iterable[str], rows: Ints | None) -> list[Summary]:
    """A summary of each column. One that cannot be read is no identifier, and is refused only if it is needed."""
    summaries = {name: Summary(name, 0, None) for name in names}
    for name in summaries:
        with suppress(InputError):
            summaries[name] = Summary.of(table, name, rows)
    return list(summaries.values())


def lasting_names(found: Iterable[Identifier], design: Design) -> list[str]:
    """The identifiers to sketch, so that their values are known in another table. The groups are kept in full."""
    return [one.name for one in found if one.lasting and not one.repeats and not design.independent]


def with_found_groups(
    design: Design, found: list[Identifier], pairs: Callable[[str, str], Distinct]
) -> tuple[Design, list[Note]]:
    """The design, grouped by any identifier that repeats unless the user has decided; and notes on the groups."""
    if not design.open_to_groups:
        return design, []
    groups, notes = choose_groups(found, pairs)
    return replace(design, groups=groups, found=groups is not None), notes


def possible_identifiers(
    table: Table, task: Task, design: Design, names: list[str], kept: Collection[str], folds: str | None
) -> list[str]:
    """The columns to examine as identifiers: the predictors that the user has not `kept`, and the spare ones."""
    return [*(name for name in names if name not in kept), *spare_identifiers(table, task, design, [*names, folds])]


def with_identifiers(table: Table, sample: Sample, names: Iterable[str]) -> tuple[Sample, list[Identifier], list[Note]]:
    """The sample, grouped by any identifier among `names` that repeats; the identifiers; and notes on the groups."""
    found = list(filter(None, map(judge, summarise(table, names, sample.rows))))
    design, notes = with_found_groups(sample.design, found, partial(sample_pairs, table, rows=sample.rows))
    if design != sample.design:
        sample = replace(sample, design=design, groups=_read_groups(table, design, sample.rows))
    lasting = {name: hash_values(table, name, sample.rows) for name in lasting_names(found, design)}
    return replace(sample, identifiers=lasting), found, notes


def training_sample(
    table: Table,
    task: Task,
    design: Design,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    folds: str | None = None,
    exclude: Sequence[str] | None = None,
) -> tuple[Sample, list[Note]]:
    """The sample that a tree is grown on, with notes on what was left out."""
    sample, notes = read_response(table, task, design)
    require_rows(table.n_rows, len(sample), task)
    names, levelled = choose_features(table, task, design, features, categorical, folds, exclude)
    suspects = possible_identifiers(table, task, design, names, levelled if features is None else names, folds)
    sample, found, grouping = with_identifiers(table, sample, suspects)
    identifiers = {one.name for one in found}
    left_out = [one.note for one in found if one.name in names]
    schema, columns = learn_schema(table, [name for name in names if name not in identifiers], levelled, sample.rows)
    require_predictors(schema, left_out)
    responses = tuple(learn_column(table, *column) for column in response_columns(task, design).items())
    changes = table.changes(column.name for column in (*schema, *responses))
    predictors = dict(enumerate(columns))
    patterns = Patterns.of(predictors, sample.rows)
    sample = replace(sample, schema=schema, columns=predictors, responses=responses, patterns=patterns)
    return sample, changes + notes + left_out + grouping


def new_sample(
    table: Table, outcome: Outcome, design: Design, schema: Schema, wanted: Iterable[int]
) -> tuple[Sample, list[Note]]:
    """New rows for a tree that exists, with the `wanted` columns of its schema."""
    outcome.require_scorable()
    sample, notes = read_response(table, outcome.task, design, outcome.classes)
    require_rows(table.n_rows, len(sample), outcome.task)
    return replace(sample, schema=schema, columns=encode(table, schema, wanted)), notes
