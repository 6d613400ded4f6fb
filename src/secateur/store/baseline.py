"""The summaries of the training columns, to and from a model file."""

import numpy as np

from secateur.checks import is_number
from secateur.data.saved import Saved, read_array, require
from secateur.data.schema import LEVEL_KINDS
from secateur.kernels.tally import MISSING_SLOT, MOST_BINS, SLOTS
from secateur.measure.baseline import Baseline, Bins
from secateur.tree.structure import Structure


def write_baseline(baseline: Baseline | None) -> Saved | None:
    """Each column's edges and shares, without the slots that it does not use."""
    if baseline is None:
        return None
    columns = []
    for index, edges, shares in zip(baseline.bins.columns, baseline.bins.edges, baseline.shares, strict=True):
        used = edges[np.isfinite(edges)]
        columns.append(
            {"column": index, "edges": used, "shares": shares[: len(used) + 1], "missing": shares[MISSING_SLOT]}
        )
    return {
        "units": baseline.units,
        "efficiency": baseline.efficiency,
        "left_out": baseline.left_out,
        "columns": columns,
    }


def read_baseline(saved: Saved | None, structure: Structure) -> Baseline | None:
    """The summaries, checked against the tree that they belong to."""
    if saved is None:
        return None
    columns = read_array([own["column"] for own in saved["columns"]], np.int64).tolist()
    require(np.diff([-1, *columns, len(structure.schema)]) > 0, "its summaries are not of its tree's columns")
    require(is_number(saved["units"]) and 1 <= saved["units"] < 1e300, "a count is impossible")
    require(is_number(saved["efficiency"]) and 0 < saved["efficiency"] <= 1, "a share is impossible")
    require(is_number(saved["left_out"]) and 0 <= saved["left_out"] < 1, "a share is impossible")
    edges = np.full((len(columns), MOST_BINS - 1), np.inf)
    shares = np.zeros((len(columns), SLOTS))
    for place, own in enumerate(saved["columns"]):
        used = read_array(own["edges"])
        binned = read_array(own["shares"])
        fitting = used.ndim == 1 and len(used) < MOST_BINS and binned.shape == (len(used) + 1,)
        require(fitting and is_number(own["missing"]), "a summary's shares do not fit its bins")
        require(np.isfinite(used).all() and (used[1:] > used[:-1]).all(), "a summary's edges do not rise")
        column = structure.schema[columns[place]]
        if column.kind in LEVEL_KINDS:
            require(np.isin(used, np.arange(1, len(column.levels))), "a summary's edges are not among its levels")
        edges[place, : len(used)] = used
        shares[place, : len(binned)] = binned
        shares[place, MISSING_SLOT] = own["missing"]
    require(
        ((shares >= 0) & (shares < 2)).all() and np.allclose(shares.sum(axis=1), 1), "its shares do not add up to 1"
    )
    figures = (float(saved[name]) for name in ("units", "efficiency", "left_out"))
    return Baseline(Bins(tuple(columns), edges), shares, *figures)
