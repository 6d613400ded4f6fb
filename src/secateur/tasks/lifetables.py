"""Kaplan-Meier curves for the leaves of a survival tree."""

from dataclasses import dataclass

import numpy as np

from secateur.data.frozen import Frozen, freeze
from secateur.data.saved import require
from secateur.kernels.jit import Floats, Ints


@dataclass(frozen=True, eq=False)
class Lifetables(Frozen):
    """For each leaf and each time, the weight of its events and of all its rows that were last at risk then."""

    leaf: Ints
    time: Floats
    events: Floats
    leaving: Floats

    @staticmethod
    def pooled(leaf: Ints, time: Floats, events: Floats, leaving: Floats) -> "Lifetables":
        """The tables of these rows, without their censoring times.

        A curve asks only who was at risk at each event. So a censored row is put at the last event that it outlived,
        in any leaf since pruning may join them, or at time 0.
        """
        event_times = np.append(0.0, np.unique(time[events > 0]))
        last_at_risk = event_times[np.searchsorted(event_times, time, side="right") - 1]
        return Lifetables._summed(leaf, last_at_risk, events, leaving)

    @staticmethod
    def _summed(leaf: Ints, time: Floats, events: Floats, leaving: Floats) -> "Lifetables":
        """Sort entries by leaf and time, and add up those that share both."""
        order = np.argsort(time)
        order = order[np.argsort(leaf[order].astype(np.uint16 if leaf.max() < 1 << 16 else np.int64), kind="stable")]
        leaf, time = leaf[order], time[order]
        starts = np.flatnonzero(np.append(True, (np.diff(leaf) != 0) | (np.diff(time) != 0)))
        events, leaving = (np.add.reduceat(weights[order], starts) for weights in (events, leaving))
        return Lifetables(*map(freeze, (leaf[starts], time[starts], events, leaving)))

    def moved(self, new_leaf: Ints) -> "Lifetables":
        """The tables of a pruned tree, given the leaf that each old node's rows now reach."""
        return Lifetables._summed(new_leaf[self.leaf], self.time, self.events, self.leaving)

    def check(self, leaves: Ints) -> None:
        """Refuse tables from outside that are not those of these leaves."""
        require([x.shape == (len(self.leaf),) for x in vars(self).values()], "its survival tables differ in length")
        require(np.array_equal(np.unique(self.leaf), leaves), "its survival tables miss a leaf")
        require(np.diff(self.leaf) >= 0, "its survival tables are out of order")
        sound = (self.events >= 0) & (self.events <= self.leaving) & (self.leaving > 0)
        require(sound & np.isfinite(self.time + self.leaving), "its survival tables hold impossible numbers")

    def curve(self, leaf: int) -> tuple[Floats, Floats]:
        """The times at which rows left a leaf, and the estimated survival from each one on."""
        own = slice(*np.searchsorted(self.leaf, np.array([leaf, leaf + 1], self.leaf.dtype)))
        at_risk = self.leaving[own][::-1].cumsum()[::-1]
        return self.time[own], np.cumprod(1 - self.events[own] / at_risk)

    def survival(self, leaf: int, times: Floats) -> Floats:
        """The chance of outliving each of `times`. Past the last one observed, the curve stays level."""
        steps, survival = self.curve(leaf)
        return np.append(1.0, survival)[np.searchsorted(steps, times, side="right")]

    def median(self, leaf: int) -> float:
        """Where the curve reaches one half, or the middle of a stretch at one half; NaN if it never does."""
        steps, survival = self.curve(leaf)
        reached, passed = steps[survival <= 0.5 + 1e-9], steps[survival < 0.5 - 1e-9]
        if not len(reached):
            return np.nan
        return float(reached[0] + passed[0]) / 2 if len(passed) else float(reached[0])
