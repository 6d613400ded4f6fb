"""SHAP values, worked out by the shap library on the columns as the tree sees them."""

from typing import Any

import numpy as np
import pandas as pd

from secateur.checks import check_whole
from secateur.data.encode import encode
from secateur.data.schema import Label
from secateur.data.table import Table
from secateur.errors import InputError, import_extra
from secateur.kernels.jit import Floats, Ints
from secateur.measure.tree import Tree
from secateur.scoring.models import scale_of, tree_in

MOST_EXACT_COLUMNS = 10
ORDERS = 10  # of the columns, each run forward and back, where there are more
FEWEST_OWN_BACKGROUND = 20


def shap_values(
    model: Any,
    data: Any,
    background: Any = None,
    *,
    positive: Label | None = None,
    max_background: int = 100,
    seed: int = 0,
    allow_missing: bool = False,
) -> Any:
    """A `shap.Explanation` of each row, for shap's plots. It has a column for each one that the tree uses.

    A row's values and the base value add up to its mean, rate, relative hazard or probability. They are exact for the
    background rows if the tree uses up to ten columns, and otherwise estimated from random orders of the columns.

    Args:
        model: A Fit, a Tree or a fitted estimator.
        data: The rows to explain, as `predict` takes them.
        background: The rows to compare with, usually the training rows. By default, `data` itself.
        positive: The class whose probability is explained. More than two classes need one.
        max_background: The most background rows to use. They are drawn at random.
        seed: For that draw, and for the orders.
        allow_missing: As in `Tree.apply`.
    """
    shap = import_extra("shap", "shap")
    check_whole("max_background", max_background, 1, 2**31)
    check_whole("seed", seed, 0, 2**32 - 1)
    tree = tree_in(model)
    fitted = scale_of(tree, positive).fitted
    table = tree.table_of(data)
    others = table if background is None else tree.table_of(background)
    if not table.n_rows or others.n_rows < (FEWEST_OWN_BACKGROUND if background is None else 1):
        raise InputError("SHAP values compare rows with others, and these are too few. Give a `background` of rows.")
    if not tree.features:
        raise InputError("This tree is only its root, so no column has a SHAP value. Explain a larger subtree.")
    used = tree.routing.columns
    explained = encode(table, tree.schema, used, allow_missing=allow_missing)
    compared = explained if background is None else encode(others, tree.schema, used, allow_missing=allow_missing)
    drawn = np.random.default_rng(seed).permutation(others.n_rows)[:max_background]

    # shap takes numbers that are nearly equal as equal, and cannot compare missing ones, so it is given small codes.
    examples = {}
    coded = []
    for column, values in explained.items():
        examples[column], codes = _alike(tree, column, np.append(values, compared[column][drawn]))
        coded.append(codes)
    rows, reference = np.split(np.column_stack(coded).astype(np.float64), [table.n_rows])

    def predict(codes: Floats) -> Floats:
        places = codes.T.astype(np.intp)
        columns = {column: examples[column][own] for column, own in zip(examples, places, strict=True)}
        return fitted[tree.routing.leaves(columns, len(codes))]

    masker = shap.maskers.Independent(reference, max_samples=len(reference))
    distinct, place = np.unique(rows, axis=0, return_inverse=True)
    if len(examples) <= MOST_EXACT_COLUMNS:
        found = shap.explainers.Exact(predict, masker)(distinct, silent=True)
    else:
        evaluations = ORDERS * (2 * len(examples) + 1)
        found = shap.explainers.Permutation(predict, masker, seed=seed)(distinct, max_evals=evaluations, silent=True)
    return shap.Explanation(
        found.values[place.ravel()],
        base_values=found.base_values[place.ravel()],
        data=_as_given(table, tree.features),
        feature_names=tree.features,
    )


def _alike(tree: Tree, column: int, values: Floats) -> tuple[Floats, Ints]:
    """One example from each set of values that no split tells apart, and the set of each value."""
    sets = values
    if not tree.schema[column].levels:
        rules = tree.require_rules()
        between = np.searchsorted(np.unique(rules.threshold[rules.column == column]), values, side="right")
        sets = np.where(np.isnan(values), np.nan, between)
    _, first, codes = np.unique(sets, return_index=True, return_inverse=True)
    return values[first], codes


def _as_given(table: Table, names: list[str]) -> Any:
    """The cells that shap's plots show. They take numbers and text, but not dates."""
    columns = {name: table.arrow(name).to_pandas() for name in names}
    shown = {name: x if x.dtype.kind in "fiu" else x.astype(object).map(str) for name, x in columns.items()}
    return pd.DataFrame(shown).to_numpy()
