"""A tree's nodes and leaves as pandas frames."""

import numpy as np
import pandas as pd

from secateur.formatting import count, format_confidence
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.leaves import is_grouped, leaf_figures
from secateur.measure.tree import Tree
from secateur.present.claims import why_no_share
from secateur.present.conditions import branches
from secateur.present.leaf_rules import leaf_rules
from secateur.scoring.grades import grades_at

# The training rows' figures follow `fitted_on`, and those of the rows that were observed follow `basis`.
COLUMNS = (
    *("node", "rule", "prediction", "class", "grade", "fitted_on", "rows", "weight", "exposure", "events", "fitted"),
    *("relativity", "median", "basis", "heldout_rows", "heldout_exposure", "heldout_events", "observed"),
    *("lower", "upper", "interval", "also_missing", "label", "name"),
)


def _identities(tree: Tree) -> dict[str, np.ndarray]:
    """Each node's label and, if any node has such a thing, its name and whether its split was given."""
    structure = tree.structure
    columns = {"label": np.array(structure.labels, object)}
    if structure.names is not None and tree.rules is not None:
        columns["name"] = np.array(structure.names, object)
    return columns if structure.given is None else columns | {"given": structure.given}


class LeafTable(pd.DataFrame):  # type: ignore[misc]
    """A frame that a notebook shows with whole rules, and without the columns that hold nothing."""

    @property
    def _constructor(self) -> type["LeafTable"]:
        return LeafTable

    def _repr_html_(self) -> str | None:
        table = pd.DataFrame(self)
        blank = (table.isna() | table.isin([""])).all()
        unheld = table.isin([0]).all() & np.array([str(name).startswith("heldout_") for name in table.columns], bool)
        shown = table.loc[:, ~(blank | unheld).to_numpy()] if len(table) else table
        with pd.option_context("display.max_colwidth", None, "display.max_columns", None):
            html: str | None = shown._repr_html_()
        return html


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
            "confirmed": tree.confirmed,
            **_identities(tree),
        }
    )


def leaf_table(tree: Tree, confidence: float = 0.95, intervals: str = "simultaneous") -> pd.DataFrame:
    """One row a leaf, left first. docs/leaves.md explains the columns."""
    table = described_leaves(tree, confidence, intervals)
    table["interval"] = table["method"].where(table["upper"].notna(), "none: " + table["why_none"])
    table = table.assign(**{name: values[tree.is_leaf] for name, values in _identities(tree).items()})
    if tree.grading is not None:
        table["grade"] = grades_at(tree, table["node"].to_numpy())
    return LeafTable(table[[name for name in COLUMNS if name in table]])


def described_leaves(tree: Tree, confidence: float = 0.95, intervals: str = "simultaneous") -> pd.DataFrame:
    """The leaves' figures with their words: the `method` of an interval, and `why_none` for a leaf that lacks one."""
    table = leaf_figures(tree, confidence, intervals)
    table["rule"], table["also_missing"] = zip(*leaf_rules(tree), strict=True)
    table["fitted_on"] = "training"
    table["basis"] = np.where(table["held"], "held-out", "training")
    grouped = is_grouped(tree) or tree.provenance.design.copies
    table["why_none"] = _why_none(tree, table, grouped, intervals)
    robust = np.where(table["robust"], ", cluster-robust" if grouped else ", weight-robust", "")
    exact = table["exact"] & ~table["robust"]
    level = format_confidence(confidence)
    if intervals == "classical":
        opening = np.where(exact, f"descriptive {level} exact ", f"descriptive {level} ")
    else:
        opening = np.where(exact, f"simultaneous {level} exact ", f"simultaneous {level} approximate ")
    table["method"] = opening + table["method"] + robust
    return table


def _why_none(tree: Tree, table: pd.DataFrame, grouped: bool, intervals: str) -> np.ndarray:
    too_few = f"too few {'groups' if grouped else 'rows'}"
    if intervals == "classical":
        return np.where(
            table["known"], too_few, f"this tree does not record how its {'groups' if grouped else 'weights'} vary"
        )
    why = np.where(
        table["allowed"],
        f"{too_few}, or too alike, to tell their spread; use more, or fewer leaves",
        why_no_share(tree),
    )
    withheld = ~table["held"] & (tree.claims is not None and tree.claims.held)
    return np.where(withheld, "its held-out rows are too few to show, or hide others that are; hold out more", why)


def stand_in_note(tree: Tree) -> str:
    """Why a leaf of a tree that has held-out rows shows training figures, as the end of a sentence."""
    fewest = count(tree.min_rows, "row")
    return f"the leaf has no held-out row, or its held-out figures could give away fewer than {fewest}."
