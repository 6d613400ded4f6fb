"""The class counts of a typed tree: their limits, and the form in which a `Tree` holds them."""

import reprlib
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from secateur.calculators.counts import CostTable, Counts, count_classes, name_classes
from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.kernels.sums import FIRST_CLASS, ROWS, WEIGHT
from secateur.measure.checks import is_unicode
from secateur.tasks.classification import MAX_CLASSES, Classification, ClassOutcome

MAX_COUNT = 10**12
MAX_CELLS = 10_000_000  # nodes x classes


def _check_classes(given: Collection[object]) -> None:
    if len(given) > MAX_CLASSES:
        raise InputError(f"There are more than the limit of {MAX_CLASSES} classes. Give risks in place of counts.")
    for label in given:
        if isinstance(label, str) and not is_unicode(label):
            raise InputError(f"A class cannot be called {reprlib.repr(label)}. Give valid Unicode text.")


def read_classes(given: Collection[object]) -> list[str]:
    """The names of some classes, as text that a model file can hold."""
    _check_classes(given)
    return name_classes(given)


def read_counts(given: object, classes: list[str] | None) -> Counts:
    """One node's counts, within what a model file can hold."""
    if isinstance(given, Mapping):
        _check_classes(given)
    counts = count_classes(given, classes)
    if sum(counts.values()) > MAX_COUNT:
        raise InputError(f"the counts must add up to at most {MAX_COUNT:,}. Correct them.")
    return counts


class Prices(CostTable):
    """The costs of a tree of so many nodes, which are also its task."""

    def __init__(self, labels: Iterable[str], costs: object, n_nodes: int) -> None:
        super().__init__(labels, costs)
        if len(self.classes) > MAX_CLASSES or len(self.classes) * n_nodes > MAX_CELLS:
            raise InputError(
                f"The tree has {len(self.classes):,} classes, and the limits are {MAX_CLASSES} classes and "
                f"{MAX_CELLS:,} nodes x classes. Give risks in place of counts."
            )
        self.task = Classification("counts", {pair: float(cost) for pair, cost in self.costs.items()} or None)

    def outcome_and_sums(self, nodes: list[Counts]) -> tuple[ClassOutcome, Floats]:
        """The counts in the form that a fitted tree holds them."""
        sums = np.zeros((len(nodes), FIRST_CLASS + len(self.classes)))
        sums[:, FIRST_CLASS:] = [[counts.get(label, 0) for label in self.classes] for counts in nodes]
        sums[:, ROWS] = sums[:, WEIGHT] = sums[:, FIRST_CLASS:].sum(axis=1)
        return ClassOutcome(self.task, self.classes, sums[0, FIRST_CLASS:].copy()), sums
