"""Decide what each column of text is: numbers, dates, times, true or false, or labels."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from secateur.data.cells import parse_date, parse_number, parse_span, tidy
from secateur.data.text.column import Reading, TextColumn, UndecidedError
from secateur.data.text.dates import read_clocks, read_dates, read_iso_dates
from secateur.data.text.labels import read_booleans, read_labels
from secateur.data.text.numbers import EXACT_WHOLE, read_numbers, read_plain_numbers
from secateur.errors import InputError

# The kind of a column whose values are only ever compared, such as identifiers. They may be numbers or text.
CODE = "code"

READERS = {
    "number": (read_plain_numbers, read_numbers),
    "date": (read_iso_dates, read_dates),
    "datetime": (read_iso_dates, read_dates),
    "time": (read_clocks,),
    "duration": (read_clocks,),
    "boolean": (read_booleans,),
}
THREADED_ROWS = 50_000
PROBED_VALUES = 1000


def read_columns(columns: list[TextColumn], others: Iterable[TextColumn]) -> list[Reading]:
    """Read `columns`. One that could go either way follows what the table's other columns prove, if they agree.

    The `others` are looked at only for that proof, so that a column reads alike whichever are asked for.
    """
    if len(columns) > 1 and len(columns[0].cells) >= THREADED_ROWS:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            attempts = list(pool.map(_attempt, columns))
    else:
        attempts = [_attempt(column) for column in columns]
    evidence = list(zip(columns, attempts, strict=True))
    if any(reading is None or reading.assumes for reading in attempts):
        for column in others:
            with suppress(InputError):
                evidence.append((column, _read_column(column)))
    proven = _agreed(evidence)
    readings = []
    for column, reading in zip(columns, attempts, strict=True):
        if reading is None or proven.keys() & reading.assumes:
            reading = _read_column(replace(column, proven_elsewhere=proven))
        if reading.kind == "number" and reading.conventions.decimal is None:
            # Whole numbers show no mark, but a later file's 4.500 will need one.
            reading.learn(decimal=proven.get("decimal"))
        readings.append(reading)
    return readings


def _agreed(evidence: list[tuple[TextColumn, Reading | None]]) -> dict[str, str]:
    """The conventions on which the columns agree. One that is written as it was in training tells nothing new."""
    proofs = {
        (setting, choice)
        for column, reading in evidence
        if reading and not column.stored_fractions
        for setting, choice in reading.proves.items()
        if choice != getattr(column.trained, setting, None)
    }
    settings = [setting for setting, _ in proofs]
    return {setting: choice for setting, choice in proofs if settings.count(setting) == 1}


def _attempt(column: TextColumn) -> Reading | None:
    try:
        return _read_column(column)
    except UndecidedError:
        return None


def _read_column(column: TextColumn) -> Reading:
    if column.kind == CODE:
        return _read_codes(column)
    if column.kind is None:
        return _infer(column)
    readings = (read(column) for read in READERS.get(column.kind, ()))
    return next(filter(None, readings), None) or read_labels(column)


def _read_codes(column: TextColumn) -> Reading:
    """The column as whatever it holds, or as labels if that is no one kind or would lose digits."""
    with suppress(InputError):
        reading = _infer(replace(column, kind=None))
        rounded = reading.kind == "number" and reading.values.dtype.kind == "f"
        if not (rounded and (np.abs(reading.values) >= EXACT_WHOLE).any()):
            return reading
    return read_labels(replace(column, kind="category"))


def _infer(column: TextColumn) -> Reading:
    if reading := read_plain_numbers(column) or read_iso_dates(column):
        return reading
    if column.missing(among_figures=False).all():
        reading = column.start_reading("empty", ~column.present)
        reading.values = np.full(len(column.cells), np.nan)
        return reading
    if column.present.any():
        figures = _with_digits(column.texts)
        punctuated = [text for text in figures if not text.isdigit()]
        if any(map(parse_date, punctuated)) and (reading := read_dates(column)):
            return reading
        if any(map(parse_span, punctuated)) and (reading := read_clocks(column)):
            return reading
        are_codes = any(text.isdigit() and re.match(r"0\d", text) for text in figures)
        if any(map(parse_number, figures)) and not are_codes and (reading := read_numbers(column)):
            return reading
        reading = read_booleans(column)
    return reading or read_labels(column)


def may_be_figures(texts: list[Any]) -> bool:
    """Whether some of a column's distinct values are numbers, dates or times."""
    return any(parse_number(text) or parse_date(text) or parse_span(text) for text in _with_digits(texts))


def _with_digits(texts: list[str]) -> list[str]:
    """A sample of the texts that hold a digit. Trying all of a large column as each kind in turn would be slow."""
    return [tidy(text) for text in texts[:: len(texts) // PROBED_VALUES + 1] if re.search(r"\d", text)]
