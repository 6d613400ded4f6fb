"""Write tables and predictions as CSV, TSV, Parquet or xlsx."""

import codecs
import datetime
import gzip
import io
import itertools
import math
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.text.column import Arrow
from secateur.errors import InputError
from secateur.files.atomic import Inputs, PathLike, check_output, replacing
from secateur.formatting import count

if TYPE_CHECKING:
    from secateur.files.table import LoadedTable

_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".parquet": "parquet", ".xlsx": "xlsx"}
_SHEET_ROWS = 1_048_575  # below the header
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_ROWS_A_BLOCK = 100_000
_HARMLESS = r"^([-+]?(\d*[.,]?\d+([eE][-+]?\d+)?%?|inf)|[-+])$"


class Sheet(NamedTuple):
    """A table in a workbook. With number `formats`, by column, it is laid out for reading."""

    name: str | None
    frame: pd.DataFrame
    formats: Mapping[str, str] | None = None


def write_sheets(sheets: list[Sheet], path: PathLike) -> None:
    """Write a workbook of several tables."""
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"The name {path} does not suit a workbook. End it with .xlsx.")
    with replacing(path) as temporary:
        _write_workbook(sheets, temporary)


def check_table_output(path: PathLike, inputs: Inputs = ()) -> None:
    """Refuse a path that `write_table` would refuse, so that a command can fail before its work."""
    _format(path)
    check_output(path, inputs)


