"""Predicting a number, under squared error."""

import math
from dataclasses import dataclass, replace
from typing import Any

from secateur.checks import is_number
from secateur.data.cells import Label
from secateur.data.encode import refuse_rows
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.formatting import plain, quote
from secateur.kernels.jit import Floats
from secateur.tasks.base import LARGEST, LossCap, Response, Task, Wording
from secateur.tasks.means import MeanOutcome, MeanTask, read_finite


class RegressionOutcome(MeanOutcome):
    """A regression, with its offset and any bounds or cap."""

    @property
    def wording(self) -> Wording:
        target = self.task.columns[0]
        return Wording(
            tree=f"A regression tree for {quote(target)}",
            quantity=f"mean {plain(target)}",
            risk_unit="squared error",
            loss="mean squared error",
            assumptions=("No target can ever leave its declared bounds.",) if self.span else (),
        )

    def rescored(self, task: Task, sums: Floats) -> MeanOutcome:
        if isinstance(task, Regression) and task.bounds is not None:
            low, high = task.bounds
            if not low <= self.predictions(sums).min() <= self.predictions(sums).max() <= high:
                raise InputError(f"The tree predicts values outside the bounds {low:g} to {high:g}. Widen them.")
        return super().rescored(task, sums)


@dataclass(frozen=True)
class Regression(MeanTask):
    """Predict the mean of column `target`.

    Squared error has no upper limit, so a certificate needs `bounds` or a `loss_cap`.

    Args:
        target: The column of numbers.
        bounds: A (low, high) that no target can ever leave.
        loss_cap: The most that one row's loss counts for on held-out rows, which allows a certificate: a number, or
            "auto" to derive one from the training rows.

    >>> task = Regression("score", bounds=(0, 100))
    """

    target: str
    bounds: tuple[float, float] | None = None
    loss_cap: LossCap = None

    OUTCOME = RegressionOutcome

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bounds is not None:
            bounds = tuple(self.bounds) if isinstance(self.bounds, tuple | list) else ()
            if len(bounds) != 2 or not all(map(is_number, bounds)) or not -LARGEST <= bounds[0] < bounds[1] <= LARGEST:
                raise InputError(f"bounds cannot be {self.bounds!r}. Give two finite numbers, (low, high).")
            object.__setattr__(self, "bounds", (float(bounds[0]), float(bounds[1])))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.target,)

    def read(self, table: Table, weights: Floats, classes: tuple[Label, ...] = ()) -> Response:
        values = read_finite(table, self.target, "the target", weights)
        if self.bounds is not None:
            low, high = self.bounds
            rule, remedy = f"must lie within its bounds, {low:g} to {high:g}", "Correct the value or the bounds."
            refuse_rows(table, self.target, values, (values < low) | (values > high), rule, remedy)
        return Response(values, weights)

    def constants(self) -> dict[str, Any]:
        return super().constants() | {"span": None if self.bounds is None else self.bounds[1] - self.bounds[0]}

    def outcome(self, training: Response) -> MeanOutcome:
        offset = _offset(float(training.values.min()), float(training.values.max()))
        return replace(super().outcome(training), offset=offset)

    @property
    def missing_bound(self) -> tuple[str, ...]:
        return () if self.bounds or self.loss_cap else ("bounds", "loss_cap")


def _offset(low: float, high: float) -> float:
    """A number that every target from `low` to `high` is near, and that subtracts from each without rounding.

    It is saved, so it is a multiple of a step wider than their whole range, which says nothing of any one row.
    """
    if low == high:
        return low
    step = 2.0 ** math.frexp(high - low)[1]
    return math.trunc(min(low, high, key=abs) / step) * step
