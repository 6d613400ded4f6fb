"""The spellings that stand for each level, for exports that can only look text up in a list.

The matcher of `data/cells.py` decides what each spelling means. This file only chooses which ones to ask it about.
"""

from enum import Enum
from typing import NamedTuple

from secateur.data import cells
from secateur.data.schema import LEVEL_KINDS, Column, Label


class Match(Enum):
    """What is done to text before it is looked up, from the most forgiving to the least."""

    LOWERED = "trimmed of spaces, and in lower case"
    TRIMMED = "trimmed of spaces"
    EXACT = "as it is"

    def key(self, text: str) -> str:
        """The text as it is looked up."""
        trimmed = text if self is Match.EXACT else text.strip(" ")
        return trimmed.lower() if self is Match.LOWERED else trimmed


class Spellings(NamedTuple):
    """The spellings of each level and of a missing value, each with the most forgiving match that is right for it."""

    of_level: dict[Label, list[tuple[Match, str]]]
    missing: list[tuple[Match, str]]


def has_text_levels(column: Column) -> bool:
    """Whether a column holds labels that are text."""
    return column.kind in LEVEL_KINDS and all(isinstance(level, str) for level in column.levels[:1])


def missing_words(column: Column) -> list[str]:
    """The spellings of a missing value that training knew, other than an empty cell and numbers such as -999."""
    codes = cells.missing_codes(column.conventions)
    return [text for text in column.conventions.missing if text and cells.as_number(text) not in codes]


def known_spellings(column: Column) -> dict[str, int | None]:
    """Each text that training saw or was told of, with its level's place, or None if it means missing."""
    conventions = column.conventions
    texts = [str(level) for level in column.levels]
    texts += [typed for typed, _ in conventions.spellings]
    texts += ["", *conventions.missing]
    if column.kind == "boolean":
        texts += ["1", "0"] if conventions.plain else [*cells.TRUTHS, *cells.ANSWERS]
    matcher = cells.LabelMatcher(column.levels, conventions)
    return {text: place for text in texts if (place := matcher.find(text)) != cells.UNSEEN}


def spellings_of(column: Column, retyped: bool) -> Spellings:
    """How to look up a column's labels. If `retyped`, a loader may have made numbers or truth values of them."""
    matcher = cells.LabelMatcher(column.levels, column.conventions)
    known = known_spellings(column)
    if retyped:
        known = _retyped_spellings(known, matcher) | known
    alike: dict[str, list[str]] = {}
    for text in [*known, *cells.MISSING_AS_SPELLED]:
        alike.setdefault(_loosest_key(text), []).append(text)

    def all_mean(place: int | None, texts: list[str]) -> bool:
        return all((known[text] if text in known else matcher.find(text)) == place for text in set(texts))

    found = Spellings({level: [] for level in column.levels}, [])
    for text, place in known.items():
        trimmed = text.strip(" ")
        rivals = alike[_loosest_key(text)]
        padded = [f" {trimmed}", trimmed, *(rival for rival in rivals if rival.strip(" ") == trimmed)]
        recased = [*rivals, trimmed.lower(), trimmed.upper(), trimmed.title(), trimmed.swapcase()]
        # Upper case can change the letters, as it makes SS of ß. A database would not take that for the same text.
        recased = [other for other in recased if other in rivals or other.lower() == trimmed.lower()]
        match = Match.EXACT
        if all_mean(place, padded):
            match = Match.LOWERED if all_mean(place, recased) else Match.TRIMMED
        if place is None:
            found.missing.append((match, text))
        else:
            found.of_level[column.levels[place]].append((match, text))
    return found


def _loosest_key(text: str) -> str:
    """Equal for any two texts that some database's LOWER and TRIM would make equal."""
    return text.strip(" ").replace("İ", "i").casefold()


def _retyped_spellings(known: dict[str, int | None], matcher: cells.LabelMatcher) -> dict[str, int | None]:
    """What DuckDB prints for the labels, if read_csv took the column for numbers or for truth values."""
    present = [text for text, place in known.items() if place is not None]
    truths = {"yes": "true", "t": "true", "true": "true", "no": "false", "f": "false", "false": "false"}
    if all(text.strip().lower() in truths for text in present):
        return {truths[text.strip().lower()]: known[text] for text in present}
    numbers = [cells.as_number(text) for text in known if text]
    if None in numbers:
        return {}
    printed = [text for number in numbers for text in (str(number), str(number).removesuffix(".0"), f"{number}.0")]
    printed = [text for text in printed if cells.as_number(text) is not None]
    return {text: place for text in printed if (place := matcher.find(text)) != cells.UNSEEN}
