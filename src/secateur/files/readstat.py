"""SPSS, Stata and SAS files, through pyreadstat."""

import io
import os
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from secateur.data.text.column import Arrow, text_cells
from secateur.errors import InputError, import_extra, option
from secateur.files.grid import Grid, typed_grid
from secateur.files.labelled import Codebook, codes_between
from secateur.files.source import Source, source_name

# By the suffix of pyreadstat's function: the program, and how its files start.
FORMATS = {
    "sav": ("SPSS", rb"\$FL[23]"),
    "por": ("SPSS", rb"(?s).{40}ASCII SPSS PORT FILE"),
    "dta": ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "sas7bdat": ("SAS", rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": ("SAS", rb"HEADER RECORD\*{7}LIB"),
}
# pyreadstat knows display formats by their whole names, and so misses those of another width or layout.
_TIME_FORMATS = {
    "extra_date_formats": r"%-?t?d.*|([AEJS]?DATE|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|MONYY|(WORD|WEEK)DAT[EX])\d*\.?",
    "extra_datetime_formats": r"%-?tc.*|(DATETIME|DATEAMPM|YMDHMS)[\d.]*",
}
_XPORT_RECORD = 80


def format_of(content: bytes) -> str | None:
    """Which of `FORMATS` the content has, if any."""
    return next((kind for kind, (_, start) in FORMATS.items() if re.match(start, content)), None)


def read_statistical(content: bytes, kind: str, source: Source, encoding: str | None) -> Grid:
    """The grid of a file of this kind, with the labels and missing codes that it declares."""
    pyreadstat = import_extra("pyreadstat", "readstat")
    program = FORMATS[kind][0]
    read = getattr(pyreadstat, f"read_{kind}")
    settings: dict[str, Any] = {"output_format": "dict"}
    if encoding and kind != "por":
        settings["encoding"] = encoding
    if kind == "sav":
        settings["user_missing"] = True  # keep the codes, so that a model learns them
    try:
        if kind == "xport" and len(content) % _XPORT_RECORD:
            raise ValueError("it is cut short")
        displays = set(read(io.BytesIO(content), metadataonly=True, **settings)[1].original_variable_types.values())
        for setting, pattern in _TIME_FORMATS.items():
            settings[setting] = [display for display in displays if re.fullmatch(pattern, display or "")]
        values, described = read(io.BytesIO(content), **settings)
        columns = {name: _cells(cells, described.readstat_variable_types[name]) for name, cells in values.items()}
        labels = described.variable_value_labels
        if program == "SAS":
            labels = _catalog_labels(pyreadstat, source, described.variable_to_label)
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f"Cannot open {source_name(source)} as a file of {program}: {str(error).rstrip('.')}. Copy or save the "
            f"file again; or, if its text is not Unicode, name the encoding, as in {option('encoding', 'cp1252')}."
        ) from error
    grid = typed_grid(list(columns), list(columns.values()), source_name(source))
    for position, (name, cells) in enumerate(columns.items()):
        is_text = pa.types.is_large_string(cells.type)
        if not (is_text or pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
            continue
        # Lettered missing values, such as .a, are empty already, though they may have labels.
        own = {code: label for code, label in labels.get(name, {}).items() if isinstance(code, str) == is_text}
        ranges = described.missing_ranges.get(name, ())
        missing = tuple(code for span in ranges for code in codes_between(cells, span["lo"], span["hi"]))
        if own or missing:
            grid.codebooks[position] = Codebook(own, missing, described.variable_measure.get(name) == "ordinal")
    return grid


def _cells(values: Any, stored: str) -> Arrow:
    cells = pa.chunked_array([pa.array(values, from_pandas=True)])
    if stored == "string":
        return text_cells(cells)
    if pa.types.is_null(cells.type):
        return cells.cast(pa.float64())
    if stored == "float" and pa.types.is_floating(cells.type):
        # Stata's usual type has 32 bits. Its 0.1 is to be a CSV file's 0.1, and not 0.10000000149.
        return cells.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    return cells


def _catalog_labels(pyreadstat: ModuleType, source: Source, formats: dict[str, str]) -> dict[str, Any]:
    """Each column's labels, from the catalog that SAS keeps beside a data file, if there is one."""
    if not formats or not isinstance(source, str | os.PathLike) or os.fspath(source) == "-":
        return {}
    path = Path(source).expanduser()
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.is_file():
            labels = pyreadstat.read_sas7bcat(catalog)[1].value_labels
            return {name: labels.get(display, {}) for name, display in formats.items()}
    return {}
