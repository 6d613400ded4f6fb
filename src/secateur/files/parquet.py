"""Parquet: columns that already have types."""

import pandas as pd
import pyarrow as pa

from secateur.errors import InputError
from secateur.files.grid import Arrow, Grid, check_width

# Spark's INT96 times are otherwise read as nanoseconds, which wrap around after the year 2262.
INT96_UNIT = "us"


def read_parquet(content: bytes, name: str) -> Grid:
    """The grid of a Parquet file, without the unnamed index that pandas may have stored."""
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit=INT96_UNIT).read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"Cannot open {name} as Parquet: {error} Copy or save the file again.") from error
    check_width(table.num_columns)
    kept = [index for index, title in enumerate(table.column_names) if not title.startswith("__index_level_")]
    if not kept:
        raise InputError(f"{name} has no columns. Export it again.")
    grid = Grid([table.column_names[index] for index in kept], [_column(table, index) for index in kept])
    grid.stored_fractions = {
        position
        for position, cells in enumerate(grid.columns)
        if pa.types.is_decimal(cells.type) or pa.types.is_floating(cells.type)
    }
    return grid


def _column(table: Arrow, index: int) -> Arrow:
    """A column as stored, except that a pandas period, stored as a count, is the moment at which it starts."""
    for described in (table.schema.pandas_metadata or {}).get("columns", ()):
        stored = described.get("numpy_type") or ""
        if described.get("field_name") == table.field(index).name and stored.startswith("period["):
            periods = pd.PeriodDtype(stored).__from_arrow__(table.column(index))
            return pa.chunked_array([pa.array(periods.to_timestamp())])
    return table.column(index)
