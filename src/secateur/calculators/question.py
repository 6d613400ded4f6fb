"""Read the node or the splits of an impurity question, from counts or raw values. Standard library only."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

from secateur.calculators.counts import Counts, count_classes, name_classes
from secateur.calculators.measures import Moments, Number, class_impurities
from secateur.data.exact import format_exact, format_operand, is_number, to_fraction, to_list
from secateur.errors import InputError, either, option
from secateur.formatting import whole

MAX_ROWS_CUT = 500  # every cut lists every row, so the work grows with the square
MISSING = ("", "nan", "None", "<NA>", "NA", "NaT")

Splits = dict[str, dict[str, Any]]  # by split and by child, what was typed for that child


@dataclass(frozen=True)
class TypedNode:
    """A node of an impurity question.

    Attributes:
        name: What the working calls it.
        counts: Its rows by class; empty if they are numbers.
        values: Its rows' numbers; empty if they are classes.
    """

    name: str
    counts: Counts
    values: tuple[Fraction, ...] = ()

    @cached_property
    def moments(self) -> Moments:
        """The mean and RSS of its numbers."""
        return Moments.of(self.values)

    @property
    def n(self) -> Fraction:
        """Its number of rows."""
        return Fraction(sum(self.counts.values()) + len(self.values))

    @cached_property
    def impurity(self) -> dict[str, Number]:
        """Each measure's value."""
        if self.counts:
            return class_impurities(self.counts.values())
        return {"rss": self.moments.rss, "mse": self.moments.rss / self.n}

    def total(self, measure: str) -> Number:
        """One measure summed over its rows, which RSS already is."""
        return self.impurity[measure] * (1 if measure == "rss" else self.n)


def _parts(given: Any, noun: str) -> dict[str, Any]:
    """The entries of a mapping or a data frame's columns by name, or those of a list by number."""
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        return {str(name): given[name] for name in getattr(given, "columns", given)}
    return {f"{noun} {number}".strip(): part for number, part in enumerate(to_list(given, f"A {noun}"), 1)}


def _depth(given: object, within: int = 0) -> int:
    """0 for one number or label, 1 for a node, 2 for a split and 3 for several."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return 0
    if hasattr(given, "columns"):
        raise InputError("A data frame could be read by row or by column. Give its .to_numpy(), with a row a child.")
    if iter(given) is given:
        raise InputError("An iterator can be read only once. Give a list.")
    depths = {_depth(part, within + 1) for part in _parts(given, "node").values()} if within < 3 else {0, 1}
    if len(depths) != 1:
        raise InputError(
            "A list is empty, or the lists are nested unevenly or too deep. "
            "Give a node as [3, 1], a split as [[3, 1], [1, 3]], or a list of splits."
        )
    return depths.pop() + 1


def read_labels(given: object) -> list[str]:
    """Rows' classes, as text."""
    labels = [str(label) for label in to_list(given, "The values")]
    for label in set(labels).intersection(MISSING):
        raise InputError(f"A value is missing ({label!r}). Leave out its row, or give it a name of its own.")
    return labels


def are_numbers(values: list[object], remedy: str) -> bool:
    """Whether raw values are numbers and not labels. A mixture is more likely a slip than either."""
    words = [value for value in values if not is_number(value)]
    if words and len(words) < len(values):
        raise InputError(f"{words[0]!r:.80} is not a number, but other values are. Correct it, or {remedy}.")
    return not words


def _cuts(rows: list[object], by: object) -> Splits:
    """Every split of some rows by the columns `by`."""
    columns = _parts(by, "") if isinstance(by, Mapping) or hasattr(by, "columns") else {"x": by}
    if len(rows) > MAX_ROWS_CUT:
        raise InputError(
            f"{option('by')} takes at most {whole(MAX_ROWS_CUT)} rows. Use {either('sc.fit', '`secateur fit`')}."
        )
    splits: Splits = {}
    for name, column in columns.items():
        cells = to_list(column, f"The column {name!r}")
        if len(cells) != len(rows):
            raise InputError(f"{name!r} has {len(cells)} value(s) for {len(rows)} rows. Give one for each row.")
        levels = read_labels(cells)
        if not are_numbers(cells, "write every value as a word"):
            for level, row in zip(levels, rows, strict=True) if len(set(levels)) > 1 else ():
                splits.setdefault(name, {}).setdefault(f"{name} = {level}", []).append(row)
            continue
        numbers = [to_fraction(cell, f"A value of {name!r}") for cell in cells]
        for low, high in pairwise(sorted(set(numbers))):
            cut = format_operand((low + high) / 2)
            splits[f"{name} < {cut}"] = {
                f"{name} < {cut}": [row for row, x in zip(rows, numbers, strict=True) if x <= low],
                f"{name} >= {cut}": [row for row, x in zip(rows, numbers, strict=True) if x > low],
            }
    if not splits:
        raise InputError(f"No column in {option('by')} has two different values. Give one that can split the rows.")
    return splits


