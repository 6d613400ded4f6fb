"""Which rows of a sample are copies of each other, and sketches by which its rows are known again.

Each step that looks at rows gives a result that merges over the parts of a table.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from secateur.data.copies import SAMPLED_ROWS, are_copied, count_near, hash_content, may_be_copied
from secateur.data.distinct import Distinct, gather
from secateur.data.identifiers import hash_values
from secateur.data.overlap import (
    Sampled,
    candidates,
    hash_columns,
    sample_identifiers,
    sample_leading,
    sketch_identifiers,
    sketch_leading,
)
from secateur.data.provenance import RowSketch, hash_rows
from secateur.data.table import Table
from secateur.kernels.jit import Floats, Ints
from secateur.notes import Note
from secateur.tasks.base import Task
from secateur.tasks.sample import Sample, spare_identifiers, with_identifiers

MOST_STRATA = 20


def _content(sample: Sample) -> list[Floats]:
    """Everything that the fit knows of each row, the target first and the predictors in the order of their names."""
    response = sample.response
    own = [part for part in (response.values, response.weights, response.extent) if part is not None]
    return [*own, *map(sample.column, sorted(sample.columns, key=lambda index: sample.schema[index].name))]


def content_hashes(sample: Sample) -> Ints:
    """A hash of everything that the fit knows of each row, whatever the order of the columns."""
    return hash_content(_content(sample))


def sample_strata(sample: Sample) -> list[Distinct]:
    """A sample of the distinct rows of each class, since often only one is oversampled; or else of all the rows."""
    classes = len(sample.response.classes)
    counts = None
    plain = sample.design.weights is None and sample.response.extent is None
    if plain and sample.patterns and (pools := sample.patterns.pools(sample.response.values, max(classes, 1))):
        sample = sample.take(pools.examples)
        counts = np.bincount(pools.of_row).astype(np.float64)
    columns = _content(sample)
    hashes = hash_content(columns)

    def sample_of(rows: Ints) -> Distinct:
        def describe(places: Ints) -> Floats:
            return gather(columns, rows[places])

        return Distinct.of(hashes[rows], SAMPLED_ROWS, describe, None if counts is None else counts[rows])

    if not 0 < classes <= MOST_STRATA:
        return [sample_of(np.arange(len(sample)))]
    return [sample_of(np.flatnonzero(sample.response.values == place)) for place in range(classes)]


def count_neighbours(sample: Sample, strata: Sequence[Distinct]) -> Floats:
    """`count_near`, for the rows of a sample."""
    columns = _content(sample)
    return count_near(strata, hash_content(columns), columns)


def with_own_groups(sample: Sample, keys: Ints, checksum: int) -> Sample:
    """The sample with each row that has no identifier as a group of its own, from `keys` that differ for all rows.

    The table's `checksum` keeps such a row from being mistaken for an equal one in another table.
    """
    assert sample.groups is not None
    return replace(sample, groups=np.where(sample.groups == 0, keys + np.uint64(checksum), sample.groups))


def with_units(sample: Sample) -> tuple[Sample, list[Note]]:
    """The sample with every row in its independent unit, and a note if some rows are copies."""
    if sample.design.found and sample.groups is not None and not sample.groups.all():
        hashes = content_hashes(sample)
        earlier = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.float64)
        return with_own_groups(sample, hash_rows([earlier], [0], hashes.copy()), int(hashes.sum())), []
    if not sample.design.open_to_copies:
        return sample, []
    strata = sample_strata(sample)
    if not (may_be_copied(strata) and are_copied(strata, count_neighbours(sample, strata))):
        return sample, []
    hashes = content_hashes(sample)
    note = Note("copies", rows=len(sample), distinct=len(pd.unique(hashes)))
    return replace(sample, design=replace(sample.design, copies=True), groups=hashes), [note]


def sketched_identifiers(table: Table, sketches: Iterable[RowSketch]) -> list[str]:
    """The columns of a table that were sketched as identifiers."""
    names = (sketch.columns[0] for sketch in sketches if sketch.identifier)
    return [name for name in dict.fromkeys(names) if name in table.keys]


def with_new_units(
    table: Table, sample: Sample, task: Task, sketches: Iterable[RowSketch]
) -> tuple[Sample, list[Note]]:
    """As `with_units`, for a tree's new rows. They may have identifiers that repeat, though its own rows had none."""
    known = sketched_identifiers(table, sketches)
    spare = spare_identifiers(table, task, sample.design, [column.name for column in sample.schema])
    sample, _, grouping = with_identifiers(table, sample, [*known, *spare])
    identifiers = {name: hash_values(table, name, sample.rows) for name in known}
    sample, copying = with_units(replace(sample, identifiers={**sample.identifiers, **identifiers}))
    return sample, grouping + copying


class _Columns(Mapping[str, Floats]):
    """A sample's predictors by name, for each pattern. Each is gathered only when it is first needed."""

    def __init__(self, sample: Sample) -> None:
        self.places = {sample.schema[index].name: index for index in sample.columns}
        self.column = cache(sample.pattern_column)

    def __getitem__(self, name: str) -> Floats:
        return self.column(self.places[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


def observations(sample: Sample) -> Floats | None:
    """How many observations each row stands for, if that is not one."""
    return sample.response.weights if sample.design.weight_kind == "frequency" else None


def sample_for_sketches(sample: Sample, ranking: Sequence[int]) -> list[Iterable[Sampled]]:
    """Samples of the rows on more and more columns, from each end of a `ranking` of them.

    New rows must have the columns at the front, which the pruned tree uses. Those from the back still serve if one
    at the front was altered, or dropped because the tree was pruned to its root.
    """
    names = [sample.schema[index].name for index in ranking if index in sample.columns]
    columns = _Columns(sample)
    counts = observations(sample) if sample.patterns is None else sample.patterns.totals(observations(sample))
    return [sample_leading(order, columns, counts, len(sample)) for order in (names, names[:0:-1]) if order]


def make_sketches(samples: Iterable[Iterable[Sampled]], identifiers: Mapping[str, Distinct]) -> tuple[RowSketch, ...]:
    """The sketches of a table, from `sample_for_sketches` and a sample of each identifier."""
    of_rows = [sketch for leading in samples for sketch in sketch_leading(leading)]
    return (*of_rows, *(sketch for pair in identifiers.items() for sketch in sketch_identifiers(*pair)))


def sketched(sample: Sample, ranking: Sequence[int]) -> Sample:
    """The sample, with sketches for its digest."""
    rows = sample.once()
    identifiers = {name: sample_identifiers(hashes) for name, hashes in rows.identifiers.items()}
    return replace(sample, sketches=make_sketches(sample_for_sketches(rows, ranking), identifiers))


def sketch_candidates(sample: Sample, sketches: Iterable[RowSketch]) -> list[Ints]:
    """For each sketch, the `candidates` among new rows. There are none if the rows lack one of its columns."""
    columns, found = _Columns(sample), []
    for sketch in sketches:
        hashes = np.empty(0, np.uint64)
        if sketch.identifier:
            hashes = sample.identifiers.get(sketch.columns[0], hashes)
        elif columns.keys() >= set(sketch.columns):
            hashes = sample.by_row(hash_columns([columns[name] for name in sketch.columns]))
        found.append(candidates(sketch, hashes))
    return found
