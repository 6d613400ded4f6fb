"""Parquet: columns that already have types."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.cells import Conventions
from secateur.data.table import decimals_as_floats, uuids_as_text
from secateur.data.text.column import Arrow, Reading, TextColumn, text_cells
from secateur.data.text.numbers import without_codes
from secateur.errors import InputError, either
from secateur.files.grid import Grid, typed_grid

# Spark's INT96 times are otherwise read as nanoseconds, which wrap around after the year 2262.
INT96_UNIT = "us"


def read_parquet(content: bytes, name: str) -> Grid:
    """The grid of a Parquet file, without the unnamed index that pandas may have stored."""
    from pyarrow import parquet

    # Arrow's threads let go of their source late. To free Python's bytes they would need the interpreter, and abort
    # a process that has begun to exit; so they get a copy of their own.
    copy = pa.BufferOutputStream()
    copy.write(content)
    try:
        table = parquet.ParquetFile(copy.getvalue(), coerce_int96_timestamp_unit=INT96_UNIT).read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"Cannot open {name} as Parquet: {error} Copy or save the file again.") from error
    kept = [index for index, title in enumerate(table.column_names) if not title.startswith("__index_level_")]
    return typed_grid([table.column_names[index] for index in kept], [_column(table, index) for index in kept], name)


def _column(table: Arrow, index: int) -> Arrow:
    """A column as stored, except that a pandas period, stored as a count, is the moment at which it starts."""
    for described in (table.schema.pandas_metadata or {}).get("columns", ()):
        stored = described.get("numpy_type") or ""
        if described.get("field_name") == table.field(index).name and stored.startswith("period["):
            periods = pd.PeriodDtype(stored).__from_arrow__(table.column(index))
            return pa.chunked_array([pa.array(periods.to_timestamp())])
    return table.column(index)


def read_typed(column: TextColumn) -> Reading | None:
    """A column by its stored type, or None if it is text or its `kind` asks for something else."""
    kind = column.kind
    stored = column.cells.type
    cells = decimals_as_floats(column.cells)
    conventions = Conventions(missing=tuple(column.given.missing))
    if kind in (None, "number") and (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        exact = pa.types.is_integer(stored) and stored != pa.uint64() and not cells.null_count
        values = pc.cast(cells, pa.int64() if exact else pa.float64(), safe=False).to_numpy()
        return Reading("number", without_codes(values, conventions), conventions)
    if kind in (None, "date", "datetime") and (pa.types.is_timestamp(stored) or pa.types.is_date(stored)):
        zone = "UTC" if getattr(stored, "tz", None) else None
        return Reading("date", pc.cast(cells, pa.timestamp("us", zone), safe=False).to_pandas().array, conventions)
    if kind in (None, "duration") and pa.types.is_duration(stored):
        return Reading("duration", pc.cast(cells, pa.duration("us"), safe=False).to_numpy(), conventions)
    if kind in (None, "category") and pa.types.is_dictionary(stored) and not column.levels:
        labels = _declared_categories(cells)
        labels = labels.remove_categories(labels.categories.intersection(conventions.missing))
        return Reading("category", labels, conventions)
    return None


def is_text(cells: Arrow) -> bool:
    """Whether cells are stored as text."""
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def as_text(column: TextColumn) -> Arrow:
    """A column's cells as text."""
    cells = column.cells
    if is_text(cells):
        return cells
    try:
        return text_cells(uuids_as_text(decimals_as_floats(cells)))
    except pa.ArrowException:
        remedy = either("Save the table without it", "Leave it out with --exclude")
        raise InputError(f"Column {column.name!r} holds {cells.type}, not one value a row. {remedy}.") from None


def _declared_categories(cells: Arrow) -> Any:
    whole = cells.unify_dictionaries().combine_chunks()
    labels = pc.cast(whole.dictionary, pa.string()).to_pylist()
    codes = pc.fill_null(pc.cast(whole.indices, pa.int32()), -1).to_numpy()
    return pd.Categorical.from_codes(codes, labels, ordered=cells.type.ordered)
