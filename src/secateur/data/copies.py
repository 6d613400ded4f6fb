"""Telling copies of rows, as oversampling or a bootstrap makes, from rows that are equal by chance.

A sample of the distinct rows is examined. Chance explains a row's repeats if its values are common enough to meet
again, or if other rows differ from it in one column only. The second sign holds however the columns depend on each
other. Both steps add up over the parts of a table.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from secateur.data.distinct import Distinct
from secateur.data.provenance import hash_rows
from secateur.kernels.columns import rank_and_share
from secateur.kernels.jit import Floats, Ints

SAMPLED_ROWS = 1024
RARE = 0.05  # the most twins that chance may be expected to give a row whose repeats it does not explain
COPIED_SHARE = 0.15  # of a table or a class; few real tables have as many unexplained repeats
FEWEST_COPIED = 10  # distinct rows
MOST_DISAGREEING = 0.1  # rows with a twin of another target, for each row that is copied
FILTER_BITS = 18
FEWEST_ALIKE = 20  # sampled rows with a value, for them to show what goes with it
TELLING_COLUMNS = 64


def hash_column(values: Floats, place: int) -> Ints:
    """What the column at one place adds to the hash of each row."""
    return hash_rows([values], [salt_for(place)], np.zeros(len(values), np.uint64))


def hash_content(columns: Sequence[Floats]) -> Ints:
    """The hash of each row of some columns, in which their order counts."""
    return hash_rows(columns, map(salt_for, range(len(columns))), np.zeros(len(columns[0]), np.uint64))


def salt_for(place: int) -> int:
    """Salts lie far apart, so that no value in one column hashes as a neighbouring value does in another."""
    return (place + 1) * 0x1E3779B97F4A7C15 % 2**62


def _ranks_and_shares(values: Floats) -> tuple[Ints, Floats]:
    """[columns, sampled rows]: each value's rank in its column, and the chance that another distinct row has it."""
    columns = np.ascontiguousarray(values.T)
    ranks = np.empty(columns.shape, np.int32)
    shares = np.empty(columns.shape)
    rank_and_share(columns, columns.argsort(axis=1), ranks, shares)
    return ranks, shares


def expected_twins(rows: Distinct) -> Floats:
    """How many rows would equal each sampled one, if the columns were independent of each other."""
    rising, shares = _ranks_and_shares(rows.values)
    falling = rising.max(axis=1, keepdims=True) - rising
    # Columns that rank the rows alike, such as an age and a year of birth, say one thing and count once.
    by_ranking: dict[bytes, Floats] = {}
    for up, down, own in zip(rising, falling, shares, strict=True):
        ranking = min(up.tobytes(), down.tobytes())
        by_ranking[ranking] = np.maximum(own, by_ranking.get(ranking, 0))
    twins: Floats = rows.number * np.prod(list(by_ranking.values()), axis=0)
    return twins


def _twins_given_pairs(values: Floats, shares: Floats, row: int, distinct: float) -> float:
    """As `expected_twins` for one row, but a value that goes with a rarer one of its values is no more surprising.

    So indicator columns, and a code beside its label, count as the one thing that they say.
    """
    rarest = np.argsort(shares[row], kind="stable")[:TELLING_COLUMNS]
    others, own = np.delete(values[:, rarest], row, axis=0), values[row, rarest]
    alike = ((others == own) | (np.isnan(others) & np.isnan(own))).astype(np.float32)
    together = alike.T @ alike
    alone = together.diagonal()[:, None]
    given = np.triu(together / np.where(alone >= FEWEST_ALIKE, alone, np.inf), 1)
    return distinct * float(np.maximum(given.max(axis=0), shares[row, rarest]).prod())


def may_be_copied(strata: Sequence[Distinct]) -> bool:
    """Whether enough rare rows repeat for `count_near` to be worth its pass over the table."""
    return _enough(strata, [_rare_repeats(rows) for rows in strata])


def _rare_repeats(rows: Distinct) -> Ints:
    """The places of the sampled rows that repeat though their values are rare."""
    repeated = rows.counts > 1
    if (rows.counts - 1).sum() <= COPIED_SHARE * rows.counts.sum():
        return np.empty(0, np.int64)
    return np.flatnonzero(repeated & (expected_twins(rows) < RARE))


def _enough(strata: Sequence[Distinct], unexplained: Sequence[Ints]) -> bool:
    copied = 0
    for rows, places in zip(strata, unexplained, strict=True):
        surplus = rows.counts - 1
        # Where most repeats are natural, counting each row once would distort the table more than the copies do.
        if surplus[places].sum() > max(COPIED_SHARE * rows.counts.sum(), surplus.sum() / 2):
            copied += len(places)
    return copied >= FEWEST_COPIED


def count_near(strata: Sequence[Distinct], hashes: Ints, columns: Sequence[Floats]) -> Floats:
    """[sampled rows, columns]: the rows of a table that equal a sampled one in every other column."""
    own = np.concatenate([rows.hashes for rows in strata])
    values = np.concatenate([rows.values for rows in strata])
    near = np.empty(values.shape)
    for place, column in enumerate(columns):
        codes, wanted = pd.factorize(own - hash_column(values[:, place], place))
        others = hashes - hash_column(column, place)
        # A table of leading bits turns most rows away before the slower search.
        possible = np.zeros(1 << FILTER_BITS, bool)
        possible[wanted >> (64 - FILTER_BITS)] = True
        found = pd.Index(wanted).get_indexer(others[possible[(others >> (64 - FILTER_BITS)).view(np.int64)]])
        near[:, place] = np.bincount(found + 1, minlength=len(wanted) + 1)[1:][codes]
    return near


def are_copied(strata: Sequence[Distinct], near: Floats) -> bool:
    """Whether a table holds copies, from a sample of each class and `count_near`. The target is the first column."""
    unexplained = []
    ends = np.cumsum([len(rows.hashes) for rows in strata])
    for rows, own in zip(strata, np.split(near, ends[:-1]), strict=True):
        places = _rare_repeats(rows)
        if len(places):
            shares = _ranks_and_shares(rows.values)[1].T
            neighbours = (own - rows.counts[:, None])[places]
            twins = neighbours * shares[places] / rows.counts.mean()
            natural = (neighbours[:, 0] > 0).mean() > MOST_DISAGREEING
            places = places[:0] if natural else places[twins.max(axis=1) < RARE]
            places = places[[_twins_given_pairs(rows.values, shares, row, rows.number) < RARE for row in places]]
        unexplained.append(places)
    return _enough(strata, unexplained)
