"""Whether a column of text holds dates, times of day or durations, and by which conventions."""

import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.cells import Conventions, Date, date_value, full_year, parse_date, parse_span
from secateur.data.text.column import PROBED_ROWS, Mask, Reading, TextColumn, all_match, mask

ISO_DAY = r"\d{4}-\d\d-\d\d"
ISO_ENDINGS = {None: r"([T ][\d:.]+)?", "UTC": r"[T ][\d:.]+(Z|[-+][\d:]+)"}


def read_iso_dates(column: TextColumn) -> Reading | None:
    """The common case at Arrow's speed: every cell is an ISO 8601 date or is empty. Otherwise None."""
    if set(column.conventions.missing) - {""}:
        return None
    for zone, ending in ISO_ENDINGS.items():
        if all_match(column.cells[:PROBED_ROWS], ISO_DAY + ending):
            try:
                values = pc.cast(column.cells, pa.timestamp("us", zone)).to_pandas().array
            except pa.ArrowInvalid:
                return None
            return Reading("date", values, column.conventions._replace(missing=("",) * bool(column.cells.null_count)))
    return None


def read_dates(column: TextColumn) -> Reading | None:
    """The column as dates, None if it holds something else, or an error if only most of it is dates."""
    parsed = column.parse(parse_date)
    if column.kind is None:
        # Unless dates are expected, 20240131 is a number, and 2011-12 is a month only if every value is one.
        all_periods = (mask(date and date.form == "period" for date in parsed) == column.present).all()
        parsed = [date if all_periods or (date and date.form not in ("compact", "period")) else None for date in parsed]
    found = mask(parsed)
    if not _is_mostly(column, found, "date"):
        return None
    zoned = mask(date and date.offset is not None for date in parsed)
    if zoned.any() and (found & ~zoned).any():
        raise column.conflict("times with and without a time zone", zoned, found & ~zoned)

    reading = column.start_reading("date", ~found)
    only_day_first = mask(date and not date.month_first for date in parsed)
    only_month_first = mask(date and not date.day_first for date in parsed)
    ambiguous = mask(date and date.is_ambiguous for date in parsed)
    all_dotted = mask(date and date.form == "dotted" for date in parsed)[ambiguous].all()
    usual = "day-first" if all_dotted else None
    column.settle(reading, "date_order", (only_day_first, only_month_first), ambiguous, usual)
    plain = all_match(pa.array(column.texts, pa.string()).filter(found), f"{ISO_DAY}({'|'.join(ISO_ENDINGS.values())})")
    dates = [date for date in parsed if date]
    misleading = column.trained.misleading if column.trained else _would_mislead(dates, reading.conventions)
    reading.learn(plain=plain, misleading=misleading)
    conventions = reading.conventions
    if not column.given.date_order and (only_day_first | only_month_first | ambiguous).any():
        reading.notes.append(column.note("date_order", "date_order", order=conventions.date_order))
    if conventions.first_year is None and any(len(date.year) == 2 for date in dates):
        reading.assumes.append("first_year")
        reading.notes.append(column.note("usual_century", "first_year"))

    ticks = column.convert(parsed, lambda text, date: date_value(text, date, conventions), None)
    moments = pa.array(ticks, pa.timestamp("us", "UTC" if zoned.any() else None))
    reading.values = moments.take(column.codes).to_pandas().array
    return reading


def _would_mislead(dates: list[Date], conventions: Conventions) -> bool:
    """Whether a loader would read other dates, as it tries the year first, then the day, and then the month."""
    if not all(date.form in ("slashed", "dotted") for date in dates):
        return False
    if conventions.date_order == "month-first" and all(date.day_first for date in dates):
        return True
    years = {int(date.year) for date in dates if len(date.year) == 2}
    other_century = any(full_year(year, conventions.first_year) != full_year(year, None) for year in years)
    years_could_be_days = bool(years) and all(1 <= year <= 31 for year in years)
    return other_century or (years_could_be_days and all(date.day_first for date in dates))


def read_clocks(column: TextColumn) -> Reading | None:
    """The column as times of day, or as durations if any runs to a day or more. Otherwise None."""
    parsed = column.parse(parse_span)
    found = mask(parsed)
    within_day = mask(span and span.within_day for span in parsed)
    if not _is_mostly(column, within_day if column.kind == "time" else found, column.kind or "time"):
        return None
    is_time = column.kind != "duration" and (found == within_day).all()
    reading = column.start_reading("time" if is_time else "duration", ~found)
    reading.learn(plain=all_match(pa.array(column.texts, pa.string()).filter(found), r"\d\d:\d\d:\d\d(\.\d+)?"))
    spans = [span and datetime.timedelta(microseconds=span.microseconds) for span in parsed]
    if is_time:
        times = [None if span is None else (datetime.datetime.min + span).time() for span in spans]
        reading.values = np.array(times, object)[column.codes]
        return reading
    has_seconds = mask(span and span.has_seconds for span in parsed)
    if has_seconds.any() and (found & ~has_seconds).any():
        remedy = "Write them all as hours:minutes:seconds"
        raise column.conflict("durations of two and of three parts", found & ~has_seconds, has_seconds, remedy)
    reading.values = np.array(spans, "timedelta64[us]")[column.codes]
    return reading


def _is_mostly(column: TextColumn, found: Mask, expected: str) -> bool:
    """True if all values were understood, False if the column is of another kind; refuses in between."""
    strays = column.present & ~found
    if not strays.any():
        return True
    if column.kind is None and column.rows(found) <= column.rows(strays) and found.sum() <= 2 * strays.sum():
        return False
    raise column.stray(strays, expected)
