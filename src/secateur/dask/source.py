"""A Dask DataFrame as samples: each partition encoded, and divided into training and held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from secateur.dask import units
from secateur.dask.partitions import Partitions, Result
from secateur.dask.scan import Contents, Layout, columns_of, in_partition
from secateur.data.copies import are_copied, may_be_copied
from secateur.data.distinct import Distinct
from secateur.data.encode import encode
from secateur.data.identifiers import hash_values
from secateur.errors import InputError
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.notes import Note
from secateur.selection.parts import each
from secateur.selection.rows import Division
from secateur.selection.splitting import check_folds, require_folds
from secateur.tasks.sample import Sample, read_response
from secateur.tasks.units import content_hashes, count_neighbours, sample_strata, with_own_groups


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


def _read(layout: Layout, number: int, frame: Any) -> tuple[Sample, Ints | None]:
    """A partition's sample, and its folds if the user gave them."""
    schema = layout.schema
    column = layout.folds
    folds = None
    with in_partition(number):
        table = layout.table(frame)
        sample = read_response(table, layout.task, layout.design, layout.classes)[0]
        if column is not None:
            folds = require_folds(table, column.name, encode(table, (column,), [0], warn=False)[0], sample.rows)
        columns = encode(table, schema, layout.read_columns, warn=False)
        identifiers = {name: hash_values(table, name, sample.rows) for name in layout.identifiers}
        return replace(sample, schema=schema, columns=columns, identifiers=identifiers), folds


def _with_folds(keys: Ints, folds: Ints | None) -> Ints:
    return keys if folds is None else keys + folds.astype(np.uint64)


def _content_hashes(layout: Layout, number: int, frame: Any) -> Ints:
    sample, folds = _read(layout, number, frame)
    return _with_folds(content_hashes(sample), folds)


def _read_units(
    layout: Layout, checksum: int, number: int, frame: Any, earlier: units.Counts | None
) -> tuple[Sample, Ints | None, Ints, Flags]:
    """As `_read`, with the key of each row's independent unit, and whether the row is no copy of an earlier one."""
    sample, folds = _read(layout, number, frame)
    keys = sample.groups
    first = np.ones(len(sample), bool)
    if earlier is not None:
        hashes = content_hashes(sample)
        keys = units.row_keys(hashes, earlier)
        if layout.design.copies:
            first = keys == hashes
            sample = replace(sample, groups=hashes)
        elif sample.groups is not None:
            sample = with_own_groups(sample, keys, checksum)
    keys = keys if sample.groups is None else sample.groups
    assert keys is not None
    return sample, folds, keys, first


def _groups(layout: Layout, checksum: int, number: int, frame: Any, earlier: units.Counts | None = None) -> Ints:
    _, folds, keys, _ = _read_units(layout, checksum, number, frame, earlier)
    return np.unique(_with_folds(keys, folds))


def _on_divided(
    work: Callable[[Divided], Result],
    layout: Layout,
    division: Division,
    checksum: int,
    number: int,
    frame: Any,
    earlier: units.Counts | None = None,
) -> Result:
    """`work` on one partition's divided rows. A trial's unseen rows are fold 1 of one last division."""
    whole, given, keys, first = _read_units(layout, checksum, number, frame, earlier)
    training = whole
    held = whole.take(np.empty(0, np.int64))
    if division.share:
        weights = units.held_weights(whole, units.draws(keys, division.seed, 0), division.share)
        kept = whole.response.weights - weights
        training, held = (whole.weighted(own).take(np.flatnonzero(own)) for own in (kept, weights))
        held = held.once(first[weights > 0])
        keys = keys[kept > 0]
        first = first[kept > 0]
    drawn = (units.draws(keys, division.seed, 2 + repeat) * division.folds for repeat in range(division.repeats))
    divisions: list[Any] = list(drawn) if given is None else [given]
    if division.trial_share:
        divisions.append(units.draws(keys, division.seed, 1) < division.trial_share)
    folds = np.empty((len(training), len(divisions)), np.min_scalar_type(layout.count_folds(division)))
    for index, assigned in enumerate(divisions):
        folds[:, index] = assigned
    return work(Divided(whole, training, held, folds, first))


def _partitions(client: Any, frame: Any, layout: Layout) -> Partitions:
    columns = [*(layout.schema[index] for index in layout.read_columns), *filter(None, [layout.folds])]
    return columns_of(client, frame, [*layout.jobs, *(column.name for column in columns), *layout.identifiers])


def _take_census(client: Any, frame: Any, layout: Layout, rows: int) -> units.Census:
    hashes = _partitions(client, frame, layout).map(partial(_content_hashes, layout), numbered=True)
    return units.take_census(hashes, rows)


