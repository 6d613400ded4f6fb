"""Whether new rows are spread over a tree's leaves and columns as its training rows were. No target is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from secateur.data.cells import UNSEEN
from secateur.data.encode import read_levels
from secateur.data.provenance import Design, hash_identifiers
from secateur.data.schema import LEVEL_KINDS, TIME_KINDS, Column
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.formatting import shortest
from secateur.inference.stability import homogeneity_p_value, psi_terms
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import PRIMARY
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.kernels.tally import MISSING_SLOT, MOST_BINS, UNSEEN_SLOT
from secateur.measure.baseline import BinCounts, Bins, UnitSizes, counts_weights
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.tasks.leaves import UNITS
from secateur.tasks.sample import read_weights

MATERIAL_PSI = 0.1
FALSE_FINDINGS = 0.001  # shared among the leaves and all the columns
NAMED_LEVELS = 5


class DriftCounts(NamedTuple):
    """What drift needs of some new rows."""

    leaves: Floats  # [nodes, 2]: rows and weight
    columns: BinCounts
    unseen: list[list[str]]  # by column, the first few levels that training never saw
    lacking: tuple[str, ...]  # the columns of the design that the rows do not have

    @property
    def rows(self) -> Ints:
        """The rows that end at each node."""
        return self.leaves[:, 0].astype(np.int64)

    @staticmethod
    def merged(parts: Sequence["DriftCounts"]) -> "DriftCounts":
        """The counts of several parts together."""
        leaves, columns, unseen, lacking = zip(*parts, strict=True)
        names = [sorted(set().union(*own))[:NAMED_LEVELS] for own in zip(*unseen, strict=True)]
        return DriftCounts(np.sum(leaves, axis=0), BinCounts.merged(columns), names, lacking[0])


def _bins(tree: Tree) -> Bins:
    """The bins of each column that a tree uses. One with no summary has a single bin."""
    columns = tree.routing.columns
    edges = np.full((len(columns), MOST_BINS - 1), np.inf)
    if tree.baseline is not None:
        known = tree.baseline.only(columns).bins
        edges[np.searchsorted(columns, known.columns)] = known.edges
    return Bins(tuple(columns), edges)


def _unseen_levels(table: Table, column: Column, among: Ints | slice) -> list[str]:
    """The first few labels, `among` some rows of the table, that the column never had."""
    values = table.values(column.name, as_labels=True)
    places = np.unique(values.data[among][read_levels(table, column)[among] == UNSEEN])
    return sorted(str((values.labels or [])[place]) for place in places)[:NAMED_LEVELS]


def count_drift(
    tree: Tree, table: Table, design: Design, columns: Mapping[int, Floats], leaves: Ints, picked: Ints | None = None
) -> DriftCounts:
    """Count the rows of a table, or those `picked`, given the table's encoded columns and those rows' leaves."""
    among = slice(None) if picked is None else picked
    weighted = counts_weights(design)
    needed = [design.weights if weighted else None, design.groups]
    lacking = tuple(name for name in needed if name is not None and name not in table.keys)
    weighted = weighted and design.weights not in lacking
    weights = read_weights(table, design)[among] if weighted else np.ones(len(leaves))
    groups = None
    if design.groups is not None and design.groups not in lacking:
        # Rows with no identifier make one group, which can only make a finding harder to raise.
        groups = hash_identifiers(table, design.groups, picked, complete=False)
    columns = dict(columns)
    for index in tree.routing.columns:
        column = tree.schema[index]
        if column.kind == "ordered":  # whose unseen levels are routed as missing
            columns[index] = np.where(read_levels(table, column) == UNSEEN, len(column.levels), columns[index])
    bins = _bins(tree)
    counts = bins.count(tree.schema, lambda index: columns[index][among], weights)
    unseen = [
        _unseen_levels(table, tree.schema[index], among) if own[UNSEEN_SLOT, 0] else []
        for index, own in zip(bins.columns, counts, strict=True)
    ]
    rows = np.bincount(leaves, minlength=tree.n_nodes).astype(np.float64)
    by_leaf = np.column_stack([rows, np.bincount(leaves, weights, tree.n_nodes) if weighted else rows])
    sizes = UnitSizes.of(weights, groups, not weighted or design.weight_kind == "frequency")
    return DriftCounts(by_leaf.astype(np.float64), BinCounts(counts, sizes), unseen, lacking)


@dataclass(frozen=True, eq=False)
class Shift:
    """The leaves, or one column, then and now. Training figures that the model lacks are NaN.

    Attributes:
        column: None for the leaves.
        edges: The leaves' nodes, or the edges between the column's bins.
        then: The training rows' share of each bin. A column's last two are for missing values and unseen levels.
        now: The same for the new rows.
        terms: Each bin's part of the population stability index.
        p_value: The chance of so large a difference if nothing has changed.
        unseen: The first few levels that training never saw.
    """

    column: Column | None
    edges: Floats
    then: Floats
    now: Floats
    terms: Floats
    p_value: float
    unseen: tuple[str, ...] = ()

    @property
    def psi(self) -> float:
        """The population stability index."""
        return float(self.terms.sum())

    def describe(self, place: int) -> Note:
        """Which rows a bin holds."""
        column = self.column
        if column is None:
            return Note("in_leaf", node=int(self.edges[place]))
        if place > len(self.edges):
            return Note("in_missing") if place == len(self.edges) + 1 else Note("in_unseen", levels=self.unseen)
        ends = [None, *self.edges.tolist(), None][place : place + 2]
        if column.kind in LEVEL_KINDS:
            return Note("in_levels", levels=column.levels[slice(*(x and int(x) for x in ends))])
        write = column.moment if column.kind in TIME_KINDS else shortest
        low, high = (None if end is None else str(write(end)) for end in ends)
        return Note("in_range", low=low, high=high)

    def finding(self) -> Note:
        """The drift as a finding, with the bin that adds most to it."""
        place = int(self.terms.argmax())
        shares = {"then": float(self.then[place]), "now": float(self.now[place])}
        return Note(
            "drift", column=self.column and self.column.name, psi=self.psi, where=self.describe(place), **shares
        )


@dataclass(frozen=True, eq=False)
class Drift:
    """How new rows differ from the training rows: first by leaf, then by each column that the tree uses."""

    shifts: tuple[Shift, ...]
    notes: tuple[Note, ...]

    @property
    def names(self) -> list[str]:
        """What each shift is called. A column that is itself called "leaf" is told from the leaves."""
        columns = [shift.column.name for shift in self.shifts if shift.column is not None]
        return ["leaf", *("leaf (column)" if name == "leaf" else name for name in columns)]

    @property
    def drifted(self) -> list[bool]:
        """Which shifts are both large enough to matter and more than chance explains."""
        level = FALSE_FINDINGS / len(self.shifts)
        return [shift.psi >= MATERIAL_PSI and shift.p_value <= level for shift in self.shifts]

    @property
    def findings(self) -> list[Note]:
        """One for each shift that has drifted."""
        return [shift.finding() for shift, drifted in zip(self.shifts, self.drifted, strict=True) if drifted]

    @property
    def table(self) -> pd.DataFrame:
        """psi, p_value, drifted, missing_then, missing_now, unseen and unseen_levels."""
        columns = self.shifts[1:]
        figures = {
            "psi": [shift.psi for shift in self.shifts],
            "p_value": [shift.p_value for shift in self.shifts],
            "drifted": self.drifted,
            "missing_then": [np.nan, *(shift.then[-2] for shift in columns)],
            "missing_now": [np.nan, *(shift.now[-2] for shift in columns)],
            "unseen": [np.nan, *(shift.now[-1] for shift in columns)],
            "unseen_levels": [list(shift.unseen) for shift in self.shifts],
        }
        return pd.DataFrame(figures, pd.Index(self.names, name="by"))


def usual_gaps(tree: Tree) -> float:
    """The share of its table's rows that a tree's fit left out, such as those with no target; 0 if it is not known."""
    return 0.0 if tree.baseline is None else tree.baseline.left_out


def measure_drift(tree: Tree, design: Design, every: DriftCounts, usable: DriftCounts | None = None) -> Drift:
    """The drift of some rows: of `every` one, or of those that a fit could have used, if the rest are the usual gaps.

    Rows with no target are often unlike the others. If the fit left out as large a share of them, they were never in
    the baseline, and counting them now would find drift in a random part of the training table. If there are clearly
    more, their outcomes are still to come, and they are the very rows whose drift is wanted.
    """
    rows = int(every.rows.sum())
    unusable = rows if usable is None else rows - int(usable.rows.sum())
    if not usual_gaps(tree) or not unusable:
        return _compare(tree, design, every)
    if usable is not None and _are_usual_gaps(tree, every, unusable / rows):
        drift = _compare(tree, design, usable)
        return replace(drift, notes=(*drift.notes, Note("drift_of_usable", rows=unusable)))
    drift = _compare(tree, design, every)
    if any(drift.drifted):
        return replace(drift, notes=(*drift.notes, Note("drift_of_unusable", share=usual_gaps(tree))))
    return drift


def _are_usual_gaps(tree: Tree, every: DriftCounts, share: float) -> bool:
    """Whether a share of unusable rows is no larger than in training, or larger only by chance."""
    baseline = tree.baseline
    assert baseline is not None
    then = np.array([baseline.left_out, 1 - baseline.left_out])
    now = np.array([share, 1 - share])
    efficiency = _efficiency(tree, every)
    p_value = homogeneity_p_value(then, now, baseline.units * efficiency, every.columns.sizes.number * efficiency)
    return share <= baseline.left_out or p_value > FALSE_FINDINGS


def _compare(tree: Tree, design: Design, counted: DriftCounts) -> Drift:
    """The drift of some counted rows from those that a tree was grown on."""
    if not counted.leaves[:, 1].any():
        raise InputError(f"No row has a weight above zero. Check column {design.weights!r}.")
    sums = tree.require_sums()[1]
    trained = tree.provenance.design
    masses = sums[:, ROWS if trained.weight_kind == "training" else WEIGHT]
    rows_then = float(masses[0] if trained.weight_kind == "frequency" else sums[0, ROWS])
    rows_now = float(counted.leaves[:, int(design.weight_kind == "frequency")].sum())
    units_then = _training_units(tree, rows_then)
    units_now = counted.columns.sizes.number
    notes = []
    if design.groups in counted.lacking or trained.copies:
        units_now = min(units_now, rows_now * units_then / rows_then)  # rows go together as they did in training
    efficiency = _efficiency(tree, counted)
    worth = (units_then * efficiency, units_now * efficiency)
    # Rows without their weights do not stand for the population, unless each is one observation.
    comparable = design.weights not in counted.lacking or design.weight_kind == "frequency"
    if not comparable:
        notes.append(Note("drift_unweighted", column=design.weights))

    def shift(column: Column | None, edges: Floats, then: Floats, now: Floats, excused: float, *unseen: str) -> Shift:
        now = now / now.sum()
        if np.isnan(then).any():
            return Shift(column, edges, then, now, then, np.nan, unseen)
        p_value = homogeneity_p_value(then, now, *worth, excused) if comparable else np.nan
        return Shift(column, edges, then, now, psi_terms(then, now, rows_then, rows_now), p_value, unseen)

    leaves = np.flatnonzero(tree.is_leaf)
    then = masses[leaves] / masses[leaves].sum()
    fitted = _fitted_places(tree) / units_then
    shifts = [shift(None, leaves.astype(np.float64), then, counted.leaves[leaves, 1], fitted)]
    known = {} if tree.baseline is None else dict(zip(tree.baseline.bins.columns, tree.baseline.shares, strict=True))
    bins = _bins(tree)
    for index, edges, counts, unseen in zip(
        bins.columns, bins.edges, counted.columns.counts, counted.unseen, strict=True
    ):
        column = tree.schema[index]
        edges = edges[np.isfinite(edges)]
        slots = [*range(len(edges) + 1), MISSING_SLOT, UNSEEN_SLOT]
        then = known[index][slots] if index in known else np.full(len(slots), np.nan)
        # New rows meet unseen levels about as often as training rows had a level to themselves.
        excused = min(len(column.levels) / units_then, counts[UNSEEN_SLOT, 1] / counts[:, 1].sum())
        shifts.append(
            shift(column, edges, then, counts[slots, 1], excused if column.kind in LEVEL_KINDS else 0, *unseen)
        )
    if not known.keys() >= set(bins.columns):
        notes.append(Note("no_baseline"))
    return Drift(tuple(shifts), tuple(notes))


def _efficiency(tree: Tree, counted: DriftCounts) -> float:
    """What a unit is worth, in training and now.

    A small sample may by luck have none of the heaviest units, so the less even of the two speaks for both.
    """
    return min(counted.columns.sizes.efficiency, 1.0 if tree.baseline is None else tree.baseline.efficiency)


def _training_units(tree: Tree, rows: float) -> float:
    """How many independent units the training rows were, or are worth."""
    if tree.baseline is not None:
        return tree.baseline.units
    assert tree.training is not None
    if tree.training.variance is not None:
        return float(tree.training.variance[0, UNITS])
    if tree.provenance.design.weight_kind == "frequency":
        return rows
    # Of an imported tree's weights, only their means by leaf are known.
    sums = tree.training.sums[tree.is_leaf & (tree.training.rows > 0)]
    return float(sums[:, WEIGHT].sum() ** 2 / (sums[:, WEIGHT] ** 2 / sums[:, ROWS]).sum())


def _fitted_places(tree: Tree) -> int:
    """The cuts and the sides of levels that were fitted. Each fits about one training row better than a new one."""
    rules = tree.require_rules()
    return int(np.maximum(np.diff(rules.first_level), 1)[rules.role == PRIMARY].sum())
