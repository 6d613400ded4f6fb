"""Pictures of drift, and of a tree's loss over time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from secateur.errors import InputError, option
from secateur.evaluated import Evaluation
from secateur.formatting import format_decimals, plain
from secateur.monitoring.drift import MATERIAL_PSI
from secateur.present.canvas import INK, MUTED, RULE, EvenDecimals, axes_or_new, literal
from secateur.present.monitoring import drift_verdicts
from secateur.present.view import PALETTE
from secateur.present.wording import shorten, upper_first

COLUMNS_DRAWN = 14
PERIODS_NAMED = 6


def plot_drift(result: Evaluation, ax: Axes | None = None) -> Axes:
    """A bar for the PSI of the leaves and of the columns that moved most, coloured where it is a finding.

    Args:
        result: What `evaluate` gave for new rows.
        ax: The Matplotlib axes to draw on. By default a new figure is made.
    """
    drift = getattr(result, "drift", None)
    if drift is None:
        raise InputError("Drift is drawn from an evaluation on new rows. Evaluate the model on some first.")
    ax = axes_or_new(ax)
    psi = np.array([shift.psi for shift in drift.shifts])
    known = [place for place in np.argsort(-psi, kind="stable") if place and np.isfinite(psi[place])]
    places = [0, *known[:COLUMNS_DRAWN]]
    verdicts = drift_verdicts(drift)
    names = ["Leaves", *drift.names[1:]]
    colours = [PALETTE[1] if drift.drifted[place] else RULE for place in places]
    bars = ax.barh(range(len(places)), psi[places], height=0.6, color=colours)
    ax.bar_label(bars, [f"{format_decimals(psi[x], 2)}, {verdicts[x]}" for x in places], padding=4, color=INK)
    ax.axvline(MATERIAL_PSI, color=MUTED, linestyle=":", zorder=0)
    ax.set_yticks(range(len(places)), [shorten(plain(names[place]), 30) for place in places], **literal())
    ax.set_ylim(len(places) - 0.4, -0.6)
    ax.set_xlim(0, 1.45 * max(psi[places].max(), MATERIAL_PSI))
    ax.set_xlabel(f"Population stability index (material from {MATERIAL_PSI})")
    ax.set_title("Drift since training")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_periods(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Each period's loss, the loss so far and its bound, the limit, and where the alarm was raised.

    Args:
        result: What `evaluate` gave when a `period` was named.
        ax: The Matplotlib axes to draw on. By default a new figure is made.
    """
    periods = getattr(result, "record", None)
    if periods is None:
        raise InputError(f"There are no periods to draw. Evaluate the model with {option('period')}.")
    ax = axes_or_new(ax)
    table = periods.table
    times = np.arange(len(table))
    ax.plot(times, table["loss"], "o", color=PALETTE[0], markersize=4, label="In the period")
    ax.plot(times, table["running_loss"], color=PALETTE[0], label="So far")
    if table["bound"].notna().any():
        ax.plot(times, table["bound"], color=PALETTE[0], linestyle="--", label="Bound on the risk so far")
    if periods.limit is not None:
        ax.axhline(periods.limit, color=MUTED, linestyle=":", label="Limit")
    if table["alarm"].any():
        ax.axvline(table["alarm"].argmax(), color=PALETTE[1], label="Alarm")
    ticks = [int(x) for x in MaxNLocator(PERIODS_NAMED, integer=True).tick_values(0, len(table)) if x < len(table)]
    ax.set_xticks(ticks, [shorten(plain(table.index[tick]), 10) for tick in ticks], **literal())
    ax.yaxis.set_major_formatter(EvenDecimals())
    ax.set_ylabel(upper_first(periods.loss_name), **literal())
    ax.set_title("Period by period")
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
