"""How numbers and users' text are written for people. Standard library only."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from statistics import median


def plain(text: object) -> str:
    """A name or label on one line, with any control character spelt out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def plain_lines(text: str) -> str:
    """A message with its line breaks kept, and any other control character spelt out."""
    return "\n".join(map(plain, text.split("\n")))


def whole(number: float) -> str:
    """A whole number, with commas between thousands."""
    return f"{number:,.0f}"


def count(number: float, noun: str, plural: str | None = None) -> str:
    """A number and its noun, such as "1 row" or "2,048 rows"."""
    return f"{whole(number)} {noun if number == 1 else plural or noun + 's'}"


def count_leaves(number: float) -> str:
    """A number of leaves."""
    return count(number, "leaf", "leaves")


def significant(value: float, digits: int = 6) -> str:
    """A number to at most so many digits, in a form that can be typed back."""
    return f"{value:.{digits}g}"


def format_number(value: float, digits: int = 4) -> str:
    """A figure for reading, with no exponent at everyday sizes."""
    return whole(value) if 10**digits <= abs(value) < 1e15 else significant(value, digits)


def format_round(value: float) -> str:
    """A number that is already round, such as a tick on an axis, in full."""
    return f"{value:,.12g}"


def format_decimals(value: float, decimals: int) -> str:
    """A figure to a fixed number of decimals."""
    return f"{value:z,.{decimals}f}"


def typical_decimals(values: Iterable[float], digits: int = 4) -> int | None:
    """The decimals that give a typical one of these figures about so many digits, or None if it needs an exponent."""
    typical = median(map(abs, values))
    return max(digits - 1 - math.floor(math.log10(2 * typical)), 0) if 1e-5 <= typical < 1e15 else None


def format_evenly(values: Iterable[float], alike: Iterable[float], digits: int = 4) -> list[str]:
    """Figures to one number of decimals, which gives a typical one of those `alike` about so many digits."""
    decimals = typical_decimals(alike, digits)
    if decimals is None:
        return [significant(value, digits) for value in values]
    return [significant(x, 2) if 0 < abs(x) < 10.0 ** (1 - decimals) else format_decimals(x, decimals) for x in values]


def format_share(share: float, decimals: int = 1) -> str:
    """A share as a percentage."""
    return f"{share:.{decimals}%}"


def format_rate(share: float) -> str:
    """A share as a percentage that looks like none or all only if it is.

    >>> format_rate(0.25), format_rate(0.00032), format_rate(0.9999)
    ('25.0%', '0.032%', '>99.9%')
    """
    if 0 < share < 0.001:
        return format_share(share, -1 - math.floor(math.log10(share))) if share >= 1e-6 else "<0.0001%"
    return ">99.9%" if 0.9995 <= share < 1 else format_share(share)


def format_confidence(confidence: float) -> str:
    """A confidence level as a percentage, never rounded up."""
    percent = min(round(100 * float(confidence), 10), 99.9999)
    return f"{Context(6, ROUND_FLOOR).create_decimal(repr(percent)).normalize():f}%"


def shortest(value: float) -> str:
    """The shortest decimal that is read back as the same float."""
    return repr(float(value)).removesuffix(".0")


def ceiling(value: float, digits: int) -> float:
    """A number rounded up to so many digits."""
    return float(Context(digits, ROUND_CEILING).create_decimal(shortest(value)))


def round_up(bound: float) -> str:
    """A bound to three digits, never rounded in its own favour."""
    return format_round(ceiling(bound, 3))


def quoted_list(words: Sequence[str], most: int = 5) -> str:
    """The first few of `words` as Python writes them, and how many more there are."""
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(map(repr, words[:most])) + more


def quote(name: object) -> str:
    """A name or label in a sentence of prose."""
    return f"“{plain(name)}”"


def listed(items: list[str], most: int = 12) -> str:
    """Items joined by commas and a last "and", naming at `most` so many."""
    items = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def name_class(target: str, classes: Sequence[object], place: int) -> str:
    """A class's label. 0 and 1, or true and false, say nothing alone, so they come with their column's name."""
    label = plain(classes[place])
    coded = all(str(each).lower() in ("0", "1", "0.0", "1.0", "false", "true") for each in classes)
    return f"{plain(target)} = {label}" if coded else label
