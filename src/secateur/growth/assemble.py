"""From the splits that the kernels report, in any order, to a tree in preorder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from secateur.data.frozen import freeze
from secateur.data.schema import MICROSECONDS_PER_DAY, TIME_KINDS, Schema
from secateur.growth.cuts import Edges
from secateur.growth.settings import Growth
from secateur.kernels.assemble import BY_LEVEL, SECOND, RuleArrays, finish_rules, number_nodes
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import ALL_PRESENT, COLUMN, HIGH, LOW, N_LEVELS, OWNER, PRIMARY, UNDECIDED
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.statistics import Statistics
from secateur.measure.tree import MIN_ROWS, Tree
from secateur.tasks.base import Outcome
from secateur.tree.rules import AS_GIVEN, PER_RULE, Rules, heavier_sides
from secateur.tree.structure import Structure

GRAINS = dict.fromkeys(TIME_KINDS, SECOND) | {"date": MICROSECONDS_PER_DAY, "category": BY_LEVEL, "boolean": BY_LEVEL}
START, MIDDLE, STOP, FALLBACK = range(4)  # the fields of a split


class FoundSplits(NamedTuple):
    """Splits in any order, with their rules. The arrays are those of kernels.grow.Output."""

    splits: Ints
    rules: Ints
    scores: Floats
    listed: Ints


def joined(pieces: Sequence[FoundSplits]) -> FoundSplits:
    """Several findings as one. Their rules' owners are renumbered in place."""
    if len(pieces) == 1:
        return pieces[0]
    earlier = 0
    for piece in pieces:
        piece.rules[:, OWNER] += earlier
        earlier += len(piece.splits)
    return FoundSplits(*map(np.concatenate, zip(*pieces, strict=True)))


def _neighbours(found: Ints, value_at: Callable[[int, Ints], Floats]) -> Floats:
    """The two values either side of each stored cut, read a column at a time."""
    columns = np.where(found[:, HIGH] == ALL_PRESENT, -1, found[:, COLUMN])
    order, stops = columns.argsort(), np.bincount(columns + 1, minlength=1).cumsum().tolist()
    places, values = found[order, LOW : HIGH + 1], np.empty((len(found), 2))
    for column, (start, stop) in enumerate(pairwise(stops)):
        if start < stop:
            values[order[start:stop]] = value_at(column, places[start:stop])
    return values


def arrange_splits(
    everything: FoundSplits,
    n_rows: int,
    unit: float,
    schema: Schema,
    value_at: Callable[[int, Ints], Floats],
    edges: Edges,
) -> tuple[Structure, Ints]:
    """The structure, whose gains are multiplied by `unit`, and each node's first position.

    `value_at(column, places)` reads the values that a stored rule's LOW and HIGH stand for. In a column that has
    `edges`, a threshold is the lowest of them that parts the two.
    """
    splits, found, scores, listed = everything
    parent = np.empty(2 * len(splits) + 1, np.int32)
    starts = np.empty(len(parent), np.int64)
    nodes, waiting = np.empty((2, len(splits)), np.int64)
    number_nodes(splits, ((splits[:, START] << 32) - splits[:, STOP]).argsort(), n_rows, parent, starts, nodes, waiting)
    rules = RuleArrays(
        **{name: np.empty(len(found), dtype) for name, dtype in PER_RULE.items()},
        first_level=np.empty(len(found) + 1, np.int64),
        levels=np.empty(np.count_nonzero(listed & 3 != UNDECIDED), np.int32),
        fallback=np.full(len(parent), UNDECIDED, np.int8),
    )
    owners = nodes[found[:, OWNER]]
    order = owners.argsort(kind="stable")
    counts = found[:, N_LEVELS]
    grains = np.array([GRAINS.get(x.kind, 0) for x in schema], np.float64)
    rules.node[:] = owners[order]
    rules.fallback[nodes] = splits[:, FALLBACK]
    neighbours = _neighbours(found, value_at)
    finish_rules(found, scores, listed, counts.cumsum() - counts, neighbours, order, grains, float(unit), rules)
    for column, own in edges.items():
        cut = (rules.column == column) & (found[order, HIGH] != ALL_PRESENT)
        rules.threshold[cut] = own[np.searchsorted(own, neighbours[order[cut], 0], side="right")]
        rules.digits[cut] = AS_GIVEN
    return Structure(freeze(parent), schema, Rules(*map(freeze, rules))), starts


def split_directions(structure: Structure, directions: list[int]) -> Ints:
    """For each node, 1 if its right side must predict more than its left, -1 if less, and otherwise 0."""
    rules = structure.require_rules()
    cuts = (rules.role == PRIMARY) & (rules.threshold > -np.inf)
    found = np.zeros(structure.n_nodes, np.int64)
    found[rules.node[cuts]] = np.array(directions)[rules.column[cuts]]
    return found


def _monotone_splits(structure: Structure, growth: Growth) -> Flags | None:
    """Which nodes cut a column that is under a monotone constraint; None if no column is."""
    if not any((growth.monotone or {}).values()):
        return None
    return split_directions(structure, growth.directions(structure.schema)).astype(bool)


def _with_given_gains(structure: Structure, rules: Rules, given: Flags, impurity: Floats) -> Rules:
    """The rules with a gain for each given or guided split, which no search has scored on the real rows."""
    own = (rules.role == PRIMARY) & given[rules.node]
    nodes = rules.node[own]
    score = rules.score.copy()
    score[own] = np.maximum(impurity[nodes] - impurity[nodes + 1] - impurity[structure.right[nodes]], 0)
    return replace(rules, score=score)


def make_tree(structure: Structure, outcome: Outcome, training: Statistics, growth: Growth) -> Tree:
    """The tree with these statistics. Each of the rules' fallbacks that is UNDECIDED becomes the heavier child."""
    rules = structure.require_rules()
    weights = training.sums[:, WEIGHT]
    if growth.limits_sizes and outcome.task.exposure_column:
        weights = outcome.masses(training.sums)  # a row may be a whole tariff cell
    fallback = heavier_sides(weights, structure.right, rules.fallback)
    rules = replace(rules, fallback=freeze(fallback))
    sums = outcome.with_fitted(structure.parent, training.sums, _monotone_splits(structure, growth))
    unscored = structure.given if growth.guide is None else ~structure.is_leaf
    if unscored is not None:
        rules = _with_given_gains(structure, rules, unscored, outcome.split_impurity(sums, growth.criterion))
    structure = replace(structure, rules=rules)
    training = replace(training, sums=sums)
    min_rows = growth.leaf_rows(int(sums[0, ROWS]))
    if growth.min_samples_leaf < 1:
        # A share asks for credible leaves. As a count of held-out rows it would withhold most of their figures.
        min_rows = min(min_rows, MIN_ROWS)
    return Tree(structure, outcome.risk(training.sums), outcome, training, min_rows=min_rows)
