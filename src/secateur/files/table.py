"""The one reader for CSV, TSV, workbooks, Parquet and the files of statistical programs, packed or not."""

import dataclasses
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.data.schema import MAX_LEVELS, Column
from secateur.data.text.column import Reading, TextColumn, notes_by_column
from secateur.data.text.kinds import read_columns
from secateur.data.text.record import ColumnRecord, FrameRecord, fingerprint
from secateur.errors import InputError, SecateurWarning, check_choice, option, suggestion
from secateur.files.body import data_rows
from secateur.files.grid import Grid, is_blank, take_rows
from secateur.files.header import check_unique, match_names
from secateur.files.labelled import decode
from secateur.files.options import ReadOptions
from secateur.files.parquet import as_text, is_text, read_parquet, read_typed
from secateur.files.r_data import R_START, read_r_data
from secateur.files.readstat import format_of, read_statistical
from secateur.files.source import Source, read_bytes, source_name
from secateur.fitted import Fit
from secateur.formatting import quoted_list
from secateur.notes import Note

_KIND_TITLES = {
    "number": "Numbers",
    "date": "Dates",
    "time": "Times",
    "duration": "Durations",
    "boolean": "True or false",
    "category": "Categories",
    "empty": "Empty",
}


@dataclass
class LoadedTable:
    """A table as it was understood, and as it was typed.

    Attributes:
        frame: The rows of data, interpreted. Its index is each row's line in the file, which messages cite.
        notes: A few lines on what was inferred, each naming the option that overrides it.
        changes: The same, on what was dropped or merged. A fit on `frame` repeats those that concern it.
        rows: For each row of `frame`, its position in `cells`. Empty rows and totals are only in `cells`.
        decimal: The file's decimal mark, "point" or "comma".
        source: Where the table came from.
    """

    frame: pd.DataFrame
    notes: list[str]
    changes: list[str]
    rows: NDArray[np.int64]
    decimal: str
    source: Source
    grid: Grid = field(repr=False)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every row below the header and every column, with names and cells as typed."""
        if self.grid.originals is None:
            columns = [pd.arrays.ArrowExtensionArray(cells) for cells in self.grid.columns]
        else:
            originals = (pd.Series(cells, dtype=object) for cells in self.grid.originals)
            columns = [cells.where(cells != "", None) for cells in originals]
        return pd.DataFrame(dict(enumerate(columns))).set_axis(self.grid.header, axis="columns")


def read_table(source: Source, *, target: str | None = None, model: Any = None, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet, SPSS, Stata, SAS or R file as people save it, or say what is ambiguous.

    A tree that is fitted on the frame remembers how its columns were read. Anything dropped or merged brings a warning.

    Args:
        source: A path, "-" for standard input, or an open file. It may be packed with gzip, bzip2 or xz.
        target: A column that the table must have. It locates the header and the sheet.
        model: A fit, a tree or a fitted estimator. Its columns are read as they were in training.
        options: Overrides for what is inferred: sheet, separator, encoding, header_line, decimal,
            date_order, first_year, percent, label_case, missing, not_missing, kinds and keep_footer.
            See `ReadOptions`.

    Returns:
        A pandas frame. `frame.attrs["notes"]` lists what was inferred.

    Example:
        claims = read_table("claims.xlsx", target="fraud", kinds={"branch": "category"})
    """
    for name in options:
        check_choice("An option of read_table", name, (field.name for field in dataclasses.fields(ReadOptions)))
    known = () if model is None else Fit.of(model).path.maximal.columns
    names = [column.name for column in known] + ([] if target is None else [target])
    file = TableFile(source, ReadOptions(**options), names)
    if target is not None:
        file.require(target, "the target")
    loaded = file.read(known=known)
    file.require_rows(loaded)
    if loaded.changes:
        warnings.warn(f"In reading {source_name(source)}: {' '.join(loaded.changes)}", SecateurWarning, stacklevel=2)
    frame = loaded.frame
    frame.index = pd.RangeIndex(len(frame))
    frame.attrs["notes"] = [*loaded.changes, *loaded.notes]
    return frame


