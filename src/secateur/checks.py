"""Checks of settings and of values from outside. Standard library only."""

import math
from numbers import Integral

from secateur.errors import InputError

MOST_ROWS = 200_000_000


def check_whole(setting: str, value: object, least: int, most: int = MOST_ROWS) -> None:
    """Refuse a setting that is not a whole number in range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{setting} cannot be {value!r}. Give a whole number from {least:,} to {most:,}.")


def is_number(value: object) -> bool:
    """Whether a setting is a finite number."""
    try:
        return not isinstance(value, bool | str) and math.isfinite(float(value))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return False
