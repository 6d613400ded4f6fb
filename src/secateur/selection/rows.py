"""What a fit asks of its rows. An implementation draws, grows and adds up; every decision is the driver's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from secateur.data.provenance import Design, Digest, Provenance
from secateur.data.schema import Schema
from secateur.growth.settings import Growth
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.measure.baseline import BinCounts, Bins
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.losses import PathLosses, Routed
from secateur.selection.parts import Parts
from secateur.tasks.base import Task
from secateur.tree.structure import Structure


@dataclass(frozen=True)
class Division:
    """How rows are to be divided. Groups stay whole."""

    seed: int = 0
    share: float = 0.0  # that is held out
    folds: int = 0  # of the training rows, drawn at random; 0 for none, or for those that a column gives
    repeats: int = 0  # of cross-validation
    trial_share: float = 0.0  # of the training rows, kept from a trial tree so that a cap can be derived


class Fingerprint(NamedTuple):
    """What a model keeps of some rows to know them again: a digest, and hashes of their groups and row ids."""

    digest: Digest
    groups: Ints | None = None
    ids: Ints | None = None


class HeldRows(NamedTuple):
    """Rows that took no part in growth, at the leaves of a path's maximal tree, and without their copies."""

    design: Design
    routed: Parts[Routed]  # no group spans two parts
    statistics: Statistics
    fingerprint: Fingerprint
    notes: tuple[Note, ...] = ()
    in_memory: Routed | None = None  # all the rows, if they lie together


class Trial(NamedTuple):
    """A trial tree, and its losses on the training rows that it was not grown on."""

    tree: Tree
    losses: Floats
    counts: Floats | None  # how often each loss occurs, if not once


class DividedRows(Protocol):
    """Rows that are divided, with the training rows ready for growth. The methods are called in this order."""

    notes: list[Note]  # on how trees are grown

    def grow(self) -> Tree:
        """The maximal tree of the training rows."""

    def summaries(self, path: PruningPath, bins: Bins) -> tuple[list[Fingerprint], BinCounts]:
        """Fingerprints of the training rows and, if some are held out, of all rows; and the training rows in `bins`."""

    def count_values(self, columns: list[int]) -> tuple[Ints, Flags]:
        """For some predictors, at least the distinct values that growth can tell apart, and whether any is missing."""

    def in_memory(self, tree: Tree) -> Routed | None:
        """The training rows at the maximal tree's leaves, if they lie together."""

    def out_of_fold(self, path: PruningPath) -> Iterator[tuple[PathLosses, int]]:
        """For each repeat, the training rows' losses under trees grown without their fold, and how many folds."""

    def trial(self, maximal: Tree) -> Trial:
        """A tree like the maximal one, grown and scored within the training rows."""

    def held_out(self, path: PruningPath) -> HeldRows:
        """The share that was held out."""

    def new_rows(self, path: PruningPath, data: Any) -> HeldRows:
        """The rows of another table, which are refused if the path has seen them."""


class RowSource(Protocol):
    """The usable rows of a table, wherever they are."""

    design: Design  # with any groups or copies that were found
    schema: Schema  # the predictors
    responses: Schema  # how the columns of the response were written
    notes: list[Note]  # on what was left out or found

    def count_rows(self) -> int:
        """The usable rows."""

    def count_units(self) -> int:
        """The independent rows, groups or observations."""

    def refuse_seen(self, used: Provenance) -> None:
        """Raise an `InputError` if these rows are known to be among those `used`."""

    def divide(self, division: Division, task: Task, growth: Growth, start: Structure | None = None) -> DividedRows:
        """Draw the division. Every tree is then grown for this task, with these settings, from any given splits."""
