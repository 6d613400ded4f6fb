"""What a classification makes of a node's sums: probabilities, decisions, risks and losses."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from secateur.data.cells import UNSEEN
from secateur.data.frozen import Frozen, freeze
from secateur.data.saved import require
from secateur.data.schema import Label, find_labels
from secateur.deferred import deferred
from secateur.errors import InputError, option, suggestion
from secateur.kernels.heldout import Scored
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.sums import FIRST_CLASS, add_upward, tally_classes
from secateur.tasks.base import (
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
from secateur.tasks.class_task import BRIER, ERRORS, ClassTask
from secateur.tasks.class_wording import class_wording
from secateur.tasks.judgement import Judgement, Samples
from secateur.tasks.leaves import LeafRows
from secateur.tasks.scale import Scale, binomial_convex
from secateur.tasks.share_evidence import ShareEvidence

TIE = 1e-12  # costs this close, in proportion, are equal
MOST_SHRINKAGE = 0.01


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome, Frozen):
    """A classification, with its classes and the training weight of each."""

    task: ClassTask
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
        if self.cut is not None:
            return self.cut.positive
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
        by_choice = self.rare or self.task._for_cut
        return min(MOST_SHRINKAGE, float(self.totals.sum()) ** -0.5) if by_choice else 0.0

    def probabilities(self, sums: Floats) -> Floats:
        """Each node's probability of each class: priors count, costs do not. The root comes first."""
        shares = self._shares(sums)
        # One proportion for all nodes keeps their order, and keeps every subtree's expected counts the actual ones.
        if self.shrinkage:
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
        if not isinstance(task, ClassTask):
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

    def judge(self, samples: Samples) -> Judgement:
        judgement: Judgement = deferred("tasks.class_metrics").judge(self, samples)
        return judgement

    def comparison(self, sums: Floats, seen: Floats) -> Confusion:
        counts = np.zeros((len(self.classes),) * 2)
        np.add.at(counts, self.decisions(sums), seen[:, FIRST_CLASS:])
        return Confusion(counts.T)

    @property
    def wording(self) -> Wording:
        return class_wording(self.task, self.classes, self.totals, self.pruned_on, self.loss, self.shrinkage)
