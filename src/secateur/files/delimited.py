"""CSV and TSV: from bytes to a grid of text cells. Arrow splits every row."""

import codecs
import itertools
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import chardet
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from secateur.data.text.column import Arrow
from secateur.errors import InputError, option
from secateur.files.grid import Grid, blank_rows, check_width
from secateur.files.header import HEAD_ROWS, find_header, find_separator
from secateur.files.options import SEPARATOR_NAMES, ReadOptions
from secateur.files.quotes import LINE_END, Quotes
from secateur.formatting import count

# Single-byte code pages cannot be told apart: left to choose among them all, a detector misreads Genève.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_PIECE_BYTES = 4 << 20
_LONGEST_ROW = 64 << 20


def read_delimited(content: bytes, name: str, options: ReadOptions, names: Sequence[str]) -> Grid:
    """The grid of a delimited text file."""
    text, encoding = _as_utf8(content, name, options.encoding)
    skipped = (options.header_line or 1) - 1
    ends = [0, *(end.end() for end in itertools.islice(LINE_END.finditer(text), skipped + HEAD_ROWS))]
    lines = [text[start:end].decode() for start, end in itertools.pairwise(ends)]
    if not "".join(lines[skipped:]).strip():
        raise InputError(f"{name} is empty{f' from line {skipped + 1} on' if skipped else ''}. Export it again.")
    declared = re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0])
    skipped = max(skipped, bool(declared))
    separator = options.separator or (declared[1] if declared else find_separator(lines[skipped:], names))
    quotes = Quotes(text[ends[skipped] :], separator, first_line=skipped + 1)

    starts = list(itertools.islice(quotes.row_starts(0), HEAD_ROWS + 1))
    rows = _head(quotes, starts[-1], name)
    index = find_header(rows, names, options, lambda row: f"line {quotes.line_at(starts[row])}")
    header_line = quotes.line_at(starts[index])
    quotes.check_no_rows_inside(rows[index])

    body = starts[index + 1]
    grid = Grid(rows[index], [], first_line=quotes.line_at(body), separator=separator)
    grid.marked_utf8 = encoding not in ("ascii", "utf-8") or content.startswith(codecs.BOM_UTF8)
    grid.bare_na_is_missing = lines[header_line - 1].startswith('"') and b'"NA"' not in text
    grid.rows_are_lines = all(bound <= body for bound in quotes.bounds)
    if not encoding.startswith(("ascii", "utf-8")) and not options.encoding:
        grid.notes.append(f"Read as {encoding} text ({option('encoding')}).")
    if separator != "," and not options.separator:
        word = {character: word for word, character in SEPARATOR_NAMES.items()}.get(separator, separator)
        grid.notes.append(f"The separator is {word} ({option('separator')}).")
    if header_line > 1 and not options.header_line:
        grid.notes.append(f"The column names are on line {header_line} ({option('header_line')}).")
    _read_body(grid, quotes, body)
    return grid


def _as_utf8(content: bytes, name: str, given: str | None) -> tuple[bytes, str]:
    """The content as UTF-8 without a byte order mark, and the encoding that it had."""
    content = content.removesuffix(b"\x1a")  # the end-of-file mark of DOS
    found = given or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(
            f"{name} is not a workbook, Parquet or plain text, nor from SPSS, Stata, SAS or R. Save it as CSV UTF-8. "
            f"If it is text with many control characters, name its encoding, as in {option('encoding', 'utf-8')}."
        )
    try:
        text = content.decode(found).removeprefix("\ufeff")
    except UnicodeError as error:
        remedy = f"Save it as CSV UTF-8, or name its encoding, as in {option('encoding', 'cp1251')}."
        raise InputError(f"{name} is not {found} text: {error}. {remedy}") from error
    return text.encode(), codecs.lookup(found).name


def _head(quotes: Quotes, end: int, name: str) -> list[list[str]]:
    """The first rows, each with as many cells as it was typed with."""
    table, lengths = _split(quotes.text[:end], quotes.separator, width=1)
    cells = zip(*(column.to_pylist() for column in table.columns), strict=True)
    rows = [[cell or "" for cell in row[:length]] for row, length in zip(cells, lengths, strict=True)]
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{name} has no column names. Export it again.")
    return rows


def _read_body(grid: Grid, quotes: Quotes, start: int) -> None:
    """Give the grid its columns. A row may end early, or go on with empty cells."""
    width = len(grid.header)
    cuts = list(quotes.row_starts(start, step=_PIECE_BYTES))
    pieces = [memoryview(quotes.text)[begin:end] for begin, end in itertools.pairwise(cuts)] or [memoryview(b"")]
    # The threads are ours because Arrow, with its own, cannot say where a row of another length was.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        parts = list(pool.map(partial(_split, separator=quotes.separator, width=width), pieces))
    columns = pa.concat_tables([table for table, _ in parts], promote_options="default").columns
    lengths = np.concatenate([lengths for _, lengths in parts])
    grid.columns = columns[:width]
    if len(long := _with_text(columns[width:], lengths > width)):
        raise InputError(
            f"{grid.place(long[0]).capitalize()} has {count(lengths[long[0]], 'cell')}, "
            f"but the header has {count(width, 'name')}. "
            f"Put quotes around a value that holds {grid.separator!r}, or name every column. If the layout was "
            f"misread, give {option('separator', 'semicolon')} or {option('header_line', 2)} as fits."
        )
    if len(short := _with_text(grid.columns, lengths < width)):
        quotes.check_no_ditto_pair(grid, short)
        grid.notes.append(f"The last cells are missing in {count(len(short), 'row')}, first on {grid.place(short[0])}.")


def _with_text(columns: list[Arrow], among: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The positions of the marked rows that have text in one of `columns`."""
    rows = np.flatnonzero(among)
    return np.setdiff1d(rows, blank_rows(columns, rows), assume_unique=True)


def _split(text: bytes | memoryview, separator: str, width: int) -> tuple[Arrow, NDArray[np.int64]]:
    """Whole rows as a table of `width` columns or as many as the longest has, and each row's number of cells."""
    table, uneven = _parse(text, separator, width)
    lengths = np.full(len(table) + len(uneven), width)
    if not uneven:
        return table, lengths
    # Arrow sets aside a row of another length. Filled out with empty cells, it goes back in its place.
    places = np.array([row.number - 1 for row in uneven])
    lengths[places] = [row.actual_columns for row in uneven]
    widest = max(width, int(lengths.max()))
    check_width(widest)
    filled_out = "".join(row.text + separator * (widest - row.actual_columns) + "\n" for row in uneven)
    table = pa.concat_tables([table, _parse(filled_out.encode(), separator, widest)[0]], promote_options="default")
    return table.take(np.argsort(np.concatenate([np.flatnonzero(lengths == width), places]))), lengths


def _parse(text: bytes | memoryview, separator: str, width: int) -> tuple[Arrow, list[Arrow]]:
    """The rows that have `width` cells, and Arrow's record of each other row."""
    schema = pa.schema([(str(position), pa.string()) for position in range(width)])
    uneven: list[Arrow] = []
    if not len(text):
        return schema.empty_table(), uneven

    def set_aside(row: Arrow) -> str:
        uneven.append(row)
        return "skip"

    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=schema.names, block_size=_LONGEST_ROW, use_threads=False),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside),
            csv.ConvertOptions(column_types=schema, check_utf8=False, null_values=[""], strings_can_be_null=True),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"The file is not a table: {error}. Save it as CSV again.") from error
    return table, uneven
