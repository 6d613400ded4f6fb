"""Predicting a class, under costs and priors."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from secateur.checks import is_number
from secateur.data.cells import UNSEEN
from secateur.data.encode import read_levels
from secateur.data.frozen import Frozen, FrozenDict, freeze
from secateur.data.learn import learn_levels
from secateur.data.saved import Saved, check_labels, read_array, require
from secateur.data.schema import Column, Label, find_labels
from secateur.data.table import Table
from secateur.errors import InputError, check_choice, option, suggestion
from secateur.formatting import count, format_share, listed, name_class, plain, quote
from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.sums import FIRST_CLASS, add_upward, tally_classes
from secateur.tasks.base import (
    LARGEST,
    Confusion,
    Cut,
    ErrorRates,
    LossKind,
    Outcome,
    Response,
    SplitTarget,
    Task,
    Wording,
    too_little,
)
from secateur.tasks.leaves import LeafRows
from secateur.tasks.scale import Scale, binomial_convex
from secateur.tasks.share_evidence import ShareEvidence

MAX_CLASSES = 500
TIE = 1e-12  # costs this close, in proportion, are equal
DOMINANT = 0.75  # with more of the rows than this in one class, few splits change a label
MOST_SHRINKAGE = 0.01
ERRORS, BRIER, SUMMED_BRIER = LOSSES = ("errors", "Brier", "summed Brier")
SUMMED_BRIER_NAME = "Brier score summed over both classes"


@dataclass(frozen=True)
class Classification(Task):
    """Predict the label in column `target`.

    `costs` maps (actual, predicted) to the cost of that error; other errors cost 1. `priors` maps each label to
    its share of the population. `risk` is what pruning minimises: "error" (errors or their costs), or "gini" or
    "entropy" for a tree of probabilities, which is then judged on held-out rows by its Brier score. "auto" is
    "error", unless one class holds over three quarters of the training rows and there are no costs or priors. It is
    then "entropy", with probabilities that are never exactly 0 or 1.

    `positive` is the class that shares, monotone constraints, error rates and exported probabilities are about. By
    default it is the second of two, in sorted order.

    >>> task = Classification("fraud", costs={("yes", "no"): 5})
    """

    target: str
    costs: Mapping[tuple[Label, Label], float] | None = None
    priors: Mapping[Label, float] | None = None
    risk: str = "auto"
    positive: Label | None = None
    _for_cut: bool = field(default=False, repr=False, kw_only=True)  # "auto" prunes on entropy, and scores errors

    HAS_ERROR_RATES = True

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

    def outcome(self, training: Response) -> "ClassOutcome":
        totals = np.bincount(training.values.astype(np.intp), training.weights, len(training.classes))
        untrained = tuple(np.flatnonzero(totals == 0).tolist())
        dominated = DOMINANT * totals.sum() < totals.max() and np.count_nonzero(totals) > 1
        rare = self.leaves_risk_open and bool(dominated)
        return ClassOutcome(self, training.classes, totals.astype(np.float64), untrained, rare, self.loss(rare))

    @property
    def leaves_risk_open(self) -> bool:
        """Whether the training rows decide between errors and probabilities."""
        return self.risk == "auto" and not (self.costs or self.priors or self._for_cut)

    def loss(self, rare: bool) -> str:
        """Which of LOSSES judges its trees on held-out rows."""
        return BRIER if rare or self.risk in ("gini", "entropy") else ERRORS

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

    def load_outcome(self, saved: Saved) -> "ClassOutcome":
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


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome, Frozen):
    """A classification, with its classes and the training weight of each."""

    task: Classification
    classes: tuple[Label, ...] = field()  # with no default
    totals: Floats
    # The places of classes that only held-out rows have. They are scored, but shape no split and are never predicted.
    untrained: tuple[int, ...] = ()
    rare: bool = False  # the risk "auto" came to probabilities
    loss: str = ERRORS  # on held-out rows. Models of version 1 sum the Brier score even over two classes.
    cut: Cut | None = None

    cap = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.costs, self.factors, self.positive  # a misnamed class should stop the work before it starts

    def place_of(self, label: Label, purpose: str) -> int:
        place = find_labels([label], self.classes)[0]
        if place == UNSEEN:
            raise InputError(
                f"{purpose} name the class {label!r}, which {self.task.target!r} does not have. "
                f"{suggestion(label, self.classes)}"
            )
        return place

    @cached_property
    def positive(self) -> int | None:
        if self.task.positive is not None:
            return self.place_of(self.task.positive, "The options")
        return 1 if len(self.classes) == 2 else None

    @property
    def pruned_on(self) -> str:
        """The task's risk, with "auto" resolved."""
        if self.task.risk != "auto":
            return self.task.risk
        return "entropy" if self.rare or self.task._for_cut else "error"

    @property
    def allows_cut(self) -> bool:
        return self.task.risk != "error"

    def for_targets(self) -> Self:
        return replace(self, loss=ERRORS) if self.rare else self

    def resolved_like(self, earlier: Outcome | None) -> Self:
        rare = self.task.leaves_risk_open and isinstance(earlier, ClassOutcome) and earlier.rare
        return replace(self, rare=rare, loss=self.task.loss(rare))

    @cached_property
    def trained(self) -> Ints:
        """The places of all other classes than the `untrained`."""
        return freeze(np.delete(np.arange(len(self.classes)), self.untrained))

    @cached_property
    def costs(self) -> Floats:
        """The cost of each [actual, predicted] pair."""
        costs = 1.0 - np.eye(len(self.classes))
        for pair, cost in (self.task.costs or {}).items():
            actual, predicted = (self.place_of(label, "The costs") for label in pair)
            if actual == predicted and cost != 0:
                raise InputError(f"The costs charge {cost} for predicting {pair[0]!r} rightly. Cost errors only.")
            costs[actual, predicted] = cost
        stakes = costs[np.ix_(self.trained, self.trained)].sum(axis=1)
        if len(stakes) > 1 and not stakes.all():
            free = self.classes[self.trained[stakes.argmin()]]
            raise InputError(f"No error on the class {free!r} costs anything. Give one a cost, or drop those rows.")
        return freeze(costs)

    @cached_property
    def priors(self) -> Floats | None:
        """Each class's declared share, if shares were declared."""
        if self.task.priors is None:
            return None
        priors = np.zeros(len(self.classes))
        for label, share in self.task.priors.items():
            priors[self.place_of(label, "The priors")] = share
        if not priors.all():
            raise InputError(f"The priors leave out {self.classes[int(priors.argmin())]!r}. Give every class one.")
        return freeze(priors / float(priors.sum()))

    @cached_property
    def factors(self) -> Floats:
        """What turns each class's weight into its share under the priors."""
        if self.priors is None:
            return freeze(np.ones(len(self.classes)))
        if not self.totals.all():
            raise InputError(
                f"The class {self.classes[int(self.totals.argmin())]!r} has a prior but no row in the training or "
                "the validation part. Use more rows, or cross-validate."
            )
        return freeze(self.priors * float(self.totals.sum()) / self.totals)

    def split_target(self, response: Response) -> SplitTarget:
        masses = response.weights
        count = len(self.trained)
        if count > 1 and (self.task.costs or self.task.priors):
            altered = self.factors * self.costs[:, self.trained].sum(axis=1)
            altered *= self.totals.sum() / (altered @ self.totals)
            masses = masses * altered[response.values.astype(np.intp)]
        values = (
            np.searchsorted(self.trained, response.values).astype(np.float64) if self.untrained else response.values
        )
        errors = self.pruned_on == "error" and self.loss_kind == "errors"
        direction = -1 if self.positive == self.trained[0] else 1
        classes = count if count > 2 else 1
        return SplitTarget(masses, values, classes, are_classes=True, counts_errors=errors, direction=direction)

    def events(self, response: Response) -> Floats:
        # A limit on the commoner class would look like one on defaults or deaths, and protect nothing.
        if self.positive is None or (self.task.positive is None and self.totals[1] > 3 * self.totals[0]):
            rarest = self.classes[int(self.totals.argmin())]
            raise InputError(
                f"{option('min_events')} counts rows of the positive class. Say which of {list(self.classes[:12])} "
                f"that is, as in {option('positive', rarest)}."
            )
        return np.where(response.values == self.positive, 1.0, 0.0)

    @property
    def n_sums(self) -> int:
        return FIRST_CLASS + len(self.classes)

    @property
    def n_figures(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    def figures(self, response: Response) -> tuple[Floats, Iterable[Floats]]:
        if self.n_figures == 1:
            return response.weights, [response.values]
        return response.weights, (response.values == place for place in range(len(self.classes)))

    def check_sums(self, sums: Floats) -> None:
        require(sums >= 0, "a count or a weight is negative")

    def masses(self, sums: Floats) -> Floats:
        return np.asarray(sums[:, FIRST_CLASS:].sum(axis=1))

    def tally(self, node_of_row: Ints, n_nodes: int, response: Response) -> Floats:
        sums = np.zeros((n_nodes, self.n_sums))
        tally_classes(node_of_row, response.values, response.weights, sums)
        return sums

    def merge(self, sums: Floats, more: Floats) -> Floats:
        return sums + more

    def roll_up(self, parent: Ints, sums: Floats) -> Floats:
        add_upward(read_only(parent, np.int32), sums)
        return sums

    def _by_class(self, sums: Floats) -> Floats:
        return sums[:, FIRST_CLASS:] if self.priors is None else sums[:, FIRST_CLASS:] * self.factors

    def _shares(self, sums: Floats) -> Floats:
        masses = self._by_class(sums)
        shares: Floats = masses / masses.sum(axis=1, keepdims=True)
        return shares

    @property
    def shrinkage(self) -> float:
        """How far every node's shares move toward the root's. Like their standard errors, it falls with more rows."""
        return min(MOST_SHRINKAGE, float(self.totals.sum()) ** -0.5) if self.rare else 0.0

    def probabilities(self, sums: Floats) -> Floats:
        """Each node's probability of each class: priors count, costs do not. The root comes first."""
        shares = self._shares(sums)
        # One proportion for all nodes keeps their order, and keeps every subtree's expected counts the actual ones.
        if self.rare:
            shares += self.shrinkage * (shares[0] - shares)
        return shares

    def decisions(self, sums: Floats) -> Ints:
        """Each node's class of least cost, the first of them on a tie. A cut decides for or against its own class."""
        masses = self.probabilities(sums) if self.rare else self._by_class(sums)
        costs = masses @ self.costs if self.task.costs else -masses
        costs[:, self.untrained] = np.inf
        if self.cut is not None:
            above = self.probabilities(sums)[:, self.cut.positive] >= self.cut.threshold
            costs[:, self.cut.positive] = np.inf
            costs[above] = np.arange(len(self.classes)) != self.cut.positive
        least = costs[np.arange(len(costs)), costs.argmin(axis=1), None]
        decisions: Ints = (costs <= least + TIE * np.abs(least)).argmax(axis=1)
        return decisions

    def predictions(self, sums: Floats) -> NDArray[Any]:
        labels = np.array(self.classes, object if isinstance(self.classes[0], str) else None)
        return labels[self.decisions(sums)]

    def scale(self, sums: Floats, positive: int | None = None) -> Scale:
        place = self.positive if positive is None else positive
        if place is None:
            raise InputError(
                f"Say which of {list(self.classes[:12])} is the positive class, with {option('positive')}."
            )
        masses = self._by_class(sums).sum(axis=1)
        return Scale(self.probabilities(sums)[:, place], masses, binomial_convex, "binomial deviance", place)

    def observed(self, sums: Floats, positive: int | None) -> tuple[Floats, Floats]:
        weights = sums[:, FIRST_CLASS:]
        if self.priors is not None:
            weights = weights * self.priors / np.where(weights[0] > 0, weights[0], 1)
        return weights.sum(axis=1), weights[:, positive]

    def training_loss(self, sums: Floats) -> Floats:
        masses = self._by_class(sums)
        if self.loss == ERRORS:
            loss: Floats = np.einsum("nk,nk->n", masses, self.costs.T[self.decisions(sums)])
            return loss
        moved = ((self.probabilities(sums) - self._shares(sums)) ** 2).sum(axis=1)
        brier: Floats = self._brier_scale * (self.impurity(sums) + masses.sum(axis=1) * moved)
        return brier

    @property
    def _brier_scale(self) -> float:
        """Two classes have the same squared error, and the usual score counts it once."""
        return 0.5 if self.loss == BRIER and len(self.classes) == 2 else 1.0

    def risk(self, sums: Floats) -> Floats:
        if self.pruned_on == "error":
            return self.training_loss(sums)
        if self.pruned_on == "gini":
            return self.impurity(sums)
        return self._entropy(sums)

    def split_impurity(self, sums: Floats, criterion: str | None) -> Floats:
        return self._entropy(sums) if criterion == "entropy" else self.impurity(sums)

    def _entropy(self, sums: Floats) -> Floats:
        shares = self._shares(sums)
        entropy: Floats = (self._by_class(sums) * np.log(1 / np.where(shares > 0, shares, 1))).sum(axis=1)
        return entropy

    def scoring(self, parent: Ints, sums: Floats, leaves: Ints, response: Response) -> tuple[Scored, Floats]:
        if self.loss == ERRORS:
            losses, predictions = self.costs, self.decisions(sums)
        else:  # the Brier score, with a column for each node
            shares = self.probabilities(sums)
            losses = self._brier_scale * np.maximum(1 - 2 * shares.T + (shares**2).sum(axis=1), 0)
            predictions = np.arange(len(sums))
        losses, ones = np.ascontiguousarray(losses * self.factors[:, None]), np.ones(len(leaves))
        return Scored(leaves, response.values, ones, ones, losses, 0.0, np.inf), predictions.astype(np.float64)

    def loss_change(self, sums: Floats, seen: Floats, leaves: Ints, node: int) -> float:
        if self.priors is not None:
            return np.nan  # each class would have to be scaled by its share of all the held-out rows
        nowhere = np.empty(0, np.int32)
        scored, predictions = self.scoring(nowhere, sums, nowhere, Response(np.empty(0), np.empty(0)))
        losses = scored.costs.T[predictions.astype(np.intp)]
        return float((seen[:, FIRST_CLASS:] * (losses[node] - losses[leaves])).sum())

    @property
    def loss_bound(self) -> float:
        worst = self.costs.max(axis=1) if self.loss == ERRORS else 2 * self._brier_scale
        return float((worst * self.factors).max()) or 1.0

    @property
    def loss_kind(self) -> LossKind:
        if self.loss != ERRORS:
            return "bounded"
        return "costs" if self.task.costs or self.task.priors else "errors"

    def loss_limits(self, heldout: Floats) -> tuple[float, float]:
        if self.priors is None:
            return self.loss_bound, self.loss_bound
        # A sample whose class shares are the priors needs no scaling.
        return replace(self, totals=self.priors).loss_bound, replace(self, totals=heldout[FIRST_CLASS:]).loss_bound

    def in_population(self, scored: Scored, heldout: Floats) -> Scored:
        rescale = replace(self, totals=heldout[FIRST_CLASS:]).factors / self.factors
        return scored._replace(costs=scored.costs * rescale[:, None])

    def scored_predictions(self, sums: Floats) -> list[Any]:
        if self.loss == ERRORS:
            return super().scored_predictions(sums)
        return list(map(tuple, self.probabilities(sums).tolist()))

    def error_rates(self, sums: Floats, positive: Label | None) -> ErrorRates:
        place = self.positive if positive is None else self.place_of(positive, "The targets")
        if place is None:
            raise InputError(
                f"Say which of {list(self.classes[:12])} is the positive class, with {option('positive')}."
            )
        return ErrorRates(self.decisions(sums), place, self.priors)

    def impurity(self, sums: Floats) -> Floats:
        """Gini impurity, as a sum over pairs of classes, in which nothing cancels."""
        masses = self._by_class(sums)
        running = masses.cumsum(axis=1)
        impurity: Floats = 2 * (masses[:, 1:] * running[:, :-1]).sum(axis=1) / running[:, -1]
        return impurity

    def rescored(self, task: Task, sums: Floats) -> "ClassOutcome":
        if not isinstance(task, Classification):
            raise too_little(self.task, task)
        if replace(task, target=self.task.target, positive=self.task.positive) == self.task:
            return replace(self, task=task)
        return replace(self, task=task).resolved_like(self)

    def leaf_columns(self, sums: Floats, rows: LeafRows) -> dict[str, Any]:
        leaves = rows.leaves
        count = len(self.classes)
        stated = self.decisions(sums)[leaves] if self.positive is None else np.full(len(leaves), self.positive)
        own = np.arange(count) == stated[:, None]
        weights = rows.sums[:, FIRST_CLASS:]
        hits = weights[own]
        misses = (weights * ~own).sum(axis=1)
        share = hits / (hits + misses)
        assumed = share * (1 - share) / ((hits + misses) * rows.worth)
        worth = rows.worth / rows.widening(assumed, np.minimum(hits, misses) * rows.worth, stated if count > 2 else 0)
        lower, upper = rows.share_interval(hits * worth, misses * worth)
        if self.priors is not None and count > 1:
            totals = rows.totals[:, FIRST_CLASS:]
            factors = self.priors / np.where(totals > 0, totals, 1)
            weights = weights * factors
            others = factors[~own].reshape(len(leaves), -1) / factors[own][:, None]
            # Priors scale the odds. How the other classes mix is not known, so each end takes its worst case.
            lower = lower / (lower + (1 - lower) * others.max(axis=1))
            upper = upper / (upper + (1 - upper) * others.min(axis=1))
        probabilities = self.probabilities(sums)
        fitted = probabilities[leaves, stated]
        return {
            "prediction": self.predictions(sums)[leaves],
            "class": [self.classes[place] for place in stated],
            "observed": weights[own] / weights.sum(axis=1),
            "fitted": fitted,
            "relativity": fitted / np.where(probabilities[0] > 0, probabilities[0], np.nan)[stated],
            "lower": lower,
            "upper": upper,
            "method": "binomial",
            "exact": True,
        }

    @property
    def evidence(self) -> ShareEvidence:
        return ShareEvidence(self)

    def comparison(self, sums: Floats, seen: Floats) -> Confusion:
        counts = np.zeros((len(self.classes),) * 2)
        np.add.at(counts, self.decisions(sums), seen[:, FIRST_CLASS:])
        return Confusion(counts.T)

    @property
    def wording(self) -> Wording:
        task = self.task
        unit, loss = ("cost units", "mean cost") if task.costs else ("errors", "error rate")
        advice = f"give {option('costs')}, or prune on probabilities with {option('risk', 'gini')}"
        unit = {"gini": "Gini impurity", "entropy": "entropy (nats)"}.get(self.pruned_on, unit)
        if self.loss != ERRORS:
            loss = SUMMED_BRIER_NAME if self.loss == SUMMED_BRIER else "Brier score"
        return Wording(
            tree=f"A classification tree for {quote(task.target)} ({count(len(self.classes), 'class', 'classes')})",
            quantity=plain(task.target),
            risk_unit=unit,
            loss=loss,
            methods=tuple(self._methods()),
            assumptions=("The declared priors are the true class shares.",) if task.priors else (),
            root_advice=f"That is usual when one class is rare: {advice}." if self.pruned_on == "error" else "",
            remark=self._why_probabilities() if self.rare else "",
            probabilities=self.pruned_on != "error",
        )

    def _why_probabilities(self) -> str:
        commonest = int(self.totals.argmax())
        share = format_share(self.totals[commonest] / self.totals.sum())
        name = name_class(self.task.target, self.classes, commonest)
        return (
            f"The tree was pruned for its probabilities, because {quote(name)} makes up {share} of the training rows "
            f"and few splits would change a label. To prune for the fewest errors, use {option('risk', 'error')}."
        )

    def _methods(self) -> Iterator[str]:
        if self.rare:
            yield f"Each leaf’s class shares were moved {100 * self.shrinkage:.2g}% of the way to the overall shares."
        if costs := self.task.costs:
            each = [
                f"{cost:g} for predicting {quote(to)} when the class is {quote(of)}" for (of, to), cost in costs.items()
            ]
            rest = "; other errors cost 1" if len(costs) < len(self.classes) * (len(self.classes) - 1) else ""
            yield f"The cost of an error was {listed(each)}{rest}."
        if priors := self.task.priors:
            yield f"Class priors were set to {listed([f'{share:g} for {quote(x)}' for x, share in priors.items()])}."
