"""Learning a schema from the table that a tree is grown on."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from secateur.data.cells import UNSEEN, Conventions
from secateur.data.encode import recode
from secateur.data.schema import MAX_LEVELS, Column, Label, Schema, find_labels
from secateur.data.table import Table, Values
from secateur.data.text.column import PROBED_ROWS
from secateur.errors import InputError
from secateur.formatting import count, format_number
from secateur.kernels.columns import mark_codes
from secateur.kernels.jit import Floats, Ints


def learn_levels(values: Values, rows: Ints | None) -> tuple[tuple[Label, ...], Floats]:
    """The labels that occur in `rows`, sorted unless they came in an order, and every row's place among them."""
    assert values.labels is not None
    labels = values.labels
    occurs = np.zeros(len(labels) + 1, bool)
    mark_codes(values.data if rows is None else values.data[rows], occurs)
    kept = np.flatnonzero(occurs[:-1]).tolist()
    if values.kind != "ordered":
        kept.sort(key=labels.__getitem__)
    places = np.full(len(labels), np.nan)
    places[kept] = np.arange(len(kept))
    return tuple(labels[index] for index in kept), recode(values, places)


def learn_schema(
    table: Table, names: Iterable[str], categorical: Sequence[str], rows: Ints | None
) -> tuple[Schema, list[Floats]]:
    """The schema of these columns, and their values."""
    schema, encoded = [], []
    for name in names:
        values = table.values(name, as_labels=name in categorical)
        levels: tuple[Label, ...] = ()
        if values.labels is None:
            data = np.asarray(values.data, np.float64)
        elif values.kind == "category" or name in categorical:
            values = values._replace(kind="category")
            levels, data = learn_levels(values, rows)
        else:
            levels = tuple(values.labels or ())
            data = recode(values, range(len(levels)))
        check_levels(name, len(levels))
        schema.append(Column(name, values.kind, levels, values.utc, learn_conventions(table, name, levels, data)))
        encoded.append(data)
    return tuple(schema), encoded


def learn_column(table: Table, name: str, as_labels: bool) -> Column:
    """How one column was written, whatever its job."""
    values = table.values(name, as_labels)
    levels, data = ((), np.asarray(values.data, np.float64)) if values.labels is None else learn_levels(values, None)
    kind = "category" if levels else "number"
    return Column(name, kind, levels, conventions=learn_conventions(table, name, levels, data))


def learn_conventions(table: Table, name: str, levels: tuple[Label, ...], data: Floats) -> Conventions:
    """How a column was written, with only the spellings that its `levels` need, and what its values show."""
    conventions = table.column_record(name).conventions
    spellings = conventions.spellings
    if spellings:
        kept = set(levels)
        spellings = tuple(pair for pair in spellings if pair[1] in kept and pair[0] not in kept)
    # The first rows nearly always settle it.
    fractions = not levels and not any((np.abs(part) > 1).any() for part in (data[:PROBED_ROWS], data))
    whole = not levels and not any((np.floor(part) < part).any() for part in (data[:PROBED_ROWS], data))
    complete = not np.isnan(data).any()
    return conventions._replace(spellings=spellings, fractions=fractions, complete=complete, whole=whole)


def in_order(data: object, name: str, order: Sequence[str]) -> pd.Categorical:
    """A column as an ordered category. Labels are matched without regard to case or padding, and none may be left."""
    values = Table(data).values(name, as_labels=True)
    places = tuple(label.strip() for label in order)
    labels = values.labels or []
    found = find_labels(labels, places)
    if UNSEEN in found or len(set(places)) < len(places):
        problem = f"leaves out {labels[found.index(UNSEEN)]!r}" if UNSEEN in found else "repeats a label"
        raise InputError(f"The order given for {name!r} {problem}. List each of its labels once, lowest first.")
    codes = np.nan_to_num(recode(values, found) if labels else values.data, nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, places, ordered=True)


def check_levels(name: str, levels: int) -> None:
    """Refuse a column with more levels than a code can tell apart."""
    if levels > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {count(levels, 'level')}, and the limit is {format_number(MAX_LEVELS)}. "
            "Group them, or leave the column out of the features."
        )
