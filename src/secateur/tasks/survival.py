"""Predicting a relative hazard from right-censored times."""

from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from secateur.data.cells import UNSEEN, Label, LabelMatcher, as_number, label_codes
from secateur.data.encode import recode, refuse_rows
from secateur.data.saved import Saved, read_array, require
from secateur.data.schema import Column
from secateur.data.table import Table
from secateur.deferred import deferred
from secateur.errors import InputError, either, option, suggestion
from secateur.formatting import quote
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import MASS
from secateur.tasks.base import LossCap, Response, Wording
from secateur.tasks.judgement import Judgement, Samples
from secateur.tasks.leaves import LeafRows
from secateur.tasks.lifetables import Lifetables
from secateur.tasks.means import MeanOutcome, MeanTask, read_finite
from secateur.tasks.poisson import PoissonOutcome, Shrink, prior_events
from secateur.tasks.rates import require_events

MAX_KNOTS = 1000
INSTANT = 1e-6  # the least share of the whole hazard that a time of zero is exposed to, since a rate needs some
CLINICAL_TERMS = (
    ("Rows", "Patients"),
    ("Held-out rows", "Held-out patients"),
    ("Median", "Median survival"),
    ("Fitted", "Hazard ratio to all"),
    ("Observed", "Observed hazard ratio"),
)
EVENT_WORDS = {"yes": 1, "no": 0, "dead": 1, "died": 1, "alive": 0, "event": 1, "censored": 0}


@dataclass(frozen=True, eq=False)
class SurvivalOutcome(PoissonOutcome):
    """A Poisson outcome in which a row's exposure is the overall cumulative hazard at its time."""

    knots: Floats | None = None  # times; None in an imported tree
    hazards: Floats | None = None  # the cumulative hazard at each

    MAY_BE_OVERDISPERSED = False  # a row has at most one death

    def exposure(self, response: Response) -> Floats | None:
        if self.knots is None or self.hazards is None or response.extent is None:
            return response.extent
        if response not in self._exposures:
            times = response.extent
            beyond = np.maximum(times - self.knots[-1], 0) * self.hazards[-1] / self.knots[-1]
            hazard = np.interp(times, self.knots, self.hazards) + beyond
            self._exposures[response] = np.where(times == 0, np.maximum(hazard, INSTANT * self.hazards[-1]), hazard)
        return self._exposures[response]

    @cached_property
    def _exposures(self) -> WeakKeyDictionary[Response, Floats]:
        """Every fold asks for the same rows' exposures. They are kept only for as long as those rows are."""
        return WeakKeyDictionary()

    def lifetables(self, leaves: Ints, response: Response) -> Lifetables:
        assert response.extent is not None
        return Lifetables.pooled(leaves, response.extent, response.values * response.weights, response.weights)

    def to_keep(self, training: Response, min_rows: int) -> Self:
        """Its hazard ends at an event or a round time, and not where a few rows left."""
        assert self.knots is not None and self.hazards is not None and training.extent is not None
        longest = float(self.knots[-1])
        if np.count_nonzero(training.extent >= longest) >= min_rows:
            return self
        rounded = float(Context(2, ROUND_FLOOR).create_decimal(repr(longest)))
        knots = np.append(self.knots[:-1], max(rounded, training.extent[training.values > 0].max()))
        return replace(self, knots=knots, hazards=np.interp(knots, self.knots, self.hazards))

    def judge(self, samples: Samples) -> Judgement:
        judgement: Judgement = deferred("tasks.survival_metrics").judge(self, samples)
        return judgement

    def require_scorable(self) -> None:
        if self.knots is None:
            raise InputError(
                "This imported tree lacks the baseline hazard that scores new rows. Restore it from the training "
                f"rows first, with {either('sc.pruning_path(tree, data=...)', '`secateur import --data`')}."
            )

    def leaf_columns(self, sums: Floats, rows: LeafRows) -> dict[str, Any]:
        exposures = {
            "exposure": sums[rows.leaves, MASS],
            "heldout_exposure": np.where(rows.held, rows.sums[:, MASS], 0.0),
        }
        return super().leaf_columns(sums, rows) | exposures

    @property
    def wording(self) -> Wording:
        event, time = self.task.columns
        wording = super().wording
        rescaled = "Times were rescaled by the overall cumulative hazard, so that leaves have relative hazards."
        coding = ""
        if (value := vars(self.task)["event_value"]) is not None:
            coding = f"An event is a row in which {quote(event)} is {value}. Every other code counts as censored."
        return replace(
            wording,
            remark=coding,
            tree=f"A survival tree for the time {quote(time)} to the event {quote(event)}",
            quantity="relative hazard",
            prefix="hazard x ",
            relative=True,
            terms=CLINICAL_TERMS,
            methods=(*[rescaled] * (self.knots is not None), *filter(None, [coding]), *wording.methods),
        )


