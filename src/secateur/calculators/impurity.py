"""The impurity of a node or a split, with the working, and the best of several splits. Standard library only."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from secateur.calculators.document import Block, Document, Heading, Line, Math, Paragraph, Tabular, formula
from secateur.calculators.measures import TITLES, Number, entropy_bits, shares
from secateur.calculators.question import TypedNode, read_question
from secateur.data.exact import exact_fields
from secateur.formatting import listed

TIED = 1e-12  # entropies this close differ only by rounding
MOST_WORKED = 6  # of several splits; the comparison lists them all
MOST_TERMS = 12  # in an RSS that is written out term by term


@dataclass(frozen=True)
class ScoredSplit:
    """One way to divide a node.

    Attributes:
        name: The name given, or else its number or its cut.
        children: The nodes that it makes.
        after: By measure, the children's impurity: a mean weighted by their rows, or for RSS a sum.
        gain: By measure, the parent's impurity less `after`.
        gain_ratio: The gain in entropy over the entropy of the children's sizes; None for numbers.
    """

    name: str
    children: tuple[TypedNode, ...]
    after: dict[str, Number]
    gain: dict[str, Number]
    gain_ratio: Number | None


def _same(one: Number, other: Number) -> bool:
    if isinstance(one, Fraction) and isinstance(other, Fraction):
        return one == other
    return math.isclose(one, other, rel_tol=TIED)


def _score(name: str, children: Sequence[TypedNode], parent: TypedNode) -> ScoredSplit:
    after: dict[str, Number] = {}
    gain: dict[str, Number] = {}
    for measure, before in parent.impurity.items():
        total = sum((child.total(measure) for child in children), Fraction(0))
        after[measure] = total if measure == "rss" else total / parent.n
        gain[measure] = Fraction(0) if _same(before, after[measure]) else before - after[measure]
    ratio = gain["entropy_bits"] / entropy_bits([child.n for child in children]) if parent.counts else None
    return ScoredSplit(name, tuple(children), after, gain, ratio)


def _sum_of(term: str, values: Sequence[Sequence[Number]], start: str = "", sign: str = " + ") -> Math:
    """A formula with one term for each group of values."""
    return formula(start + sign.join([term] * len(values)), *(value for group in values for value in group))


def _node_working(node: TypedNode) -> Iterator[tuple[str, Math]]:
    """How each measure of a node is worked out."""
    if not node.counts:
        if node.n <= MOST_TERMS:
            term = "({} - {})^2" if node.moments.mean >= 0 else "({} + {})^2"
            yield "rss", _sum_of(term, [(value, abs(node.moments.mean)) for value in node.values])
        else:
            yield "rss", formula("{} - ({})^2 / {}", node.moments.squares, node.moments.total, node.n)
        yield "mse", formula("({}) / {}", node.moments.rss, node.n)
        return
    present = [share for share in shares(node.counts.values()) if share]
    twice = [(share, share) for share in present]
    yield "gini", _sum_of("({})^2", [(share,) for share in present], "1 - ", " - ")
    yield "entropy_bits", _sum_of("({}) log2({})", twice, "-", " - ")
    yield "entropy_nats", _sum_of("({}) ln({})", twice, "-", " - ")
    yield "error", formula("1 - {}", max(present))


def _node_fields(node: TypedNode) -> dict[str, object]:
    fields: dict[str, object] = {"name": node.name, **exact_fields(n=node.n, **node.impurity)}
    if node.counts:
        return fields | {"counts": {label: float(count) for label, count in node.counts.items()}}
    return fields | exact_fields(mean=node.moments.mean)


@dataclass(frozen=True, repr=False)
class Impurity(Document):
    """A node's impurity, and what each of its splits gains. Print it to see the working.

    The measures are "gini", "entropy_bits", "entropy_nats" and "error" for classes, and "rss" and "mse" for numbers.

    Attributes:
        node: The node, or the parent of the splits. Its `impurity` maps each measure to its value.
        splits: Each split, with its `children`, their impurity `after` it, and its `gain`.
    """

    node: TypedNode
    splits: tuple[ScoredSplit, ...]

    def _gains(self) -> dict[str, list[Number]]:
        gains = {measure: [split.gain[measure] for split in self.splits] for measure in self.node.impurity}
        if self.node.counts:
            gains["gain_ratio"] = [split.gain_ratio or Fraction(0) for split in self.splits]
        return gains

    @property
    def best(self) -> dict[str, tuple[str, ...]]:
        """By measure, and by "gain_ratio" for classes, the names of the splits that gain most: several in a tie."""
        best = {}
        for measure, gains in self._gains().items():
            most = max(gains, default=0)
            best[measure] = tuple(x.name for x, gain in zip(self.splits, gains, strict=True) if _same(gain, most))
        return best

    def to_dict(self) -> dict[str, object]:
        """The result for JSON. Each number comes as a float, and if it is exact as a fraction under `<name>_exact`."""
        splits = [
            {
                "name": split.name,
                "children": list(map(_node_fields, split.children)),
                "after": exact_fields(**split.after),
                "gain": exact_fields(**split.gain),
                **exact_fields(gain_ratio=split.gain_ratio),
            }
            for split in self.splits
        ]
        best = {measure: list(names) for measure, names in self.best.items()}
        return {"node": _node_fields(self.node), "splits": splits, "best": best}

    def blocks(self) -> Iterator[Block]:
        """The answer, then the definitions and the working."""
        if len(self.splits) > 1:
            yield from self._comparison()
        elif self.splits:
            yield Heading("The impurity of a split", level=1)
            yield from self._summary(self.splits[0])
        else:
            yield Heading("The impurity of a node", level=1)
            yield Tabular(["measure", "value"], [[TITLES[name], x] for name, x in self.node.impurity.items()])
        yield from self._definitions()
        yield Heading("The parent" if self.splits else "Working")
        yield from self._node(self.node)
        worked = self.splits
        if len(worked) > MOST_WORKED:
            winners = {names[0] for names in self.best.values()}
            worked = tuple(split for split in worked if split.name in winners)
            yield Paragraph(f"Of the {len(self.splits)} splits, only the first best by each measure is worked out.")
        for split in worked:
            yield from self._split(split)

    def _summary(self, split: ScoredSplit) -> Iterator[Block]:
        rows: list[list[Line]] = [
            [TITLES[measure], before, split.after[measure], split.gain[measure]]
            for measure, before in self.node.impurity.items()
        ]
        header: list[Line] = ["measure", "parent", "after the split", "gain"]
        if self.node.counts:
            header.append("total after")
            for row, after in zip(rows, split.after.values(), strict=True):
                row.append(after * self.node.n)
        yield Tabular(header, rows)

    def _comparison(self) -> Iterator[Block]:
        yield Heading(f"The best of {len(self.splits)} splits", level=1)
        titles = TITLES | {"gain_ratio": "gain ratio"}
        gains = self._gains()
        rows: list[list[Line]] = []
        for measure, names in self.best.items():
            most = max(gains[measure])
            verdict = listed(list(names)) + (" tie" if len(names) > 1 else "")
            rows.append([titles[measure], verdict if most else "none gains anything", most])
        yield Tabular(["measure", "best", "gain"], rows)
        yield Heading("Impurity after each split")
        rows = [[split.name, *split.after.values()] for split in self.splits]
        before: list[Line] = ["no split", *self.node.impurity.values()]
        yield Tabular(["split", *(TITLES[measure] for measure in self.node.impurity)], [before, *rows])
        yield Heading("Gain of each split")
        rows = [[split.name, *row] for split, *row in zip(self.splits, *gains.values(), strict=True)]
        yield Tabular(["split", *(titles[measure] for measure in gains)], rows)

    def _definitions(self) -> Iterator[Block]:
        if not self.node.counts:
            yield Paragraph(
                "A node predicts its mean. RSS is the sum of squared distances from that mean, and MSE is RSS per row.",
                " A split's RSS is the sum of its children's." if self.splits else "",
            )
            return
        yield Paragraph(
            "With p for each class's share of a node, Gini is ", Math("1 - sum p^2", r"1 - \sum p^2"), ", entropy is ",
            Math("-sum p log p", r"-\sum p \log p"), " and error is ", Math("1 - max p", r"1 - \max p"),
            ". Entropy is in bits with logarithms to base 2, and in nats with natural logarithms.",
        )  # fmt: skip
        if self.splits:
            yield Paragraph(
                "After a split, each child is weighted by its share of the rows. The total weights each by its number "
                "of rows instead: the total error is the rows misclassified, and twice the total in nats is the "
                "deviance."
            )

    def _node(self, node: TypedNode) -> Iterator[Block]:
        if node.counts:
            held = [piece for label, count in node.counts.items() for piece in (", ", count, f" of {label}")]
            yield Paragraph(f"{node.name}: ", formula("n = {}", node.n), ", with ", *held[1:], ".")
        else:
            yield Paragraph(f"{node.name}: ", formula("n = {}", node.n), ", with mean ", node.moments.mean, ".")
        for measure, working in _node_working(node):
            yield Paragraph(f"{TITLES[measure]} = ", working, " = ", node.impurity[measure])

    def _split(self, split: ScoredSplit) -> Iterator[Block]:
        several = len(self.splits) > 1
        yield Heading(f"The children of {split.name}" if several else "The children")
        for child in split.children:
            yield from self._node(child)
        yield Heading(f"After {split.name}" if several else "After the split")
        weights = shares([child.n for child in split.children])
        for measure, after in split.after.items():
            values = [child.impurity[measure] for child in split.children]
            if measure == "rss":
                working = _sum_of("{}", [(value,) for value in values])
            else:
                working = _sum_of("{} * {}", list(zip(weights, values, strict=True)))
            yield Paragraph(f"{TITLES[measure]} = ", working, " = ", after)
        if split.gain_ratio is not None:
            yield Paragraph(
                "The gain ratio is the gain of ", split.gain["entropy_bits"], " bits over the entropy of the "
                "children's sizes, ", entropy_bits(weights), ", which gives ", split.gain_ratio, ".",
            )  # fmt: skip
        if several:
            yield from self._summary(split)

    def __repr__(self) -> str:
        return self.render()


def impurity(
    counts: object = None,
    *,
    values: object = None,
    labels: object = None,
    by: object = None,
    classes: Iterable[object] | None = None,
) -> Impurity:
    """The Gini, entropy and error, or the RSS, of a node or a split; or the best of several splits.

    Give one of `counts`, `values` and `labels`. In each, a list is one node, a list of nodes is a split, and a list
    of splits compares them. A mapping in place of a list names the splits, the children or the counts' classes.

    Args:
        counts: The rows of each class. For a single node, shares will do.
        values: Each row's number, for RSS. If none is a number, they are read as `labels`.
        labels: Each row's class, even if it is written as a number.
        by: A predictor's value for each row of one node, or a mapping from names to such columns. A column of
            numbers is tried at every cut, and any other gives one child for each of its values.
        classes: The names of the classes, in the order of the counts.

    Returns:
        The figures, as fractions where they are exact, and their working.

    Examples:
        >>> impurity([[300, 100], [100, 300]]).splits[0].after["gini"]
        Fraction(3, 8)
        >>> impurity(values=[1, 2, 9, 10], by={"x": [1, 2, 3, 4]}).best["rss"]
        ('x < 2.5',)
    """
    parent, splits = read_question(counts, values, labels, by, classes)
    return Impurity(parent, tuple(_score(name, children, parent) for name, children in splits.items()))
