"""A fitted scikit-learn decision tree as a `Tree`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from secateur.data.saved import check_labels
from secateur.data.schema import Schema, positional_names
from secateur.errors import InputError, either, import_extra, option
from secateur.formatting import count, format_number
from secateur.importers.nodes import checked, preorder, settle_ties
from secateur.importers.sklearn_levels import BITSET, HASH, NUMERIC, level_sides, listed_levels, read_schema
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import LEFT, PRIMARY, RIGHT, UNDECIDED
from secateur.kernels.sums import DEVIANCE, FIRST_CLASS, MEAN, WEIGHT
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.pruning.path import split_gains
from secateur.tasks.base import Outcome
from secateur.tasks.class_outcome import ClassOutcome
from secateur.tasks.classification import MAX_CLASSES, Classification
from secateur.tasks.means import MeanOutcome
from secateur.tasks.poisson import Poisson
from secateur.tasks.regression import Regression
from secateur.tree.rules import Rules, right_children
from secateur.tree.structure import Structure

# What turns each criterion's impurity into ours: it has entropy in bits, and half the Poisson deviance.
IMPURITY_UNITS = {
    "gini": 1.0,
    "entropy": np.log(2),
    "log_loss": np.log(2),
    "squared_error": 1.0,
    "friedman_mse": 1.0,
    "poisson": 2.0,
}
# A field that a later scikit-learn adds to its nodes may change where rows go, as `split_kind` did.
NODE_FIELDS = {
    "left_child",
    "right_child",
    "feature",
    "threshold",
    "impurity",
    "n_node_samples",
    "weighted_n_node_samples",
    "missing_go_to_left",
    "split_kind",
    "left_cat_bitset",
}


def from_sklearn(model: Any, feature_names: Iterable[str] | None = None, target: str | None = None) -> Tree:
    """A fitted `DecisionTreeClassifier` or `DecisionTreeRegressor` as a tree that predicts exactly as it does.

    Args:
        model: The fitted scikit-learn tree.
        feature_names: The columns' names. By default they are those that the model was fitted with, or else x0, x1,
            ..., in which case the tree also predicts from a bare array.
        target: The column that certifying and re-scoring will read. By default it is "y", or "target" if a feature is
            named y.

    >>> from sklearn.tree import DecisionTreeRegressor
    >>> tree = from_sklearn(DecisionTreeRegressor().fit([[1], [2]], [10, 20]), ["age"], target="price")
    >>> tree.predict({"age": [1.5, 1.6]}).tolist()
    [10.0, 20.0]
    """
    _refuse_unusable(model)
    names = _column_names(model, feature_names)
    target = _target_name(target, names)
    schema, with_none = read_schema(model, names)
    state = model.tree_.__getstate__()
    _refuse_unknown_splits(state["nodes"], schema)
    order, parent = _shape(state["nodes"])
    nodes = state["nodes"][order]
    values = state["values"][order, 0]
    counts = np.column_stack([nodes["n_node_samples"], nodes["weighted_n_node_samples"]])
    impurity = np.maximum(nodes["impurity"], 0) * counts[:, WEIGHT] * IMPURITY_UNITS[model.criterion]
    outcome: Outcome
    if hasattr(model, "classes_"):
        outcome, sums = _class_sums(model, target, counts, values)
    else:
        outcome, sums = _mean_sums(model, target, parent, counts, values[:, 0], impurity)
        if model.criterion != "poisson":
            _refuse_other_deviances(model, sums, impurity)
        impurity = sums[:, DEVIANCE]
    _refuse_other_means(model, parent, values, counts[:, WEIGHT], impurity)
    gains = np.maximum(split_gains(parent, impurity), 0)
    rules = _rules(nodes, right_children(parent), gains, schema, with_none)
    try:
        return checked(Tree(Structure(parent, schema, rules), impurity, outcome, Statistics(sums)))
    except InputError as error:
        raise InputError(f"This model cannot be imported: {error}. Refit it, with no negative weights.") from None


def _fit_here() -> str:
    return f"Fit a single tree on the same rows, with {either('sc.fit', 'secateur fit')}."


def _refuse_unusable(model: Any) -> None:
    trees = import_extra("sklearn.tree", "sklearn")
    kind = type(model).__name__
    if not isinstance(model, trees.DecisionTreeClassifier | trees.DecisionTreeRegressor):
        remedy = "Give a fitted DecisionTreeClassifier or DecisionTreeRegressor."
        if hasattr(model, "steps"):
            way = either("from_sklearn(pipeline[-1], pipeline[:-1].get_feature_names_out())", "save pipeline[-1]")
            remedy = f"Import its last step, which then takes transformed rows: {way}."
        elif hasattr(model, "best_estimator_"):
            remedy = "Import its best_estimator_."
        elif hasattr(model, "n_estimators"):
            remedy = f"An ensemble has no one pruning path. {_fit_here()}"
        elif isinstance(getattr(model, "tree_", None), Tree):
            remedy = "Its tree_ and path_ need no import."
        raise InputError(f"A {kind} is not a scikit-learn decision tree. {remedy}")
    if not hasattr(model, "tree_"):
        raise InputError(f"This {kind} is not fitted. Call its fit method first.")
    if model.n_outputs_ != 1:
        raise InputError(f"This {kind} has {model.n_outputs_} outputs, and a tree here has one. Fit one per output.")
    if not isinstance(model.criterion, str) or model.criterion not in IMPURITY_UNITS:
        raise InputError(
            f"A tree grown with criterion={model.criterion!r} cannot be imported, because its leaves hold neither "
            'means nor class shares. Refit it with "squared_error", "poisson", "gini" or "entropy".'
        )


def _split_kinds(nodes: Any) -> Ints:
    """Before scikit-learn 1.10 every split is numeric, and nodes do not say so."""
    kinds: Ints = nodes["split_kind"] if "split_kind" in nodes.dtype.names else np.full(len(nodes), NUMERIC)
    return kinds


def _refuse_unknown_splits(nodes: Any, schema: Schema) -> None:
    remedy = f"Upgrade Secateur, or grow the tree here with {either('sc.fit', 'secateur fit')}."
    if unknown := sorted(set(nodes.dtype.names) - NODE_FIELDS):
        raise InputError(f"This tree's nodes have a field {unknown[0]!r}, whose meaning is not known here. {remedy}")
    inner = nodes[nodes["left_child"] >= 0]
    kinds = _split_kinds(inner)
    numeric = np.array([column.kind == "number" for column in schema])[inner["feature"]]
    known = np.where(numeric, kinds == NUMERIC, np.isin(kinds, (BITSET, HASH)))
    if not known.all():
        name = schema[inner["feature"][known.argmin()]].name
        raise InputError(f"This tree has a kind of split on {name!r} that is not known here. {remedy}")


def _shape(nodes: Any) -> tuple[Ints, Ints]:
    """The nodes in preorder, and their parents in that order."""
    inner = np.flatnonzero(nodes["left_child"] >= 0)
    parent = np.full(len(nodes), -1)
    parent[nodes["left_child"][inner]] = inner
    parent[nodes["right_child"][inner]] = inner
    is_right = np.zeros(len(nodes), bool)
    is_right[nodes["right_child"][inner]] = True
    order, _, parent = preorder(parent, is_right)
    return order, parent


def _column_names(model: Any, given: Iterable[str] | None) -> list[str]:
    width = model.n_features_in_
    given = getattr(model, "feature_names_in_", positional_names(width)) if given is None else given
    names = [given] if isinstance(given, str) else [str(name) for name in given]
    setting = either("feature_names", "--features")
    if not len(names) == len(set(names)) == width:
        raise InputError(
            f"The model has {count(width, 'feature')}, but {setting} has {count(len(set(names)), 'different name')} "
            f"among {format_number(len(names))}. Give one for each column, in the order of fitting."
        )
    fitted = list(getattr(model, "feature_names_in_", names))
    if names != fitted and set(names) == set(fitted):
        raise InputError(f"{setting} has the model's own names in another order. Leave it out.")
    return names


def _target_name(target: str | None, names: list[str]) -> str:
    if target is None:
        target = "target" if "y" in names else "y"
        while target in names:
            target += "_"
    if not isinstance(target, str) or target in names:
        raise InputError(
            f"The target cannot be called {target!r}: it needs a name that no feature has. "
            f"Give its column's name as {option('target')}."
        )
    return target


def _class_sums(model: Any, target: str, counts: Floats, shares: Floats) -> tuple[ClassOutcome, Floats]:
    classes = tuple(label.item() if isinstance(label, np.generic) else label for label in model.classes_)
    if len(classes) > MAX_CLASSES:
        found = count(len(classes), "class", "classes")
        raise InputError(f"The model has {found}, and the limit is {format_number(MAX_CLASSES)}. Merge some.")
    try:
        check_labels(classes)
    except InputError:
        raise InputError("The model's classes are not all text or all numbers. Convert them, and refit it.") from None
    weights = shares * counts[:, WEIGHT, None]
    # Shares of whole counts come back a little off, and whole counts give an exact path.
    whole = np.rint(weights)
    sums = np.hstack([counts, whole if np.allclose(weights, whole, rtol=1e-14, atol=0) else weights])
    outcome = ClassOutcome(Classification(target, risk="error"), classes, sums[0, FIRST_CLASS:].copy())
    settle_ties(outcome, sums, shares.argmax(axis=1))
    return outcome, sums


def _mean_sums(
    model: Any, target: str, parent: Ints, counts: Floats, means: Floats, deviances: Floats
) -> tuple[MeanOutcome, Floats]:
    poisson = model.criterion == "poisson"
    outcome = (Poisson(target, shrink=0) if poisson else Regression(target)).plain_outcome()
    sums = np.column_stack([counts, counts[:, WEIGHT], means, deviances])
    # Stored variances suffer cancellation. Rebuilt from the leaves, gains depend on the means alone.
    sums[parent[1:]] = 0
    outcome.roll_up(parent, sums)
    sums[:, MEAN] = means
    return outcome, sums


def _altered_values(model: Any) -> InputError:
    if model.monotonic_cst is not None:
        return InputError(
            "monotonic_cst has clipped this tree's values, so they are no longer the means of their rows. "
            f"Refit it without, or grow it here with {either('sc.Growth(monotone=...)', '--monotone')}."
        )
    return InputError(
        "This tree's values are not the means of its rows, so its risks cannot be known. Gradient boosting "
        f"overwrites the leaves of its members in this way. {_fit_here()}"
    )


def _refuse_other_means(model: Any, parent: Ints, values: Floats, weights: Floats, impurity: Floats) -> None:
    """Each inner node's value must be the weighted mean of its children's."""
    totals = values * weights[:, None]
    below = np.zeros_like(totals)
    np.add.at(below, parent[1:], totals[1:])
    inner = np.unique(parent[1:])
    # Rounding grows with the size of the targets, which is large in a widely spread node whose mean is zero.
    size = max(np.abs(totals).max(), np.sqrt(abs(impurity[0] * weights[0])))
    if not np.allclose(below[inner], totals[inner], rtol=1e-9, atol=1e-11 * size):
        raise _altered_values(model)


def _refuse_other_deviances(model: Any, sums: Floats, stored: Floats) -> None:
    """The squared errors that follow from the leaves must be the stored ones. Leaves scaled about zero keep a mean."""
    squares = stored[0] + sums[0, WEIGHT] * sums[0, MEAN] ** 2
    if not np.allclose(sums[:, DEVIANCE], stored, rtol=0, atol=1e-8 * abs(squares)):
        raise _altered_values(model)


def float64_cuts(thresholds: Floats) -> Floats:
    """For each finite t, the c such that `float32(x) <= t` exactly when `x < c`."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    # A value halfway between two float32 numbers rounds to the one whose last bit is even.
    cuts: Floats = np.where(below.view(np.int32) & 1, middle, np.nextafter(middle, np.inf))
    return cuts


