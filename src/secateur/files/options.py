"""The settings that override what the table reader infers. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from secateur.data.schema import KINDS
from secateur.data.text.options import CellOptions
from secateur.errors import InputError, check_choice, option

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions(CellOptions):
    """How to read a table, and its cells as in `CellOptions`. Whatever is left at None is inferred from the file.

    Attributes:
        sheet: A workbook's sheet, by name or by position from 1; or the name of a data frame in an R file.
        separator: One character, or "comma", "semicolon", "tab", "pipe" or "space".
        encoding: A text encoding that Python knows, such as "cp1251".
        header_line: The line, from 1, that holds the column names.
        kinds: Column name to one of `KINDS`.
        keep_footer: Read a totals row or notes below the table as data.
    """

    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    keep_footer: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, kind in self.kinds.items():
            check_choice(f"The kind of {name!r}", kind, KINDS)
        line = self.header_line
        if line is not None and not (isinstance(line, int) and 1 <= line <= 1_000_000):
            raise InputError(f"{option('header_line')} cannot be {line!r}. Give a whole number from 1 to 1000000.")
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator_character(self.separator))
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"There is no encoding {self.encoding!r}. Give a name such as utf-8, cp1252 or shift_jis."
                ) from None


def _separator_character(given: str) -> str:
    character = {**SEPARATOR_NAMES, "\\t": "\t"}.get(given, given)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(
            f"The separator cannot be {given!r}. Give one character, or one of {', '.join(SEPARATOR_NAMES)}."
        )
    return character
