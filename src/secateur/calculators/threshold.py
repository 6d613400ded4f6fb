"""The alpha at which one branch and the leaf that would replace it cost the same. Standard library only."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from secateur.calculators.counts import CountedNode, count_nodes
from secateur.calculators.document import Block, Document, Heading, Line, Paragraph, Piece, Tabular, formula
from secateur.data.exact import exact_fields, format_exact, to_count, to_fraction, to_list, to_nonnegative, to_terms
from secateur.errors import InputError, check_choice, option

READINGS = {"count": "error counts", "rate": "error rates", "cost": "costs", "rss": "residual sums of squares"}


@dataclass(frozen=True)
class Comparison:
    """Both costs at one alpha. `cheaper` is "branch", "leaf" or "tie".

    If only the difference of the risks is known, both costs leave out the unknown R(T_t).
    """

    alpha: Fraction
    branch_cost: Fraction
    leaf_cost: Fraction
    cheaper: str


@dataclass(frozen=True)
class Threshold(Document):
    """A branch against its leaf. `alpha` is g(t), in `unit`; print the object to see the working.

    The risks are on the scale of `alpha`, and are None if only their difference was given.
    """

    alpha: Fraction
    unit: str
    leaves: int
    difference: Fraction
    leaf_risk: Fraction | None
    subtree_risk: Fraction | None
    n: int | None
    given_unit: str = field(repr=False)
    terms: tuple[Fraction, ...] = field(repr=False)
    nodes: tuple[CountedNode, ...] = field(repr=False)
    alphas: tuple[Fraction, ...] = field(repr=False)

    def at(self, alpha: object) -> Comparison:
        """The cost of keeping and of collapsing the branch.

        Args:
            alpha: The penalty for each leaf, in `unit`.
        """
        return self._compare(to_nonnegative(alpha, "alpha"))

    def _compare(self, alpha: Fraction) -> Comparison:
        base = self.subtree_risk or Fraction(0)
        branch, leaf = base + alpha * self.leaves, base + self.difference + alpha
        return Comparison(alpha, branch, leaf, "branch" if branch < leaf else "leaf" if leaf < branch else "tie")

    @property
    def meaning(self) -> str:
        """What the sign of the threshold says."""
        if self.alpha < 0:
            return (
                "The threshold is negative: the branch has more risk than the leaf, "
                "so the leaf is cheaper at every alpha of 0 or more."
            )
        if self.alpha == 0:
            return (
                "The threshold is zero: the branch removes no risk. "
                "The two tie at alpha 0, and the leaf is cheaper at every positive alpha."
            )
        return "Below the threshold the branch is cheaper, at it they tie, and above it the leaf is cheaper."

    def to_dict(self) -> dict[str, object]:
        """The result for JSON. Each number comes as a float, and as a fraction under `<name>_exact`."""
        tie = self._compare(self.alpha)
        return {
            **exact_fields(alpha=self.alpha),
            "unit": self.unit,
            "leaves": self.leaves,
            "n": self.n,
            **exact_fields(leaf_risk=self.leaf_risk, subtree_risk=self.subtree_risk, difference=self.difference),
            "meaning": self.meaning,
            "checks": {
                "difference_recovered": self.alpha * (self.leaves - 1) == self.difference,
                "costs_equal": tie.cheaper == "tie",
            },
            "costs_omit_subtree_risk": self.subtree_risk is None,
            "comparisons": [
                exact_fields(alpha=row.alpha, branch_cost=row.branch_cost, leaf_cost=row.leaf_cost)
                | {"cheaper": row.cheaper}
                for row in map(self._compare, self.alphas)
            ],
            "nodes": [{"prediction": node.prediction, **exact_fields(risk=node.risk)} for node in self.nodes],
        }

    def blocks(self) -> Iterator[Block]:
        """The answer, its derivation, both checks and the costs asked for."""
        yield Heading(("Threshold: ", self.alpha, f" {self.unit}"), level=1)
        yield Paragraph(self.meaning)
        yield Heading("Derivation")
        yield from self._inputs()
        yield from self._derivation()
        yield Heading("Checks")
        tie = self._compare(self.alpha)
        removed = self.leaves - 1
        yield Paragraph(
            formula("g(t) * (L - 1) = {} * {} = {}", self.alpha, removed, self.alpha * removed),
            ", and the risks differ by ", self.difference, ".",
        )  # fmt: skip
        yield Paragraph(
            "At ", formula("alpha = g(t)"), " the branch costs ", *self._cost(tie.branch_cost),
            " and the leaf costs ", *self._cost(tie.leaf_cost), ".",
        )  # fmt: skip
        if self.alphas:
            yield Heading("Costs")
            rows: list[list[Line]] = [
                [row.alpha, self._cost(row.branch_cost), self._cost(row.leaf_cost), row.cheaper]
                for row in map(self._compare, self.alphas)
            ]
            yield Tabular([(formula("alpha"), f" ({self.unit})"), "branch", "leaf", "cheaper"], rows)
        yield Paragraph(
            "This is a local threshold, and not necessarily a breakpoint of the pruning path: a weaker link "
            "inside or above the branch may go first. It describes the training data, not new rows."
        )

    def _cost(self, cost: Fraction) -> tuple[Piece, ...]:
        if self.subtree_risk is None:
            return (formula("R(T_t)"), " - " if cost < 0 else " + ", abs(cost))
        return (cost,)

    def _inputs(self) -> Iterator[Block]:
        if self.nodes:
            names = ["t", *(f"leaf {number}" for number in range(1, self.leaves + 1))]
            yield Paragraph("Each node predicts the class of least cost.")
            nodes = zip(names, self.nodes, strict=True)
            rows: list[list[Line]] = [[name, *x.counts.values(), x.prediction, x.risk] for name, x in nodes]
            yield Tabular(["node", *self.nodes[0].counts, "predicts", "risk"], rows)
        divided = f", and divided by n = {self.n}" if self.n and self.given_unit != "rate" else ""
        yield Paragraph(f"The risks are read as {READINGS[self.given_unit]}{divided}.")
        if len(self.terms) > 1 and self.subtree_risk is not None:
            yield Paragraph(
                formula(f"R(T_t) = {' + '.join(['{}'] * self.leaves)} = {{}}", *self.terms, self.subtree_risk)
            )

    def _derivation(self) -> Iterator[Block]:
        yield Paragraph(
            "The branch costs ", formula("R(T_t) + alpha L"), " and the leaf costs ", formula("R(t) + alpha"),
            ". With ", formula("L = {}", self.leaves), " leaves they are equal at",
        )  # fmt: skip
        start = "g(t) = (R(t) - R(T_t)) / (L - 1) = "
        if self.leaf_risk is None or self.subtree_risk is None:
            working = formula(start + "({}) / ({} - 1)", self.difference, self.leaves)
        else:
            working = formula(start + "({} - {}) / ({} - 1)", self.leaf_risk, self.subtree_risk, self.leaves)
        yield Paragraph(working, " = ", self.alpha, f" {self.unit}")
        if self.n:
            total = {"cost": "cost units", "rss": "RSS"}.get(self.given_unit, "errors")
            yield Paragraph(f"As a total over the {self.n} rows that is ", self.alpha * self.n, f" {total} per leaf.")


def threshold(
    leaf_risk: object = None,
    subtree_risk: object = None,
    leaves: object = None,
    *,
    difference: object = None,
    counts: Iterable[object] | None = None,
    classes: Iterable[object] | None = None,
    costs: Mapping[Any, object] | None = None,
    unit: str | None = None,
    n: object = None,
    alphas: object = (),
) -> Threshold:
    """The alpha above which a branch should be collapsed, exactly: (R(t) - R(T_t)) / (L - 1).

    Describe the branch by its two risks, by their `difference`, or by `counts`.

    Args:
        leaf_risk: R(t), the risk of the node as a leaf. Any number may be text such as "5/3" or "12%".
        subtree_risk: R(T_t), or a list of the risks of the branch's leaves.
        leaves: L, the branch's leaf count; not needed with a list.
        difference: R(t) - R(T_t), in place of both.
        counts: Each leaf's class counts: a mapping from class to count, or a list in the order of `classes`.
        classes: The names of the classes, which lists need only for the sake of `costs`.
        costs: `{(actual, predicted): cost}`, with `counts`. Other errors cost 1.
        unit: What the given risks are: "count", "rate", "cost" or "rss". By default whole numbers are counts, other
            numbers up to 1 are rates, and anything else is a cost.
        n: The number of rows. Counts and costs are divided by it, so the result and `alphas` are rates.
        alphas: Penalties at which to compare both costs. Some books call the penalty lambda.

    Examples:
        >>> threshold(leaf_risk=9, subtree_risk=[1, 1, 0, 2]).alpha
        Fraction(5, 3)
    """
    two_risks = leaf_risk is not None or subtree_risk is not None
    if two_risks + (difference is not None) + (counts is not None) != 1:
        raise InputError(
            f"Describe the branch in exactly one way: by {option('leaf_risk')} and {option('subtree_risk')}, by their "
            f"{option('difference')}, or by the class {option('counts')} of its leaves."
        )
    if counts is None and (costs or classes is not None):
        raise InputError("Costs and classes apply only to class counts. Give counts, or leave them out.")
    nodes: tuple[CountedNode, ...] = ()
    if counts is not None:
        nodes = count_nodes(counts, classes, costs)
        if unit == "rate":
            raise InputError(f"Class counts are not rates. For a rate, give {option('n')} and no {option('unit')}.")
        if unit == "rss":
            raise InputError(f"Class counts have no RSS. Leave out {option('unit')}.")
        risks, unit = [node.risk for node in nodes], "cost" if costs else unit or "count"
    elif difference is not None:
        risks = [to_fraction(difference, "The risk difference")]
    elif leaf_risk is None or subtree_risk is None:
        raise InputError("One risk is missing. Give both the leaf risk and the subtree risk.")
    else:
        risks = [to_nonnegative(leaf_risk, "The leaf risk")]
        risks += [x for risk in to_list(subtree_risk, "subtree_risk") for x in to_terms(risk, "The subtree risk")]
        if len(risks) == 1:
            raise InputError("The list of the leaves' risks is empty. Give one risk for each leaf.")
    size = _leaf_count(leaves, len(risks) - 1 if nodes or len(risks) > 2 else None)
    rows = None if n is None else to_count(n, "n")
    if nodes and rows and rows < sum(nodes[0].counts.values()):
        raise InputError(f"The leaves hold more rows than n = {rows}. Give the rows of the whole tree as n.")
    unit = _checked_unit(unit, risks, rows)
    first, *terms = (risk / rows if rows and unit != "rate" else risk for risk in risks)
    below = sum(terms, Fraction(0))
    if unit == "cost":
        scale = "cost per row" if rows else "cost units"
    elif unit == "rss":
        scale = "MSE" if rows else "RSS"
    else:
        scale = "error rate" if rows or unit == "rate" else "errors"
    return Threshold(
        alpha=(first - below) / (size - 1),
        unit=f"{scale} per leaf",
        leaves=size,
        difference=first - below,
        leaf_risk=first if terms else None,
        subtree_risk=below if terms else None,
        n=rows,
        given_unit=unit,
        terms=tuple(terms),
        nodes=nodes,
        alphas=tuple(to_nonnegative(alpha, "alpha") for alpha in to_list(alphas, "alphas")),
    )


def _leaf_count(leaves: object, listed: int | None) -> int:
    size = listed if leaves is None else to_count(leaves, "The number of leaves")
    if size is None:
        raise InputError(f"The number of leaves is missing. Give {option('leaves')}, or one risk for each leaf.")
    if listed is not None and size != listed:
        raise InputError(f"leaves is {size}, but {listed} are listed. Correct the list, or leave out leaves.")
    if size == 1:
        raise InputError("A node that is already a leaf has no threshold. Give a branch of 2 or more leaves.")
    return size


def _checked_unit(unit: str | None, risks: list[Fraction], rows: int | None) -> str:
    largest = max(abs(risks[0]), sum(risks[1:], Fraction(0)))
    if unit is None:
        unit = "count" if all(risk.denominator == 1 for risk in risks) else "rate" if largest <= 1 else "cost"
    check_choice("unit", unit, READINGS)
    limit = 1 if unit == "rate" else rows if unit == "count" else None
    if limit is not None and largest > limit:
        raise InputError(
            f"An error {unit} of {format_exact(largest)} is above its limit of {limit}. "
            f"Correct it, or use {option('unit', 'cost')} if the risks are costs."
        )
    return unit
