"""What every task provides.

A *task* is the user's request. Reading a table with it gives a *response*; the training rows' response fixes an
*outcome*, which holds every constant that turns rows into a node's sums, and sums into a prediction and a risk.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from secateur.data.saved import Saved
from secateur.data.schema import Label
from secateur.data.table import Table
from secateur.errors import InputError, option
from secateur.formatting import format_round
from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.tasks.evidence import Evidence
from secateur.tasks.judgement import Contrast, Judgement, Samples, divide, with_total
from secateur.tasks.leaves import LeafRows
from secateur.tasks.lifetables import Lifetables
from secateur.tasks.scale import Scale

LossCap = float | Literal["auto"] | None
# Errors are 0 or 1; costs take a few values that the class and the decision fix; any other loss is merely bounded.
LossKind = Literal["errors", "costs", "bounded"]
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
    are_classes: bool = False  # two classes are split as the numbers 0 and 1
    counts_errors: bool = False  # the risk is the weight of rows outside a node's commonest class
    direction: int = 1  # -1 if the figure that a monotone constraint is about falls as the values rise


class ErrorRates(NamedTuple):
    """Each node's decision, and the positive class, as places among the classes; and any declared priors."""

    decisions: Ints
    positive: int
    priors: Floats | None


class Cut(NamedTuple):
    """A node predicts the class at place `positive` if, and only if, its probability is at least `threshold`."""

    positive: int
    threshold: float


class Confusion(NamedTuple):
    """The weight of rows by [actual, predicted] class."""

    counts: Floats


class Calibration(NamedTuple):
    """For each leaf, its rows' mass, and their fitted and observed values."""

    masses: Floats
    fitted: Floats
    observed: Floats


@dataclass(frozen=True)
class Wording:
    """A task's own words, from which present/ makes its sentences.

    Attributes:
        tree: What the tree is, as the subject of a sentence: "A regression tree for “price”".
        quantity: What a prediction is: "mean price".
        risk_unit: What a risk, and so an alpha, is counted in.
        loss: What the mean held-out loss is called, without any cap.
        prefix: What stands before a prediction in the tree's text.
        in_ratios: Predictions are compared by their ratio, and not their difference.
        relative: Predictions are already relative to that of all rows.
        methods: Sentences on its settings, for the methods paragraph.
        assumptions: What a certificate assumes of them.
        root_advice: What to try if the tree is only its root.
        remark: What a default decided that the user should know, and how to get the other.
        probabilities: The tree was pruned for its probabilities, and not for its labels.
        terms: What its field calls a report's columns, as pairs such as ("Rows", "Patients").
    """

    tree: str
    quantity: str
    risk_unit: str
    loss: str
    prefix: str = ""
    in_ratios: bool = False
    relative: bool = False
    methods: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    root_advice: str = ""
    remark: str = ""
    probabilities: bool = False
    terms: tuple[tuple[str, str], ...] = ()


