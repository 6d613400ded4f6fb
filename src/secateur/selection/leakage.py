"""Knowing the rows that grew or chose a tree again, and refusing them as validation rows."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from secateur.data.distinct import distinct_hashes
from secateur.data.overlap import shared_rows
from secateur.data.provenance import Design, Digest, Provenance, RowSketch
from secateur.errors import InputError
from secateur.kernels.jit import Ints
from secateur.notes import Note
from secateur.pruning.columns import ranked_columns
from secateur.pruning.path import PruningPath
from secateur.selection.parts import Parts, each, total
from secateur.selection.rows import Fingerprint
from secateur.tasks.sample import Sample
from secateur.tasks.units import observations, sketch_candidates, sketched


class Offered(Protocol):
    """Some validation rows: the `whole` of them, and those that are `held` once copies are dropped."""

    @property
    def whole(self) -> Sample: ...

    @property
    def held(self) -> Sample: ...


def leading_columns(path: PruningPath) -> list[int]:
    """The columns that a path's tree asks about first, which any rows offered to it must have."""
    return list(path.maximal.require_rules().column[:64].tolist())


def training_fingerprint(path: PruningPath, sample: Sample) -> Fingerprint:
    """The fingerprint of the rows that a path's sums were counted on."""
    digest = sketched(sample, ranked_columns(path)).digest(leading_columns(path))
    return Fingerprint(digest, sample.named_groups, sample.ids)


def add_digests(digests: Sequence[Digest]) -> Digest:
    """The digest of several tables together."""
    checksums = {name: sum(digest.checksums[name] for digest in digests) % 2**64 for name in digests[0].checksums}
    return Digest(sum(digest.rows for digest in digests), checksums)


def _match(sketches: Sequence[RowSketch], rows: Offered) -> tuple[Ints, list[Ints]]:
    """The rows with copies, those without, and the observations; and the candidates for each sketch."""
    counts = observations(rows.held)
    sizes = np.array([len(rows.whole), len(rows.held), len(rows.held) if counts is None else counts.sum()])
    return sizes, sketch_candidates(rows.held, sketches)


def _add_matches(parts: list[tuple[Ints, list[Ints]]]) -> tuple[Ints, list[Ints]]:
    sizes, candidates = zip(*parts, strict=True)
    return total(sizes), [distinct_hashes(own) for own in each(np.concatenate, candidates)]


def _digests(known: Digest, rows: Offered) -> list[Digest]:
    covered = [index for index, column in enumerate(rows.whole.schema) if column.name in known.checksums]
    return [rows.whole.digest(covered), rows.held.digest(covered)]


def refuse_leakage(
    used: Provenance, design: Design, parts: Parts[Offered], groups: Ints | None, ids: Ints | None
) -> None:
    """Stop validation rows that are known to have grown or chosen the tree. Equal values alone prove nothing."""
    sketches = [] if design.independent else used.sketches
    (*sizes, observed), candidates = parts.summarise(partial(_match, sketches), _add_matches)
    for known in (digest for digest in used.digests if digest.rows in sizes):
        given = parts.summarise(partial(_digests, known), partial(each, add_digests))
        if any(map(known.matches, given)):
            raise InputError(
                "These are the very rows that grew or chose the tree, so they cannot validate it. "
                "Use new rows, or fit with a hold-out."
            )
    _refuse_shared(design.groups, groups, used.group_hashes, design.found)
    _refuse_shared(design.row_id, ids, used.id_hashes)
    _refuse_overlap(sketches, candidates, float(observed))


def _refuse_overlap(sketches: Sequence[RowSketch], candidates: Sequence[Ints], rows: float) -> None:
    """Stop so many validation `rows` if more of them match a sketch of rows already used than chance explains."""
    shared = [shared_rows(sketch, sampled, rows) for sketch, sampled in zip(sketches, candidates, strict=True)]
    if any(shared):
        sketch = sketches[int(np.argmax(shared))]
        alike = f"have the same {sketch.columns[0]!r} as" if sketch.identifier else "are equal in their predictors to"
        raise InputError(
            f"Many of these rows (roughly {min(float(f'{max(shared):.2g}'), rows):,.0f}) {alike} rows that grew or "
            "chose the tree, which chance cannot explain, so they cannot validate it. Remove them, or fit with a "
            f"hold-out. {Note('overrule')}"
        )


def _refuse_shared(name: str | None, given: Ints | None, known: Ints, found: bool = False) -> None:
    """Stop validation rows that share an identifier in column `name` with rows already used."""
    if given is not None and (shared := len(np.intersect1d(given, known))):
        raise InputError(
            f"{shared:,} of the values in {name!r} also occur in the rows that grew or chose the tree, so these "
            "rows are not independent of it. Remove them from the validation rows."
            + " If the numbering starts again in each file, give these rows new numbers."
            * found
        )
