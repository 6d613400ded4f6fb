"""The figures of the leaf table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from secateur.checks import is_number
from secateur.errors import InputError, check_choice, option
from secateur.kernels.jit import Floats
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.evidence import N_SPREAD
from secateur.tasks.leaves import VARIANCE, WORTH, LeafRows

INTERVALS = ("simultaneous", "classical")


def leaf_figures(tree: Tree, confidence: float, intervals: str) -> pd.DataFrame:
    """One row a leaf: its sizes, its task's own columns, and the facts about its interval.

    Those are `held` (its basis is held-out rows), `method`, `exact`, `robust` (it allows for groups or weights),
    `known` (the worth of its rows is known) and `allowed` (it may have an interval of the kind asked for). `lower` and
    `upper` are NaN where there is no interval.
    """
    if not (is_number(confidence) and 0 < confidence < 1):
        raise InputError(f"confidence cannot be {confidence!r}. Give a number between 0 and 1, such as 0.95.")
    check_choice(option("intervals"), intervals, INTERVALS)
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
        "allowed": True,
    }
    if tree.lifetables is not None:
        table["median"] = [tree.lifetables.median(leaf) for leaf in leaves.tolist()]
    table |= outcome.leaf_columns(sums, rows)
    if intervals == "simultaneous":
        table |= _simultaneous(tree, rows)
    frame = pd.DataFrame(table)
    frame.loc[~frame["known"] | ~frame["allowed"] | frame["upper"].isna(), ["lower", "upper"]] = np.nan
    return frame


def _simultaneous(tree: Tree, rows: LeafRows) -> dict[str, object]:
    """The columns that differ when each leaf's tails get only its share of the chance of a miss."""
    outcome, sums = tree.require_sums()
    claims = tree.claims
    if claims is None or outcome.evidence is None:
        return {"allowed": False}
    basis = tree.heldout if claims.held else tree.training
    assert basis is not None
    log_shares = claims.log_shares[rows.leaves]
    allowed = np.isfinite(log_shares) & (claims.held | (rows.leaves == 0) | outcome.evidence.is_bounded)
    # Training rows never stand in for held-out ones here, nor lend their spread to other leaves.
    usable = rows.held == claims.held
    variance = variance_or_worth(basis, outcome.n_figures, claims.worth)[rows.leaves]
    rows = replace(
        rows,
        variance=np.where(usable[:, None], variance, np.nan),
        spread=rows.spread * usable[:, None],
        log_tail=rows.log_tail + np.where(allowed, log_shares, 0),
        searched=(rows.leaves > 0) & (not claims.held),
    )
    facts = {"allowed": allowed & usable, "known": True, "robust": not claims.counted}
    return facts | outcome.evidence.intervals(sums, rows, claims.counted)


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
        spread=np.where(held, _spread(heldout)[leaves], _spread(training)[leaves]),
        log_tail=np.full(len(leaves), np.log((1 - confidence) / 2)),
        searched=np.zeros(len(leaves), bool),
    )


def _spread(statistics: Statistics) -> Floats:
    return np.zeros((len(statistics.sums), N_SPREAD)) if statistics.spread is None else statistics.spread


def is_grouped(tree: Tree) -> bool:
    """Whether a tree's rows are known to come in groups."""
    return tree.provenance.design.groups is not None or len(tree.provenance.group_hashes) > 0


def variance_or_worth(statistics: Statistics, n_figures: int, worth: float) -> Floats:
    """The variance that was measured; or else NaN, but for what a unit of weight is `worth`."""
    if statistics.variance is not None:
        return statistics.variance
    variance = np.full((len(statistics.sums), VARIANCE + n_figures), np.nan)
    variance[:, WORTH] = worth
    return variance


def _variance(tree: Tree, statistics: Statistics) -> Floats:
    """`variance_or_worth`, with a worth only for rows that are known to be independent."""
    design = tree.provenance.design
    sums = statistics.sums
    worth = np.nan
    if not (is_grouped(tree) or (design.copies and statistics is tree.training)):
        if design.weight_cap is not None:
            worth = 1 / design.weight_cap
        elif design.weight_kind == "frequency" or np.array_equal(sums[:, ROWS], sums[:, WEIGHT]):
            worth = 1.0
    return variance_or_worth(statistics, tree.require_sums()[0].n_figures, worth)