def _distinct_groups(client: Any, frame: Any, layout: Layout, census: units.Census | None) -> Ints:
    if census is None:
        layout = replace(layout, schema=(), identifiers=(), wanted=None)
    work = partial(_groups, layout, 0 if census is None else census.checksum)
    earlier = [] if census is None else [census.earlier]
    groups: Ints = _partitions(client, frame, layout).map(work, *earlier, numbered=True).reduce(units.union)
    return groups


def _strata(layout: Layout, number: int, frame: Any) -> list[Distinct]:
    return sample_strata(_read(layout, number, frame)[0])


def _neighbours(layout: Layout, number: int, frame: Any, strata: list[Distinct]) -> Floats:
    return count_neighbours(_read(layout, number, frame)[0], strata)


def _has_copies(client: Any, frame: Any, layout: Layout) -> bool:
    """The sampled rows stay on the workers, and only the verdict comes back."""
    parts = _partitions(client, frame, layout)
    strata = parts.map(partial(_strata, layout), numbered=True).combined(partial(each, Distinct.merged)).persist()
    if not strata.map(may_be_copied).collect()[0]:
        return False
    for_each = Partitions(client, strata.keys * len(parts), strata.graph)
    near = parts.map(partial(_neighbours, layout), for_each, numbered=True).combined(sum)
    return bool(strata.map(are_copied, near).collect()[0])


def check_steady(rows: int, before: int) -> None:
    """Refuse a frame that gave another number of rows in an earlier pass, since growth may have seen any row."""
    if rows != before:
        raise InputError(
            "The frame gave different rows each time it was read. Seed any sampling, stop writing to its files, "
            "or save it with to_parquet and fit on that."
        )


@dataclass(frozen=True, eq=False)
class Source:
    """A frame whose independent units are known, as `Parts` of `Divided` rows. Each pass reads it again."""

    client: Any
    frames: Partitions
    layout: Layout
    rows: int  # that are usable
    weight: float
    count: int  # of groups, of distinct rows if there are copies, or else of rows
    groups: Ints | None  # the hash of every group that a column names
    census: units.Census | None  # None if every row has a group
    notes: list[Note]
    division: Division = field(default_factory=Division)

    @staticmethod
    def open(client: Any, frame: Any, layout: Layout, contents: Contents, notes: list[Note]) -> "Source":
        """Find the independent units of a frame that has been scanned. Given folds must keep each whole."""
        rows = count = contents.usable
        unfolded = replace(layout, folds=None)
        groups = None if layout.design.groups is None else _distinct_groups(client, frame, unfolded, None)
        census = None
        if groups is None or not groups.all():
            census = _take_census(client, frame, unfolded, rows)
            if groups is not None:
                groups = _distinct_groups(client, frame, unfolded, census)
            elif layout.design.open_to_copies and census.distinct < rows and _has_copies(client, frame, unfolded):
                layout = replace(layout, design=replace(layout.design, copies=True))
                count = census.distinct
                notes = [*notes, Note("copies", rows=rows, distinct=count)]
        if groups is not None:
            count = len(groups)
        if layout.folds is not None:
            pieces = count
            if groups is not None:
                pieces = len(_distinct_groups(client, frame, layout, census))
            elif layout.design.copies:
                pieces = _take_census(client, frame, layout, rows).distinct
            check_folds(layout.folds.name, layout.design, len(layout.folds.levels) != 1, pieces == count)
        frames = _partitions(client, frame, layout)
        return Source(client, frames, layout, rows, contents.weight, count, groups, census, notes)

    @property
    def _seed(self) -> int:
        return self.division.seed if self.census is None else self.division.seed << 64 | self.census.checksum

    def map(self, work: Callable[[Divided], Any]) -> Partitions:
        """`work` on each partition."""
        checksum = 0 if self.census is None else self.census.checksum
        earlier = [] if self.census is None else [self.census.earlier]
        task = partial(_on_divided, work, self.layout, replace(self.division, seed=self._seed), checksum)
        return self.frames.map(task, *earlier, numbered=True)

    def summarise(self, work: Callable[[Divided], Result], combine: Callable[[list[Result]], Result]) -> Result:
        """`work` on each partition, and the results combined on the driver."""
        result: Result = self.map(work).reduce(combine)
        return result

    def divided_groups(self) -> tuple[Ints | None, Ints | None]:
        """The hashes of the training groups and of the held-out ones."""
        if self.groups is None:
            return None, None
        held = units.draws(self.groups, self._seed, 0) < self.division.share
        return self.groups[~held], self.groups[held]
