"""The outcome shared by every task that predicts a mean or a rate. Each loss is a Tweedie deviance."""

from dataclasses import dataclass

import numpy as np

from secateur.data.encode import read_numbers, refuse_rows
from secateur.data.frozen import Frozen
from secateur.data.table import Table
from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.sums import DEVIANCE, MASS, MEAN, deviances, merge_means, tally_means
from secateur.tasks.base import LARGEST, Outcome, Response, SplitTarget, Task


def read_finite(table: Table, column: str, purpose: str, weights: Floats) -> Floats:
    """A column of finite numbers, NaN where it is empty or the row has no weight."""
    name = table.require(column, purpose)
    values = read_numbers(table, name, "Correct the value, or use classification if these are labels.")
    values = np.where(weights > 0, values, np.nan)
    rule = f"({purpose}) must be finite and under {LARGEST:g} in size"
    refuse_rows(table, name, values, np.abs(values) > LARGEST, rule, "Correct the value, or leave it empty.")
    return values


@dataclass(frozen=True, eq=False)
class MeanOutcome(Outcome, Frozen):
    """A row has a mass (weight times exposure) and a value (its target per unit of exposure)."""

    task: Task
    power: float = 0.0
    offset: float = 0.0  # a round number taken from every value, exactly, where they are large and close together
    prior_total: float = 0.0  # events of the gamma prior that shrinks a rate toward the root's
    span: float | None = None  # between the declared bounds of the target
    cap: float | None = None  # on one held-out row's loss
    knots: Floats | None = None  # times, and the cumulative hazard at each, that turn a time into an exposure
    hazards: Floats | None = None

    def exposure(self, response: Response) -> Floats | None:
        """Each row's exposure, or None where all are 1."""
        if self.knots is None or self.hazards is None or response.extent is None:
            return response.extent
        beyond = np.maximum(response.extent - self.knots[-1], 0) * self.hazards[-1] / self.knots[-1]
        hazard: Floats = np.interp(response.extent, self.knots, self.hazards) + beyond
        return hazard

    def split_target(self, response: Response) -> SplitTarget:
        exposure, masses, values = self.exposure(response), response.weights, response.values
        if exposure is not None:
            masses, values = masses * exposure, values / exposure
        # A leaf that predicts zero would have infinite loss on the first new row that is not.
        positive = self.power > 0 and self.prior_total == 0
        values = values - self.offset if self.offset else values
        return SplitTarget(masses, values, 1, self.power, positive, self.prior_total)

    def tally(self, node_of_row: Ints, n_nodes: int, response: Response, target: SplitTarget | None = None) -> Floats:
        target, sums = target or self.split_target(response), np.zeros((n_nodes, DEVIANCE + 1))
        first = np.zeros(n_nodes)
        tally_means(node_of_row, target.values, response.weights, target.masses, self.power, sums, first)
        return sums

    def merge(self, sums: Floats, more: Floats) -> Floats:
        merged = sums.copy()
        merge_means(more, read_only(np.arange(len(sums)), np.int32), merged, self.power)
        return merged

    def roll_up(self, parent: Ints, sums: Floats) -> Floats:
        merge_means(sums, read_only(parent, np.int32), sums, self.power)
        return sums

    def _fitted(self, sums: Floats) -> Floats:
        means, masses = sums[:, MEAN], sums[:, MASS]
        if self.prior_total == 0 or means[0] == 0:
            return means.copy()
        shrunk: Floats = (means * masses + self.prior_total) / (masses + self.prior_total / means[0])
        return shrunk

    def predictions(self, sums: Floats) -> Floats:
        return self._fitted(sums) + self.offset

    def risk(self, sums: Floats) -> Floats:
        shrinkage = np.zeros(len(sums))
        if self.prior_total:
            deviances(sums[:, MEAN].copy(), self._fitted(sums), self.power, shrinkage)
        return sums[:, DEVIANCE] + sums[:, MASS] * shrinkage

    def scoring(self, sums: Floats, leaves: Ints, response: Response) -> tuple[Scored, Floats]:
        values, exposure, ones = self.split_target(response).values, self.exposure(response), np.ones(len(leaves))
        factors, cap = ones if exposure is None else exposure, np.inf if self.cap is None else self.cap
        return Scored(leaves, values, factors, ones, np.empty((0, 0)), self.power, cap), self._fitted(sums)

    @property
    def risk_unit(self) -> str:
        names = {0.0: "squared error", 1.0: "Poisson deviance", 2.0: "gamma deviance"}
        return names.get(self.power, "Tweedie deviance")

    @property
    def loss_name(self) -> str:
        return f"mean {self.risk_unit}" + ("" if self.cap is None else f" capped at {self.cap:.4g} a row")

    @property
    def loss_bound(self) -> float | None:
        limits = [limit for limit in (self.cap, self.span and self.span**2) if limit is not None]
        return min(limits, default=None)


def declared_cap(cap: object) -> float | None:
    """The cap that the user gave as a number. One derived from training rows is set after growth."""
    return None if cap is None or cap == "auto" else float(cap)  # type: ignore[arg-type]
