"""Sketches of a source's rows, made on the workers from samples of each partition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from secateur.dask import units
from secateur.dask.source import Divided, Source
from secateur.data.distinct import Distinct
from secateur.data.overlap import Sampled, sample_identifiers
from secateur.data.provenance import RowSketch
from secateur.kernels.jit import Ints
from secateur.tasks.sample import Sample
from secateur.tasks.units import make_sketches, sample_for_sketches, sketch_candidates

Sketches = tuple[RowSketch, ...]


@dataclass(frozen=True, eq=False)
class _Samples:
    """What `make_sketches` takes."""

    rows: list[list[Sampled]]
    identifiers: dict[str, Distinct]

    @staticmethod
    def of(sample: Sample, ranking: list[int]) -> "_Samples":
        identifiers = {name: sample_identifiers(hashes) for name, hashes in sample.identifiers.items()}
        return _Samples([list(leading) for leading in sample_for_sketches(sample, ranking)], identifiers)

    @staticmethod
    def merged(parts: Sequence["_Samples"]) -> "_Samples":
        rows = [_merge_leading(own) for own in zip(*(part.rows for part in parts), strict=True)]
        names = parts[0].identifiers
        return _Samples(rows, {name: Distinct.merged([part.identifiers[name] for part in parts]) for name in names})


def _merge_leading(parts: Sequence[list[Sampled]]) -> list[Sampled]:
    return [(own[0][0], Distinct.merged([rows for _, rows in own])) for own in zip(*parts, strict=True)]


def _sample(ranking: list[int], rows: Divided) -> list[_Samples]:
    return [_Samples.of(rows.distinct, ranking), _Samples.of(rows.held, ranking)]


def _merge(parts: list[list[_Samples]]) -> list[_Samples]:
    return [_Samples.merged(side) for side in zip(*parts, strict=True)]


def _finish(sides: list[_Samples]) -> list[Sketches]:
    return [make_sketches(side.rows, side.identifiers) for side in sides]


def make_both_sketches(source: Source, ranking: list[int]) -> list[Sketches]:
    """The sketches of the training rows, and those of the held-out rows."""
    sketches: list[Sketches] = source.map(partial(_sample, ranking)).combined(_merge).map(_finish).collect()[0]
    return sketches


def _candidates(sketches: Sequence[RowSketch], rows: Divided) -> list[Ints]:
    return sketch_candidates(rows.distinct, sketches)


def _unite(parts: list[list[Ints]]) -> list[Ints]:
    return [units.union(own) for own in zip(*parts, strict=True)]


def find_candidates(source: Source, sketches: Sequence[RowSketch]) -> list[Ints]:
    """`sketch_candidates`, for all the rows of a source."""
    found: list[Ints] = source.map(partial(_candidates, sketches)).reduce(_unite)
    return found
