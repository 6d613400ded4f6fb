"""The small chart that a picture of a tree can give each leaf. All of a tree's charts share their axes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from secateur.data.table import Table
from secateur.errors import InputError, either
from secateur.formatting import format_round, plain
from secateur.measure.tree import Tree
from secateur.present.canvas import INK
from secateur.present.curves import round_times, step_line
from secateur.present.view import PALETTE, ClassView

SHARES = [(0.0, "0%"), (1.0, "100%")]
BOX_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Panel:
    """Marks and the labels of axes, in a square that runs from 0 to 1, across and up."""

    bars: list[tuple[float, float, float, float, str]] = field(default_factory=list)  # left, right, bottom, top
    lines: list[tuple[list[tuple[float, float]], str]] = field(default_factory=list)
    up: list[tuple[float, str]] = field(default_factory=list)
    across: list[tuple[float, str]] = field(default_factory=list)


def leaf_panels(tree: Tree, data: Any) -> tuple[dict[int, Panel], str]:
    """Each leaf's chart, and a line on what the charts show."""
    tree.require_rules()
    leaves = np.flatnonzero(tree.is_leaf).tolist()
    columns = tree.require_sums()[0].task.columns
    if not tree.classes and tree.lifetables is None:
        meaning = f"boxes: median, quartiles, and 5% to 95% of {plain(columns[0])} in the rows given, unweighted"
        return _boxes(tree, leaves, data), meaning
    if data is not None:
        raise InputError("This tree keeps its leaves' own distributions, and draws those. Leave data out.")
    if tree.classes:
        return _shares(tree, leaves), ""
    return _curves(tree, leaves), f"curves: Kaplan–Meier survival of the training rows, by {plain(columns[-1])}"


def _shares(tree: Tree, leaves: list[int]) -> dict[int, Panel]:
    colours = ClassView(tree).colours.tolist()
    room = 1 / len(colours)
    panels = {}
    for leaf in leaves:
        shares = enumerate(tree.probabilities[leaf].tolist())
        bars = [((place + 0.15) * room, (place + 0.85) * room, 0.0, share, colours[place]) for place, share in shares]
        panels[leaf] = Panel(bars, up=SHARES)
    return panels


def _curves(tree: Tree, leaves: list[int]) -> dict[int, Panel]:
    tables = tree.require_lifetables()
    last = float(tables.time.max()) or 1.0
    across = [(time / last, format_round(time)) for time in round_times(last)[[0, -1]]]
    panels = {}
    for leaf in leaves:
        times, survival = step_line(tables, leaf)
        corners = zip(np.repeat(times / last, 2)[1:].tolist(), np.repeat(survival, 2)[:-1].tolist(), strict=True)
        panels[leaf] = Panel(lines=[(list(corners), PALETTE[0])], up=SHARES, across=across)
    return panels


def _boxes(tree: Tree, leaves: list[int], data: Any) -> dict[int, Panel]:
    if data is None:
        remedy = either("Give rows to draw them from, as data=rows", "Use --plot tree")
        raise InputError(f"A model keeps no quantiles of a numeric target. {remedy}.")
    reached = tree.apply(data)
    values = tree.require_sums()[0].task.read(Table(data), np.ones(len(reached))).values
    own = {leaf: values[(reached == leaf) & ~np.isnan(values)] for leaf in leaves}
    quantiles = {leaf: np.quantile(rows, BOX_QUANTILES) for leaf, rows in own.items() if len(rows)}
    if not quantiles:
        raise InputError("None of these rows has a target, so there is nothing to draw. Give rows that have one.")
    least = min(each[0] for each in quantiles.values())
    ticks = MaxNLocator(2).tick_values(least, max(each[-1] for each in quantiles.values()))
    start, span = float(ticks[0]), float(ticks[-1] - ticks[0])
    across = [(0.0, format_round(start)), (1.0, format_round(start + span))]
    panels = {leaf: Panel(across=across) for leaf in leaves}
    for leaf, each in quantiles.items():
        low, first, median, third, high = ((each - start) / span).tolist()
        lines = [[(low, 0.5), (first, 0.5)], [(third, 0.5), (high, 0.5)], [(median, 0.25), (median, 0.75)]]
        panels[leaf] = Panel([(first, third, 0.25, 0.75, PALETTE[4])], [(line, INK) for line in lines], across=across)
    return panels
