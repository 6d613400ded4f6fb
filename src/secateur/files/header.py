"""Find the separator and the row of column names, and match its names to the caller's."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from secateur.errors import InputError, option
from secateur.files.grid import check_width
from secateur.files.options import ReadOptions

HEAD_ROWS = 200
_NAMED_SHARE = 0.75
_FIGURE = re.compile(r"[-+$€£]?\d[\d.,:/ -]*%?")
_QUOTED = re.compile(r'(?<![^\t;|, \r\n])"(?:[^"]|"")*+"')

Rows = Sequence[Sequence[str]]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _words(name: str) -> str:
    return _folded(name.replace("_", " "))


def count_named(row: Sequence[str], names: Sequence[str]) -> int:
    """How many of `names` a row holds."""
    return len({_words(cell) for cell in row} & {_words(name) for name in names} - {""}) if names else 0


def find_separator(lines: Sequence[str], names: Sequence[str]) -> str:
    """The separator that sets apart most of `names`, or else the one that runs down the table from highest up.

    A decimal comma or a list of tags can be in every row, but only the separator is in the header as well.
    """
    unquoted = _QUOTED.sub(lambda cell: re.sub(r'[\t;|,"\r\n]', "", cell[0]), "".join(lines))
    lines = [line for line in re.split(r"[\r\n]", unquoted) if line.strip()]
    runs = {}
    for separator in "\t;|,":
        marks = "".join("x" if separator in line else " " for line in lines)
        runs[separator] = max((range(*run.span()) for run in re.finditer("x+", marks)), key=_extent, default=range(0))
    table = max(runs.values(), key=_extent)

    def merit(separator: str) -> tuple[int, bool, int, int]:
        run = runs[separator]
        named = max((count_named(line.split(separator), names) for line in lines if separator in line), default=0)
        spans_table = 2 * len(set(run) & set(table)) >= len(table)
        return named, spans_table, -run.start, -len({lines[line].count(separator) for line in run})

    return max(runs, key=merit) if table else ","


def _extent(run: range) -> tuple[int, int]:
    return len(run), run.stop


def find_header(rows: Rows, names: Sequence[str], options: ReadOptions, place: Callable[[int], str]) -> int:
    """The position of the column names among `rows`, which start at the header line if that is given."""
    index = 0 if options.header_line else _likeliest_header(rows, names)
    check_width(len(rows[index]))
    has_decimals = any(re.fullmatch(r"\s*-?\d+[.,]\d+\s*", cell) for cell in rows[index])
    if has_decimals and not options.header_line and not count_named(rows[index], names):
        raise InputError(
            f"No row of column names was found: {place(index)} holds numbers. Add a first row of names, "
            f"or say where it is, as in {option('header_line', 1)}."
        )
    return index


def _likeliest_header(rows: Rows, names: Sequence[str]) -> int:
    """The position among `rows` of the one that holds most of `names`, or else of the first wide one.

    At least one row must have text.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = sorted(count for count in filled if count)
    width = widths[len(widths) * 3 // 4]
    figures = [any(_FIGURE.fullmatch(cell.strip()) for cell in row) for row in rows]

    def reach(index: int) -> float:
        # A header may leave a few columns unnamed, as pandas and R do the first.
        unnamed_first = len(rows[index]) == width and not rows[index][0].strip()
        return min(_NAMED_SHARE, (filled[index] + unnamed_first) / width)

    def widest(candidates: list[int]) -> int:
        return max(candidates, key=reach)

    wide = [index for index, count in enumerate(filled) if count * 2 >= width]
    first_data = next((index for index in wide if figures[index] and filled[index] >= width), len(rows))
    by_shape = widest([index for index in wide if index < first_data and not figures[index]] or wide)

    named = [count_named(row, names) for row in rows]
    if not (most := max(named)):
        return by_shape
    by_name = widest([index for index, count in enumerate(named) if count == most])
    # With a target of "fraud" and labels fraud and ok, the name may be a value in a data row.
    below_a_header = by_name > by_shape and reach(by_shape) == _NAMED_SHARE
    is_value = most == 1 and below_a_header and (figures[by_name] or sum(named[by_name:]) > 1)
    return by_shape if is_value or filled[by_name] * 2 < width else by_name


def match_names(header: Sequence[str], names: Sequence[str]) -> list[str]:
    """The header without padding, in the caller's spelling where only case, padding or underscores differ.

    An exact match wins, so `x` and `X` can be two columns.
    """
    result = [unicodedata.normalize("NFC", cell.strip()) for cell in header]
    free = set(range(len(header)))
    wanted = list(dict.fromkeys(names))
    keys: tuple[Callable[[str], str], ...] = (str.strip, _folded, _words)
    for key in keys:
        spellings = {key(name): name for name in wanted if name.strip()}
        for index in [index for index in free if key(header[index]) in spellings]:
            result[index] = spellings[key(header[index])]
            free.remove(index)
        taken = {name for index, name in enumerate(result) if index not in free}
        wanted = [name for name in wanted if name not in taken]
    return result


def check_unique(names: dict[int, str], place: str) -> None:
    """Refuse two columns (position to name) of one name."""
    for name, count in Counter(names.values()).items():
        if count > 1:
            first, second, *_ = (position + 1 for position, other in names.items() if other == name)
            raise InputError(
                f"Columns {first} and {second} are both named {name!r} ({place}). Rename one of them, or, "
                f"if the names are on another line, give it, as in {option('header_line', 2)}."
            )
