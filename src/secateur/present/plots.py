"""Charts of a fit: loss along the path, the cost lines, importance and survival curves."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from secateur.checks import check_whole
from secateur.errors import InputError
from secateur.fitted import Fit
from secateur.formatting import (
    count_leaves,
    format_confidence,
    format_number,
    format_round,
    format_share,
    plain,
    significant,
    whole,
)
from secateur.kernels.jit import Floats, Ints
from secateur.measure.tree import Tree
from secateur.present.canvas import INK, MUTED, RULE, EvenDecimals, axes_or_new, figure_of, literal, wrap
from secateur.present.path_table import rows_to_show
from secateur.present.view import PALETTE, SMALLEST_RATIO, view_of
from secateur.present.wording import loss_name, risk_unit, role, shorten, upper_first
from secateur.pruning.path import PruningPath
from secateur.selection.choice import smallest_within

Model = Fit | PruningPath | Tree
MAX_POINTS, MARKED_POINTS, COST_LINES, CURVE_POINTS, MAX_COLUMNS = 400, 40, 7, 1000, 20
LINE_COLOURS = tuple(colour for colour in PALETTE if colour != "#F0E442")  # yellow is too faint for a thin line
LOG_RANGE = 30  # losses further apart than this would hide the minimum on a linear scale


def _finish(ax: Axes, across: str, up: str, legend_columns: int = 0) -> Axes:
    ax.set_xlabel(upper_first(across), **literal())
    ax.set_ylabel(upper_first(up), **literal())
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="y" if up else "x", color="#E6E9ED", linewidth=0.7)
    if legend_columns:
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "borderaxespad": 0}
        ax.legend(frameon=False, fontsize="small", ncols=legend_columns, **place)
    return ax


def plot_path(model: Model, ax: Axes | None = None, *, all_bounds: bool = True) -> Axes:
    """Draw training and held-out loss against the number of leaves, mark the tree, and return the axes.

    Held-out loss has standard errors. Cross-validation adds the 1-SE line, and a certificate its upper bounds, which
    hold together; `all_bounds=False` keeps only the tree's own. A long path is thinned to about 400 points.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        ax: The Matplotlib axes to draw on. By default a new figure is made.
        all_bounds: Whether to draw every subtree's upper bound, or only the chosen tree's.

    Example:
        sc.plot_path(fit).figure.savefig("path.png")
    """
    fit, ax = Fit.of(model), axes_or_new(ax)
    path, chosen, assessment = fit.path, fit.selection, fit.assessment
    least = [] if chosen is None else [smallest_within(chosen.heldout_loss)]
    steps = np.unique([*rows_to_show(path, fit.step, MAX_POINTS), *least])
    # The held-out curve joins the subtrees whose losses were not withheld.
    scored = steps if chosen is None else steps[~np.isnan(chosen.heldout_loss[steps])]
    sizes = path.n_leaves[steps]
    few = len(steps) <= MARKED_POINTS
    typed = path.maximal.rules is None
    training = (path.risks if typed else fit.train_loss)[steps].astype(np.float64)
    line: dict[str, Any] = {"markersize": 3.5, "linewidth": 1.4}
    ax.plot(sizes, training, "s--" if few else "--", color=MUTED, label="Risk" if typed else "Training", **line)
    if chosen is not None:
        loss, error = (np.where(np.isfinite(x), x, np.nan)[scored] for x in (chosen.heldout_loss, chosen.heldout_se))
        name = f"{'Cross-validated' if chosen.method == 'cv' else 'Held out'}, ± 1 SE"
        leaves = path.n_leaves[scored]
        ax.plot(leaves, loss, "o-" if few else "-", color=PALETTE[0], label=name, **line)
        if few:
            ax.errorbar(leaves, loss, error, fmt="none", ecolor=PALETTE[0], elinewidth=0.8, capsize=2, alpha=0.7)
        else:
            ax.fill_between(leaves, loss - error, loss + error, color=PALETTE[0], alpha=0.18, linewidth=0)
        if chosen.method == "cv":
            limit = chosen.heldout_loss[least[0]] + chosen.heldout_se[least[0]]
            ax.axhline(limit, color=PALETTE[2], linestyle=":", linewidth=1.4, label="Least loss + 1 SE")
    if assessment is not None:
        bounded = np.flatnonzero(~np.isnan(assessment.risk_bounds)) if all_bounds else np.array([assessment.step])
        bounded = bounded if len(bounded) <= 2 * MARKED_POINTS else np.intersect1d(bounded, [*steps, assessment.step])
        which = "bounds, all together" if len(bounded) > 1 else f"bound at {count_leaves(fit.tree.n_leaves)}"
        name = f"{format_confidence(assessment.confidence)} upper {which}"
        ax.plot(path.n_leaves[bounded], assessment.risk_bounds[bounded], "v", color=PALETTE[5], ms=4.5, label=name)
    name = f"{role(fit)}: {count_leaves(fit.tree.n_leaves)}"
    ax.axvline(fit.tree.n_leaves, color=INK, linewidth=1, zorder=1, label=name)
    _count_leaves_across(ax, max(int(sizes[0]), fit.tree.n_leaves))
    judged = training if chosen is None else loss
    low, high = np.fmin.reduce(judged), np.fmax.reduce(judged)  # NaN if the task cannot tell its training loss
    if not typed and 0 < LOG_RANGE * low < high:
        ax.set_yscale("log")
        ax.set_ylim(np.fmax(low / 5, training.min() / 1.2), 1.5 * np.fmax(high, training.max()))
        ax.yaxis.set_major_formatter(lambda tick, _: format_round(tick))
        ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        ax.yaxis.set_major_formatter(EvenDecimals())
    across = "leaves (log scale)" if ax.get_xscale() == "log" else "leaves"
    return _finish(ax, across, risk_unit(fit.tree) if typed else loss_name(fit), 2)


def _count_leaves_across(ax: Axes, most: int) -> None:
    if most > 25:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most <= 2000 else (1,)))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.set_xlim(0.5, most + 0.5)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda tick, _: format_round(tick))


def _steps_around(path: PruningPath, step: int) -> Ints:
    """A few subtrees from about three times one's size to a third of it, whose lines differ enough to be seen."""
    if len(path) <= COST_LINES:
        return np.arange(len(path))
    size, last = int(path.n_leaves[step]), len(path) - 1
    first = min(path.nearest(3 * size), max(step - 3, 0))
    final = min(max(path.nearest(size // 3), step + 3), last)
    if final - first < COST_LINES:
        return np.arange(first, final + 1)
    sizes = np.geomspace(path.n_leaves[first], path.n_leaves[final], COST_LINES - 1).round()
    steps: Ints = np.unique([step, *np.searchsorted(-path.n_leaves, -sizes)])
    return steps


def plot_costs(model: Model, ax: Axes | None = None) -> Axes:
    """Draw each subtree's cost, risk + alpha x leaves, against alpha, with the lower envelope; return the axes.

    Of a long path, a few subtrees around the tree get lines. The envelope is always that of the whole path.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Example:
        sc.plot_costs(sc.Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}))
    """
    fit, ax = Fit.of(model), axes_or_new(ax)
    path, own = fit.path, fit.path.nearest(fit.tree.n_leaves)
    alphas, risks, steps = path.alphas.astype(np.float64), path.risks.astype(np.float64), _steps_around(path, own)
    final = int(steps[-1])
    end = alphas[final + 1] if final + 1 < len(path) else 1.25 * alphas[final] or 1.0
    ends = np.array([0.0, end])
    for step, colour in zip(steps, LINE_COLOURS, strict=False):
        name = count_leaves(path.n_leaves[step])
        ax.plot(ends, risks[step] + ends * path.n_leaves[step], color=colour, linewidth=1.2, label=name, zorder=3)
    corners = np.unique([*steps, *(step for step in rows_to_show(path, own, MAX_POINTS) if step <= final)])
    across = np.append(alphas[corners], end)
    owners = np.append(corners, final)
    least = risks[owners] + across * path.n_leaves[owners]
    ax.plot(across, least, color=RULE, linewidth=6, alpha=0.45, solid_capstyle="butt", label="Least cost")
    if len(corners) <= MARKED_POINTS:
        ax.plot(across[1:-1], least[1:-1], "o", color=INK, markersize=3.5, zorder=4)
    if fit.step is not None:
        until = np.append(alphas, end)[own + 1]
        name = f"{role(fit)}: {count_leaves(fit.tree.n_leaves)}"
        ax.axvspan(alphas[own], until, facecolor="#FBEFC9", edgecolor="#EBD48A", zorder=0, label=name)
    rise = least[-1] - risks[steps[0]]
    ax.set(xlim=(0, end), ylim=(risks[steps[0]] - 0.08 * rise, least[-1] + 0.25 * rise))
    ax.yaxis.set_major_formatter(EvenDecimals())
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(EvenDecimals())
    shown = f"; lines for {len(steps)} of {whole(len(path))} subtrees" if len(steps) < len(path) else ""
    return _finish(ax, f"alpha ({risk_unit(fit.tree)} per leaf){shown}", "risk + alpha × leaves", 4)


def importance_inches(tree: Tree, max_columns: int = MAX_COLUMNS) -> tuple[float, float]:
    """The size of figure that gives each column's bar the same room."""
    return 6.0, 0.9 + 0.27 * min(len(tree.schema), max_columns)


def plot_importance(model: Model, ax: Axes | None = None, *, max_columns: int = MAX_COLUMNS) -> Axes:
    """Draw each column's share of the tree's total gain, largest first, and return the axes.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        ax: The Matplotlib axes to draw on. By default a new figure is made.
        max_columns: The most columns to draw.

    Example:
        sc.plot_importance(fit, max_columns=10)
    """
    check_whole("max_columns", max_columns, 1)
    tree = Fit.of(model).tree
    if tree.rules is None:
        raise InputError("This tree has risks but no splits, so its columns have no importance. Use a fitted tree.")
    gains, ax = tree.importance, axes_or_new(ax, importance_inches(tree, max_columns))
    shares = (gains / (gains.sum() or 1)).iloc[:max_columns]
    bars = ax.barh(range(len(shares)), shares, height=0.65, color=PALETTE[0])
    ax.bar_label(bars, [format_share(x) if x else "0" for x in shares], padding=3, fontsize="small", color=MUTED)
    ax.set_yticks(range(len(shares)), [shorten(plain(name), 40) for name in shares.index], **literal())
    ax.set(xlim=(0, 1.12 * max(shares, default=0) or 1), ylim=(max(len(shares), 1) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: f"{significant(100 * share)}%")
    shown = f" (the first {len(shares)} of {whole(len(gains))} columns)" if len(shares) < len(gains) else ""
    return _finish(ax, f"share of the total gain{shown}" if tree.n_nodes > 1 else "the tree has no splits", "")


def plot_survival(model: Model, ax: Axes | None = None, *, max_curves: int = 100) -> Axes:
    """Draw the Kaplan-Meier curve of each leaf's training rows, and return the axes.

    A few curves are named by their node and rule; more are coloured by relative hazard. Past `max_curves`, only
    the leaves with the most weight are drawn.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        ax: The Matplotlib axes to draw on. By default a new figure is made.
        max_curves: The most curves to draw.

    Example:
        sc.plot_survival(sc.fit(data, sc.Survival("months", "relapsed")))
    """
    check_whole("max_curves", max_curves, 1)
    tree = Fit.of(model).tree
    tables = tree.require_lifetables()
    ax, nodes = axes_or_new(ax), np.flatnonzero(tree.is_leaf)
    weights = np.bincount(tables.leaf, tables.leaving, tree.n_nodes)[nodes]
    leaves = nodes[np.argsort(-weights, kind="stable")[:max_curves]]
    leaves = leaves[np.argsort(tree.predictions[leaves], kind="stable")]
    hazards = tree.predictions[leaves]
    lines = draw_curves(ax, [(tree, int(leaf)) for leaf in leaves], CURVE_POINTS)
    if len(leaves) < len(nodes):
        ax.set_title(f"The {whole(len(leaves))} heaviest of {whole(len(nodes))} leaves", loc="right", fontsize="small")
    if len(leaves) > len(LINE_COLOURS):
        colour_by_hazard(ax, lines, hazards, hazards)
        return ax
    rules = tree.leaves().set_index("node")["rule"]
    shown = view_of(tree).figures(hazards)
    for line, leaf, hazard, colour in zip(lines, leaves, shown, LINE_COLOURS, strict=False):
        rule = wrap(rules[leaf], 38, min(21 // len(leaves) - 1, 6))
        line.set(color=colour, linewidth=1.6, label="\n".join([f"Node {leaf}: hazard × {hazard}", *rule]))
    legend = ax.legend(frameon=False, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.9)
    for text in legend.get_texts():
        text.set(**literal())
    return ax


def draw_curves(ax: Axes, leaves: list[tuple[Tree, int]], points: int) -> list[Line2D]:
    """Draw some leaves' curves, each through at most so many of its steps, spread evenly over its fall."""
    lines = []
    for tree, leaf in leaves:
        times, survival = tree.require_lifetables().curve(leaf)
        levels = survival if len(times) <= points else np.linspace(1, survival[-1], points)[1:]
        kept = np.unique([*np.searchsorted(-survival, -levels), len(times) - 1])
        lines += ax.plot([0, *times[kept]], [1, *survival[kept]], drawstyle="steps-post", linewidth=1.1)
    ax.set_xlim(left=0)
    ax.set_ylim(-0.01, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _finish(ax, "", "survival (Kaplan–Meier)")
    ax.set_xlabel(shorten(plain(leaves[0][0].require_sums()[0].task.columns[-1]), 60), **literal())
    return lines


def colour_by_hazard(ax: Axes, lines: list[Line2D], hazards: Floats, spanned: Floats) -> None:
    """Colour curves by their relative hazards, and add a scale that covers those `spanned`."""
    hazards, spanned = np.maximum(hazards, SMALLEST_RATIO), np.append(np.maximum(spanned, SMALLEST_RATIO), [0.5, 2])
    colours = ListedColormap(colormaps["viridis"](np.linspace(0, 0.9, 48)))
    scale = ScalarMappable(LogNorm(spanned.min(), spanned.max()), colours)
    for line, colour in zip(lines, scale.to_rgba(hazards), strict=True):
        line.set_color(tuple(colour))
    ticks, numbers = LogLocator(subs=(1, 2, 5)), FuncFormatter(lambda value, _: format_number(value))
    ends = "both" if hazards.min() < spanned.min() or hazards.max() > spanned.max() else "neither"
    bar = figure_of(ax).colorbar(scale, ax=ax, ticks=ticks, format=numbers, aspect=30, extend=ends)
    bar.set_label("Relative hazard")
    bar.minorticks_off()
