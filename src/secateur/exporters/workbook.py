"""A tree's leaves as a workbook for a pricing team."""

import os
from typing import Any

import pandas as pd

from secateur.files.output import Sheet, write_sheets
from secateur.formatting import plain, typical_decimals
from secateur.measure.tree import Tree
from secateur.present.grades import grades_grid, quantity
from secateur.present.rating import Base, rating_table
from secateur.scoring.grades import Grades
from secateur.scoring.models import tree_in

COUNTS = ("rows", "leaves", "heldout_rows")
SIZES = ("weight", "exposure", "events", "heldout_exposure", "heldout_events", "median")
FIGURES = ("prediction", "fitted", "observed", "lower", "upper", "lowest", "highest", "heldout_observed")
KEY = {
    "from (>=)": "The lowest value that the leaf takes. Empty means no lower limit.",
    "to (<)": "The leaf takes values below this, and not this value itself. Empty means no upper limit.",
    "levels": "The levels that the leaf takes. Empty means all of them.",
    "unseen": "Whether the leaf takes a level that training did not see.",
    "missing": "Whether the leaf takes a missing value: yes, no, or only (it takes no other value). "
    "“by surrogates” means that other columns decide, so use the model itself for such rows.",
    "relativity": "The fitted value over that of all training rows.",
    "observed": "What was seen in the rows that “basis” names, with the interval from “lower” to “upper”.",
}


def to_workbook(
    model: Any,
    path: str | os.PathLike[str],
    base: Base = None,
    *,
    confidence: float = 0.95,
    intervals: str = "simultaneous",
) -> None:
    """Write `rating_table`, any grades, and a key to the columns, as sheets of the .xlsx file `path`.

    Args:
        model: A `Fit`, a `Tree` or a fitted estimator.
        path: The .xlsx file to write.
        base: The base cell of the relativities, as in `rating_table`.
        confidence: As in `Tree.leaves`.
        intervals: As in `Tree.leaves`.
    """
    tree = tree_in(model)
    table = rating_table(tree, base, confidence=confidence, intervals=intervals)
    formats = _number_formats(tree, table)
    sheets = [Sheet("Leaves", table, formats)]
    if tree.grading is not None:
        sheets.append(Sheet("Grades", Grades(tree).table, formats))
    write_sheets([*sheets, Sheet("Key", _key(tree, table), {})], path)


def _number_formats(tree: Tree, table: pd.DataFrame) -> dict[str, str]:
    """Bounds have no format, so that a threshold is never shown rounded."""
    decimals = typical_decimals([value for value in table["fitted"] if value] or [1.0])
    figure = "0.000E+00" if decimals is None else f"#,##0.{'0' * decimals}".removesuffix(".")
    formats = dict.fromkeys(COUNTS, "#,##0") | dict.fromkeys(FIGURES, "0.00%" if tree.classes else figure)
    for name in set(SIZES) & set(table.columns):
        formats[name] = "#,##0" if (table[name].dropna() % 1 == 0).all() else "#,##0.00"
    if tree.classes:
        del formats["prediction"]
    return formats | dict.fromkeys(("relativity", "relativity_to_base"), "0.000")


def _key(tree: Tree, table: pd.DataFrame) -> pd.DataFrame:
    outcome = tree.require_sums()[0]
    fitted = "probability of the class beside it" if tree.classes else quantity(tree, None)
    key = {"model": f"{outcome.wording.tree}.", "fitted": f"The {fitted}.", **KEY}
    if "is_base" in table:
        base = table[table["is_base"]].iloc[0]
        key["relativity_to_base"] = f"The fitted value over that of node {base['node']}: {plain(base['rule'])}."
    if tree.grading is not None:
        grid = grades_grid(Grades(tree))
        key["grade"] = f"{grid.title}. {grid.caption}"
    return pd.DataFrame({"column": list(key), "meaning": list(key.values())})
