"""What every export reads from a model: its tree, the values at its leaves and the questions that can decide."""

from dataclasses import replace
from typing import Any

import numpy as np

from secateur.data.schema import MANY_LEVELS, Column, Label
from secateur.errors import InputError, check_choice, option
from secateur.fitted import Fit, unwrapped
from secateur.formatting import count
from secateur.kernels.layout import LEFT, RIGHT, UNDECIDED
from secateur.measure.tree import Tree
from secateur.tree.conditions import Question, split_at

OUTPUTS = ("prediction", "probability", "leaf", "grade")


def tree_of(model: Tree | Fit) -> Tree:
    """A tree, or the one that a fit or an estimator chose."""
    model = unwrapped(model)
    if not isinstance(model, Tree | Fit):
        raise InputError(f"Cannot export a {type(model).__name__}. Give a Fit or a Tree, such as path.at(cp=0.01).")
    return model if isinstance(model, Tree) else model.tree


def node_values(tree: Tree, output: str, label: Label | None) -> list[Any]:
    """Each node's prediction, number, grade, or probability of the class `label`: by default the positive one."""
    check_choice(option("output"), output, OUTPUTS)
    tree.require_rules()
    if output != "probability":
        if label is not None:
            remedy = f"Add {option('output', 'probability')}, or leave it out."
            raise InputError(f"A label chooses the class of a probability. {remedy}")
        if output == "grade":
            return tree.require_grading().by_node
        return list(range(tree.n_nodes)) if output == "leaf" else list(tree.predictions.tolist())
    if not tree.classes:
        raise InputError("Only a classification tree has probabilities. Export its prediction.")
    outcome = tree.require_sums()[0]
    place = outcome.positive if label is None else outcome.place_of(label, "The options")
    if place is None and len(tree.classes) > 2:
        raise InputError(
            f"The tree has {count(len(tree.classes), 'class', 'classes')}, and one export gives the probability "
            f"of one. Name it, as in {option('label', tree.classes[0])}."
        )
    return list(tree.probabilities[:, place or 0].tolist())


def deciding_questions(tree: Tree, node: int) -> tuple[Question, ...]:
    """The questions of a node that a row can come to, with the fallback folded in: the last decides every row."""
    split = split_at(tree.structure, node)
    for place, question in enumerate(split.questions):
        if question.missing != UNDECIDED and (question.threshold is not None or question.other != UNDECIDED):
            return split.questions[: place + 1]
    last = split.questions[-1]
    missing, other = (split.fallback if side == UNDECIDED else side for side in (last.missing, last.other))
    return (*split.questions[:-1], replace(last, missing=missing, other=other))


def is_long_order(column: Column) -> bool:
    """Whether a column is ordered, and has too many levels to list them at each of its splits."""
    return column.kind == "ordered" and len(column.levels) > MANY_LEVELS


def by_rank(question: Question) -> Question:
    """A question about an ordered column, asked of the level's place in the order. An unseen level has no place."""
    cut = len(question.levels[question.below])
    return Question(Column(question.column.name), question.missing, float(cut), question.below)


def shallower_sides(tree: Tree) -> list[int]:
    """For each node, the side to nest so that code with one branch nested and the other following is least deep.

    The depth is then the tree's Strahler number, which grows by one only when the leaves double.
    """
    depths = [0] * tree.n_nodes
    sides = [LEFT] * tree.n_nodes
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        left = depths[node + 1]
        right = depths[tree.right[node]]
        sides[node] = LEFT if left <= right else RIGHT
        depths[node] = max(left, right) + (left == right)
    return sides
