"""A fixed tree's loss period by period, with a bound and an alarm that hold however often they are looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from secateur.checks import is_number
from secateur.data.provenance import Design
from secateur.data.table import Table
from secateur.errors import InputError, check_choice, option
from secateur.kernels.heldout import row_losses
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.scoring import samples_of_sums
from secateur.measure.tree import Tree
from secateur.monitoring.calendar import CALENDAR_UNITS, PeriodName, in_order, read_periods
from secateur.monitoring.sequential import evidence_of_excess, running_bounds
from secateur.notes import Note
from secateur.selection.certificate import Certificate
from secateur.tasks.base import Outcome
from secateur.tasks.judgement import divide
from secateur.tasks.sample import Sample

MOST_PERIODS = 5000
FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class Watch:
    """What is to be followed from period to period. See `evaluate` for the settings."""

    period: str
    every: str = "month"
    limit: float | None = None
    loss_cap: float | None = None

    def __post_init__(self) -> None:
        check_choice(option("every"), self.every, tuple(CALENDAR_UNITS))
        for name, value in (("limit", self.limit), ("loss_cap", self.loss_cap)):
            if value is not None and not (is_number(value) and 0 < value < np.inf):
                raise InputError(f"{option(name)} cannot be {value!r}. Give a number above zero.")

    @staticmethod
    def asked(period: str | None, every: str, limit: float | None, loss_cap: float | None) -> "Watch | None":
        """What some options ask for, if anything."""
        if period is None and (every, limit, loss_cap) != ("month", None, None):
            raise InputError(
                f"{option('every')}, {option('limit')} and {option('loss_cap')} are for following a tree over time. "
                f"Name the column of dates or periods with {option('period')}."
            )
        return None if period is None else Watch(period, every, limit, loss_cap)

    def outcome(self, tree: Tree) -> Outcome:
        """The tree's outcome, with the cap that was asked for."""
        outcome = tree.require_sums()[0]
        if self.loss_cap is None:
            return outcome
        outcome.task.amended(loss_cap=self.loss_cap)  # refuses a task that takes no cap
        return outcome.with_cap(float(self.loss_cap))


class PeriodSums(NamedTuple):
    """What periods need of some rows."""

    leaves: dict[PeriodName, Floats]  # the outcome's sums, by node
    losses: dict[PeriodName, Floats]  # the weighted sums of 1, of the loss and of its square
    groups: dict[PeriodName, pd.DataFrame]  # if rows come in groups: the weight and the loss of each

    @staticmethod
    def merged(outcome: Outcome, parts: Sequence["PeriodSums"]) -> "PeriodSums":
        """The sums of several parts together."""
        merged = PeriodSums({}, {}, {})
        for period in dict.fromkeys(period for part in parts for period in part.leaves):
            having = [part for part in parts if period in part.leaves]
            merged.leaves[period] = reduce(outcome.merge, [part.leaves[period] for part in having])
            merged.losses[period] = np.sum([part.losses[period] for part in having], axis=0)
            if groups := [part.groups[period] for part in having if part.groups]:
                merged.groups[period] = pd.concat(groups).groupby(level=0).sum()
        return merged


def sum_periods(tree: Tree, watch: Watch, table: Table, sample: Sample, leaves: Ints) -> PeriodSums:
    """Add up the rows of a sample from `table`, given each one's leaf."""
    codes, periods = read_periods(table, watch.period, watch.every, sample.rows)
    if len(periods) > MOST_PERIODS:
        raise InputError(
            f"Column {watch.period!r} has {len(periods):,} periods, and the limit is {MOST_PERIODS:,}. "
            "Give a column of months, or one of dates, which are binned."
        )
    outcome = watch.outcome(tree)
    response = sample.response
    weights = response.weights
    scored, predictions = outcome.scoring(tree.parent, tree.require_sums()[1], leaves, response)
    losses = np.empty(len(leaves))
    row_losses(scored._replace(cap=outcome.cap or np.inf), predictions[scored.leaves], losses)
    weighted = weights * losses
    sums = np.column_stack([np.bincount(codes, x, len(periods)) for x in (weights, weighted, weighted * losses)])
    cells = outcome.tally((codes * tree.n_nodes + leaves).astype(np.int32), len(periods) * tree.n_nodes, response)
    by_node = dict(zip(periods, cells.reshape(len(periods), tree.n_nodes, outcome.n_sums), strict=True))
    groups = {}
    if sample.groups is not None:
        rows = pd.DataFrame({"weight": weights, "loss": weighted}, sample.groups)
        groups = {periods[code]: own.groupby(level=0).sum() for code, own in rows.groupby(codes)}
    return PeriodSums(by_node, dict(zip(periods, sums, strict=True)), groups)


