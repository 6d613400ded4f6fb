"""Hoeffding's oracle rule, worked out for a typed list of risks."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from secateur.calculators.document import Block, Document, Heading, Math, Paragraph, Tabular, formula
from secateur.data.exact import format_exact, to_count, to_fraction, to_list
from secateur.errors import InputError, option
from secateur.selection.bounds import hoeffding_allowances, hoeffding_confidence, hoeffding_epsilons

_LOGARITHM = re.compile(r"\s*ln\s*(?:\((.*)\)|(.*))", re.IGNORECASE)


@dataclass(frozen=True)
class Oracle(Document):
    """The choice of least risk + epsilon among trees, and what it guarantees.

    `selected` is an index from 0. `confidence` is 0 when the allowances guarantee nothing.
    """

    selected: int
    confidence: float
    risks: tuple[float, ...]
    allowances: tuple[float, ...]
    epsilons: tuple[float, ...]
    n: int
    bound: float

    @property
    def bounds(self) -> tuple[float, ...]:
        """R + 2 epsilon for each tree. The least bounds the chosen tree's risk if the R are true risks."""
        return self._shifted(2)

    @property
    def vacuous(self) -> bool:
        """Whether the allowances are too small to guarantee anything."""
        return self.confidence == 0

    @property
    def risk_bound(self) -> float | None:
        """The chosen tree's true risk is at most this, the risks being validation means; None if vacuous."""
        return None if self.vacuous else min(self._shifted(1)[self.selected], self.bound)

    @property
    def regret_bound(self) -> float | None:
        """The chosen tree is within this of the best, the risks being validation means; None if vacuous."""
        return None if self.vacuous else min(self._shifted(1)[self.selected] - min(self._shifted(-1)), self.bound)

    def _shifted(self, multiple: int) -> tuple[float, ...]:
        return tuple(risk + multiple * epsilon for risk, epsilon in zip(self.risks, self.epsilons, strict=True))

    def to_dict(self) -> dict[str, object]:
        """The result for JSON."""
        lists = ("risks", "allowances", "epsilons", "bounds")
        values = ("selected", "confidence", "vacuous", "risk_bound", "regret_bound", "n", "bound")
        return {name: getattr(self, name) for name in values} | {name: list(getattr(self, name)) for name in lists}

    def blocks(self) -> Iterator[Block]:
        """The choice, the confidence, and the observable bounds apart from the oracle's."""
        yield Heading(f"Hoeffding's rule selects tree {self.selected + 1}", level=1)
        epsilon = Math("eps = B sqrt(A / n)", r"\varepsilon = B \sqrt{A / n}")
        yield Paragraph(
            "With ", formula("n = {}", self.n), " rows and a loss between 0 and ", formula("B = {}", self.bound),
            ", an allowance A gives ", epsilon, ". The rule takes the least ", formula("R + eps"), ".",
        )  # fmt: skip
        columns = zip(self.risks, self.allowances, self.epsilons, self._shifted(1), self.bounds, strict=True)
        yield Tabular(
            ["tree", *map(formula, ("R", "A", "eps", "R + eps", "R + 2 eps"))],
            [[number, *row] for number, row in enumerate(columns, 1)],
        )
        confidence = Math("1 - 2 sum exp(-2 A)", r"1 - 2 \sum_j e^{-2 A_j}")
        if self.risk_bound is None or self.regret_bound is None:
            yield Paragraph(
                "The confidence ", confidence, " is ", hoeffding_confidence(self.allowances),
                ", which is vacuous: nothing is guaranteed. Raise the allowances, or give a confidence instead.",
            )  # fmt: skip
            return
        # Rounding to the nearest could overstate the confidence, even as certainty.
        shown = min(math.floor(to_fraction(self.confidence, "confidence") * 10**6), 10**6 - 1)
        yield Paragraph("The confidence ", confidence, " is at least ", Fraction(shown, 10**6), ".")
        yield Heading("If the R are validation means: observable bounds")
        yield Paragraph(
            "The selected tree's true risk is at most ", self.risk_bound, ", and within ", self.regret_bound,
            " of the best tree listed.",
            " That risk bound is the loss's own limit, so it says nothing." if self.risk_bound == self.bound else "",
        )  # fmt: skip
        yield Heading("If the R are true risks: the oracle bound")
        yield Paragraph(
            "Whichever tree the rule selects on validation rows has a true risk of at most the least ",
            formula("R + 2 eps"), ", which is ", min(self.bounds),
            ". True risks cannot be observed, so this is no certificate.",
        )  # fmt: skip
        yield Paragraph(
            "Both assume that the rows are independent, are distributed like future rows, and played no part "
            "in building the trees or setting the allowances."
        )


