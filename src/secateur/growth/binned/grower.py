"""Growth on binned rows that lie in separate parts: level by level while nodes are large, then branch by branch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from secateur.data.schema import Schema
from secateur.errors import InputError
from secateur.growth.assemble import arrange_splits, joined, make_tree
from secateur.growth.binned.branches import bundled, deal_rows, finish
from secateur.growth.binned.crown import Bud, Crown, Finder, LeftOut, Recipe
from secateur.growth.binned.histograms import add_histograms, divide, histogram_bytes, sum_histograms
from secateur.growth.binned.parts import MapReduce, Part, concatenated, response_of
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import ALL_PRESENT, HIGH, LOW, N_BINS
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.base import Outcome, Response, SplitTarget
from secateur.tree.structure import Structure

Item = TypeVar("Item")
MOST_ROWS = 2**31 - 1  # two positions must fit in one 64-bit key


@dataclass(frozen=True)
class Budget:
    """Limits on memory. They change the number of rounds, and not the tree."""

    branch_rows: int  # a node with no more rows than this is finished in one place
    bundles: int = 8  # of such nodes, finished in one round
    histogram_bytes: int = 16 << 20  # that one part makes in one round; a wider level takes several


def branch_rows_for(rows: int, parts: int) -> int:
    """A size of branch that leaves enough of them to share out, and needs no more memory than a large part does."""
    return max(min(rows // 16, max(rows // parts, 500_000)), 500)


def refuse_unsupported(growth: Growth) -> None:
    """Refuse the settings that need more of a node than its histograms."""
    if growth.missing == "surrogates":
        raise InputError('missing="surrogates" is not supported on partitioned rows. Use missing="learn", or sc.fit.')
    if growth.competitors:
        raise InputError("competitors are not supported on partitioned rows. Leave them out, or use sc.fit.")


def _batches(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _unchanged(value: Item) -> Item:
    return value


class BinnedGrower:
    """Grows trees on the parts behind `map_reduce`, whose "codes" follow `recipe.columns`.

    `extremes` holds the least and greatest value in each bin. A threshold lies midway between the facing extremes of
    the two bins that hold rows of the node, so where each bin has one value the tree is the exact one.
    """

    def __init__(self, map_reduce: MapReduce, recipe: Recipe, schema: Schema, extremes: Floats, budget: Budget) -> None:
        refuse_unsupported(recipe.growth)
        self.map_reduce, self.recipe, self.schema = map_reduce, recipe, schema
        self.extremes, self.budget = extremes, budget

    def grow(self, left_out: Sequence[LeftOut], progress: Progress) -> list[Tree]:
        """A maximal tree for each fold that is `left_out` (None for no fold), all grown in the same rounds."""
        recipe, crowns, buds = self._roots(left_out)
        total, small = sum(bud.rows for bud in buds), self.budget.branch_rows
        leaves: list[Bud] = []
        branches: list[Bud] = []
        while buds:
            large: list[Bud] = []
            for bud in buds:
                barred = bud.rows < bud.criterion.min_split or bud.depth >= bud.criterion.max_depth
                (leaves if barred else branches if bud.rows <= small else large).append(bud)
            # A node is as far along as its rows have fallen, on a logarithmic scale, toward those of a branch.
            left = sum(bud.rows * np.log((bud.rows + 1) / (small + 1)) for bud in large)
            progress("Growing", 1 - left / (total * np.log((total + 1) / (small + 1))) if large else 1)
            buds = self._split_level(recipe, crowns, large, leaves)
        self._tally(recipe, crowns, leaves)
        self._finish(recipe, crowns, bundled(branches, small), partial(progress, "Finishing branches"))
        return [self._assemble(recipe, crown) for crown in crowns]

    def _roots(self, left_out: Sequence[LeftOut]) -> tuple[Recipe, list[Crown], list[Bud]]:
        gather = partial(_measure_roots, self.recipe, left_out)
        (roots,) = self.map_reduce(gather, _add_roots, [_unchanged])
        if roots[:, 0].max() > MOST_ROWS:
            raise InputError(f"A tree is grown on at most {MOST_ROWS:,} rows. Hold more out, or use a sample.")
        # A power of two, which changes no digit, keeps products of masses within range.
        recipe = replace(self.recipe, scale=float(2.0 ** -np.frexp(roots[:, 3].max())[1]))
        target = empty_target(recipe.outcome)
        target = target._replace(prior_total=target.prior_total * recipe.scale)
        crowns, buds = [], []
        for tree, (rows, mass, total, _) in enumerate(roots.tolist()):
            criterion = recipe.growth.compiled(recipe.outcome, target, total / mass)
            crowns.append(Crown(left_out[tree], int(rows), int(recipe.columns[:, N_BINS].max())))
            buds.append(Bud(tree, 0, 0, int(rows), 0, total / mass, (-np.inf, np.inf), criterion))
        return recipe, crowns, buds

    def _split_level(self, recipe: Recipe, crowns: list[Crown], buds: list[Bud], leaves: list[Bud]) -> list[Bud]:
        """The children of those buds that can be split. The others join the `leaves`."""
        children = []
        for batch in _batches(buds, max(self.budget.histogram_bytes // histogram_bytes(recipe), 1)):
            gather = partial(sum_histograms, recipe, Finder(crowns, batch))
            (divisions,) = self.map_reduce(gather, add_histograms, [partial(divide, recipe, batch)])
            for bud, division in zip(batch, divisions, strict=True):
                if division is None:
                    leaves.append(bud)
                else:
                    children += crowns[bud.tree].split(bud, division)
        return children

    def _tally(self, recipe: Recipe, crowns: list[Crown], leaves: list[Bud]) -> None:
        if leaves:
            gather = partial(_tally_leaves, recipe, Finder(crowns, leaves))
            (sums,) = self.map_reduce(gather, partial(reduce, recipe.outcome.merge), [_unchanged])
            for bud, own in zip(leaves, sums, strict=True):
                crowns[bud.tree].leaves.append((np.array([bud.start]), own[None]))

    def _finish(
        self, recipe: Recipe, crowns: list[Crown], bundles: list[list[Bud]], report: Callable[[float], None]
    ) -> None:
        for number, batch in enumerate(_batches(bundles, self.budget.bundles)):
            report(number * self.budget.bundles / len(bundles))
            buds = [bud for bundle in batch for bud in bundle]
            gather = partial(deal_rows, Finder(crowns, buds), [len(bundle) for bundle in batch])
            grown = self.map_reduce(gather, concatenated, [partial(finish, recipe, bundle) for bundle in batch])
            for bud, (found, starts, sums) in zip(buds, (branch for own in grown for branch in own), strict=True):
                crowns[bud.tree].found.append(found)
                crowns[bud.tree].leaves.append((starts, sums))
        report(1)

    def _assemble(self, recipe: Recipe, crown: Crown) -> Tree:
        found, outcome = joined(crown.found), recipe.outcome
        rules = found[1]
        between = rules[:, HIGH] != ALL_PRESENT
        # Places in the flattened extremes: the greatest value below the cut, and the least above it.
        rules[between, LOW], rules[between, HIGH] = 2 * rules[between, LOW] + 1, 2 * rules[between, HIGH]
        unit = recipe.growth.gain_unit(outcome, recipe.classes) / recipe.scale
        parent, starts, arranged = arrange_splits(found, crown.n_rows, unit, self.schema, self._value_at)
        leaf_starts, leaf_sums = (np.concatenate(arrays) for arrays in zip(*crown.leaves, strict=True))
        sums = np.zeros((len(parent), leaf_sums.shape[1]))
        # A leaf is the last node to begin at its position.
        sums[np.searchsorted(starts, leaf_starts, side="right") - 1] = leaf_sums
        training = Statistics(outcome.roll_up(parent, sums))
        return make_tree(Structure(parent, self.schema, arranged), outcome, training, recipe.growth)

    def _value_at(self, _: int, places: Ints) -> Floats:
        return self.extremes.take(places)


def empty_target(outcome: Outcome) -> SplitTarget:
    """What growth splits on, without any rows."""
    return outcome.split_target(Response(np.empty(0), np.empty(0)))


def _measure_roots(recipe: Recipe, left_out: Sequence[LeftOut], part: Part) -> list[Floats]:
    """For each tree: its rows, their mass, their total and the greatest mass of one."""
    target, roots = recipe.outcome.split_target(response_of(part)), []
    for fold in left_out:
        seen = slice(None) if fold is None else part["folds"][:, fold[0]] != fold[1]
        masses = target.masses[seen]
        roots.append([len(masses), masses.sum(), (masses * target.values[seen]).sum(), masses.max(initial=0)])
    return [np.array(roots, np.float64)]


def _add_roots(parts: list[Floats]) -> Floats:
    return np.column_stack([np.sum(parts, axis=0)[:, :3], np.max(parts, axis=0)[:, 3]])


def _tally_leaves(recipe: Recipe, finder: Finder, part: Part) -> list[Floats]:
    response, sums = response_of(part), []
    for rows in finder.rows(part):
        sums.append(recipe.outcome.tally(np.zeros(len(rows), np.int32), 1, response.take(rows)))
    return [np.concatenate(sums)]
