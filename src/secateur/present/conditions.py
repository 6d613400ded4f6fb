"""A split's conditions in words."""

import math
from typing import NamedTuple

from secateur.data.schema import TIME_KINDS, Column, Label
from secateur.formatting import plain, shortest, significant, whole
from secateur.kernels.layout import LEFT, RIGHT
from secateur.measure.tree import Tree
from secateur.tree.conditions import Question, split_at

LEVELS_SHOWN = 8
LARGEST_WHOLE = 1e15  # beyond this, floats are whole only because they lack the digits


class Branch(NamedTuple):
    """The condition that leads to a node, in parts so that it can be set on several lines."""

    subject: str
    sign: str = ""
    operand: str = ""
    or_missing: bool = False  # the condition says that missing values come this way
    takes_missing: bool = False  # they do, whether it says so or not

    @property
    def test(self) -> str:
        """All but the subject, as a drawing has it."""
        return str(self._replace(subject="", sign={">=": "≥", "<=": "≤"}.get(self.sign, self.sign)))

    def __str__(self) -> str:
        return " ".join(filter(None, [self.subject, self.sign, self.operand, "or missing" * self.or_missing]))


def format_threshold(column: Column, threshold: float, digits: int) -> str:
    """A threshold with enough digits to route every training row as the tree does."""
    if column.kind in TIME_KINDS:
        return str(column.moment(threshold))
    return shortest(float(significant(threshold, digits)))


def format_bound(column: Column, threshold: float, digits: int, below: bool) -> tuple[str, str]:
    """The sign and the number that describe the values `below` a threshold, or the others.

    On a column of whole numbers, each side has the nearest whole number that it takes. That holds for any value, even
    a fraction; one that lies between the two numbers meets neither condition, and goes by the threshold itself.
    """
    if column.kind == "number" and column.conventions.whole and abs(threshold) < LARGEST_WHOLE:
        first_above = math.ceil(threshold)
        return ("<=", str(first_above - 1)) if below else (">=", str(first_above))
    return "<" if below else ">=", format_threshold(column, threshold, digits)


def among_levels(column: Column, levels: tuple[Label, ...], most: int | None) -> Branch:
    """The condition that a column has one of these levels, naming at `most` so many."""
    labels = [plain(level) for level in levels]
    if len(labels) == 1:
        return Branch(plain(column.name), "=", labels[0])
    labels = [f'"{label}"' if "," in label or not label.strip() else label for label in labels]
    if most is not None and len(labels) > most + 1:
        labels[most:] = [f"and {whole(len(labels) - most)} more"]
    return Branch(plain(column.name), "in", f"{{{', '.join(labels)}}}")


def _branch(question: Question, side: int, most: int | None) -> Branch:
    column = question.column
    or_missing = question.missing == side
    if question.asks_presence or (question.threshold is None and not all(question.levels)):
        return Branch(plain(column.name), "is" if or_missing else "is not", "missing")
    if question.threshold is None:
        return among_levels(column, question.levels[side], most)._replace(or_missing=or_missing)
    sign, cut = format_bound(column, question.threshold, question.digits, question.below == side)
    return Branch(plain(column.name), sign, cut, or_missing)


def describe(question: Question, side: int, most: int | None = LEVELS_SHOWN) -> str:
    """What is true of the rows that a question sends to one side."""
    return str(_branch(question, side, most))


def branches(tree: Tree, most: int | None = LEVELS_SHOWN, root: str = "root") -> list[Branch]:
    """For each node, what its parent's first question says of its rows; in a typed tree, its name."""
    if tree.rules is None:
        numbers = range(tree.n_nodes) if tree.structure.source is None else tree.structure.source
        return [Branch(plain(name)) for name in tree.structure.names or [f"node {node}" for node in numbers]]
    found = [Branch(root)] * tree.n_nodes
    for node, right in enumerate(tree.right.tolist()):
        if right >= 0:
            split = split_at(tree.structure, node)
            for side, child in ((LEFT, node + 1), (RIGHT, right)):
                branch = _branch(split.questions[0], side, most)
                found[child] = branch._replace(takes_missing=split.missing_side == side)
    return found
