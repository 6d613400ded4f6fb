"""What a tree remembers of the rows that made it: enough to refuse them as validation rows, and no rows."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.distinct import distinct_hashes
from secateur.data.frozen import Frozen
from secateur.data.table import Table
from secateur.errors import InputError, check_choice, option
from secateur.kernels.digest import add_to_hashes, checksum
from secateur.kernels.jit import Floats, Ints, read_only

WEIGHT_KINDS = (None, "frequency", "importance", "training")
Groups = str | Literal[False] | None  # a column, False for independent rows, or None to look for groups


@dataclass(frozen=True)
class Design:
    """The columns that say how rows were sampled."""

    weights: str | None = None
    weight_kind: str | None = None
    weight_cap: float | None = None
    groups: str | None = None
    row_id: str | None = None
    found: bool = False  # `groups` is an identifier that was found to repeat, and may have missing values
    copies: bool = False  # equal rows were found to be copies
    independent: bool = False  # the user said so, and neither is looked for

    @staticmethod
    def asked(
        weights: str | None, weight_kind: str | None, weight_cap: float | None, groups: Groups, row_id: str | None
    ) -> "Design":
        """The design that a fit's options describe."""
        if groups is False:
            return Design(weights, weight_kind, weight_cap, None, row_id, independent=True)
        return Design(weights, weight_kind, weight_cap, groups, row_id)

    @property
    def open_to_groups(self) -> bool:
        """Whether nothing is known yet of which rows belong together."""
        return self.groups is None and not self.independent

    @property
    def open_to_copies(self) -> bool:
        """Whether equal rows may be copies. In a table of counts they are cells."""
        return self.open_to_groups and self.weight_kind != "frequency"

    def __post_init__(self) -> None:
        check_choice(option("weight_kind"), self.weight_kind, WEIGHT_KINDS)
        if self.weight_kind is not None and self.weights is None:
            raise InputError(f"{option('weight_kind')} is given, but there are no weights. Name their column.")
        cap = self.weight_cap
        if cap is not None and not (self.weight_kind == "importance" and 0 < cap < np.inf):
            importance = option("weight_kind", "importance")
            raise InputError(f"{option('weight_cap')} must be a positive number, and goes with {importance}.")


@dataclass(frozen=True)
class RowSketch:
    """Short marks of some of a table's rows. See data/overlap.py."""

    columns: tuple[str, ...]
    identifier: bool  # whether the one column is an identifier, and no predictor
    limit: int  # rows were sampled whose hash is at most this
    width: int  # a mark is a hash divided by this
    marks: bytes  # of 16 bits each
    chance: float  # the most that an independent row is likely to equal a marked one


@dataclass(frozen=True)
class Digest:
    """A table's size, and an order-free checksum of its target with each of a few columns ("" for none)."""

    rows: int
    checksums: dict[str, int]
    sketches: tuple[RowSketch, ...] = ()

    def matches(self, other: "Digest") -> bool:
        """Whether the two tables agree in everything that both digests cover."""
        shared = self.checksums.keys() & other.checksums.keys()
        enough = len(shared) > 1 or len(self.checksums) == 1
        return self.rows == other.rows and enough and all(self.checksums[n] == other.checksums[n] for n in shared)


def _no_hashes() -> Ints:
    return np.empty(0, np.uint64)


def _union(one: Ints, other: Ints) -> Ints:
    return distinct_hashes(np.concatenate([one, other]))


@dataclass(frozen=True, eq=False)
class Provenance(Frozen):
    """Digests of the tables that grew or chose a tree, and hashes of their group and row identifiers."""

    design: Design = field(default_factory=Design)
    digests: tuple[Digest, ...] = ()
    group_hashes: Ints = field(default_factory=_no_hashes)
    id_hashes: Ints = field(default_factory=_no_hashes)

    @property
    def sketches(self) -> list[RowSketch]:
        """The sketches of all the tables."""
        return [sketch for digest in self.digests for sketch in digest.sketches]

    def after(self, earlier: "Provenance") -> "Provenance":
        """The same, and also all that an `earlier` one remembers."""
        return replace(
            self,
            digests=(*(digest for digest in earlier.digests if digest not in self.digests), *self.digests),
            group_hashes=_union(earlier.group_hashes, self.group_hashes),
            id_hashes=_union(earlier.id_hashes, self.id_hashes),
        )

    def including(self, digest: Digest, groups: Ints | None, ids: Ints | None) -> "Provenance":
        """The same, with one more table remembered."""
        return replace(
            self,
            digests=(*self.digests, digest),
            group_hashes=self.group_hashes if groups is None else _union(self.group_hashes, groups),
            id_hashes=self.id_hashes if ids is None else _union(self.id_hashes, ids),
        )


def hash_rows(columns: Iterable[Floats], salts: Iterable[int], hashes: Ints) -> Ints:
    """Add a hash of each column's values to `hashes`, which are unsigned 64-bit integers, and return them."""
    for values, salt in zip(columns, salts, strict=True):
        add_to_hashes(read_only(values), salt, hashes)
    return hashes


def sum_hashes(values: Floats, salt: int, factors: Ints) -> int:
    """An order-free checksum of a column, in which each row counts by its unsigned 64-bit factor."""
    return int(checksum(read_only(values), salt, factors))


def make_digest(target: Floats, columns: Iterable[tuple[str, Floats]]) -> Digest:
    """The digest of a target and some named columns."""
    own = hash_rows([target], [1], np.zeros(len(target), np.uint64))
    alone = int(own.sum())
    own |= np.uint64(1)  # an odd factor loses no bit
    checksums = {name: sum_hashes(values, 2, own) for name, values in columns}
    return Digest(len(target), checksums | {"": alone})


def hash_identifiers(table: Table, name: str, rows: Ints | None, complete: bool = True) -> Ints:
    """A hash of each row's identifier, the same for 17, 17.0, "17" and "017".

    Unless the column must be `complete`, a missing or blank value has the hash 0.
    """
    array = table.arrow(name)
    array = array if rows is None else array.take(rows)
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    absent = np.asarray(array.is_null(nan_is_null=True))
    if complete and absent.any():
        row = int(absent.argmax())
        raise InputError(
            f"Column {name!r} must identify every row, but {table.place(row if rows is None else rows[row])} "
            "has no value. Fill it in, or drop the row."
        )
    array = array.filter(~absent)
    if pa.types.is_floating(array.type):
        with suppress(pa.ArrowInvalid):  # whole numbers, which as floats would be spelled 1e+10
            array = array.cast(pa.int64())
    encoded = array.cast(pa.large_string()).dictionary_encode()
    labels = encoded.dictionary
    if not pa.types.is_integer(array.type):
        # A spreadsheet drops leading zeros, and rows that were seen before must still be known.
        labels = pc.replace_substring_regex(labels, r"^0*(\d+?)(\.0+)?$", r"\1")
    labels = labels.to_numpy(zero_copy_only=False)
    by_label = pd.util.hash_array(labels, categorize=False)
    if not complete:
        by_label[np.asarray(pc.equal(pc.utf8_trim_whitespace(encoded.dictionary), ""))] = 0
    hashes = np.zeros(len(absent), np.uint64)
    hashes[~absent] = by_label[encoded.indices.to_numpy()]
    return hashes
