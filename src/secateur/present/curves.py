"""Kaplan-Meier curves made small enough to draw, with their medians, censoring marks and numbers at risk."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from secateur.formatting import format_number, format_round, whole
from secateur.kernels.jit import Floats, Ints
from secateur.tasks.lifetables import Lifetables

POINTS = 50
LEFT, TOP, WIDTH, HEIGHT = 62, 8, 200, 100  # of the plotting area of a page's small chart, as curves.html draws it
HALF_SLACK = 1e-9


def kept_steps(survival: Floats, points: int) -> Ints:
    """About so many of a curve's steps, spread over its fall. Those that fix the median are always among them."""
    if len(survival) <= points:
        return np.arange(len(survival))
    levels = [*np.linspace(1, survival[-1], points)[1:], 0.5 + HALF_SLACK, 0.5 - HALF_SLACK]
    places = np.searchsorted(-survival, -np.array(levels))
    return np.unique([*places[places < len(survival)], len(survival) - 1])


def step_line(tables: Lifetables, leaf: int, points: int = POINTS) -> tuple[Floats, Floats]:
    """The times and heights of a leaf's thinned curve, from its start."""
    times, survival = tables.curve(leaf)
    kept = kept_steps(survival, points)
    return np.append(0.0, times[kept]), np.append(1.0, survival[kept])


def round_times(last: float, most: int = 4) -> Floats:
    """A few round times from 0 to at most `last`."""
    times = np.asarray(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(0, last or 1), np.float64)
    return times[(times >= 0) & (times <= last)]


@dataclass(frozen=True)
class SmallCurve:
    """One leaf's chart, in the units of its SVG."""

    line: str
    marks: str
    median: str
    median_at: str  # empty if it was not reached
    at_risk: list[str]


class CurveScale:
    """The axes that all of a page's small charts share, from the tables of the root alone."""

    def __init__(self, root: Lifetables) -> None:
        self.last = float(root.time.max()) or 1.0
        self.times = round_times(self.last)
        self.ticks = [(self._across(time), format_round(time)) for time in self.times]
        self.overall = self.curve(root, 0).line

    def _across(self, time: float) -> str:
        return f"{LEFT + WIDTH * time / self.last:.1f}"

    def curve(self, tables: Lifetables, leaf: int) -> SmallCurve:
        """A leaf's chart."""
        times, survival = step_line(tables, leaf)
        downs = TOP + HEIGHT * (1 - survival)
        steps = "".join(f"H{self._across(time)}V{down:.1f}" for time, down in zip(times, downs, strict=True))
        own = tables.leaf == leaf
        censored = tables.time[own & (tables.leaving > tables.events)]
        # Marks that are closer than their own width would only make the line thicker.
        censored = censored[np.unique(np.round(POINTS * censored / self.last), return_index=True)[1]]
        heights = downs[np.searchsorted(times, censored, "right") - 1]
        marks = "".join(f"M{self._across(time)} {down - 3:.0f}v6" for time, down in zip(censored, heights, strict=True))
        at_risk = [whole(tables.leaving[own & (tables.time >= time)].sum()) for time in self.times]
        median = tables.median(leaf)
        if np.isnan(median):
            return SmallCurve(f"M{LEFT} {TOP}{steps}", marks, "not reached", "", at_risk)
        return SmallCurve(f"M{LEFT} {TOP}{steps}", marks, format_number(median, 3), self._across(median), at_risk)
