"""Predicting a relative hazard from right-censored times."""

from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from secateur.data.cells import as_number
from secateur.data.encode import recode, refuse_rows
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.tasks.base import LossCap, Outcome, Response, Task, check_cap
from secateur.tasks.means import MeanOutcome, declared_cap, read_finite
from secateur.tasks.rates import prior_events, require_events

MAX_KNOTS = 1000
EVENT_WORDS = {"yes": 1, "no": 0, "dead": 1, "died": 1, "alive": 0, "event": 1, "censored": 0}


@dataclass(frozen=True)
class Survival(Task):
    """Predict the hazard, relative to that of all rows, from columns `time` and `event`.

    `event` is 1 (true, yes) where the event was seen and 0 (false, no) where the time is censored. Time is rescaled
    by the overall cumulative hazard, and the tree is then a Poisson one; see there for `shrink` and `loss_cap`.
    Each leaf also has a Kaplan-Meier curve.

    >>> task = Survival("months", "relapsed")
    """

    time: str
    event: str
    shrink: float = 1.0
    loss_cap: LossCap = None

    def __post_init__(self) -> None:
        check_cap(self.loss_cap)
        prior_events(self.shrink)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.event, self.time)

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.event,)

    def read(self, table: Table, weights: Floats, known: Outcome | None) -> Response:
        if isinstance(known, MeanOutcome) and known.knots is None:
            raise InputError(
                "This imported tree lacks the baseline hazard that scores new rows. Restore it from the training "
                "rows first, with sc.pruning_path(tree, data=...) or `secateur import --data`."
            )
        times = read_finite(table, self.time, "the time", weights)
        remedy = "Correct it or drop the row; for an event on the first day, use half a day."
        refuse_rows(table, self.time, times, times <= 0, "(the time) must be above zero", remedy)
        given = table.values(table.require(self.event, "the event"), as_labels=True)
        labels = given.labels or []
        numbers = [EVENT_WORDS.get(str(label).strip().lower(), as_number(label)) for label in labels]
        events = recode(given, [n if n in (0, 1) else -1 for n in numbers]) if labels else times * np.nan
        if (wrong := (events < 0) & (weights > 0)).any():
            row = int(wrong.argmax())
            raise InputError(
                f"Column {self.event!r} (the event) must have two values, 1 for an event and 0 for a censored time, "
                f"but {table.place(row)} has {labels[int(given.data[row])]!r}. Recode it."
            )
        return Response(np.where(np.isnan(times), np.nan, events), weights, times)

    def outcome(self, training: Response) -> MeanOutcome:
        require_events(self.event, training)
        assert training.extent is not None
        times, event_times = np.sort(training.extent), np.sort(training.extent[training.values > 0])
        distinct = np.unique(event_times)
        if len(distinct) > MAX_KNOTS:
            distinct = np.quantile(distinct, np.linspace(0, 1, MAX_KNOTS + 1))
        knots = np.concatenate([[0.0], distinct[:-1], times[-1:]])
        ended = np.searchsorted(times, knots, side="right")
        lived = np.append(0.0, times.cumsum())[ended] + knots * (len(times) - ended)
        events = np.diff(np.searchsorted(event_times, knots, side="right"))
        # Each interval's events have themselves been at risk in it; the floor only undoes cancellation.
        at_risk = np.maximum(np.diff(lived), np.diff(knots))
        hazards = np.append(0.0, (events * np.diff(knots) / at_risk).cumsum())
        prior, cap = prior_events(self.shrink), declared_cap(self.loss_cap)
        return MeanOutcome(self, 1.0, prior_total=prior, cap=cap, knots=knots, hazards=hazards)


def without_longest_time(outcome: MeanOutcome, training: Response, min_rows: int) -> MeanOutcome:
    """The outcome to keep after growth: its hazard ends at an event or a round time, not where a few rows left."""
    assert outcome.knots is not None and outcome.hazards is not None and training.extent is not None
    longest = float(outcome.knots[-1])
    if np.count_nonzero(training.extent >= longest) >= min_rows:
        return outcome
    rounded = float(Context(2, ROUND_FLOOR).create_decimal(repr(longest)))
    knots = np.append(outcome.knots[:-1], max(rounded, training.extent[training.values > 0].max()))
    return replace(outcome, knots=knots, hazards=np.interp(knots, outcome.knots, outcome.hazards))
