"""Trees typed by hand, as nested mappings with exact risks. See docs/typed-trees.md."""

import re
import reprlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from secateur.calculators.counts import CostTable, Counts, count_classes, name_classes
from secateur.calculators.measures import Moments, Number, class_impurities
from secateur.calculators.question import are_numbers, read_labels
from secateur.data.exact import format_exact, to_count, to_fraction, to_list, to_nonnegative, to_terms
from secateur.errors import InputError, check_choice, suggestion
from secateur.formatting import whole
from secateur.kernels.sums import FIRST_CLASS, ROWS, WEIGHT
from secateur.measure.checks import MAX_TYPED_LEAVES, check_tree, is_unicode
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.class_outcome import ClassOutcome
from secateur.tasks.classification import MAX_CLASSES, Classification
from secateur.tree.structure import Structure

MAX_NODES = 5_000_000
MAX_COUNT = 10**12
MAX_CELLS = 10_000_000  # nodes x classes
KEYS = ("name", "risk", "rss", "counts", "values", "children", "leaves")
ROOT_KEYS = (*KEYS, "costs", "classes", "impurity")
# By each name that `impurity` takes: its measure, and what a risk is then called. Errors are the default for counts.
IMPURITIES = {
    "error": ("error", None),
    "gini": ("gini", "total Gini"),
    "entropy": ("entropy_bits", "total entropy (bits)"),
    "entropy_bits": ("entropy_bits", "total entropy (bits)"),
    "entropy_nats": ("entropy_nats", "total entropy (nats)"),
    "rss": ("rss", "RSS"),
}
NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
_SENTENCE = re.compile(
    r"(\S+) lea(?:f|ves),? (?:totall?ing|with (?:a )?total (?:risk|rss)(?: of)?) (.+?)(?: errors?)?\.?"
)


@dataclass(frozen=True, repr=False)
class Branches:
    """A typed tree whose root has no risk. Only `explain` takes it, and prunes the branches below the root."""

    with_stand_in: Tree  # the root's risk is made up, and is never shown

    def __repr__(self) -> str:
        return "A typed tree whose root has no risk. sc.explain prunes the branches below it."


def tree_from_dict(
    root: Mapping[str, Any], costs: object = None, classes: object = None, impurity: str | None = None
) -> Tree:
    """A tree from nested mappings. Numbers are exact, and may be text such as "5/3" or "12%".

    Args:
        root: The top node. A node has a `risk` (or `rss`), class `counts` or raw `values`, and may have a `name` and
            `children`. A child is a node, a leaf's risk, or a summary of several leaves: `{"leaves": 2, "risk": 0.2}`
            or "two leaves totalling 0.20". The other arguments may be keys of the root; an argument replaces its key.
        costs: `{(actual, predicted): cost}` or `{actual: {predicted: cost}}`. Other errors cost 1.
        classes: The names of the classes, for counts that are given as lists.
        impurity: The risk of counts or values: "error", "gini", "entropy" (in bits), "entropy_nats" or "rss". By
            default it is errors for classes and RSS for numbers.

    Examples:
        >>> tree_from_dict({"name": "A", "risk": 0.34, "children": "two leaves totalling 0.20"}).n_leaves
        2
    """
    tree = read_nodes(root, costs, classes, impurity, root_needed=True)
    assert isinstance(tree, Tree)
    return tree


