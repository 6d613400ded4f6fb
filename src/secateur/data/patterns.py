"""Covariate patterns. A large table of categories repeats a few, and work on predictors is done once for each."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from secateur.data.copies import hash_content
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.kernels.pools import follows_patterns, number_pools

FEWEST_ROWS = 10_000
MOST_PATTERNS = 0.5  # for each row
PROBED_SHARE = 1 / 16
MOST_IN_PROBE = 0.95  # distinct rows for each row probed; a table at the limit would show 0.94


class Pools(NamedTuple):
    """Rows that are equal in their predictors and in a value."""

    examples: Ints  # a row of each pool
    of_row: Ints


class Patterns(NamedTuple):
    """The distinct rows of some predictors, and which of them each row is. Some may have no row."""

    columns: Mapping[int, Floats]
    number: int
    of_row: Ints

    @staticmethod
    def of(columns: Mapping[int, Floats], rows: Ints | None) -> "Patterns | None":
        """The patterns of a table's `rows`, or None unless there are few enough to save work."""
        whole = list(columns.values())
        n = len(whole[0])
        if n < FEWEST_ROWS:
            return None
        probe = hash_content([values[: int(PROBED_SHARE * n)] for values in whole])
        if len(pd.unique(probe)) > MOST_IN_PROBE * len(probe):
            return None
        codes, distinct = pd.factorize(hash_content(whole), size_hint=len(probe))
        if len(distinct) > MOST_PATTERNS * n:
            return None
        examples = np.empty(len(distinct), np.int32)
        examples[codes] = np.arange(n, dtype=np.int32)
        by_pattern = {index: values[examples] for index, values in columns.items()}
        of_row = codes.astype(np.int32)
        # Different rows can share a hash, however seldom.
        if not all(follows_patterns(read_only(columns[index]), of_row, by_pattern[index]) for index in columns):
            return None
        return Patterns(by_pattern, len(distinct), of_row if rows is None else of_row[rows])

    def take(self, places: Ints) -> "Patterns":
        """The patterns of some of the rows."""
        return self._replace(of_row=self.of_row[places])

    def totals(self, weights: Floats | None = None) -> Floats:
        """The weight of each pattern's rows, or their number."""
        return np.bincount(self.of_row, weights, self.number).astype(np.float64)

    def pools(self, values: Floats, classes: int) -> Pools | None:
        """The rows pooled by pattern and value, or None if that would save little.

        Only the whole numbers below `classes` are pooled: every class, or else the zeros of a count or an amount.
        """
        n = len(values)
        if self.number * classes > 2 * n:
            return None
        of_row, examples = np.empty((2, n), np.int32)
        known = np.full((self.number, classes), -1, np.int32)
        used = number_pools(self.of_row, read_only(values), known, of_row, examples)
        return Pools(examples[:used].astype(np.int64), of_row) if used <= MOST_PATTERNS * n else None
