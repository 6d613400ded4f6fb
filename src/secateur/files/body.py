"""Which rows of a grid are data, and not spacing, totals or notes."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.data.cells import parse_number
from secateur.data.text.column import Arrow, TextColumn
from secateur.data.text.kinds import read_columns
from secateur.errors import InputError
from secateur.files.grid import Grid, blank_rows, is_blank
from secateur.notes import Note

_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|total général|合計|合计|итого):?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"```|\(\d+ rows?( affected)?\)|(source|notes?)\s*:.*|# .*", re.IGNORECASE | re.DOTALL)
_RULE = re.compile(r"(?=.*[-=]{2})[-= ]+")
_MOST_FOOTER_ROWS = 20
FEWEST_TERMS = 10
PROBED_ROWS = 30


def data_rows(grid: Grid, keep_footer: bool, known: Collection[str], notes: list[Note]) -> NDArray[np.int64]:
    """The positions of the rows that are data. What is left out goes in `notes`."""
    rows = np.arange(grid.height)
    empty = blank_rows(grid.columns, rows)
    rows = np.delete(rows, empty)
    if inside := int((empty < rows.max(initial=0)).sum()):
        notes.append(Note("empty_rows", rows=inside, place=grid.place(empty[0])))
    # Database tools print a rule below the column names. One dash in each cell is a row of missing values.
    if len(rows) and len(grid.columns) > 1 and _RULE.fullmatch(" ".join(grid.texts(int(rows[0])))):
        notes.append(Note("dashes_row", place=grid.place(rows[0])))
        rows = rows[1:]
    if not keep_footer and (footer := _footer_rows(grid, rows, known)):
        text = next(filter(None, grid.texts(footer[0])))
        notes.append(Note("footer", rows=len(footer), text=text[:40], place=grid.place(footer[0])))
        rows = rows[: -len(footer)]
    if not keep_footer and _ends_in_sums(grid, rows):
        notes.append(Note("sums_row", place=grid.place(rows[-1])))
        rows = rows[:-1]
    return rows


def _footer_rows(grid: Grid, filled: NDArray[np.int64], known: Collection[str]) -> list[int]:
    """The positions of a totals row and of notes below the table, given those of all rows with text.

    A row that starts with one of the `known` labels is data.
    """
    if len(grid.columns) < 2:
        return []
    last = [int(row) for row in filled[-_MOST_FOOTER_ROWS:]]
    footer: list[int] = []
    lone: list[int] = []
    while len(last) > 1:
        row = last.pop()
        texts = grid.texts(row)
        if next(filter(None, texts), "") in known:
            break
        if _is_total(grid, row, texts):
            return [row, *lone, *footer]
        if not texts[0] or any(texts[1:]):
            break
        lone.insert(0, row)
        # A lone first cell is a row of data unless its wording, or a gap above a sentence, shows otherwise.
        if _NOTE.fullmatch(texts[0]) or (row - last[-1] > 1 and " " in texts[0]):
            footer = lone + footer
            lone = []
    return footer


def _is_total(grid: Grid, row: int, texts: list[str]) -> bool:
    position = next((position for position, text in enumerate(texts) if text), 0)
    rest = [text for text in texts[position + 1 :] if text]
    return (
        _TOTAL.fullmatch(texts[position]) is not None
        and not any(re.search(r"[^\W\d_]{2}", text) and not re.search(r"\d", text) for text in rest)
        # A loss can be total, and so can an oil company: a label used above is data.
        and not pc.any(pc.equal(pc.utf8_trim_whitespace(grid.columns[position][:row]), texts[position])).as_py()
    )


def _ends_in_sums(grid: Grid, rows: NDArray[np.int64]) -> bool:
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


def _possible_values(text: str | None) -> list[float]:
    """What a cell's number can be, under either decimal mark."""
    number = parse_number((text or "").strip())
    return [float(digits) for digits in (number.point, number.comma) if digits] if number else []


def _is_sum(text: str, cells: Arrow, rows: NDArray[np.int64]) -> bool:
    """Whether the last number is the sum of enough others, none negative."""
    totals = _possible_values(text)
    # A few rows nearly always show that it is not, without reading the column.
    terms = [min(_possible_values(cell), default=0) for cell in cells.take(rows[:-1][:PROBED_ROWS]).to_pylist()]
    if not totals or min(terms) < 0 or sum(terms) > 1.001 * max(totals):
        return False
    with suppress(InputError):
        numbers = read_columns([TextColumn("", cells.take(rows), str, kind="number")], ())[0].values
        above = numbers[:-1]
        is_plain = (above > 0).sum() >= FEWEST_TERMS and not (above < 0).any()
        return bool(is_plain and np.isclose(np.nansum(above), numbers[-1], rtol=1e-9, atol=0))
    return False
