"""Which rows and columns of a grid are data, and not spacing, totals, notes or row numbers."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.files.grid import Arrow, Grid, is_blank
from secateur.files.options import ReadOptions

_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|sum|summe|gesamt(summe|ergebnis)?|totale|totaal|total général|合計|合计|итого):?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"```|\(\d+ rows?( affected)?\)|(source|notes?)\s*:.*|# .*", re.IGNORECASE | re.DOTALL)
_RULE = re.compile(r"(?=.*[-=]{2})[-= ]+")
_MOST_FOOTER_ROWS = 20


def empty_rows(grid: Grid) -> NDArray[np.int64]:
    """The positions of the rows in which nothing is typed."""
    first, *others = grid.columns
    rows = np.flatnonzero(is_blank(first))
    for cells in others:
        if not len(rows):
            break
        rows = rows[is_blank(cells.take(rows))]
    return rows


def footer_rows(grid: Grid, filled: NDArray[np.int64], known: Collection[str]) -> list[int]:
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
            footer, lone = lone + footer, []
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


def is_row_index(cells: Arrow) -> bool:
    """Whether an unnamed first column is the row names that R and pandas write."""
    return bool(pc.count_distinct(cells).as_py() == len(cells))


def data_rows(grid: Grid, options: ReadOptions, known: Collection[str], notes: list[str]) -> NDArray[np.int64]:
    """The positions of the rows that are data. What is left out goes in `notes`."""
    rows = np.arange(grid.height)
    if len(empty := empty_rows(grid)):
        rows = np.delete(rows, empty)
        if inside := int((empty < rows[-1]).sum()) if len(rows) else 0:
            notes.append(f"Skipped {inside:,} empty row(s), first on {grid.place(int(empty[0]))}.")
    # Database tools print a rule below the column names. One dash in each cell is a row of missing values.
    if len(rows) and len(grid.columns) > 1 and _RULE.fullmatch(" ".join(grid.texts(int(rows[0])))):
        notes.append(f"Skipped {grid.place(int(rows[0]))}, which holds only dashes.")
        rows = rows[1:]
    if not options.keep_footer and (footer := footer_rows(grid, rows, known)):
        text = next(filter(None, grid.texts(footer[0])))
        notes.append(
            f"Left out {len(footer)} row(s) of totals or notes below the table, from {text[:40]!r} "
            f"on {grid.place(footer[0])} (--keep-footer)."
        )
        rows = rows[: -len(footer)]
    return rows
