"""Finishing small nodes: their rows are brought together, and the in-memory kernels grow the rest."""

import numpy as np

from secateur.growth.assemble import Found
from secateur.growth.binned.crown import Bud, Finder, Recipe
from secateur.growth.binned.parts import Part, response_of, rows_by_label, take
from secateur.growth.exact.grower import new_rows, split_all
from secateur.growth.exact.presort import Presorted
from secateur.growth.workers import Workers
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import N_BINS

Branch = tuple[Found, Ints, Floats]  # its splits, and the first position and the sums of each of its leaves


def bundled(buds: list[Bud], most_rows: int) -> list[list[Bud]]:
    """The buds in bundles of at most so many rows, each a job for one worker. Large ones come first, tree by tree."""
    bundles: list[list[Bud]] = []
    room = 0
    for bud in sorted(buds, key=lambda bud: (bud.tree, -bud.rows)):
        if bud.rows > room:
            bundles.append([])
            room = most_rows
        bundles[-1].append(bud)
        room -= bud.rows
    return bundles


def deal_rows(finder: Finder, sizes: list[int], part: Part) -> list[Part]:
    """A part's rows for each bundle. `sizes` says how many of the finder's buds each has."""
    by_bud, dealt = iter(finder.rows(part)), []
    needed = {name: array for name, array in part.items() if name != "folds"}
    for size in sizes:
        rows = [next(by_bud) for _ in range(size)]
        buds = np.repeat(np.arange(size, dtype=np.min_scalar_type(size)), [len(own) for own in rows])
        dealt.append(take(needed, np.concatenate(rows)) | {"buds": buds})
    return dealt


def finish(recipe: Recipe, buds: list[Bud], bundle: Part) -> list[Branch]:
    """The branch that grows from each bud of a bundle."""
    by_bud = rows_by_label(bundle["buds"], len(buds))
    return [_grow(recipe, bud, take(bundle, rows)) for bud, rows in zip(buds, by_bud, strict=True)]


def _grow(recipe: Recipe, bud: Bud, part: Part) -> Branch:
    response, n, columns = response_of(part), bud.rows, recipe.columns
    codes = np.ascontiguousarray(part["codes"].T, np.uint16)
    # With each bin as its own example, a cut's neighbours are reported as bins.
    presorted = Presorted(columns, np.empty((0, 0), np.int32), codes, np.arange(columns[:, N_BINS].sum()))
    rows = new_rows(recipe.outcome.split_target(response), recipe.scale, np.arange(n), presorted)
    criterion = bud.criterion._replace(max_depth=bud.criterion.max_depth - bud.depth)
    found = split_all(rows, presorted, recipe.classes, criterion, Workers(), root_limits=bud.limits)
    starts = np.sort(np.append(0, found[0][:, 1]))
    rows.moves[starts] = np.arange(len(starts))
    sums = recipe.outcome.tally(rows.moves.take(rows.leaf_start), len(starts), response)
    found[0][:, :3] += bud.start
    return found, starts + bud.start, sums
