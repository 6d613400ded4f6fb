"""The one number by which a task's nodes can be ranked, pooled and compared."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from secateur.kernels.jit import Floats


class Scale(NamedTuple):
    """Each node's mean, rate, relative hazard or probability of one class.

    Attributes:
        fitted: That figure, by node.
        masses: What it is a mean over: weight, times any exposure.
        convex: The function that generates the task's deviance. Giving some figures their mean, by mass, costs the
            total of this function over them, less its total at their mean.
        loss: What that deviance is called.
        positive: The place of the class, for a probability.
        is_risk: A higher figure is usually the worse one.
    """

    fitted: Floats
    masses: Floats
    convex: Callable[[Floats], Floats]
    loss: str
    positive: int | None = None
    is_risk: bool = True


def binomial_convex(shares: Floats) -> Floats:
    """What generates the binomial deviance."""
    return np.asarray(2 * (xlogy(shares, shares) + xlogy(1 - shares, 1 - shares)))


def tweedie_convex(means: Floats, power: float, centre: float) -> Floats:
    """What generates the Tweedie deviance. Squares are taken about a `centre`, so that they do not cancel."""
    if power == 0:
        return (means - centre) ** 2
    if power == 1:
        return np.asarray(2 * xlogy(means, means))
    if power == 2:
        return -2 * np.log(means)
    return 2 * means ** (2 - power) / ((1 - power) * (2 - power))
