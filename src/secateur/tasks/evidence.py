"""What a task supplies so that its leaves get intervals that hold together, and its splits get tests.

docs/proofs.md has the proofs. How the chance of failure is shared among nodes is decided in selection/claims.py.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur.inference.split_tests import means_log_p
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.tasks.leaves import LeafRows

# The columns of a node's spread. A residual is a unit's total less what the node's own mean gives its mass.
EFFECTIVE_UNITS, SQUARES, CUBES, NONZERO = range(4)
N_SPREAD = 4
TESTS = ("fisher", "ranks", "means")  # the last is approximate


class Splits(NamedTuple):
    """Some splits: their nodes, their children, and the log of the p at which each is confirmed."""

    nodes: Ints
    left: Ints
    right: Ints
    log_levels: Floats

    def sides(self, left_is_high: Flags) -> tuple[Ints, Ints]:
        """The high children and the low ones."""
        return np.where(left_is_high, self.left, self.right), np.where(left_is_high, self.right, self.left)

    def worth_testing(self, difference: Floats, variance: Floats) -> Flags:
        """Where a difference has half the standard errors that it needs. To skip the others only confirms fewer."""
        return (difference > 0) & (difference**2 >= -self.log_levels / 2 * variance)


class Witnesses(NamedTuple):
    """The rows on which splits are tested."""

    sums: Floats
    variance: Floats  # as in `LeafRows`, for every node
    spread: Floats | None
    counted: bool  # each unit of weight is one independent observation
    searched: bool  # they grew the tree, so only a test that is exact far into its tail will do
    rank_test: Callable[[Ints, Ints], Floats] | None  # the log p of high and low nodes, where rows can be ranked


class Evidence(ABC):
    """A task's simultaneous intervals and its tests of splits."""

    def centre(self, sums: Floats) -> float | None:
        """A value near the rows' mean if they need a spread, which is summed about it; otherwise None."""
        return None

    @property
    @abstractmethod
    def is_bounded(self) -> bool:
        """Whether a leaf can have an interval from the very rows that grew it."""

    @abstractmethod
    def intervals(self, training: Floats, rows: LeafRows, counted: bool) -> dict[str, Any]:
        """The columns lower, upper, method and exact, at each leaf's own `rows.log_tail`."""

    @abstractmethod
    def confirm(self, training: Floats, seen: Witnesses, splits: Splits) -> tuple[str | None, Flags]:
        """The test, one of TESTS or None if none is valid, and the splits that pass. `training` says what to test."""


def sandwich_log_p(difference: Floats, masses: Floats, variances: Floats, units: Floats) -> Floats:
    """The approximate test of a `difference` in means. The other arrays have a row each for high, low and parent.

    Groups that span both sides may pull them apart, as when one member's gain is another's loss. The parent's
    residuals then add up to less than its children's, and the shortfall is added to the variance of the difference.
    """
    squares = variances * masses**2
    shortfall = np.maximum(squares[0] + squares[1] - squares[2], 0) / (masses[0] * masses[1])
    independent = variances[0] + variances[1]
    widening = 1 + shortfall / np.where(independent > 0, independent, np.inf)
    return means_log_p(difference, variances[0] * widening, units[0], variances[1] * widening, units[1])
