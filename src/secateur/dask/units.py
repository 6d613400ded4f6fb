"""Random hold-outs and folds that depend on the seed and the rows' content, and not on order or partitioning.

Each independent unit has a key, and its draws are hashes of that. A group's key is the hash of its identifier.
A row's is the hash of its content and of how many rows like it came before, so that equal rows fall
independently; unless they are copies, when the content alone is the key.
A checksum of the whole table joins the seed, or it would give every table that has the same rows the same luck.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from secateur.dask.partitions import Partitions
from secateur.growth.binned.parts import rows_by_label
from secateur.kernels.digest import mix_keys
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.tasks.sample import Sample

BUCKET_ROWS = 2_000_000
Counts = tuple[Ints, Ints]  # distinct hashes, rising, and a count for each


def n_buckets(rows: int, partitions: int) -> int:
    """Into how many buckets so many rows are dealt, so that each is a small job or no larger than a partition."""
    return min(rows // BUCKET_ROWS + 1, partitions)


def buckets_of(hashes: Ints, count: int) -> list[Ints]:
    """The places of the hashes that belong to each of `count` buckets."""
    return rows_by_label(((hashes >> 32) * count >> 32).astype(np.int64), count)


def mixed(keys: Ints, salt: int) -> Ints:
    """A hash of each key, unrelated to that under any other salt."""
    hashes = np.zeros(len(keys), np.uint64)
    mix_keys(_frozen(keys), salt, hashes)
    return hashes


def _frozen(keys: Ints) -> Ints:
    return read_only(keys.view(np.float64)).view(np.uint64)


def draws(keys: Ints, seed: int, stream: int) -> Floats:
    """For each key, a uniform number strictly between 0 and 1. Different streams are independent."""
    salt = int(np.random.default_rng([seed, stream]).integers(2**62))
    return ((mixed(keys, salt) >> 12) + 0.5) * 2.0**-52


def row_keys(hashes: Ints, earlier: Counts) -> Ints:
    """Each row's key, from its content's hash and the number of its copies in `earlier` partitions."""
    rising = np.sort(hashes)
    if len(earlier[0]) == 0 and (rising[1:] != rising[:-1]).all():
        return hashes
    order = np.argsort(hashes)
    copies = np.arange(len(rising)) - np.searchsorted(rising, rising)
    if len(earlier[0]):
        place = np.minimum(np.searchsorted(earlier[0], rising), len(earlier[0]) - 1)
        copies += np.where(earlier[0][place] == rising, earlier[1][place], 0)
    keys = np.empty_like(hashes)
    keys[order] = np.where(copies > 0, mixed(mixed(rising, 1) + copies.astype(np.uint64), 2), rising)
    return keys


def _count(buckets: int, hashes: Ints) -> list[Counts]:
    distinct, counts = np.unique(hashes, return_counts=True)
    counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    return [(distinct[own], counts[own]) for own in buckets_of(distinct, buckets)]


def _count_earlier(parts: Sequence[Counts]) -> list[Counts]:
    """For each partition, those of its hashes that earlier ones have too, and how often."""
    everything = np.sort(np.concatenate([hashes for hashes, _ in parts]))
    shared = np.unique(everything[1:][everything[1:] == everything[:-1]])
    running, found = np.zeros(len(shared), np.int64), []
    for hashes, counts in parts:
        _, own, place = np.intersect1d(hashes if len(shared) else shared, shared, True, return_indices=True)
        repeated = place[running[place] > 0]
        found.append((shared[repeated], running[repeated]))
        running[place] += counts[own]
    return found


def _join(pieces: Sequence[Counts]) -> Counts:
    hashes, counts = map(np.concatenate, zip(*pieces, strict=True))
    return hashes, counts


class Census(NamedTuple):
    """How often each row's content occurs in a frame."""

    earlier: Partitions  # for each partition, what `row_keys` needs to know of those before it
    checksum: int
    distinct: int


def _own_totals(counted: list[Counts]) -> tuple[int, int]:
    """A partition's checksum, and its number of distinct rows."""
    checksum = sum(int((hashes * counts.astype(np.uint64)).sum()) for hashes, counts in counted)
    return checksum, sum(len(hashes) for hashes, _ in counted)


def _less_earlier(totals: tuple[int, int], earlier: Counts) -> tuple[int, int]:
    return totals[0], totals[1] - len(earlier[0])


def _add_totals(parts: Sequence[tuple[int, int]]) -> tuple[int, int]:
    return sum(part[0] for part in parts) % 2**64, sum(part[1] for part in parts)


def take_census(hashes: Partitions, rows: int) -> Census:
    """The census of so many rows, from partitions of their content hashes."""
    buckets = n_buckets(rows, len(hashes))
    counted = hashes.map(partial(_count, buckets))
    earlier = counted.dealt(_count_earlier, buckets).dealt(_join, len(hashes))
    own = counted.map(_own_totals)
    earlier, (checksum, distinct) = earlier.persist_with(own.map(_less_earlier, earlier).combined(_add_totals))
    return Census(earlier, checksum, distinct)


def union(hashes: Sequence[Ints]) -> Ints:
    """The distinct hashes among several arrays."""
    return np.unique(np.concatenate(hashes))


def held_weights(sample: Sample, uniform: Floats, share: float) -> Floats:
    """The weight of each row that is held out. Where weights are frequencies, the observations are what is split."""
    weights = sample.response.weights
    if sample.design.weight_kind == "frequency" and sample.groups is None and share < 1:
        from scipy.stats import binom  # slow to import

        return np.asarray(binom.isf(uniform, weights, share), np.float64)
    return weights * (uniform < share)
