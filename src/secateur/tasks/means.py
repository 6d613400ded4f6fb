"""What every task that predicts a mean or a rate shares. Each loss is a Tweedie deviance."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from secateur.checks import is_number
from secateur.data.encode import read_numbers, refuse_rows
from secateur.data.frozen import Frozen
from secateur.data.saved import Saved, require
from secateur.data.table import Table
from secateur.deferred import deferred
from secateur.errors import InputError, option
from secateur.kernels.deviance import deviance
from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Floats, Ints, interpreted, read_only
from secateur.kernels.sums import DEVIANCE, MASS, MEAN, WEIGHT, deviances, merge_means, tally_means
from secateur.tasks.base import LARGEST, Calibration, LossCap, Outcome, Response, SplitTarget, Task, too_little
from secateur.tasks.intervals import freedom, t_interval
from secateur.tasks.judgement import Judgement, Samples
from secateur.tasks.leaves import LeafRows
from secateur.tasks.mean_evidence import MeanEvidence
from secateur.tasks.scale import Scale, tweedie_convex


def read_finite(table: Table, column: str, purpose: str, weights: Floats) -> Floats:
    """A column of finite numbers, NaN where it is empty or the row has no weight."""
    name = table.require(column, purpose)
    values = read_numbers(table, name, "Correct the value, or use classification if these are labels.")
    values = np.where(weights > 0, values, np.nan)
    rule = f"({purpose}) must be finite and under {LARGEST:g} in size"
    refuse_rows(table, name, values, np.abs(values) > LARGEST, rule, "Correct the value, or leave it empty.")
    return values


class MeanTask(Task):
    """A task whose loss has no limit of its own, and may be capped."""

    loss_cap: LossCap
    OUTCOME: ClassVar[type["MeanOutcome"]]
    CAN_BE_GUIDED = True

    def __post_init__(self) -> None:
        if self.loss_cap not in (None, "auto") and not (is_number(self.loss_cap) and float(self.loss_cap) > 0):
            raise InputError(f'{option("loss_cap")} cannot be {self.loss_cap!r}. Give a positive number, or "auto".')

    def constants(self) -> dict[str, Any]:
        """The fields of its outcome that the settings alone fix. A derived cap is set after growth."""
        return {"cap": None if self.loss_cap is None or self.loss_cap == "auto" else float(self.loss_cap)}

    def plain_outcome(self) -> "MeanOutcome":
        """The outcome with no constant from training rows, as an imported tree has it."""
        return self.OUTCOME(self, **self.constants())

    def outcome(self, training: Response) -> "MeanOutcome":
        return self.plain_outcome()

    @property
    def missing_bound(self) -> tuple[str, ...]:
        return () if self.loss_cap else ("loss_cap",)

    @property
    def derives_cap(self) -> bool:
        return self.loss_cap == "auto"

    def load_outcome(self, saved: Saved) -> "MeanOutcome":
        numbers = {name: float(saved[name]) for name in ("power", "offset", "prior_total")}
        limits = {name: None if saved[name] is None else float(saved[name]) for name in ("span", "cap")}
        sound = [0 <= numbers["power"] <= 2, numbers["prior_total"] >= 0, *map(is_number, numbers.values())]
        require([*sound, *(x is None or 0 < x < 1e150 for x in limits.values())], "its loss is unknown")
        return self.OUTCOME(self, **numbers, **limits)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class MeanOutcome(Outcome, Frozen):
    """A row has a mass (weight times exposure) and a value (its target per unit of exposure)."""

    task: MeanTask
    power: float = 0.0
    offset: float = 0.0  # a round number taken from every value, exactly, where they are large and close together
    prior_total: float = 0.0  # events of the gamma prior that shrinks a rate toward the root's
    span: float | None = None  # between the declared bounds of the target
    cap: float | None = None  # on one held-out row's loss

    classes = ()

    @property
    def n_sums(self) -> int:
        return DEVIANCE + 1

    def exposure(self, response: Response) -> Floats | None:
        """Each row's exposure, or None where all are 1."""
        return response.extent

    def split_target(self, response: Response) -> SplitTarget:
        exposure, masses, values = self.exposure(response), response.weights, response.values
        if exposure is not None:
            masses, values = masses * exposure, values / exposure
        # A leaf that predicts zero would have infinite loss on the first new row that is not.
        positive = self.power > 0 and self.prior_total == 0
        values = values - self.offset if self.offset else values
        return SplitTarget(masses, values, 1, self.power, positive, self.prior_total)

    def tally(self, node_of_row: Ints, n_nodes: int, response: Response) -> Floats:
        target = self.split_target(response)
        sums = np.zeros((n_nodes, self.n_sums))
        tally_means(node_of_row, target.values, response.weights, target.masses, self.power, sums, np.zeros(n_nodes))
        return sums

    def figures(self, response: Response) -> tuple[Floats, Iterable[Floats]]:
        target = self.split_target(response)
        return target.masses, [target.values]

    def check_sums(self, sums: Floats) -> None:
        require(np.delete(sums, MEAN, axis=1) >= 0, "a count or a weight is negative")

    def masses(self, sums: Floats) -> Floats:
        return sums[:, MASS]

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

    def scale(self, sums: Floats, positive: int | None = None) -> Scale:
        fitted = self.predictions(sums)
        convex = partial(tweedie_convex, power=self.power, centre=fitted[0])
        loss = "deviance" if self.power else "squared error"
        return Scale(fitted, sums[:, MASS], convex, loss, is_risk=self.power > 0)

    def observed(self, sums: Floats, positive: int | None) -> tuple[Floats, Floats]:
        return sums[:, MASS], sums[:, MASS] * (sums[:, MEAN] + self.offset)

    def risk(self, sums: Floats) -> Floats:
        shrinkage = np.zeros(len(sums))
        if self.prior_total:
            deviances(sums[:, MEAN].copy(), self._fitted(sums), self.power, shrinkage)
        return sums[:, DEVIANCE] + sums[:, MASS] * shrinkage

    def scoring(self, parent: Ints, sums: Floats, leaves: Ints, response: Response) -> tuple[Scored, Floats]:
        values, exposure, ones = self.split_target(response).values, self.exposure(response), np.ones(len(leaves))
        factors, cap = ones if exposure is None else exposure, np.inf if self.cap is None else self.cap
        return Scored(leaves, values, factors, ones, np.empty((0, 0)), self.power, cap), self._fitted(sums)

    def loss_change(self, sums: Floats, seen: Floats, leaves: Ints, node: int) -> float:
        # A deviance is that about the rows' own mean, which no prediction changes, plus that of their mean.
        fitted = self._fitted(sums)
        unit_loss = np.vectorize(interpreted(deviance), otypes=[float])
        means = seen[:, MEAN]
        with np.errstate(invalid="ignore"):
            rises = unit_loss(means, fitted[node], self.power) - unit_loss(means, fitted[leaves], self.power)
            return float(seen[:, MASS] @ rises)

    @property
    def loss_bound(self) -> float | None:
        limits = [limit for limit in (self.cap, self.span and self.span**2) if limit is not None]
        return min(limits, default=None)

    def rescored(self, task: Task, sums: Floats) -> "MeanOutcome":
        own = self.task
        if not isinstance(task, type(own)) or (own.exposure_column and not task.exposure_column):
            raise too_little(own, task)
        constants = task.constants()
        if constants.get("power", self.power) != self.power:
            raise too_little(own, task)
        if task.loss_cap == own.loss_cap:
            constants["cap"] = self.cap
        return replace(self, task=task, **constants)

    def sizes(self, sums: Floats) -> dict[str, Floats]:
        return {"exposure": sums[:, MASS]} if self.task.exposure_column else {}

    def judge(self, samples: Samples) -> Judgement:
        judgement: Judgement = deferred("tasks.mean_metrics").judge(self, samples)
        return judgement

    def comparison(self, sums: Floats, seen: Floats) -> Calibration:
        return Calibration(seen[:, MASS], self.predictions(sums), seen[:, MEAN] + self.offset)

    def leaf_columns(self, sums: Floats, rows: LeafRows) -> dict[str, Any]:
        predictions = self.predictions(sums)
        fitted = predictions[rows.leaves]
        columns = {name: values[rows.leaves] for name, values in self.sizes(sums).items()}
        if "exposure" in columns:
            columns["heldout_exposure"] = np.where(rows.held, rows.sums[:, MASS], 0.0)
        if "events" in columns:
            columns["heldout_events"] = np.where(rows.held, self.sizes(rows.sums)["events"], 0.0)
        columns["observed"] = rows.sums[:, MEAN] + self.offset
        columns["fitted"] = fitted
        columns["relativity"] = fitted / (predictions[0] or np.nan)
        return columns | self.interval(rows)

    @property
    def evidence(self) -> MeanEvidence:
        return MeanEvidence(self.offset, getattr(self.task, "bounds", None), nonnegative=self.power > 0)

    def observations(self, sums: Floats, rows: LeafRows) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean, mass, deviance and count of sums, in the independent observations that `rows` are worth."""
        mass, deviance, count = (sums[:, field] * rows.worth for field in (MASS, DEVIANCE, WEIGHT))
        return sums[:, MEAN] + self.offset, mass, deviance, count

    def interval(self, rows: LeafRows) -> dict[str, Any]:
        """The columns lower, upper, method and exact. Student's interval suits a mean."""
        mean, mass, deviance, count = self.observations(rows.sums, rows)
        squares = deviance / mass
        lower, upper = t_interval(mean, squares * rows.widening(squares / freedom(count)), count, rows.tail)
        return {"lower": lower, "upper": upper, "method": "t", "exact": False}