def hoeffding_oracle(
    risks: object, n: object, allowances: object = None, confidence: object = None, bound: object = 1
) -> Oracle:
    """Choose the tree of least risk + bound * sqrt(allowance / n), and work out the guarantee.

    Args:
        risks: Each tree's mean loss. A tie goes to the later one, which on a path is the smaller tree.
        n: The number of validation rows.
        allowances: A positive number for each tree, or one for all. Text such as "ln 40" is accepted.
        confidence: In place of `allowances`, the confidence to share equally among the trees; 0.95 if neither is
            given.
        bound: The largest possible loss of one row.

    Examples:
        >>> hoeffding_oracle([0.23, 0.21, 0.19], n=1000, allowances=["ln 40", 4.2, "ln 100"]).selected
        2
    """
    rows, limit = to_count(n, "n"), float(to_fraction(bound, "The loss bound"))
    if limit <= 0:
        raise InputError("The loss bound must be positive. Give the largest possible loss of one row.")
    means = tuple(_read_risk(risk, number, limit) for number, risk in enumerate(to_list(risks, "risks"), 1))
    if not means:
        raise InputError("There are no risks. Give one for each tree.")
    if allowances is None:
        wanted = to_fraction(0.95 if confidence is None else confidence, "The confidence")
        level = float(wanted)
        if not 0 < level < 1:
            raise InputError("The confidence must lie strictly between 0 and 1. Write it like 0.95 or 95%.")
        given = [float(hoeffding_allowances(1 / len(means), float(1 - wanted)))] * len(means)
    elif confidence is not None:
        raise InputError("The allowances fix the confidence. Give allowances or a confidence, not both.")
    else:
        given = [_read_allowance(allowance) for allowance in to_list(allowances, "allowances")]
        if len(given) == 1:
            given *= len(means)
        if len(given) != len(means):
            raise InputError(
                f"There are {len(given)} allowances for {len(means)} risks. Give one each, or one for all."
            )
        level = max(hoeffding_confidence(given), 0.0)
    epsilons = tuple(hoeffding_epsilons(given, rows, limit).tolist())
    scores = [mean + epsilon for mean, epsilon in zip(means, epsilons, strict=True)]
    least = min(scores)
    selected = max(index for index, score in enumerate(scores) if math.isclose(score, least, rel_tol=1e-14))
    return Oracle(selected, level, means, tuple(given), epsilons, rows, limit)


def _read_risk(risk: object, number: int, limit: float) -> float:
    mean = float(to_fraction(risk, f"Risk {number}"))
    if not 0 <= mean <= limit:
        raise InputError(
            f"Risk {number} is {format_exact(mean)}, outside the loss's range of 0 to {format_exact(limit)}. "
            f"Give mean losses, not totals, and set {option('bound')} to the largest possible loss of one row."
        )
    return mean


def _read_allowance(allowance: object) -> float:
    logarithm = _LOGARITHM.fullmatch(allowance) if isinstance(allowance, str) else None
    if str(allowance).strip().casefold().startswith("log"):
        raise InputError(f"The base of {allowance!r} is unclear. Write ln for the natural logarithm, as in ln40.")
    if logarithm:
        value = math.log(max(to_fraction(logarithm[1] or logarithm[2] or "", "The number after ln"), Fraction(1)))
    else:
        value = float(to_fraction(allowance, "An allowance"))
    if value <= 0:
        raise InputError(f"The allowance {allowance} is not positive. Give a number above 0.")
    return value