def write_table(frame: pd.DataFrame, path: PathLike, *, inputs: Inputs = ()) -> None:
    """Write a frame, without its index, in the format of the suffix; "-" is CSV on standard output.

    Text stays text: in CSV, a label that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    _write(frame.rename(columns=str), path, inputs)


def write_predictions(
    loaded: "LoadedTable", new_columns: Mapping[str, Any], path: PathLike, *, inputs: Inputs = ()
) -> list[str]:
    """Write every row of `loaded` as it was typed, followed by `new_columns`, and return notes for the user.

    Each new column has a value for each row of `loaded.frame`; empty rows and totals get empty cells.
    A name that the input already has is given a number, as in prediction_2.
    """
    table = loaded.cells.copy(deep=False)
    notes = []
    taken = {name.strip().casefold() for name in table.columns}
    for name, values in new_columns.items():
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        free = next(x for x in itertools.chain([name], numbered) if x.casefold() not in taken)
        if free != name:
            notes.append(f"The input already has a column {name!r}, so the new one is {free!r}.")
        taken.add(free.casefold())
        # Nullable types keep whole numbers whole when some rows have no prediction.
        column = pd.Series(values).set_axis(loaded.rows)
        if len(column) < len(table) and column.dtype.kind in "iub":
            column = column.convert_dtypes()
        table[free] = column.reindex(table.index)
    source = loaded.source if isinstance(loaded.source, str | os.PathLike) else None
    _write(table, path, [*inputs, source], loaded)
    return notes


def _format(path: PathLike) -> str:
    name = os.fspath(path).lower()
    kind = _FORMATS.get(Path(name.removesuffix(".gz")).suffix)
    if kind is None or (name.endswith(".gz") and kind in ("parquet", "xlsx")):
        raise InputError(f"Cannot tell the format of {path}. End it with .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    return kind


def _write(frame: pd.DataFrame, path: PathLike, inputs: Inputs, loaded: "LoadedTable | None" = None) -> None:
    kind = _format(path)
    if os.fspath(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_text_blocks(frame, kind, loaded))
        sys.stdout.buffer.flush()
        return
    with replacing(path, inputs=inputs) as temporary:
        if kind == "parquet":
            from pyarrow import parquet

            columns = [_as_arrow(column) for _, column in frame.items()]
            parquet.write_table(pa.Table.from_arrays(columns, names=list(frame.columns)), temporary)
        elif kind == "xlsx":
            _write_workbook([Sheet(None, frame if loaded is None else _with_values(frame, loaded))], temporary)
        else:
            is_packed = os.fspath(path).lower().endswith(".gz")
            with temporary.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) if is_packed else file as out:
                if loaded and loaded.grid.marked_utf8:
                    out.write(codecs.BOM_UTF8)
                out.writelines(_text_blocks(frame, kind, loaded))


def _as_arrow(column: pd.Series) -> Arrow:
    try:
        return pa.chunked_array(pa.Table.from_pandas(column.to_frame("cells"), preserve_index=False)["cells"])
    except (pa.ArrowException, OverflowError):
        return pa.chunked_array([pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)])


def _text_blocks(frame: pd.DataFrame, kind: str, loaded: "LoadedTable | None") -> Iterator[bytes]:
    grid = loaded.grid if loaded else None
    separator = "\t" if kind == "tsv" else (grid and grid.separator) or ","
    # Cells of a text file go back as they came. A workbook's text was never a formula, and must not become one.
    verbatim = len(grid.header) if grid and grid.separator else 0
    comma = bool(verbatim and loaded and loaded.decimal == "comma")
    typed = grid.columns[:verbatim] if grid else []
    names, columns = [], []
    for position, (name, column) in enumerate(frame.items()):
        from_text_grid = grid and position < len(grid.header) and (verbatim or grid.originals is not None)
        cells = grid.columns[position] if grid and from_text_grid else _as_text(column, comma)
        title = pa.chunked_array([[name]])
        names.append(title if position < verbatim else _neutralised(title, []))
        columns.append(cells if position < verbatim else _neutralised(cells, typed))
    yield _joined(names, separator)
    for start in range(0, len(frame), _ROWS_A_BLOCK):
        yield _joined([cells.slice(start, _ROWS_A_BLOCK) for cells in columns], separator)


def _as_text(column: pd.Series, decimal_comma: bool) -> Arrow:
    cells = _as_arrow(column)
    if pa.types.is_floating(cells.type):
        text = pc.if_else(pc.is_nan(cells), None, pc.cast(cells, pa.string()))
        return pc.replace_substring(text, ".", ",") if decimal_comma else text
    if pa.types.is_integer(cells.type) or pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return cells.cast(pa.string())
    return _as_arrow(column.astype(str).astype(object).where(column.notna(), None)).cast(pa.string())


def _neutralised(cells: Arrow, typed: list[Arrow]) -> Arrow:
    """The cells with an apostrophe before a formula, unless the columns that go back as `typed` hold it anyway."""
    runs = pc.match_substring_regex(cells, r"^\s*[-=+@]|^[\t\r]")
    risky = pc.unique(cells.filter(runs))
    risky = risky.filter(pc.invert(pc.match_substring_regex(risky, _HARMLESS)))
    for column in typed:
        if len(risky):
            risky = risky.filter(pc.invert(pc.is_in(risky, pc.utf8_trim_whitespace(pc.unique(column)))))
    if not len(risky):
        return cells
    return pc.if_else(pc.is_in(cells, risky), pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _joined(columns: list[Arrow], separator: str) -> bytes:
    """Lines of CSV, with quotes only where they are needed; Arrow's own writer quotes all text."""
    fields = []
    for cells in columns:
        cells = pc.fill_null(cells.cast(pa.string()), "")
        needs_quotes = pc.match_substring_regex(cells, rf'["\r\n\x{ord(separator):02x}]')
        if pc.any(needs_quotes).as_py():
            in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
            cells = pc.if_else(needs_quotes, in_quotes, cells)
        fields.append(cells)
    return ("\n".join(pc.binary_join_element_wise(*fields, separator).to_pylist()) + "\n").encode()


