"""Values from a model file, none of which is trusted."""

import re
from fractions import Fraction
from typing import Any

import numpy as np

from secateur.data.cells import Label
from secateur.data.schema import MAX_LEVELS
from secateur.errors import InputError

Saved = dict[str, Any]
_FRACTION = re.compile(r"\d{1,1500}(/\d{1,1500})?", re.ASCII)


def require(holds: object, problem: str) -> None:
    """Raise an error that states the `problem` unless every element of `holds` is true."""
    if not np.all(holds):  # type: ignore[call-overload]
        raise InputError(problem)


def check_labels(labels: tuple[Label, ...]) -> None:
    """Refuse levels or classes that repeat, or that are not all text or all numbers."""
    text = [isinstance(label, str) for label in labels]
    plain = all(isinstance(label, Label) for label in labels) and (all(text) or not any(text))
    require(plain and len(set(labels)) == len(labels) <= MAX_LEVELS, "its labels repeat or are of mixed types")


def read_array(listed: Any, dtype: Any = np.float64) -> Any:
    """A saved list as an array, or None if none was saved."""
    if listed is None:
        return None
    require(isinstance(listed, list), "a list is missing")
    if dtype is object:
        require(all(map(_FRACTION.fullmatch, listed)), "a fraction is not one")
        return np.array([Fraction(text) for text in listed], object)
    if dtype is not np.float64:
        require(not listed or np.array(listed).dtype.kind == "i", "a whole number is not one")
    return np.array(listed, dtype)
