"""The limits and choices that shape a maximal tree."""

from collections.abc import Mapping
from dataclasses import dataclass

from secateur.checks import check_whole
from secateur.data.frozen import FrozenDict
from secateur.data.schema import Schema
from secateur.errors import InputError, check_choice, suggestion
from secateur.kernels.layout import MAX_ROWS, Criterion
from secateur.measure.tree import MIN_ROWS
from secateur.tasks.base import Outcome, SplitTarget
from secateur.tasks.classification import ClassOutcome


@dataclass(frozen=True)
class Growth:
    """How the maximal tree is grown. Sizes count rows, whatever their weight.

    `criterion` is for classes: "gini" (the default) or "entropy". With `missing="learn"` missing values take the
    better side of each split; with "surrogates" other columns stand in, as in rpart. `monotone` maps a column to 1
    or -1, so that the prediction (for two classes, the probability of the second) never falls or never rises with
    it, in any subtree. `competitors` keeps that many runner-up splits at each node. `max_depth=None` has no limit.

    >>> growth = Growth(min_samples_leaf=50, monotone={"age": -1})
    """

    min_samples_split: int = 20
    min_samples_leaf: int = MIN_ROWS
    max_depth: int | None = 30
    criterion: str | None = None
    missing: str = "learn"
    monotone: Mapping[str, int] | None = None
    competitors: int = 0

    def __post_init__(self) -> None:
        check_whole("min_samples_split", self.min_samples_split, 1)
        check_whole("min_samples_leaf", self.min_samples_leaf, 1)
        check_whole("max_depth", 0 if self.max_depth is None else self.max_depth, 0)
        check_whole("competitors", self.competitors, 0, 100)
        check_choice("criterion", self.criterion, (None, "gini", "entropy"))
        check_choice("missing", self.missing, ("learn", "surrogates"))
        monotone = {} if self.monotone is None else self.monotone
        if not isinstance(monotone, Mapping) or any(sign not in (-1, 0, 1) for sign in monotone.values()):
            raise InputError("Give monotone as {column: 1} for rising and {column: -1} for falling.")
        if self.monotone is not None:
            object.__setattr__(self, "monotone", FrozenDict(self.monotone))

    def directions(self, schema: Schema) -> list[int]:
        """Each column's monotone constraint, or 0."""
        kinds = {column.name: column.kind for column in schema}
        signs = {str(name): int(sign) for name, sign in (self.monotone or {}).items() if sign}
        for name in signs:
            if name not in kinds:
                raise InputError(f"monotone names {name!r}, which is not a feature. {suggestion(name, kinds)}")
            if kinds[name] in ("category", "boolean"):
                raise InputError(
                    f"monotone names {name!r}, which has no order. Make it a number, or an ordered category: "
                    f"pd.Categorical(values, levels, ordered=True), or --order {name}=LOW,...,HIGH."
                )
        return [signs.get(column.name, 0) for column in schema]

    def gain_unit(self, outcome: Outcome, classes: int) -> int:
        """What the kernels' gains are multiplied by: on two classes, Gini impurity is twice the squared error."""
        return 2 if isinstance(outcome, ClassOutcome) and classes == 1 and self.criterion != "entropy" else 1

    def compiled(self, outcome: Outcome, target: SplitTarget, mean: float) -> Criterion:
        """These settings as the kernels take them, for rows whose overall mean is `mean`."""
        monotone = any((self.monotone or {}).values())
        if self.criterion is not None and not isinstance(outcome, ClassOutcome):
            raise InputError("criterion is for classification; other tasks split on their own loss. Leave it out.")
        if monotone and target.classes > 1:
            raise InputError("monotone needs two classes or a numeric target. Merge classes, or leave it out.")
        prior_total = target.prior_total if mean > 0 else 0.0
        return Criterion(
            power=float(target.power),
            entropy=self.criterion == "entropy",
            positive=target.positive,
            prior_total=prior_total,
            prior_mass=prior_total / mean if prior_total else 0.0,
            min_leaf=int(self.min_samples_leaf),
            min_split=int(max(self.min_samples_split, 2 * self.min_samples_leaf)),
            max_depth=MAX_ROWS if self.max_depth is None else int(self.max_depth),
            learn_missing=self.missing == "learn",
            monotone=monotone,
            min_minority=0.0,
        )
