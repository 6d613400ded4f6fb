"""Intervals and tests for a mean, a rate or an amount."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.inference.approximate import ENOUGH_UNITS, RatioSums, ratio_interval
from secateur.inference.arrays import Interval
from secateur.inference.intervals import bounded_mean_interval, kl_interval
from secateur.kernels.jit import Flags, Floats
from secateur.kernels.sums import DEVIANCE, MASS, MEAN, ROWS, WEIGHT
from secateur.tasks.evidence import (
    CUBES,
    EFFECTIVE_UNITS,
    NONZERO,
    SQUARES,
    Evidence,
    Splits,
    Witnesses,
    sandwich_log_p,
)
from secateur.tasks.leaves import LeafRows

SANDWICH = "skew-adjusted sandwich"


@dataclass(frozen=True)
class MeanEvidence(Evidence):
    """Exact intervals between declared bounds, and otherwise approximate ones that allow for a heavy tail."""

    offset: float
    bounds: tuple[float, float] | None
    nonnegative: bool
    counts_events: bool = False

    def centre(self, sums: Floats) -> float:
        return float(sums[0, MEAN])

    @property
    def is_bounded(self) -> bool:
        return self.bounds is not None

    def intervals(self, training: Floats, rows: LeafRows, counted: bool) -> dict[str, Any]:
        if self.bounds is not None and counted:
            lower, upper = self._bounded(rows, *self.bounds)
            method = np.where(rows.searched, "Chernoff", "bounded mean")
            return {"lower": lower, "upper": upper, "method": method, "exact": True}
        lower, upper = self.sandwich(rows, counted)
        if self.bounds is not None:
            lower, upper = np.clip([lower, upper], *self.bounds)
        return {"lower": lower, "upper": upper, "method": SANDWICH, "exact": False}

    def _bounded(self, rows: LeafRows, low: float, high: float) -> Interval:
        span = high - low
        count = rows.sums[:, WEIGHT]
        mean = np.clip((rows.sums[:, MEAN] + self.offset - low) / span, 0, 1)
        searched = kl_interval(mean * count, count, rows.log_tail)
        fresh = bounded_mean_interval(mean, rows.sums[:, DEVIANCE] / span**2, count, rows.log_tail)
        lower, upper = low + span * np.where(rows.searched, searched, fresh)
        return lower, upper

    def sandwich(self, rows: LeafRows, counted: bool = False) -> Interval:
        """The approximate interval. It is NaN for a leaf that has no spread."""
        ends = np.full((2, len(rows.leaves)), np.nan)
        # Small leaves lean on the others. Where there are too many, the smallest go without.
        units = rows.spread[:, EFFECTIVE_UNITS]
        largest_first = np.argsort(-units, kind="stable")
        known = units > 0
        known[largest_first] &= (units[largest_first] - ENOUGH_UNITS).cumsum() >= 0
        if known.any():
            sums = rows.sums[known]
            spread = rows.spread[known]
            total = sums[:, MASS] * sums[:, MEAN]
            leaves = RatioSums(total, sums[:, MASS], *spread[:, [EFFECTIVE_UNITS, SQUARES, CUBES, NONZERO]].T)
            event = 1.0 if counted else sums[:, WEIGHT].sum() / sums[:, ROWS].sum()
            ends[:, known] = ratio_interval(
                leaves, rows.tail[known], nonnegative=self.nonnegative, event_size=event * self.counts_events
            )
        return ends[0] + self.offset, ends[1] + self.offset

    def confirm(self, training: Floats, seen: Witnesses, splits: Splits) -> tuple[str | None, Flags]:
        passed = np.zeros(len(splits.nodes), bool)
        ranks = seen.rank_test if seen.counted else None
        if seen.spread is None or (seen.searched and ranks is None):
            return None, passed
        nodes = np.stack([*splits.sides(training[splits.left, MEAN] > training[splits.right, MEAN]), splits.nodes])
        masses = seen.sums[nodes, MASS]
        variances = seen.spread[nodes, SQUARES] / masses / masses
        difference = seen.sums[nodes[0], MEAN] - seen.sums[nodes[1], MEAN]
        tried = splits.worth_testing(difference, variances[0] + variances[1])
        if ranks is not None:
            tried |= splits.nodes == 0  # the choice of size may turn on it, and outliers can hide it from the means
            passed[tried] = ranks(nodes[0, tried], nodes[1, tried]) <= splits.log_levels[tried]
            return "ranks", passed
        units = seen.spread[nodes[:, tried], EFFECTIVE_UNITS]
        log_p = sandwich_log_p(difference[tried], masses[:, tried], variances[:, tried], units)
        passed[tried] = log_p <= splits.log_levels[tried]
        return "means", passed
