"""A tree without what only its fit needed, for saving it alone."""

from dataclasses import replace

import numpy as np

from secateur.data.schema import Column, positional_names
from secateur.kernels.layout import COMPETITOR
from secateur.measure.tree import Tree


def trimmed(tree: Tree) -> Tree:
    """The tree without its competitors, and without the columns that it does not route by."""
    if tree.rules is None:
        return tree
    rules = tree.rules.select(np.flatnonzero(tree.rules.role != COMPETITOR))
    used = set(tree.routing.columns)
    names = [column.name for column in tree.schema]
    # An array's columns are known only by their places, so all of those stay. A bare root's exports need one input.
    kept = list(range(len(names))) if names == positional_names(len(names)) else sorted(used) or [0]
    schema = tuple(tree.schema[index] if index in used else Column(names[index]) for index in kept)
    rules = replace(rules, column=np.searchsorted(kept, rules.column))
    baseline = tree.baseline and tree.baseline.only(tree.routing.columns)
    if baseline is not None:
        baseline = replace(baseline, bins=replace(baseline.bins, columns=tuple(map(kept.index, baseline.bins.columns))))
    return replace(tree, structure=replace(tree.structure, schema=schema, rules=rules), baseline=baseline)
