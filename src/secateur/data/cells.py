"""The one matcher: how a single cell is read, given how its column was read in training.

Files, frames, Dask partitions and the Python export all read cells with these functions. The export holds a copy of
their source, so this file uses the standard library alone.
"""

import datetime
import functools
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

Label = str | int | float | bool


class Conventions(NamedTuple):
    """How a column was written in training. None means that training did not show it.

    Attributes:
        decimal: The decimal mark, "point" or "comma".
        unit: What stood beside the numbers: "%", a currency, a word such as "kg", or "" for nothing.
        percent: Whether 12% was read as 0.12 ("fraction") or as 12 ("points").
        fractions: Every number was between -1 and 1, which tells 0.12 from 12 where a percent sign comes or goes.
        date_order: How 01/02/2024 is read, "day-first" or "month-first".
        first_year: The earliest year that two digits can mean.
        plain: Numbers and dates were typed, or written as any database reads them: 1234.5 and 2024-01-31.
        misleading: A loader that guesses types would take the text for other values, as it does 4.500 for 4.5.
        missing: The spellings of a missing value that were declared or seen, each as it was typed.
        spellings: Each other way in which a label was typed, with that label.
        keep_case: Labels that differ in case or spacing are different labels.
        complete: No value was missing.
        whole: Every value was a whole number, so cuts are printed as whole numbers.
    """

    decimal: str | None = None
    unit: str = ""
    percent: str = "fraction"
    fractions: bool = False
    date_order: str | None = None
    first_year: int | None = None
    plain: bool = True
    misleading: bool = False
    missing: tuple[str, ...] = ()
    spellings: tuple[tuple[str, str], ...] = ()
    keep_case: bool = False
    complete: bool = False
    whole: bool = False


class CellError(ValueError):
    """A cell cannot be read as its column was in training. `setting` is the convention that would settle it."""

    def __init__(self, value: object, problem: str, setting: str | None = None) -> None:
        super().__init__(f"{value!r} {problem}")
        self.problem = problem
        self.setting = setting


# Missing values

PADDING = " \t\r\n\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
MISSING_IN_ANY_CASE = frozenset(
    ("", "n/a", "n.a.", "#n/a", "#na", "#nv", "<na>", "null", "(null)", "\\n", "(blank)")
) | frozenset(("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"))
# Nan and Nat are names.
MISSING_AS_SPELLED = frozenset(("NA", "NaN", "nan", "NAN", "NaT", ".", "?"))
# Each of these may be a label: a cover of None, a blood test of -.
MISSING_AMONG_FIGURES = frozenset(("na", "nan", "nat", "none", "nil", "missing", "-", "--", "–", "—", "..", "..."))


def tidy(text: str) -> str:
    """Text without padding, and with accents joined to their letters, which macOS stores apart."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def is_null(value: Any) -> bool:
    """Whether a value is None, or the NaN, NaT or NA of a frame."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def spells_missing(text: str, among_figures: bool) -> bool:
    """Whether tidy text is a usual way to write a missing value."""
    lower = text.lower()
    usual = lower in MISSING_IN_ANY_CASE or text in MISSING_AS_SPELLED
    return usual or (among_figures and lower in MISSING_AMONG_FIGURES)


def is_missing(value: Any, conventions: Conventions, among_figures: bool = True) -> bool:
    """Whether a cell is empty, or holds a spelling of missing that is usual or that training knew."""
    if not isinstance(value, str):
        return is_null(value)
    text = tidy(value)
    return text in conventions.missing or spells_missing(text, among_figures)


def missing_codes(conventions: Conventions) -> list[float]:
    """The numbers that stand for a missing value, such as -999."""
    return [float(text) for text in conventions.missing if re.fullmatch(r"-?\d+(\.\d+)?", text)]


# Numbers

