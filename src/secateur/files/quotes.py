"""Which line breaks of a CSV file are inside quotes, and whether those quotes were meant."""

import bisect
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.errors import InputError
from secateur.files.grid import Grid

LINE_END = re.compile(rb"\r\n?|\n|\Z")
_HEAD_BYTES = 1 << 16
_REMEDY = 'Remove it, or write it twice inside quotes, as in "TV 32""".'


class Quotes:
    """CSV text whose quotes are all closed. A parser alone would let a stray one swallow the rows below it."""

    def __init__(self, text: bytes, separator: str, first_line: int) -> None:
        self.text = text
        self.separator = separator
        self.first_line = first_line
        mark = rf"\x{ord(separator):02x}"
        edge = rf"{mark}\r\n"
        if separator != " " and f'{separator} "'.encode() in text[:_HEAD_BYTES]:
            self.text = re.sub(rf'(?<![^{edge}]) *("(?:[^"]++|"")*+")'.encode(), rb"\1", text)
        self.multiline = []
        # A cell of one line is quoted, with perhaps more after the quote, or does not start with a quote.
        cell = rf'(?:"(?:[^"\r\n]|"")*"(?:[^"{edge}][^{edge}]*)?|[^"{edge}][^{edge}]*)?'
        # One quick search spares most files the walk from cell to cell.
        if b'"' in text and _holds_pattern(self.text, rf'(^|[\r\n])({cell}{mark})*"([^"\r\n]|"")*([\r\n]|$)'):
            skip = rf'(?:[^"]++|(?<=[^{edge}])"|"(?:[^"\r\n]++|"")*+")*+'
            quoted = rf'(?P<cell>"(?P<inside>(?:[^"]++|"")*+)(?P<closed>"(?= *(?:[{edge}]|\Z)))?)'
            walk = re.finditer(f"{skip}{quoted}?".encode(), self.text)
            self.multiline = [found for found in walk if found["cell"]]
        for found in self.multiline:
            if not found["closed"]:
                line = self.line_at(found.start("cell"))
                raise InputError(f"A quote on line {line} is not closed properly. {_REMEDY}")
        self.bounds = [bound for found in self.multiline for bound in found.span("cell")]

    def line_at(self, offset: int) -> int:
        """The line of the file on which a byte is."""
        above = self.text[:offset]
        return self.first_line + above.count(b"\n") + above.count(b"\r") - above.count(b"\r\n")

    def row_starts(self, start: int, step: int = 0) -> Iterator[int]:
        """`start`, the starts of later rows that are at least `step` bytes apart, and the end of the text."""
        yield start
        while start < len(self.text):
            ends = LINE_END.finditer(self.text, start + step)
            start = next(end.end() for end in ends if bisect.bisect(self.bounds, end.start()) % 2 == 0)
            yield start

    def check_no_rows_inside(self, header: Sequence[str]) -> None:
        """Refuse a cell of several lines that is really rows between two stray quotes."""
        mark = re.escape(self.separator).encode()
        # Two ditto marks enclose the end of one row and the start of another.
        dittos = rb" *(%s.*(%s|[\r\n])|[\r\n].*%s) *" % (mark, mark, mark) if len(header) > 1 else rb"[\r\n].*[\r\n]"
        # Prose has a space after a comma. Rows have none, unless the header is padded too.
        padded = any(name.startswith(" ") for name in header[1:])
        between_cells = re.compile(mark if padded else mark + rb"(?! )")

        def is_like_rows(cell: bytes) -> bool:
            if re.search(rb'""\w', cell):  # only a writer that means its quotes doubles them
                return False
            breaks = len(re.findall(rb"[\r\n]+", cell))
            return breaks * (len(header) - 1) / 2 < len(between_cells.findall(cell)) <= (breaks + 1) * len(header)

        suspects = [found for found in self.multiline if is_like_rows(found["inside"])]
        # A program that wrote many real cells of several lines also quoted the odd one that looks like rows.
        if len(suspects) * 20 < len(self.multiline):
            suspects = []
        suspects += [found for found in self.multiline if re.fullmatch(dittos, found["inside"], re.DOTALL)]
        if suspects:
            start, end = min(found.span("cell") for found in suspects)
            raise InputError(
                f"A quote on line {self.line_at(start)} is closed only on line {self.line_at(end)}, which would join "
                f"those rows into one. {_REMEDY} If it is one cell, save the table as xlsx or Parquet."
            )

    def check_no_ditto_pair(self, grid: Grid, short: NDArray[np.int64]) -> None:
        """Refuse a row that is `short` because two ditto marks side by side read as one quoted separator."""
        for cells in grid.columns:
            if (first := pc.index(pc.utf8_trim(cells.take(short), " "), self.separator).as_py()) >= 0:
                raise InputError(f"A quote on {grid.place(short[first])} stands alone in its cell. {_REMEDY}")


def _holds_pattern(content: bytes, pattern: str) -> bool:
    """Whether bytes hold a regular expression. Arrow searches a large file many times faster than `re`."""
    return bool(pc.match_substring_regex(pa.array([content], pa.large_binary()), pattern)[0].as_py())
