"""The rows on which guided splits are chosen: the real ones, and altered copies that the guide has labelled."""

from typing import NamedTuple

import numpy as np

from secateur.data.schema import MANY_LEVELS, Schema
from secateur.growth.guided.guides import Guide
from secateur.kernels.jit import Floats, Ints
from secateur.tasks.base import SplitTarget

OBSERVED = 0.3  # the share of a real row's target that is its own
SWAPPED = 0.1  # the chance that a copy takes a cell from another row
MOST_COPIES = 8  # of each row
POOL_ROWS = 40_000  # copies fill a smaller table up to this
DRAWS = 4  # of a class for each real row, where there are more than two


class Pool(NamedTuple):
    """Records for the split search. The real rows come first, in their order."""

    cells: Floats  # [records, columns]
    target: SplitTarget
    source: Ints  # the real row that each record was made from


def copies_per_row(rows: int) -> float:
    """How many copies a table of so many rows gets. A large one shows its shape without any."""
    return float(np.clip(POOL_ROWS / rows - 1, 0, MOST_COPIES))


def _draw_classes(probabilities: Floats, levels: Floats) -> Floats:
    """Each row's class at its level, between 0 and 1, of the cumulative probability."""
    passed: Ints = (probabilities.cumsum(axis=1)[:, :-1] <= levels[:, None]).sum(axis=1)
    return passed.astype(np.float64)


def _swap_chances(schema: Schema) -> Floats:
    """A column of many levels is always swapped. Copies that kept it would make its chance patterns look real."""
    return np.array([1.0 if x.kind == "category" and len(x.levels) > MANY_LEVELS else SWAPPED for x in schema])


def make_pool(
    cells: Floats, schema: Schema, target: SplitTarget, guide: Guide, copies: float, random: np.random.Generator
) -> Pool:
    """The pool of these real rows, with so many `copies` of each on average."""
    n = len(cells)
    real = np.arange(n)
    copied = np.resize(random.permutation(n), round(copies * n))
    swapped = random.random((len(copied), len(schema))) < _swap_chances(schema)
    altered = np.where(swapped, cells[random.integers(n, size=len(copied))], cells[copied])
    cells = np.concatenate([cells, altered])
    source = np.concatenate([real, copied])
    values = guide(cells)
    masses = target.masses[source]
    if target.classes == 1:
        values[:n] += OBSERVED * (target.values - values[:n])
        return Pool(cells, target._replace(masses=masses, values=values), source)

    # The scan takes one class a record. So a real row keeps its own, and shares its mass with evenly spaced draws.
    drawn = np.tile(real, DRAWS)
    levels = (np.arange(DRAWS)[:, None] + random.random(n)).ravel() / DRAWS
    labels = [
        target.values,
        _draw_classes(values[n:], random.random(len(copied))),
        _draw_classes(values[drawn], levels),
    ]
    masses[:n] *= OBSERVED
    masses = np.concatenate([masses, target.masses[drawn] * (1 - OBSERVED) / DRAWS])
    target = target._replace(masses=masses, values=np.concatenate(labels))
    return Pool(np.concatenate([cells, cells[drawn]]), target, np.concatenate([source, drawn]))
