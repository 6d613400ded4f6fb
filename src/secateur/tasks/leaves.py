"""The rows behind each leaf's observed value, and how many independent observations they are worth."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from secateur.inference.arrays import Interval
from secateur.inference.intervals import clopper_pearson_interval, kl_interval
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.sums import WEIGHT

# The columns of a node's variance. UNITS is Kish's effective number of groups, or of rows if there are no groups.
# WORTH is the observations that a unit of weight would be worth if rows were independent. From VARIANCE on is the
# variance of the mean or, given more than two classes, of each class's share.
UNITS, WORTH, VARIANCE = range(3)
FEWEST_UNITS = 2 - 1e-9


@dataclass(frozen=True)
class LeafRows:
    """One entry a leaf: of its held-out rows where their sums were kept, and otherwise of its training rows."""

    leaves: Ints
    held: Flags
    sums: Floats
    totals: Floats  # the root's sums of the same rows
    variance: Floats  # NaN but for WORTH where rows are independent, and throughout where their worth is not known
    spread: Floats  # see tasks/evidence.py; zeros where it was not measured
    log_tail: Floats  # of the chance left on each side of an interval
    searched: Flags  # the interval must hold although these rows picked the leaf

    @property
    def tail(self) -> Floats:
        """The chance left on each side of an interval."""
        return np.exp(self.log_tail)

    def share_interval(self, hits: Floats, misses: Floats) -> Interval:
        """The interval for a share of independent observations."""
        ends = np.array(clopper_pearson_interval(hits, hits + misses, self.tail))
        if self.searched.any():
            ends = np.where(self.searched, kl_interval(hits, hits + misses, self.log_tail), ends)
        lower, upper = np.where(np.isnan(hits), np.nan, ends)
        return lower, upper

    @property
    def worth(self) -> Floats:
        """The observations that a unit of weight is worth, before any `widening`."""
        return self.variance[:, WORTH]

    @property
    def is_robust(self) -> Flags:
        """Which leaves have a sandwich variance."""
        return ~np.isnan(self.variance[:, UNITS])

    def widening(self, assumed: Floats, events: Floats | float = np.inf, column: Ints | int = 0) -> Floats:
        """The factor, at least 1, on the variance that an interval for independent rows has `assumed`.

        It is the design effect, times the price of estimating that from few groups; NaN under two groups. A few
        `events` cannot show how they cluster, so one more is counted as if each group's rows were all alike.
        """
        units = np.where(self.variance[:, UNITS] >= FEWEST_UNITS, self.variance[:, UNITS], np.nan)
        rows = np.maximum(self.sums[:, WEIGHT] * self.worth, units)
        sandwich = self.variance[np.arange(len(units)), VARIANCE + column] * units / (units - 1)
        effect = np.maximum(sandwich / np.where(assumed > 0, assumed, np.inf), 1)
        effect += np.maximum(rows / units - effect, 0) / (1 + events / effect)
        price = (special.stdtrit(units - 1, self.tail) / special.stdtrit(rows - 1, self.tail)) ** 2
        return np.where(self.is_robust, effect * price, 1.0)
