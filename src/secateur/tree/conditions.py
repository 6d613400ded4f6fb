"""A tree's routing as predicates, which text, exports and pictures all render."""

import math
from dataclasses import dataclass

from secateur.data.schema import Column, Label
from secateur.kernels.layout import COMPETITOR, LEFT, RIGHT, UNDECIDED
from secateur.tree.structure import Structure


@dataclass(frozen=True)
class Question:
    """One rule. Each side is LEFT, RIGHT, or UNDECIDED to leave the row to the node's next question.

    With a `threshold`, encoded values under it go to side `below` and the rest to the other; minus infinity asks
    only whether the value is missing. Without one, `levels` holds the labels that go left and those that go right,
    and any other label goes to side `other`.
    """

    column: Column
    missing: int
    threshold: float | None = None
    below: int = LEFT
    digits: int = 17
    levels: tuple[tuple[Label, ...], tuple[Label, ...]] = ((), ())
    other: int = UNDECIDED
    score: float = 0.0  # the gain, or a surrogate's agreement
    adjusted: float = 0.0

    @property
    def asks_presence(self) -> bool:
        """Whether it asks only if the value is missing."""
        return self.threshold == -math.inf


@dataclass(frozen=True)
class Split:
    """An inner node: the first of its `questions` to give a side decides, and `fallback` if none does."""

    questions: tuple[Question, ...]
    fallback: int
    competitors: tuple[Question, ...] = ()

    @property
    def missing_side(self) -> int:
        """Where a row goes that lacks the first question's value, or UNDECIDED if surrogates say."""
        side = self.questions[0].missing
        return self.fallback if side == UNDECIDED and len(self.questions) == 1 else side


def split_at(tree: Structure, node: int) -> Split:
    """The predicate form of one inner node."""
    rules = tree.require_rules()
    asked: dict[bool, list[Question]] = {False: [], True: []}
    for rule in rules.of_node(node):
        column, threshold = tree.schema[rules.column[rule]], float(rules.threshold[rule])
        missing, below = int(rules.missing_side[rule]), int(rules.flipped[rule])
        scores = {"score": float(rules.score[rule]), "adjusted": float(rules.adjusted[rule])}
        if math.isnan(threshold):
            listed = rules.levels[rules.first_level[rule] : rules.first_level[rule + 1]].tolist()
            left, right = (tuple(column.levels[x >> 1] for x in listed if x & 1 == side) for side in (LEFT, RIGHT))
            question = Question(column, missing, levels=(left, right), **scores)  # type: ignore[arg-type]
        elif column.kind == "ordered" and threshold > -math.inf:
            cut = math.ceil(min(max(threshold, 0), len(column.levels)))
            low, high = column.levels[:cut], column.levels[cut:]
            levels = (high, low) if below == RIGHT else (low, high)
            question = Question(column, missing, below=below, levels=levels, other=missing, **scores)  # type: ignore[arg-type]
        elif column.kind == "ordered":
            levels = ((), column.levels) if below == LEFT else (column.levels, ())
            question = Question(column, missing, levels=levels, other=missing, **scores)  # type: ignore[arg-type]
        else:
            question = Question(column, missing, threshold, below, int(rules.digits[rule]), **scores)  # type: ignore[arg-type]
        asked[bool(rules.role[rule] == COMPETITOR)].append(question)
    return Split(tuple(asked[False]), int(rules.fallback[node]), tuple(asked[True]))
