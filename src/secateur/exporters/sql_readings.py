"""What SQL does to each column before the tree's tests: it reads the cells as training did, or refuses them."""

from itertools import pairwise

from secateur.data import cells
from secateur.data.schema import TIME_KINDS, Column
from secateur.exporters.predicates import Formula
from secateur.exporters.spellings import Match, missing_words
from secateur.exporters.sql_language import Sql
from secateur.exporters.sql_parsers import parser_for
from secateur.formatting import plain


class Readings:
    """The fields that are worked out once a row, in stages that may each use the ones before.

    `refusals` are the first arms of the tree's CASE, which catch a cell that cannot be read.
    """

    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self.refusals: list[str] = []
        self._remarks: list[str] = []
        self._stages: dict[str, list[str]] = {"texts": [], "cells": [], "ranks": []}

    def add(self, column: Column) -> None:
        """Read a column of numbers or times that training did not find plainly written."""
        if self.sql.matches_text(column) or column.kind == "boolean":
            return
        conventions, name = column.conventions, self.sql.identifiers[column.name]
        codes = [] if column.kind in TIME_KINDS else cells.missing_codes(conventions)
        codes = [code for code in codes if code not in column.levels]
        if not conventions.plain or missing_words(column):
            self._remarks.append(_remark(column))
            self._read_text(column)
            self._refuse_mistyped(column)
        elif "" in conventions.missing and self.sql.name == "sqlite":
            self.sql.columns[column.name] = f"NULLIF({name}, '')"  # as the shell's .import leaves a blank cell
        elif "" in conventions.missing and self.sql.name in ("mysql", "tsql"):
            self._refuse(column, Formula(self.sql.dialect.holds_text.format(name)))  # they take '' for 0
        if codes:
            value = self.sql.dialect.number_column.format(self.sql.columns[column.name])
            listed = ", ".join(map(self.sql.value, codes))
            one = f"NULLIF({value}, {listed})"
            several = f"CASE WHEN {value} NOT IN ({listed}) THEN {value} END"
            self.sql.columns[column.name] = one if len(codes) == 1 else several

    def add_rank(self, column: Column, cuts: set[int]) -> None:
        """Read an ordered column as a number. The levels between two `cuts` all get the rank of the first."""
        edges = sorted({0, *cuts, len(column.levels)})
        arms = [
            f"WHEN {self.sql.among(column, column.levels[start:stop], inside=True).text} THEN {start}"
            for start, stop in pairwise(edges)
        ]
        self.sql.columns[column.name] = self._bind("ranks", column, _case(arms))

    def around(self, body: str) -> str:
        """The whole expression, given the tree's own."""
        for stage, fields in reversed(self._stages.items()):
            if fields:
                body = self.sql.dialect.binding.format(body=body, fields=",\n".join(fields), cells=self._record(stage))
        return "\n".join([*self._remarks, body])

    def _record(self, stage: str) -> str:
        """A name for a stage's fields that hides no column."""
        taken = {identifier[1:-1].lower() for identifier in self.sql.identifiers.values()}
        while stage in taken:
            stage += "_"
        return stage

    def _bind(self, stage: str, column: Column, value: str) -> str:
        """Work a value out once a row, and return its name."""
        # Under the column's own name, the field would hide the column from later stages.
        name = self._record(f"{stage[:-1]}_{len(self._stages[stage]) + 1}")
        self._stages[stage].append("  " + self.sql.dialect.bound_field.format(name=name, value=value))
        return f"{self._record(stage)}.{name}"

    def _read_text(self, column: Column) -> None:
        sql, name = self.sql, self.sql.identifiers[column.name]
        parser = parser_for(sql, column)
        if parser is None:
            if sql.dialect.holds_text:
                self._refuse(column, Formula(sql.dialect.holds_text.format(name)))
            if days := _missing_days(column):
                present = sql.among_texts(f"CAST({name} AS DATE)", Match.EXACT, days, "NOT IN")
                sql.columns[column.name] = f"CASE WHEN {present.text} THEN {name} END"
            return
        words = ["", *missing_words(column), *_missing_days(column)]
        present = sql.among_texts(name, Match.TRIMMED, words, "NOT IN")
        text = self._bind("texts", column, _case([f"WHEN {present.text} THEN {parser.prepare(name)}"]))
        arms = [f"WHEN {text} IS NULL THEN NULL", *parser.arms(name, text)]
        sql.columns[column.name] = value = self._bind("cells", column, _case(arms))
        self._refuse(column, sql.all_of(Formula(f"{text} IS NOT NULL"), Formula(f"{value} IS NULL")))

    def _refuse_mistyped(self, column: Column) -> None:
        """Catch typed values that show that the loader read the text otherwise than training did."""
        sql, conventions = self.sql, column.conventions
        name, holds_text = sql.identifiers[column.name], sql.dialect.holds_text
        typed = [Formula(f"NOT ({holds_text.format(name)})")] if holds_text else []
        value = sql.columns[column.name]
        if cells.expects_fractions(conventions):
            over = [Formula(f"ABS({value}) > 1"), sql.is_present(Column(column.name))]
            over += [Formula(f"{value} <> {sql.value(code)}") for code in cells.missing_codes(conventions)]
            self._refuse(column, sql.all_of(*typed, *over))
        # The value shows no sign of having been misread, so the type that a loader would guess is refused.
        if conventions.misleading and sql.name in ("duckdb", "sqlite"):
            guessed = f"UPPER(TYPEOF({name})) IN ('DOUBLE', 'REAL', 'DATE', 'TIMESTAMP')"
            self._refuse(column, sql.all_of(Formula(guessed), Formula(f"{value} IS NOT NULL")))

    def _refuse(self, column: Column, condition: Formula) -> None:
        result = "NULL"
        if self.sql.name == "duckdb":
            start = self.sql.value(f"Column {plain(column.name)} cannot be read as it was in training: ")
            remedy = "'. Correct the value, or load the column as text (all_varchar = true).'"
            result = f"ERROR(CONCAT({start}, {self.sql.identifiers[column.name]}, {remedy}))"
        self.refusals.append(f"WHEN {condition.text} THEN {result}")


