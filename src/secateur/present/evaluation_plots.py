"""Pictures of an evaluation: how well a tree ranks new rows, and whether its figures hold on them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from secateur.checks import check_whole
from secateur.errors import InputError
from secateur.evaluated import Evaluation
from secateur.formatting import format_confidence, format_decimals, plain, significant, whole
from secateur.present.canvas import INK, RULE, EvenDecimals, axes_or_new, finish, literal, wrap
from secateur.present.evaluation import quantity
from secateur.present.view import LINE_COLOURS, PALETTE
from secateur.present.wording import shorten

MARKED_POINTS, MAX_LEAVES = 30, 20
CHANCE: dict[str, Any] = {"color": RULE, "linestyle": "--", "linewidth": 1, "zorder": 1}


def _table(result: Evaluation, name: str) -> pd.DataFrame:
    if not isinstance(result, Evaluation):
        raise InputError(f"Expected an Evaluation, not {type(result).__name__}. Make one with sc.evaluate.")
    return result.table(name)


def _metric(result: Evaluation, name: str, label: str) -> str:
    """A metric for a legend, or just "Tree" if the rows do not define it."""
    if name not in result.metrics.index:
        return "Tree"
    return f"Tree, {label} {format_decimals(result.metrics.loc[name, 'value'], 3)}"


def _share_curve(ax: Axes, across: pd.Series, up: pd.Series, name: str) -> None:
    """A curve across the unit square, beside the diagonal that a tree with no split would have."""
    marker = "o" if len(up) <= MARKED_POINTS else ""
    ax.plot(across, up, color=PALETTE[0], marker=marker, markersize=3.5, label=name)
    ax.plot([0, 1], [0, 1], label="No split", **CHANCE)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _mass_name(result: Evaluation) -> str:
    return "exposure" if result.tree.require_sums()[0].task.exposure_column else "rows"


def _format_figures(result: Evaluation, *axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        is_share = "class" in result.totals
        axis.set_major_formatter((lambda share, _: f"{significant(100 * share)}%") if is_share else EvenDecimals())


def _named(opening: str, result: Evaluation) -> str:
    return "\n".join(wrap(f"{opening} {quantity(result)}".strip(), 34, 2))


def plot_roc(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw sensitivity against the false-positive rate at each cut on the leaves' probabilities; return the axes.

    Args:
        result: An `Evaluation`, from `evaluate` or a hold-out fit.
        ax: The Matplotlib axes to draw on; by default those of a new figure.

    Example:
        sc.plot_roc(sc.evaluate(fit, new_rows))
    """
    roc = _table(result, "roc")
    ax = axes_or_new(ax)
    _share_curve(ax, roc["false_positive_rate"], roc["sensitivity"], _metric(result, "auc", "AUC"))
    return finish(ax, "false-positive rate", "sensitivity", 2)