def read_nodes(
    root: Mapping[str, Any],
    costs: object = None,
    classes: object = None,
    impurity: str | None = None,
    root_needed: bool = False,
) -> Tree | Branches:
    """Like `tree_from_dict`, but the root may lack a risk."""
    if not isinstance(root, Mapping):
        raise InputError(f"A tree cannot be {reprlib.repr(root)}. Give its root as a mapping, with risk and children.")
    _check_size(root)
    classes = root.get("classes") if classes is None else classes
    impurity = root.get("impurity") if impurity is None else impurity
    if impurity is not None:
        impurity = str(impurity).casefold()
        check_choice("impurity", impurity, IMPURITIES)
    nodes = _Nodes(None if classes is None else _read_classes(to_list(classes, "classes")), impurity)
    waiting: list[tuple[object, int]] = [(root, -1)]
    while waiting:
        children = nodes.add(*waiting.pop())
        waiting += [(child, len(nodes.parent) - 1) for child in reversed(children)]
    return nodes.tree(root.get("costs") if costs is None else costs, root_needed)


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
    impurity: str | None  # a key of IMPURITIES, once the root or a node has settled it
    parent: list[int] = field(default_factory=list)
    risks: list[Number | None] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    counts: dict[int, Counts] = field(default_factory=dict)
    moments: dict[int, Moments] = field(default_factory=dict)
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
        sources = [key for key in ("risk", "rss", "counts", "values") if given.get(key) is not None]
        if len(sources) > 1:
            raise InputError(f"there are both {sources[0]} and {sources[1]}. Give one of them.")
        if sources == ["rss"]:
            self._expect_rss()
            risk = given["rss"]
        elif sources == ["values"]:
            counts = self._read_values(node, to_list(given["values"], "values"))
        if isinstance(risk, str) and "+" in risk:
            risk = sum(to_terms(risk, "the risk"))
        self.risks.append(None if risk is None else to_nonnegative(risk, "the risk"))
        if counts is not None:
            if isinstance(counts, Mapping):
                _read_classes(counts)
            elif self.classes is None and self.impurity not in (None, "error") and not self.counts:
                # An impurity is the same whichever class is which.
                self.classes = _read_classes([f"class {x}" for x, _ in enumerate(to_list(counts, "counts"), 1)])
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

    def _expect_rss(self) -> None:
        if self.impurity not in (None, "rss"):
            raise InputError(f"an RSS cannot be added to the tree's {self.impurity}. Use one kind of risk.")
        self.impurity = "rss"

    def _read_values(self, node: int, values: list[object]) -> Mapping[str, int] | None:
        """Keep the moments of numbers, or return the counts of labels."""
        if not values:
            raise InputError("values is empty. List the node's rows.")
        labels = read_labels(values)
        of_classes = self.classes is not None or self.impurity not in (None, "rss")
        if of_classes or not are_numbers(values, "give the root an impurity, such as gini, if they are classes"):
            return Counter(labels)
        self._expect_rss()
        self.moments[node] = Moments.of(to_fraction(value, "a value") for value in values)
        return None

    def tree(self, costs: object, root_needed: bool) -> "Tree | Branches":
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
        measure, risk_name = IMPURITIES[self.impurity or "error"]
        if self.counts and measure == "error":
            outcome, statistics = self._apply_costs(costs)
        elif self.counts:
            self._apply_impurity(measure, costs)
        elif costs is not None or self.classes is not None:
            raise InputError("Costs and classes apply only to class counts. Give counts, or leave them out.")
        self._pool_values()
        rootless = self.risks[0] is None and n > 1 and not root_needed
        if rootless:
            # No g(t) exceeds the sum of the risks, so with this much the root is collapsed last and alone.
            self.risks[0] = (sum(filter(None, self.risks)) + 1) * (int(widths.sum()) + 1)
        for node in (node for node in range(n) if self.risks[node] is None):
            raise self.error(node, "there is no risk. Give its risk as a leaf, or its class counts or values.")
        names = [self.names.get(node) or (f"node {node}" if node else "root") for node in range(n)]
        for node in self.widths.keys() - self.names.keys():
            names[node] = f"below {names[parent[node]]}"
        risk = np.fromiter(self.risks, float if measure.startswith("entropy") and self.counts else object, n)
        structure = Structure(parent, names=tuple(names), widths=widths if self.widths else None, risk_name=risk_name)
        tree = Tree(structure, risk, outcome, statistics)
        try:
            check_tree(tree)
        except InputError as error:
            raise InputError(f"The tree cannot be used: {error}. Type its numbers as decimals.") from None
        return Branches(tree) if rootless else tree

    def _apply_impurity(self, measure: str, costs: object) -> None:
        """Give each node with counts its rows times its impurity, so that the leaves' risks add up."""
        if measure == "rss":
            raise InputError("The tree has both classes and an RSS. Use one kind of risk.")
        if costs is not None:
            raise InputError("Costs apply only to errors. Leave out the costs or the impurity.")
        self._add_up_counts()
        for node, counts in self.counts.items():
            self.risks[node] = sum(counts.values()) * class_impurities(counts.values())[measure]

    def _pool_values(self) -> None:
        """Give each node the RSS of its values, which are its children's if it lists none."""
        below: dict[int, list[Moments | None]] = {}
        for node in reversed(range(len(self.parent) if self.moments else 0)):
            children = below.pop(node, [None])
            if None not in children:
                pooled = sum(filter(None, children), Moments())
                if self.moments.setdefault(node, pooled) != pooled:
                    raise self.error(node, "the values are not those of its children together. Correct them.")
                if self.risks[node] not in (None, pooled.rss):
                    raise self.error(
                        node, f"the values below give an RSS of {format_exact(pooled.rss)}. Correct its own."
                    )
            if node in self.moments:
                self.risks[node] = self.moments[node].rss
            below.setdefault(self.parent[node], []).append(self.moments.get(node))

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
