"""A branch that is typed as its leaves' class counts. Standard library only."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from secateur.calculators.counts import CostTable, Counts, count_classes, name_classes
from secateur.data.exact import to_list
from secateur.errors import InputError


@dataclass(frozen=True)
class CountedNode:
    """A node's class counts, with the prediction of least cost and its risk."""

    counts: Counts
    prediction: str
    risk: Fraction


def count_nodes(counts: Iterable[object], classes: Iterable[object] | None, costs: object) -> tuple[CountedNode, ...]:
    """The node that holds all of `counts`, followed by one leaf for each entry."""
    given, leaves = to_list(counts, "counts"), []
    if not given:
        raise InputError("counts is empty. Give the class counts of each leaf.")
    names = None if classes is None else name_classes(to_list(classes, "classes"))
    if names is None and not costs and not any(isinstance(leaf, Mapping) for leaf in given):
        names = [f"class {number}" for number, _ in enumerate(to_list(given[0], "Leaf 1"), 1)]
    for number, leaf in enumerate(given, 1):
        try:
            leaves.append(count_classes(leaf, names))
        except InputError as error:
            raise InputError(f"Leaf {number}: {error}") from None
    table = CostTable(names or (name for leaf in leaves for name in leaf), costs)
    leaves = [{name: leaf.get(name, 0) for name in table.classes} for leaf in leaves]
    total: Counts = {name: sum(leaf[name] for leaf in leaves) for name in table.classes}
    return tuple(CountedNode(node, *table.decide(node)) for node in (total, *leaves))
