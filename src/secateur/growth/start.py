"""What given splits mean for the growth below them, wherever the rows are."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from secateur.errors import InputError, either
from secateur.growth.settings import Growth
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import TOLERANCE, Criterion
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.tasks.base import SplitTarget
from secateur.tree.grafting import only_reached
from secateur.tree.labels import node_in_words
from secateur.tree.structure import Structure


class GivenLeaf(NamedTuple):
    """A leaf of the given splits, as the root of a branch."""

    node: int
    rows: int
    mean: float
    criterion: Criterion  # with the depth that is left
    limits: tuple[float, float]  # of its predictions, under monotone constraints


def leaf_totals(given: Structure, leaves: Ints, masses: Floats, values: Floats) -> Floats:
    """For each node, the rows that end there, their mass and their total."""
    totals = [np.bincount(leaves, weights, given.n_nodes) for weights in (None, masses, masses * values)]
    return np.column_stack(totals).astype(np.float64)


def given_leaves(
    given: Structure, totals: Floats, criterion: Criterion, growth: Growth, target: SplitTarget, strict: bool
) -> list[GivenLeaf]:
    """The leaves that can predict, from their `totals`, whose masses are on the criterion's scale.

    If `strict`, splits that these rows cannot bear out are refused. A fold's tree makes do with what it has.
    """
    totals = totals.copy()
    for node in range(given.n_nodes - 1, 0, -1):
        totals[given.parent[node]] += totals[node]
    rows, masses, sums = totals.T
    usable = (rows > 0) & ((sums > 0) | (not criterion.positive) | (sums[0] <= 0))
    if strict and not usable.all():
        node = int(usable.argmin())
        problem = "is reached by no training row"
        if rows[node]:
            problem = "has only zeros as targets, and under this task a prediction of zero has no finite loss"
        raise InputError(f"In the rules, {node_in_words(given, node)} {problem}. Change or remove the split above it.")
    predictions = np.full(given.n_nodes, np.nan)
    predictions[usable] = (sums + criterion.prior_total)[usable] / (masses + criterion.prior_mass)[usable]
    limits = _monotone_limits(given, predictions, growth.directions(given.schema, target.direction), strict)
    found = []
    for node in np.flatnonzero(given.is_leaf & usable).tolist():
        stops = given.stopped is not None and given.stopped[node]
        depth_left = 0 if stops else max(criterion.max_depth - int(given.depths[node]), 0)
        own = criterion._replace(max_depth=depth_left)
        found.append(GivenLeaf(node, int(rows[node]), sums[node] / masses[node], own, limits[node]))
    return found


def _monotone_limits(
    given: Structure, predictions: Floats, directions: list[int], strict: bool
) -> list[tuple[float, float]]:
    """Each node's floor and ceiling. As at a grown split, one value parts all predictions on the two sides."""
    limits = [(-math.inf, math.inf)] * given.n_nodes
    if not any(directions):
        return limits
    rules = given.require_rules()
    least = predictions.copy()
    most = predictions.copy()
    for node in range(given.n_nodes - 1, 0, -1):
        parent = given.parent[node]
        least[parent] = np.fmin(least[parent], least[node])
        most[parent] = np.fmax(most[parent], most[node])
    for node in np.flatnonzero(~given.is_leaf).tolist():
        rule = rules.of_node(node)[0]
        direction = directions[rules.column[rule]] * (rules.threshold[rule] > -np.inf)
        lower, upper = node + 1, int(given.right[node])
        if (direction < 0) != bool(rules.flipped[rule]):
            lower, upper = upper, lower
        limits[lower] = limits[upper] = floor, ceiling = limits[node]
        if not direction or np.isnan(predictions[[lower, upper]]).any():
            continue
        if strict and most[lower] - least[upper] > TOLERANCE * abs(most[lower]):
            raise InputError(
                f"In the rules, {node_in_words(given, node)} contradicts the monotone constraint on "
                f"{given.schema[rules.column[rule]].name!r}: on these rows, not every prediction on one side of it is "
                f"in that order with every one on the other. Change the splits, or take the column off "
                f"{either('monotone', '--monotone and the monotone line of the rules')}."
            )
        between = float(min(max(predictions[[lower, upper]].mean(), most[lower]), least[upper]))
        limits[lower] = floor, min(between, ceiling)
        limits[upper] = max(between, floor), ceiling
    return limits


def small_leaves(given: Structure, tree: Tree) -> list[Note]:
    """A note on any given leaves that have fewer rows than a grown one may, in a tree that has the given splits."""
    assert tree.training is not None
    small = {tree.structure.labels[node] for node in np.flatnonzero(tree.training.rows < tree.min_rows) if node}
    labels = tuple(
        label for label, is_leaf in zip(given.labels, given.is_leaf, strict=True) if is_leaf and label in small
    )
    return [Note("small_given_leaves", labels=labels, least=tree.min_rows)] if labels else []


def without_empty_branches(structure: Structure, training: Statistics) -> tuple[Structure, Statistics]:
    """A fold's tree without the given splits that its rows all pass on one side."""
    reached = training.rows > 0
    if reached.all():
        return structure, training
    structure, kept = only_reached(structure, reached)
    return structure, replace(training, sums=training.sums[kept])
