import numpy as np
import pytest
from scipy import stats

from secateur.dask import units

pytestmark = pytest.mark.slow

NONE_EARLIER = np.empty(0, np.uint64), np.empty(0, np.int64)


def test_identical_rows_fall_independently():
    hashes = np.repeat(units.mixed(np.arange(4000, dtype=np.uint64), 0), 10)
    held = units.draws(units.row_keys(hashes, NONE_EARLIER), seed=0, stream=0) < 0.3
    counts = np.bincount(np.minimum(held.reshape(4000, 10).sum(axis=1), 7))
    expected = np.append(stats.binom.pmf(np.arange(7), 10, 0.3), stats.binom.sf(6, 10, 0.3))
    assert stats.chisquare(counts, 4000 * expected).pvalue > 0.001


def test_streams_and_seeds_are_uniform_and_unrelated():
    keys = units.mixed(np.arange(50_000, dtype=np.uint64), 0)
    first, *others = (units.draws(keys, seed, stream) for seed, stream in ((0, 0), (0, 1), (1, 0)))
    for other in others:
        assert stats.chisquare(np.histogram2d(first, other, 10, [[0, 1], [0, 1]])[0].ravel()).pvalue > 0.001
