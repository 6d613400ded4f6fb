"""Small sketches that show when many rows of one table are also rows of another.

A sketch marks a random sample of the rows that occur once. It never covers the target, and a mark is so short that
one unrelated row in `BLUR` matches by accident: many rows together can be recognised, but no single one for certain.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from secateur.data.copies import RARE, expected_twins, salt_for
from secateur.data.distinct import HASHES, Distinct, distinct_hashes, gather
from secateur.data.provenance import RowSketch
from secateur.kernels.digest import add_coarse_to_hashes
from secateur.kernels.jit import Floats, Ints, read_only

SKETCHED_ROWS = 1024
BLUR = 64
WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 32)  # the numbers of leading columns to sketch, besides all of them
FEWEST_MARKS = 10
MANY_ROWS = 0.02  # of the new table
CHANCE = 1e-7

Sampled = tuple[tuple[str, ...], Distinct]  # the names of some columns, and a sample of the rows in those


def _coarse(values: Floats) -> Floats:
    """Values at single precision, so that they are known again after being stored that way."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def hash_columns(columns: Sequence[Floats]) -> Ints:
    """The hash by which a sketch on these columns knows each row."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for place, values in enumerate(columns):
        add_coarse_to_hashes(read_only(values), salt_for(place), hashes)
    return hashes


def sample_leading(
    names: Sequence[str], columns: Mapping[str, Floats], counts: Floats | None, rows: int
) -> Iterator[Sampled]:
    """Samples of so many `rows` in the first of the named columns, in the first two, and so on up to all."""
    hashes = np.zeros(len(columns[names[0]]), np.uint64)
    for width, name in enumerate(names, 1):
        add_coarse_to_hashes(read_only(columns[name]), salt_for(width - 1), hashes)
        if width in WIDTHS or width == len(names):
            leading = tuple(names[:width])

            def describe(places: Ints, leading: tuple[str, ...] = leading) -> Floats:
                return _coarse(gather([columns[name] for name in leading], places))

            # Where most rows repeat there is little to mark, so a search for a full sample would be wasted.
            yield leading, Distinct.of(hashes, SKETCHED_ROWS, describe, counts, thinned_for=rows)


def sketch_leading(samples: Iterable[Sampled]) -> list[RowSketch]:
    """Sketches of those samples that can tell rows apart, up to the first that leaves no room to do better."""
    sketches = []
    for names, rows in samples:
        once = rows.counts == 1
        twice = rows.counts == 2
        if np.count_nonzero(once) < max(FEWEST_MARKS, 2 * int(np.count_nonzero(twice))):
            continue  # new rows would match about as often as the old ones
        # A grid or a table of cells lists each row once by design, and another would list the same.
        rare = expected_twins(rows) < RARE
        marked = rows.hashes[once & rare]
        if len(marked) >= FEWEST_MARKS:
            sketches.append(_sketch(names, rows, marked, int(np.count_nonzero(rare & twice))))
        if len(marked) > 0.95 * len(rows.hashes):
            break
    return sketches


def sample_identifiers(hashes: Ints) -> Distinct:
    """A sample of an identifier's values, from `hash_values`."""
    return Distinct.of(hashes[hashes != 0], SKETCHED_ROWS, np.zeros_like)


def sketch_identifiers(name: str, values: Distinct) -> list[RowSketch]:
    """The sketch of an identifier, if it has enough values."""
    return [_sketch((name,), values, values.hashes, None)] if len(values.hashes) >= FEWEST_MARKS else []


def _sketch(names: tuple[str, ...], rows: Distinct, hashes: Ints, pairs: int | None) -> RowSketch:
    width = rows.limit // (BLUR * len(hashes)) + 1
    marks = distinct_hashes(hashes // np.uint64(width)).astype("<u2")
    # By Good and Turing's estimate, a new row equals one of those seen once with chance 2 x (those seen twice) / n.
    chance = 0.0 if pairs is None else 2 * (pairs + 3 * pairs**0.5 + 2) / rows.total
    return RowSketch(names, pairs is None, rows.limit, width, marks.tobytes(), chance)


def candidates(sketch: RowSketch, hashes: Ints) -> Ints:
    """The distinct hashes of new rows that fall in the part of all hashes which the sketch sampled."""
    return distinct_hashes(hashes[(hashes <= np.uint64(sketch.limit)) & (hashes != 0)])


def shared_rows(sketch: RowSketch, sampled: Ints, rows: float) -> float:
    """About how many of the new `rows` were sketched, from their `candidates`; 0 if few, or if chance explains it."""
    marks = np.frombuffer(sketch.marks, "<u2")
    matches = int(np.isin(sampled // np.uint64(sketch.width), marks).sum())
    expected = len(sampled) / BLUR + rows * sketch.chance
    excess = (matches - expected) * HASHES / (sketch.limit + 1)
    if matches <= 2 * expected or excess <= MANY_ROWS * rows:
        return 0.0
    from scipy.special import pdtrc  # slow to import

    return excess if pdtrc(matches - 1, expected) < CHANCE else 0.0
