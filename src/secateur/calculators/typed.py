"""Trees typed by hand, as nested mappings with exact risks. See docs/typed-trees.md."""

import re
import reprlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from secateur.calculators.counts import CostTable, Counts, count_classes, name_classes
from secateur.data.exact import format_exact, to_count, to_list, to_nonnegative
from secateur.errors import InputError, suggestion
from secateur.formatting import whole
from secateur.kernels.sums import FIRST_CLASS, ROWS, WEIGHT
from secateur.measure.checks import MAX_TYPED_LEAVES, check_tree, is_unicode
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.classification import MAX_CLASSES, Classification, ClassOutcome
from secateur.tree.structure import Structure

MAX_NODES = 5_000_000
MAX_COUNT = 10**12
MAX_CELLS = 10_000_000  # nodes x classes
KEYS = ("name", "risk", "counts", "children", "leaves")
ROOT_KEYS = (*KEYS, "costs", "classes")
NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
_SENTENCE = re.compile(r"(\S+) lea(?:f|ves),? (?:totall?ing|with (?:a )?total risk(?: of)?) (.+?)(?: errors?)?\.?")


def tree_from_dict(root: Mapping[str, Any], costs: object = None, classes: object = None) -> Tree:
    """A tree from nested mappings. Numbers are exact, and may be text such as "5/3" or "12%".

    A node has a `risk` or class `counts`, and may have a `name` and `children`. A child is a node, a leaf's risk, or
    a summary of several leaves: `{"leaves": 2, "risk": 0.2}` or "two leaves totalling 0.20". `costs` are
    `{(actual, predicted): cost}` or `{actual: {predicted: cost}}`, and `classes` names counts that are given as
    lists. Both may be keys of the root instead; an argument replaces the root's.

    >>> tree_from_dict({"name": "A", "risk": 0.34, "children": "two leaves totalling 0.20"}).n_leaves
    2
    """
    if not isinstance(root, Mapping):
        raise InputError(f"A tree cannot be {reprlib.repr(root)}. Give its root as a mapping, with risk and children.")
    _check_size(root)
    classes = root.get("classes") if classes is None else classes
    nodes = _Nodes(None if classes is None else _read_classes(to_list(classes, "classes")))
    waiting: list[tuple[object, int]] = [(root, -1)]
    while waiting:
        children = nodes.add(*waiting.pop())
        waiting += [(child, len(nodes.parent) - 1) for child in reversed(children)]
    tree = nodes.tree(root.get("costs") if costs is None else costs)
    try:
        check_tree(tree)
    except InputError as error:
        raise InputError(f"The tree cannot be used: {error}. Type its numbers as decimals.") from None
    return tree


def _children(node: object) -> Sequence[object]:
    below = node.get("children") if isinstance(node, Mapping) else None
    if below is None:
        return ()
    return below if isinstance(below, list | tuple) else to_list(below, "") if hasattr(below, "ndim") else (below,)


def _check_size(root: Mapping[str, Any]) -> None:
    """Count the nodes while visiting a shared branch only once, since sharing can double the tree at every level."""
    sizes: dict[int, int | None] = {}  # by the identity of a node's children; None while they are being counted
    total = 1
    waiting: list[tuple[Any, int | None]] = [(root, None)]
    while waiting:
        node, before = waiting.pop()
        key = id(node.get("children"))
        if before is not None:
            sizes[key] = total - before
        elif key not in sizes:
            children, sizes[key] = _children(node), None
            waiting.append((node, total))
            waiting += [(child, None) for child in children if isinstance(child, Mapping)]
            total += len(children)
        elif (size := sizes[key]) is None:
            which = f"Node {reprlib.repr(node['name'])}" if "name" in node else "The root" if node is root else "A node"
            raise InputError(f"{which} contains itself, so the tree has no end. Remove the loop.")
        else:
            total += size
        if total > MAX_NODES:
            raise InputError(f"The tree is over the limit of {whole(MAX_NODES)} nodes. Summarise its lower branches.")