@dataclass(frozen=True)
class Survival(MeanTask):
    """Predict the hazard, relative to that of all rows, from columns `time` and `event`.

    Time is rescaled by the overall cumulative hazard, and the tree is then a Poisson one. Each leaf also has a Kaplan-
    Meier curve.

    Args:
        time: The column of times to the event or to censoring. A time may be zero.
        event: The column that is 1 (true, yes) where the event was seen, and 0 (false, no) where the time is censored.
        shrink: How far each leaf's hazard is drawn toward the overall one, as in `Poisson`.
        loss_cap: The most that one row's loss counts for on held-out rows, which allows a certificate: a number, or
            "auto" to derive one from the training rows.
        event_value: The code or label of the event, if the column has other codes. Every other then counts as censored.

    >>> task = Survival("months", "relapsed")
    >>> task = Survival("time", "status", event_value=2)
    """

    time: str
    event: str
    shrink: Shrink = "auto"
    loss_cap: LossCap = None
    event_value: Label | None = None

    OUTCOME = SurvivalOutcome
    TARGET = "event"
    NEEDS_ALL_ROWS = True
    CAN_BE_GUIDED = False

    def __post_init__(self) -> None:
        super().__post_init__()
        prior_events(self.shrink)
        if isinstance(self.event_value, np.generic):
            object.__setattr__(self, "event_value", self.event_value.item())
        if not isinstance(self.event_value, str | int | float | None):
            raise InputError(f"{option('event_value')} cannot be {self.event_value!r}. Give one code or label.")

    def constants(self) -> dict[str, Any]:
        return super().constants() | {"power": 1.0, "prior_total": prior_events(self.shrink)}

    def load_outcome(self, saved: Saved) -> SurvivalOutcome:
        knots = read_array(saved["knots"])
        hazards = read_array(saved["hazards"])
        require((knots is None) == (hazards is None), "its hazard is incomplete")
        if knots is not None:
            require(knots.ndim == 1 and knots.shape == hazards.shape and knots[-1] > 0, "its hazard is incomplete")
        return SurvivalOutcome(**vars(super().load_outcome(saved)) | {"knots": knots, "hazards": hazards})

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.event, self.time)

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.event,)

    def read(self, table: Table, weights: Floats, classes: tuple[Label, ...] = ()) -> Response:
        times = read_finite(table, self.time, "the time", weights)
        refuse_rows(table, self.time, times, times < 0, "(the time) cannot be negative", "Correct it or drop the row.")
        given = table.values(table.require(self.event, "the event"), as_labels=True)
        labels = given.labels or []
        if not labels:
            return Response(times * np.nan, weights, times)
        known = table.known.get(self.event, Column(self.event))
        codes = label_codes(known.conventions) | label_codes(table.column_record(self.event).conventions)
        if self.event_value is None:
            events = recode(given, _usual_events(labels, codes))
        else:
            events = recode(given, self._named_events(labels, codes, known))
        if (wrong := (events < 0) & (weights > 0)).any():
            row = int(wrong.argmax())
            stray = labels[int(given.data[row])]
            stray = int(stray) if isinstance(stray, float) and stray.is_integer() else stray
            raise InputError(
                f"Column {self.event!r} (the event) must have two values, 1 for an event and 0 for a censored time, "
                f"but {table.place(row)} has {stray!r}. Name the code of the event, as in "
                f"{option('event_value', stray)}; every other then counts as censored."
            )
        return Response(np.where(np.isnan(times), np.nan, events), weights, times)

    def _named_events(self, labels: list[Label], codes: dict[Label, float], known: Column) -> list[bool]:
        """Whether each label is `event_value`. Either may be a code where the other is its value label."""
        spellings = tuple((str(code), str(label)) for label, code in codes.items())
        matcher = LabelMatcher(labels, known.conventions._replace(spellings=spellings))
        place = matcher.find(self.event_value)
        if place == UNSEEN and self.event_value in codes:
            place = matcher.find(codes[self.event_value])
        # New rows may have no event, but only if they are coded as the training rows were.
        if place in (None, UNSEEN) and UNSEEN in map(known.matcher.find, labels):
            raise InputError(
                f"Column {self.event!r} (the event) never has the {option('event_value')} {self.event_value!r}. "
                f"{suggestion(self.event_value, labels)}"
            )
        return [index == place for index in range(len(labels))]

    def outcome(self, training: Response) -> MeanOutcome:
        require_events(self.event, training)
        assert training.extent is not None
        times, event_times = np.sort(training.extent), np.sort(training.extent[training.values > 0])
        if times[-1] == 0:
            raise InputError(f"Every time in {self.time!r} is zero. Give the column of follow-up times.")
        distinct = np.unique(event_times[event_times > 0])
        if len(distinct) > MAX_KNOTS:
            distinct = np.quantile(distinct, np.linspace(0, 1, MAX_KNOTS + 1))
        knots = np.concatenate([[0.0], distinct[:-1], times[-1:]])
        ended = np.searchsorted(times, knots, side="right")
        lived = np.append(0.0, times.cumsum())[ended] + knots * (len(times) - ended)
        events = np.diff(np.searchsorted(event_times, knots, side="right"))
        # Each interval's events have themselves been at risk in it; the floor only undoes cancellation.
        at_risk = np.maximum(np.diff(lived), np.diff(knots))
        hazards = np.append(0.0, (events * np.diff(knots) / at_risk).cumsum())
        hazards += np.count_nonzero(event_times == 0) / len(times)  # every row was at risk at time zero
        return SurvivalOutcome(self, **self.constants(), knots=knots, hazards=hazards)


def _usual_events(labels: list[Label], codes: dict[Label, float]) -> list[float]:
    """For each label, 1 for an event, 0 for a censored time, or else -1. Value labels are read all in one way."""
    numbers = [EVENT_WORDS.get(str(label).strip().lower(), as_number(label)) for label in labels]
    if codes and None in numbers:
        coded = [codes.get(label, as_number(label)) for label in labels]
        # A code that contradicts its own label, as 1 for "alive" does, shows that the codes are not the usual ones.
        if all(number in (None, code) for number, code in zip(numbers, coded, strict=True)):
            numbers = coded
    return [number if number is not None and number in (0, 1) else -1 for number in numbers]
