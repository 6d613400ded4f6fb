"""Predicting a class, under costs and priors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from secateur.checks import is_number
from secateur.data.cells import UNSEEN
from secateur.data.encode import read_levels
from secateur.data.frozen import FrozenDict
from secateur.data.learn import learn_levels
from secateur.data.saved import Saved, check_labels, read_array, require
from secateur.data.schema import Column, Label
from secateur.data.table import Table
from secateur.errors import InputError, check_choice, option
from secateur.kernels.jit import Floats
from secateur.tasks.base import (
    LARGEST,
    Response,
)
from secateur.tasks.class_outcome import ClassOutcome
from secateur.tasks.class_task import ERRORS, LOSSES, ClassTask

MAX_CLASSES = 500
DOMINANT = 0.75  # with more of the rows than this in one class, few splits change a label


@dataclass(frozen=True)
class Classification(ClassTask):
    """Predict the label in column `target`.

    Args:
        target: The column of labels.
        costs: Maps (actual, predicted) to the cost of that error. Other errors cost 1.
        priors: Maps each label to its share of the population.
        risk: What pruning minimises. "error" is errors or their costs. "gini" and "entropy" give a tree of
            probabilities, which is judged on held-out rows by its Brier score. "auto" is "error", unless one class
            holds over three quarters of the training rows and there are no costs or priors. It is then "entropy", with
            probabilities that are never exactly 0 or 1.
        positive: The class that shares, monotone constraints, error rates and exported probabilities are about. By
            default it is the second of two, in sorted order.

    >>> task = Classification("fraud", costs={("yes", "no"): 5})
    """

    def __post_init__(self) -> None:
        check_choice("risk", self.risk, ("auto", "error", "gini", "entropy"))
        if isinstance(self.positive, np.generic):
            object.__setattr__(self, "positive", self.positive.item())
        if not isinstance(self.positive, str | int | float | None):
            raise InputError(f"{option('positive')} cannot be {self.positive!r}. Give the label of one class.")
        if not all(given is None or isinstance(given, Mapping) for given in (self.costs, self.priors)):
            raise InputError("Give costs as {(actual, predicted): cost} and priors as {label: share}.")
        for name in ("costs", "priors"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, FrozenDict(given))
        for pair, cost in (self.costs or {}).items():
            if not (isinstance(pair, tuple) and len(pair) == 2 and is_number(cost) and 0 <= cost <= LARGEST):
                raise InputError(
                    f"The cost {pair!r}: {cost!r} is not usable. Give (actual, predicted): a number of 0 or more."
                )
        if self.priors is not None:
            shares = list(self.priors.values())
            if not all(is_number(share) and share > 0 for share in shares) or abs(sum(shares) - 1) > 1e-6:
                raise InputError(
                    f"The priors for {self.target!r} must be above zero and sum to 1, but they are {shares}. "
                    "Give each class its share of the population."
                )

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.target,)

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.target,)

    def read(self, table: Table, weights: Floats, classes: tuple[Label, ...] = ()) -> Response:
        name = table.require(self.target, "the target")
        values = table.values(name, as_labels=True)
        if values.labels is None:
            return Response(np.asarray(values.data, np.float64), weights)
        if classes:
            places = read_levels(table, replace(table.known.get(name, Column(name)), levels=classes))
            if (stray := (places == UNSEEN) & (weights > 0)).any():
                row = int(stray.argmax())
                raise InputError(
                    f"Column {name!r} has the class {values.labels[int(values.data[row])]!r} at {table.place(row)}, "
                    f"which the tree never saw; it knows {list(classes[:12])}. Correct the label, or fit on "
                    "rows that include it."
                )
            return Response(places, weights, classes=classes)
        classes, places = learn_levels(values, None if weights.all() else np.flatnonzero(weights))
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"The target {name!r} has {len(classes):,} distinct labels, and the limit is {MAX_CLASSES} classes. "
                "This is probably the wrong task or column: for a number use regression."
            )
        if any(isinstance(label, float) and np.isinf(label) for label in classes):
            raise InputError(f"The target {name!r} has an infinite value. Correct it, or leave it empty.")
        return Response(places, weights, classes=classes)

    def outcome(self, training: Response) -> ClassOutcome:
        totals = np.bincount(training.values.astype(np.intp), training.weights, len(training.classes))
        untrained = tuple(np.flatnonzero(totals == 0).tolist())
        dominated = DOMINANT * totals.sum() < totals.max() and np.count_nonzero(totals) > 1
        rare = self.leaves_risk_open and bool(dominated)
        return ClassOutcome(self, training.classes, totals.astype(np.float64), untrained, rare, self.loss(rare))

    def for_targets(self, moves_cut: bool) -> Self:
        if self.risk != "auto":
            return self
        return replace(self, _for_cut=True) if moves_cut else replace(self, risk="error", _for_cut=False)

    @property
    def has_priors(self) -> bool:
        return bool(self.priors)

    def to_saved(self) -> Saved:
        # JSON's keys must be text, so each mapping is a list.
        costs = [[*pair, cost] for pair, cost in (self.costs or {}).items()]
        return {**vars(self), "costs": costs or None, "priors": self.priors and list(self.priors.items())}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        costs = saved["costs"] and {(actual, predicted): cost for actual, predicted, cost in saved["costs"]}
        return cls(**{**saved, "costs": costs, "priors": saved["priors"] and dict(saved["priors"])})

    def load_outcome(self, saved: Saved) -> ClassOutcome:
        classes = tuple(saved["classes"])
        totals = read_array(saved["totals"])
        untrained = read_array(saved["untrained"], np.int64)
        check_labels(classes)
        require(0 < len(classes) <= MAX_CLASSES and totals.shape == (len(classes),), "its classes do not fit")
        require((totals >= 0) & (totals < np.inf), "a class has an impossible weight")
        require(np.isin(untrained, np.flatnonzero(totals == 0)), "a class with training rows is said to have none")
        require(untrained.ndim == 1 and len(untrained) < len(classes), "its classes do not fit")
        rare = saved["rare"]
        require(rare is False or (rare is True and self.leaves_risk_open), "its risk does not fit its task")
        require(saved["loss"] in LOSSES, "its loss is unknown")
        require(rare or (saved["loss"] == ERRORS) == (self.loss(rare) == ERRORS), "its loss does not fit its task")
        return ClassOutcome(self, classes, totals, tuple(untrained.tolist()), rare, saved["loss"])
