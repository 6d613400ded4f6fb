"""Exact CART growth on rows held in memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from secateur.growth.assemble import arrange_splits, joined, make_tree
from secateur.growth.credibility import make_credibility, row_sizes, with_rows
from secateur.growth.criterion import gain_unit, make_criterion, mass_scale
from secateur.growth.cuts import given_edges
from secateur.growth.exact.pooled import MOST_VALUES, find_pools, pooled_rows, pooled_sizes
from secateur.growth.exact.presort import presort
from secateur.growth.exact.splitting import leaf_of_each_row, new_rows, split_all
from secateur.growth.settings import Growth
from secateur.growth.start import given_leaves, leaf_totals, without_empty_branches
from secateur.growth.workers import Workers
from secateur.kernels.credibility import Credibility
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import COUNTED, KIND, Criterion, Rows
from secateur.kernels.partition import filter_orders
from secateur.measure.statistics import measure
from secateur.measure.tree import Tree
from secateur.tasks.base import Outcome
from secateur.tasks.sample import Sample
from secateur.tree.grafting import grafted
from secateur.tree.structure import Structure

Branch = Callable[..., tuple[Structure, Ints]]  # as `Grower._branch`, from `among` on


class Grower:
    """Grows trees on a sample, or on parts of it, from one sort of its columns."""

    def __init__(
        self, sample: Sample, outcome: Outcome, growth: Growth, workers: Workers, start: Structure | None = None
    ) -> None:
        self.sample, self.outcome, self.growth = sample, outcome, growth
        self.target = outcome.split_target(sample.response)
        make_criterion(growth, self.target)  # refuse bad settings before the sort
        self.sizes = row_sizes(growth, outcome, sample.response)
        self.edges = given_edges(growth, sample.schema)
        directions = growth.directions(sample.schema, self.target.direction)
        self.pools = find_pools(sample, self.target, growth)
        self.records = sample if self.pools is None else sample.take(self.pools.examples)
        most_values = None if self.pools is None else MOST_VALUES
        self.presorted = presort(self.records, directions, self.edges, self.target.classes, workers, most_values)
        self.scale = mass_scale(self.target.masses.max())
        self.start = start
        self.start_leaves = np.empty(0, np.int32) if start is None else start.route(sample)
        self.leaves: Ints | None = None  # each row's in the maximal tree, once growth has found them

    def grow(
        self,
        workers: Workers,
        part: Flags | None = None,
        last: bool = False,
        report: Callable[[float], None] | None = None,
        trial: bool = False,
    ) -> Tree:
        """The maximal tree of all rows. That of a fold's `part` of them, or a `trial`, serves only to be scored.

        The `last` tree grown may consume the sorted columns instead of copying them.
        """
        final = part is None and not trial
        criterion = self._criterion(part)
        competitors = int(self.growth.competitors) if final else 0
        branch = self._brancher(workers, part, competitors)
        if self.start is None:
            structure, leaves = branch(part, criterion, last=last, report=report)
        else:
            structure, leaves = self._below_start(branch, part, criterion, final, report)
        training = measure(structure, self.outcome, self.sample, leaves, sums_only=not final)
        if self.start is not None:
            structure, training = without_empty_branches(structure, training)
        elif final:
            self.leaves = leaves
        outcome = self.outcome.to_keep(self.sample.response, criterion.min_leaf) if part is None else self.outcome
        return make_tree(structure, outcome, training, self.growth)

    def _brancher(self, workers: Workers, part: Flags | None, competitors: int) -> Branch:
        """What grows the branches of one tree."""
        return partial(self._branch, workers, self._credibility(part), competitors)

    def _branch(
        self,
        workers: Workers,
        credibility: Credibility | None,
        competitors: int,
        among: Flags | None,
        criterion: Criterion,
        limits: tuple[float, float] = (-np.inf, np.inf),
        last: bool = False,
        report: Callable[[float], None] | None = None,
    ) -> tuple[Structure, Ints]:
        """The splits of all rows or of those `among` them, and each row's leaf; -1 for the others."""
        rows = self._arrange(among, last)
        weights = self.sample.response.weights if self.growth.missing == "surrogates" else None
        classes = self.target.classes
        if self.pools is not None and self.growth.limits_sizes:
            credibility = with_rows(credibility, pooled_sizes(self.pools, self.sizes, among))
        pieces = split_all(
            rows, self.presorted, classes, criterion, credibility, workers, weights, competitors, report, limits
        )
        n_records, leaf_start = len(rows.sides), rows.leaf_start
        del rows  # most of a fit's memory
        found = joined(pieces)
        unit = gain_unit(self.growth, self.target) / self.scale
        structure, starts = arrange_splits(found, n_records, unit, self.sample.schema, self._value_at, self.edges)
        leaves = leaf_of_each_row(leaf_start, starts)
        if self.pools is not None:
            leaves = leaves.take(self.pools.of_row)
        return structure, leaves if among is None else np.where(among, leaves, np.int32(-1))

    def _below_start(
        self,
        branch: Branch,
        part: Flags | None,
        criterion: Criterion,
        strict: bool,
        report: Callable[[float], None] | None,
    ) -> tuple[Structure, Ints]:
        """The given splits with a `branch` below each open leaf, and each row's leaf."""
        assert self.start is not None
        seen = np.ones(len(self.sample), bool) if part is None else part
        masses = self.target.masses[seen] * self.scale
        totals = leaf_totals(self.start, self.start_leaves[seen], masses, self.target.values[seen])
        branches = {}
        below = np.full(len(seen), -1, np.int32)  # each row's leaf within its branch
        for leaf in given_leaves(self.start, totals, criterion, self.growth, self.target, strict):
            among = seen & (self.start_leaves == leaf.node)
            below[among] = 0
            if leaf.criterion.max_depth and leaf.rows >= criterion.min_split:
                branches[leaf.node], own = branch(among, leaf.criterion, leaf.limits)
                below[among] = own[among]
            if report is not None:
                report(float((below >= 0).mean()))
        structure, number = grafted(self.start, branches)
        return structure, np.where(below < 0, -1, number[self.start_leaves] + below).astype(np.int32)

    def _value_at(self, column: int, places: Ints) -> Floats:
        rows = self.records.rows
        return self.sample.columns[column][places if rows is None else rows[places]]

    def _arrange(self, part: Flags | None, last: bool) -> Rows:
        if self.pools is not None:
            return pooled_rows(self.pools, self.target, self.scale, part, self.presorted)
        presorted, total = self.presorted, len(self.sample)
        origins = np.arange(total) if part is None else np.flatnonzero(part)
        consuming = part is None and last
        entries = presorted.entries if consuming else np.empty((len(presorted.entries), len(origins) + 1), np.int32)
        rows = new_rows(self.target, self.scale, origins, replace(presorted, entries=entries))
        if consuming:
            self.presorted = replace(presorted, codes=np.empty((0, 0), np.uint16))  # the records hold them now
        elif (presorted.columns[:, KIND] < COUNTED).any():
            dropped = np.zeros(total, np.uint8) if part is None else (~part).view(np.uint8)
            filter_orders(presorted.entries, entries, presorted.columns, dropped, rows.moves, rows.spare)
        return rows

    def _credibility(self, part: Flags | None) -> Credibility | None:
        own = self.sizes[part] if part is not None and self.growth.limits_sizes else self.sizes
        limits = make_credibility(self.growth, self.outcome, self.scale, own.sum(axis=0), self.sizes.sum(axis=0))
        return with_rows(limits, self.sizes)

    def _criterion(self, part: Flags | None) -> Criterion:
        mean = 0.0
        if self.target.prior_total:
            seen = slice(None) if part is None else part
            masses = self.target.masses[seen] * self.scale
            mean = float((masses * self.target.values[seen]).sum() / masses.sum())
        rows = len(self.sample) if part is None else int(np.count_nonzero(part))
        criterion = make_criterion(self.growth, self.target, rows, mean, self.scale)
        if part is not None and self.target.counts_errors:
            # To save an error, some leaf must hold more of another class than an equal share of its rows.
            least = float(self.target.masses.min()) * self.scale * criterion.min_leaf / max(self.target.classes, 2)
            return criterion._replace(min_minority=least * (1 - 1e-6))
        return criterion