CURRENCY = r"(?:US|AU|CA|NZ|HK|[ACRS])?[$¢-¥֏؋৳฿៛\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
NUMBER = re.compile(
    rf"(?P<sign>[-+(]?) *(?P<before>{CURRENCY})? *(?P<inner>[-(]?) *"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?|(?i:infinity|inf))(?:[eE](?P<exponent>[-+]?\d{1,4}))?"
    rf" *(?:(?P<after>%|{CURRENCY})|(?P<word>(?:[^\W\d_]|°)(?:[^\W\d_]|/){{0,9}}[23]?\.?))? *(?P<close>[-)]?)"
)
# A whole number with any thousands marks, by the decimal mark.
WHOLE = {"point": r"\d+|[1-9]\d{0,2}(([,' ]\d{3})+|(,\d\d)+,\d{3})", "comma": r"\d+|[1-9]\d{0,2}([.' ]\d{3})+"}
WITH_POINT = re.compile(rf"({WHOLE['point']})(\.\d*)?|\.\d+|(?i:infinity|inf)")
WITH_COMMA = re.compile(rf"({WHOLE['comma']})(,\d+)?|,\d+|(?i:infinity|inf)")
# The accounting format writes zero as a dash.
ACCOUNTING_ZERO = re.compile(rf"({CURRENCY}) *-|- *({CURRENCY})")
LONGEST_NUMBER = 400


class Number(NamedTuple):
    """A number as it was written: its digits if the decimal mark is a point, and if it is a comma, where it can be."""

    point: str | None
    comma: str | None
    exponent: int
    unit: str
    unit_is_word: bool


def parse_number(text: str) -> Number | None:
    """Tidy text taken apart as a number, or None if it is not one."""
    if len(text) > LONGEST_NUMBER:
        return None
    if not text.isascii():
        # Full-width digits and narrow spaces become plain ones, but 10² must not become 102.
        text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¹²³¼-¾⁰-₉⅐-⅞])", "^", text))
        text = text.replace("−", "-").replace("–", "-").replace("’", "'")
    found = NUMBER.fullmatch(text)
    if found is None:
        zero = ACCOUNTING_ZERO.fullmatch(text)
        return Number("0", "0", 0, zero[1] or zero[2], False) if zero else None
    sign, before, inner, digits, exponent, after, word, close = found.groups("")
    signs = sign + inner + close
    # 65- is an age band; a ledger's 65.00- has decimals.
    if signs not in ("", "+", "-", "()") or (close == "-" and not re.search(r"[.,]\d+$", digits)):
        return None
    bare = ("-" if signs in ("-", "()") else "") + digits.replace("'", "").replace(" ", "")
    point = bare.replace(",", "") if WITH_POINT.fullmatch(digits) else None
    comma = bare.replace(".", "").replace(",", ".") if WITH_COMMA.fullmatch(digits) else None
    if point is None and comma is None:
        return None
    return Number(point, comma, int(exponent or 0), before + after + (word.rstrip("s") or word), bool(word))


def check_unit(value: object, unit: str, conventions: Conventions) -> None:
    """Refuse a unit that would put a number on another scale than training's."""
    trained = conventions.unit
    if unit and trained and unit != trained:
        raise CellError(value, f"is in {unit}, but the tree was grown on values in {trained}")
    if unit not in ("", "%") and not trained and not re.fullmatch(CURRENCY, unit):
        raise CellError(value, f"is in {unit}, but the tree was grown on plain numbers")
    if unit == "%" and not trained and not conventions.fractions:
        raise CellError(value, "is a percentage, but the tree was grown on plain numbers", "percent")


def number_value(text: str, number: Number, conventions: Conventions, bare: str | None = None) -> float:
    """What a written number means. `bare` says whether a percentage without its sign is a "fraction" or "points"."""
    check_unit(text, number.unit, conventions)
    if number.point and number.comma and conventions.decimal is None and "." in number.comma:
        raise CellError(text, "may have a mark for thousands or for decimals", "decimal")
    digits = number.comma if conventions.decimal == "comma" else number.point
    digits = digits or number.point or number.comma or ""
    exponent = number.exponent
    if "%" in (number.unit, conventions.unit):
        if not number.unit and conventions.percent == "fraction" and bare is None and float(digits) != 0:
            raise CellError(text, "has no percent sign, but the tree was grown on percentages", "percent")
        # Moving the exponent rounds once, where dividing by 100 would round twice.
        exponent += 2 if not number.unit and bare == "fraction" else 0
        exponent -= 2 if conventions.percent == "fraction" else 0
    return float(f"{digits}e{exponent}" if exponent and digits[-1] in "0123456789." else digits)


