"""The condition under which a row takes one side of a node, in a language that has "and" and "or".

Nothing compound is ever negated, so SQL's unknown can safely count as false.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from secateur.data.schema import Column, Label
from secateur.kernels.layout import LEFT, RIGHT, UNDECIDED
from secateur.tree.conditions import Question

# Parsers limit how long a chain of terms is, and how deep brackets go.
LONGEST_CHAIN = 50
MOST_NESTED = 6


class Formula(NamedTuple):
    """Source text, and the word that joins its outermost terms, if it has several."""

    text: str
    joined_by: str = ""


class Language(ABC):
    """How a language spells the few tests that a tree needs. Only `is_missing` holds of a missing value."""

    and_word: str
    or_word: str
    never: Formula

    @abstractmethod
    def is_missing(self, column: Column) -> Formula:
        """The column has no value."""

    @abstractmethod
    def is_present(self, column: Column) -> Formula:
        """The column has a value."""

    @abstractmethod
    def compare(self, column: Column, threshold: float, below: bool) -> Formula:
        """The value is under the threshold, or else at least the threshold."""

    @abstractmethod
    def among(self, column: Column, levels: tuple[Label, ...], inside: bool) -> Formula:
        """The value is one of the levels, or else some other."""

    def among_or_missing(self, column: Column, levels: tuple[Label, ...], inside: bool) -> Formula:
        """As `among`, or else the value is missing."""
        return self.any_of(self.among(column, levels, inside), self.is_missing(column))

    def all_of(self, *terms: Formula) -> Formula:
        """Every term holds."""
        return self.never if self.never in terms else self._join(terms, self.and_word)

    def any_of(self, *terms: Formula) -> Formula:
        """Some term holds."""
        return self._join([term for term in terms if term != self.never] or [self.never], self.or_word)

    def goes(self, questions: Sequence[Question], side: int) -> Formula:
        """The first of the questions to have an answer gives this side."""
        if len(questions) == 1:
            return self._answers(questions[0], side)
        cut = 1 if len(questions) <= MOST_NESTED else len(questions) // 2
        passed_on = [self._answers(question, UNDECIDED) for question in questions[:cut]]
        return self.any_of(self.goes(questions[:cut], side), self.all_of(*passed_on, self.goes(questions[cut:], side)))

    def _answers(self, question: Question, side: int) -> Formula:
        column, values = question.column, self.never
        if question.threshold is None:
            inside = question.other != side
            levels = tuple(x for own in (LEFT, RIGHT) if (own == side) == inside for x in question.levels[own])
            if levels and question.missing == side:
                return self.among_or_missing(column, levels, inside)
            if levels or not inside:
                values = self.among(column, levels, inside) if levels else self.is_present(column)
        elif question.asks_presence:
            values = self.is_present(column) if side == 1 - question.below else self.never
        elif side != UNDECIDED:
            values = self.compare(column, question.threshold, question.below == side)
        return self.any_of(values, self.is_missing(column)) if question.missing == side else values

    def _join(self, terms: Sequence[Formula], word: str) -> Formula:
        if len(terms) == 1:
            return terms[0]
        texts = [term.text if term.joined_by in ("", word) else f"({term.text})" for term in terms]
        while len(texts) > LONGEST_CHAIN:
            starts = range(0, len(texts), LONGEST_CHAIN)
            texts = [f"({f' {word} '.join(texts[start : start + LONGEST_CHAIN])})" for start in starts]
        return Formula(f" {word} ".join(texts), word)
