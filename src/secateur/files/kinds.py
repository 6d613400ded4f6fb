"""Decide what each column is: numbers, dates, times, true or false, or labels."""

import dataclasses
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secateur.errors import InputError
from secateur.files.column import CODE, Column, Reading, UndecidedError, matches
from secateur.files.dates import read_clocks, read_dates, read_iso_dates
from secateur.files.grid import Arrow
from secateur.files.labels import read_booleans, read_labels
from secateur.files.numbers import EXACT_WHOLE, read_numbers, read_plain_numbers

_READERS = {
    "number": (read_plain_numbers, read_numbers),
    "date": (read_iso_dates, read_dates),
    "datetime": (read_iso_dates, read_dates),
    "time": (read_clocks,),
    "duration": (read_clocks,),
    "boolean": (read_booleans,),
    "category": (),
}
_THREADED_ROWS = 50_000


def read_columns(columns: list[Column], unused: Iterable[Column]) -> list[Reading]:
    """Read `columns`. One that could go either way follows what the file's others prove, if they agree.

    The `unused` columns are looked at only for that proof, so that a column reads alike whichever are asked for.
    """
    if columns and len(columns[0].cells) >= _THREADED_ROWS:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            attempts = list(pool.map(_attempt, columns))
    else:
        attempts = [_attempt(column) for column in columns]
    witnesses = list(zip(columns, attempts, strict=True))
    if any(reading is None or reading.assumes_point for reading in attempts):
        for column in unused:
            with suppress(InputError):
                witnesses.append((column, _read_column(column)))
    proofs = {
        proof
        for column, reading in witnesses
        if reading and not column.stored_fractions
        for proof in reading.proves.items()
    }
    settings = [setting for setting, _ in proofs]
    conventions = {setting: value for setting, value in proofs if settings.count(setting) == 1}
    readings = []
    for column, reading in zip(columns, attempts, strict=True):
        if reading is None or (reading.assumes_point and conventions.get("decimal") == "comma"):
            reading = _read_column(dataclasses.replace(column, conventions=conventions))
        readings.append(reading)
    return readings


def _attempt(column: Column) -> Reading | None:
    try:
        return _read_column(column)
    except UndecidedError:
        return None


def _read_codes(column: Column) -> Reading:
    """The column as whatever it holds, or as labels if that is no one kind or would lose digits."""
    with suppress(InputError):
        reading = _read_column(dataclasses.replace(column, kind=None))
        rounded = reading.kind == "number" and reading.values.dtype.kind == "f"
        if not (rounded and (np.abs(reading.values) >= EXACT_WHOLE).any()):
            return reading
    return _read_column(dataclasses.replace(column, kind="category"))


def _read_column(column: Column) -> Reading:
    if column.kind == CODE:
        return _read_codes(column)
    to_be_matched = column.kind == "category" and column.levels is not None
    if not to_be_matched and (typed := read_typed(column.cells, column.kind)):
        return typed
    cells = as_text(column.cells)
    if cells is None:
        raise InputError(
            f"Column {column.name!r} holds {column.cells.type}, which is not one value a row. "
            "Leave it out with --exclude, or save the table without it."
        )
    column = dataclasses.replace(column, cells=cells)
    if column.kind is None:
        return _infer(column)
    return next(filter(None, (read(column) for read in _READERS[column.kind])), None) or read_labels(column)


def _infer(column: Column) -> Reading:
    if reading := read_plain_numbers(column) or read_iso_dates(column):
        return reading
    if not column.present.any():
        if column.declared_missing.all() or read_labels(column).values.isna().all():
            return Reading("empty", np.full(len(column.cells), np.nan))
    elif matches(column.texts, r"(?s).*\p{Nd}.*").any():
        reading = read_dates(column) or read_clocks(column) or read_numbers(column)
    else:
        reading = read_booleans(column)
    return reading or read_labels(column)


def read_typed(cells: Arrow, kind: str | None) -> Reading | None:
    """A column by its stored type, or None if it is text or `kind` asks for something else."""
    stored = cells.type
    if kind in (None, "number") and (pa.types.is_integer(stored) or pa.types.is_floating(stored)):
        exact = pa.types.is_integer(stored) and stored != pa.uint64() and not cells.null_count
        return Reading("number", pc.cast(cells, pa.int64() if exact else pa.float64(), safe=False).to_numpy())
    if kind in (None, "date", "datetime") and (pa.types.is_timestamp(stored) or pa.types.is_date(stored)):
        zone = "UTC" if getattr(stored, "tz", None) else None
        return Reading("date", pc.cast(cells, pa.timestamp("us", zone), safe=False).to_pandas().array)
    if kind in (None, "duration") and pa.types.is_duration(stored):
        return Reading("duration", pc.cast(cells, pa.duration("us"), safe=False).to_numpy())
    if kind in (None, "category") and pa.types.is_dictionary(stored):
        return Reading("category", _declared_categories(cells))
    return None


def as_text(cells: Arrow) -> Arrow | None:
    """A column as text, or None for lists, structures and the like."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return cells
    if pa.types.is_decimal(cells.type):
        cells = pc.cast(pc.cast(cells, pa.string()), pa.float64())
    try:
        return pc.cast(cells, pa.string())
    except pa.ArrowException:
        return None


def _declared_categories(cells: Arrow) -> Any:
    whole = cells.unify_dictionaries().combine_chunks()
    labels = pc.cast(whole.dictionary, pa.string()).to_pylist()
    codes = pc.fill_null(pc.cast(whole.indices, pa.int32()), -1).to_numpy()
    return pd.Categorical.from_codes(codes, labels, ordered=cells.type.ordered)
