"""Telling a last row of totals that has no label to say so."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from secateur.data.cells import parse_number
from secateur.data.text.column import TextColumn
from secateur.data.text.kinds import read_columns
from secateur.errors import InputError
from secateur.files.grid import Arrow, Grid, is_blank

FEWEST_TERMS = 10
PROBED_ROWS = 30


def ends_in_sums(grid: Grid, rows: NDArray[np.int64]) -> bool:
    """Whether the last of `rows` is a row of totals.

    One matching sum can be chance, as when ten rows of 1 come before a 10. So either the row holds two or more sums
    and nothing else, or it holds one and is blank in most of the other columns that the rows above fill.
    """
    if len(rows) <= FEWEST_TERMS:
        return False
    last = list(zip(grid.texts(int(rows[-1])), grid.columns, strict=True))
    sums = sum(_is_sum(text, cells, rows) for text, cells in last)
    if not sums:
        return False
    others = sum(bool(text) for text, _ in last) - sums
    blanks = sum(not text and not is_blank(cells.take(rows[:-1])).any() for text, cells in last)
    return blanks > others or (sums > 1 and not others)


def _size(text: str | None) -> float | None:
    """The least that a cell's number can be, whichever its decimal mark."""
    number = parse_number((text or "").strip())
    return number and min(float(digits) for digits in (number.point, number.comma) if digits)


def _is_sum(text: str, cells: Arrow, rows: NDArray[np.int64]) -> bool:
    """Whether the last number is the sum of enough others, none negative."""
    total = parse_number(text)
    if total is None:
        return False
    # A few rows nearly always show that it is not, without reading the column.
    sizes = map(_size, cells.take(rows[:-1][:PROBED_ROWS]).to_pylist())
    if sum(filter(None, sizes)) > 1.001 * max(float(digits) for digits in (total.point, total.comma) if digits):
        return False
    with suppress(InputError):
        numbers = read_columns([TextColumn("", cells.take(rows), str, kind="number")], ())[0].values
        above = numbers[:-1]
        is_plain = (above > 0).sum() >= FEWEST_TERMS and not (above < 0).any()
        return bool(is_plain and np.isclose(np.nansum(above), numbers[-1], rtol=1e-9, atol=0))
    return False
