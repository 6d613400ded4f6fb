"""Intervals and tests for the share of a class."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from secateur.inference.split_tests import fisher_log_p
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.sums import FIRST_CLASS, WEIGHT
from secateur.tasks.base import Outcome
from secateur.tasks.evidence import Evidence, Splits, Witnesses, sandwich_log_p
from secateur.tasks.leaves import UNITS, VARIANCE, WORTH, LeafRows


@dataclass(frozen=True)
class ShareEvidence(Evidence):
    """Clopper-Pearson and Fisher on held-out rows; Chernoff and Fisher on the rows that grew the tree."""

    outcome: Outcome

    is_bounded = True

    def _log_choices(self, searched: bool) -> float:
        """The price of letting the same rows pick one of many classes. Of two, either share gives the other."""
        count = len(self.outcome.classes)
        return float(np.log(count)) if searched and count > 2 else 0.0

    def intervals(self, training: Floats, rows: LeafRows, counted: bool) -> dict[str, Any]:
        log_tail = rows.log_tail - self._log_choices(not rows.held.any())
        columns = self.outcome.leaf_columns(training, replace(rows, log_tail=log_tail))
        return {
            "lower": columns["lower"],
            "upper": columns["upper"],
            "method": np.where(rows.searched, "Chernoff", "binomial"),
            # Priors rescale a share by the classes' totals, which are taken as known.
            "exact": counted and not self.outcome.task.has_priors,
        }

    def confirm(self, training: Floats, seen: Witnesses, splits: Splits) -> tuple[str | None, Flags]:
        passed = np.zeros(len(splits.nodes), bool)
        if seen.searched and not seen.counted:
            return None, passed
        place, left_is_high = self._contrasts(training, splits)
        nodes = np.stack([*splits.sides(left_is_high), splits.nodes])
        weights = seen.sums[nodes, WEIGHT]
        hits = seen.sums[nodes, FIRST_CLASS + place]
        shares = hits / weights
        difference = shares[0] - shares[1]
        log_levels = splits.log_levels - self._log_choices(seen.searched)
        if seen.counted:
            tried = splits.worth_testing(difference, shares[2] * (1 - shares[2]) * (1 / weights[0] + 1 / weights[1]))
            log_p = fisher_log_p(hits[0, tried], weights[0, tried], hits[1, tried], weights[1, tried])
            passed[tried] = log_p <= log_levels[tried]
            return "fisher", passed

        # As in the intervals, rows never count for more than they would if they were independent.
        observations = weights * seen.variance[nodes, WORTH]
        figure = place if len(self.outcome.classes) > 2 else 0
        variances = np.fmax(seen.variance[nodes, VARIANCE + figure], shares * (1 - shares) / observations)
        units = np.fmin(seen.variance[nodes, UNITS], observations)
        return "means", sandwich_log_p(difference, weights, variances, units) <= log_levels

    def _contrasts(self, training: Floats, splits: Splits) -> tuple[Ints, Flags]:
        """For each split, the class whose share differs most in the training rows, and whether it is higher left."""
        gaps = np.zeros(len(splits.nodes))
        places = np.full(len(gaps), len(self.outcome.classes) - 1)
        most = np.full(len(gaps), -1.0)
        nodes = np.stack([splits.left, splits.right, splits.nodes])
        weights = training[nodes, WEIGHT]
        # A class at a time, since all at once would take several times the tree's own memory.
        for place in range(len(self.outcome.classes))[0 if len(self.outcome.classes) > 2 else -1 :]:
            left, right, both = training[:, FIRST_CLASS + place].take(nodes) / weights
            variance = both * (1 - both)
            contrast = (left - right) ** 2 / np.where(variance > 0, variance, np.inf)
            is_ahead = contrast > most
            places[is_ahead] = place
            gaps = np.where(is_ahead, left - right, gaps)
            most = np.maximum(most, contrast)
        return places, gaps > 0
