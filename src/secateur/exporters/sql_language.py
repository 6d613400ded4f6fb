"""Names, values and comparisons in one SQL dialect, each spelt so that the database reads it exactly."""

import math
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import NoReturn

import sqlglot
from sqlglot import exp

from secateur.data.schema import MICROSECONDS_PER_DAY, Column, Label
from secateur.errors import InputError, option
from secateur.exporters.dialects import DIALECTS
from secateur.exporters.predicates import Formula, Language
from secateur.exporters.spellings import Match, Spellings, has_text_levels, missing_words, spellings_of

POSTGRES_NAME_BYTES = 63
LARGEST_SHIFT = 62  # of a power of two that is an integer to SQLite


class Sql(Language):
    """The tests of a tree in the dialect called `name`. `names` maps each column to its name in the database."""

    and_word, or_word, never = "AND", "OR", Formula("1 = 0")

    def __init__(self, name: str, names: Mapping[str, str]) -> None:
        self.name = name
        self.dialect = DIALECTS[name]
        self._generator = sqlglot.Dialect.get_or_raise(name).generator()
        self.identifiers = {column: self._identifier(own) for column, own in names.items()}
        self.columns = dict(self.identifiers)  # the expression that gives each column's value
        self._labels: dict[str, Spellings] = {}
        self._texts: dict[tuple[Match, str], str] = {}
        seen: dict[bytes, str] = {}
        for own in names.values():
            key = (own if self.dialect.names_keep_case else own.lower()).encode()
            key = key[:POSTGRES_NAME_BYTES] if name == "postgres" else key
            if key in seen:
                self._refuse(f"tell the columns {seen[key]!r} and {own!r} apart", f"Use {option('rename')} on one.")
            seen[key] = own

    def is_missing(self, column: Column) -> Formula:
        null = Formula(f"{self.columns[column.name]} IS NULL")
        if self.matches_text(column):
            return self.any_of(null, *self._text_tests(column, self._spellings(column).missing, "IN"))
        if self._may_be_nan(column):
            return self.any_of(null, Formula(self.dialect.is_nan.format(self._number(column))))
        return null

    def is_present(self, column: Column) -> Formula:
        if self.matches_text(column) and self._spellings(column).missing:
            return self.among(column, (), inside=False)
        return self._unless_nan(column, Formula(f"{self.columns[column.name]} IS NOT NULL"))

    def compare(self, column: Column, threshold: float, below: bool) -> Formula:
        if threshold == math.inf and not self.dialect.infinity:
            return self.is_present(column) if below else self.never
        if column.kind == "number":
            template = self.dialect.number_column
            value = self.value(threshold)
        else:
            template, value = self._moment(column, threshold)
        test = Formula(f"{template.format(self.columns[column.name])} {'<' if below else '>='} {value}")
        return test if below else self._unless_nan(column, test)

    def among(self, column: Column, levels: tuple[Label, ...], inside: bool) -> Formula:
        if self.matches_text(column):
            spellings = self._spellings(column)
            keys = [key for level in levels for key in spellings.of_level[level]]
            if inside:
                return self.any_of(*self._text_tests(column, keys, "IN"))
            return self.all_of(*self._text_tests(column, [*keys, *spellings.missing], "NOT IN"))
        listed = ", ".join(map(self.value, levels))
        test = Formula(f"{self.columns[column.name]} {'IN' if inside else 'NOT IN'} ({listed})")
        return test if inside else self._unless_nan(column, test)

    def among_or_missing(self, column: Column, levels: tuple[Label, ...], inside: bool) -> Formula:
        if not self.matches_text(column):
            return super().among_or_missing(column, levels, inside)
        spellings = self._spellings(column)
        keys = [key for level in levels for key in spellings.of_level[level]]
        null = Formula(f"{self.columns[column.name]} IS NULL")
        if inside:
            return self.any_of(*self._text_tests(column, [*keys, *spellings.missing], "IN"), null)
        return self.any_of(self.all_of(*self._text_tests(column, keys, "NOT IN")), null)

    def matches_text(self, column: Column) -> bool:
        """Whether a column's levels are found by their spelling, rather than as numbers or truth values."""
        if column.kind == "boolean":
            # SQLite and MySQL have no truth values, and would take the word "true" for 0.
            return self.name in ("sqlite", "mysql") or not column.conventions.plain or bool(missing_words(column))
        return has_text_levels(column)

    def among_texts(self, operand: str, match: Match, texts: Iterable[str], operator: str = "IN") -> Formula:
        """A test of whether text is one of `texts`, once it is trimmed and lowered as `match` says."""
        listed = ", ".join(dict.fromkeys(self._key(match, text) for text in texts))
        return Formula(f"{self.dialect.exact_text.format(self._as_key(match, operand))} {operator} ({listed})")

    def value(self, value: Label) -> str:
        """A label or a number as a constant."""
        if isinstance(value, bool):
            return self.dialect.booleans[value]
        if isinstance(value, str):
            return self._text(value)
        return str(value) if isinstance(value, int) else self._double(value)

    def _render(self, expression: exp.Expression) -> str:
        return self._generator.generate(expression, copy=False)

    def _refuse(self, what: str, remedy: str = "Export it for another database, or as Python or ONNX.") -> NoReturn:
        raise InputError(f"{self.dialect.title} cannot {what}, which this tree needs. {remedy}")

    def _spellings(self, column: Column) -> Spellings:
        if column.name not in self._labels:
            self._labels[column.name] = spellings_of(column, retyped=self.name == "duckdb")
        return self._labels[column.name]

    def _text_tests(self, column: Column, keys: list[tuple[Match, str]], operator: str) -> list[Formula]:
        by_match = {match: [text for own, text in keys if own is match] for match in Match}
        name = self.columns[column.name]
        return [self.among_texts(name, match, texts, operator) for match, texts in by_match.items() if texts]

    def _as_key(self, match: Match, operand: str) -> str:
        text = self.dialect.as_text.format(operand)
        if match is Match.EXACT:
            return text
        trimmed = self.dialect.trim.format(text)
        return trimmed if match is Match.TRIMMED else f"LOWER({trimmed})"

    def _key(self, match: Match, text: str) -> str:
        """A spelling as the constant that `_as_key` makes of it."""
        if (match, text) not in self._texts:
            if match is Match.LOWERED and any(x != x.lower() for x in text if not x.isascii()):
                constant = self._as_key(match, self.value(text))  # databases differ on which letters have a case
            else:
                constant = self.value(match.key(text))
            self._texts[match, text] = self.dialect.text_value.format(constant)
        return self._texts[match, text]

    def _number(self, column: Column) -> str:
        return self.dialect.number_column.format(self.columns[column.name])

    def _may_be_nan(self, column: Column) -> bool:
        numeric = column.kind == "number" or any(not isinstance(level, str | bool) for level in column.levels[:1])
        return numeric and bool(self.dialect.is_nan)

    def _unless_nan(self, column: Column, test: Formula) -> Formula:
        if not self._may_be_nan(column):
            return test
        return self.all_of(test, Formula(self.dialect.is_not_nan.format(self._number(column))))

    def _identifier(self, name: str) -> str:
        # Spark puts a setting's value in place of ${...} before it parses anything.
        if not name or "\0" in name or (self.name == "spark" and "${" in name):
            self._refuse(f"name a column {name!r}", f"Give it another name with {option('rename')}.")
        identifier = exp.to_identifier(name, quoted=True)
        # SQLite takes a double-quoted name that is not a column for text, and would predict from that.
        return identifier.sql("mysql") if self.name == "sqlite" else self._render(identifier)

    def _text(self, text: str) -> str:
        # SQL Server drops a backslash at the end of a line, even inside quotes.
        if "\0" in text or (self.name == "tsql" and re.search(r"\\[\r\n]", text)):
            self._refuse(f"spell the label {text!r}")
        if self.name == "mysql" and ("\\" in text or not text.isprintable()):
            return f"_utf8mb4 X'{text.encode().hex()}'"  # whether a backslash escapes depends on sql_mode
        if self.name == "spark" and (re.search(r"[\\']|\$\{", text) or not text.isprintable()):
            return f"CAST(X'{text.encode().hex()}' AS STRING)"  # a setting turns escapes off, and ${...} is replaced
        return self._render(exp.National(this=text) if self.name == "tsql" else exp.Literal.string(text))

    def _double(self, number: float) -> str:
        if math.isinf(number) and self.dialect.infinity:
            return self.dialect.infinity.format("-" * (number < 0))
        if math.isinf(number) or (self.name == "tsql" and 0 < abs(number) < sys.float_info.min):
            self._refuse(f"hold the number {number!r}")
        if self.name == "sqlite":
            return sqlite_double(number)
        digits = repr(number)
        if self.dialect.double:
            return self.dialect.double.format(digits)
        return digits if "e" in digits else f"{digits}e0"

    def _moment(self, column: Column, threshold: float) -> tuple[str, str]:
        """The template for a column of times, and the earliest one that is not under the threshold."""
        tick = first_tick(threshold)
        kind = "instant" if column.utc else column.kind
        kind = "datetime" if kind == "date" and tick % MICROSECONDS_PER_DAY else kind
        if kind not in self.dialect.time_values:
            self._refuse(f"compare {kind} values, as in column {column.name!r}", "Fit on that column as a number.")
        if kind == "duration":
            text = str(tick)
        else:
            text = str(replace(column, kind="datetime" if kind == "instant" else kind, utc=False).moment(tick))
        if self.name == "sqlite":
            # Text is compared, so the threshold must sort before every longer spelling of the same moment.
            text = text.rstrip("0") if "." in text else text.removesuffix(" 00:00:00").removesuffix(":00")
        return self.dialect.time_columns.get(kind, "{}"), self.dialect.time_values[kind].format(text)


def first_tick(threshold: float) -> int:
    """The least whole number that is at least `threshold` once it is rounded to a double, as a time is."""
    tick = math.ceil(threshold)
    tick -= (tick - math.floor(math.nextafter(tick, -math.inf))) // 2
    return tick + (float(tick) < threshold)


def sqlite_double(number: float) -> str:
    """A double as a quotient or product of whole numbers, since SQLite can misread a decimal by its last bit."""
    decimal = Decimal(repr(number))
    sign, figures, exponent = decimal.as_tuple()
    whole = int("".join(map(str, figures)))
    places = -int(exponent)
    if whole < 10**15 and 0 <= places <= 18:
        return repr(number) if decimal == number else f"({'-' * sign}{whole}.0 / {10**places})"
    fraction, power = math.frexp(number)
    full, rest = divmod(abs(power - 53), LARGEST_SHIFT)
    factors = [f"{int(fraction * 2**53)}.0", *[str(2**LARGEST_SHIFT)] * full, str(2**rest)]
    return f"({(' / ' if power < 53 else ' * ').join(factors)} /* {number!r} */)"
