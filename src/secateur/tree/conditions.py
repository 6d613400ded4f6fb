"""A tree's routing as predicates, which text, exports and pictures all render."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from secateur.data.printable import plain as plain
from secateur.data.schema import TIME_KINDS, Column, Label
from secateur.kernels.layout import COMPETITOR, LEFT, RIGHT, UNDECIDED

if TYPE_CHECKING:
    from secateur.tree.tree import Tree

LEVELS_SHOWN = 8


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


def split_at(tree: "Tree", node: int) -> Split:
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


def format_threshold(column: Column, threshold: float, digits: int) -> str:
    """A threshold with enough digits to route every training row as the tree does."""
    if column.kind in TIME_KINDS:
        return str(column.moment(threshold))
    return repr(float(f"{threshold:.{digits}g}")).removesuffix(".0")


def format_levels(column: Column, levels: tuple[Label, ...], most: int | None = LEVELS_SHOWN) -> str:
    """The statement that a column has one of these levels, naming at `most` so many."""
    name, labels = plain(column.name), [plain(level) for level in levels]
    if len(labels) == 1:
        return f"{name} = {labels[0]}"
    labels = [f'"{label}"' if "," in label or not label.strip() else label for label in labels]
    if most is not None and len(labels) > most + 1:
        labels[most:] = [f"and {len(labels) - most:,} more"]
    return f"{name} in {{{', '.join(labels)}}}"


def describe(question: Question, side: int, most: int | None = LEVELS_SHOWN) -> str:
    """What is true of the rows that a question sends to one side."""
    column, name = question.column, plain(question.column.name)
    takes_missing = question.missing == side
    if question.asks_presence or (question.threshold is None and not all(question.levels)):
        return f"{name} is missing" if takes_missing else f"{name} is not missing"
    if question.threshold is None:
        condition = format_levels(column, question.levels[side], most)
    else:
        cut = format_threshold(column, question.threshold, question.digits)
        condition = f"{name} {'<' if question.below == side else '>='} {cut}"
    return f"{condition} or missing" if takes_missing else condition


def conditions(tree: "Tree", most: int | None = None) -> list[str]:
    """For each node, what its parent's first question says of its rows; the root's is "root"."""
    described = ["root"] + [""] * (tree.n_nodes - 1)
    for node, right in enumerate(tree.right.tolist()):
        if right >= 0:
            question = split_at(tree, node).questions[0]
            described[node + 1], described[right] = (describe(question, side, most) for side in (LEFT, RIGHT))
    return described
