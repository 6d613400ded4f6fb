"""How numbers and users' text are written for people. Standard library only."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context


def plain(text: object) -> str:
    """A name or label on one line, with any control character spelt out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def plain_lines(text: str) -> str:
    """A message with its line breaks kept, and any other control character spelt out."""
    return "\n".join(map(plain, text.split("\n")))


def count(number: float, noun: str, plural: str | None = None) -> str:
    """A number and its noun, such as "1 leaf" or "2,048 leaves"."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def format_number(value: float, digits: int = 4) -> str:
    """A figure for reading, with no exponent at everyday sizes."""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def round_up(bound: float) -> str:
    """A bound to three digits, never rounded in its own favour."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal(repr(float(bound)))):,.12g}"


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
