"""A file's cells below its header, before any of them is interpreted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.data.text.column import Arrow
from secateur.errors import InputError
from secateur.files.labelled import Codebook
from secateur.formatting import count, format_number

MAX_COLUMNS = 20_000


@dataclass
class Grid:
    """The header and the columns of one table, with how the file was written.

    Attributes:
        header: Column names as typed.
        columns: One chunked Arrow array each: text, null where empty, or whatever type the file stored.
        first_line: The line or row number of the first row.
        separator: The field separator; None unless the file is delimited text.
        originals: A workbook's cells as Python values, a list a column.
        stored_fractions: The positions of the columns in which the file holds fractions as numbers, not as text.
        bare_na_is_missing: The file quotes its labels and never NA, as R writes it.
        marked_utf8: Text written back needs a byte order mark for the user's spreadsheet to read it.
        rows_are_lines: No cell runs over several lines of the file.
        codebooks: The value labels and missing codes that the file declares, by the column's position.
    """

    header: list[str]
    columns: list[Arrow]
    first_line: int = 1
    separator: str | None = None
    originals: list[Sequence[object]] | None = None
    stored_fractions: Collection[int] = ()
    bare_na_is_missing: bool = False
    marked_utf8: bool = False
    rows_are_lines: bool = True
    codebooks: dict[int, Codebook] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.columns[0])

    @property
    def is_text(self) -> bool:
        """Whether every column is text, as it is in delimited files and workbooks."""
        return self.separator is not None or self.originals is not None

    @property
    def line_word(self) -> str:
        """What the user's editor or spreadsheet counts."""
        return "row" if self.separator is None else "line"

    def line_numbers(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """The line on which each of `rows` starts. The header is row -1."""
        if self.rows_are_lines:
            return self.first_line + rows
        breaks = np.zeros(self.height + 2, np.int64)
        for cells in self.columns:
            breaks[2:] += pc.fill_null(pc.count_substring(cells, "\n"), 0).to_numpy().cumsum()
        return self.first_line + rows + breaks[rows + 1]

    def place(self, row: int) -> str:
        """Where the user finds a row: "line 18" in text, "row 18" elsewhere."""
        return f"{self.line_word} {self.line_numbers(np.array([row]))[0]}"

    def texts(self, row: int) -> list[str]:
        """One row of a text grid, without padding."""
        return [(cells[row].as_py() or "").strip() for cells in self.columns]


def typed_grid(header: list[str], columns: list[Arrow], name: str) -> Grid:
    """The grid of a file whose columns have types."""
    check_width(len(columns))
    if not columns:
        raise InputError(f"{name} has no columns. Export it again.")
    types = enumerate(cells.type for cells in columns)
    fractions = {position for position, held in types if pa.types.is_decimal(held) or pa.types.is_floating(held)}
    return Grid(header, columns, stored_fractions=fractions)


def check_width(width: int) -> None:
    """Refuse a table past `MAX_COLUMNS`."""
    if width > MAX_COLUMNS:
        limit = format_number(MAX_COLUMNS)
        raise InputError(f"The table has {count(width, 'column')}, over the limit of {limit}. Save fewer columns.")


def is_blank(cells: Arrow) -> NDArray[np.bool_]:
    """Which text cells are empty or hold only spaces."""
    return np.asarray(pc.fill_null(pc.utf8_is_space(cells), True))


def blank_rows(columns: list[Arrow], rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Those of `rows` in which nothing is typed in any of `columns`."""
    for cells in columns:
        if len(rows):
            rows = rows[is_blank(take_rows(cells, rows))]
    return rows


def take_rows(cells: Arrow, rows: NDArray[np.int64]) -> Arrow:
    """The cells of some rows, in rising order. An unbroken run of them is not copied."""
    unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return cells.slice(rows[0], len(rows)) if unbroken else cells.take(rows)
