"""Predictions for a Dask DataFrame, as lazy collections with the frame's own index and partitions."""

from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from secateur.data.table import Table
from secateur.errors import InputError
from secateur.fitted import Fit, unwrapped
from secateur.kernels.jit import Ints
from secateur.measure.tree import Tree

Question = Callable[[Tree, Ints], Any]


def require_frame(frame: Any) -> None:
    """Refuse anything but a Dask DataFrame."""
    if not isinstance(frame, dd.DataFrame):
        raise InputError(
            f"Expected a Dask DataFrame, not {type(frame).__module__.split('.')[0]}'s {type(frame).__name__}. "
            "Open the table with dask.dataframe.read_parquet, or use sc.fit and tree.predict on a table in memory."
        )


def _nodes(tree: Tree, leaves: Ints) -> pd.Series:
    return pd.Series(leaves, name="node")


def _predictions(tree: Tree, leaves: Ints) -> pd.Series:
    return pd.Series(tree.predictions, name="prediction").take(leaves)


def _probabilities(tree: Tree, leaves: Ints) -> pd.DataFrame:
    return pd.DataFrame(tree.probabilities[leaves], columns=list(tree.classes))


def _answer(frame: Any, tree: Tree, question: Question, allow_missing: bool) -> Any:
    return question(tree, tree.apply(frame, allow_missing=allow_missing)).set_axis(frame.index)


def _mapped(question: Question, model: Fit | Tree, frame: Any, allow_missing: bool) -> Any:
    require_frame(frame)
    model = unwrapped(model)
    tree = model.tree if isinstance(model, Fit) else model
    if not isinstance(tree, Tree):
        raise InputError(f"Expected a Fit or a Tree, not {type(model).__name__}. Give the model first, then the frame.")
    table = Table(frame._meta)
    needed = frame[[table.keys[table.require(name, "a predictor that the tree uses")] for name in tree.features]]
    meta = question(tree, np.empty(0, np.int32)).set_axis(frame._meta.index)
    # As a task of its own, the tree is sent to each worker once.
    return needed.map_partitions(_answer, dask.delayed(tree, traverse=False), question, allow_missing, meta=meta)


def predict(model: Fit | Tree, frame: Any, *, allow_missing: bool = False) -> Any:
    """Each row's label, mean or rate, as a Dask Series named "prediction".

    Nothing runs until the result is computed or written, as in
    `frame.assign(prediction=predict(fit, frame)).to_parquet("scored")`.

    Args:
        model: A `Fit` or a `Tree`.
        frame: A Dask DataFrame with the tree's `features`.
        allow_missing: As in `Tree.apply`, for each partition.
    """
    return _mapped(_predictions, model, frame, allow_missing)


def predict_proba(model: Fit | Tree, frame: Any, *, allow_missing: bool = False) -> Any:
    """Each row's probability of each class, as a Dask DataFrame with a column for each.

    Args:
        model: A `Fit` or a `Tree`.
        frame: A Dask DataFrame with the tree's `features`.
        allow_missing: As in `Tree.apply`, for each partition.
    """
    return _mapped(_probabilities, model, frame, allow_missing)


def apply(model: Fit | Tree, frame: Any, *, allow_missing: bool = False) -> Any:
    """The node at which each row ends, as a Dask Series named "node".

    Args:
        model: A `Fit` or a `Tree`.
        frame: A Dask DataFrame with the tree's `features`.
        allow_missing: As in `Tree.apply`, for each partition.
    """
    return _mapped(_nodes, model, frame, allow_missing)
