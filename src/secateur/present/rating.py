"""The leaf table for a pricing team: each factor's range or levels in columns of its own, and a base cell."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from secateur.data.schema import LEVEL_KINDS, MICROSECONDS_PER_DAY, TIME_KINDS, Column
from secateur.errors import InputError, option, suggestion
from secateur.formatting import quoted_list
from secateur.measure.tree import Tree
from secateur.present.leaf_rules import Reach, leaf_reaches
from secateur.scoring.models import tree_in

Base = int | Mapping[str, Any] | None
FROM, TO = " from (>=)", " to (<)"


def rating_table(
    model: Any, base: Base = None, *, confidence: float = 0.95, intervals: str = "simultaneous"
) -> pd.DataFrame:
    """The leaf table, with columns by which to look a row up, and relativities to a base cell. See docs/grades.md.

    Args:
        model: A Fit, a Tree or a fitted estimator.
        base: The base cell: a leaf's node, or a row in it such as {"age": 40, "region": "City"}. By default the leaf
            with the most exposure, or else weight, among those whose fitted value is not zero.
        confidence: As in `Tree.leaves`.
        intervals: As in `Tree.leaves`.
    """
    tree = tree_in(model)
    table = tree.leaves(confidence, intervals)
    if (place := _base_place(tree, table, base)) is not None:
        after = list(table.columns).index("fitted") + 1
        table.insert(after, "relativity_to_base", table["fitted"] / table["fitted"].iloc[place])
        table.insert(after + 1, "is_base", np.arange(len(table)) == place)
    leaves = list(leaf_reaches(tree))
    columns = {name: reach.column for reaches, _ in leaves for name, reach in reaches.items()}
    factors = [
        pd.DataFrame([_cells(reaches.get(name) or Reach(column, column.levels)) for reaches, _ in leaves])
        for name, column in columns.items()
    ]
    # The long rule goes last, where it hides nothing.
    figures = table.drop(columns=["node", "rule", "also_missing"])
    if figures["exposure"].isna().all():
        del figures["exposure"]
    return pd.concat([table["node"], *factors, figures, table["rule"]], axis="columns")


def _cells(reach: Reach) -> dict[str, Any]:
    """What a leaf asks of one column. An empty bound is no limit, and empty levels are all of them."""
    column = reach.column
    name = column.name
    only_missing = reach.values is None
    if reach.by_surrogates:
        missing = "by surrogates"
    elif reach.missing:
        missing = "only" if only_missing else "yes"
    else:
        missing = "no"
    if column.kind in LEVEL_KINDS:
        levels = ", ".join(_quoted(str(level)) for level in reach.levels)
        unseen = "by surrogates" if reach.unseen is None else "yes" if reach.unseen else "no"
        cells = {" levels": levels if 0 < len(reach.levels) < len(column.levels) else None, " unseen": unseen}
    else:
        low = reach.low[0]
        high = math.inf if reach.high is None else reach.high[0]
        cells = {end: None if only_missing else _bound(column, x) for end, x in ((FROM, low), (TO, high))}
    return {name + ending: cell for ending, cell in (cells | {" missing": missing}).items()}


def _quoted(level: str) -> str:
    """A level as a field of CSV, so that a list of them can be read back."""
    is_plain = level and level == level.strip() and not set(level) & set(',"\r\n')
    return level if is_plain else '"' + level.replace('"', '""') + '"'


def _bound(column: Column, threshold: float) -> Any:
    if math.isinf(threshold):
        return None
    if column.kind == "date":
        threshold = math.ceil(threshold / MICROSECONDS_PER_DAY) * MICROSECONDS_PER_DAY
    return column.moment(threshold) if column.kind in TIME_KINDS else threshold


def _base_place(tree: Tree, table: pd.DataFrame, base: Base) -> int | None:
    """The base cell's row in the leaf table, or None if there can be none."""
    outcome, sums = tree.require_sums()
    usable = table["fitted"].to_numpy() != 0
    if len(tree.classes) > 2 and outcome.positive is None:
        if base is None:
            return None
        raise InputError(f"A base cell needs one class to compare. Fit with {option('positive')}, or leave it out.")
    if base is None:
        return int((outcome.masses(sums)[tree.is_leaf] * usable).argmax()) if usable.any() else None
    node = _leaf_of(tree, base) if isinstance(base, Mapping) else base
    nodes = table["node"].tolist()
    if not isinstance(node, Integral) or node not in nodes:
        raise InputError(
            f"{option('base')} cannot be {base!r}. Give a row's values, or the node of a leaf, such as {nodes[0]}."
        )
    if not usable[nodes.index(node)]:
        raise InputError(f"Leaf {node} has a fitted value of zero, so nothing is relative to it. Choose another base.")
    return nodes.index(node)


def _leaf_of(tree: Tree, row: Mapping[str, Any]) -> int:
    """The leaf of a row that gives at least the columns on its own way down."""
    known = [column.name for column in tree.schema]
    for name in row:
        if name not in known:
            raise InputError(f"{option('base')} names {name!r}, which the tree lacks. {suggestion(name, known)}")
    node = int(tree.apply({name: [row.get(name)] for name in tree.features or known}, allow_missing=True)[0])
    reaches, _ = list(leaf_reaches(tree))[int(tree.is_leaf[:node].sum())]
    if lacking := [name for name in reaches if name not in row]:
        raise InputError(f"{option('base')} does not single out a leaf. Give a value for {quoted_list(lacking)} too.")
    return node
