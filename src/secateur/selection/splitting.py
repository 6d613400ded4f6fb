"""Random folds and hold-outs that keep groups whole and do not depend on the order of rows or columns."""

import zlib

import numpy as np

from secateur.data.encode import refuse_rows
from secateur.data.learn import learn_levels
from secateur.data.provenance import Design, hash_rows, sum_hashes
from secateur.data.table import Table
from secateur.errors import InputError, either
from secateur.kernels.jit import Floats, Ints
from secateur.notes import Note
from secateur.tasks.sample import Sample

SALT = (1 << 62) - 1


def _ranks(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _hash_predictors(sample: Sample) -> Ints:
    """A hash of each pattern. Salted by its own content, a column is told from the others under any name."""
    rows = np.ones(len(sample), np.uint64) if sample.patterns is None else sample.patterns.totals().astype(np.uint64)
    hashes = np.zeros(len(rows), np.uint64)
    salts = set()
    for index in sorted(sample.columns, key=lambda index: sample.schema[index].name.casefold()):
        values = sample.pattern_column(index)
        salt = sum_hashes(values, 0, rows) & SALT
        while salt in salts:
            salt = (salt * 31 + 7) & SALT
        salts.add(salt)
        hash_rows([values], [salt], hashes)
    return hashes


def number_units(sample: Sample) -> Ints:
    """Number the groups, or else the rows, from 0 in an order that their content alone decides.

    Only the ranks of the response count, so its unit and offset do not. A seeded shuffle of these numbers is as
    random as one of positions, and gives the same split however the table was sorted.
    """
    if sample.groups is not None:
        return _ranks(sample.groups)
    n = len(sample)
    response = sample.response
    hashes = sample.by_row(_hash_predictors(sample))
    order = np.argsort(hashes) if sample.patterns is None or sample.patterns.number >= n else None
    if order is None or (np.diff(hashes[order]) == 0).any():
        for salt, part in enumerate((response.values, response.extent, response.weights), 1):
            if part is not None and part.min() < part.max():
                hash_rows([part if part is response.values and response.classes else _ranks(part)], [salt], hashes)
        # Equal rows now lie side by side, where one seed would hold out the same lucky share of them in every table.
        order = np.random.default_rng(int(hashes.sum())).permutation(np.argsort(hashes))
    numbers = np.empty(n, np.int64)
    numbers[order] = np.arange(n)
    return numbers


def random_folds(units: Ints, folds: int, random: np.random.Generator) -> Ints:
    """Each row's fold, from its unit's number. Folds differ by at most one unit, and none is empty."""
    count = int(units.max()) + 1
    assigned: Ints = (random.permutation(count).astype(np.int32) % folds)[units]
    return assigned


def require_folds(table: Table, name: str, folds: Floats, rows: Ints | None) -> Ints:
    """The folds of `rows`, from those of the whole table, none of which may be missing."""
    used = np.zeros(table.n_rows, bool)
    used[slice(None) if rows is None else rows] = True
    refuse_rows(table, name, folds, np.isnan(folds) & used, "must give every row a fold", "Fill it in.")
    return folds[used].astype(np.int32)


def check_folds(name: str, design: Design, several: bool, groups_whole: bool) -> None:
    """Refuse a column of folds that has only one, or that parts a group."""
    if not several:
        raise InputError(f"Column {name!r} puts every row in one fold. Cross-validation needs at least two.")
    if not groups_whole:
        parted = "copies of one row" if design.copies else f"rows of one {design.groups!r}"
        overrule = f" {Note('overrule')}" if design.copies or design.found else ""
        raise InputError(
            f"Column {name!r} puts {parted} in different folds, so held-out loss would be too low. "
            f"Keep each group in one fold, or give a number of folds.{overrule}"
        )


def given_folds(table: Table, name: str, sample: Sample) -> Ints:
    """Each row's fold, from the user's column."""
    values = table.values(table.require(name, "the folds"), as_labels=True)
    folds = np.asarray(values.data, np.float64) if values.labels is None else learn_levels(values, sample.rows)[1]
    assigned = require_folds(table, name, folds, sample.rows)
    groups_whole = True
    if sample.groups is not None:
        groups = _ranks(sample.groups)
        fold_of_group = np.empty(groups.max() + 1, np.int32)
        fold_of_group[groups] = assigned
        groups_whole = bool((fold_of_group[groups] == assigned).all())
    check_folds(name, sample.design, bool(assigned.any()), groups_whole)
    return assigned


def check_division(share: float = 0.0, smaller_side: int = 1, folds: int = 2) -> None:
    """Refuse a division that leaves one side of a hold-out empty, or has rows in fewer than two folds."""
    if share and not smaller_side:
        raise InputError(f"A share of {share:g} leaves no rows on one side. Use more rows, or cross-validate.")
    if folds < 2:
        raise InputError(
            "Cross-validation needs at least two rows or groups, in different folds. "
            f"Use {either('select=None', '--select none')} for the path alone."
        )


def split_off(sample: Sample, share: float, random: np.random.Generator) -> tuple[Sample, Sample]:
    """A training part and a held-out part. Where weights are frequencies, the observations are what is split."""
    units = number_units(sample)
    weights = sample.response.weights
    count = int(units.max()) + 1
    if sample.design.weight_kind == "frequency" and sample.groups is None:
        by_unit = np.empty(count, np.int64)
        by_unit[units] = weights
        # The counts join the seed, or it would give every table with these cells the same luck.
        own = np.random.default_rng([int(random.integers(SALT)), zlib.crc32(by_unit.astype("<i8").tobytes())])
        held = own.binomial(by_unit, share)[units].astype(np.float64)
    else:
        held = weights * (random.permutation(count) < round(share * count))[units]
    parts = [sample.weighted(own).take(np.flatnonzero(own)) for own in (weights - held, held)]
    check_division(share, min(map(len, parts)))
    return parts[0], parts[1]
