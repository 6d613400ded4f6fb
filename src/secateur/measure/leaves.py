"""The figures of the leaf table."""

import numpy as np
import pandas as pd

from secateur.checks import is_number
from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.leaves import VARIANCE, WORTH, LeafRows


def leaf_figures(tree: Tree, confidence: float) -> pd.DataFrame:
    """One row a leaf: its sizes, its task's own columns, and the facts about its interval.

    Those are `held` (its basis is held-out rows), `method`, `robust` (it has a sandwich variance) and `known` (the
    worth of its rows is known). `lower` and `upper` are NaN where there is no interval.
    """
    if not (is_number(confidence) and 0 < confidence < 1):
        raise InputError(f"confidence cannot be {confidence!r}. Give a number between 0 and 1, such as 0.95.")
    tree.require_rules()
    outcome, sums = tree.require_sums()
    rows = leaf_rows(tree, float(confidence))
    leaves = rows.leaves
    table = {
        "node": leaves,
        "rows": sums[leaves, ROWS].astype(np.int64),
        "weight": sums[leaves, WEIGHT],
        "exposure": np.nan,
        "held": rows.held,
        "heldout_rows": np.where(rows.held, rows.sums[:, ROWS], 0).astype(np.int64),
        "robust": rows.is_robust,
        "known": ~np.isnan(rows.worth),
    }
    if tree.lifetables is not None:
        table["median"] = [tree.lifetables.median(leaf) for leaf in leaves.tolist()]
    frame = pd.DataFrame(table | outcome.leaf_columns(sums, rows))
    frame.loc[~frame["known"] | frame["upper"].isna(), ["lower", "upper"]] = np.nan
    return frame


def leaf_rows(tree: Tree, confidence: float) -> LeafRows:
    """For each leaf, its held-out rows where their sums were kept, and otherwise its training rows."""
    assert tree.training is not None
    leaves = np.flatnonzero(tree.is_leaf)
    training = tree.training
    heldout = tree.heldout or Statistics(np.zeros_like(training.sums))
    held = heldout.sums[leaves, WEIGHT, None] > 0
    return LeafRows(
        leaves=leaves,
        held=held[:, 0],
        sums=np.where(held, heldout.sums[leaves], training.sums[leaves]),
        totals=np.where(held, heldout.sums[0], training.sums[0]),
        variance=np.where(held, _variance(tree, heldout)[leaves], _variance(tree, training)[leaves]),
        tail=(1 - confidence) / 2,
    )


def is_grouped(tree: Tree) -> bool:
    """Whether a tree's rows are known to come in groups."""
    return tree.provenance.design.groups is not None or len(tree.provenance.group_hashes) > 0


def _variance(tree: Tree, statistics: Statistics) -> Floats:
    """The variance that was measured; or else NaN, but for the worth of rows that are known to be independent."""
    if statistics.variance is not None:
        return statistics.variance
    design = tree.provenance.design
    sums = statistics.sums
    variance = np.full((tree.n_nodes, VARIANCE + tree.require_sums()[0].n_figures), np.nan)
    if is_grouped(tree) or (design.copies and statistics is tree.training):
        return variance
    if design.weight_cap is not None:
        variance[:, WORTH] = 1 / design.weight_cap
    elif design.weight_kind == "frequency" or np.array_equal(sums[:, ROWS], sums[:, WEIGHT]):
        variance[:, WORTH] = 1.0
    return variance
