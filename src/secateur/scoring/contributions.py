"""What the splits on each column did to a prediction, on the way from the root to a leaf."""

from typing import Any

import numpy as np
import pandas as pd

from secateur.data.schema import Label
from secateur.kernels.jit import Floats
from secateur.kernels.layout import PRIMARY
from secateur.measure.tree import Tree
from secateur.scoring.models import scale_of, tree_in


def node_contributions(tree: Tree, fitted: Floats) -> tuple[list[int], Floats]:
    """The columns that are split on, as places in the schema, and the contribution of each by [node, column].

    They are factors if the task compares by ratios, and otherwise terms.
    """
    rules = tree.require_rules()
    primary = rules.role == PRIMARY
    columns, places = np.unique(rules.column[primary], return_inverse=True)
    asked = np.zeros(tree.n_nodes, np.int64)
    asked[rules.node[primary]] = places
    in_ratios = tree.require_sums()[0].wording.in_ratios
    table = np.full((tree.n_nodes, len(columns)), 1.0 if in_ratios else 0.0)
    for depth in range(1, int(tree.depths.max()) + 1):
        nodes = np.flatnonzero(tree.depths == depth)
        parents = tree.parent[nodes]
        table[nodes] = table[parents]
        if in_ratios:
            ratios = np.divide(fitted[nodes], fitted[parents], out=np.ones(len(nodes)), where=fitted[parents] > 0)
            table[nodes, asked[parents]] *= ratios
        else:
            table[nodes, asked[parents]] += fitted[nodes] - fitted[parents]
    return columns.tolist(), table


def contributions(model: Any, data: Any, *, positive: Label | None = None, allow_missing: bool = False) -> pd.DataFrame:
    """For each row, what the splits on each column did to its prediction.

    A row's contributions add up to its mean or probability less the root's. For a rate or a hazard they are factors,
    whose product is its ratio to the root's.

    Args:
        model: A Fit, a Tree or a fitted estimator.
        data: The rows. A pandas frame's index is kept.
        positive: The class whose probability is explained. More than two classes need one.
        allow_missing: As in `Tree.apply`.
    """
    tree = tree_in(model)
    columns, table = node_contributions(tree, scale_of(tree, positive).fitted)
    leaves = tree.apply(data, allow_missing=allow_missing)
    return pd.DataFrame(table[leaves], index_of(data), [tree.schema[column].name for column in columns])


def index_of(data: Any) -> pd.Index | None:
    """The labels of the rows, if they have any."""
    return data.index if isinstance(data, pd.DataFrame) else None
