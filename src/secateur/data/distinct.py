"""A random sample of a table's distinct values or rows, with the count of each.

The sample is those with the least hashes. So it does not depend on the order of the rows, and the samples of a
table's parts merge into exactly the sample of the whole.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from secateur.kernels.jit import Floats, Ints

HASHES = 2**64


def _cut(size: int, rows: float) -> int:
    """The hash below which twice `size` of so many rows are expected to lie, if they all differ."""
    return min(int(2 * size / max(rows, 1) * HASHES), HASHES - 1)


def _run_starts(rising: Ints) -> Ints:
    """Where each distinct value first occurs."""
    is_new = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=is_new[1:])
    return is_new.nonzero()[0]


def distinct_hashes(hashes: Ints) -> Ints:
    """As `np.unique`, whose hash table is many times slower than a sort when nearly all values differ."""
    rising = np.sort(hashes)
    return rising[_run_starts(rising)]


def gather(columns: Sequence[Floats], places: Ints) -> Floats:
    """[places, columns]: some rows of a table."""
    return np.array([values.take(places) for values in columns]).T


@dataclass(frozen=True, eq=False)
class Distinct:
    """Up to `size` distinct items."""

    size: int
    total: float  # of the counts of all items, sampled or not
    hashes: Ints  # rising
    counts: Floats
    values: NDArray[Any]  # what is kept of each item
    thinned_for: int = 0  # if not 0, the sample stops at the `_cut` for so many rows, even if it is not full

    @staticmethod
    def of(
        hashes: Ints,
        size: int,
        describe: Callable[[Ints], NDArray[Any]],
        counts: Floats | None = None,
        thinned_for: int = 0,
    ) -> "Distinct":
        """The sample of items with these hashes. `describe` gives the values to keep, from the items' places."""
        # Hashes are uniform, so a cut finds the least without sorting all. Repeats may call for a higher one.
        cut = _cut(size, thinned_for or len(hashes))
        while True:
            places = (hashes <= np.uint64(cut)).nonzero()[0]
            if counts is not None:
                places = places[counts[places] > 0]
            places = places[hashes[places].argsort()]
            starts = _run_starts(hashes[places])
            if thinned_for or len(starts) >= size or cut == HASHES - 1:
                break
            cut = min(16 * cut, HASHES - 1)
        tally = np.add.reduceat(np.ones(len(places)) if counts is None else counts[places], starts, dtype=np.float64)
        examples = places[starts[:size]]
        total = len(hashes) if counts is None else counts.sum()
        return Distinct(size, float(total), hashes[examples], tally[:size], describe(examples), thinned_for)

    @staticmethod
    def merged(parts: Sequence["Distinct"]) -> "Distinct":
        """The sample of several tables together."""
        values = np.concatenate([part.values for part in parts])
        hashes = np.concatenate([part.hashes for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        rows = sum(part.thinned_for for part in parts)
        whole = Distinct.of(hashes, parts[0].size, values.__getitem__, counts, rows)
        return replace(whole, total=sum(part.total for part in parts))

    @property
    def limit(self) -> int:
        """The greatest hash that an item in the sample could have."""
        return int(self.hashes[-1]) if len(self.hashes) == self.size else _cut(self.size, self.thinned_for)

    @property
    def number(self) -> float:
        """The number of distinct items: exact below `size`, and estimated from there on."""
        by_spacing = len(self.hashes) * (HASHES / (self.limit + 1))
        if len(self.hashes) < self.size:
            return by_spacing
        # The mean count is exact where nothing repeats, but is blind to a few very common items.
        by_counts = self.total / float(self.counts.mean())
        return by_counts if abs(by_counts / by_spacing - 1) < 4 / self.size**0.5 else by_spacing
