"""A tree's grades in a model file."""

from dataclasses import replace

import numpy as np

from secateur.data.saved import Saved, read_array, require
from secateur.measure.grading import Grading
from secateur.measure.tree import Tree


def write_grading(tree: Tree) -> Saved | None:
    """The grades' names, and the place among them of each leaf's."""
    if (grading := tree.grading) is None:
        return None
    return {"names": grading.names, "leaves": grading.places[tree.is_leaf], "positive": grading.positive}


def with_grading(tree: Tree, saved: Saved | None) -> Tree:
    """The tree with its saved grades, which are checked."""
    if saved is None:
        return tree
    names = saved["names"]
    are_names = isinstance(names, list) and all(isinstance(name, str) and name.strip() for name in names)
    require(are_names and len(set(names)) == len(names), "a grade has no name of its own")
    positive = saved["positive"]
    known = type(positive) is int and 0 <= positive < len(tree.classes) if tree.classes else positive is None
    require(known, "its grades are for an unknown class")
    leaves = read_array(saved["leaves"], np.int64)
    complete = leaves.shape == (tree.n_leaves,) and np.array_equal(np.unique(leaves), np.arange(len(names)))
    require(complete and tree.rules is not None, "its grades do not fit its leaves")
    outcome, sums = tree.require_sums()
    fitted = outcome.scale(sums, positive).fitted
    require(np.diff(leaves[np.lexsort((leaves, fitted[tree.is_leaf]))]) >= 0, "its grades are not ranked")
    places = np.full(tree.n_nodes, -1)
    places[tree.is_leaf] = leaves
    return replace(tree, grading=Grading(tuple(names), places, positive, fitted))