def _with_values(table: pd.DataFrame, loaded: "LoadedTable") -> pd.DataFrame:
    """The table with a text file's plain numbers as numbers, where a sheet will show them as typed."""
    if loaded.grid.separator is None or loaded.decimal == "comma":
        return table
    table = table.copy(deep=False)
    for position, cells in enumerate(loaded.grid.columns):
        plain = pc.match_substring_regex(cells, r"^-?(0|[1-9]\d*)(\.\d+)?$")
        if pc.all(pc.and_(plain, pc.less_equal(pc.utf8_length(cells), 15))).as_py():
            table.isetitem(position, pc.cast(cells, pa.float64()).to_numpy())
    return table


def _check_size(frame: pd.DataFrame) -> None:
    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {count(_SHEET_ROWS, 'row')} and {count(_SHEET_COLUMNS, 'column')}, and this table has "
            f"{count(len(frame), 'row')} and {count(frame.shape[1], 'column')}. Write it as .csv or .parquet."
        )


def _write_workbook(sheets: list[Sheet], path: Path) -> None:
    import xlsxwriter

    for sheet in sheets:
        _check_size(sheet.frame)
    # The archive is packed in memory: one left half written on a full disk fails again when it is collected.
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="secateur-", ignore_cleanup_errors=True) as scratch:
        try:
            with xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch}) as workbook:
                for sheet in sheets:
                    _write_sheet(sheet, workbook)
        except (OSError, xlsxwriter.exceptions.FileCreateError) as error:
            raise InputError(
                f"Cannot build the workbook in {Path(scratch).parent}: {error}. "
                "Free some space there, or write the table as .csv or .parquet."
            ) from None
    path.write_bytes(packed.getbuffer())


def _write_sheet(table: Sheet, workbook: Any) -> None:
    frame = table.frame
    sheet = workbook.add_worksheet(table.name)
    sheet.freeze_panes(1, 0)
    formats = {kind: workbook.add_format({"num_format": pattern}) for kind, pattern in _TIME_FORMATS.items()}
    bold = workbook.add_format({"bold": True})
    for position, name in enumerate(frame.columns):
        sheet.set_column(position, position, min(max(len(name) + 2, 19), 50))
        sheet.write_string(0, position, name, bold)
    if table.formats is not None:
        _lay_out(sheet, frame, {name: workbook.add_format({"num_format": x}) for name, x in table.formats.items()})
    for row, cells in enumerate(frame.astype(object).where(frame.notna(), None).to_numpy(), 1):
        for position, cell in enumerate(cells):
            if cell is not None:
                _write_cell(sheet, row, position, cell, formats)


def _lay_out(sheet: Any, frame: pd.DataFrame, formats: dict[str, Any]) -> None:
    """Give each column a filter, its number format and a width that suits it, and keep the first in view."""
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
    for position, (name, column) in enumerate(frame.items()):
        cells = column.dropna().tolist()
        # A formatted figure has few decimals, and a comma for each thousand.
        lengths = [len(f"{x:,.4f}" if name in formats and isinstance(x, float) else str(x)) for x in cells]
        width = max([len(str(name)) + 2, *lengths]) + 2
        widest = 160 if position == frame.shape[1] - 1 else 50
        sheet.set_column(position, position, min(width, widest), formats.get(str(name)))


def _write_cell(sheet: Any, row: int, position: int, cell: Any, formats: dict[Any, Any]) -> None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, bool):
        sheet.write_boolean(row, position, cell)
    elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write_number(row, position, cell)
    elif isinstance(cell, tuple(formats)) and not getattr(cell, "tzinfo", None) and getattr(cell, "year", 1900) >= 1900:
        sheet.write_datetime(row, position, cell, next(formats[kind] for kind in formats if isinstance(cell, kind)))
    elif len(text := str(cell)) > _CELL_CHARACTERS:
        raise InputError(
            f"Row {row + 1} has a text longer than the {count(_CELL_CHARACTERS, 'character')} that a sheet's cell "
            "holds. Write the table as .csv or .parquet."
        )
    else:
        sheet.write_string(row, position, text)
