"""A Dask DataFrame as samples: each partition encoded, and divided into training and held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from secateur.dask import units
from secateur.dask.partitions import Partitions
from secateur.dask.survey import Reading, columns_of, in_partition
from secateur.data.copies import are_copied, may_be_copied
from secateur.data.distinct import Distinct
from secateur.data.encode import encode
from secateur.data.identifiers import hash_values
from secateur.errors import InputError
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.notes import Note
from secateur.selection.splitting import check_folds, require_folds
from secateur.tasks.sample import Sample, read_response
from secateur.tasks.units import content_hashes, count_neighbours, sample_strata, with_own_groups


@dataclass(frozen=True)
class Dividing:
    """How rows are divided."""

    seed: int = 0
    share: float = 0.0  # that is held out
    folds: int = 0  # for each of `repeats` random divisions of the training rows
    repeats: int = 0
    trial_share: float = 0.0  # of the training rows, put in fold 1 of one last division
    checksum: int = 0  # of the frame's content


class Divided(NamedTuple):
    """One partition's usable rows."""

    whole: Sample
    training: Sample
    held: Sample  # without copies
    folds: Ints  # [training rows, divisions]
    first: Flags  # the training rows that are not a copy of an earlier one

    @property
    def distinct(self) -> Sample:
        """The training rows without copies."""
        return self.training.once(self.first)


def _read(reading: Reading, number: int, frame: Any) -> tuple[Sample, Ints | None]:
    """A partition's sample, and its folds if the user gave them."""
    task, schema, column = reading.task, reading.schema, reading.folds
    with in_partition(number):
        table, folds = reading.table(frame), None
        sample = read_response(table, task, reading.design, reading.classes)[0]
        if column is not None:
            folds = require_folds(table, column.name, encode(table, (column,), [0], warn=False)[0], sample.rows)
        columns = encode(table, schema, range(len(schema)), warn=False)
        identifiers = {name: hash_values(table, name, sample.rows) for name in reading.identifiers}
        return replace(sample, schema=schema, columns=columns, identifiers=identifiers), folds


def _with_folds(keys: Ints, folds: Ints | None) -> Ints:
    return keys if folds is None else keys + folds.astype(np.uint64)


def _content_hashes(reading: Reading, number: int, frame: Any) -> Ints:
    sample, folds = _read(reading, number, frame)
    return _with_folds(content_hashes(sample), folds)


def _read_units(
    reading: Reading, checksum: int, number: int, frame: Any, earlier: units.Counts | None
) -> tuple[Sample, Ints | None, Ints, Flags]:
    """As `_read`, with the key of each row's independent unit, and whether the row is no copy of an earlier one."""
    sample, folds = _read(reading, number, frame)
    keys, first = sample.groups, np.ones(len(sample), bool)
    if earlier is not None:
        hashes = content_hashes(sample)
        keys = units.row_keys(hashes, earlier)
        if reading.design.copies:
            first = keys == hashes
            sample = replace(sample, groups=hashes)
        elif sample.groups is not None:
            sample = with_own_groups(sample, keys, checksum)
    keys = keys if sample.groups is None else sample.groups
    assert keys is not None
    return sample, folds, keys, first


def _groups(reading: Reading, checksum: int, number: int, frame: Any, earlier: units.Counts | None = None) -> Ints:
    _, folds, keys, _ = _read_units(reading, checksum, number, frame, earlier)
    return np.unique(_with_folds(keys, folds))


def _divide(reading: Reading, plan: Dividing, number: int, frame: Any, earlier: units.Counts | None) -> Divided:
    whole, given, keys, first = _read_units(reading, plan.checksum, number, frame, earlier)
    training, held = whole, whole.take(np.empty(0, np.int64))
    if plan.share:
        weights = units.held_weights(whole, units.draws(keys, plan.seed, 0), plan.share)
        kept = whole.response.weights - weights
        training, held = (whole.weighted(own).take(np.flatnonzero(own)) for own in (kept, weights))
        held = held.once(first[weights > 0])
        keys = keys[kept > 0]
        first = first[kept > 0]
    divisions = [] if given is None else [given]
    divisions += [units.draws(keys, plan.seed, 2 + repeat) * plan.folds for repeat in range(plan.repeats)]
    if plan.trial_share:
        divisions.append(units.draws(keys, plan.seed, 1) < plan.trial_share)
    most = max(plan.folds, 0 if reading.folds is None else len(reading.folds.levels))
    folds = np.empty((len(training), len(divisions)), np.min_scalar_type(most))
    for index, division in enumerate(divisions):
        folds[:, index] = division
    return Divided(whole, training, held, folds, first)


def _on_divided(
    work: Callable[[Divided], Any], reading: Reading, plan: Dividing, number: int, frame: Any, earlier: Any = None
) -> Any:
    return work(_divide(reading, plan, number, frame, earlier))


