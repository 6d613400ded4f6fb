"""What is guaranteed of a tree, and how to say it."""

import math
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from secateur.data.frozen import Frozen, FrozenDict
from secateur.data.schema import Label
from secateur.kernels.jit import Floats
from secateur.tree.text import count
from secateur.tree.tree import Tree

TREATMENTS = {
    "rows": "",
    "groups": "A group counts once, by the mean loss of its rows, however many it has.",
    "frequency": "Each weight counts that many independent observations.",
    "importance": "No row's importance weight can ever exceed the declared cap.",
    "training": "The weights steered growth only; the risk is unweighted, and rows of weight zero are left out.",
}
TARGET_NAMES = {
    "tolerance": "a distance from the best subtree of",
    "max_risk": "a true risk of",
    "max_false_negative": "a false-negative rate of",
    "max_false_positive": "a false-positive rate of",
}


def round_up(bound: float) -> str:
    """A bound to three digits, never rounded in its own favour."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal(repr(float(bound)))):,.12g}"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Frozen):
    """With probability `confidence` over the validation sample, all of these hold at once.

    The true risk of `tree` is at most `risk_bound`; it exceeds that of the best subtree on the path by at most
    `regret_bound`; and any false-negative or false-positive bound holds. Risks are mean losses. If `targets` were
    set and no subtree met them, `certified` is false and `tree` is the one that came closest.
    """

    tree: Tree
    step: int  # its place among the subtrees compared
    validation_risks: Floats  # of every subtree; NaN where withheld
    risk_bounds: Floats  # of every subtree; NaN where withheld, or none of the budget was spent
    regret_bound: float
    confidence: float
    n: int  # independent units
    method: str  # "tight" or "hoeffding"
    inequality: str
    treatment: str  # a key of TREATMENTS
    loss: str
    loss_bound: float  # the most that one row can lose
    priors: bool = False
    capped_share: float | None = None  # of validation rows whose loss reached the cap
    targets: dict[str, float] = field(default_factory=dict)
    positive: Label | None = None
    false_negative_bound: float | None = None
    false_positive_bound: float | None = None
    # These two need every subtree's figures, so they are worked out before any is withheld.
    candidates: int = 1  # the subtrees that had a part of the budget
    rows_needed: int | None = None  # if the bounds cannot tell the tree from the root, about how many units would

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "targets", FrozenDict(self.targets))
        if not np.isnan(self.validation_risks).any():
            object.__setattr__(self, "candidates", int(np.isfinite(self.risk_bounds).sum()))
            object.__setattr__(self, "rows_needed", self._estimate_rows_needed())

    @property
    def validation_risk(self) -> float:
        """The tree's mean loss on the validation sample."""
        return float(self.validation_risks[self.step])

    @property
    def risk_bound(self) -> float:
        """The most that the tree's true risk can be."""
        return float(self.risk_bounds[self.step])

    @property
    def units(self) -> str:
        """What `n` counts."""
        return {"groups": "groups", "frequency": "observations"}.get(self.treatment, "rows")

    @property
    def reached(self) -> dict[str, float]:
        """The bound that answers each target."""
        bounds = (self.regret_bound, self.risk_bound, self.false_negative_bound, self.false_positive_bound)
        pairs = zip(TARGET_NAMES, bounds, strict=True)
        return {name: bound for name, bound in pairs if name in self.targets and bound is not None}

    @property
    def certified(self) -> bool:
        """Whether every target was met."""
        return all(bound <= self.targets[name] for name, bound in self.reached.items())

    @property
    def gain_over_root(self) -> float:
        """By how much the tree's validation risk is under the root's."""
        root = float(self.validation_risks[-1])
        return 0.0 if math.isclose(root, self.validation_risk, rel_tol=1e-10) else root - self.validation_risk

    def _estimate_rows_needed(self) -> int | None:
        # The regret that was observed is no part of the width: more rows would not shrink it.
        width = self.regret_bound - (self.validation_risk - float(self.validation_risks.min()))
        if not 0 < self.gain_over_root <= width:
            return None
        # Widths shrink as one over the square root of n. The estimate is rough, so it is given to two digits.
        needed = self.n * (width / self.gain_over_root) ** 2 + 1
        return int(Context(2, ROUND_CEILING).create_decimal(math.ceil(needed)))

    @property
    def assumptions(self) -> list[str]:
        """What must be true for the guarantee to hold."""
        alike = "the future rows of their class" if self.priors else f"future {self.units}"
        assumed = [
            f"The validation {self.units} are independent of each other and of the training rows, and are "
            f"distributed like {alike}.",
            "They were not used to tune any setting, and the tree is not refitted.",
            TREATMENTS[self.treatment],
            "Copies of a row count once, so the risk is that of rows before any oversampling."
            * self.tree.provenance.design.copies,
            "The declared priors are the true class shares." if self.priors else "",
            "No target can ever leave its declared bounds." if getattr(self.tree.outcome, "span", None) else "",
        ]
        return [sentence for sentence in assumed if sentence]

    def sentences(self) -> list[str]:
        """The guarantee in plain words, without its assumptions."""
        return [*self._verdict(), *self._claims(), *self._cautions()]

    def _verdict(self) -> list[str]:
        if not self.targets:
            return []
        wanted = " and ".join(f"{TARGET_NAMES[name]} at most {self.targets[name]:g}" for name in self.reached)
        if self.certified:
            return [f"Certified to have {wanted}."]
        reached = " and ".join(map(round_up, self.reached.values()))
        best = "bound reached is" if len(self.reached) == 1 else "bounds reached together are"
        alone = self.candidates == 1
        subject = "this tree could not" if alone else "no subtree tested could"
        verdict = f"Not certified: {subject} be shown to have {wanted}; the best {best} {reached}."
        untried = alone and len(self.risk_bounds) > 1
        return [verdict, "No other subtree was tried: for that, certify the path."] if untried else [verdict]

    def _claims(self) -> list[str]:
        # Rounding never turns a high confidence into certainty.
        percent = Context(6, ROUND_FLOOR).create_decimal(repr(min(round(100 * self.confidence, 10), 99.9999)))
        basis = {"groups": ", averaged over groups,", "importance": ", weighted by importance,"}.get(self.treatment, "")
        basis = ", under the declared priors," if self.priors else basis
        claim = (
            f"With {percent.normalize():f}% confidence, this {self.tree.n_leaves:,}-leaf tree's true {self.loss}"
            f"{basis} is at most {round_up(self.risk_bound)} (it was {self.validation_risk:.4g} on "
            f"{count(self.n, f'held-out {self.units[:-1]}')})"
        )
        if (subtrees := len(self.validation_risks)) > 1:
            claim += (
                f", and is within {round_up(self.regret_bound)} of the best of the {subtrees:,} subtrees on the path"
            )
        rates = [
            f"its false-{name} rate is at most {round_up(bound)}"
            for name, bound in (("negative", self.false_negative_bound), ("positive", self.false_positive_bound))
            if bound is not None
        ]
        also = f"Under the same guarantee, with {self.positive!r} as the positive class, {' and '.join(rates)}."
        return [f"{claim}.", also] if rates else [f"{claim}."]

    def _cautions(self) -> list[str]:
        said = []
        if self.capped_share is not None:
            rows = "observations" if self.treatment == "frequency" else "rows"
            said.append(
                f"This covers the capped loss only: {self.capped_share:.1%} of the held-out {rows} reached the cap, "
                "and the uncapped loss may be higher."
            )
        if self.risk_bound >= self.loss_bound:
            said.append("The bound on the risk is the loss's own limit, so it says nothing.")
        if self.rows_needed is not None:
            said.append(
                f"The guarantee is too wide to tell the tree from the root, which it beat by {self.gain_over_root:.3g}"
                f"; that would take about {self.rows_needed:,} held-out {self.units}."
            )
        elif self.tree.n_leaves > 1 and self.gain_over_root <= 0:
            said.append(f"On these {self.units} the tree did no better than the root.")
        elif self.tree.n_leaves == 1 and self.certified and len(self.targets) == 1 and self.positive is not None:
            said.append("A tree that always gives one answer meets such a target; pair it with a second one.")
        return said

    def to_dict(self) -> dict[str, Any]:
        """The certificate as JSON-ready values."""
        names = (
            *("certified", "confidence", "risk_bound", "regret_bound", "validation_risk", "n", "units", "loss"),
            *("loss_bound", "method", "inequality", "treatment", "capped_share", "targets", "positive"),
            *("false_negative_bound", "false_positive_bound", "rows_needed", "assumptions"),
        )
        facts = {name: getattr(self, name) for name in names} | {"targets": dict(self.targets)}
        return {"leaves": self.tree.n_leaves, **facts, "statement": " ".join(self.sentences())}

    def __repr__(self) -> str:
        method = f"Method: {self.method} ({self.inequality}). Assumed: {' '.join(self.assumptions)}"
        return f"{' '.join(self.sentences())}\n{method}"

    def _repr_html_(self) -> str:
        from secateur.reporting.notebook import certificate_html

        return certificate_html(self)
