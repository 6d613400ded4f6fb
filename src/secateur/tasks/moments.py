"""Moments of new rows by independent unit, from which an interval allows for weights, groups and skew.

Everything is a sum over units, so it adds up over the parts of a table as long as no group is divided.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from secateur.inference.approximate import RatioSums, residual_sums
from secateur.inference.arrays import Floats, Ints
from secateur.kernels.jit import read_only
from secateur.kernels.sums import add_moments
from secateur.tasks.base import Response
from secateur.tasks.judgement import NewRows, Terms, divide

FEWEST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class PlacedRows:
    """Some rows, with each one's place among the leaves."""

    places: Ints
    response: Response
    groups: Ints | None

    @cached_property
    def weighted(self) -> bool:
        """Whether any weight is not 1."""
        return bool((self.response.weights != 1).any())

    @cached_property
    def group_of_row(self) -> Ints:
        """Groups numbered from 0. A row with no identifier, whose hash is 0, is a group of its own."""
        assert self.groups is not None
        codes: Ints = pd.factorize(self.groups)[0]
        alone = np.flatnonzero(self.groups == 0)
        codes[alone] = codes.max(initial=0) + 1 + np.arange(len(alone))
        return codes

    @cached_property
    def pieces(self) -> tuple[Ints, Ints]:
        """Each row's piece, which is a group's rows in one leaf, and each piece's place among the leaves."""
        width = int(self.places.max(initial=0)) + 1
        piece_of_row, keys = pd.factorize(self.group_of_row * width + self.places)
        return piece_of_row, keys % width


def _moments(terms: Terms, n_leaves: int | None, frequencies: bool, grouped: bool, rows: PlacedRows) -> Floats:
    """The sums over units that `add_moments` lists; by leaf, given their number."""
    top, bottom = terms(rows.places, rows.response)
    places, weights, repeats = rows.places, rows.response.weights, None
    if frequencies and not grouped:
        repeats = weights
    elif rows.weighted or grouped:
        top = top * weights
        bottom = weights if bottom is None else bottom * weights
    if grouped:
        unit, places = (rows.group_of_row, places) if n_leaves is None else rows.pieces
        top, bottom = (np.bincount(unit, x).astype(np.float64) for x in (top, bottom))
    tops, bottoms, counts = (read_only(np.empty(0) if x is None else x) for x in (top, bottom, repeats))
    sums = np.zeros((n_leaves or 1, 10))
    add_moments(tops, bottoms, counts, read_only(places[:0] if n_leaves is None else places, np.int64), sums)
    return sums.T


def _ones(places: Ints, response: Response) -> tuple[Floats, None]:
    return np.ones(len(places)), None


def _add(parts: list[Floats]) -> Floats:
    return np.asarray(sum(parts))


def _first(parts: list[tuple[Ints, Response]]) -> tuple[Ints, Response]:
    (only,) = parts
    return only


@dataclass(frozen=True, eq=False)
class PartedRows:
    """`NewRows` over parts of `PlacedRows`, in memory or on a cluster. `weights` are in all, and then by leaf."""

    parts: Any
    weights: Floats
    frequencies: bool
    grouped: bool
    weighted: bool

    @property
    def plain(self) -> bool:
        """Whether each unit of weight is one independent observation."""
        return not self.grouped and (self.frequencies or not self.weighted)

    @cached_property
    def observations(self) -> Floats:
        """Kish's effective number of observations, were they independent."""
        return replace(self, grouped=False).units

    @cached_property
    def units(self) -> Floats:
        """Kish's effective number of independent units."""
        if self.plain:
            return self.weights
        sums = np.hstack([self._sums(_ones, by_leaf) for by_leaf in (False, True)])
        return divide(sums[1] ** 2, sums[5], 0)

    def _sums(self, terms: Terms, by_leaf: bool) -> Floats:
        n_leaves = len(self.weights) - 1 if by_leaf else None
        sums: Floats = self.parts.summarise(partial(_moments, terms, n_leaves, self.frequencies, self.grouped), _add)
        return sums

    def ratios(self, terms: Terms, by_leaf: bool = False) -> RatioSums:
        """The moments of a ratio of weighted sums, in all or in each leaf."""
        sums = self._sums(terms, by_leaf)
        squares, cubes = residual_sums(sums[0], sums[1], sums[3:6], sums[6:])
        return RatioSums(sums[0], sums[1], self.units[1:] if by_leaf else self.units[:1], squares, cubes, sums[2])

    def square_weight(self, terms: Terms) -> float:
        """The weight that one observation has, in effect, among the rows whose numerator is 1 and not 0."""
        if self.frequencies or not self.weighted:
            return 1.0
        sums = replace(self, grouped=False)._sums(terms, by_leaf=False)[:, 0]
        return float(sums[3] / sums[0])

    def whole(self) -> tuple[Ints, Response]:
        """The rows of a table that has one part."""
        rows: tuple[Ints, Response] = self.parts.summarise(lambda part: (part.places, part.response), _first)
        return rows


def design_effect(
    rows: NewRows, entries: slice, sandwich: Floats, assumed: Floats, events: Floats, tail: Floats | float
) -> Floats:
    """The factor, at least 1, on a variance that was `assumed` for independent rows; NaN with very few groups.

    It includes the price of estimating the `sandwich` variance from few units. A few `events` cannot show how they
    cluster, so one more is counted as if each group's rows were all alike.
    """
    units = np.where(rows.units[entries] >= FEWEST_GROUPS, rows.units[entries], np.nan)
    observations = np.maximum(rows.observations[entries], units)
    effect = np.maximum(divide(sandwich * units / (units - 1), assumed, 1), 1)
    effect += np.maximum(observations / units - effect, 0) / (1 + events / effect)
    price: Floats = (special.stdtrit(units - 1, tail) / special.stdtrit(observations - 1, tail)) ** 2
    return effect * price
