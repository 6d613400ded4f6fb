"""Which of a bare list of (leaves, risk) is cheapest at each alpha. Standard library only."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from secateur.calculators.document import Block, Document, Heading, Line, Paragraph, Tabular, formula
from secateur.data.exact import exact_fields, to_count, to_list, to_nonnegative, to_terms
from secateur.errors import InputError


class Entry(NamedTuple):
    """One tree, known only by its size and risk."""

    leaves: int
    risk: Fraction

    def cost(self, alpha: Fraction) -> Fraction:
        """The risk plus alpha for each leaf."""
        return self.risk + alpha * self.leaves


@dataclass(frozen=True)
class Crossings(Document):
    """The cheapest entry at every alpha. Indices count from 0, in the order given.

    `optimal` lists the entries that own an interval, largest first, and `crossings` the alphas at which each
    hands over to the next. `tied_only` maps an entry that merely ties with a smaller one to that alpha.
    """

    entries: tuple[Entry, ...] = field(repr=False)
    optimal: tuple[int, ...]
    crossings: tuple[Fraction, ...]
    tied_only: dict[int, Fraction]
    never_optimal: tuple[int, ...]
    alphas: tuple[Fraction, ...] = field(repr=False)
    names: tuple[str, ...] = field(repr=False)  # empty unless some entry was named
    terms: tuple[tuple[Fraction, ...], ...] = field(repr=False)  # that each risk is the sum of

    def costs(self, alpha: object) -> tuple[Fraction, ...]:
        """Every entry's cost.

        Args:
            alpha: The penalty for each leaf.
        """
        penalty = to_nonnegative(alpha, "alpha")
        return tuple(entry.cost(penalty) for entry in self.entries)

    def best(self, alpha: object) -> int:
        """The index of the cheapest entry; in a tie, of the one with fewest leaves.

        Args:
            alpha: The penalty for each leaf.
        """
        penalty = to_nonnegative(alpha, "alpha")
        return self.optimal[sum(crossing <= penalty for crossing in self.crossings)]

    def _intervals(self) -> dict[int, tuple[Fraction, Fraction | None]]:
        starts, ends = (Fraction(0), *self.crossings), (*self.crossings, None)
        return dict(zip(self.optimal, zip(starts, ends, strict=True), strict=True))

    def to_dict(self) -> dict[str, object]:
        """The result for JSON. Each number comes as a float, and as a fraction under `<name>_exact`."""
        intervals = self._intervals()
        entries = []
        for index, entry in enumerate(self.entries):
            tie = self.tied_only.get(index)
            start, end = intervals.get(index, (tie, tie))
            status = "optimal" if index in intervals else "never optimal" if tie is None else "tied only"
            entries.append(
                {"name": self.names[index] if self.names else None, "leaves": entry.leaves, "status": status}
                | exact_fields(risk=entry.risk, alpha_from=start, alpha_to=end)
            )
        return {
            "entries": entries,
            "crossings": [
                exact_fields(alpha=alpha) | {"from": larger, "to": smaller}
                for alpha, (larger, smaller) in zip(self.crossings, pairwise(self.optimal), strict=True)
            ],
            "never_optimal": list(self.never_optimal),
            "comparisons": [
                exact_fields(alpha=alpha)
                | {"best": self.best(alpha), "costs": [exact_fields(cost=cost) for cost in self.costs(alpha)]}
                for alpha in self.alphas
            ],
        }

    def blocks(self) -> Iterator[Block]:
        """Each entry's interval, the working of each crossing, and the costs asked for."""
        yield Heading("The cheapest tree at each alpha", level=1)
        yield Paragraph(
            "A tree costs its risk plus alpha for each leaf, so alpha is in the unit of the risks, per leaf. "
            "A tie goes to the smaller tree."
        )
        verdicts: dict[int, Line] = dict.fromkeys(self.never_optimal, "never")
        for index, alpha in self.tied_only.items():
            verdicts[index] = ("only ties, at ", formula("alpha = {}", alpha))
        for index, (start, end) in self._intervals().items():
            verdicts[index] = formula("alpha >= {}", start) if end is None else formula("{} <= alpha < {}", start, end)
        rows: list[list[Line]] = [
            [entry.leaves, self._risk(index), verdicts[index]] for index, entry in enumerate(self.entries)
        ]
        yield self._table(["leaves", "risk", "optimal"], rows)
        if self.crossings:
            yield Heading("Crossings")
        for alpha, pair in zip(self.crossings, pairwise(self.optimal), strict=True):
            larger, smaller = (self.entries[index] for index in pair)
            ends = [self.names[index] for index in pair] if self.names else [f"{larger.leaves} leaves", smaller.leaves]
            working = formula("alpha = ({} - {}) / ({} - {})", smaller.risk, larger.risk, larger.leaves, smaller.leaves)
            yield Paragraph(f"From {ends[0]} to {ends[1]}: ", working, " = ", alpha)
        if self.alphas:
            yield Heading("Costs")
            chosen = [(alpha, self.best(alpha)) for alpha in self.alphas]
            rows = [
                [entry.leaves, *((entry.cost(alpha), " best" if best == index else "") for alpha, best in chosen)]
                for index, entry in enumerate(self.entries)
            ]
            yield self._table(["leaves", *(formula("alpha = {}", alpha) for alpha in self.alphas)], rows)

    def _risk(self, index: int) -> Line:
        terms, risk = self.terms[index], self.entries[index].risk
        return (formula(" + ".join(["{}"] * len(terms)), *terms), " = ", risk) if len(terms) > 1 else risk

    def _table(self, header: list[Line], rows: list[list[Line]]) -> Tabular:
        """A row for each entry, led by its name if it has one."""
        if not self.names:
            return Tabular(header, rows)
        return Tabular(["tree", *header], [[name, *row] for name, row in zip(self.names, rows, strict=True)])