def _digits(cuts: Floats, thresholds: Floats) -> Ints:
    """The fewest digits, from six, that print a cut within half a float32 step of the model's own threshold.

    A whole number that is itself the threshold goes left and is likely to occur, so its cut must print above it.
    """
    digits = np.full(len(cuts), 17, np.int8)
    step = np.abs(np.spacing(thresholds.astype(np.float32))).astype(float)
    magnitude = 10 ** np.floor(np.log10(np.abs(cuts)))
    whole = np.rint(thresholds).astype(np.float32) == thresholds
    low = thresholds - np.where(whole, 0, step / 2)
    high = thresholds + np.where(whole, step, step / 2)
    for length in (9, 8, 7, 6):
        unit = magnitude / 10 ** (length - 1)
        printed = np.rint(cuts / unit) * unit
        digits[(low + step / 100 < printed) & (printed < high)] = length
    return digits


def _rules(nodes: Any, right: Ints, gains: Floats, schema: Schema, with_none: set[int]) -> Rules:
    inner = np.flatnonzero(right >= 0)
    by_level = (right >= 0) & (_split_kinds(nodes) != NUMERIC)
    presence = ~by_level & (nodes["threshold"] == np.inf)
    thresholds = np.where(presence | by_level, 0.0, nodes["threshold"])[inner]
    cuts = float64_cuts(thresholds)
    # A level that the model never saw goes the way of NaN.
    fallback = np.where(nodes["missing_go_to_left"], LEFT, RIGHT)
    # A missing value that takes the smaller child was seen in fitting, and so is worth a mention in the rule.
    rows = nodes["n_node_samples"]
    larger = np.where(np.roll(rows, -1) > rows[right], LEFT, RIGHT)
    missing_side = np.where(presence | (fallback != larger), fallback, UNDECIDED)
    listed = listed_levels(nodes, right, schema, by_level)
    sizes = np.zeros(len(nodes), np.int64)
    for node, levels in listed.items():
        sizes[node] = len(levels)
        place = nodes["feature"][node]
        if place in with_none:
            missing_side[node] = level_sides(nodes[node], np.array([len(schema[place].levels)]))[0]
        elif len(np.unique(levels & 1)) < 2:  # only missing values take the other side
            missing_side[node] = fallback[node]
    return Rules(
        node=inner,
        role=np.full(len(inner), PRIMARY),
        column=nodes["feature"][inner],
        threshold=np.select([by_level[inner], presence[inner]], [np.nan, -np.inf], cuts),
        flipped=presence[inner],
        missing_side=missing_side[inner],
        digits=_digits(cuts, thresholds),
        score=gains[inner],
        adjusted=np.zeros(len(inner)),
        first_level=np.append(0, sizes[inner].cumsum()),
        levels=np.concatenate([np.empty(0, np.int32), *listed.values()]),
        fallback=fallback,
    )
