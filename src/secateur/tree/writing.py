"""A structure's splits as plain values, in the format of docs/rules.md."""

import math
from typing import Any

from secateur.data.schema import MICROSECONDS_PER_DAY, TIME_KINDS, Column
from secateur.kernels.layout import LEFT, UNDECIDED
from secateur.tree.conditions import Question, split_at
from secateur.tree.structure import Structure

SIDES = ("left", "right")
Node = dict[str, Any]


def write_nodes(structure: Structure) -> list[Node]:
    """Each node without its children, in preorder."""
    nodes = []
    for node in range(structure.n_nodes):
        written: Node = {"name": structure.names[node]} if structure.names and structure.names[node] else {}
        if not structure.is_leaf[node]:
            written |= write_split(structure, node)
        elif structure.stopped is not None and structure.stopped[node]:
            written["stop"] = True
        nodes.append(written)
    return nodes


def write_rules(structure: Structure) -> Node:
    """The root, with each split's children inside it."""
    nodes = write_nodes(structure)
    for node, parent in enumerate(structure.parent.tolist()[1:], 1):
        nodes[parent][SIDES[node != parent + 1]] = nodes[node]
    return nodes[0]


def write_split(structure: Structure, node: int) -> Node:
    """All that decides which way a row goes at an inner node."""
    split = split_at(structure, node)
    first, *surrogates = split.questions
    written = _write_question(first, split.missing_side)
    if surrogates or "not_in" in written:
        written["otherwise"] = SIDES[split.fallback]
    if surrogates:
        written["surrogates"] = [
            _write_question(question, question.missing) | {"agreement": question.score, "adjusted": question.adjusted}
            for question in surrogates
        ]
    return written


def _write_question(question: Question, missing: int) -> Node:
    column = question.column
    written: Node = {"column": column.name}
    left, right = question.levels
    if question.asks_presence or (column.kind == "ordered" and not (left and right)):
        present_go_left = question.below != LEFT if question.asks_presence else bool(left)
        written["is"] = "present" if present_go_left else "missing"
        if missing == int(present_go_left):
            return written
    elif question.threshold is not None:
        written["below" if question.below == LEFT else "at_least"] = _write_threshold(column, question.threshold)
    else:
        written["in"] = list(left)
        if column.kind != "ordered":
            written["not_in"] = list(right)
    if missing != UNDECIDED:
        written["missing"] = SIDES[missing]
    return written


def _write_threshold(column: Column, threshold: float) -> float | str:
    if column.kind == "date":
        threshold = math.ceil(threshold / MICROSECONDS_PER_DAY) * MICROSECONDS_PER_DAY
    if column.kind in TIME_KINDS:
        return str(column.moment(threshold))
    if math.isinf(threshold):
        return "inf"  # JSON has no such number
    return int(threshold) if threshold.is_integer() and abs(threshold) < 2**53 else threshold
