"""Predicting a relative hazard from right-censored times."""

from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from typing import Any, Self

import numpy as np

from secateur.data.cells import Label, as_number
from secateur.data.encode import recode, refuse_rows
from secateur.data.saved import Saved, read_array, require
from secateur.data.table import Table
from secateur.deferred import deferred
from secateur.errors import InputError, either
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
        beyond = np.maximum(response.extent - self.knots[-1], 0) * self.hazards[-1] / self.knots[-1]
        hazard: Floats = np.interp(response.extent, self.knots, self.hazards) + beyond
        return hazard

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
        return replace(
            wording,
            tree=f"A survival tree for the time {quote(time)} to the event {quote(event)}",
            quantity="relative hazard",
            prefix="hazard x ",
            relative=True,
            terms=CLINICAL_TERMS,
            methods=(*[rescaled] * (self.knots is not None), *wording.methods),
        )


@dataclass(frozen=True)
class Survival(MeanTask):
    """Predict the hazard, relative to that of all rows, from columns `time` and `event`.

    `event` is 1 (true, yes) where the event was seen and 0 (false, no) where the time is censored. Time is rescaled
    by the overall cumulative hazard, and the tree is then a Poisson one; see there for `shrink` and `loss_cap`.
    Each leaf also has a Kaplan-Meier curve.

    >>> task = Survival("months", "relapsed")
    """

    time: str
    event: str
    shrink: Shrink = "auto"
    loss_cap: LossCap = None

    OUTCOME = SurvivalOutcome
    TARGET = "event"
    NEEDS_ALL_ROWS = True

    def __post_init__(self) -> None:
        super().__post_init__()
        prior_events(self.shrink)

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
        return SurvivalOutcome(self, **self.constants(), knots=knots, hazards=hazards)
