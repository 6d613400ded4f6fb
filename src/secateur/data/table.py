"""One view of a pandas, polars or Arrow frame, read a column at a time."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from secateur.data.schema import LEVEL_KINDS, MICROSECONDS_PER_DAY, Column, Label
from secateur.data.text.column import TextColumn, notes_by_column, text_cells
from secateur.data.text.kinds import may_be_figures, read_columns
from secateur.data.text.record import ColumnRecord, FrameRecord, fingerprint
from secateur.errors import InputError, option, suggestion
from secateur.kernels.jit import Floats, Ints
from secateur.notes import Note


class Values(NamedTuple):
    """A column as the frame holds it: numbers, or codes into `labels` with -1 for missing."""

    kind: str
    data: Floats | Ints
    labels: list[Label] | None = None
    utc: bool = False


class Table:
    """A frame, or a mapping from names to columns. Column names are compared as text.

    Text that spells numbers or dates is read as it would be in a file, and as in training if its column is `known`.
    """

    def __init__(self, data: Any, known: Iterable[Column] = ()) -> None:
        self.known = {column.name: column for column in known}
        if isinstance(data, Mapping):
            try:
                data = pd.DataFrame(data, copy=False)
            except ValueError as error:
                raise InputError(f"These columns make no table ({error}). Give lists of one length.") from error
        self.enums: set[str] = set()
        self._read: dict[tuple[str, bool], Values] = {}
        self._from_text: dict[str, ColumnRecord] = {}
        if isinstance(data, pd.DataFrame):
            keys = data.columns.tolist()
        elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
            if isinstance(schema := getattr(data, "schema", None), Mapping):
                # Before version 2, polars hands an Enum to Arrow without its order.
                self.enums = {name for name, held in schema.items() if type(held).__name__ == "Enum"}
            try:
                data = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
            except pa.ArrowException as error:
                raise InputError(f"A column has a type that Arrow cannot hold ({error}). Cast or drop it.") from error
            keys = data.column_names if isinstance(data, pa.Table) else None
        else:
            keys = None
        if keys is None:
            raise InputError(
                f"Expected a pandas, polars or Arrow frame, not {type(data).__name__}. Read a file with "
                "sc.read_table(path), collect a lazy frame, or give arrays to PrunedTreeClassifier or "
                "PrunedTreeRegressor."
            )
        self.frame = data
        self.n_rows = len(data)
        self.keys = {str(key): key for key in keys}
        if len(self.keys) < len(keys):
            repeated = Counter(map(str, keys)).most_common(1)[0][0]
            raise InputError(f"More than one column is named {repeated!r}. Rename or drop one.")

    def require(self, name: object, purpose: str) -> str:
        """The column's name, or an error that offers the nearest one."""
        if not isinstance(name, str | int | np.integer):
            raise InputError(f"Give {purpose} as the name of a column, not as a {type(name).__name__}.")
        if str(name) not in self.keys:
            raise InputError(f"There is no column {name!r} ({purpose}). {suggestion(name, self.keys)}")
        return str(name)

    def place(self, row: int) -> str:
        """Where a row is, in the words of the user's file or frame."""
        index = self.frame.index if isinstance(self.frame, pd.DataFrame) else None
        if index is not None and index.name in ("line", "row"):  # as the file reader numbers them
            return f"{index.name} {index[row]}"
        return f"row {row} (counting from 0)"

    def declares_levels(self, name: str) -> bool:
        """Whether a column's own type says that it is categorical."""
        if isinstance(self.frame, pd.DataFrame):
            return isinstance(self.frame[self.keys[name]].dtype, pd.CategoricalDtype)
        return bool(pa.types.is_dictionary(self.frame[name].type))

    def arrow(self, name: str) -> Any:
        """A column as one Arrow array."""
        column = self.frame[self.keys[name]] if isinstance(self.frame, pd.DataFrame) else self.frame[name]
        if isinstance(column, pd.Series):
            column = _plain(column, name)
            try:
                column = pa.array(column, from_pandas=True)
            except (pa.ArrowException, OverflowError, TypeError) as error:
                raise InputError(
                    f"Column {name!r} {self._mixture(column) or f'holds a value that cannot be used ({error})'}. "
                    "Convert it with .astype(float) or .astype(str)."
                ) from error
        return uuids_as_text(column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)

    def _mixture(self, column: pd.Series) -> str | None:
        """The first two values of different types, in words."""
        firsts: dict[type, str] = {}
        for row, (value, present) in enumerate(zip(column, column.notna(), strict=True)):
            if present and (held := float if type(value) is int else type(value)) not in firsts:
                firsts[held] = f"{self.place(row)} has {value!r}"
            if len(firsts) == 2:
                return f"holds values of mixed types: {', and '.join(firsts.values())}"
        return None

    @cached_property
    def record(self) -> FrameRecord:
        """How the file reader made this frame, if it did."""
        return FrameRecord.from_attrs(getattr(self.frame, "attrs", {}))

    def column_record(self, name: str) -> ColumnRecord:
        """How a column, whose values have been asked for, was read from text: here, or by the file reader."""
        return self._from_text.get(name) or self.record.columns.get(name) or ColumnRecord()

    def changes(self, names: Iterable[str]) -> list[Note]:
        """Notes on what was dropped or merged in reading the table's rows and these columns."""
        return [*self.record.changes, *notes_by_column({name: self.column_record(name).changes for name in names})]

    def values(self, name: str, as_labels: bool = False) -> Values:
        """A column, with its kind. Numbers and text come `as_labels` on request."""
        if (name, as_labels) not in self._read:
            values = self._typed_values(name, as_labels)
            if not as_labels and self._holds_figures_as_text(name, values):
                values = self._read_text(name) or values
            self._read[name, as_labels] = values
        return self._read[name, as_labels]

    def _holds_figures_as_text(self, name: str, values: Values) -> bool:
        if not values.labels or not isinstance(values.labels[0], str):
            return False
        if name in self.known:
            return self.known[name].kind not in LEVEL_KINDS
        return not self.declares_levels(name) and may_be_figures(values.labels)

    def _text_column(self, name: str) -> TextColumn:
        cells = text_cells(self.arrow(name))
        if (known := self.known.get(name)) is None:
            return TextColumn(name, cells, self.place)
        return TextColumn(name, cells, self.place, kind=known.kind, trained=known.conventions, levels=known.levels)

    def _other_text_columns(self, name: str) -> Iterator[TextColumn]:
        for other in self.keys.keys() - {name}:
            with suppress(InputError):
                if self._holds_figures_as_text(other, self._typed_values(other, as_labels=False)):
                    yield self._text_column(other)

    def _read_text(self, name: str) -> Values | None:
        """A column of text as the numbers, dates or times that it spells, or None if it holds labels."""
        column = self._text_column(name)
        (reading,) = read_columns([column], self._other_text_columns(name))
        if reading.kind in LEVEL_KINDS:
            return None
        notes = tuple(reading.frame_notes)
        self._from_text[name] = ColumnRecord(reading.conventions, (), notes, fingerprint(column.trained))
        return Table({name: reading.values}).values(name)

    def _typed_values(self, name: str, as_labels: bool) -> Values:
        if isinstance(self.frame, pd.DataFrame):
            column = self.frame[self.keys[name]]
            held = column.dtype
            if isinstance(held, np.dtype) and held.kind in "iu" and as_labels:
                codes, labels = pd.factorize(column.values, size_hint=64)
                return Values("category", codes.astype(np.int32), labels.tolist())
            if isinstance(held, np.dtype) and held.kind in "fiu" and not as_labels:
                return Values("number", column.values.astype(np.float64, copy=False))
            if isinstance(held, pd.CategoricalDtype) and held.categories.inferred_type in ("string", "integer"):
                kind = "ordered" if held.ordered else "category"
                return Values(kind, column.array.codes.astype(np.int32), held.categories.tolist())
        values = _from_arrow(name, self.arrow(name), as_labels)
        return values._replace(kind="ordered") if name in self.enums else values


