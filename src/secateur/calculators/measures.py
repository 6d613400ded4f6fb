"""How mixed a node is: Gini, entropy and error for classes, and RSS for numbers. Standard library only."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction

Number = Fraction | float  # a float only where a logarithm has no exact value

TITLES = {
    "gini": "Gini",
    "entropy_bits": "entropy (bits)",
    "entropy_nats": "entropy (nats)",
    "error": "error",
    "rss": "RSS",
    "mse": "MSE",
}


def shares(counts: Collection[Fraction | int]) -> list[Fraction]:
    """Each count's share of their total."""
    total = sum(counts)
    return [Fraction(count) / total for count in counts]


def entropy_bits(counts: Collection[Fraction | int]) -> Number:
    """The entropy in base 2. It is a fraction if every share is a power of a half."""
    present = [share for share in shares(counts) if share]
    if all(share.numerator == 1 and share.denominator.bit_count() == 1 for share in present):
        return sum((share * (share.denominator.bit_length() - 1) for share in present), Fraction(0))
    return -math.fsum(float(share) * _log(share) for share in present) / math.log(2)


def _log(share: Fraction) -> float:
    # A share near 1 would lose its digits as a float, and a tiny one could round to 0.
    return math.log1p(share - 1) if share > 0.5 else math.log(share.numerator) - math.log(share.denominator)


def class_impurities(counts: Collection[Fraction | int]) -> dict[str, Number]:
    """Each measure of a node with these class counts, per row."""
    parts = shares(counts)
    bits = entropy_bits(counts)
    return {
        "gini": 1 - sum((share**2 for share in parts), Fraction(0)),
        "entropy_bits": bits,
        "entropy_nats": bits * math.log(2) if bits else bits,
        "error": 1 - max(parts),
    }


@dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of some numbers."""

    n: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)

    @staticmethod
    def of(values: Iterable[Fraction]) -> "Moments":
        """The moments of some values."""
        return sum((Moments(1, value, value**2) for value in values), Moments())

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.n + other.n, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> Fraction:
        """The mean, which a regression leaf predicts."""
        return self.total / self.n

    @property
    def rss(self) -> Fraction:
        """The sum of squared distances from the mean."""
        return self.squares - self.total**2 / self.n
