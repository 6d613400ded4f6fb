"""Growth on binned rows that lie in separate parts: level by level while nodes are large, then branch by branch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from secateur.data.schema import Schema
from secateur.errors import InputError, either
from secateur.growth.assemble import arrange_splits, joined, make_tree
from secateur.growth.binned.branches import bundled, finish, gather_bundles
from secateur.growth.binned.histograms import add_histograms, find_splits, histogram_bytes, sum_histograms
from secateur.growth.binned.nodes import GrowthContext, LeftOut, PartialTree, RowLocator, TreeNode
from secateur.growth.binned.parts import MapReduce, Part, concatenated, response_of
from secateur.growth.credibility import make_credibility, row_sizes
from secateur.growth.criterion import gain_unit, make_criterion, mass_scale
from secateur.growth.cuts import given_edges
from secateur.growth.settings import Growth
from secateur.growth.start import given_leaves, leaf_totals, without_empty_branches
from secateur.growth.workers import Progress
from secateur.kernels.jit import Floats
from secateur.kernels.layout import ALL_PRESENT, HIGH, LOW, N_BINS
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.base import Outcome, Response, SplitTarget
from secateur.tree.grafting import grafted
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
    in_memory = either("use sc.fit", "fit without --out-of-core and --scheduler")
    if growth.missing == "surrogates":
        asked = either('missing="surrogates"', "--surrogates")
        raise InputError(f"{asked} is not supported on partitioned rows. Leave it out, or {in_memory}.")
    if growth.guide is not None:
        asked = either("guide", "--guide")
        raise InputError(f"{asked} is not supported on partitioned rows. Leave it out, or {in_memory}.")
    if growth.competitors:
        asked = either("competitors", "--competitors")
        raise InputError(f"{asked} are not supported on partitioned rows. Leave them out, or {in_memory}.")


def _batches(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _unchanged(value: Item) -> Item:
    return value


class BinnedGrower:
    """Grows trees on the parts behind `map_reduce`, whose "codes" follow `context.columns`.

    `extremes` holds the least and greatest value in each bin. A threshold lies midway between the facing extremes of
    the two bins that hold rows of the node, so where each bin has one value the tree is the exact one.
    """

    def __init__(
        self, map_reduce: MapReduce, context: GrowthContext, schema: Schema, extremes: Floats, budget: Budget
    ) -> None:
        refuse_unsupported(context.growth)
        self.map_reduce, self.context, self.schema = map_reduce, context, schema
        self.extremes, self.budget = extremes, budget

    def grow(self, left_out: Sequence[LeftOut], progress: Progress) -> list[Tree]:
        """A maximal tree for each fold that is `left_out` (None for no fold), all grown in the same rounds."""
        trees, nodes = self._roots(left_out)
        if self.context.start is not None:
            trees, nodes = self._below_start(self.context.start, left_out, nodes)
        total = sum(node.rows for node in nodes)
        small = self.budget.branch_rows
        leaves: list[TreeNode] = []
        branches: list[TreeNode] = []
        while nodes:
            large: list[TreeNode] = []
            for node in nodes:
                barred = node.rows < node.criterion.min_split or node.depth >= node.criterion.max_depth
                (leaves if barred else branches if node.rows <= small else large).append(node)
            # A node is as far along as its rows have fallen, on a logarithmic scale, toward those of a branch.
            left = sum(node.rows * np.log((node.rows + 1) / (small + 1)) for node in large)
            progress("Growing", 1 - left / (total * np.log((total + 1) / (small + 1))) if large else 1)
            nodes = self._split_level(trees, large, leaves)
        self._tally(trees, leaves)
        self._finish(trees, bundled(branches, small), partial(progress, "Finishing branches"))
        return [self._assemble([tree for tree in trees if tree.left_out == fold]) for fold in left_out]

    def _roots(self, left_out: Sequence[LeftOut]) -> tuple[list[PartialTree], list[TreeNode]]:
        gather = partial(_measure_roots, self.context, [None, *left_out])
        (measured,) = self.map_reduce(gather, _add_roots, [_unchanged])
        whole = measured[0]
        roots = measured[1:]
        if roots[:, 0].max() > MOST_ROWS:
            raise InputError(f"A tree is grown on at most {MOST_ROWS:,} rows. Hold more out, or use a sample.")
        self.context = replace(self.context, scale=mass_scale(roots[:, -1].max()))
        target = empty_target(self.context.outcome)
        trees, nodes = [], []
        growth = self.context.growth
        for tree, (rows, mass, total, *sizes, _) in enumerate(roots.tolist()):
            criterion = make_criterion(growth, target, int(rows), total / mass, self.context.scale)
            credibility = make_credibility(
                growth, self.context.outcome, self.context.scale, np.array(sizes), whole[3:5]
            )
            trees.append(PartialTree(left_out[tree], int(rows), int(self.context.columns[:, N_BINS].max())))
            nodes.append(TreeNode(tree, 0, 0, int(rows), 0, total / mass, (-np.inf, np.inf), criterion, credibility))
        return trees, nodes

    def _below_start(
        self, start: Structure, left_out: Sequence[LeftOut], roots: list[TreeNode]
    ) -> tuple[list[PartialTree], list[TreeNode]]:
        """In place of each root, a branch to be grown below each leaf of the given splits."""
        gather = partial(_measure_given_leaves, self.context, start, left_out)
        (measured,) = self.map_reduce(gather, partial(np.sum, axis=0), [_unchanged])
        target = empty_target(self.context.outcome)
        widest = int(self.context.columns[:, N_BINS].max())
        trees: list[PartialTree] = []
        nodes = []
        for fold, root, totals in zip(left_out, roots, measured, strict=True):
            for leaf in given_leaves(start, totals, root.criterion, self.context.growth, target, fold is None):
                own = root._replace(rows=leaf.rows, mean=leaf.mean, limits=leaf.limits, criterion=leaf.criterion)
                nodes.append(own._replace(tree=len(trees)))
                trees.append(PartialTree(fold, leaf.rows, widest, leaf.node))
        return trees, nodes

    def _split_level(self, trees: list[PartialTree], nodes: list[TreeNode], leaves: list[TreeNode]) -> list[TreeNode]:
        """The children of those nodes that can be split. The others join the `leaves`."""
        children = []
        for batch in _batches(nodes, max(self.budget.histogram_bytes // histogram_bytes(self.context), 1)):
            gather = partial(sum_histograms, self.context, RowLocator(trees, batch))
            (split_infos,) = self.map_reduce(gather, add_histograms, [partial(find_splits, self.context, batch)])
            for node, split_info in zip(batch, split_infos, strict=True):
                if split_info is None:
                    leaves.append(node)
                else:
                    children += trees[node.tree].split(node, split_info)
        return children

    def _tally(self, trees: list[PartialTree], leaves: list[TreeNode]) -> None:
        if leaves:
            gather = partial(_tally_leaves, self.context, RowLocator(trees, leaves))
            (sums,) = self.map_reduce(gather, partial(reduce, self.context.outcome.merge), [_unchanged])
            for node, own in zip(leaves, sums, strict=True):
                trees[node.tree].leaves.append((np.array([node.start]), own[None]))

    def _finish(
        self,
        trees: list[PartialTree],
        bundles: list[list[TreeNode]],
        report: Callable[[float], None],
    ) -> None:
        for number, batch in enumerate(_batches(bundles, self.budget.bundles)):
            report(number * self.budget.bundles / len(bundles))
            nodes = [node for bundle in batch for node in bundle]
            gather = partial(gather_bundles, RowLocator(trees, nodes), [len(bundle) for bundle in batch])
            grown = self.map_reduce(gather, concatenated, [partial(finish, self.context, bundle) for bundle in batch])
            for node, (found, starts, sums) in zip(nodes, (branch for own in grown for branch in own), strict=True):
                trees[node.tree].found.append(found)
                trees[node.tree].leaves.append((starts, sums))
        report(1)

    def _assemble(self, branches: list[PartialTree]) -> Tree:
        """One tree, from its only branch or from those below the given splits."""
        context = self.context
        arranged = {branch.below or 0: self._arrange(branch) for branch in branches}
        structure, sums = next(iter(arranged.values()))
        if context.start is not None:
            structure, number = grafted(context.start, {leaf: own for leaf, (own, _) in arranged.items()})
            sums = np.zeros((structure.n_nodes, sums.shape[1]))
            for leaf, (_, own_sums) in arranged.items():
                sums[number[leaf] : number[leaf] + len(own_sums)] = own_sums
        training = Statistics(context.outcome.roll_up(structure.parent, sums))
        structure, training = without_empty_branches(structure, training)
        return make_tree(structure, context.outcome, training, context.growth)

    def _arrange(self, tree: PartialTree) -> tuple[Structure, Floats]:
        """A branch's structure, and the sums of its leaves by node."""
        found = joined(tree.found)
        rules = found.rules
        between = rules[:, HIGH] != ALL_PRESENT
        # Places in the flattened extremes: the greatest value below the cut, and the least above it.
        rules[between, LOW], rules[between, HIGH] = 2 * rules[between, LOW] + 1, 2 * rules[between, HIGH]
        unit = gain_unit(self.context.growth, empty_target(self.context.outcome)) / self.context.scale
        edges = given_edges(self.context.growth, self.schema)
        structure, starts = arrange_splits(
            found, tree.n_rows, unit, self.schema, lambda _, at: self.extremes.take(at), edges
        )
        leaf_starts, leaf_sums = (np.concatenate(arrays) for arrays in zip(*tree.leaves, strict=True))
        sums = np.zeros((len(starts), leaf_sums.shape[1]))
        # A leaf is the last node to begin at its position.
        sums[np.searchsorted(starts, leaf_starts, side="right") - 1] = leaf_sums
        return structure, sums


