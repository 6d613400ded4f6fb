"""Resamples of a table's independent units, as rows that the one driver can fit."""

from dataclasses import dataclass, replace

import numpy as np

from secateur.growth.workers import Workers
from secateur.kernels.jit import Floats, Ints
from secateur.selection.in_memory import TableRows
from secateur.selection.splitting import number_units, split_off
from secateur.tasks.sample import Sample
from secateur.tasks.units import content_hashes

IN_BAG = 1 - np.exp(-1)  # the chance that a unit is drawn at all


def canonical_order(sample: Sample) -> Ints:
    """An order of the rows that their content alone decides, so that no sum depends on how the table was sorted."""
    units = number_units(sample)
    return np.argsort(units) if sample.groups is None else np.lexsort((content_hashes(sample), units))


@dataclass(eq=False)
class ResampledRows(TableRows):
    """A resample, which counts as many units as its table, so that `select="auto"` makes the same plan for both."""

    units: int
    distinct: Sample | None = None  # of a table of counts: the observations that were drawn, each once

    def count_units(self) -> int:
        return self.units

    def split_off(self, share: float, random: np.random.Generator) -> tuple[Sample, Sample]:
        if self.distinct is None:
            return super().split_off(share, random)
        training, held = split_off(self.distinct, share, random)
        return _with_copies(training, random), held


def _with_copies(distinct: Sample, random: np.random.Generator) -> Sample:
    """A table of counts in which the observations that were drawn have been drawn again as often as chance has it."""
    counts = distinct.response.weights
    return distinct.weighted(counts + random.poisson(counts * (1 / IN_BAG - 1)))


def resample(rows: TableRows, random: np.random.Generator, workers: Workers) -> tuple[ResampledRows, Floats]:
    """Draw units with replacement from rows in `canonical_order`. Also gives the weight of each row that is left out.

    A unit's copies are one group, so every hold-out and fold keeps them together.
    """
    sample = rows.sample
    weights = sample.response.weights
    distinct = None
    if sample.design.weight_kind == "frequency" and sample.groups is None:
        drawn = random.binomial(weights.astype(np.int64), IN_BAG).astype(np.float64)
        places = np.flatnonzero(drawn)
        distinct = sample.weighted(drawn).take(places)
        taken = _with_copies(distinct, random)
        left_out = weights - drawn
    else:
        units = np.arange(len(sample)) if sample.groups is None else number_units(sample)
        count = int(units.max()) + 1
        times = np.bincount(random.integers(count, size=count), minlength=count)[units]
        places = np.repeat(np.arange(len(sample)), times)
        taken = sample.take(places)
        if sample.groups is None:
            taken = replace(taken, groups=places.astype(np.uint64), design=replace(sample.design, copies=True))
        left_out = weights * (times == 0)
    folds = None if rows.given_folds is None else np.unique(rows.given_folds[places], return_inverse=True)[1]
    size = rows.count_units()
    return ResampledRows(
        taken, taken.design, rows.responses, [], folds, workers, rows.progress, size, distinct
    ), left_out
