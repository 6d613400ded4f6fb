"""How a subtree is to be chosen, and the record of how one was."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from secateur.checks import check_whole, is_number
from secateur.data.frozen import Frozen
from secateur.data.schema import Label
from secateur.errors import InputError, check_choice, option
from secateur.kernels.jit import Floats
from secateur.notes import Note

RULES = ("min", "1se", "near", "hoeffding", "preselected", "targets")
RATES = ("max_false_negative", "max_false_positive")
TARGETS = ("max_risk", *RATES)


def _numbers(name: str, given: Any) -> tuple[float, ...]:
    try:
        return tuple(map(float, np.asarray(given, np.float64).tolist()))
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be numbers, not {reprlib.repr(given)}. Give one for each subtree on the path, largest first."
        ) from None


@dataclass(frozen=True)
class CrossValidation:
    """Choose by K-fold cross-validation, which uses every row and gives no certificate.

    Args:
        folds: The number of folds, or the name of a column that gives each row's fold.
        rule: "min" takes the least loss, and "1se" the smallest tree within one standard error of it. "near" takes the
            smallest that gives up no more than 3% in loss and 5% of the gain over the root.
        repeats: Losses are averaged over this many shuffles, and `fit.stability` shows how often each size was chosen.
            Only the folds vary; `bootstrap` varies the rows.

    >>> select = CrossValidation(folds=5, rule="1se", repeats=20)
    """

    folds: int | str = 10
    rule: str = "min"
    repeats: int = 1

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, ("min", "1se", "near"))
        check_whole("repeats", self.repeats, 1, 10_000)
        if not isinstance(self.folds, str):
            check_whole("folds", self.folds, 2)
        elif self.repeats > 1:
            raise InputError(
                f"Folds from a column cannot be reshuffled. Give a number of folds, or drop {option('repeats')}."
            )


@dataclass(frozen=True, eq=False)
class Holdout:
    """Choose on rows that take no part in growth, and certify the choice where the loss is bounded.

    With `max_risk`, `max_false_negative` or `max_false_positive`, the smallest subtree that is certified to meet them
    all is chosen.

    A target on an error rate also moves the cut on the leaves' probabilities, and the tree then predicts with that cut.
    With one such target, the rule that is best on the other rate is chosen. The cut stays where it is under a
    `tolerance`, `preselected`, or a task with `risk="error"`.

    Args:
        data: A frame of validation rows. Without it, rows of the table are held out at random.
        share: The share of the table to hold out, if there is no `data`.
        confidence: The chance that the bounds hold, between 0 and 1.
        method: The bound: "tight" (Gaffke's), "bernstein" (wider, with older proofs), "hoeffding", or "none" to choose
            without a certificate.
        budget: How the chance of failure is divided among subtrees: "training" (the default), "grid", "uniform" (the
            default for "hoeffding"), "complexity", or a weight for each subtree.
        allowances: For "hoeffding", an allowance for each subtree in place of a budget. They then fix the confidence.
        preselected: Choose by cross-validation within the training rows, and spend the whole budget on that tree.
        tolerance: Take the smallest subtree that is certified to be this close to the best on the path, in mean loss.
        max_risk: The most that the true mean loss may be.
        max_false_negative: The most that the true false-negative rate may be.
        max_false_positive: The most that the true false-positive rate may be.
        positive: The class that those rates are about. By default it is the task's, or else the second of two.
        rule: "min" for the subtree of least validation risk, or "near" as in `CrossValidation`.

    >>> select = Holdout(confidence=0.99, tolerance=0.02)
    """

    data: Any = field(default=None, repr=False)
    share: float = 0.3
    confidence: float = 0.95
    method: str = "tight"
    budget: str | Sequence[float] | None = None
    allowances: Sequence[float] | None = None
    preselected: bool = False
    tolerance: float | None = None
    max_risk: float | None = None
    max_false_negative: float | None = None
    max_false_positive: float | None = None
    positive: Label | None = None
    rule: str = "min"

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, ("min", "near"))
        check_choice("method", self.method, ("tight", "bernstein", "hoeffding", "none"))
        if isinstance(self.budget, str):
            check_choice("budget", self.budget, ("training", "grid", "uniform", "complexity"))
        elif self.budget is not None:
            object.__setattr__(self, "budget", _numbers("The budget", self.budget))
        if self.allowances is not None:
            object.__setattr__(self, "allowances", _numbers("allowances", self.allowances))
        for name, usual in (("share", 0.3), ("confidence", 0.95)):
            if not (is_number(value := getattr(self, name)) and 0 < value < 1):
                raise InputError(
                    f"{name} cannot be {reprlib.repr(value)}. Give a number between 0 and 1, like {usual}."
                )
        for name, value in self.targets.items():
            most = 1 if name in RATES else float("inf")
            if not (is_number(value) and 0 <= value <= most):
                raise InputError(f"{name} cannot be {value!r}. Give a rate or a mean loss, such as 0.05.")
        if self.allowances is not None and (self.method != "hoeffding" or self.budget is not None):
            raise InputError(f"allowances go with {option('method', 'hoeffding')}, in place of a budget.")
        if self.preselected and self.method in ("tight", "bernstein") and self.budget is not None:
            raise InputError("A tree chosen beforehand gets the whole budget. Drop the budget, or choose from a path.")
        if self.method == "none" and self.targets:
            raise InputError(
                f"A tolerance or a target needs a certificate. Drop it, or drop {option('method', 'none')}."
            )
        if self.method == "hoeffding" and (self.asks_rates or (isinstance(self.budget, str) and self.budget == "grid")):
            raise InputError(
                f"Hoeffding's rule covers neither error rates by class nor a grid. Use {option('method', 'tight')}."
            )

    @property
    def targets(self) -> dict[str, float]:
        """The limits that the chosen tree must be certified to meet."""
        return {name: value for name in ("tolerance", *TARGETS) if (value := getattr(self, name)) is not None}

    @property
    def asks_rates(self) -> bool:
        """Whether a false-negative or a false-positive rate is to be certified."""
        return any(name in self.targets for name in RATES)

    @property
    def moves_cut(self) -> bool:
        """Whether the cut on the leaves' probabilities is chosen along with the subtree, where the task allows."""
        return self.asks_rates and self.tolerance is None and not self.preselected


class RoundedMetric(NamedTuple):
    """A metric of the chosen tree on held-out rows, its interval, and the root's figure. None stands for none."""

    name: str
    value: float | None
    lower: float | None
    upper: float | None
    root: float | None


@dataclass(frozen=True, eq=False)
class Selection(Frozen):
    """What was run to choose a subtree, and the held-out loss that it found for each."""

    method: str  # "holdout" or "cv"
    rule: str  # one of RULES
    step: int  # the place on the path of the subtree chosen
    heldout_loss: Floats  # NaN where withheld; see selection/disclosure.py
    heldout_se: Floats
    heldout_rows: int
    folds: int = 0
    choices: tuple[int, ...] = ()  # the step that each repeat of cross-validation chose
    reason: Note | None = None  # why this method, where it was not asked for by name
    capped: bool = False  # whether the held-out losses are under the outcome's cap
    trade_offs: tuple[Note, ...] = ()  # what the choice gave up, and what smaller subtrees would keep
    metrics: tuple[RoundedMetric, ...] = ()  # kept only where withheld sums could not give them later
    has_cut: bool = False  # whether the tree that was chosen predicts by a cut on its probabilities
