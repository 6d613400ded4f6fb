"""Predicting an amount per unit of exposure: claim severity and pure premium."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur.checks import is_number
from secateur.data.cells import Label
from secateur.data.encode import refuse_rows
from secateur.data.table import Table
from secateur.errors import InputError, option
from secateur.kernels.jit import Floats
from secateur.tasks.base import LossCap, Response, Wording
from secateur.tasks.intervals import tweedie_dispersion, tweedie_interval
from secateur.tasks.leaves import LeafRows
from secateur.tasks.mean_evidence import SANDWICH
from secateur.tasks.means import MeanOutcome
from secateur.tasks.rates import RateTask, rate_wording


class TweedieOutcome(MeanOutcome):
    """An amount, with the power of its deviance."""

    def events(self, response: Response) -> Floats:
        return (response.values > 0).astype(np.float64)

    def interval(self, rows: LeafRows) -> dict[str, Any]:
        power = self.power
        mean, mass, _, count = self.observations(rows.sums, rows)
        # A leaf without a claim shows no dispersion of its own, and takes that of all the rows.
        sums = np.where(mean[:, None] > 0, rows.sums, rows.totals)
        dispersion = tweedie_dispersion(*self.observations(sums, rows), power)
        claims = np.inf if power == 2 else mass * mean ** (2 - power) / np.where(dispersion > 0, dispersion, np.inf)
        dispersion = dispersion * rows.widening(dispersion * mean**power / mass, claims)
        lower, upper = tweedie_interval(mean, mass, dispersion, count, power, rows.tail)
        method = "gamma deviance" if power == 2 else "Tweedie deviance"
        # Real claims have heavier tails than the law allows, so its interval serves only where there is no other.
        robust = self.evidence.sandwich(rows)
        by_law = np.isnan(robust[1])
        lower, upper = np.where(by_law, (lower, upper), robust)
        return {"lower": lower, "upper": upper, "method": np.where(by_law, method, SANDWICH), "exact": False}

    @property
    def wording(self) -> Wording:
        return rate_wording(self, f"Tweedie (power {self.power:g})")


@dataclass(frozen=True)
class Tweedie(RateTask):
    """Predict the total amount in column `target`, per unit of column `exposure`.

    A certificate needs a `loss_cap`.

    Args:
        target: The column of amounts.
        power: 2 is the gamma deviance, for severity. A power between 1 and 2 allows zeros, for pure premium.
        exposure: The column of each row's exposure, such as years insured. Without it every row has 1.
        loss_cap: The most that one row's loss counts for on held-out rows, which allows a certificate: a number, or
            "auto" to derive one from the training rows.

    >>> task = Tweedie("paid", power=1.5, exposure="years")
    """

    target: str
    power: float = 2.0
    exposure: str | None = None
    loss_cap: LossCap = None

    OUTCOME = TweedieOutcome

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (is_number(self.power) and 1 <= self.power <= 2):
            raise InputError(
                f"{option('power')} cannot be {self.power!r}. Give a number from 1 (Poisson) to 2 (gamma)."
            )

    def constants(self) -> dict[str, Any]:
        return super().constants() | {"power": float(self.power)}

    def read(self, table: Table, weights: Floats, classes: tuple[Label, ...] = ()) -> Response:
        response = super().read(table, weights)
        if self.power == 2:
            rule = "(a gamma target) must be above zero"
            remedy = "Drop such rows, or use a power below 2."
            refuse_rows(table, self.target, response.values, response.values == 0, rule, remedy)
        return response
