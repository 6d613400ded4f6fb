"""A model as its tree, and a tree as the figure that ranks its nodes."""

from typing import Any

from secateur.data.schema import Label
from secateur.fitted import Fit
from secateur.measure.tree import Tree
from secateur.tasks.scale import Scale


def tree_in(model: Any) -> Tree:
    """The tree with which a model predicts."""
    tree = model if isinstance(model, Tree) else Fit.of(model).tree
    tree.require_rules()
    return tree


def scale_of(tree: Tree, positive: Label | None = None) -> Scale:
    """The tree's scale. A probability is of the class `positive`, or else the graded one, or else the task's."""
    outcome, sums = tree.require_sums()
    if positive is not None:
        return outcome.scale(sums, outcome.place_of(positive, "The options"))
    return outcome.scale(sums, None if tree.grading is None else tree.grading.positive)