def _plain(column: pd.Series, name: str) -> pd.Series:
    """The same values without the pandas types that Arrow cannot work on."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if isinstance(column.dtype, pd.IntervalDtype):
        return column.astype(pd.CategoricalDtype(ordered=True))
    if column.dtype == object and pd.api.types.infer_dtype(column) in ("date", "datetime"):
        return _as_datetimes(column, name)
    return column


def _as_datetimes(column: pd.Series, name: str) -> pd.Series:
    """Python's dates and datetimes as one type. Arrow would take the first one's, and drop times or zones to fit."""
    if all(held is datetime.date or not issubclass(held, datetime.date) for held in set(map(type, column.values))):
        return column
    present = column.dropna()
    zoned = np.array([getattr(value, "tzinfo", None) is not None for value in present], bool)
    if zoned.any() and not zoned.all():
        raise InputError(
            f"Column {name!r} mixes times with and without a time zone: {present[zoned].iloc[0]} and "
            f"{present[~zoned].iloc[0]}. Give every time its zone, or none."
        )
    midnight = datetime.time()
    moments = [datetime.datetime.combine(x, midnight) if type(x) is datetime.date else x for x in column]
    return pd.Series(moments, dtype=object)


def uuids_as_text(array: Any) -> Any:
    """An Arrow array with any UUIDs spelt out, since Arrow can do little with them as they are."""
    if getattr(array.type, "extension_name", None) != "arrow.uuid":
        return array
    return pa.array([value and str(value) for value in array.to_pylist()], pa.string())


def decimals_as_floats(array: Any) -> Any:
    """An Arrow array with any decimals as floats. They go by way of text, as the direct cast rounds wrongly."""
    return array.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(array.type) else array


def _from_arrow(name: str, array: Any, as_labels: bool) -> Values:
    held = array.type
    types = pa.types
    if types.is_null(held):
        return Values("number", np.full(len(array), np.nan))
    if types.is_boolean(held):
        return Values("boolean", _codes(array.cast(pa.int8())), [False, True])
    array = decimals_as_floats(array)
    numeric = types.is_integer(array.type) or types.is_floating(array.type)
    if numeric and not as_labels:
        return Values("number", array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    if types.is_temporal(held) and not as_labels:
        return _times(array)
    if types.is_nested(held):
        raise InputError(f"Column {name!r} holds {held}, which a tree cannot split. Name it in {option('exclude')}.")
    if types.is_string_view(held):
        array = array.cast(pa.large_string())
    if types.is_string(array.type) or types.is_large_string(array.type):
        encoded = array.dictionary_encode()
        return Values("category", _codes(encoded.indices), encoded.dictionary.to_numpy(zero_copy_only=False).tolist())
    if not types.is_dictionary(held):
        array = array.dictionary_encode()
    labels = _labels(array.dictionary)
    codes = _codes(array.indices)
    # A dictionary may list a missing value, or one label twice.
    distinct = list(dict.fromkeys(label for label in labels if label is not None and label == label))
    if len(distinct) < len(labels):
        places = {label: place for place, label in enumerate(distinct)}
        codes = np.array([*(places.get(label, -1) for label in labels), -1], np.int32)[codes]
        labels = distinct
    return Values("ordered" if array.type.ordered else "category", codes, labels)


def _labels(dictionary: Any) -> list[Any]:
    if isinstance(dictionary.type, pa.BaseExtensionType):  # such as the intervals that pd.cut makes
        return [str(label) for label in dictionary.to_pandas()]
    labels = dictionary.to_pylist()
    return [x if x is None or isinstance(x, Label) else str(x) for x in labels]


def _codes(indices: Any) -> Ints:
    codes: Ints = indices.cast(pa.int32()).to_numpy(zero_copy_only=False)
    return (np.where(np.isnan(codes), -1, codes) if indices.null_count else codes).astype(np.int32)


def _times(array: Any) -> Values:
    held = array.type
    types = pa.types
    utc = bool(getattr(held, "tz", None))
    if types.is_time(held):
        kind = "time"
        unit = pa.time64("us")
    elif types.is_duration(held):
        kind = "duration"
        unit = pa.duration("us")
    else:
        kind = "datetime"
        unit = pa.timestamp("us", "UTC" if utc else None)
    ticks = array.cast(unit, safe=False).cast(pa.int64())
    if kind == "datetime" and not utc and not (ticks.drop_null().to_numpy() % MICROSECONDS_PER_DAY).any():
        kind = "date"
    return Values(kind, ticks.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), None, utc)
