"""The exact grower, with each branch searched on a pool of smoothed targets and then measured on the real rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from secateur.errors import InputError, option
from secateur.growth.assemble import arrange_splits, joined
from secateur.growth.credibility import with_rows
from secateur.growth.exact.grower import Branch, Grower
from secateur.growth.exact.presort import presort
from secateur.growth.exact.splitting import leaf_of_each_row, new_rows, split_all
from secateur.growth.guided.guides import Guide, fit_booster, fit_estimator
from secateur.growth.guided.limits import allowed_splits
from secateur.growth.guided.pool import Pool, copies_per_row, make_pool
from secateur.growth.settings import Growth, SavedGuide
from secateur.growth.workers import Workers
from secateur.kernels.credibility import EVENTS, EXPOSURE, Credibility
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import Criterion
from secateur.tasks.base import Outcome, SplitTarget
from secateur.tasks.sample import Sample
from secateur.tree.grafting import grafted
from secateur.tree.structure import Structure


class Guidance(NamedTuple):
    """What the branches of one tree share."""

    rows: Ints  # its training rows, in an order that their content decides
    cells: Floats  # theirs
    guide: Guide
    credibility: Credibility | None
    random: np.random.Generator


class GuidedGrower(Grower):
    """Each tree has its own guide, which sees only the rows that the tree is grown on.

    `number_rows` numbers a sample's rows in an order that does not depend on how the table was sorted.
    """

    def __init__(
        self,
        sample: Sample,
        outcome: Outcome,
        growth: Growth,
        workers: Workers,
        start: Structure | None,
        seed: int,
        number_rows: Callable[[Sample], Ints],
    ) -> None:
        if not outcome.task.CAN_BE_GUIDED:
            raise InputError(f"{option('guide')} is not available for a {outcome.task.kind} tree. Leave it out.")
        if isinstance(growth.guide, SavedGuide):
            raise InputError(
                f"A model file keeps only the name of its guide, {growth.guide.name!r}. "
                "Give the estimator again, with dataclasses.replace(growth, guide=...)."
            )
        super().__init__(sample, outcome, growth, workers, start)
        self.seed = seed
        self.number_rows = number_rows
        self.directions = growth.directions(sample.schema, self.target.direction)

    def _brancher(self, workers: Workers, part: Flags | None, competitors: int) -> Branch:
        rows = np.arange(len(self.sample)) if part is None else np.flatnonzero(part)
        rows = rows[np.argsort(self.number_rows(self.sample.take(rows)))]
        target = self._target_of(rows)
        if np.ptp(target.values) == 0:
            return super()._brancher(workers, part, competitors)  # there is nothing to smooth
        schema = self.sample.schema
        cells = np.column_stack([self._value_at(column, rows) for column in range(len(schema))])
        random = np.random.default_rng([self.seed, len(rows)])
        seed = int(random.integers(2**31))
        if self.growth.guide is True:
            guide = fit_booster(cells, target, schema, self.directions, seed)
        else:
            guide = fit_estimator(self.growth.guide, cells, target, schema, seed)
        return partial(self._guided_branch, workers, Guidance(rows, cells, guide, self._credibility(part), random))

    def _target_of(self, rows: Ints) -> SplitTarget:
        return self.target._replace(masses=self.target.masses[rows] * self.scale, values=self.target.values[rows])

    def _guided_branch(
        self,
        workers: Workers,
        guidance: Guidance,
        among: Flags | None,
        criterion: Criterion,
        limits: tuple[float, float] = (-np.inf, np.inf),
        last: bool = False,
        report: Callable[[float], None] | None = None,
    ) -> tuple[Structure, Ints]:
        """As `Grower._branch`."""
        inside = slice(None) if among is None else among[guidance.rows]
        rows = guidance.rows[inside]
        real = self._target_of(rows)
        # A limit on events takes the place in which the search would count the real rows.
        copies = 0.0 if self.growth.min_events else copies_per_row(len(guidance.rows))
        pool = make_pool(guidance.cells[inside], self.sample.schema, real, guidance.guide, copies, guidance.random)
        searched, credibility = self._pool_limits(pool, rows, criterion, guidance.credibility)
        structure, own = self._search(workers, pool, rows, searched, credibility, limits, report)
        own = own[: len(rows)]

        inner, bounds = allowed_splits(structure, own, real, criterion, self.directions, limits)
        kept = structure.kept_by(inner)
        # Under monotone constraints, smoothed targets may also have stopped a branch that real ones would not.
        unfinished = (~inner & (~structure.is_leaf | criterion.monotone))[kept]
        structure = replace(structure.pruned(inner), source=None)
        # In preorder, the last node kept at or before a removed one is the leaf that took it in.
        own = (np.cumsum(kept) - 1)[own]
        bounds = bounds[kept]

        counts = np.bincount(own, minlength=structure.n_nodes)
        stops = counts.cumsum()
        by_leaf = np.argsort(own, kind="stable")
        branches = {}
        below = np.zeros(len(rows), np.int64)  # each row's leaf within its branch
        for leaf in np.flatnonzero(unfinished & (counts >= criterion.min_split)).tolist():
            places = by_leaf[stops[leaf] - counts[leaf] : stops[leaf]]
            rest = criterion._replace(max_depth=criterion.max_depth - int(structure.depths[leaf]))
            branches[leaf], below[places] = self._plain_branch(
                workers.alone(), rows[places], pool.cells[places], rest, guidance.credibility, tuple(bounds[leaf])
            )
        structure, number = grafted(structure, branches)
        leaves = np.full(len(self.sample), -1, np.int32)
        leaves[rows] = number[own] + below
        return structure, leaves

    def _plain_branch(
        self,
        workers: Workers,
        rows: Ints,
        cells: Floats,
        criterion: Criterion,
        credibility: Credibility | None,
        limits: tuple[float, float],
    ) -> tuple[Structure, Ints]:
        """A branch on a few rows' own targets, where they refuse the guided split. Its cost is that of those rows."""
        pool = Pool(cells, self._target_of(rows), np.arange(len(rows)))
        sizes = self.sizes[rows] if self.growth.limits_sizes else self.sizes
        return self._search(workers, pool, rows, criterion, with_rows(credibility, sizes), limits, None)

    def _pool_limits(
        self, pool: Pool, rows: Ints, criterion: Criterion, credibility: Credibility | None
    ) -> tuple[Criterion, Credibility | None]:
        """The limits on a search of the pool, in which only the real `rows` count towards a leaf's size."""
        records = len(pool.source)
        # The prior is for observed counts, and the count of errors for observed classes.
        criterion = criterion._replace(min_minority=0.0, prior_total=0.0, prior_mass=0.0)
        if credibility is None and records == len(rows):
            return criterion, None
        empty = np.empty(0)
        credibility = credibility or Credibility(0.0, 0.0, 0.0, 0.0, np.empty((0, 2)), empty, empty, np.empty(0, bool))
        sizes = np.zeros((records, 2))
        if self.growth.limits_sizes:
            sizes[: len(rows)] = self.sizes[rows]
        else:
            sizes[: len(rows), EXPOSURE] = 1
        if self.growth.min_events:
            each = records // len(rows)
            criterion = criterion._replace(min_leaf=criterion.min_leaf * each, min_split=criterion.min_split * each)
        else:
            sizes[: len(rows), EVENTS] = 1
            credibility = credibility._replace(min_events=float(criterion.min_leaf))
        return criterion, credibility._replace(event_mass=0.0, by_row=sizes, cells=np.empty(sizes.size))

    def _search(
        self,
        workers: Workers,
        pool: Pool,
        rows: Ints,
        criterion: Criterion,
        credibility: Credibility | None,
        limits: tuple[float, float],
        report: Callable[[float], None] | None,
    ) -> tuple[Structure, Ints]:
        """The pool's splits, and the leaf of each of its records."""
        schema, classes = self.sample.schema, self.target.classes
        columns = dict(enumerate(np.ascontiguousarray(pool.cells.T)))
        sample = Sample(schema, columns, None, self.sample.response.take(rows[pool.source]), self.sample.design)
        presorted = presort(sample, self.directions, self.edges, classes, workers)
        records = new_rows(pool.target, 1.0, np.arange(len(sample)), presorted)
        weights = sample.response.weights if self.growth.missing == "surrogates" else None
        pieces = split_all(records, presorted, classes, criterion, credibility, workers, weights, 0, report, limits)
        found = joined(pieces)
        structure, starts = arrange_splits(found, len(sample), 1.0, schema, lambda x, at: columns[x][at], self.edges)
        return structure, leaf_of_each_row(records.leaf_start, starts)
