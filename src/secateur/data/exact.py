"""Numbers as people write them, read and printed without rounding. Standard library only."""

import numbers
import re
import reprlib
from collections.abc import Iterable, Mapping, Set
from decimal import Context, Decimal
from fractions import Fraction

from secateur.errors import InputError

MAX_CHARACTERS = 200
MAX_EXPONENT = 400
LARGEST = 10**100
SHOWN_DIGITS = 6
# Beyond this a fraction is harder to read than its decimal.
LARGEST_SHOWN_DENOMINATOR = 10**12

_DECIMAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE]([+-]?\d+))?"
_NUMBER = re.compile(rf"([+-]?{_DECIMAL})\s*(?:(%)|(?:/|(?:out\s+)?of)\s*({_DECIMAL}))?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+", re.ASCII)
_PLUS = re.compile(r"(?<=[\d%. ])\+")  # not the sign of an exponent
_REMEDY = "Write it like 9, 0.34, 5/3, 12% or 1e-3."


def to_fraction(value: object, what: str) -> Fraction:
    """`value` as the fraction it is written as: 0.34 is 34/100, whether a float or text.

    `what` names the value in an error message.

    >>> to_fraction("12%", "The risk")
    Fraction(3, 25)
    """
    if isinstance(value, bool) or not isinstance(value, str | Decimal | numbers.Real):
        raise InputError(f"{what} must be a number, not {reprlib.repr(value)}. {_REMEDY}")
    if isinstance(value, numbers.Rational):
        number = Fraction(int(value.numerator), int(value.denominator))
    else:
        number = _parse(str(value), what)
    if abs(number.numerator) > LARGEST * number.denominator:
        raise InputError(f"{what} is beyond the limit of 1e100. Use a larger unit.")
    return number


def _parse(text: str, what: str) -> Fraction:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{what} is longer than the limit of {MAX_CHARACTERS} characters. {_REMEDY}")
    match = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    if not match:
        raise InputError(f"{what} must be a finite number, not {text!r}. {_REMEDY}")
    top, top_exponent, percent, bottom, bottom_exponent = match.groups()
    if any(abs(int(exponent or 0)) > MAX_EXPONENT for exponent in (top_exponent, bottom_exponent)):
        raise InputError(f"{what} has an exponent beyond the limit of {MAX_EXPONENT}. Use another unit.")
    divisor = Fraction(100 if percent else bottom or 1)
    if not divisor:
        raise InputError(f"{what} divides by zero in {text!r}. {_REMEDY}")
    return Fraction(top) / divisor


def to_nonnegative(value: object, what: str) -> Fraction:
    """Like `to_fraction`, for a risk, a count, a cost or an alpha."""
    number = to_fraction(value, what)
    if number < 0:
        raise InputError(f"{what} is negative: {format_exact(number)}. Give 0 or more.")
    return number


def is_number(value: object) -> bool:
    """Whether a value is a number, or text that is written as one."""
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value.strip().replace("−", "-")))
    return isinstance(value, Decimal | numbers.Real) and not isinstance(value, bool)


def to_terms(value: object, what: str) -> list[Fraction]:
    """The terms of a risk that may be given as a sum: a list, or text such as "82 + 81"."""
    terms = _PLUS.split(value) if isinstance(value, str) else to_list(value, what)
    if not terms:
        raise InputError(f"{what} is an empty list. Give a number.")
    return [to_nonnegative(term, what) for term in terms]


def to_count(value: object, what: str) -> int:
    """Like `to_fraction`, for a whole number of at least 1, in which a comma can only mark thousands."""
    if isinstance(value, str) and _THOUSANDS.fullmatch(value):
        value = value.replace(",", "")
    number = to_fraction(value, what)
    if number < 1 or number.denominator != 1:
        raise InputError(f"{what} cannot be {format_exact(number)}. Give a whole number of at least 1.")
    return int(number)


def to_list(values: object, what: str) -> list[object]:
    """The items of a list or array; a lone value, text included, as a list of one."""
    if isinstance(values, Mapping | Set):
        raise InputError(f"{what} cannot be a {type(values).__name__}. Give a list.")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        return [values]
    return list(values)


def format_exact(value: Fraction | float, latex: bool = False) -> str:
    """A number for people: exact where that is readable, with a decimal beside a fraction.

    With `latex` the result belongs in math mode.

    >>> [format_exact(x) for x in (Fraction(5, 3), Fraction(1, 40), 9, 2 / 3)]
    ['5/3 (1.66667)', '0.025', '9', '0.666667']
    """
    operand = format_operand(value, latex)
    if not _shown_as_fraction(value):
        return operand
    decimal = _decimal(Fraction(value), latex)
    return rf"{operand}\ ({decimal})" if latex else f"{operand} ({decimal})"


def format_operand(value: Fraction | float, latex: bool = False) -> str:
    """Like `format_exact` without the decimal beside a fraction, for use inside a formula."""
    if not isinstance(value, numbers.Rational):
        plain = float(value) + 0.0
        whole = 10**SHOWN_DIGITS <= abs(round(plain, 0)) < 1e15
        return _typeset(f"{plain:.0f}" if whole else f"{plain:.{SHOWN_DIGITS}g}", latex)
    top, bottom = int(value.numerator), int(value.denominator)
    if bottom > LARGEST_SHOWN_DENOMINATOR:
        return _decimal(Fraction(top, bottom), latex)
    if not _shown_as_fraction(value):
        return f"{Context(prec=top.bit_length() + 10).divide(top, bottom):f}"
    return rf"{'-' if top < 0 else ''}\frac{{{abs(top)}}}{{{bottom}}}" if latex else f"{top}/{bottom}"


def _shown_as_fraction(value: Fraction | float) -> bool:
    """Whether a number is a fraction that is easy to read and has no short decimal."""
    bottom = int(value.denominator) if isinstance(value, numbers.Rational) else 1
    return bottom <= LARGEST_SHOWN_DENOMINATOR and 10**9 % bottom != 0


def _decimal(value: Fraction, latex: bool) -> str:
    if 1e-300 < abs(value) < 1e300:
        return format_operand(float(value), latex)
    return _typeset(f"{Context(prec=SHOWN_DIGITS).divide(value.numerator, value.denominator):e}", latex)


def _typeset(decimal: str, latex: bool) -> str:
    digits, _, exponent = decimal.partition("e")
    if not latex:
        return decimal
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits.replace("inf", r"\infty")


def exact_fields(**values: Fraction | float | None) -> dict[str, object]:
    """JSON fields that give each value twice: `name` as a float and, of a fraction, `name_exact` as text."""
    fields: dict[str, object] = {}
    for name, value in values.items():
        fields[name] = None if value is None else float(value)
        fields[f"{name}_exact"] = str(value) if isinstance(value, numbers.Rational) else None
    return fields
