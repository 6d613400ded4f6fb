"""Telling when two labels are the same one."""

from collections.abc import Sequence

from secateur.data.cells import UNSEEN as UNSEEN
from secateur.data.cells import Conventions, Label, LabelMatcher
from secateur.data.cells import as_number as as_number


def find_labels(labels: Sequence[Label], levels: tuple[Label, ...], loosely: bool = False) -> list[int]:
    """Each label's place among `levels`, or UNSEEN."""
    places = map(LabelMatcher(levels, Conventions()).find, labels)
    return [UNSEEN if place is None else place for place in places]
