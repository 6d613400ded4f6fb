"""Digests of a source's rows, with their sketches, made on the workers from samples of each partition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from secateur.dask.source import Divided, Source
from secateur.data.distinct import Distinct
from secateur.data.overlap import Sampled, sample_identifiers
from secateur.data.provenance import Digest
from secateur.measure.baseline import BinCounts, Bins
from secateur.pruning.columns import ranked_columns
from secateur.pruning.path import PruningPath
from secateur.selection.leakage import add_digests, leading_columns
from secateur.selection.parts import each
from secateur.tasks.sample import Sample
from secateur.tasks.units import make_sketches, sample_for_sketches


@dataclass(frozen=True, eq=False)
class _Samples:
    """A digest, and what `make_sketches` takes."""

    digest: Digest
    rows: list[list[Sampled]]
    identifiers: dict[str, Distinct]

    @staticmethod
    def of(digest: Digest, sample: Sample, ranking: list[int]) -> "_Samples":
        identifiers = {name: sample_identifiers(hashes) for name, hashes in sample.identifiers.items()}
        return _Samples(digest, [list(leading) for leading in sample_for_sketches(sample, ranking)], identifiers)

    @staticmethod
    def merged(parts: Sequence["_Samples"]) -> "_Samples":
        rows = each(partial(each, _merge_sampled), [part.rows for part in parts])
        names = parts[0].identifiers
        identifiers = {name: Distinct.merged([part.identifiers[name] for part in parts]) for name in names}
        return _Samples(add_digests([part.digest for part in parts]), rows, identifiers)


def _merge_sampled(parts: Sequence[Sampled]) -> Sampled:
    return parts[0][0], Distinct.merged([rows for _, rows in parts])


def _sample(leading: list[int], routing: list[int], ranking: list[int], rows: Divided) -> list[_Samples]:
    return [
        _Samples.of(rows.training.digest(leading), rows.distinct, ranking),
        _Samples.of(rows.held.digest(routing), rows.held, ranking),
        _Samples(rows.whole.digest(leading), [], {}),
    ]


def _finish(sides: list[_Samples]) -> list[Digest]:
    return [replace(side.digest, sketches=make_sketches(side.rows, side.identifiers)) for side in sides]


def _sampler(path: PruningPath) -> Callable[[Divided], list[_Samples]]:
    return partial(_sample, leading_columns(path), path.maximal.routing.columns, ranked_columns(path))


def make_digests(source: Source, path: PruningPath) -> list[Digest]:
    """The digests of the training rows, the held-out rows and the whole frame, in one pass."""
    return list(source.map(_sampler(path)).combined(partial(each, _Samples.merged)).map(_finish).collect()[0])


_Counted = tuple[list[_Samples], BinCounts]


def _sample_and_count(sampler: Callable[[Divided], list[_Samples]], bins: Bins, rows: Divided) -> _Counted:
    return sampler(rows), bins.count_sample(rows.training)


def _merge_counted(parts: Sequence[_Counted]) -> _Counted:
    samples, counts = zip(*parts, strict=True)
    return each(_Samples.merged, samples), BinCounts.merged(counts)


def _finish_counted(counted: _Counted) -> tuple[list[Digest], BinCounts]:
    return _finish(counted[0]), counted[1]


def make_summaries(source: Source, path: PruningPath, bins: Bins) -> tuple[list[Digest], BinCounts]:
    """As `make_digests`, and in the same pass the training rows' counts in some bins."""
    counted = source.map(partial(_sample_and_count, _sampler(path), bins)).combined(_merge_counted)
    digests, counts = counted.map(_finish_counted).collect()[0]
    return digests, counts
