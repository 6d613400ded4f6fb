"""The saved form of a column: its kind, its levels and how it was written in training."""

from secateur.data.cells import Conventions
from secateur.data.saved import Saved, require
from secateur.data.schema import Column, conventions_from_json


def write_column(column: Column) -> Saved:
    """The column as values for JSON. Conventions that are the usual ones are left out."""
    usual = Conventions()._asdict()
    conventions = {name: value for name, value in column.conventions._asdict().items() if value != usual[name]}
    return {name: getattr(column, name) for name in ("name", "kind", "levels", "utc")} | {"conventions": conventions}


def read_column(saved: Saved) -> Column:
    """The column, with its conventions checked."""
    conventions = conventions_from_json(saved["conventions"])
    texts = [conventions.unit, *conventions.missing, *(text for pair in conventions.spellings for text in pair)]
    flags = [getattr(conventions, name) for name, usual in Conventions()._asdict().items() if isinstance(usual, bool)]
    year = conventions.first_year
    sound = [
        all(isinstance(text, str) for text in texts),
        all(isinstance(flag, bool) for flag in flags),
        conventions.decimal in (None, "point", "comma"),
        conventions.percent in ("fraction", "points"),
        conventions.date_order in (None, "day-first", "month-first"),
        year is None or (type(year) is int and 1 <= year <= 9900),
    ]
    require(sound, "the way in which a column is read is unknown")
    return Column(saved["name"], saved["kind"], tuple(saved["levels"]), saved["utc"], conventions)
