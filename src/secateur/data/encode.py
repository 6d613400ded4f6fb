"""Columns to floats, by a schema that is already known."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from secateur.data.cells import (
    UNSEEN,
    CellError,
    Conventions,
    LabelMatcher,
    as_number,
    check_unit,
    expects_fractions,
    label_codes,
)
from secateur.data.schema import LEVEL_KINDS, Column, Label, Schema
from secateur.data.table import Table, Values
from secateur.data.text.numbers import without_codes
from secateur.data.text.record import fingerprint
from secateur.errors import InputError, SecateurWarning, option
from secateur.formatting import count, format_number
from secateur.kernels.columns import translate
from secateur.kernels.jit import Flags, Floats


def recode(values: Values, numbers: Sequence[float] | Floats) -> Floats:
    """Replace each label by its number, and missing by NaN."""
    recoded = np.empty(len(values.data))
    translate(values.data, np.append(np.asarray(numbers, np.float64), np.nan), recoded)
    return recoded


def read_numbers(table: Table, name: str, remedy: str) -> Floats:
    """A column that must hold numbers, or text that spells them."""
    values = table.values(name)
    if values.labels is not None:
        codes = label_codes(table.column_record(name).conventions)
        spelt = [codes.get(label, as_number(label)) for label in values.labels]
        wrong = np.append([number is None for number in spelt], False).take(values.data)  # type: ignore[arg-type]
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"Column {name!r} must hold numbers, but {table.place(row)} has "
                f"{values.labels[int(values.data[row])]!r}. {remedy}"
            )
        return recode(values, [np.nan if number is None else number for number in spelt])
    if values.kind != "number" and not np.isnan(values.data).all():
        raise InputError(f"Column {name!r} must hold numbers, but it holds {values.kind} values. {remedy}")
    numbers = np.asarray(values.data, np.float64)
    return _as_in_training(table, table.known[name], numbers) if name in table.known else numbers


def refuse_rows(table: Table, name: str, values: Floats, wrong: Flags, rule: str, remedy: str) -> None:
    """Stop at the first row that is `wrong`, naming its column, place and value."""
    if wrong.any():
        row = int(wrong.argmax())
        found = "no value" if np.isnan(values[row]) else format_number(values[row], 15)
        raise InputError(f"Column {name!r} {rule}, but {table.place(row)} has {found}. {remedy}")


def read_levels(table: Table, column: Column) -> Floats:
    """Each row's place among the column's levels: UNSEEN for a label that it never had, and NaN for a missing one."""
    values = table.values(column.name, as_labels=True)
    record = table.column_record(column.name)
    matcher = column.matcher
    if record.conventions.keep_case and not column.conventions.keep_case:
        matcher = LabelMatcher(column.levels, column.conventions._replace(keep_case=True))
    if values.labels is None:  # nothing but missing values
        places = np.full(table.n_rows, np.nan)
    else:
        found = list(map(matcher.find, values.labels))
        places = recode(values, np.array(found, np.float64))
        if UNSEEN in found and (places == UNSEEN).any():
            _refuse_other_type(column, values.labels)
    if record.conventions == Conventions() or record.read_for == fingerprint(column.conventions):
        return places
    # The file was read without the model, and may have lost a difference that the model makes.
    coded = label_codes(record.conventions)
    for typed, label in record.conventions.spellings:
        is_unknown_code = label in coded and matcher.find(typed) == UNSEEN
        if matcher.find(typed) != matcher.find(label) and not is_unknown_code:
            raise _misread(column, f"{typed!r} was merged with {label!r}, which the tree tells apart")
    for typed in record.conventions.missing:
        if (place := matcher.find(typed)) not in (None, UNSEEN):
            if len(record.conventions.missing) > 1:
                raise _misread(column, f"{typed!r} was read as missing, but is one of the tree's labels")
            places[np.isnan(places)] = place
    return places


def _refuse_other_type(column: Column, labels: list[Label]) -> None:
    """Refuse words where the tree knows numbers, and the reverse. Every row would be unseen."""
    given_text = isinstance(labels[0], str)
    if not column.levels or given_text == isinstance(column.levels[0], str):
        return
    words = labels if given_text else column.levels
    if all(as_number(word) is None for word in words) and {*map(column.matcher.find, labels)} <= {None, UNSEEN}:
        raise InputError(
            f"Column {column.name!r} had labels such as {column.levels[0]!r} when the tree was grown, and now has "
            f"{labels[0]!r}. Give it the same labels."
        )


def _misread(column: Column, conflict: str) -> InputError:
    return InputError(
        f"Column {column.name!r} was not read from its file as it was in training: {conflict}. "
        "Read the file with sc.read_table(path, model=fit)."
    )


def _check_conventions(table: Table, column: Column) -> None:
    """Refuse figures that the file reader, not knowing the model, read in another way than training did."""
    record = table.column_record(column.name)
    trained = column.conventions
    read = record.conventions
    if read == Conventions() or record.read_for == fingerprint(trained):
        return
    settings = [*record.assumes, *["percent"] * (read.unit == trained.unit == "%")]
    for setting in settings:
        if getattr(trained, setting) not in (None, getattr(read, setting)):
            raise _misread(column, f"{setting} was {getattr(trained, setting)!r}, and not {getattr(read, setting)!r}")
    try:
        check_unit(column.name, read.unit, trained)
    except CellError as error:
        raise InputError(f"Column {column.name!r} {error.problem}. Convert it.") from None


def _as_in_training(table: Table, column: Column, numbers: Floats) -> Floats:
    """Numbers that came typed, under the conventions that still apply to those."""
    _check_conventions(table, column)
    numbers = without_codes(numbers, column.conventions)
    if expects_fractions(column.conventions) and table.column_record(column.name).conventions.unit != "%":
        rule = "held percentages up to 100% when the tree was grown, which were read as fractions up to 1"
        refuse_rows(table, column.name, numbers, np.abs(numbers) > 1, rule, "Write 0.12, or the text '12%', for 12%.")
    return numbers


def _read_times(table: Table, column: Column) -> Floats:
    values = table.values(column.name)
    _check_conventions(table, column)
    alike = values.kind == column.kind or {values.kind, column.kind} == {"date", "datetime"}
    if (not alike or values.utc != column.utc) and (values.labels or not np.isnan(values.data).all()):
        remedy = "Convert it back."
        if alike:
            remedy = "Give each time its zone, as in 09:30+01:00." if column.utc else "Give local times, with no zone."
        then, now = (f"{x.kind} values{' with a time zone' if x.utc else ''}" for x in (column, values))
        raise InputError(f"Column {column.name!r} held {then} when the tree was grown, and now holds {now}. {remedy}")
    return np.asarray(values.data, np.float64)


def refuse_blank(column: Column, values: Floats) -> None:
    """Refuse a column that always had a value in training and now has none, which is how a broken feed looks.

    One row cannot show that, so it only brings a warning.
    """
    if not (column.conventions.complete and len(values) and np.isnan(values[0]) and np.isnan(values).all()):
        return
    problem = f"Column {column.name!r} was never missing in training, but is missing in"
    if len(values) == 1:
        warnings.warn(f"{problem} this row, which follows the tree's default side.", SecateurWarning, stacklevel=5)
        return
    raise InputError(
        f"{problem} all {format_number(len(values), 3)} of these rows. Check where it comes from, or predict "
        f"without it by {option('allow_missing', True)}."
    )


def encode(
    table: Table, schema: Schema, wanted: Iterable[int], warn: bool = True, allow_missing: bool = True
) -> dict[int, Floats]:
    """The `wanted` columns of a schema, matched by name. Unseen levels bring one warning."""
    table.known.update((column.name, column) for column in schema)
    encoded = {}
    unseen = []
    for index in wanted:
        column = schema[index]
        table.require(column.name, "a predictor that the tree uses")
        if column.kind in LEVEL_KINDS:
            values = read_levels(table, column)
        elif column.kind == "number":
            values = read_numbers(table, column.name, "It held numbers when the tree was grown; convert it back.")
        else:
            values = _read_times(table, column)
        if not allow_missing:
            refuse_blank(column, values)
        if column.kind in LEVEL_KINDS and (is_unseen := values == UNSEEN).any():
            values[is_unseen] = np.nan if column.kind == "ordered" else len(column.levels)
            unseen.append(f"{count(is_unseen.sum(), 'row')} of {column.name!r}")
        encoded[index] = values
    if unseen and warn:
        message = f"Levels not seen in training: {', '.join(unseen)}. Such rows follow the tree's default side."
        warnings.warn(message, SecateurWarning, stacklevel=4)
    return encoded