class Task(ABC):
    """What is to be predicted. A subclass is a frozen dataclass whose fields are its settings."""

    TARGET: ClassVar[str] = "target"  # the field that names the first of `columns`
    NEEDS_ALL_ROWS: ClassVar[bool] = False  # to fix its constants, so that rows cannot lie in separate parts
    CAN_BE_GUIDED: ClassVar[bool] = False  # a model of its split target is known to choose good splits
    HAS_ERROR_RATES: ClassVar[bool] = False  # false negatives and false positives

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns that make the response, the target first."""

    @property
    def label_columns(self) -> tuple[str, ...]:
        """Those of `columns` that hold labels."""
        return ()

    @property
    def exposure_column(self) -> str | None:
        """The column that predictions are per unit of."""
        return None

    @abstractmethod
    def read(self, table: Table, weights: Floats, classes: tuple[Label, ...] = ()) -> Response:
        """Read and check the response. Rows of zero weight go unchecked; labels must be among any `classes` given."""

    @abstractmethod
    def outcome(self, training: Response) -> "Outcome":
        """Fix the constants that come from the training rows."""

    @property
    def missing_bound(self) -> tuple[str, ...]:
        """If the loss has no known limit, the settings of which any one would give it one."""
        return ()

    @property
    def derives_cap(self) -> bool:
        """Whether a cap on the loss is to be derived from training rows."""
        return False

    @property
    def has_priors(self) -> bool:
        """Whether the population is declared to differ from the sample in its mix of classes."""
        return False

    def for_targets(self, moves_cut: bool) -> Self:
        """The task to fit when a limit is set on its loss, whose meaning must then not depend on the rows.

        `moves_cut` says that the limits may be met by moving the cut on the leaves' probabilities.
        """
        return self

    def amended(self, target: str | None = None, **settings: Any) -> Self:
        """The task with another target column, and with each setting that is not None."""
        given = {name: value for name, value in (settings | {self.TARGET: target}).items() if value is not None}
        if misplaced := [name for name in given if not hasattr(self, name)]:
            raise InputError(f"{option(misplaced[0])} cannot be set for a {self.kind} tree. Leave that option out.")
        return replace(self, **given)  # type: ignore[type-var]

    @property
    def kind(self) -> str:
        """The task's name in the registry and in a model file."""
        return type(self).__name__

    def to_saved(self) -> Saved:
        """The settings as values for JSON."""
        return dict(vars(self))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The task that `to_saved` described."""
        return cls(**saved)

    @abstractmethod
    def load_outcome(self, saved: Saved) -> "Outcome":
        """The outcome whose fields, other than its task, were saved. They are checked."""


class Outcome(ABC):
    """A task with its constants fixed. A node's sums begin with its rows and its weight; see kernels/sums.py.

    A subclass is a frozen dataclass, whose fields a model file holds.
    """

    COUNTS_EVENTS: ClassVar[bool] = False  # its target is the number of a row's `events`

    task: Task
    if TYPE_CHECKING:

        @property
        def classes(self) -> tuple[Label, ...]:
            """The labels that it chooses among; none if it predicts a number."""

        @property
        def cap(self) -> float | None:
            """The most that one held-out row's loss counts for, if the loss is cut off."""

        @property
        def cut(self) -> Cut | None:
            """The cut on a probability that decides its labels, if the least expected cost does not."""

    else:  # plain values, so that a subclass may have fields of these names
        classes = ()
        cap = None
        cut = None

    @property
    def positive(self) -> int | None:
        """The place of the class that shares and error rates are about, if one is named or there are two."""
        return None

    def for_targets(self) -> Self:
        """The outcome that predicts the same, and whose held-out loss is that of `Task.for_targets`."""
        return self

    def resolved_like(self, earlier: "Outcome | None") -> Self:
        """The outcome for a tree that already exists: what its task leaves open stays as it was in that tree."""
        return self

    # From rows to sums

    @property
    @abstractmethod
    def n_sums(self) -> int:
        """The number of sums at a node."""

    @abstractmethod
    def split_target(self, response: Response) -> SplitTarget:
        """What growth splits on."""

    def events(self, response: Response) -> Floats | None:
        """Each row's events before its weight, as `min_events` counts them; None if the task has none."""
        return response.values if self.COUNTS_EVENTS else None

    @abstractmethod
    def tally(self, node_of_row: Ints, n_nodes: int, response: Response) -> Floats:
        """The sums of each node's own rows. A row whose node is negative is left out."""

    @abstractmethod
    def merge(self, sums: Floats, more: Floats) -> Floats:
        """The sums of two sets of rows together, node by node."""

    @abstractmethod
    def roll_up(self, parent: Ints, sums: Floats) -> Floats:
        """Include in each node's sums, in place, those of every node below it."""

    def node_sums(self, parent: Ints, leaves: Ints, response: Response) -> Floats:
        """The sums of the rows below each node."""
        return self.roll_up(parent, self.tally(leaves, len(parent), response))

    def with_fitted(self, parent: Ints, sums: Floats, monotone: Flags | None = None) -> Floats:
        """A whole tree's training sums, with any figure of a node that depends on the nodes above it.

        `monotone` marks the nodes that split on a column under a monotone constraint.
        """
        return sums

    @property
    def n_figures(self) -> int:
        """How many of a node's figures have a variance."""
        return 1

    @abstractmethod
    def figures(self, response: Response) -> tuple[Floats, Iterable[Floats]]:
        """The rows' masses, and for each of `n_figures` the values whose mean by mass it is."""

    def lifetables(self, leaves: Ints, response: Response) -> Lifetables | None:
        """The rows' times and events by leaf, if they have those."""
        return None

    def to_keep(self, training: Response, min_rows: int) -> Self:
        """The outcome to keep after growth, in which no constant is the figure of fewer rows than that."""
        return self

    @abstractmethod
    def check_sums(self, sums: Floats) -> None:
        """Refuse sums from outside that no rows could have."""

    # From sums to predictions

    @abstractmethod
    def masses(self, sums: Floats) -> Floats:
        """How much each node's prediction rests on."""

    @abstractmethod
    def predictions(self, sums: Floats) -> NDArray[Any]:
        """Each node's label, mean or rate."""

    def probabilities(self, sums: Floats) -> Floats:
        """Each node's probability of each class."""
        raise InputError("Only a classification tree has probabilities. Use its prediction.")

    def scale(self, sums: Floats, positive: int | None = None) -> Scale:
        """The figure that ranks nodes, for grades and reasons. `positive` is the place of a class."""
        raise InputError(f"The leaves of a {self.task.kind} tree cannot be ranked. Use its predictions.")

    def observed(self, sums: Floats, positive: int | None) -> tuple[Floats, Floats]:
        """For any rows, each node's mass and its total of what `scale` is a mean of. The root comes first."""
        raise NotImplementedError

    def place_of(self, label: Label, purpose: str) -> int:
        """A label's place among the classes."""
        raise InputError(f"{purpose} name the class {label!r}, but the tree has no classes. Leave it out.")

    @abstractmethod
    def risk(self, sums: Floats) -> Floats:
        """Each node's total loss as a leaf, which pruning works on. The root comes first."""

    def impurity(self, sums: Floats) -> Floats:
        """What splits reduce, by default."""
        return self.risk(sums)

    def split_impurity(self, sums: Floats, criterion: str | None) -> Floats:
        """What splits reduce under a `Growth.criterion`."""
        return self.impurity(sums)

    @abstractmethod
    def rescored(self, task: Task, sums: Floats) -> "Outcome":
        """The outcome that another task has on the rows behind these sums, where the sums can tell."""

    @abstractmethod
    def leaf_columns(self, sums: Floats, rows: LeafRows) -> dict[str, Any]:
        """The task's columns of the leaf table, from the training `sums` and each leaf's `rows`.

        They include observed, fitted, relativity, lower, upper, the interval's `method`, and whether that is `exact`.
        """

    @property
    def evidence(self) -> Evidence | None:
        """Its simultaneous intervals and its tests of splits. Without them, only `leaf_columns` gives intervals."""
        return None

    # Held-out loss

    @abstractmethod
    def scoring(self, parent: Ints, sums: Floats, leaves: Ints, response: Response) -> tuple[Scored, Floats]:
        """Held-out rows with their loss, and each node's prediction in the form that the loss takes."""

    def scored_predictions(self, sums: Floats) -> list[Any]:
        """For each node, what the held-out loss sees of its prediction. Nodes that are equal in it lose alike."""
        return list(self.predictions(sums).tolist())

    def training_loss(self, sums: Floats) -> Floats:
        """Each node's total of the held-out kind of loss, on the rows that made it. NaN if the sums cannot tell."""
        return self.risk(sums)

    def loss_change(self, sums: Floats, seen: Floats, leaves: Ints, node: int) -> float:
        """How much more the rows `seen` at some `leaves` lose under one node's prediction. NaN if sums cannot tell."""
        return np.nan

    def require_scorable(self) -> None:
        """Refuse to score new rows if a constant is lacking."""
        return

    @property
    def loss_kind(self) -> LossKind:
        """What the inequalities may assume of the loss."""
        return "bounded"

    @property
    @abstractmethod
    def loss_bound(self) -> float | None:
        """The most that one row can lose, if that is known."""

    def loss_limits(self, heldout: Floats) -> tuple[float | None, float | None]:
        """The most that a risk can be, and the most that one of the rows with these total sums can add to it."""
        return self.loss_bound, self.loss_bound

    def in_population(self, scored: Scored, heldout: Floats) -> Scored:
        """Held-out rows, with these total sums, scaled so that their mean loss stands for the population's."""
        return scored

    def error_rates(self, sums: Floats, positive: Label | None) -> ErrorRates:
        """What false negatives and false positives are, for a task that has them."""
        raise NotImplementedError

    @property
    def allows_cut(self) -> bool:
        """Whether targets on error rates may give it a `cut`."""
        return False

    def with_cut(self, cut: Cut | None) -> Self:
        """The outcome with another cut, for a task that has error rates."""
        return replace(self, cut=cut)  # type: ignore[type-var]

    def with_cap(self, cap: float) -> Self:
        """The outcome with a derived cap, for a task that derives one."""
        return replace(self, cap=cap)  # type: ignore[type-var]

    # Evaluation

    def judge(self, samples: Samples) -> Judgement:
        """The metrics and comparisons of an evaluation. By default, fitted against observed, with no test."""
        seen = samples.seen.copy()
        seen[0] = 0
        found = self.comparison(samples.training, seen)
        if isinstance(found, Confusion):
            raise InputError(f"A {self.task.kind} tree cannot be evaluated until its outcome defines `judge`.")
        masses = with_total(found.masses[1:])
        expected, observed = (divide(with_total((found.masses * x)[1:]), masses) for x in found[1:])
        return Judgement({}, [Contrast(masses, expected, observed)])

    # Words

    @property
    @abstractmethod
    def wording(self) -> Wording:
        """What its figures are called."""

    @property
    def loss_name(self) -> str:
        """What the mean held-out loss is called, with any cap."""
        return self.wording.loss + ("" if self.cap is None else f" capped at {format_round(self.cap)} a row")

    def sizes(self, sums: Floats) -> dict[str, Floats]:
        """Each node's measures of size besides rows and weight, by name: any of "exposure" and "events"."""
        return {}

    @abstractmethod
    def comparison(self, sums: Floats, seen: Floats) -> Confusion | Calibration:
        """What some nodes, with these training `sums`, predict, against the rows `seen` in them.

        The root comes first, as in `predictions`, and has seen no rows.
        """


def too_little(known: Task, asked: Task) -> InputError:
    """The error for a task that a tree's sums cannot be scored under."""
    return InputError(f"The tree's sums are for {known!r}, and say too little for {asked!r}. Give data too.")
