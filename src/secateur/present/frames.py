"""A tree's nodes and leaves as pandas frames."""

import numpy as np
import pandas as pd

from secateur.formatting import count, format_confidence
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.leaves import is_grouped, leaf_figures
from secateur.measure.tree import Tree
from secateur.present.conditions import branches
from secateur.present.leaf_rules import leaf_rules

COLUMNS = (
    *("node", "rule", "prediction", "class", "rows", "weight", "exposure", "events", "observed", "fitted"),
    *("relativity", "lower", "upper", "median", "basis", "heldout_rows", "heldout_exposure", "interval"),
    "also_missing",
)


def node_table(tree: Tree) -> pd.DataFrame:
    """One row a node, in preorder."""
    sums = tree.sums
    return pd.DataFrame(
        {
            "node": np.arange(tree.n_nodes),
            "parent": tree.parent.astype(np.int64),
            "n": None if sums is None else sums[:, ROWS].astype(np.int64),
            "weight": None if sums is None else sums[:, WEIGHT],
            "risk": tree.risk,
            "prediction": None if sums is None else tree.predictions,
            "condition": tree.structure.names if tree.rules is None else [str(x) for x in branches(tree, None)],
            "leaf": tree.is_leaf,
        }
    )


def leaf_table(tree: Tree, confidence: float = 0.95) -> pd.DataFrame:
    """One row a leaf, left first.

    `rows`, `weight`, `exposure`, `events`, `fitted`, `relativity` and `median` come from the training rows.
    `observed` and its interval, `lower` to `upper`, come from the rows named in `basis`: "held-out", or "training",
    which is optimistic. Training rows stand in where held-out figures would give away fewer rows than a leaf may
    have, and `heldout_rows` is then 0. `interval` names the method, or says why there is none. For classes, the
    figures are shares of `class`: the positive class, or else the leaf's `prediction`. `also_missing` names the
    columns whose missing values come to this leaf by default, beyond what `rule` says.
    """
    table = described_leaves(tree, confidence)
    table["interval"] = table["method"].where(table["upper"].notna(), "none: " + table["why_none"])
    return table[[name for name in COLUMNS if name in table]]


def described_leaves(tree: Tree, confidence: float = 0.95) -> pd.DataFrame:
    """The leaves' figures with their words: the `method` of an interval, and `why_none` for a leaf that lacks one."""
    table = leaf_figures(tree, confidence)
    table["rule"], table["also_missing"] = zip(*leaf_rules(tree), strict=True)
    table["basis"] = np.where(table["held"], "held-out", "training")
    grouped = is_grouped(tree) or tree.provenance.design.copies
    unkept = f"this tree does not record how its {'groups' if grouped else 'weights'} vary"
    table["why_none"] = np.where(table["known"], f"too few {'groups' if grouped else 'rows'}", unkept)
    adjusted = table["method"] + (", cluster-robust" if grouped else ", weight-robust")
    unadjusted = np.where(table["exact"], "exact ", "") + table["method"]
    table["method"] = f"{format_confidence(confidence)} " + adjusted.where(table["robust"], unadjusted)
    return table


def stand_in_note(tree: Tree) -> str:
    """Why a leaf of a tree that has held-out rows shows training figures, as the end of a sentence."""
    fewest = count(tree.min_rows, "row")
    return f"the leaf has no held-out row, or its held-out figures could give away fewer than {fewest}."
