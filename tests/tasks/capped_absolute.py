"""A whole task in one file, outside the package: predict the mean, and judge it by capped absolute error."""

from dataclasses import dataclass

import numpy as np

from secateur.formatting import plain, quote
from secateur.kernels.sums import DEVIANCE
from secateur.tasks.base import Response, Wording
from secateur.tasks.means import MeanOutcome, MeanTask, read_finite
from secateur.tasks.registry import register
from secateur.tasks.tabulated import tabulate_loss


class AbsoluteOutcome(MeanOutcome):
    """Growth and pruning reduce squared error, as for any mean. Only the held-out loss differs."""

    def scoring(self, parent, sums, leaves, response):
        means = self.predictions(sums)
        return tabulate_loss(parent, leaves, lambda nodes: np.abs(response.values - means[nodes]), self.cap)

    def training_loss(self, sums):
        # A node's sums cannot tell its absolute error.
        return np.full_like(sums[:, DEVIANCE], np.nan)

    @property
    def wording(self):
        target = self.task.target
        return Wording(
            tree=f"A tree for the mean of {quote(target)}",
            quantity=f"mean {plain(target)}",
            risk_unit="squared error",
            loss="mean absolute error",
        )


@register
@dataclass(frozen=True)
class CappedAbsolute(MeanTask):
    target: str
    loss_cap: float = 1.0

    OUTCOME = AbsoluteOutcome

    @property
    def columns(self):
        return (self.target,)

    def read(self, table, weights, classes=()):
        return Response(read_finite(table, self.target, "the target", weights), weights)
