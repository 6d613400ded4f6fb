"""The settings of a classification, which its outcome and its wording read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from secateur.data.schema import Label
from secateur.tasks.base import Task

ERRORS, BRIER, SUMMED_BRIER = LOSSES = ("errors", "Brier", "summed Brier")
SUMMED_BRIER_NAME = "Brier score summed over both classes"


@dataclass(frozen=True)
class ClassTask(Task):
    """The fields of `Classification`, which documents and checks them."""

    target: str
    costs: Mapping[tuple[Label, Label], float] | None = None
    priors: Mapping[Label, float] | None = None
    risk: str = "auto"
    positive: Label | None = None
    _for_cut: bool = field(default=False, repr=False, kw_only=True)  # "auto" prunes on entropy, and scores errors

    HAS_ERROR_RATES = True
    CAN_BE_GUIDED = True

    @property
    def leaves_risk_open(self) -> bool:
        """Whether the training rows decide between errors and probabilities."""
        return self.risk == "auto" and not (self.costs or self.priors or self._for_cut)

    def loss(self, rare: bool) -> str:
        """Which of LOSSES judges its trees on held-out rows."""
        return BRIER if rare or self.risk in ("gini", "entropy") else ERRORS
