"""Whether a column of text holds numbers, and by which conventions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.data.cells import Conventions, Number, missing_codes, number_value, parse_number
from secateur.data.text.column import PROBED_ROWS, Arrow, Mask, Reading, TextColumn, all_match, mask
from secateur.errors import InputError

EXACT_WHOLE = 2.0**53
# Up to this many distinct numbers may be labels, such as 0, 1, 2, 3+.
FEW = 12
SCALE_WORDS = {"k", "K", "M", "bn", "B", "mn", "mm.", "million", "thousand"}


def read_plain_numbers(column: TextColumn) -> Reading | None:
    """The common case at Arrow's speed: every cell is a bare number, or is missing in a known way. Otherwise None."""
    cells = column.cells
    known = column.conventions
    if known.unit == "%" or column.given.not_missing:
        return None
    words = pa.array([*known.missing, "NA"], cells.type)
    probe = cells[:PROBED_ROWS]
    probe = probe.filter(pc.invert(pc.is_in(probe, words))).combine_chunks()
    mark, other = (",", ".") if pc.any(pc.match_substring(probe, ",")).as_py() else (".", ",")
    if not all_match(probe, rf"-?\d+([{mark}]\d+)?([eE][-+]?\d+)?"):
        return None
    whole = all_match(probe, r"-?\d+")
    decimal = "comma" if mark == "," else "point"
    unproven = all_match(probe, r"-?([1-9]\d{0,2}[.,]\d{3}|\d+([eE].*)?)")
    if not whole and (unproven or known.decimal not in (None, decimal)):
        return None
    spellings = {*known.missing, *[""] * bool(cells.null_count)}
    if spellings - {""} or _may_hold(cells, "N"):
        absent = pc.is_in(cells, words)
        spellings |= set(pc.unique(cells.filter(absent)).to_pylist())
        cells = pc.if_else(absent, None, cells)
    # Text that starts with 0 and another digit sorts between "00" and "0:". Further down, 2.000 may be two thousand.
    padded = pc.any(pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "0:"))).as_py()
    if padded or ((whole or other == ".") and _may_hold(cells, ".")):
        return None
    try:
        values = pc.cast(cells if mark == "." else pc.replace_substring(cells, ",", "."), pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if whole and (np.abs(values) >= EXACT_WHOLE).any():
        return None
    reading = Reading("number", narrowed(without_codes(values, known)), known)
    reading.learn(missing=tuple(sorted(spellings)))
    if not whole:
        reading.proves["decimal"] = decimal
        reading.learn(decimal=decimal, plain=decimal == "point")
    if decimal == "comma" and not column.given.decimal:
        reading.notes.append(column.note("decimal_mark", "decimal", mark=decimal))
    return reading


def _may_hold(cells: Arrow, character: str) -> bool:
    """Whether text cells, or the column that they were sliced from, hold an ASCII character."""
    return any(ord(character) in np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in cells.chunks)


def read_numbers(column: TextColumn) -> Reading | None:
    """The column as numbers, None if it holds labels, or an error if it is neither."""
    parsed = column.parse(parse_number)
    numbers = mask(parsed)
    worded = mask(number and number.unit_is_word for number in parsed)
    if not _words_are_units(column, parsed, numbers, worded):
        numbers &= ~worded
    strays = column.present & ~numbers
    if column.kind is None and _holds_codes(column, parsed, numbers, strays):
        return None
    if strays.any():
        raise column.stray(strays, "number")
    reading = column.start_reading("number", ~numbers)
    _settle_mark(column, parsed, reading)
    conventions = _settle_unit(column, parsed, reading)
    # What a workbook stores as a number has no sign to show.
    bare = column.given.percent or (conventions.percent if column.stored_fractions else None)
    values = np.array(column.convert(parsed, lambda text, x: number_value(text, x, conventions, bare), np.nan), float)
    reading.values = narrowed(without_codes(values, conventions))[column.codes]
    return reading


def without_codes(values: NDArray[np.float64], conventions: Conventions) -> NDArray[np.float64]:
    """The values, with NaN for each number that stands for a missing one."""
    codes = missing_codes(conventions)
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def narrowed(values: NDArray[np.float64]) -> NDArray[np.float64] | NDArray[np.int64]:
    """The values as integers, if they all are."""
    for part in (values[:PROBED_ROWS], values):
        if not ((part == np.floor(part)).all() and (np.abs(part) < EXACT_WHOLE).all()):
            return values
    return values.astype(np.int64)


def _words_are_units(column: TextColumn, parsed: list[Number | None], numbers: Mask, worded: Mask) -> bool:
    """Whether the words after the numbers are a unit, as in 12.5 kg, and not part of a code such as 12A."""
    if column.trained and column.trained.unit:
        return True  # the matcher compares each with the model's
    words = {number.unit for number in parsed if number}
    one_word = len(words) == 1 and worded.any() and not words & SCALE_WORDS
    return bool(one_word and (column.kind == "number" or numbers.sum() > FEW))


def _holds_codes(column: TextColumn, parsed: list[Number | None], numbers: Mask, strays: Mask) -> bool:
    """Whether values that look like numbers are better taken as labels."""
    padded = column.matching(numbers, r"\D*0\d+([.,]\d+\D*)?")
    if column.matching(padded, r"0\d+").any():
        return True
    padded = column.matching(padded, r".*[.,].*")
    if padded.any() and not strays.any():
        raise InputError(
            f"Column {column.name!r} may hold codes or numbers: {column.cite(padded)} starts with a zero. "
            f"For codes, {column.as_kind('category')}; for numbers, {column.as_kind('number')}."
        )
    if not strays.any():
        # As numbers, identifiers this long would lose their last digits.
        texts = (text for text, is_number in zip(column.texts, numbers, strict=True) if is_number)
        return bool(numbers.any()) and all(text.isdigit() and len(text) >= 16 for text in texts)
    # Quantities in several units (12 kg, 300 g) count as numbers here, and so are refused; seats (12A) do not.
    quantities = column.matching(strays & mask(parsed), r".*\d([., ].*|k|M|bn)")
    units = {number.unit for number, counted in zip(parsed, quantities, strict=True) if counted and number}
    if quantities.sum() > FEW and len(units) <= 5:
        numbers = numbers | quantities
        strays = strays & ~quantities
    share = column.rows(strays) / column.rows(column.present)
    if numbers.sum() <= FEW:
        return share >= 0.5 or (column.rows(strays) > 1 and share >= 0.02)
    lettered = column.matching(strays, r".*[^\W\d_].*|\d+-\d+")
    return bool(padded.any() or strays.sum() > numbers.sum() or (lettered.sum() > FEW and share >= 0.05))


def _settle_mark(column: TextColumn, parsed: list[Number | None], reading: Reading) -> None:
    only_point = mask(number and not number.comma for number in parsed)
    only_comma = mask(number and not number.point for number in parsed)
    if column.stored_fractions and not column.given.decimal:
        only_point |= column.matching(mask(parsed), r"-?\d+\.\d+")
    ambiguous = mask(x and x.point != x.comma for x in parsed) & ~only_point & ~only_comma
    usual = None if column.matching(ambiguous, ".*,.*").any() else column.usual_decimal
    column.settle(reading, "decimal", (only_point, only_comma), ambiguous, usual)
    mark = reading.conventions.decimal
    at_risk = column.trained is None and mark == "comma" and ambiguous.any()
    if at_risk and not column.matching(mask(parsed), r".*[^-\d.].*").any():
        reading.learn(misleading=True)
    if not column.given.decimal and ((mark == "comma" and (only_comma | ambiguous).any()) or (mark and not usual)):
        reading.notes.append(column.note("decimal_mark", "decimal", mark=mark))


def _settle_unit(column: TextColumn, parsed: list[Number | None], reading: Reading) -> Conventions:
    """Record the column's unit in `reading`, and return the conventions by which its cells are read."""
    units = list(dict.fromkeys(number.unit for number in parsed if number and number.unit))
    conventions = reading.conventions
    if not conventions.unit and units:
        first = mask(number and number.unit == units[0] for number in parsed)
        if len(units) > 1:
            second = mask(number and number.unit == units[1] for number in parsed)
            raise column.conflict("currencies or units", first, second, "Convert the amounts to one")
        bare = mask(x and not x.unit and float(x.point or x.comma or 0) for x in parsed)
        if units == ["%"] and bare.any():
            raise column.conflict("percentages and plain numbers", first, bare)
        if units == ["%"] and conventions.percent == "fraction":
            reading.notes.append(column.note("percent_as_fraction", "percent"))
        elif any(number and number.unit_is_word for number in parsed):
            reading.changes.append(column.note("unit_dropped", "kinds", unit=units[0]))
        # For a model that was grown on plain numbers, the matcher must see that a percent sign is new.
        if column.trained is None or column.given.percent:
            conventions = conventions._replace(unit=units[0])
    mark = conventions.decimal or "point"
    plain = all(
        not x or x.exponent or getattr(x, mark) == text.lstrip("+")
        for text, x in zip(column.texts, parsed, strict=True)
    )
    reading.conventions = conventions._replace(plain=plain and not units)
    return conventions
