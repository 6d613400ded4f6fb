"""Numbers and dates as people write them, read in SQL.

Each parser takes only the spellings on which it is sure to agree with `data/cells.py`. Any other gives NULL.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from secateur.data import cells
from secateur.data.schema import TIME_KINDS, Column
from secateur.exporters.sql_language import Sql

# Marks that the matcher takes for a space, a minus sign or an apostrophe.
FANCY_MARKS = "\t\u00a0\u2007\u2009\u202f\u3000−–’"
PLAIN_MARKS = "      --'"
# While the decimal mark is unknown, 1,200 could be either of two numbers.
UNMARKED_WHOLE = r"\d+|[1-9]\d{0,2}([' ]\d{3})+"
DATE = rf"(?P<year>\d+)\|(?P<month>\w+)\|(?P<day>\d+)\|(?:(?:t|,? +|:){cells.CLOCK}{cells.ZONE})?"


class Parser(ABC):
    """Reads one column in two steps, so that the first is written once however often the second uses it."""

    def __init__(self, sql: Sql, column: Column) -> None:
        self.sql = sql
        self.column = column
        self.conventions = column.conventions

    def prepare(self, name: str) -> str:
        """The cell, cleaned or taken apart."""
        return f"TRIM({self.sql.dialect.as_text.format(name)})"

    @abstractmethod
    def arms(self, name: str, text: str) -> list[str]:
        """The arms of a CASE that gives the value, from the column itself or from its prepared `text`."""


class Numbers(Parser):
    """For DuckDB and PostgreSQL, which have regular expressions."""

    def prepare(self, name: str) -> str:
        quote = self.sql.value
        unit = self.conventions.unit
        text = f"TRANSLATE({self.sql.dialect.as_text.format(name)}, {quote(FANCY_MARKS)}, {quote(PLAIN_MARKS)})"
        for written, bare in _unit_rewrites(unit):
            text = f"REGEXP_REPLACE({text}, {quote(written)}, {quote(bare)})"
        return f"TRIM({text})"

    def arms(self, name: str, text: str) -> list[str]:
        quote = self.sql.value
        conventions = self.conventions
        mark = "," if conventions.decimal == "comma" else "."
        whole = f"({cells.WHOLE[conventions.decimal] if conventions.decimal else UNMARKED_WHOLE})"
        sign = " *%" if conventions.unit == "%" else ""
        digits = rf"({whole}([{mark}]\d+)?|[{mark}]\d+)"
        exponent = "" if sign else r"([eE][-+]?\d\d?)?"
        forms = [rf"[-+]? *{digits}{exponent}{sign}", rf"\( *{digits}{sign} *\)", rf"{whole}[{mark}]\d+{sign} *-"]
        bare = f"REGEXP_REPLACE({text}, {quote(f'^[-+]|-$|[^-0-9eE{mark}]')}, '', 'g')"
        if mark == ",":
            bare = f"REPLACE({bare}, ',', '.')"
        if sign and conventions.percent == "fraction":
            bare += " || 'e-2'"  # dividing by 100 would round twice
        negative = self._finds(text, "^[-(]|-$")
        # Zero needs no percent sign.
        valid = self._finds(text, f"^({'|'.join(forms)}{'|0' if sign else ''})$")
        return [
            f"WHEN NOT ({self.sql.dialect.holds_text.format(name)}) THEN CAST({name} AS FLOAT8)",
            f"WHEN {valid}\n    THEN CAST({bare} AS FLOAT8) * CASE WHEN {negative} THEN -1 ELSE 1 END",
        ]

    def _finds(self, text: str, pattern: str) -> str:
        template = "REGEXP_MATCHES({}, {})" if self.sql.name == "duckdb" else "{} ~ {}"
        return template.format(text, self.sql.value(pattern))


def _unit_rewrites(unit: str) -> list[tuple[str, str]]:
    """Patterns that take a currency or a word from beside a number, each with what is left."""
    sign = re.escape(unit)
    if re.fullmatch(cells.CURRENCY, unit):
        accounting_zero = (f"^ *({sign} *-|- *{sign}) *$", "0")
        return [accounting_zero, (rf"^([-+( ]*){sign} *|(\d) *{sign}([-) ]*)$", r"\1\2\3")]
    return [] if unit in ("", "%") else [(rf"(\d) *{sign}s*([-) ]*)$", r"\1\2")]


class SqliteNumbers(Parser):
    """SQLite has no patterns with which to check thousands marks, so it reads the numbers that have none."""

    def prepare(self, name: str) -> str:
        text = f"TRIM({name})"
        unit = self.conventions.unit
        if unit:
            quoted = self.sql.value(unit)
            length = len(unit)
            scale = " || 'e-2'" if unit == "%" and self.conventions.percent == "fraction" else ""
            arms = f"WHEN SUBSTR({text}, -{length}) THEN RTRIM(SUBSTR({text}, 1, LENGTH({text}) - {length})){scale}"
            if re.fullmatch(cells.CURRENCY, unit):
                arms += f" WHEN SUBSTR({text}, 1, {length}) THEN SUBSTR({text}, {length + 1})"
            otherwise = "'no percent sign'" if unit == "%" else text
            text = f"CASE {quoted} {arms} ELSE {otherwise} END"
        return text

    def arms(self, name: str, text: str) -> list[str]:
        number = text
        valid = ""
        if self.conventions.decimal == "comma":
            number = f"REPLACE({text}, ',', '.')"
            valid = f" AND {text} NOT GLOB '*.*' AND {text} || ' ' NOT GLOB '*,[^0-9]*'"
        # The comparison makes a number of the text only if all of it is one, whereas the cast takes what it can.
        return [
            f"WHEN TYPEOF({name}) <> 'text' THEN {name}",
            f"WHEN CAST({number} AS REAL) = {number}{valid} THEN CAST({number} AS REAL)",
        ]


class SqliteTimes(Parser):
    """SQLite holds times as text, and only ISO text is in order."""

    def arms(self, name: str, text: str) -> list[str]:
        start = "[0-9][0-9]:[0-9][0-9]*" if self.column.kind == "time" else "[0-9][0-9][0-9][0-9]-*"
        return [f"WHEN {text} GLOB '{start}' AND DATETIME({text}) IS NOT NULL THEN {text}"]


class DuckdbTimes(Parser):
    """Takes the text apart into a record of fields, and adds them up."""

    def prepare(self, name: str) -> str:
        quote = self.sql.value
        text = f"LOWER(TRIM(TRANSLATE(CAST({name} AS TEXT), {quote(FANCY_MARKS[:6])}, '      ')))"
        pattern = cells.SPAN
        if self.column.kind in ("date", "datetime"):
            pattern = DATE
            for written, normal in _date_rewrites(self.conventions.date_order):
                text = f"{text}\n      .REGEXP_REPLACE({quote(written)}, {quote(normal)})"
        names = ", ".join(map(quote, re.compile(pattern).groupindex))
        return f"{text}\n      .REGEXP_EXTRACT({quote(f'^{pattern}$')}, [{names}])"

    def arms(self, name: str, text: str) -> list[str]:
        def whole(field: str) -> str:
            return f"CAST('0' || {text}.{field} AS BIGINT)"

        kind = "instant" if self.column.utc else self.column.kind
        hour = whole("hour")
        hour = f"IF({text}.half = '' OR {hour} > 12, {hour}, MOD({hour}, 12) + IF({text}.half = 'pm', 12, 0))"
        clock = (
            f"TO_HOURS({hour})\n      + TO_MINUTES({whole('minute')}) + TO_SECONDS({whole('second')})"
            f" + TO_MICROSECONDS(CAST(RPAD({text}.fraction, 6, '0') AS BIGINT))"
        )
        if kind == "duration":
            sign = f"IF({text}.minus = '', 1, -1)"
            valid = f"{text}.hour <> ''"
            value = f"TO_HOURS(24 * {sign} * {whole('days')}) + IF({text}.days = '', {sign}, 1) * ({clock})"
        elif kind == "time":
            valid = f"{text}.hour <> '' AND {text}.minus || {text}.days = '' AND {whole('hour')} < 24"
            value = f"TIME '00:00' + {clock}"
        else:
            first = self.conventions.first_year or cells.USUAL_FIRST_YEAR
            year = f"IF(LENGTH({text}.year) = 2, {first} + MOD({whole('year')} + {-first % 100}, 100), {whole('year')})"
            month = (
                f"COALESCE(TRY_CAST({text}.month AS INT), LIST_POSITION({list(cells.MONTHS)}, LEFT({text}.month, 3)),"
                f"\n      3 * LIST_POSITION(['q1', 'q2', 'q3', 'q4'], {text}.month) - 2)"
            )
            # By ISO 8601, the first week is the one that holds 4 January.
            monday = f"DATE_TRUNC('week', MAKE_DATE({whole('year')}, 1, 4)) + TO_DAYS(7 * ({whole('day')} - 1))"
            valid = f"{whole('hour')} < 24 AND {text}.zone || {text}.sign {'<>' if self.column.utc else '='} ''"
            valid += f" AND LENGTH({text}.hour) <= 2"
            if self.conventions.first_year is None:
                unclear = cells.UNCLEAR_YEARS
                valid += f" AND {whole('year')} NOT BETWEEN {unclear[0]} AND {unclear[-1]}"
            day = f"MAKE_DATE({year},\n      {month},\n      {whole('day')})"
            value = f"TRY(IF({text}.month = 'w', {monday},\n      {day}))\n      + {clock}"
            if self.column.utc:
                offset = f"IF({text}.sign = '-', -1, 1) * (60 * {whole('zone_hour')} + {whole('zone_minute')})"
                value = f"TIMEZONE('UTC', {value}\n      - TO_MINUTES({offset}))"
        typed = self.sql.dialect.time_columns[kind].format(name)
        return [
            f"WHEN TYPEOF({name}) SIMILAR TO 'DATE|TIME.*|INTERVAL' THEN {typed}",
            f"WHEN {valid}\n    THEN {value}",
        ]


def _date_rewrites(order: str | None) -> Iterator[tuple[str, str]]:
    """Each of the matcher's ways to write a date, and how it becomes year|month|day|. Any time of day follows.

    A quarter becomes year|q3|1|, and a week year|w|12|.
    """
    yield f"^{cells.WEEKDAY}", ""
    for form, pattern in cells.DATE_FORMS:
        groups = {name: rf"\{number}" for name, number in re.compile(pattern).groupindex.items()}
        month = groups.get("month") or groups.get("name")
        day = groups.get("day", "1")
        if "quarter" in groups:
            month = f"q{groups['quarter']}"
        if "week" in groups:
            month = "w"
            day = groups["week"]
        if form == "slashed" and order is None:
            continue  # with no known order, it cannot be read
        if form in ("slashed", "dotted") and order == "month-first":
            month, day = day, month
        ending = "$" if form == "period" else ""
        yield f"^{re.sub(r'[?]P<[a-z]+>', '', pattern)}{ending}", f"{groups['year']}|{month}|{day}|"


def parser_for(sql: Sql, column: Column) -> Parser | None:
    """The parser for a column in this dialect, or None if the database must hold typed values."""
    parsers: dict[str, type[Parser]] = {"duckdb": Numbers, "postgres": Numbers, "sqlite": SqliteNumbers}
    if column.kind in TIME_KINDS:
        parsers = {"duckdb": DuckdbTimes, "sqlite": SqliteTimes}
    return parsers[sql.name](sql, column) if sql.name in parsers else None
