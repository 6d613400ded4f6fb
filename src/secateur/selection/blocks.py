"""Under priors, rows of different classes have different means. Blocks that hold some of every class have one mean."""

from dataclasses import dataclass

import numpy as np

from secateur.kernels.jit import Floats
from secateur.selection.guarantees import Measured

MOST_ROWS = 2_000_000  # that are dealt one by one
# Blocks are not used if the most that one can move the mean is both so many times what a row can,
ROW_MULTIPLE = 4
# and more than this share of the range over the root of the rows, which is the scale of the sampling error.
ERROR_SHARE = 0.25


@dataclass(frozen=True)
class Blocks:
    """As many blocks as the smallest class has held-out rows."""

    count: int
    ceiling: float  # the most that a block can lose

    @staticmethod
    def of(measured: Measured) -> "Blocks | None":
        """The blocks, if there are priors and no class is too rare. The proof lets only the labels decide."""
        if not measured.has_priors or measured.n > MOST_ROWS:
            return None
        rows, largest = measured.losses.class_limits()
        count = int(rows[largest > 0].min(initial=measured.n))
        ceiling = float(rows @ largest / measured.n)
        allowed = measured.reach * max(ROW_MULTIPLE / measured.n, ERROR_SHARE / np.sqrt(measured.n))
        return Blocks(count, ceiling) if 0 < ceiling <= allowed * count else None

    def deal(self, tallies: list[Floats]) -> Floats:
        """Each block's value, from each class's distinct terms in rising order and their counts.

        The terms are already scaled by the priors, so a class weighs as its share of the rows.
        """
        random = np.random.default_rng(0)
        rows = sum(counts.sum() for _, counts in tallies)
        blocks = np.zeros(self.count)
        for values, counts in tallies:
            if values.any():
                terms = random.permutation(np.repeat(values, np.rint(counts).astype(np.int64)))
                starts = np.arange(self.count) * len(terms) // self.count
                blocks += len(terms) / rows * np.add.reduceat(terms, starts) / np.diff(starts, append=len(terms))
        return blocks
