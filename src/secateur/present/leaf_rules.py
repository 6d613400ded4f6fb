"""The conditions on the way to each leaf, merged into one clause a column."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from secateur.data.schema import Column, Label
from secateur.formatting import plain
from secateur.kernels.layout import LEFT, RIGHT, UNDECIDED
from secateur.measure.tree import Tree
from secateur.present.conditions import among_levels, format_bound
from secateur.tree.conditions import Split, split_at

SURROGATE_NOTE = " [for rows that have these values; surrogates place the rest]"


@dataclass(frozen=True)
class Reach:
    """The values of one column that are sure to get this far. A bound is a threshold and its digits."""

    column: Column
    levels: tuple[Label, ...]
    low: tuple[float, int] = (-math.inf, 0)
    high: tuple[float, int] | None = None
    missing: bool = True
    learnt: bool = False  # whether a split on the way chose a side for missing values from training rows
    by_surrogates: bool = False  # whether surrogates decide if a missing value gets this far
    unseen: bool | None = True  # whether a level that training did not see does; None if surrogates decide

    def narrowed(self, split: Split, side: int) -> "Reach":
        question = split.questions[0]
        missing = self.missing and split.missing_side == side
        reach = replace(self, missing=missing, learnt=self.learnt or question.missing != UNDECIDED)
        may_be_missing = (self.missing or self.by_surrogates) and split.missing_side != 1 - side
        reach = replace(reach, by_surrogates=may_be_missing and not missing, unseen=self._takes_unseen(split, side))
        if question.threshold is None:
            takes_rest = len(split.questions) == 1 and split.fallback == side
            listed = set(question.levels[1 - side if takes_rest else side])
            return replace(reach, levels=tuple(x for x in self.levels if (x in listed) != takes_rest))
        bound = (question.threshold, question.digits)
        if question.below == side:
            return replace(reach, high=min(bound, self.high or bound))
        return replace(reach, low=max(bound, self.low))

    def _takes_unseen(self, split: Split, side: int) -> bool | None:
        question = split.questions[0]
        goes = 1 - question.below if question.asks_presence else question.other
        if goes == UNDECIDED and len(split.questions) == 1:
            goes = split.fallback
        if self.unseen is False or goes == 1 - side:
            return False
        return None if goes == UNDECIDED else self.unseen

    @cached_property
    def values(self) -> str | None:
        """The condition on values that are not missing: empty if all get this far, and None if none does."""
        column = self.column
        if (column.levels and not self.levels) or (self.high is not None and self.high[0] <= self.low[0]):
            return None
        if len(self.levels) < len(column.levels):
            return str(among_levels(column, self.levels, None))
        low = format_bound(column, *self.low, below=False)[1] if self.low[0] > -math.inf else ""
        if self.high is not None:
            sign, high = format_bound(column, *self.high, below=True)
            if sign == "<=" and low == high:
                return f"{plain(column.name)} = {low}"
            return f"{low and f'{low} <= '}{plain(column.name)} {sign} {high}"
        return low and f"{plain(column.name)} >= {low}"

    def clause(self, alone: bool) -> str:
        """The whole condition, for a column that has one. Beside other clauses, an "or" needs brackets."""
        name = plain(self.column.name)
        if self.values is None:
            return f"{name} is missing" if self.missing else f"{name} in {{}}"
        if self.values and self.missing and self.learnt:
            return f"{self.values} or missing" if alone else f"({self.values} or missing)"
        return self.values or f"{name} is not missing"


def leaf_rules(tree: Tree) -> list[tuple[str, str]]:
    """Each leaf's rule, left first, and the columns whose missing values come to it only by default.

    Columns are in the order in which the tree first asks about them.
    """
    rules = []
    for reaches, by_surrogates in leaf_reaches(tree):
        limited = [reach for reach in reaches.values() if reach.values != "" or not reach.missing]
        rule = " and ".join(reach.clause(len(limited) == 1) for reach in limited) or "all rows"
        unsaid = ", ".join(plain(x.column.name) for x in limited if x.values and x.missing and not x.learnt)
        rules.append((rule + SURROGATE_NOTE * by_surrogates, unsaid))
    return rules


def leaf_reaches(tree: Tree) -> Iterator[tuple[dict[str, Reach], bool]]:
    """For each leaf, left first, what gets to it of each column asked about, and whether surrogates place any rows."""
    waiting: list[tuple[int, dict[str, Reach], bool]] = [(0, {}, False)]
    while waiting:
        node, reaches, by_surrogates = waiting.pop()
        if tree.is_leaf[node]:
            yield reaches, by_surrogates
            continue
        split = split_at(tree.structure, node)
        first = split.questions[0]
        undecided = first.missing == UNDECIDED or (first.threshold is None and first.other == UNDECIDED)
        by_surrogates |= undecided and len(split.questions) > 1
        reach = reaches.get(first.column.name) or Reach(first.column, first.column.levels)
        for side, child in ((RIGHT, int(tree.right[node])), (LEFT, node + 1)):
            waiting.append((child, reaches | {first.column.name: reach.narrowed(split, side)}, by_surrogates))
