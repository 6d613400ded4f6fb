"""Finishing small nodes: their rows are brought together, and the in-memory kernels grow the rest."""

import numpy as np

from secateur.growth.assemble import FALLBACK, MIDDLE, FoundSplits, joined
from secateur.growth.binned.nodes import GrowthContext, RowLocator, TreeNode
from secateur.growth.binned.parts import Part, response_of, rows_by_label, take
from secateur.growth.credibility import row_sizes, with_rows
from secateur.growth.exact.presort import Presorted
from secateur.growth.exact.splitting import leaf_of_each_row, new_rows, split_all
from secateur.growth.workers import Workers
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import N_BINS

GrownBranch = tuple[FoundSplits, Ints, Floats]  # its splits, and the first position and the sums of each of its leaves


def bundled(nodes: list[TreeNode], most_rows: int) -> list[list[TreeNode]]:
    """The nodes in bundles of at most so many rows, each a job for one worker. Large ones come first, tree by tree."""
    bundles: list[list[TreeNode]] = []
    room = 0
    for node in sorted(nodes, key=lambda node: (node.tree, -node.rows)):
        if node.rows > room:
            bundles.append([])
            room = most_rows
        bundles[-1].append(node)
        room -= node.rows
    return bundles


def gather_bundles(locator: RowLocator, sizes: list[int], part: Part) -> list[Part]:
    """A part's rows for each bundle. `sizes` says how many of the locator's nodes each has."""
    by_node = iter(locator.rows(part))
    dealt = []
    needed = {name: array for name, array in part.items() if name != "folds"}
    for size in sizes:
        rows = [next(by_node) for _ in range(size)]
        nodes = np.repeat(np.arange(size, dtype=np.min_scalar_type(size)), [len(own) for own in rows])
        dealt.append(take(needed, np.concatenate(rows)) | {"nodes": nodes})
    return dealt


def finish(context: GrowthContext, nodes: list[TreeNode], bundle: Part) -> list[GrownBranch]:
    """The branch that grows from each node of a bundle."""
    by_node = rows_by_label(bundle["nodes"], len(nodes))
    return [_grow(context, node, take(bundle, rows)) for node, rows in zip(nodes, by_node, strict=True)]


def _grow(context: GrowthContext, node: TreeNode, part: Part) -> GrownBranch:
    response = response_of(part)
    columns = context.columns
    codes = np.ascontiguousarray(part["codes"].T, np.uint16)
    # With each bin as its own example, a cut's neighbours are reported as bins.
    presorted = Presorted(columns, np.empty((0, 0), np.int32), codes, np.arange(columns[:, N_BINS].sum()))
    rows = new_rows(context.outcome.split_target(response), context.scale, np.arange(node.rows), presorted)
    criterion = node.criterion._replace(max_depth=node.criterion.max_depth - node.depth)
    credibility = with_rows(node.credibility, row_sizes(context.growth, context.outcome, response))
    pieces = split_all(rows, presorted, context.classes, criterion, credibility, Workers(), root_limits=node.limits)
    found = joined(pieces)
    starts = np.sort(np.append(0, found.splits[:, MIDDLE]))
    sums = context.outcome.tally(leaf_of_each_row(rows.leaf_start, starts), len(starts), response)
    found.splits[:, :FALLBACK] += node.start
    return found, starts + node.start, sums
