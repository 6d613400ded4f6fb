"""Reading a column of periods, and putting them in order of time."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from secateur.data.encode import refuse_rows
from secateur.data.table import Table
from secateur.errors import InputError, option
from secateur.formatting import quoted_list
from secateur.kernels.jit import Ints

CALENDAR_UNITS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_NUMBER = re.compile(r"\d+")


class PeriodName(NamedTuple):
    """A period's label, and its place in time unless only the label's text can tell."""

    label: Any
    rank: float | None


def read_periods(table: Table, name: str, every: str, rows: Ints | None) -> tuple[Ints, list[PeriodName]]:
    """The period of each of some `rows`, as a place among the periods that they have. Dates are binned."""
    column = table.frame[table.keys[table.require(name, "the period")]]
    if isinstance(getattr(column, "dtype", None), pd.PeriodDtype):
        values = Table({name: column.astype("category").cat.as_ordered().cat.rename_categories(str)}).values(name)
        ranks = [float(period.ordinal) for period in column.astype("category").cat.categories]
    else:
        values = table.values(name)
        ranks = list(range(len(values.labels or ())))
    numbers = np.asarray(values.data, np.float64)
    if values.labels is not None:
        numbers = np.where(numbers < 0, np.nan, numbers)
    wanted = np.zeros(table.n_rows, bool)
    wanted[slice(None) if rows is None else rows] = True
    refuse_rows(table, name, numbers, wanted & ~np.isfinite(numbers), "must give every row a period", "Fill it in.")
    codes, distinct = pd.factorize(numbers[wanted])
    if values.labels is not None:
        ordered = values.kind == "ordered"
        return codes, [PeriodName(values.labels[at], ranks[at] if ordered else None) for at in map(int, distinct)]
    if values.kind in ("date", "datetime"):
        binned, periods = pd.factorize(pd.DatetimeIndex(distinct.astype("M8[us]")).to_period(CALENDAR_UNITS[every]))
        return binned[codes], [PeriodName(str(period), period.ordinal) for period in periods]
    if values.kind != "number":
        raise InputError(f"Column {name!r} (the period) holds {values.kind} values. Give dates or numbers.")
    return codes, [PeriodName(int(number) if number % 1 == 0 else number, number) for number in distinct.tolist()]


def in_order(periods: Sequence[PeriodName], name: str) -> list[PeriodName]:
    """Periods from the earliest. Labels whose order is in doubt are refused, since the alarm depends on it."""
    ranks: Sequence[Any] | None = [period.rank for period in periods]
    labels = [str(period.label) for period in periods]
    if len(periods) < 2:
        return list(periods)
    if any(period.rank is None for period in periods):
        ranks = _numbered(labels)
    if ranks is None or len(set(ranks)) < len(periods):
        raise InputError(
            f"The periods in column {name!r} cannot be put in order of time: {quoted_list(sorted(labels))}. "
            f"Give {option('period')} a column of dates, of numbers, or of labels such as 2024-03 or 2024Q1."
        )
    return [periods[place] for place in sorted(range(len(periods)), key=ranks.__getitem__)]


def _numbered(labels: list[str]) -> list[tuple[int, ...]] | None:
    """The order of labels that differ only in a number, or in a year and a number, such as "2024 wave 2"."""
    if len({_NUMBER.sub("0", label) for label in labels}) > 1:
        return None
    digits = [_NUMBER.findall(label) for label in labels]
    numbers = [tuple(map(int, own)) for own in digits]
    if len(digits[0]) == 1 or all(len(own) > 1 and len(own[0]) == 4 for own in digits):
        return numbers
    return [own[::-1] for own in numbers] if all(len(own) == 2 and len(own[1]) == 4 for own in digits) else None