def _read_classes(given: Collection[object]) -> list[str]:
    """The names of some classes, as text that a model file can hold."""
    if len(given) > MAX_CLASSES:
        raise InputError(f"There are more than the limit of {MAX_CLASSES} classes. Give risks in place of counts.")
    for label in given:
        if isinstance(label, str) and not is_unicode(label):
            raise InputError(f"A class cannot be called {reprlib.repr(label)}. Give valid Unicode text.")
    return name_classes(given)


def _as_mapping(child: object) -> Mapping[Any, object]:
    if isinstance(child, Mapping):
        return child
    if isinstance(child, list | tuple) or child is None:
        raise InputError(f"{reprlib.repr(child)} is not a node. Give a mapping, a leaf's risk or a summary.")
    if not isinstance(child, str) or "lea" not in child.casefold():
        return {"risk": child}
    match = _SENTENCE.fullmatch(" ".join(child.casefold().split()))
    if not match:
        raise InputError(f"the summary {child!r:.80} cannot be read. Write it like 'two leaves totalling 0.20'.")
    return {"leaves": NUMBER_WORDS.index(match[1]) if match[1] in NUMBER_WORDS else match[1], "risk": match[2]}


@dataclass
class _Nodes:
    """The nodes read so far, in preorder."""

    classes: list[str] | None
    parent: list[int] = field(default_factory=list)
    risks: list[Fraction | None] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    counts: dict[int, Counts] = field(default_factory=dict)
    widths: dict[int, int] = field(default_factory=dict)

    def error(self, node: int, problem: object) -> InputError:
        """An error that says where the node is, since an unnamed one's number is hard to find in a file."""
        above, place = self.parent[node], self._title(node)
        if node and node not in self.names:
            place += f" (child {self.parent[: node + 1].count(above)} of {self._title(above)})"
        return InputError(f"In {place}: {problem}")

    def _title(self, node: int) -> str:
        return f"node {self.names[node]!r:.80}" if node in self.names else f"node {node}" if node else "the root"

    def add(self, given: object, above: int) -> Sequence[object]:
        """Read one node, and return its children."""
        self.parent.append(above)
        try:
            return self._read(len(self.parent) - 1, _as_mapping(given))
        except InputError as error:
            raise self.error(len(self.parent) - 1, error) from None

    def _read(self, node: int, given: Mapping[Any, object]) -> Sequence[object]:
        name, risk, counts, leaves = given.get("name"), given.get("risk"), given.get("counts"), given.get("leaves")
        if isinstance(name, Mapping | list | tuple) or not is_unicode(str(name)):
            raise InputError(f"the name cannot be {reprlib.repr(name)}. Give text, in quotes.")
        if name is not None:
            self.names[node] = str(name)
        for key in given:
            if key not in (KEYS if node else ROOT_KEYS):
                remedy = "Move it to the root." if key in ROOT_KEYS else suggestion(key, KEYS if node else ROOT_KEYS)
                if str(key).isdigit():
                    remedy = "If it is the end of a number, write that with a decimal point and no commas."
                raise InputError(f"the key {reprlib.repr(key)} is unknown here. {remedy}")
        if risk is not None and counts is not None:
            raise InputError("there are both a risk and counts. Give one of them.")
        self.risks.append(None if risk is None else to_nonnegative(risk, "the risk"))
        if counts is not None:
            if isinstance(counts, Mapping):
                _read_classes(counts)
            self.counts[node] = count_classes(counts, self.classes)
            if sum(self.counts[node].values()) > MAX_COUNT:
                raise InputError(f"the counts must add up to at most {whole(MAX_COUNT)}. Correct them.")
        children = _children(given)
        if leaves is not None:
            if children or risk is None or not node or isinstance(leaves, Mapping | list | tuple):
                raise InputError(
                    "leaves belongs in a summary, which stands for a node's children. "
                    "Write children: {leaves: 2, risk: 0.20}, or list the leaves' risks as children."
                )
            self.widths[node] = to_count(leaves, "the number of leaves")
        return children

    def tree(self, costs: object) -> Tree:
        """Check the nodes against each other, and join them."""
        parent, n = np.array(self.parent, np.int32), len(self.parent)
        inner = np.bincount(parent[1:], minlength=n) > 0
        if int((~inner).sum()) + sum(width - 1 for width in self.widths.values()) > MAX_TYPED_LEAVES:
            raise InputError(f"The tree is over the limit of {whole(MAX_TYPED_LEAVES)} leaves. Check its summaries.")
        widths = np.ones(n, np.int64)
        widths[list(self.widths)] = list(self.widths.values())
        for node in np.flatnonzero(np.bincount(parent[1:], widths[1:], n) == 1).tolist():
            raise self.error(node, "there is a single child. Give two or more, or none.")
        outcome = statistics = None
        if self.counts:
            outcome, statistics = self._apply_costs(costs)
        elif costs is not None or self.classes is not None:
            raise InputError("Costs and classes apply only to class counts. Give counts, or leave them out.")
        for node in (node for node in range(n) if self.risks[node] is None):
            raise self.error(node, "there is no risk. Give its risk as a leaf, or its class counts.")
        names = [self.names.get(node) or (f"node {node}" if node else "root") for node in range(n)]
        for node in self.widths.keys() - self.names.keys():
            names[node] = f"below {names[parent[node]]}"
        risk = np.fromiter(self.risks, object, n)
        structure = Structure(parent, names=tuple(names), widths=widths if self.widths else None)
        return Tree(structure, risk, outcome, statistics)

    def _apply_costs(self, costs: object) -> tuple[ClassOutcome, Statistics] | tuple[None, None]:
        """Work out the risk of each node with counts. If all have them, return them as a fitted tree holds them."""
        n = len(self.parent)
        table = CostTable(self.classes or [label for counts in self.counts.values() for label in counts], costs)
        if len(table.classes) > MAX_CLASSES or len(table.classes) * n > MAX_CELLS:
            raise InputError(
                f"The tree has {whole(len(table.classes))} classes, and the limits are {MAX_CLASSES} classes and "
                f"{whole(MAX_CELLS)} nodes x classes. Give risks in place of counts."
            )
        task = Classification("counts", {pair: float(cost) for pair, cost in table.costs.items()} or None, risk="error")
        self._add_up_counts()
        for node, counts in self.counts.items():
            self.risks[node] = table.decide(counts)[1]
        if len(self.counts) < n:
            return None, None
        sums = np.zeros((n, FIRST_CLASS + len(table.classes)))
        sums[:, FIRST_CLASS:] = [[self.counts[node].get(label, 0) for label in table.classes] for node in range(n)]
        sums[:, ROWS] = sums[:, WEIGHT] = sums[:, FIRST_CLASS:].sum(axis=1)
        return ClassOutcome(task, table.classes, sums[0, FIRST_CLASS:].copy()), Statistics(sums)

    def _add_up_counts(self) -> None:
        """Check each node's counts against its children's, which also stand in for counts that were left out."""
        below: dict[int, Counts] = {}
        partial = set()  # nodes with a child whose counts are unknown
        for node in reversed(range(len(self.parent))):
            total = below.pop(node, None)
            if total is not None and self.risks[node] is None and node not in partial:
                self.counts.setdefault(node, total)
            if node not in self.counts:
                partial.add(self.parent[node])
                continue
            own = self.counts[node]
            for label in own | total if total else ():
                has, summed = own.get(label, 0), (total or {}).get(label, 0)
                if has < summed or (has > summed and node not in partial):
                    raise self.error(
                        node,
                        f"the count of {label!r:.80} is {format_exact(has)}, but the children's add up to "
                        f"{format_exact(summed)}. Correct one of them.",
                    )
            siblings = below.setdefault(self.parent[node], {})
            for label, count in own.items():
                siblings[label] = siblings.get(label, 0) + count
