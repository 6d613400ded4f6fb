"""Predicting a number, under squared error."""

import math
from dataclasses import dataclass

from secateur.data.encode import refuse_rows
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.tasks.base import LARGEST, LossCap, Outcome, Response, Task, check_cap, is_number
from secateur.tasks.means import MeanOutcome, declared_cap, read_finite


@dataclass(frozen=True)
class Regression(Task):
    """Predict the mean of column `target`.

    Squared error has no upper limit, so a certificate needs `bounds`, a (low, high) that no target can ever leave,
    or a `loss_cap` on one row's loss: a number, or "auto" to derive one from the training rows.

    >>> task = Regression("score", bounds=(0, 100))
    """

    target: str
    bounds: tuple[float, float] | None = None
    loss_cap: LossCap = None

    def __post_init__(self) -> None:
        check_cap(self.loss_cap)
        if self.bounds is not None:
            bounds = tuple(self.bounds) if isinstance(self.bounds, tuple | list) else ()
            if len(bounds) != 2 or not all(map(is_number, bounds)) or not -LARGEST <= bounds[0] < bounds[1] <= LARGEST:
                raise InputError(f"bounds cannot be {self.bounds!r}. Give two finite numbers, (low, high).")
            object.__setattr__(self, "bounds", (float(bounds[0]), float(bounds[1])))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.target,)

    def read(self, table: Table, weights: Floats, known: Outcome | None) -> Response:
        values = read_finite(table, self.target, "the target", weights)
        if self.bounds is not None:
            low, high = self.bounds
            rule, remedy = f"must lie within its bounds, {low:g} to {high:g}", "Correct the value or the bounds."
            refuse_rows(table, self.target, values, (values < low) | (values > high), rule, remedy)
        return Response(values, weights)

    def outcome(self, training: Response) -> MeanOutcome:
        offset = _offset(float(training.values.min()), float(training.values.max()))
        span = None if self.bounds is None else self.bounds[1] - self.bounds[0]
        return MeanOutcome(self, offset=offset, span=span, cap=declared_cap(self.loss_cap))


def _offset(low: float, high: float) -> float:
    """A number that every target from `low` to `high` is near, and that subtracts from each without rounding.

    It is saved, so it is a multiple of a step wider than their whole range, which says nothing of any one row.
    """
    if low == high:
        return low
    step = 2.0 ** math.frexp(high - low)[1]
    return math.trunc(min(low, high, key=abs) / step) * step
