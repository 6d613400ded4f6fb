"""The names, kinds and levels of the columns that a tree was grown on."""

import datetime
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from secateur.data.cells import UNSEEN, Conventions, LabelMatcher, expects_fractions, missing_codes
from secateur.data.cells import Label as Label

LEVEL_KINDS = ("category", "ordered", "boolean")
TIME_KINDS = ("date", "datetime", "time", "duration")
KINDS = ("number", *LEVEL_KINDS, *TIME_KINDS)
MICROSECONDS_PER_DAY = 86_400_000_000
MAX_LEVELS = 65_000  # a code is 16 bits
MANY_LEVELS = 32

Moment = datetime.date | datetime.datetime | datetime.time | datetime.timedelta


@dataclass(frozen=True)
class Column:
    """One predictor, and how its values become floats.

    A level is its place in `levels`, and an unseen one is `len(levels)` (or missing, in an ordered column).
    Dates and times are microseconds: since 1970, since midnight, or elapsed. Missing is NaN.
    """

    name: str
    kind: str = "number"
    levels: tuple[Label, ...] = ()
    utc: bool = False  # a datetime that came with a time zone
    conventions: Conventions = field(default_factory=Conventions)

    @cached_property
    def matcher(self) -> LabelMatcher:
        """What finds the level that a cell stands for."""
        return LabelMatcher(self.levels, self.conventions)

    @property
    def is_plain_number(self) -> bool:
        """Whether any number that comes typed can be taken as it is."""
        return self.kind == "number" and not missing_codes(self.conventions) and not expects_fractions(self.conventions)

    def moment(self, value: float) -> Moment:
        """The date, time or duration that an encoded value stands for."""
        elapsed = datetime.timedelta(microseconds=math.ceil(value))
        if self.kind == "duration":
            return elapsed
        moment = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC if self.utc else None) + elapsed
        return moment.date() if self.kind == "date" else moment.time() if self.kind == "time" else moment


Schema = tuple[Column, ...]


def positional_names(count: int) -> list[str]:
    """The names of a bare array's columns."""
    return [f"x{place}" for place in range(count)]


def conventions_from_json(saved: Mapping[str, Any]) -> Conventions:
    """Conventions whose tuples have been through JSON, and so are lists."""
    found = Conventions(**saved)
    spellings = tuple((typed, label) for typed, label in found.spellings)
    return found._replace(missing=tuple(found.missing), spellings=spellings)


def find_labels(labels: Iterable[Label], levels: tuple[Label, ...]) -> list[int]:
    """Each label's place among `levels`, or UNSEEN."""
    places = map(LabelMatcher(levels, Conventions()).find, labels)
    return [UNSEEN if place is None else place for place in places]
