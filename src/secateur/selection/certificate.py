"""What is guaranteed of a tree."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from secateur.data.frozen import Frozen, FrozenDict
from secateur.data.schema import Label
from secateur.deferred import deferred
from secateur.kernels.jit import Floats
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.selection.settings import TARGETS


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Frozen):
    """With probability `confidence` over the validation sample, all of these hold at once.

    The true risk of `tree` is at most `risk_bound`; it exceeds that of the best subtree on the path by at most
    `regret_bound`; it is under the root's by at least `gain_bound`, which may be negative; and any false-negative or
    false-positive bound holds. Risks are mean losses. If `targets` were set
    and no subtree met them, `certified` is false and `tree` is the one that came closest.
    Where growth started from given splits, those splits alone take the root's place.

    If the tree has a `cut`, every figure is for the tree as it predicts with that cut. It is not compared with other
    subtrees: `gain_bound` is None, and `regret_bound` is merely `risk_bound`.

    Attributes:
        tree: The tree that the guarantee is about.
        step: Its place among the subtrees compared.
        validation_risks: Each subtree's mean loss on the validation rows; NaN where withheld.
        risk_bounds: Each subtree's upper bound, looser for those not chosen. It is NaN where withheld, or where none of
            the chance of failure was spent.
        regret_bound: The most by which the tree's true risk exceeds that of the best subtree on the path.
        confidence: The chance that all the bounds hold.
        n: The number of independent units in the validation sample.
        method: "tight", "bernstein" or "hoeffding".
        inequality: The name of the inequality behind the bounds.
        treatment: What was taken as independent: "rows", "groups", or a kind of weight.
        loss: The name of the loss.
        loss_bound: The most that one row can lose.
        priors: Whether the classes were weighed by priors.
        capped_share: The share of validation rows whose loss reached the cap, if there is one.
        targets: The limits that were asked for, by name.
        positive: The class that the error rates are about.
        false_negative_bound: The most that the true false-negative rate can be, if it was bounded.
        false_positive_bound: The most that the true false-positive rate can be, if it was bounded.
        gain_bound: The least by which the tree's true risk is under the root's. It is None under "bernstein", and in
            version 1 of the model file.
        candidates: How many subtrees had a part of the chance of failure.
        rows_needed: If the bounds cannot tell the tree from the root, about how many units would.
        sensitivity: For a tree with a cut, the share of positive validation rows that it finds.
        specificity: For a tree with a cut, the share of negative validation rows that it clears.
        shortage: A note, if a class has too few validation rows for its target, whatever the tree.
    """

    tree: Tree
    step: int
    validation_risks: Floats
    risk_bounds: Floats
    regret_bound: float
    confidence: float
    n: int
    method: str
    inequality: str
    treatment: str
    loss: str
    loss_bound: float
    priors: bool = False
    capped_share: float | None = None
    targets: dict[str, float] = field(default_factory=dict)
    positive: Label | None = None
    false_negative_bound: float | None = None
    false_positive_bound: float | None = None
    gain_bound: float | None = None
    # These two need every subtree's figures, so they are worked out before any is withheld.
    candidates: int = 1
    rows_needed: int | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    shortage: Note | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "targets", FrozenDict(self.targets))
        # Early model files withheld nothing, and did not store these two.
        if self.cut is None and not np.isnan(self.validation_risks).any():
            needed = estimate_rows_needed(self.validation_risks, self.step, self.regret_bound, self.n, self.gain_bound)
            object.__setattr__(self, "candidates", int(np.isfinite(self.risk_bounds).sum()))
            object.__setattr__(self, "rows_needed", needed)

    @property
    def validation_risk(self) -> float:
        """The tree's mean loss on the validation sample."""
        return float(self.validation_risks[self.step])

    @property
    def risk_bound(self) -> float:
        """The most that the tree's true risk can be."""
        return float(self.risk_bounds[self.step])

    @property
    def cut(self) -> float | None:
        """The probability of the `positive` class from which a leaf predicts it, if the cut was moved."""
        return None if self.tree.cut is None else self.tree.cut.threshold

    @property
    def units(self) -> str:
        """What `n` counts."""
        return {"groups": "groups", "frequency": "observations"}.get(self.treatment, "rows")

    @property
    def reached(self) -> dict[str, float]:
        """The bound that answers each target."""
        bounds = (self.regret_bound, self.risk_bound, self.false_negative_bound, self.false_positive_bound)
        pairs = zip(("tolerance", *TARGETS), bounds, strict=True)
        return {name: bound for name, bound in pairs if name in self.targets and bound is not None}

    @property
    def certified(self) -> bool:
        """Whether every target was met."""
        return all(bound <= self.targets[name] for name, bound in self.reached.items())

    @property
    def gain_over_root(self) -> float:
        """By how much the tree's validation risk is under the root's."""
        return _gain_over_root(self.validation_risks, self.step)

    @property
    def assumptions(self) -> list[str]:
        """What must be true for the guarantee to hold."""
        return list(deferred("present.certificate").assumptions(self))

    def sentences(self) -> list[str]:
        """The guarantee in plain words, without its assumptions."""
        return list(deferred("present.certificate").sentences(self))

    def to_dict(self) -> dict[str, Any]:
        """The certificate as JSON-ready values."""
        return dict(deferred("present.certificate").certificate_facts(self))

    def __repr__(self) -> str:
        return str(deferred("present.certificate").certificate_text(self))

    def _repr_html_(self) -> str:
        return str(deferred("present.notebook").certificate_html(self))


def _gain_over_root(risks: Floats, step: int) -> float:
    return 0.0 if math.isclose(risks[-1], risks[step], rel_tol=1e-10) else float(risks[-1] - risks[step])


def estimate_rows_needed(risks: Floats, step: int, regret_bound: float, n: int, gain_bound: float | None) -> int | None:
    """If `n` units cannot tell a subtree from the root, about how many would."""
    gain = _gain_over_root(risks, step)
    # The regret that was observed is no part of the width: more rows would not shrink it.
    width = regret_bound - float(risks[step] - risks.min()) if gain_bound is None else gain - gain_bound
    if not 0 < gain <= width:
        return None
    # Widths shrink as one over the square root of n. The estimate is rough, so it is given to two digits.
    return int(Context(2, ROUND_CEILING).create_decimal(math.ceil(n * (width / gain) ** 2 + 1)))
