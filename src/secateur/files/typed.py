"""Columns that a file stores with a type, as Parquet does."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.cells import Conventions
from secateur.data.table import uuids_as_text
from secateur.data.text.column import Arrow, Reading, TextColumn, text_cells
from secateur.data.text.numbers import without_codes
from secateur.errors import InputError


def read_typed(column: TextColumn) -> Reading | None:
    """A column by its stored type, or None if it is text or its `kind` asks for something else."""
    cells, kind, stored = column.cells, column.kind, column.cells.type
    conventions = Conventions(missing=tuple(column.given.missing))
    if kind in (None, "number") and pa.types.is_decimal(stored):
        # Arrow's direct cast is not correctly rounded.
        cells = cells.cast(pa.string()).cast(pa.float64())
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
        return Reading(
            "category", labels.remove_categories(labels.categories.intersection(conventions.missing)), conventions
        )
    return None


def is_text(cells: Arrow) -> bool:
    """Whether cells are stored as text."""
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def as_text(column: TextColumn) -> Arrow:
    """A column's cells as text."""
    cells = column.cells
    if is_text(cells):
        return cells
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())
    try:
        return text_cells(uuids_as_text(cells))
    except pa.ArrowException:
        raise InputError(
            f"Column {column.name!r} holds {cells.type}, which is not one value a row. "
            "Leave it out with --exclude, or save the table without it."
        ) from None


def _declared_categories(cells: Arrow) -> Any:
    whole = cells.unify_dictionaries().combine_chunks()
    labels = pc.cast(whole.dictionary, pa.string()).to_pylist()
    codes = pc.fill_null(pc.cast(whole.indices, pa.int32()), -1).to_numpy()
    return pd.Categorical.from_codes(codes, labels, ordered=cells.type.ordered)