def _partitions(client: Any, frame: Any, reading: Reading) -> Partitions:
    columns = [*reading.schema, *filter(None, [reading.folds])]
    return columns_of(client, frame, [*reading.jobs, *(column.name for column in columns), *reading.identifiers])


@dataclass(frozen=True, eq=False)
class Units:
    """A frame's independent units."""

    reading: Reading
    rows: int
    groups: Ints | None  # the hash of every group that a column names
    census: units.Census | None  # None if every row has a group

    @property
    def count(self) -> int:
        """The number of groups, of distinct rows if there are copies, or else of rows."""
        if self.groups is not None:
            return len(self.groups)
        return self.census.distinct if self.census is not None and self.reading.design.copies else self.rows

    @property
    def notes(self) -> list[Note]:
        """What was done about copies."""
        return [Note("copies", rows=self.rows, distinct=self.count)] if self.reading.design.copies else []


def _take_census(client: Any, frame: Any, reading: Reading, rows: int) -> units.Census:
    hashes = _partitions(client, frame, reading).map(partial(_content_hashes, reading), numbered=True)
    return units.take_census(hashes, rows)


def _distinct_groups(client: Any, frame: Any, reading: Reading, census: units.Census | None) -> Ints:
    if census is None:
        reading = replace(reading, schema=(), identifiers=())
    work = partial(_groups, reading, 0 if census is None else census.checksum)
    earlier = [] if census is None else [census.earlier]
    groups: Ints = _partitions(client, frame, reading).map(work, *earlier, numbered=True).reduce(units.union)
    return groups


def _strata(reading: Reading, number: int, frame: Any) -> list[Distinct]:
    return sample_strata(_read(reading, number, frame)[0])


def _merge_strata(parts: list[list[Distinct]]) -> list[Distinct]:
    return [Distinct.merged(own) for own in zip(*parts, strict=True)]


def _neighbours(reading: Reading, number: int, frame: Any, strata: list[Distinct]) -> Floats:
    return count_neighbours(_read(reading, number, frame)[0], strata)


def _has_copies(client: Any, frame: Any, reading: Reading) -> bool:
    """The sampled rows stay on the workers, and only the verdict comes back."""
    parts = _partitions(client, frame, reading)
    strata = parts.map(partial(_strata, reading), numbered=True).combined(_merge_strata).persist()
    if not strata.map(may_be_copied).collect()[0]:
        return False
    for_each = Partitions(client, strata.keys * len(parts), strata.graph)
    near = parts.map(partial(_neighbours, reading), for_each, numbered=True).combined(sum)
    return bool(strata.map(are_copied, near).collect()[0])


def find_units(client: Any, frame: Any, reading: Reading, rows: int) -> Units:
    """The independent units of a frame with so many usable rows. Given folds must keep each whole."""
    design, unfolded = reading.design, replace(reading, folds=None)
    groups = None if design.groups is None else _distinct_groups(client, frame, unfolded, None)
    census = None
    if groups is None or not groups.all():
        census = _take_census(client, frame, unfolded, rows)
        if groups is not None:
            groups = _distinct_groups(client, frame, unfolded, census)
        elif design.open_to_copies and census.distinct < rows and _has_copies(client, frame, unfolded):
            reading = replace(reading, design=replace(design, copies=True))
    found = Units(reading, rows, groups, census)
    if reading.folds is not None:
        pieces = found.count
        if groups is not None:
            pieces = len(_distinct_groups(client, frame, reading, census))
        elif reading.design.copies:
            pieces = _take_census(client, frame, reading, rows).distinct
        check_folds(reading.folds.name, reading.design, len(reading.folds.levels) != 1, pieces == found.count)
    return found


def check_steady(rows: int, before: int) -> None:
    """Refuse a frame that gave another number of rows in an earlier pass, since growth may have seen any row."""
    if rows != before:
        raise InputError(
            "The frame gave different rows each time it was read. Seed any sampling, stop writing to its files, "
            "or save it with to_parquet and fit on that."
        )


class Source:
    """A frame with the units that `find_units` found. Each pass reads it again."""

    def __init__(self, client: Any, frame: Any, found: Units, plan: Dividing) -> None:
        self.reading, self.rows, self.groups = found.reading, found.rows, found.groups
        self.frames = _partitions(client, frame, found.reading)
        self.plan = plan
        self.earlier = []
        if (census := found.census) is not None:
            self.earlier = [census.earlier]
            self.plan = replace(plan, seed=plan.seed << 64 | census.checksum, checksum=census.checksum)

    def map(self, work: Callable[[Divided], Any]) -> Partitions:
        """`work` on each partition."""
        return self.frames.map(partial(_on_divided, work, self.reading, self.plan), *self.earlier, numbered=True)

    def divided_groups(self) -> tuple[Ints | None, Ints | None]:
        """The hashes of the training groups and of the held-out ones."""
        if self.groups is None:
            return None, None
        held = units.draws(self.groups, self.plan.seed, 0) < self.plan.share
        return self.groups[~held], self.groups[held]
