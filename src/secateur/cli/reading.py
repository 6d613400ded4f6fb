"""The options for reading a table, shared by every command that takes one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from cyclopts import Group, Parameter

from secateur.cli.settings import Flag, Repeated, pairs
from secateur.data.text.options import DateOrder, Decimal, LabelCase, Percent
from secateur.files.options import ReadOptions

if TYPE_CHECKING:
    from secateur.files.table import TableFile


@Parameter(name="*", group=Group("Reading the table", sort_key=90))
@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Overrides for what the table reader infers, or takes from the model."""

    sheet: str | None = None
    """A workbook's sheet, by name or by position from 1; or the name of a data frame in an R file."""
    separator: str | None = None
    """One character, or comma, semicolon, tab, pipe or space."""
    encoding: str | None = None
    """The text encoding, such as cp1251 or shift_jis."""
    header_line: int | None = None
    """The line that holds the column names."""
    decimal: Decimal | None = None
    """The decimal mark."""
    date_order: DateOrder | None = None
    """How to read 01/02/2024."""
    first_year: int | None = None
    """The earliest year that a two-digit year can mean."""
    percent: Percent | None = None
    """Whether 12% is the fraction 0.12 (the default) or 12 points."""
    label_case: LabelCase | None = None
    """Whether to merge labels that differ only in case, or keep them apart."""
    missing: Repeated = ()
    """Another spelling of a missing value. Repeat for more."""
    not_missing: Repeated = ()
    """A usual spelling of missing, such as NA, that is a label here. Repeat for more."""
    kind: Repeated = ()
    """COLUMN=KIND, the kind being number, category, boolean, date, time or duration. Repeat for more."""
    keep_footer: Flag = False
    """Read a totals row or notes below the table as data."""

    def open(self, source: str, names: Sequence[str]) -> "TableFile":
        """The table in `source`, whose header is the row that holds most of `names`."""
        settings = asdict(self)
        kinds = pairs(settings.pop("kind"), "--kind", "branch=category")
        options = ReadOptions(**settings, kinds={column: kind.strip().lower() for column, kind in kinds.items()})

        from secateur.files.table import TableFile

        return TableFile(source, options, names)
