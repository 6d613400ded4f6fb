"""The options for reading a table, shared by every command that takes one."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from cyclopts import Group, Parameter

from secateur.cli.settings import Flag, Repeated
from secateur.data.text.options import DateOrder, Decimal, LabelCase, Percent
from secateur.errors import InputError
from secateur.files.options import ReadOptions

if TYPE_CHECKING:
    from secateur.files.table import TableFile

READING_GROUP = Group("Reading the table", sort_key=90)


@Parameter(name="*", group=READING_GROUP)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Overrides for what the table reader infers, or takes from the model.

    Parameters
    ----------
    sheet
        A workbook's sheet, by name or by position from 1.
    separator
        One character, or comma, semicolon, tab, pipe or space.
    encoding
        The text encoding, such as cp1251 or shift_jis.
    header_line
        The line that holds the column names.
    decimal
        The decimal mark.
    date_order
        How to read 01/02/2024.
    first_year
        The earliest year that a two-digit year can mean.
    percent
        Whether 12% is the fraction 0.12 (the default) or 12 points.
    label_case
        Whether to merge labels that differ only in case, or keep them apart.
    missing
        Another spelling of a missing value. Repeat for more.
    not_missing
        A usual spelling of missing, such as NA, that is a label here. Repeat for more.
    kind
        COLUMN=KIND, the kind being number, category, boolean, date, time or duration. Repeat for more.
    keep_footer
        Read a totals row or notes below the table as data.
    """

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    first_year: int | None = None
    percent: Percent | None = None
    label_case: LabelCase | None = None
    missing: Repeated = ()
    not_missing: Repeated = ()
    kind: Repeated = ()
    keep_footer: Flag = False

    def open(self, source: str, names: Sequence[str]) -> "TableFile":
        """The table in `source`, whose header is the row that holds most of `names`."""
        settings = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "kind"}
        options = ReadOptions(**settings, kinds=dict(map(_column_and_kind, self.kind)))

        from secateur.files.table import TableFile

        return TableFile(source, options, names)


def _column_and_kind(given: str) -> tuple[str, str]:
    column, _, kind = given.rpartition("=")
    if not column:
        raise InputError(f"--kind cannot be {given!r}. Give a column and its kind, as in --kind branch=category.")
    return column, kind.strip().lower()
