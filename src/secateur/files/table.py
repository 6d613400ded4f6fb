"""The one reader for CSV, TSV, workbooks and Parquet, packed with gzip or not."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secateur.errors import InputError, check_choice, suggestion
from secateur.files.body import data_rows, is_row_index
from secateur.files.column import Column, Reading, quoted
from secateur.files.formats import read_grid
from secateur.files.grid import Arrow, Grid, is_blank
from secateur.files.header import check_unique, match_names
from secateur.files.kinds import read_columns
from secateur.files.options import ReadOptions
from secateur.files.source import Source, source_name

_FEWEST_TERMS = 10
Levels = Mapping[str, tuple[str, ...]]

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
        rows: For each row of `frame`, its position in `cells`. Empty rows and totals are only in `cells`.
        decimal: The file's decimal mark, "point" or "comma".
        source: Where the table came from.
    """

    frame: pd.DataFrame
    notes: list[str]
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


def read_table(source: Source, *, target: str | None = None, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file as people save it, or say what is ambiguous.

    Args:
        source: A path, "-" for standard input, or an open file. It may be packed with gzip.
        target: A column that the table must have. It locates the header and the sheet.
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
    file = TableFile(source, ReadOptions(**options), [] if target is None else [target])
    if target is not None:
        file.require(target, "the target")
    loaded = file.read()
    file.require_rows(loaded)
    frame = loaded.frame
    frame.index = pd.RangeIndex(len(frame))
    frame.attrs["notes"] = loaded.notes
    return frame


class TableFile:
    """A file whose header has been found, and whose cells have yet to be interpreted.

    Args:
        source: A path, "-" for standard input, or an open file.
        options: The user's overrides.
        names: Columns that the caller expects. They locate the header, which takes their spelling.
    """

    def __init__(self, source: Source, options: ReadOptions, names: Sequence[str] = ()) -> None:
        self.source, self.options, self.expected = source, options, [*names, *options.kinds]
        self.grid = read_grid(source, options, self.expected)
        self.header = match_names(self.grid.header, self.expected)
        self.names = [typed or f"column {position + 1}" for position, typed in enumerate(self.header)]
        for name in options.kinds:
            self.require(name, "for which a kind is given")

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
        levels: Mapping[str, Collection[object]] | None = None,
    ) -> LoadedTable:
        """Interpret `columns`, or all of them. No other column can be refused, and one the file lacks is absent.

        Args:
            columns: The names of the columns to interpret.
            kinds: Column name to one of `KINDS` or `CODE`, from a model or a setting. The user's own kinds win.
            levels: A model's labels by column. They settle whether text such as NA is a label or missing,
                and labels that differ from them only in case take their spelling.
        """
        grid, kinds = self.grid, {**(kinds or {}), **self.options.kinds}
        known = {name: tuple(map(str, labels)) for name, labels in (levels or {}).items()}
        notes = list(grid.notes)
        rows = (
            data_rows(grid, self.options, {x for own in known.values() for x in own}, notes)
            if grid.is_text
            else np.arange(grid.height)
        )
        used = self._positions(set(self.names if columns is None else columns), rows, notes)
        readings = self._interpret(used, rows, kinds, known)
        if grid.is_text and not self.options.keep_footer and (summed := _summed_column(readings)):
            notes.append(
                f"Left out {grid.place(int(rows[-1]))}, a totals row: its {summed!r} is the sum of the rows above "
                "(--keep-footer)."
            )
            rows = rows[:-1]
            readings = self._interpret(used, rows, kinds, known)
        values = {name: reading.values for name, reading in readings.items()}
        frame = pd.DataFrame(
            values, index=pd.Index(grid.line_numbers(rows), name=grid.line_word, copy=False), copy=False
        )
        notes += _column_notes(readings, list_kinds=levels is None)
        decimal = self.options.decimal or _decimal_mark(grid, readings)
        return LoadedTable(frame, notes, rows, decimal, self.source, grid)

    def _positions(self, columns: set[str], rows: NDArray[np.int64], notes: list[str]) -> list[int]:
        """Where `columns` are, but for unnamed ones that hold nothing or row names."""
        grid, used = self.grid, {}
        for position, name in enumerate(self.names):
            if name not in columns:
                continue
            if not self.header[position] and name not in self.expected and grid.is_text:
                cells = _take(grid.columns[position], rows)
                if is_blank(cells).all():
                    continue
                if position == 0 and is_row_index(cells):
                    notes.append("Left out the unnamed first column, which holds row names.")
                    continue
            used[position] = name
        check_unique(used, grid.place(-1) if grid.is_text and grid.rows_are_lines else "in the header")
        return list(used)

    def _interpret(
        self, used: list[int], rows: NDArray[np.int64], kinds: Mapping[str, str], levels: Levels
    ) -> dict[str, Reading]:
        grid = self.grid
        # Parquet's decimals pass through text with a point, whatever mark the user names.
        options = self.options if grid.is_text else dataclasses.replace(self.options, decimal=None)

        def column(position: int) -> Column:
            name = self.names[position]
            return Column(
                name,
                _take(grid.columns[position], rows),
                lambda row: grid.place(int(rows[row])),
                options,
                kind="category" if kinds.get(name) == "ordered" else kinds.get(name),
                usual_decimal=None if grid.separator == ";" else "point",
                bare_na_is_missing=grid.bare_na_is_missing,
                levels=levels.get(name),
                stored_fractions=position in grid.stored_fractions,
            )

        unused = set(range(len(self.names))) - set(used)
        readings = read_columns(list(map(column, used)), map(column, unused))
        return {self.names[position]: reading for position, reading in zip(used, readings, strict=True)}


def _take(cells: Arrow, rows: NDArray[np.int64]) -> Arrow:
    unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return cells.slice(rows[0], len(rows)) if unbroken else cells.take(rows)


def _summed_column(readings: dict[str, Reading]) -> str | None:
    numbers = ((name, reading.values) for name, reading in readings.items() if reading.kind == "number")
    return next((name for name, values in numbers if ends_in_its_sum(values)), None)


def _decimal_mark(grid: Grid, readings: dict[str, Reading]) -> str:
    proven = {reading.proves["decimal"] for reading in readings.values() if "decimal" in reading.proves}
    if len(proven) == 1:
        return proven.pop()
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    return "comma" if grid.separator == ";" else "point"


def _column_notes(readings: dict[str, Reading], *, list_kinds: bool) -> list[str]:
    by_kind, by_note = defaultdict(list), defaultdict(list)
    for name, reading in readings.items():
        by_kind[reading.kind].append(name)
        for note in reading.notes:
            by_note[note].append(name)
    notes = [f"{quoted(names)}: {note}." for note, names in by_note.items()]
    if list_kinds:
        groups = [f"{title}: {quoted(by_kind[kind], 8)}" for kind, title in _KIND_TITLES.items() if by_kind[kind]]
        notes.insert(0, f"{'. '.join(groups)} (--kind).")
    return notes


def ends_in_its_sum(numbers: NDArray[Any]) -> bool:
    """Whether the last number is the sum of enough others, none negative, to rule out chance."""
    above = numbers[:-1]
    if len(above) < _FEWEST_TERMS or not 0 < numbers[-1] < np.inf or (above[:1000] >= numbers[-1]).any():
        return False
    is_plain = (above > 0).sum() >= _FEWEST_TERMS and not (above < 0).any()
    return bool(is_plain and np.isclose(np.nansum(above), numbers[-1], rtol=1e-9, atol=0))