def empty_target(outcome: Outcome) -> SplitTarget:
    """What growth splits on, without any rows."""
    return outcome.split_target(Response(np.empty(0), np.empty(0)))


def _measure_roots(context: GrowthContext, left_out: Sequence[LeftOut], part: Part) -> list[Floats]:
    """For each tree: its rows, their mass, their total, their exposure and events, and the greatest mass of one."""
    response = response_of(part)
    target = context.outcome.split_target(response)
    sizes = row_sizes(context.growth, context.outcome, response)
    roots = []
    for fold in left_out:
        seen = slice(None) if fold is None else part["folds"][:, fold[0]] != fold[1]
        masses = target.masses[seen]
        totals = sizes[seen].sum(axis=0) if context.growth.limits_sizes else (0, 0)
        roots.append([len(masses), masses.sum(), (masses * target.values[seen]).sum(), *totals, masses.max(initial=0)])
    return [np.array(roots, np.float64)]


def _measure_given_leaves(
    context: GrowthContext, start: Structure, left_out: Sequence[LeftOut], part: Part
) -> list[Floats]:
    """For each tree, the `leaf_totals` of the given splits."""
    target = context.outcome.split_target(response_of(part))
    totals = []
    for fold in left_out:
        seen = slice(None) if fold is None else part["folds"][:, fold[0]] != fold[1]
        totals.append(leaf_totals(start, part["given"][seen], target.masses[seen] * context.scale, target.values[seen]))
    return [np.array(totals)]


def _add_roots(parts: list[Floats]) -> Floats:
    return np.column_stack([np.sum(parts, axis=0)[:, :-1], np.max(parts, axis=0)[:, -1]])


def _tally_leaves(context: GrowthContext, locator: RowLocator, part: Part) -> list[Floats]:
    response = response_of(part)
    sums = [context.outcome.tally(np.zeros(len(rows), np.int32), 1, response.take(rows)) for rows in locator.rows(part)]
    return [np.concatenate(sums)]
