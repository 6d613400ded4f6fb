"""The settings that override how cells are read. Imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from secateur.errors import InputError, check_choice, option

Decimal = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]
Percent = Literal["fraction", "points"]
LabelCase = Literal["merge", "keep"]

CHOICES = {
    "decimal": get_args(Decimal),
    "date_order": get_args(DateOrder),
    "percent": get_args(Percent),
    "label_case": get_args(LabelCase),
}


@dataclass(frozen=True, kw_only=True)
class CellOptions:
    """How to read cells. Whatever is left at None is taken from a model, or else inferred.

    Attributes:
        decimal: The decimal mark, "point" or "comma".
        date_order: How to read 01/02/2024: "day-first" or "month-first".
        first_year: The earliest year that a two-digit year can mean.
        percent: 12% is 0.12 ("fraction") or 12 ("points").
        label_case: Whether to "merge" or "keep" apart labels that differ only in case.
        missing: More spellings of a missing value.
        not_missing: Usual spellings of a missing value that are labels in this table.
    """

    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    first_year: int | None = None
    percent: Percent | None = None
    label_case: LabelCase | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        for setting, choices in CHOICES.items():
            if getattr(self, setting) is not None:
                check_choice(option(setting), getattr(self, setting), choices)
        if self.first_year is not None and not (isinstance(self.first_year, int) and 1 <= self.first_year <= 9900):
            raise InputError(f"{option('first_year')} cannot be {self.first_year!r}. Give a year from 1 to 9900.")
        for setting in ("missing", "not_missing"):
            given = getattr(self, setting)
            spellings = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, setting, tuple(str(spelling).strip() for spelling in spellings))
