"""What the tasks that predict counts or amounts per unit of exposure share."""

import numpy as np

from secateur.data.cells import Label
from secateur.data.encode import refuse_rows
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.formatting import plain, quote
from secateur.kernels.jit import Floats
from secateur.tasks.base import LARGEST, Response, Wording
from secateur.tasks.means import MeanOutcome, MeanTask, read_finite


class RateTask(MeanTask):
    """A task whose target cannot be negative, and may be per unit of an exposure."""

    target: str
    exposure: str | None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.target,) if self.exposure is None else (self.target, self.exposure)

    @property
    def exposure_column(self) -> str | None:
        return self.exposure

    def read(self, table: Table, weights: Floats, classes: tuple[Label, ...] = ()) -> Response:
        values = read_finite(table, self.target, "the target", weights)
        refuse_rows(table, self.target, values, values < 0, "cannot be negative", "Correct the value, or drop the row.")
        if self.exposure is None:
            return Response(values, weights)
        extent = read_finite(table, self.exposure, "the exposure", weights)
        values = np.where((extent == 0) & (values == 0), np.nan, values)  # such a row says nothing, and is left out
        wrong = ~(extent >= 1 / LARGEST) & ~np.isnan(values)
        rule = "(the exposure) must be above zero, unless it and the target are both 0"
        refuse_rows(table, self.exposure, extent, wrong, rule, "Correct it, or drop the row.")
        return Response(values, weights, extent)

    def outcome(self, training: Response) -> MeanOutcome:
        require_events(self.target, training)
        return super().outcome(training)


def require_events(name: str, training: Response) -> None:
    """Refuse training rows whose target is zero throughout, since no deviance is then defined for any other."""
    if not training.values.any():
        raise InputError(f"Column {name!r} is zero in every training row, so it has no rate. Check the column.")


def rate_wording(outcome: MeanOutcome, family: str) -> Wording:
    """The words for a rate or an amount, whose law is of this `family`."""
    target = outcome.task.columns[0]
    exposure = outcome.task.exposure_column
    unit = {1.0: "Poisson deviance", 2.0: "gamma deviance"}.get(outcome.power, "Tweedie deviance")
    return Wording(
        tree=f"A {family} regression tree for {quote(target)}" + f" per unit of {quote(exposure)}" * bool(exposure),
        quantity=f"{plain(target)} per unit of {plain(exposure)}" if exposure else f"mean {plain(target)}",
        risk_unit=unit,
        loss=f"mean {unit}",
        prefix="rate " if exposure else "",
        in_ratios=True,
        terms=_actuarial_terms(outcome.power, target, exposure),
    )


def _actuarial_terms(power: float, target: str, exposure: str | None) -> tuple[tuple[str, str], ...]:
    """An actuary's names for the columns. With neither an exposure nor claims, the table may be about anything."""
    are_claims = any(word in target.lower() for word in ("claim", "clm"))
    if not exposure and not are_claims:
        return ()
    figure = {1.0: "frequency", 2.0: "severity"}.get(power, "pure premium")
    terms = {
        "Fitted": f"Expected {figure}",
        "Observed": f"Actual {figure}",
        "Observed / fitted": "Actual / expected",
        "Observed against fitted": "Actual against expected",
        "Events": "Claims" if are_claims else "Events",
    }
    return tuple(terms.items())
