"""Predicting a count per unit of exposure, such as claim frequency."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from secateur.checks import is_number
from secateur.errors import InputError
from secateur.inference.intervals import garwood_interval
from secateur.kernels.balance import balance_rates
from secateur.kernels.jit import Flags, Floats, Ints, read_only
from secateur.kernels.sums import DEVIANCE, MASS, MEAN
from secateur.tasks.base import LossCap, Wording
from secateur.tasks.intervals import overdispersed, tweedie_dispersion
from secateur.tasks.leaves import LeafRows
from secateur.tasks.mean_evidence import MeanEvidence
from secateur.tasks.means import MeanOutcome
from secateur.tasks.rates import RateTask, rate_wording

Shrink = float | Literal["auto"]
AUTO_PRIOR_EVENTS = 2.0  # rescaling undoes some shrinkage, and with one event new rows were fitted a little worse
RATE = DEVIANCE + 1  # the column of a balanced tree's training sums that holds each node's rate


def prior_events(shrink: Shrink) -> float:
    """The events in a gamma prior whose coefficient of variation is `shrink`; 0 means no prior."""
    if shrink == "auto":
        return AUTO_PRIOR_EVENTS
    if not (is_number(shrink) and (shrink == 0 or 1e-6 <= shrink <= 1e6)):
        raise InputError(f'shrink cannot be {shrink!r}. Give "auto", a positive number, or 0 for no shrinkage.')
    return 1 / float(shrink) ** 2 if shrink else 0.0


class PoissonOutcome(MeanOutcome):
    """A rate of events, shrunk toward the overall one."""

    COUNTS_EVENTS = True
    MAY_BE_OVERDISPERSED: ClassVar[bool] = True

    @property
    def is_balanced(self) -> bool:
        """Whether shrunk rates are rescaled, so that expected events equal actual ones."""
        return bool(vars(self.task)["shrink"] == "auto")

    @property
    def n_sums(self) -> int:
        return RATE + self.is_balanced

    def with_fitted(self, parent: Ints, sums: Floats, monotone: Flags | None = None) -> Floats:
        if not self.is_balanced:
            return sums[:, :RATE].copy()
        # Rates that are there already were made with knowledge of any constraints.
        if sums.shape[1] > RATE and sums[0, RATE] > 0:
            return sums
        rates = super()._fitted(sums)
        rates[0] = sums[0, MEAN]  # without the rounding of shrinking it toward itself
        if rates[0] > 0:
            nodes = len(parent)
            constrained = read_only(np.zeros(nodes) if monotone is None else monotone, bool)
            space = np.zeros(nodes, np.int64), np.full((nodes, 2), [-np.inf, np.inf])
            balance_rates(read_only(parent, np.int32), sums[:, MASS].copy(), constrained, rates, *space)
        return np.column_stack([sums[:, :RATE], rates])

    def _fitted(self, sums: Floats) -> Floats:
        return sums[:, RATE].copy() if self.is_balanced else super()._fitted(sums)

    def sizes(self, sums: Floats) -> dict[str, Floats]:
        events = sums[:, MASS] * sums[:, MEAN]
        whole = np.isclose(events, events.round(), 1e-9, 0)
        return super().sizes(sums) | {"events": np.where(whole, events.round(), events)}

    @property
    def evidence(self) -> MeanEvidence:
        return replace(super().evidence, counts_events=True)

    def interval(self, rows: LeafRows) -> dict[str, Any]:
        mean, mass, deviance, count = self.observations(rows.sums, rows)
        # A sandwich variance already takes in any overdispersion.
        spread = overdispersed(deviance, count) & ~rows.is_robust & self.MAY_BE_OVERDISPERSED
        dispersion = np.where(spread, tweedie_dispersion(mean, mass, deviance, count, 1.0), 1.0)
        exposure = mass / (dispersion * rows.widening(mean / mass, mean * mass))
        lower, upper = np.where(np.isnan(exposure), np.nan, garwood_interval(mean * exposure, exposure, rows.tail))
        method = np.where(spread, "quasi-Poisson", "Poisson")
        return {"lower": lower, "upper": upper, "method": method, "exact": ~spread}

    @property
    def wording(self) -> Wording:
        wording = rate_wording(self, "Poisson")
        if not self.prior_total:
            return wording
        shrunk = (
            "Each leaf’s rate was shrunk toward the overall rate by a gamma prior with a coefficient of variation "
            f"of {self.prior_total**-0.5:.6g}."
        )
        rescaled = (
            "The two rates of each split were then rescaled, so that expected events equal actual events on the "
            "training rows."
        )
        return replace(wording, methods=(shrunk, rescaled) if self.is_balanced else (shrunk,))


@dataclass(frozen=True)
class Poisson(RateTask):
    """Predict the rate of the count in column `target`, per unit of column `exposure`.

    A certificate needs a `loss_cap`.

    Args:
        target: The column of counts.
        exposure: The column of each row's exposure, such as years insured. Without it every row has 1.
        shrink: A leaf's rate is shrunk toward the overall one by a gamma prior with this coefficient of variation; 0
            turns that off. "auto" shrinks as 0.71 does, and then rescales the rates so that every subtree expects as
            many events as the training rows had.
        loss_cap: The most that one row's loss counts for on held-out rows, which allows a certificate: a number, or
            "auto" to derive one from the training rows.

    >>> task = Poisson("claims", exposure="years")
    """

    target: str
    exposure: str | None = None
    shrink: Shrink = "auto"
    loss_cap: LossCap = None

    OUTCOME = PoissonOutcome

    def __post_init__(self) -> None:
        super().__post_init__()
        prior_events(self.shrink)

    def constants(self) -> dict[str, Any]:
        return super().constants() | {"power": 1.0, "prior_total": prior_events(self.shrink)}