@dataclass(frozen=True, eq=False)
class Periods:
    """A tree's record over time.

    Attributes:
        table: By period: rows, actual, expected, actual_over_expected and loss; and, of all periods up to it,
            running_loss, bound, evidence and alarm. Where no bound or alarm is valid, those are NaN and false.
        loss_name: What the loss is called.
        limit: What the alarm tests the risk against, if anything.
        limit_is_certified: Whether that is the certificate's bound.
        confidence: With which the bounds all hold at once.
        notes: Why there is no bound or no alarm.
    """

    table: pd.DataFrame
    loss_name: str
    limit: float | None
    limit_is_certified: bool
    confidence: float
    notes: tuple[Note, ...]

    @property
    def findings(self) -> list[Note]:
        """The alarm, if it was ever raised."""
        raised = self.table.index[self.table["alarm"]]
        if not len(raised):
            return []
        loss = float(self.table["loss"][raised[0]])
        facts = {"loss_name": self.loss_name, "limit": self.limit, "certified": self.limit_is_certified}
        return [Note("alarm", period=str(raised[0]), loss=loss, **facts)]


def follow(
    tree: Tree,
    certificate: Certificate | None,
    watch: Watch,
    design: Design,
    summed: PeriodSums,
    confidence: float,
    seen: bool,
) -> Periods:
    """The record of a tree over some periods, some of whose rows it may have `seen` in training."""
    outcome = watch.outcome(tree)
    periods = in_order(list(summed.leaves), watch.period)
    groups = [summed.groups[period] for period in periods if period in summed.groups]
    obstacle = Note("periods_seen") if seen else _obstacle(outcome, design, groups)
    units, totals, squares = np.array([summed.losses[period] for period in periods]).T
    if groups and obstacle is None:
        # As in a certificate, a group counts once, by the mean of its rows' losses.
        means = [(own["loss"] / own["weight"]).to_numpy() for own in groups]
        units, totals, squares = np.array([(len(own), own.sum(), (own**2).sum()) for own in means]).T

    bounds = evidence = np.full(len(periods), np.nan)
    limit = None
    notes = []
    if obstacle is not None:
        if watch.limit is not None:
            raise InputError(f"{option('limit')} cannot be tested: {obstacle}.")
        notes.append(Note("no_running_bound", because=obstacle))
    else:
        most = outcome.loss_bound or 1.0
        limit = watch.limit or _certified_limit(certificate, outcome, bool(groups))
        if watch.limit is not None and watch.limit >= most:
            raise InputError(
                f"{option('limit')} must be under {most:g}, the most that a row can lose. Give a mean loss."
            )
        bounds = most * running_bounds(
            units, totals / most, squares / most**2, _centre(tree, certificate, most), 1 - confidence
        )
        if limit is None:
            notes.append(Note("no_limit"))
        else:
            evidence = evidence_of_excess(units, totals / most, limit / most)

    actual, expected = np.array([_actual_and_expected(tree, summed.leaves[period]) for period in periods]).T
    columns = {
        "rows": [int(summed.leaves[period][:, ROWS].sum()) for period in periods],
        "actual": actual,
        "expected": expected,
        "actual_over_expected": divide(actual, expected),
        "loss": totals / units,
        "running_loss": totals.cumsum() / units.cumsum(),
        "bound": bounds,
        "evidence": evidence,
        "alarm": np.logical_or.accumulate(evidence >= 1 / FALSE_ALARMS),
    }
    table = pd.DataFrame(columns, pd.Index([period.label for period in periods], name="period"))
    return Periods(table, outcome.loss_name, limit, limit is not None and watch.limit is None, confidence, tuple(notes))


def _actual_and_expected(tree: Tree, own: Floats) -> tuple[float, float]:
    """The figure that an evaluation compares, from each leaf's `own` sums. NaN if it compares several."""
    outcome = tree.require_sums()[0]
    comparisons = outcome.judge(samples_of_sums(tree, own)).comparisons
    if len(comparisons) > 1:
        return np.nan, np.nan
    return comparisons[0].observed[0], comparisons[0].expected[0]


def _obstacle(outcome: Outcome, design: Design, groups: list[pd.DataFrame]) -> Note | None:
    """Why no bound or alarm is valid for these rows; None if they are."""
    weighted = design.weights is not None and design.weight_kind != "training"
    if outcome.loss_bound is None:
        return Note("periods_unbounded")
    if outcome.task.has_priors:
        return Note("periods_priors")
    if weighted and (design.weight_kind != "frequency" or groups):
        return Note("periods_weights", column=design.weights, grouped=bool(groups))
    if groups and (spanning := pd.concat(groups).index.value_counts().gt(1).sum()):
        declared = design.groups is not None and not design.found
        return Note("periods_spanned", column=design.groups, groups=int(spanning), declared=declared)
    return None


def _certified_limit(found: Certificate | None, outcome: Outcome, grouped: bool) -> float | None:
    """The certificate's bound, if it is on the same loss and the same kind of unit as the periods' figures."""
    if found is None or found.treatment == "importance":
        return None
    certified = found.tree.require_sums()[0]
    if certified.wording.loss != outcome.wording.loss or certified.cap != outcome.cap:
        return None
    return found.risk_bound if (found.treatment == "groups") == grouped else None


def _centre(tree: Tree, certificate: Certificate | None, most: float) -> float:
    """A guess at the scaled loss that owes nothing to the new rows. A poor one only widens the bound."""
    outcome, sums = tree.require_sums()
    guess = outcome.training_loss(sums)[tree.is_leaf].sum() / sums[0, WEIGHT]
    if certificate is not None:
        guess = certificate.validation_risk
    return float(np.clip(np.nan_to_num(guess / most), 0, 0.5))
