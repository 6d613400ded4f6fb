"""Typed class counts and costs, and the exact prediction and risk that follow from them. Standard library only."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from secateur.data.exact import to_list, to_nonnegative
from secateur.errors import InputError, either, suggestion

Counts = dict[str, Fraction | int]  # whole counts are ints, which add far faster


def name_classes(given: Collection[object]) -> list[str]:
    """The names of some classes, as text."""
    for label in given:
        if isinstance(label, Mapping | list | tuple | None):
            raise InputError(f"A class cannot be called {reprlib.repr(label)}. Give text, in quotes.")
    classes = [str(label) for label in given]
    if len(set(classes)) < len(classes):
        raise InputError("Two classes have the same name. Name each class once.")
    return classes


def count_classes(given: object, classes: list[str] | None) -> Counts:
    """One node's counts, from a mapping by class or a list in the order of `classes`. The caller names the node."""
    if isinstance(given, Mapping):
        named = dict(zip(name_classes(given), given.values(), strict=True))
        for label in named if classes is not None else ():
            _check_known(label, classes or (), "the class")
    else:
        listed = to_list(given, "counts")
        if classes is None:
            raise InputError("the counts do not say which class is which. Give classes, in the same order.")
        if len(listed) != len(classes):
            raise InputError(f"there are {len(listed)} count(s) for {len(classes)} classes. Give one for each class.")
        named = dict(zip(classes, listed, strict=True))
    counts: Counts = {}
    for label, text in named.items():
        count = to_nonnegative(text, f"the count of {label!r:.80}")
        counts[label] = count.numerator if count.denominator == 1 else count
    if not any(counts.values()):
        raise InputError("the counts must add up to more than 0. Correct them, or leave the node out.")
    return counts


def _check_known(label: str, classes: Collection[str], what: str) -> None:
    if label not in classes:
        raise InputError(f"{what} {label!r:.80} is unknown. {suggestion(label, classes)}")


def _read_costs(given: object) -> dict[tuple[str, str], Fraction]:
    remedy = "Write {actual: {predicted: cost}}" + either(", or {(actual, predicted): cost}.", ".")
    if not isinstance(given, Mapping):
        raise InputError(f"costs cannot be {reprlib.repr(given)}. {remedy}")
    costs = {}
    for key, value in given.items():
        if isinstance(value, Mapping):
            entries = [(key, predicted, cost) for predicted, cost in value.items()]
        elif isinstance(key, tuple) and len(key) == 2:
            entries = [(key[0], key[1], value)]
        else:
            raise InputError(f"The cost of {reprlib.repr(key)} does not name both classes. {remedy}")
        for actual, predicted, cost in entries:
            costs[str(actual), str(predicted)] = to_nonnegative(cost, f"The cost of calling {actual!r} {predicted!r}")
    return costs


class CostTable:
    """What each error costs, exactly. Classes keep the order in which they were first named."""

    def __init__(self, labels: Iterable[str], costs: object) -> None:
        self.classes = tuple(dict.fromkeys(labels))
        self.costs = {} if costs is None else _read_costs(costs)
        self._surcharges: dict[str, Counts] = {label: {label: -1} for label in self.classes}  # beyond a cost of 1
        for (actual, predicted), cost in self.costs.items():
            for label in (actual, predicted):
                _check_known(label, self._surcharges, "In the costs, the class")
            self._surcharges[actual][predicted] = cost - 1

    def decide(self, counts: Counts) -> tuple[str, Fraction]:
        """A node's prediction of least cost, the earlier class in a tie, and that cost."""
        extra: Counts = dict.fromkeys(self.classes, 0)
        for actual, count in counts.items():
            for predicted, surcharge in self._surcharges[actual].items():
                extra[predicted] += count * surcharge
        prediction = min(extra, key=extra.__getitem__)
        return prediction, Fraction(sum(counts.values()) + extra[prediction])


@dataclass(frozen=True)
class CountedNode:
    """A node's class counts, with the prediction of least cost and its risk."""

    counts: Counts
    prediction: str
    risk: Fraction


def count_nodes(counts: Iterable[object], classes: Iterable[object] | None, costs: object) -> tuple[CountedNode, ...]:
    """The node that holds all of `counts`, followed by one leaf for each entry."""
    given = to_list(counts, "counts")
    if not given:
        raise InputError("counts is empty. Give the class counts of each leaf.")
    names = None if classes is None else name_classes(to_list(classes, "classes"))
    if names is None and not costs and not any(isinstance(leaf, Mapping) for leaf in given):
        names = [f"class {number}" for number, _ in enumerate(to_list(given[0], "Leaf 1"), 1)]
    leaves = []
    for number, leaf in enumerate(given, 1):
        try:
            leaves.append(count_classes(leaf, names))
        except InputError as error:
            raise InputError(f"Leaf {number}: {error}") from None
    table = CostTable(names or (name for leaf in leaves for name in leaf), costs)
    leaves = [{name: leaf.get(name, 0) for name in table.classes} for leaf in leaves]
    total: Counts = {name: sum(leaf[name] for leaf in leaves) for name in table.classes}
    return tuple(CountedNode(node, *table.decide(node)) for node in (total, *leaves))
