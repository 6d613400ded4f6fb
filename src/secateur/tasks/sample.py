"""A table made ready for a task: predictors as floats, the response, and how the rows were sampled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from secateur.data.encode import encode, read_numbers, refuse_rows
from secateur.data.identifiers import identifier_note, is_identifier
from secateur.data.learn import learn_schema
from secateur.data.provenance import Design, Digest, hash_identifiers, make_digest
from secateur.data.schema import Schema
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import MAX_ROWS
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
    groups: Ints | None = None  # hashes of identifiers
    ids: Ints | None = None

    def __len__(self) -> int:
        return len(self.response.values)

    def column(self, index: int) -> Floats:
        """One predictor's values."""
        return self.columns[index] if self.rows is None else self.columns[index].take(self.rows)

    def take(self, places: Ints) -> "Sample":
        """Some of the rows, without copying predictors."""
        return replace(
            self,
            rows=places if self.rows is None else self.rows[places],
            response=self.response.take(places),
            groups=None if self.groups is None else self.groups[places],
            ids=None if self.ids is None else self.ids[places],
        )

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
        return make_digest(self.response.values, named)


def _read_weights(table: Table, design: Design) -> Floats:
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


def read_response(table: Table, task: Task, design: Design, known: Outcome | None) -> tuple[Sample, list[str]]:
    """A sample with no predictors yet, and a note on any rows left out. It may be empty."""
    if table.n_rows > MAX_ROWS:
        raise InputError(f"The table has {table.n_rows:,} rows; the limit is {MAX_ROWS:,}. Use secateur.dask.fit.")
    weights = _read_weights(table, design)
    response = task.read(table, weights, known)
    weightless, blank = weights == 0, np.isnan(response.values) & (weights > 0)
    notes = [
        f"Left out {count:,} row{'s' * (count > 1)} with {reason} (the first is {table.place(int(rows.argmax()))})."
        for rows, reason in ((blank, "no target"), (weightless, "a weight of zero"))
        if (count := int(rows.sum()))
    ]
    rows = np.flatnonzero(~(blank | weightless)) if notes else None
    groups, ids = (
        None if name is None else hash_identifiers(table, table.require(name, purpose), rows)
        for name, purpose in ((design.groups, "the groups"), (design.row_id, "the row ids"))
    )
    if ids is not None and len(np.unique(ids)) < len(ids):
        raise InputError(
            f"Column {design.row_id!r} (the row ids) repeats a value, so some rows are not independent. "
            "Remove the copies, or name the column as `groups`."
        )
    return Sample((), {}, rows, response if rows is None else response.take(rows), design, groups, ids), notes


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
) -> tuple[list[str], list[str]]:
    """The names of the predictors, and of the columns to be read as labels."""
    names = feature_names(table, features, (*task.columns, design.weights, design.groups, design.row_id, folds))
    if str(task.columns[0]) in names:
        raise InputError(f"The target {task.columns[0]!r} cannot also be a feature. Take it off the list.")
    return names, [table.require(name, "a categorical column") for name in _listed(categorical)]


def require_predictors(schema: Schema, left_out: list[str]) -> None:
    """Refuse an empty schema, with the notes on what was `left_out` of it."""
    if not schema:
        raise InputError(" ".join([*left_out, "There is no column to split on. Give the table a predictor."]))


def training_sample(
    table: Table,
    task: Task,
    design: Design,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    folds: str | None = None,
) -> tuple[Sample, list[str]]:
    """The sample that a tree is grown on, with notes on what was left out."""
    if not isinstance(task, Task):
        raise InputError(f"The task cannot be {task!r}. Give one such as sc.Classification(target).")
    sample, notes = read_response(table, task, design, None)
    require_rows(table.n_rows, len(sample), task)
    names, levelled = choose_features(table, task, design, features, categorical, folds)
    unnamed = [name for name in names if features is None and name not in levelled]
    identifiers = [name for name in unnamed if is_identifier(table, name, sample.rows)]
    left_out = [identifier_note(name) for name in identifiers]
    schema, columns = learn_schema(table, [name for name in names if name not in identifiers], levelled, sample.rows)
    require_predictors(schema, left_out)
    return replace(sample, schema=schema, columns=dict(enumerate(columns))), notes + left_out


def new_sample(
    table: Table, outcome: Outcome, design: Design, schema: Schema, wanted: Iterable[int]
) -> tuple[Sample, list[str]]:
    """New rows for a tree that exists, with the `wanted` columns of its schema."""
    sample, notes = read_response(table, outcome.task, design, outcome)
    require_rows(table.n_rows, len(sample), outcome.task)
    return replace(sample, schema=schema, columns=encode(table, schema, wanted)), notes
