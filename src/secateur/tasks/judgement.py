"""What a task is given to judge a tree by, and what it gives back. See `Outcome.judge`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from secateur.data.schema import Label
from secateur.inference.approximate import RatioSums
from secateur.inference.arrays import Floats, Interval, Ints
from secateur.notes import Note
from secateur.tasks.lifetables import Lifetables

# From rows' places among the leaves and their response, each row's numerator and denominator, before any weight.
Terms = Callable[[Ints, Any], tuple[Floats, Floats | None]]


class NewRows(Protocol):
    """The rows that a tree is judged on, wherever they lie. tasks/moments.py implements it."""

    @property
    def plain(self) -> bool:
        """Whether each unit of weight is one independent observation."""

    @property
    def observations(self) -> Floats:
        """Kish's effective number of observations, were they independent: in all, and then in each leaf."""

    @property
    def units(self) -> Floats:
        """The same for independent units, which are fewer where rows come in groups."""

    def ratios(self, terms: Terms, by_leaf: bool = False) -> RatioSums:
        """The moments of a ratio of weighted sums, in all or in each leaf. A denominator of None is 1."""

    def square_weight(self, terms: Terms) -> float:
        """The weight that one observation has, in effect, among the rows whose numerator is 1 and not 0."""

    def whole(self) -> tuple[Ints, Any]:
        """Every row's place among the leaves, and their response. Only for a task that needs all rows together."""


@dataclass(frozen=True, eq=False)
class Samples:
    """A tree's training rows beside those that judge it. Each array has the root first, and then the leaves.

    Attributes:
        nodes: Their numbers in the tree.
        training: The training sums.
        trained_on: The independent observations that the training rows are worth.
        seen: The sums of the rows that judge.
        rows: Those rows themselves, or None if only their sums were kept.
        plain: Each unit of their weight is one independent observation.
        tail: The chance left on each side of an interval.
        lifetables: Of the training rows.
    """

    nodes: Ints
    training: Floats
    trained_on: Floats
    seen: Floats
    rows: NewRows | None
    plain: bool
    tail: float
    lifetables: Lifetables | None = None


class Estimate(NamedTuple):
    """A metric, its interval, and what a tree with no split would score. NaN stands for none."""

    value: float
    lower: float = np.nan
    upper: float = np.nan
    root: float = np.nan


@dataclass(frozen=True, eq=False)
class Contrast:
    """One figure, as expected and as observed: in all rows, and then in each leaf.

    Attributes:
        masses: What the figure is a mean over.
        expected: What the tree predicts.
        observed: NaN where there are no rows.
        interval: Given each entry's tail, where the truth may lie by the new rows alone.
        allowance: Likewise by the training rows alone: how far a sound tree's `expected` may be from the truth.
        scale: A gap in all rows that nobody would call small.
        label: The class whose share it is.
        tests_total: False if the figure in all rows was fixed by the sampling.
    """

    masses: Floats
    expected: Floats
    observed: Floats
    interval: Callable[[Floats], Interval] | None = None
    allowance: Callable[[Floats], Interval] | None = None
    scale: float = np.nan
    label: Label | None = None
    tests_total: bool = True


@dataclass(frozen=True, eq=False)
class Judgement:
    """What a task makes of the samples.

    Attributes:
        metrics: By name. One that these rows do not define is left out, and a note says why.
        comparisons: For the back-test and the leaf table.
        excess: Given a tail, a lower bound on the tree's loss less the root's.
        tables: Any of "confusion", "roc", "lorenz" and "survival".
        leaf_columns: More columns for the leaf table.
        notes: What a reader must know.
        quantity: What the comparisons are of, if not the task's own quantity.
    """

    metrics: dict[str, Estimate]
    comparisons: list[Contrast]
    excess: Callable[[float], float] | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    leaf_columns: dict[str, Floats] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    quantity: str = ""


def divide(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    """A ratio, which is `otherwise` where the `bottom` is not above zero."""
    top, bottom = np.broadcast_arrays(np.asarray(top, np.float64), np.asarray(bottom, np.float64))
    ratios: Floats = np.divide(top, bottom, out=np.full(top.shape, otherwise, np.float64), where=bottom > 0)
    return ratios


def with_total(by_leaf: Floats) -> Floats:
    """The sum over the leaves, and then the leaves."""
    return np.concatenate([by_leaf.sum(axis=0, keepdims=True), by_leaf])


def ranks_of(scores: Floats) -> Ints:
    """Each leaf's place among the distinct scores, from 0 for the highest."""
    return np.unique(-scores, return_inverse=True)[1]


def running_shares(ranks: Ints, amounts: Floats) -> Floats:
    """From 0 to 1, the share of the amounts that lies at each rank or a higher one."""
    running = np.append(0, np.bincount(ranks, amounts).cumsum())
    return divide(running, running[-1])


def midpoints(shares: Floats) -> Floats:
    """For each rank, the running share above it and half of its own."""
    return (shares[:-1] + shares[1:]) / 2


def lorenz_table(ranks: Ints, masses: Floats, actual: Floats) -> pd.DataFrame:
    """The share of all that was observed in each share of the rows, from the lowest prediction up."""
    shares = {"share": running_shares(ranks, masses), "observed": running_shares(ranks, actual)}
    return pd.DataFrame({name: 1 - running[::-1] for name, running in shares.items()})
