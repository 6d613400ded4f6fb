"""Which of a bare list of (leaves, risk) is cheapest at each alpha. Standard library only."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from secateur.calculators.document import Block, Document, Heading, Line, Paragraph, Tabular, formula
from secateur.data.exact import exact_fields, to_count, to_list, to_nonnegative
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

    def costs(self, alpha: object) -> tuple[Fraction, ...]:
        """Every entry's cost at `alpha`."""
        penalty = to_nonnegative(alpha, "alpha")
        return tuple(entry.cost(penalty) for entry in self.entries)

    def best(self, alpha: object) -> int:
        """The index of the cheapest entry at `alpha`; in a tie, of the one with fewest leaves."""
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
                {"leaves": entry.leaves, "status": status}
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
        yield Tabular(
            ["leaves", "risk", "optimal"], [[*entry, verdicts[index]] for index, entry in enumerate(self.entries)]
        )
        if self.crossings:
            yield Heading("Crossings")
        path = (self.entries[index] for index in self.optimal)
        for alpha, (larger, smaller) in zip(self.crossings, pairwise(path), strict=True):
            working = formula("alpha = ({} - {}) / ({} - {})", smaller.risk, larger.risk, larger.leaves, smaller.leaves)
            yield Paragraph(f"From {larger.leaves} leaves to {smaller.leaves}: ", working, " = ", alpha)
        if self.alphas:
            yield Heading("Costs")
            chosen = [(alpha, self.best(alpha)) for alpha in self.alphas]
            rows: list[list[Line]] = [
                [entry.leaves, *((entry.cost(alpha), " best" if best == index else "") for alpha, best in chosen)]
                for index, entry in enumerate(self.entries)
            ]
            yield Tabular(["leaves", *(formula("alpha = {}", alpha) for alpha in self.alphas)], rows)


def crossings(entries: Iterable[object], alphas: object = ()) -> Crossings:
    """Find where trees given as (leaves, risk), or as {leaves: risk}, take over from each other as alpha rises.

    >>> crossings([(3, 0.12), (2, 0.18), (1, 0.31)]).crossings
    (Fraction(3, 50), Fraction(13, 100))
    """
    given = list(entries.items()) if isinstance(entries, Mapping) else entries
    trees = tuple(_read_entry(entry, number) for number, entry in enumerate(to_list(given, "entries"), 1))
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
    )


def _read_entry(entry: object, number: int) -> Entry:
    pair = to_list(entry, f"Entry {number}")
    if len(pair) != 2:
        raise InputError(f"Entry {number} is not a pair. Give its leaves and then its risk.")
    return Entry(
        to_count(pair[0], f"The leaf count of entry {number}, which comes before its risk,"),
        to_nonnegative(pair[1], f"The risk of entry {number}"),
    )
