"""What every task provides.

A *task* is the user's request. Reading a table with it gives a *response*; the training rows' response fixes an
*outcome*, which holds every constant that turns rows into a node's sums, and sums into a prediction and a risk.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from secateur.data.schema import Label
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Flags, Floats, Ints

LossCap = float | Literal["auto"] | None
LARGEST = 1e60  # of a target or a weight, so that sums of squares stay finite


@dataclass(frozen=True, eq=False)
class Response:
    """Each row's target: a class's place in `classes`, a number, a total or an event. NaN means none."""

    values: Floats
    weights: Floats
    extent: Floats | None = None  # exposure, or time followed
    classes: tuple[Label, ...] = ()

    def take(self, rows: Ints | Flags) -> "Response":
        """The response of some of the rows."""
        extent = None if self.extent is None else self.extent[rows]
        return replace(self, values=self.values[rows], weights=self.weights[rows], extent=extent)


class SplitTarget(NamedTuple):
    """Rows as growth sees them, and the facts it needs about them. See kernels/layout.py."""

    masses: Floats
    values: Floats
    classes: int = 1  # above 1 only when there are more than two
    power: float = 0.0
    positive: bool = False
    prior_total: float = 0.0


class Task(ABC):
    """What is to be predicted."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns that make the response, the target first."""

    @property
    def label_columns(self) -> tuple[str, ...]:
        """Those of `columns` that hold labels."""
        return ()

    @abstractmethod
    def read(self, table: Table, weights: Floats, known: "Outcome | None") -> Response:
        """Read and check the response. Rows of zero weight go unchecked; labels are those of a `known` outcome."""

    @abstractmethod
    def outcome(self, training: Response) -> "Outcome":
        """Fix the constants that come from the training rows."""


class Outcome(ABC):
    """A task with its constants fixed. A node's sums begin with its rows and its weight; see kernels/sums.py."""

    task: Task

    @abstractmethod
    def split_target(self, response: Response) -> SplitTarget:
        """What growth splits on."""

    @abstractmethod
    def tally(self, node_of_row: Ints, n_nodes: int, response: Response, target: SplitTarget | None = None) -> Floats:
        """The sums of each node's own rows. Their `target`, if it is at hand, saves working it out."""

    @abstractmethod
    def merge(self, sums: Floats, more: Floats) -> Floats:
        """The sums of two sets of rows together, node by node."""

    @abstractmethod
    def roll_up(self, parent: Ints, sums: Floats) -> Floats:
        """Include in each node's sums, in place, those of every node below it."""

    @abstractmethod
    def risk(self, sums: Floats) -> Floats:
        """Each node's total loss as a leaf, which pruning works on. The root comes first."""

    @abstractmethod
    def predictions(self, sums: Floats) -> NDArray[Any]:
        """Each node's label, mean or rate."""

    @abstractmethod
    def scoring(self, sums: Floats, leaves: Ints, response: Response) -> tuple[Scored, Floats]:
        """Held-out rows with their loss, and each node's prediction in the form that the loss takes."""

    @property
    @abstractmethod
    def risk_unit(self) -> str:
        """What a risk, and so an alpha, is counted in."""

    @property
    @abstractmethod
    def loss_name(self) -> str:
        """What the mean held-out loss is called."""

    @property
    @abstractmethod
    def loss_bound(self) -> float | None:
        """The most that one row can lose, if that is known."""

    def training_loss(self, sums: Floats) -> Floats:
        """Each node's total of the held-out kind of loss, on the rows that made it."""
        return self.risk(sums)

    def node_sums(self, parent: Ints, leaves: Ints, response: Response, target: SplitTarget | None = None) -> Floats:
        """The sums of the rows below each node."""
        return self.roll_up(parent, self.tally(leaves, len(parent), response, target))


def is_number(value: object) -> bool:
    """Whether a setting is a finite number."""
    try:
        return not isinstance(value, bool | str) and bool(np.isfinite(float(value)))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return False


def check_cap(cap: LossCap) -> None:
    """Refuse a cap on the loss that is not usable."""
    if cap not in (None, "auto") and not (is_number(cap) and float(cap) > 0):
        raise InputError(f'loss_cap cannot be {cap!r}. Give a positive number, or "auto".')