def _class_names(typed: list[Any], classes: Iterable[object] | None) -> list[str]:
    if classes is not None:
        return name_classes(to_list(classes, "classes"))
    if any(isinstance(node, Mapping) for node in typed):
        return list(dict.fromkeys(str(label) for node in typed if isinstance(node, Mapping) for label in node))
    return list(_parts(typed[0], "class"))


def _read_node(name: str, typed: object, kind: str, classes: list[str]) -> TypedNode:
    try:
        if kind == "values":
            return TypedNode(name, {}, tuple(to_fraction(value, "a value") for value in to_list(typed, "the values")))
        counts = count_classes(Counter(read_labels(typed)) if kind == "labels" else typed, classes)
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None
    return TypedNode(name, {label: counts.get(label, 0) for label in classes})


def _parent(name: str, children: list[TypedNode]) -> TypedNode:
    if len(children) < 2:
        raise InputError(f"There is a single child in {name}. Give two or more.")
    fractional = any(count % 1 for child in children for count in child.counts.values())
    if fractional and all(abs(child.n - 1) <= 0.02 for child in children):
        raise InputError(
            f"The children of {name} are given as shares, which do not say how large each child is. "
            "Multiply each child's shares by its rows."
        )
    counts: Counts = {label: sum(child.counts[label] for child in children) for label in children[0].counts}
    return TypedNode("parent", counts, tuple(value for child in children for value in child.values))


def _common_parent(splits: dict[str, list[TypedNode]]) -> TypedNode:
    (first, parent), *others = ((name, _parent(name, children)) for name, children in splits.items())
    for name, other in others:
        if other.counts != parent.counts or sorted(other.values) != sorted(parent.values):
            held = (", ".join(map(format_exact, x.counts.values() or sorted(x.values))) for x in (parent, other))
            raise InputError(
                f"The splits do not divide the same rows: {first} holds {next(held):.80}, and {name} holds "
                f"{next(held):.80}. Correct one, or work them out separately."
            )
    return parent


def read_question(
    counts: object, values: object, labels: object, by: object, classes: Iterable[object] | None
) -> tuple[TypedNode, dict[str, list[TypedNode]]]:
    """The node that `impurity` was asked about, and the children of each of its splits."""
    given = {kind: x for kind, x in {"counts": counts, "values": values, "labels": labels}.items() if x is not None}
    if len(given) != 1:
        raise InputError(f"Give exactly one of {option('counts')}, {option('values')} and {option('labels')}.")
    kind, typed = given.popitem()
    depth = _depth(typed)
    if classes is not None and kind != "counts":
        raise InputError(f"{option('classes')} names the classes of counts. Leave it out with raw values.")
    if by is not None and (kind == "counts" or depth != 1):
        raise InputError(f"{option('by')} splits one list of {option('values')} or {option('labels')}. Give one.")
    if by is not None:
        splits = _cuts(to_list(typed, kind), by)
    elif depth == 3:
        splits = {name: _parts(split, "child") for name, split in _parts(typed, "split").items()}
    else:
        splits = {"the split": _parts(typed, "child") if depth == 2 else {"node": typed}}

    nodes = [node for children in splits.values() for node in children.values()]
    if kind == "counts":
        names = _class_names(nodes, classes)
        if len(names) < 2 and not isinstance(nodes[0], Mapping):
            raise InputError(f"A node has one count. Give one for each class, as in {either('[3, 0]', '3,0')}.")
    else:
        rows = [row for node in nodes for row in to_list(node, kind)]
        names = list(dict.fromkeys(read_labels(rows)))
        if kind == "values" and not are_numbers(rows, f"give classes as {option('labels')}"):
            kind = "labels"
    read = {name: [_read_node(*x, kind, names) for x in children.items()] for name, children in splits.items()}
    if depth < 2 and by is None:
        return read["the split"][0], {}
    return _common_parent(read), read