def expects_fractions(conventions: Conventions) -> bool:
    """Whether training had percentages up to 100%, so that a typed 10 is far likelier 10% than 1,000%."""
    return conventions.unit == "%" and conventions.percent == "fraction" and conventions.fractions


def read_number(value: Any, conventions: Conventions) -> float:
    """A cell of a numeric column, as text or typed. A missing value is NaN."""
    if is_missing(value, conventions):
        return math.nan
    if isinstance(value, str):
        written = parse_number(tidy(value))
        if written is None:
            raise CellError(value, "is not a number", "missing")
        number = number_value(value, written, conventions)
    else:
        number = float(value)
    if number in missing_codes(conventions):
        return math.nan
    if abs(number) > 1 and expects_fractions(conventions) and not isinstance(value, str):
        raise CellError(value, "is over 1, but the tree was grown on percentages read as fractions", "percent")
    return number


# Dates and times

SECOND = 1_000_000
DAY = 86_400 * SECOND
EPOCH = datetime.date(1970, 1, 1).toordinal()
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    "(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
CLOCK = (
    r"(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"\s?(?P<half>[ap]m)?"
)
ZONE = r"\s?(?P<zone>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>[01]\d):?(?P<zone_minute>[0-5]\d)?)?"
BEFORE_CLOCK = re.compile(r"(?<=[\d日])(?:t|,?\s+|:)(?=\d\d?:\d)")
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+"
# In the forms called slashed and dotted, the day and the month may be the other way round. A period stands for its
# first day.
DATE_FORMS = (
    ("full", r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?"),
    ("slashed", r"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/](?P<year>\d{4}|\d\d)"),
    ("dotted", r"(?P<day>\d\d?)\.\s?(?P<month>\d\d?)\.\s?(?P<year>\d{4})"),
    ("dotted", r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)"),
    ("full", rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/.\s]*{MONTH_NAME}[-/.,\s]*(?P<year>\d{{4}}|\d\d)"),
    ("full", rf"{MONTH_NAME}[-/.\s]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/,\s]+(?P<year>\d{{4}}|\d\d)"),
    ("compact", r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"),
    ("period", r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])"),
    ("period", r"(?P<month>0?[1-9]|1[0-2])/(?P<year>(?:19|20)\d\d)"),
    ("period", rf"{MONTH_NAME}[-.\s]+(?P<year>\d{{4}})"),
    ("period", rf"(?P<year>\d{{4}})[-.\s]+{MONTH_NAME}"),
    ("period", r"(?P<year>(?:19|20)\d\d)[-\s]?q(?P<quarter>[1-4])"),
    ("period", r"q(?P<quarter>[1-4])[-\s](?P<year>(?:19|20)\d\d)"),
    ("period", r"(?P<year>(?:19|20)\d\d)[-\s]?w(?P<week>0[1-9]|[1-4]\d|5[0-3])"),
)
SPAN = rf"(?P<minus>-?)(?:(?P<days>\d{{1,6}}) days?,? \+?)?{CLOCK}"
USUAL_FIRST_YEAR = 1969
# A birth in '55 and a maturity in '55 are both ordinary.
UNCLEAR_YEARS = range(40, 69)


class Date(NamedTuple):
    """A date as it was written: its (month, day) under each order in which it can be read."""

    form: str
    year: str
    day_first: tuple[int, int] | None
    month_first: tuple[int, int] | None
    clock: int  # microseconds since midnight
    offset: int | None  # of its time zone

    @property
    def is_ambiguous(self) -> bool:
        """Whether the two orders give two different days."""
        return None not in (self.day_first, self.month_first) and self.day_first != self.month_first


class Span(NamedTuple):
    """A time of day or a duration, as it was written."""

    microseconds: int
    within_day: bool
    has_seconds: bool


def clock_value(fields: dict[str, str]) -> int:
    """The microseconds that the groups of CLOCK stand for."""
    hour = int(fields["hour"] or 0)
    if fields["half"] and hour <= 12:
        hour = hour % 12 + (12 if fields["half"] == "pm" else 0)
    seconds = (hour * 60 + int(fields["minute"] or 0)) * 60 + int(fields["second"] or 0)
    return seconds * SECOND + int(fields["fraction"][:6].ljust(6, "0"))


@functools.lru_cache(maxsize=1 << 16)
def parse_day(text: str) -> tuple[str, str, tuple[int, int] | None, tuple[int, int] | None] | None:
    """The first four fields of a `Date`. Many timestamps share a day, so the answers are kept."""
    text = re.sub(f"^{WEEKDAY}", "", text)
    for form, pattern in DATE_FORMS:
        if found := re.fullmatch(pattern, text):
            fields = found.groupdict()
            if "week" in fields:
                # By ISO 8601, the first week is the one that holds 4 January.
                fourth = datetime.date(int(fields["year"]), 1, 4)
                monday = fourth + datetime.timedelta(weeks=int(fields["week"]) - 1, days=-fourth.weekday())
                fields = {"year": str(monday.year), "month": str(monday.month), "day": str(monday.day)}
            if "quarter" in fields:
                fields["month"] = str(3 * int(fields["quarter"]) - 2)
            month = MONTHS.index(fields["name"][:3]) + 1 if "name" in fields else int(fields["month"])
            day = int(fields.get("day", 1))
            if not (1 <= min(day, month) <= 12 and max(day, month) <= 31):
                return None
            if form not in ("slashed", "dotted"):
                return form, fields["year"], (month, day), (month, day)
            return form, fields["year"], (month, day) if month <= 12 else None, (day, month) if day <= 12 else None
    return None


@functools.lru_cache(maxsize=1 << 17)
def parse_clock(text: str) -> tuple[int, int | None] | None:
    """The last two fields of a `Date`."""
    found = re.fullmatch(CLOCK + ZONE, text)
    if found is None or (clock := clock_value(fields := found.groupdict(""))) >= DAY:
        return None
    if not (fields["zone"] or fields["sign"]):
        return clock, None
    minutes = int(fields["zone_hour"] or 0) * 60 + int(fields["zone_minute"] or 0)
    return clock, (-minutes if fields["sign"] == "-" else minutes) * 60 * SECOND


def parse_date(text: str) -> Date | None:
    """Tidy text taken apart as a date, or None if it is not one."""
    before, *after = BEFORE_CLOCK.split(text.lower(), maxsplit=1)
    day = parse_day(before)
    clock = parse_clock(after[0]) if after else (0, None)
    return Date(*day, *clock) if day and clock else None


def full_year(two_digits: int, first_year: int | None) -> int:
    """The earliest year from `first_year` on that ends in these digits."""
    first = first_year or USUAL_FIRST_YEAR
    return first + (two_digits - first) % 100


def date_value(text: str, date: Date, conventions: Conventions) -> int:
    """The microseconds since 1970 that a written date means; in UTC, if it has a time zone."""
    if date.is_ambiguous and conventions.date_order is None and date.form != "dotted":
        raise CellError(text, "may have the day or the month first", "date_order")
    preferred = date.month_first if conventions.date_order == "month-first" else date.day_first
    month, day = preferred or date.day_first or date.month_first or (0, 0)
    year = int(date.year)
    if len(date.year) == 2:
        if conventions.first_year is None and year in UNCLEAR_YEARS:
            raise CellError(text, "does not show its century", "first_year")
        year = full_year(year, conventions.first_year)
    try:
        days = datetime.date(year, month, day).toordinal() - EPOCH
    except ValueError:
        raise CellError(text, "is not a date", "missing") from None
    return days * DAY + date.clock - (date.offset or 0)


def parse_span(text: str) -> Span | None:
    """Tidy text as a time of day or a duration, or None if it is neither."""
    found = re.fullmatch(SPAN, text.lower())
    if found is None:
        return None
    fields = found.groupdict("")
    clock = clock_value(fields)
    sign = -1 if fields["minus"] else 1
    # Python and pandas sign only the days: -1 days +23:00:00 is an hour below zero.
    microseconds = sign * int(fields["days"]) * DAY + clock if fields["days"] else sign * clock
    return Span(microseconds, sign == 1 and not fields["days"] and clock < DAY, bool(fields["second"]))


def read_time(value: Any, conventions: Conventions, kind: str, utc: bool = False) -> float:
    """A cell of a column of this `kind`, as text or typed, in microseconds: since 1970, since midnight, or elapsed."""
    text = tidy(str(value))
    if is_null(value) or is_missing(text, conventions):
        return math.nan
    if kind in ("time", "duration"):
        span = parse_span(text)
        if span is None or (kind == "time" and not span.within_day):
            raise CellError(value, f"is not a {kind}", "missing")
        return float(span.microseconds)
    date = parse_date(text)
    if date is None:
        raise CellError(value, "is not a date", "missing")
    if (date.offset is not None) != utc:
        raise CellError(value, f"has {'no' if utc else 'a'} time zone, unlike the times that the tree was grown on")
    return float(date_value(text, date, conventions))


# Labels

UNSEEN = -1
# As spreadsheets write them in English, German, French, Spanish and Dutch.
TRUTHS = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "waar"), True) | dict.fromkeys(
    ("false", "falsch", "faux", "falso", "onwaar"), False
)
# These are truth values only in a column that is known to hold them.
ANSWERS = dict.fromkeys(("t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("f", "no", "n", "0", "0.0"), False)


def as_number(label: Label) -> int | float | None:
    """The number that a label is or plainly spells; true and false are 1 and 0."""
    if not isinstance(label, str):
        return label
    word = label.strip().lower()
    if word in TRUTHS:
        return TRUTHS[word]
    if re.fullmatch(r"[-+]?\d{1,400}", word):
        return int(word)
    return float(word) if re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", word) else None


def fold(text: str) -> str:
    """Text without regard to case and spacing. A genotype (AaBb) or a rating (Aaa) keeps its case."""
    lower = " ".join(tidy(text).lower().split())
    return tidy(text) if re.fullmatch(r"(?:([a-z])\1+(?!\1))+", lower) else lower


def label_codes(conventions: Conventions) -> dict[Label, float]:
    """The number behind each label, in a column whose file stored codes with value labels."""
    spelt = ((label, as_number(typed)) for typed, label in conventions.spellings if as_number(label) is None)
    return {label: code for label, code in spelt if code is not None}


class LabelMatcher:
    """Finds the level of a column that a cell stands for."""

    def __init__(self, levels: Sequence[Label], conventions: Conventions) -> None:
        self.levels = levels
        self.conventions = conventions
        self.are_text = not levels or isinstance(levels[0], str)
        self.places: dict[Label, int] = {level: place for place, level in enumerate(levels)}
        self.places |= {typed: self.places[level] for typed, level in conventions.spellings if level in self.places}
        self.similar: dict[Label, int] = {}

    def find(self, value: Any) -> int | None:
        """The level's place, None for a missing value, or UNSEEN.

        A level, or a spelling that training merged into one, matches first. Failing that, a value matches the one
        level that differs from it only in padding, case, spacing or zeros. One that could be either of two is neither.
        """
        if is_null(value):
            return None
        for spelling in (value, tidy(value) if isinstance(value, str) else value):
            if spelling in self.places:
                return self.places[spelling]
        if is_missing(value, self.conventions, among_figures=not self.are_text):
            return None
        if not self.similar:
            for place, level in enumerate(self.levels):
                key = self.key(level)
                self.similar[key] = UNSEEN if key in self.similar else place
            for level, code in label_codes(self.conventions).items():
                if level in self.places:
                    self.similar.setdefault(code, self.places[level])
        key = self.key(value)
        return self.similar.get(key, None if key in missing_codes(self.conventions) else UNSEEN)

    def key(self, value: Label) -> Label:
        """What all the spellings of one label have in common. 1, 1.0 and "1" are one label."""
        if not isinstance(value, str):
            return value
        if self.are_text:
            number = as_number(value)
            return number if number is not None else tidy(value) if self.conventions.keep_case else fold(value)
        if isinstance(self.levels[0], bool) and fold(value) in ANSWERS:
            return ANSWERS[fold(value)]
        try:
            number = as_number(value)
            return read_number(value, self.conventions) if number is None or "." in value else number
        except CellError:
            return value

    def read(self, value: Any) -> Any:
        """The level that a cell stands for, None for a missing value, or else the cell itself."""
        place = self.find(value)
        return None if place is None else value if place == UNSEEN else self.levels[place]