def crossings(entries: Iterable[object], alphas: object = ()) -> Crossings:
    """Find where some trees take over from each other as alpha rises.

    Args:
        entries: The trees, as a list of `(leaves, risk)`, as `{leaves: risk}` or as `{name: (leaves, risk)}`. A risk
            may be a sum: a list, or text such as "82+81".
        alphas: Penalties at which to show every tree's cost. Some books call the penalty lambda.

    Returns:
        The cheapest tree at every alpha, exactly, and the working.

    Examples:
        >>> crossings([(3, 0.12), (2, 0.18), (1, 0.31)]).crossings
        (Fraction(3, 50), Fraction(13, 100))
    """
    given = [{key: value} for key, value in entries.items()] if isinstance(entries, Mapping) else entries
    read = [_read_entry(entry, number) for number, entry in enumerate(to_list(given, "entries"), 1)]
    trees = tuple(Entry(leaves, sum(terms, Fraction(0))) for _, leaves, terms in read)
    names = tuple(name or f"tree {number}" for number, (name, _, _) in enumerate(read, 1))
    if len(set(names)) < len(names):
        raise InputError("Two entries have the same name. Name each once.")
    if not trees:
        raise InputError("There are no entries. Give at least one pair of leaves and risk.")
    if len(set(trees)) < len(trees):
        raise InputError("Two entries have the same leaves and the same risk. Give each once.")
    # Each item is an entry and the alpha from which it is cheapest; a start equal to the next marks a tie.
    envelope: list[tuple[int, Fraction]] = []
    previous_leaves = 0
    for index in sorted(range(len(trees)), key=lambda index: (-trees[index].leaves, trees[index].risk)):
        tree = trees[index]
        if tree.leaves == previous_leaves:
            continue
        previous_leaves = tree.leaves
        while envelope and tree.cost(envelope[-1][1]) < trees[envelope[-1][0]].cost(envelope[-1][1]):
            envelope.pop()
        start = Fraction(0)
        if envelope:
            larger = trees[envelope[-1][0]]
            start = (tree.risk - larger.risk) / (larger.leaves - tree.leaves)
        envelope.append((index, start))
    tied = {index: start for (index, start), (_, end) in pairwise(envelope) if start == end}
    owners = {index: start for index, start in envelope if index not in tied}
    return Crossings(
        entries=trees,
        optimal=tuple(owners),
        crossings=tuple(owners.values())[1:],
        tied_only=tied,
        never_optimal=tuple(index for index in range(len(trees)) if index not in owners and index not in tied),
        alphas=tuple(to_nonnegative(alpha, "alpha") for alpha in to_list(alphas, "alphas")),
        names=names if any(name for name, _, _ in read) else (),
        terms=tuple(terms for _, _, terms in read),
    )


def _read_entry(entry: object, number: int) -> tuple[str | None, int, tuple[Fraction, ...]]:
    """An entry's name, its leaves and the terms of its risk."""
    name = None
    if isinstance(entry, Mapping) and len(entry) == 1:
        ((key, value),) = entry.items()
        named = isinstance(key, str) and isinstance(value, list | tuple)
        name = key if named else None
        entry = value if named else (key, value)
        if not named and isinstance(value, list | tuple) and len(value) != key:
            raise InputError(f"Entry {number} lists {len(value)} risks for {key} leaves. If that is a name, give text.")
    pair = to_list(entry, f"Entry {number}")
    if len(pair) != 2:
        raise InputError(f"Entry {number} is not a pair. Give its leaves and then its risk.")
    leaves = to_count(pair[0], f"The leaf count of entry {number}, which comes before its risk,")
    terms = to_terms(pair[1], f"The risk of entry {number}")
    if len(terms) > leaves:
        raise InputError(f"Entry {number} adds up {len(terms)} risks, but its leaves number {leaves}. Correct one.")
    return name, leaves, tuple(terms)
