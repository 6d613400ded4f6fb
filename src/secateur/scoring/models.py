"""A model as its tree, and a tree as the figure that ranks its nodes."""

from typing import Any

from secateur.data.schema import Label
from secateur.errors import InputError
from secateur.fitted import Fit, unwrapped
from secateur.measure.tree import Tree
from secateur.tasks.scale import Scale


def fit_or_tree(model: Any) -> Fit | Tree:
    """A fit or a tree as it is, and a fitted estimator as its fit."""
    found = unwrapped(model)
    if not isinstance(found, Fit | Tree):
        raise InputError(
            f"Expected a Fit, a Tree or a fitted Secateur estimator, not {type(model).__name__}. Give one of those."
        )
    return found


def tree_in(model: Any) -> Tree:
    """The tree with which a model predicts."""
    found = fit_or_tree(model)
    tree = found.tree if isinstance(found, Fit) else found
    tree.require_rules()
    return tree


def scale_of(tree: Tree, positive: Label | None = None) -> Scale:
    """The tree's scale. A probability is of the class `positive`, or else the graded one, or else the task's."""
    outcome, sums = tree.require_sums()
    if positive is not None:
        return outcome.scale(sums, outcome.place_of(positive, "The options"))
    return outcome.scale(sums, None if tree.grading is None else tree.grading.positive)