class TableFile:
    """A file whose header has been found, and whose cells have yet to be interpreted.

    Args:
        source: A path, "-" for standard input, or an open file.
        options: The user's overrides.
        names: Columns that the caller expects. They locate the header, which takes their spelling.
    """

    def __init__(self, source: Source, options: ReadOptions, names: Sequence[str] = ()) -> None:
        self.source = source
        self.options = options
        self.expected = [*names, *options.kinds]
        self.grid = read_grid(source, options, self.expected)
        self.header = match_names(self.grid.header, self.expected)
        self.names = [typed or f"column {position + 1}" for position, typed in enumerate(self.header)]
        for name in options.kinds:
            self.require(name, "for which a kind is given")

    @property
    def flat_names(self) -> list[str]:
        """The names that belong to one column each, with one value a row, and so can always be read."""
        counts = Counter(self.names)
        columns = zip(self.names, self.grid.columns, strict=True)
        return [name for name, cells in columns if counts[name] == 1 and not pa.types.is_nested(cells.type)]

    def require(self, name: str, purpose: str) -> None:
        """Refuse a name that no column has, and offer the nearest."""
        if name not in self.names:
            raise InputError(
                f"There is no column {name!r} ({purpose}) in {source_name(self.source)}. {suggestion(name, self.names)}"
            )

    def require_rows(self, loaded: LoadedTable) -> None:
        """Refuse a header with nothing below it."""
        if not len(loaded.rows):
            raise InputError(f"{source_name(self.source)} has column names but no rows. Export it again.")

    def read(
        self,
        columns: Collection[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        known: Iterable[Column] = (),
    ) -> LoadedTable:
        """Interpret `columns`, or all of them. No other column can be refused, and one the file lacks is absent.

        Args:
            columns: The names of the columns to interpret.
            kinds: Column name to one of `KINDS` or `CODE`, from a setting. The user's own kinds win.
            known: A model's columns, which are read as they were in training.
        """
        grid = self.grid
        trained = {column.name: column for column in known}
        kinds = {**{name: column.kind for name, column in trained.items()}, **(kinds or {}), **self.options.kinds}
        dropped: list[Note] = []
        rows = np.arange(grid.height)
        if grid.is_text:
            labels = {str(level) for column in trained.values() for level in column.levels}
            rows = data_rows(grid, self.options.keep_footer, labels, dropped)
        used = self._positions(set(self.names if columns is None else columns), rows, dropped)
        readings = self._interpret(used, rows, kinds, trained)
        values = {name: reading.values for name, reading in readings.items()}
        index = pd.Index(grid.line_numbers(rows), name=grid.line_word, copy=False)
        frame = pd.DataFrame(values, index=index, copy=False)
        records = {name: _record(reading, trained.get(name)) for name, reading in readings.items()}
        frame.attrs = FrameRecord(records, tuple(dropped)).to_attrs()
        notes = [*grid.notes, *([] if trained else [_list_kinds(readings)])]
        notes += map(str, notes_by_column({name: reading.notes for name, reading in readings.items()}))
        changes = dropped + notes_by_column({name: reading.changes for name, reading in readings.items()})
        decimal = self.options.decimal or _decimal_mark(grid, readings)
        return LoadedTable(frame, notes, list(map(str, changes)), rows, decimal, self.source, grid)

    def _positions(self, columns: set[str], rows: NDArray[np.int64], notes: list[Note]) -> list[int]:
        """Where `columns` are, but for unnamed ones that hold nothing, or the row names that R and pandas write."""
        grid = self.grid
        used = {}
        for position, name in enumerate(self.names):
            if name not in columns:
                continue
            if not self.header[position] and name not in self.expected and grid.is_text:
                cells = take_rows(grid.columns[position], rows)
                if is_blank(cells).all():
                    continue
                if position == 0 and pc.count_distinct(cells).as_py() == len(cells):
                    notes.append(Note("row_names"))
                    continue
            used[position] = name
        check_unique(used, grid.place(-1) if grid.is_text and grid.rows_are_lines else "in the header")
        return list(used)

    def _interpret(
        self, used: list[int], rows: NDArray[np.int64], kinds: Mapping[str, str], trained: Mapping[str, Column]
    ) -> dict[str, Reading]:
        grid = self.grid

        def column(position: int) -> TextColumn:
            name = self.names[position]
            known = trained.get(name)
            return TextColumn(
                name,
                take_rows(grid.columns[position], rows),
                lambda row: grid.place(int(rows[row])),
                self.options,
                kind="category" if kinds.get(name) == "ordered" else kinds.get(name),
                trained=known.conventions if known else None,
                levels=known.levels if known else (),
                usual_decimal=None if grid.separator == ";" else "point",
                bare_na_is_missing=grid.bare_na_is_missing,
                stored_fractions=position in grid.stored_fractions,
            )

        decoded = {place: decode(column(place), book) for place, book in grid.codebooks.items() if place in used}
        columns = [decoded[position].column if position in decoded else column(position) for position in used]
        readings = {x.name: reading for x in columns if (reading := read_typed(x))}
        texts = [dataclasses.replace(x, cells=as_text(x)) for x in columns if x.name not in readings]
        unused = [position for position, cells in enumerate(grid.columns) if position not in used and is_text(cells)]
        readings |= zip([x.name for x in texts], read_columns(texts, map(column, unused)), strict=True)
        for coded in decoded.values():
            coded.add_to(readings[coded.column.name])
        return {x.name: readings[x.name] for x in columns}


def read_grid(source: Source, options: ReadOptions, names: Sequence[str]) -> Grid:
    """Tell the format by the content, which standard input has and a wrong suffix does not spoil."""
    content = read_bytes(source)
    name = source_name(source)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from secateur.files.workbook import read_workbook

        return read_workbook(content, name, options, names)
    if R_START.match(content):
        return read_r_data(content, name, options, names)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out {option('sheet')}.")
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:1000]):
        return read_parquet(content, name)
    if kind := format_of(content):
        return read_statistical(content, kind, source, options.encoding)
    from secateur.files.delimited import read_delimited

    return read_delimited(content, name, options, names)


def _record(reading: Reading, known: Column | None) -> ColumnRecord:
    conventions = reading.conventions
    if len(conventions.spellings) > MAX_LEVELS:  # such a column cannot be a predictor
        conventions = conventions._replace(spellings=())
    read_for = fingerprint(known.conventions if known else None)
    return ColumnRecord(conventions, tuple(reading.assumes), tuple(reading.changes), read_for)


def _decimal_mark(grid: Grid, readings: dict[str, Reading]) -> str:
    proven = {reading.proves["decimal"] for reading in readings.values() if "decimal" in reading.proves}
    if len(proven) == 1:
        return proven.pop()
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    return "comma" if grid.separator == ";" else "point"


def _list_kinds(readings: dict[str, Reading]) -> str:
    names = {title: [name for name, x in readings.items() if x.kind == kind] for kind, title in _KIND_TITLES.items()}
    listed = ". ".join(f"{title}: {quoted_list(own, 8)}" for title, own in names.items() if own)
    return f"{listed} ({option('kinds')})."