def plot_lorenz(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw the share of the outcome that falls in each share of the rows, lowest prediction first; return the axes.

    Args:
        result: An `Evaluation`, from `evaluate` or a hold-out fit.
        ax: The Matplotlib axes to draw on; by default those of a new figure.
    """
    lorenz = _table(result, "lorenz")
    ax = axes_or_new(ax)
    # For classes the Gini is twice the AUC less one, which is not this curve's area.
    name = "Tree" if "class" in result.totals else _metric(result, "gini", "Gini")
    _share_curve(ax, lorenz["share"], lorenz["observed"], name)
    return finish(ax, f"share of {_mass_name(result)}, lowest prediction first", "share of all that was observed", 2)


def plot_lift(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw how many times the overall figure was observed in the top tenth, fifth and so on; return the axes.

    Args:
        result: An `Evaluation`, from `evaluate` or a hold-out fit.
        ax: The Matplotlib axes to draw on; by default those of a new figure.
    """
    lift = _table(result, "lift")
    ax = axes_or_new(ax)
    ax.plot(lift["share"], lift["lift"], "o-", color=PALETTE[0], markersize=3.5, label="Tree")
    ax.axhline(1, label="No split", **CHANCE)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return finish(ax, f"share of {_mass_name(result)}, highest prediction first", "cumulative lift", 2)


def plot_calibration(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw observed against expected in up to ten bands of leaves, and return the axes.

    A point's area follows its band's size. With several classes, each of the commonest seven has its own points.

    Args:
        result: An `Evaluation`, from `evaluate` or a hold-out fit.
        ax: The Matplotlib axes to draw on; by default those of a new figure.
    """
    table = _table(result, "calibration")
    ax = axes_or_new(ax)
    series = {"Bands of leaves": table}
    if len(result.totals) > 1:
        commonest = result.totals.nlargest(len(LINE_COLOURS), "expected")["class"]
        series = {label: table[table["class"] == label] for label in commonest}
    handles = [
        ax.scatter(bands["expected"], bands["observed"], 12 + 120 * bands["share"], colour, marker=marker)
        for bands, colour, marker in zip(series.values(), LINE_COLOURS, "os^Dv<>", strict=False)
    ]
    figures = table[["expected", "observed"]].to_numpy()
    ends = [np.nanmin(figures), np.nanmax(figures)]
    equal = ax.plot(ends, ends, **CHANCE)
    _format_figures(result, ax.xaxis, ax.yaxis)
    finish(ax, _named("expected", result), _named("observed", result))
    names = [*(shorten(plain(label), 16) for label in series), "As expected"]
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "borderaxespad": 0}
    legend = ax.legend([*handles, *equal], [""] * len(names), frameon=False, fontsize="small", ncols=2, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **literal())
    return ax


def plot_actual_expected(result: Evaluation, ax: Axes | None = None, *, max_leaves: int = MAX_LEAVES) -> Axes:
    """Draw each leaf's expected figure beside what was observed, with its interval, and return the axes.

    Past `max_leaves`, the leaves with findings and the largest are drawn. With several classes, a leaf shows a class
    with a finding, or else its likeliest.

    Args:
        result: An `Evaluation`, from `evaluate` or a hold-out fit.
        ax: The Matplotlib axes to draw on; by default those of a new figure.
        max_leaves: The most leaves to draw.
    """
    check_whole("max_leaves", max_leaves, 1)
    _table(result, "calibration")
    ax = axes_or_new(ax)
    leaves = result.figures.dropna(subset="observed").assign(found=lambda table: table["finding"] != "")
    leaves = leaves.sort_values(["found", "rows", "expected"], ascending=False).drop_duplicates("node")
    shown = leaves.head(max_leaves).sort_values("expected", ignore_index=True)
    ax.plot(shown["expected"], shown.index, "|", color=INK, markersize=9, markeredgewidth=2, label="Expected", zorder=3)
    interval = f", {format_confidence(result.confidence)} interval" if shown["lower"].notna().any() else ""
    for found, rows in shown.groupby("found"):
        colour, marker, name = (PALETTE[5], "D", "Finding") if found else (PALETTE[0], "o", f"Actual{interval}")
        ax.hlines(rows.index, rows["lower"], rows["upper"], color=colour, linewidth=1)
        ax.plot(rows["observed"], rows.index, marker, color=colour, markersize=4, label=name)
    names = [f"node {node}" for node in shown["node"]]
    if len(result.totals) > 1:
        names = [f"{name}: {shorten(plain(label), 14)}" for name, label in zip(names, shown["class"], strict=True)]
    ax.set_yticks(shown.index, names, fontsize="small", **literal())
    ax.set_ylim(-0.7, len(shown) - 0.3)
    _format_figures(result, ax.xaxis)
    some = f"\n({len(shown)} of {whole(len(leaves))} leaves)" if len(shown) < len(leaves) else ""
    return finish(ax, _named("", result) + some, "", 3)