def _case(arms: list[str]) -> str:
    return "\n".join(["CASE", *(f"    {arm}" for arm in arms), "  END"])


def _missing_days(column: Column) -> list[str]:
    """The dates that stand for a missing value, such as 31/12/9999, as a database prints them."""
    dates = [cells.parse_date(text) for text in column.conventions.missing if column.kind in ("date", "datetime")]
    order = "month_first" if column.conventions.date_order == "month-first" else "day_first"
    found = [(date.year, getattr(date, order)) for date in dates if date and len(date.year) == 4 and not date.clock]
    return [f"{year}-{day[0]:02}-{day[1]:02}" for year, day in found if day]


def _remark(column: Column) -> str:
    """A comment that says what a column must hold."""
    conventions = column.conventions
    facts = []
    if column.kind in TIME_KINDS:
        holds = f"{column.kind} values"
        if conventions.date_order:
            facts.append(f"01/02/2024 is {'1 February' if conventions.date_order == 'day-first' else '2 January'}")
        if conventions.first_year is not None:
            facts.append(f"two-digit years run from {conventions.first_year}")
    else:
        holds = "numbers"
        if conventions.decimal:
            facts.append(f"{'4.500,25' if conventions.decimal == 'comma' else '4,500.25'} is 4500.25")
        if conventions.unit == "%":
            facts.append(f"80% is {0.8 if conventions.percent == 'fraction' else 80}")
        elif conventions.unit:
            holds = f"numbers in {conventions.unit}"
    if words := missing_words(column):
        facts.append(f"NULL stands for {', '.join(words)}")
    sentence = f"{column.name} must hold {holds}" + (f": {'; '.join(facts)}" if facts else "")
    # Besides comment marks, these go: quotes, placeholders and ${...}, which clients act on even in a comment.
    return "/* " + plain(sentence).translate(str.maketrans("*\\'\"`${}?", "_________")) + ". */"
