"""Growth on pools of equal rows. It gives the tree that the rows give, from far fewer records."""

import numpy as np
import pandas as pd

from secateur.data.patterns import Pools
from secateur.growth.exact.presort import Presorted
from secateur.growth.exact.splitting import new_rows
from secateur.growth.settings import Growth
from secateur.kernels.jit import Flags, Floats, read_only
from secateur.kernels.layout import Rows
from secateur.kernels.pools import sum_pools
from secateur.tasks.base import SplitTarget
from secateur.tasks.sample import Sample

MOST_VALUES = 2048  # in a column. A scan of a sorted column takes each record for one row, so all must be counted.


def find_pools(sample: Sample, target: SplitTarget, growth: Growth) -> Pools | None:
    """The pools of a sample's rows, if growth can use them. Surrogates and guides look at single rows."""
    if sample.patterns is None or growth.missing == "surrogates" or growth.guide is not None:
        return None
    if any(len(pd.unique(values)) > MOST_VALUES for values in sample.patterns.columns.values()):
        return None
    return sample.patterns.pools(target.values, max(target.classes, 2))


def pooled_rows(pools: Pools, target: SplitTarget, scale: float, among: Flags | None, presorted: Presorted) -> Rows:
    """The records of all rows, or of those `among` them. `presorted` holds the pools' examples."""
    among = np.ones(len(pools.of_row), bool) if among is None else among
    sums = np.zeros((len(pools.examples), 3))
    sum_pools(pools.of_row, read_only(target.masses), scale, among.view(np.uint8), sums)
    filled = sums[:, 0].nonzero()[0]
    rows, masses, squares = sums[filled].T
    by_pool = target._replace(masses=sums[:, 1].copy(), values=target.values[pools.examples])
    return new_rows(by_pool, 1.0, filled, presorted, np.column_stack([rows, squares / masses / masses]))


def pooled_sizes(pools: Pools, sizes: Floats, among: Flags | None) -> Floats:
    """Each pool's exposure and events, from each row's."""
    counted = 1 if among is None else among
    return np.column_stack([np.bincount(pools.of_row, size * counted) for size in sizes.T])
