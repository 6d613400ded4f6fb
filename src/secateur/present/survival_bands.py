"""An evaluation's survival curves, as a clinical paper draws them: with bands, and numbers at risk below."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from secateur.evaluated import Evaluation
from secateur.formatting import format_confidence, format_number, format_round, plain, whole
from secateur.present.canvas import INK, axes_or_new, finish, literal
from secateur.present.curves import round_times
from secateur.present.view import LINE_COLOURS
from secateur.present.wording import shorten

TABLE_TOP, TABLE_LINE = 44, 12  # in points below the axes


def plot_survival_bands(result: Evaluation, ax: Axes | None = None, max_curves: int = len(LINE_COLOURS)) -> Axes:
    """Draw the curves of the leaves with the most rows, as many as have a colour of their own."""
    curves = result.survival
    ax = axes_or_new(ax)
    reached = result.leaves[result.leaves["node"].isin(curves["node"])]
    leaves = reached.nlargest(min(max_curves, len(LINE_COLOURS)), "rows").sort_values("node")
    times = round_times(float(curves["time"].max()), 6)
    _table_line(ax, 0, "At risk", {}, INK)
    for line, (leaf, colour) in enumerate(zip(leaves.itertuples(), LINE_COLOURS, strict=False), 1):
        curve = curves[curves["node"] == leaf.node]
        steps = np.append(0, curve["time"])
        median = "not reached" if np.isnan(leaf.median) else format_number(leaf.median, 3)
        name = f"Node {leaf.node}, median {median}: {shorten(plain(leaf.rule), 36)}"
        ax.plot(steps, np.append(1, curve["survival"]), drawstyle="steps-post", color=colour, label=name)
        band: dict[str, Any] = {"step": "post", "color": colour, "alpha": 0.14, "linewidth": 0}
        ax.fill_between(curve["time"], curve["lower"], curve["upper"], **band)
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], times)]
        _table_line(ax, line, f"Node {leaf.node}", dict(zip(times, map(whole, at_risk), strict=True)), colour)
    ax.set(xlim=(0, None), ylim=(-0.01, 1.02))
    ax.set_xticks(times, [*map(format_round, times)])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    banded = f", {format_confidence(result.confidence)} bands" if curves["lower"].notna().any() else ""
    finish(ax, "", f"survival{banded}", 1)
    some = f" (the {len(leaves)} largest of {whole(len(reached))} leaves)" if len(leaves) < len(reached) else ""
    ax.set_xlabel(shorten(plain(result.tree.require_sums()[0].task.columns[-1]), 40) + some, **literal())
    return ax


def _table_line(ax: Axes, line: int, name: str, cells: dict[float, str], colour: str) -> None:
    down = -TABLE_TOP - TABLE_LINE * line
    placed: dict[str, Any] = {"textcoords": "offset points", "fontsize": "small", "annotation_clip": False}
    ax.annotate(name, (0, 0), (-20, down), xycoords="axes fraction", ha="right", color=colour, weight="bold", **placed)
    for time, text in cells.items():
        ax.annotate(text, (time, 0), (0, down), xycoords=("data", "axes fraction"), ha="center", **placed)
