"""Telling the columns that identify rows from those that describe them."""

import numpy as np
import pandas as pd

from secateur.data.schema import MANY_LEVELS
from secateur.data.table import Table
from secateur.kernels.jit import Ints

IDENTIFIER_SHARE = 0.9
ROW_NUMBER_NAMES = {"", "unnamed: 0", "rownames", "row.names", "index", "id", "row_id", "row"}


def is_identifier(table: Table, name: str, rows: Ints | None) -> bool:
    """Whether a column has a different value in almost every one of `rows`."""
    values = table.values(name)
    used = values.data if rows is None else values.data[rows]
    if values.kind == "category" and values.labels and isinstance(values.labels[0], str):
        present = used[used >= 0]
        return len(pd.unique(present)) > max(MANY_LEVELS, IDENTIFIER_SHARE * len(present))
    if values.kind != "number" or name.strip().casefold() not in ROW_NUMBER_NAMES:
        return False
    return len(used) > MANY_LEVELS and bool((used == np.floor(used)).all()) and len(pd.unique(used)) == len(used)


def identifier_note(name: str) -> str:
    """Why an identifier is not among the features."""
    return (
        f"Left out {name!r}: it has a different value in almost every row, so it is an identifier. "
        "Name it among the features to use it."
    )
