"""Predictions as a frame, with each row's grade, rule and reasons. Words are made once a leaf, never once a row."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from secateur.data.encode import encode
from secateur.data.schema import LEVEL_KINDS, Label
from secateur.data.table import Table
from secateur.errors import InputError, check_choice, option
from secateur.formatting import format_number, plain
from secateur.kernels.jit import Floats, Ints
from secateur.measure.tree import Tree
from secateur.present.grades import quantity
from secateur.present.leaf_rules import leaf_reaches, leaf_rules
from secateur.scoring.contributions import index_of, node_contributions
from secateur.scoring.grades import grades_at
from secateur.scoring.models import scale_of, tree_in

DIRECTIONS = ("up", "down", "both")
PRESENT, MISSING, UNSEEN = STATES = range(3)  # of a row's value in the column that a reason is about
NO_MOVE = 1e-12  # of the largest move: what rounding leaves when two splits on a column cancel


def predict(
    model: Any,
    data: Any,
    *,
    grade: bool = False,
    rule: bool = False,
    reasons: int = 0,
    direction: str | None = None,
    positive: Label | None = None,
    allow_missing: bool = False,
) -> pd.DataFrame:
    """A frame of each row's `prediction` and, on request, its grade, its rule and the reasons for it.

    Args:
        model: A Fit, a Tree or a fitted estimator.
        data: The rows. A pandas frame's index is kept.
        grade: Add the grade, from a model that carries grades, such as `sc.grades(fit, 5).model`.
        rule: Add the rule of the row's leaf.
        reasons: Add this many of the columns whose splits moved the prediction most. The first is `reason_1`, in
            words, with `reason_1_column` and `reason_1_effect`. They are empty where a row has fewer.
        direction: The moves that count: "up", "down" or "both". By default "both" for a regression, and else "up".
        positive: The class whose probability the reasons are about. More than two classes need one.
        allow_missing: As in `Tree.apply`.
    """
    tree = tree_in(model)
    leaves = tree.apply(data, allow_missing=allow_missing)
    added = explanations(tree, data, leaves, grade, rule, reasons, direction, positive)
    return pd.DataFrame({"prediction": tree.predictions[leaves], **added}, index_of(data))


def explanations(
    tree: Tree,
    data: Any,
    leaves: Ints,
    grade: bool,
    rule: bool,
    reasons: int,
    direction: str | None,
    positive: Label | None,
) -> dict[str, Any]:
    """The columns that `predict` adds, for rows whose `leaves` are known."""
    if not isinstance(reasons, Integral) or isinstance(reasons, bool) or not 0 <= reasons <= 100:
        raise InputError(f"{option('reasons')} cannot be {reasons!r}. Give a whole number up to 100, such as 3.")
    if not reasons and (direction is not None or positive is not None):
        stray = option("positive" if direction is None else "direction")
        raise InputError(f"{stray} is for reasons. Add {option('reasons', 3)}, or leave it out.")
    places = (np.cumsum(tree.is_leaf) - 1)[leaves]
    columns: dict[str, Any] = {}
    if grade:
        columns["grade"] = grades_at(tree, leaves)
    if rule:
        rules = [text + (unsaid and f" [or missing: {unsaid}]") for text, unsaid in leaf_rules(tree)]
        columns["rule"] = _by_row(rules, places)
    if reasons:
        columns |= _reasons(tree, data, places, int(reasons), direction, positive)
    return columns


def _by_row(texts: list[Any], places: Ints) -> pd.Categorical:
    return pd.Categorical(pd.array(texts, "string")).take(places)


def _reasons(
    tree: Tree, data: Any, places: Ints, most: int, direction: str | None, positive: Label | None
) -> dict[str, Any]:
    """The columns of reasons, for rows at these `places` among the leaves."""
    scale = scale_of(tree, positive)
    direction = ("up" if scale.is_risk else "both") if direction is None else direction
    check_choice(option("direction"), direction, DIRECTIONS)
    in_ratios = tree.require_sums()[0].wording.in_ratios
    split_on, by_node = node_contributions(tree, scale.fitted)
    effects = by_node[tree.is_leaf]
    ranked = _ranked(np.log(np.maximum(effects, 1e-300)) if in_ratios else effects, direction, most)
    names = [tree.schema[column].name for column in split_on]
    states = _states(tree, data, split_on, len(places))
    reaches = [found for found, _ in leaf_reaches(tree)]
    subject = quantity(tree, scale.positive)
    reached = np.unique(places).tolist()
    columns: dict[str, Any] = {}
    for rank, chosen in enumerate(ranked.T, 1):
        words = np.full((tree.n_leaves, len(STATES)), None)
        sizes = np.full(tree.n_leaves, np.nan)
        for leaf in reached:
            if (column := chosen[leaf]) < 0:
                continue
            name = plain(names[column])
            sizes[leaf] = effects[leaf, column]
            effect = _effect(sizes[leaf], subject, in_ratios, scale.positive is not None)
            words[leaf, PRESENT] = f"{reaches[leaf][names[column]].values or f'{name} is not missing'}: {effect}"
            words[leaf, MISSING] = f"{name} is missing: {effect}"
            words[leaf, UNSEEN] = f"{name} has a level not seen in training: {effect}"
        state = states[chosen[places], np.arange(len(places))]
        columns[f"reason_{rank}"] = _by_row(words.ravel().tolist(), places * len(STATES) + state)
        columns[f"reason_{rank}_column"] = _by_row([None if x < 0 else names[x] for x in chosen], places)
        columns[f"reason_{rank}_effect"] = sizes[places]
    return columns


def _ranked(moves: Floats, direction: str, most: int) -> Ints:
    """By [leaf, rank], the columns with the largest moves in a direction; -1 where there are no more."""
    sizes = {"up": moves, "down": -moves, "both": np.abs(moves)}[direction]
    sizes = np.pad(sizes, ((0, 0), (0, most)))
    order = np.argsort(-sizes, axis=1, kind="stable")[:, :most]
    least = NO_MOVE * np.abs(sizes).max(axis=1, keepdims=True)
    return np.where(np.take_along_axis(sizes, order, axis=1) > least, order, -1)


def _states(tree: Tree, data: Any, split_on: list[int], n_rows: int) -> Ints:
    """By [column, row], whether the value is there, so that no reason states a condition that its row does not meet.

    A last line, for the column -1, serves the rows that have no more reasons.
    """
    if isinstance(data, np.ndarray):
        data = pd.DataFrame(data, columns=[column.name for column in tree.schema], copy=False)
    encoded = encode(Table(data), tree.schema, split_on, warn=False)
    states = np.full((len(split_on) + 1, n_rows), PRESENT, np.int8)
    for line, index in enumerate(split_on):
        column = tree.schema[index]
        states[line, np.isnan(encoded[index])] = MISSING
        if column.kind in LEVEL_KINDS:
            states[line, encoded[index] == len(column.levels)] = UNSEEN
    return states


def _effect(size: float, subject: str, in_ratios: bool, is_share: bool) -> str:
    if in_ratios:
        amount = f"{format_number(100 * abs(size - 1), 3)}%"
    else:
        amount = f"{format_number(100 * abs(size), 3)} points" if is_share else format_number(abs(size), 3)
    return f"{'raises' if size > in_ratios else 'lowers'} the {subject} by {amount}"
