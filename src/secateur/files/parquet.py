"""Parquet: columns that already have types."""

import pyarrow as pa

from secateur.errors import InputError
from secateur.files.grid import Grid, check_width


def read_parquet(content: bytes, name: str) -> Grid:
    """The grid of a Parquet file, without the unnamed index that pandas may have stored."""
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"Cannot open {name} as Parquet: {error} Copy or save the file again.") from error
    check_width(table.num_columns)
    kept = [index for index, title in enumerate(table.column_names) if not title.startswith("__index_level_")]
    if not kept:
        raise InputError(f"{name} has no columns. Export it again.")
    grid = Grid([table.column_names[index] for index in kept], [table.column(index) for index in kept])
    grid.stored_fractions = {
        position
        for position, cells in enumerate(grid.columns)
        if pa.types.is_decimal(cells.type) or pa.types.is_floating(cells.type)
    }
    return grid
