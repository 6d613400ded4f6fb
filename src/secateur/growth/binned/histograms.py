"""Splitting large nodes from the sums of their bins, which add up across parts."""

import math
from collections.abc import Sequence

import numpy as np

from secateur.growth.assemble import FoundSplits
from secateur.growth.binned.nodes import GrowthContext, RowLocator, SplitInfo, TreeNode
from secateur.growth.binned.parts import Part, response_of
from secateur.growth.credibility import row_sizes, with_space
from secateur.growth.exact.presort import new_search
from secateur.kernels import layout
from secateur.kernels.binned import BLOCK_ROWS, GREATEST, LEAST, SQUARED_ERROR, search_bins, sum_bins
from secateur.kernels.jit import Floats, Ints, interpreted
from secateur.kernels.scan import NODE_TALLY, predicted

# By node: its bins [layers, bins, classes, 4], and its facts as in kernels/binned.py. The first layer is the target's,
# and a second holds exposure and events if those are limited.
Histograms = tuple[Floats, Floats]


def _shape(context: GrowthContext) -> tuple[int, int, int, int]:
    return 1 + context.growth.limits_sizes, int(context.columns[:, layout.N_BINS].sum()), context.classes, 4


def histogram_bytes(context: GrowthContext) -> int:
    """The size of one node's bins."""
    return math.prod(_shape(context)) * 8


def sum_histograms(context: GrowthContext, locator: RowLocator, part: Part) -> list[Histograms]:
    """One part's histograms of the locator's nodes."""
    response = response_of(part)
    target = context.outcome.split_target(response)
    exposure, events = row_sizes(context.growth, context.outcome, response).T
    sizes = exposure.copy(), events / exposure  # as a mass and a value, whose excess over 0 is the events
    columns = context.columns
    bins = np.zeros((len(locator.nodes), *_shape(context)))
    facts = np.tile([0.0, np.inf, -np.inf], (len(locator.nodes), 1))
    records = np.empty((BLOCK_ROWS, layout.FIRST_CODE + len(columns)), np.uint16)
    space = records, np.empty(2 * BLOCK_ROWS), np.empty((0, 0))
    cells = target.masses * context.scale, target.values
    lanes = columns[:, layout.FIRST_BIN].copy()
    for node, rows, own, known in zip(locator.nodes, locator.rows(part), bins, facts, strict=True):
        sum_bins(part["codes"], rows, cells, node.mean, context.classes, lanes, space, own[0].reshape(-1), known)
        if context.growth.limits_sizes:
            for label in range(context.classes):
                of_class = rows[target.values[rows] == label] if context.classes > 1 else rows
                summed = np.zeros_like(own[1, :, label])
                sum_bins(part["codes"], of_class, sizes, 0.0, 1, lanes, space, summed.reshape(-1), np.zeros_like(known))
                own[1, :, label] = summed
    return [(bins, facts)]


def add_histograms(parts: Sequence[Histograms]) -> Histograms:
    """The histograms of several parts together."""
    bins, facts = parts[0][0].copy(), np.array([part[1] for part in parts])
    for more, _ in parts[1:]:
        bins += more
    squares, least, greatest = facts[..., SQUARED_ERROR], facts[..., LEAST], facts[..., GREATEST]
    return bins, np.column_stack([squares.sum(axis=0), least.min(axis=0), greatest.max(axis=0)])


def find_splits(context: GrowthContext, nodes: list[TreeNode], histograms: Histograms) -> list[SplitInfo | None]:
    """Each node's best split, or None where it is to stay a leaf."""
    search = new_search(context.columns, context.classes)
    split_infos = []
    no_rows = np.empty((0, 0), np.int32), np.empty((0, 0), np.uint16), np.empty(0)
    for node, (bins, *sizes), facts in zip(nodes, *histograms, strict=True):
        credibility = with_space(node.credibility, search)
        if credibility is not None and sizes:
            credibility.bins[: bins.size] = sizes[0].ravel()
        search.bins[: bins.size] = bins.ravel()
        totals = bins[: context.columns[0, layout.N_BINS]].sum(axis=0)
        tallies = None
        if context.classes > 1:
            tallies = np.zeros((4, context.classes))
            tallies[NODE_TALLY] = totals[:, layout.MASS]
        sums = totals[0, layout.MASS], node.mean, totals[0, layout.EXCESS], facts[SQUARED_ERROR]
        spread = facts[GREATEST] - facts[LEAST]
        column = search_bins(
            search, no_rows, node.rows, sums, spread, np.array(node.limits), tallies, node.criterion, credibility
        )
        split_infos.append(None if column < 0 else _split_info(search, column, node, bins))
    return split_infos


def _split_info(search: layout.Search, column: int, node: TreeNode, bins: Floats) -> SplitInfo:
    """The split that `search` has just found, in the form that the in-memory grower reports."""
    kind, first, size = search.columns[column, [layout.KIND, layout.FIRST_BIN, layout.N_BINS]]
    cut = search.cuts[column].copy()
    levels = search.level_codes[first : first + cut[layout.N_LEVELS]]
    if kind == layout.COUNTED:
        sides = (np.arange(size) > cut[layout.LOW]).astype(np.uint8)
    else:
        sides = np.zeros(size, np.uint8)
        sides[levels] = search.level_sides[first + levels]
    sides[-1] = cut[layout.MISSING_SIDE] == layout.RIGHT
    between_values = kind == layout.COUNTED and cut[layout.HIGH] != layout.ALL_PRESENT
    cut[[layout.LOW, layout.HIGH]] = first + cut[[layout.LOW, layout.HIGH]] if between_values else layout.ALL_PRESENT
    direction = int(search.columns[column, layout.DIRECTION]) * between_values
    left, right = _children(node, bins[first : first + size], sides, direction)
    found = FoundSplits(
        np.array([[left.start, right.start, right.start + right.rows, layout.UNDECIDED]], np.int64),
        np.array([[*cut, column, layout.PRIMARY, 0]], np.int64),
        np.array([[search.scores[column, 0], 0.0]]),
        levels << 2 | sides[levels],
    )
    return SplitInfo(column, found, sides, (left, right))


def _children(node: TreeNode, bins: Floats, sides: Ints, direction: int) -> tuple[TreeNode, TreeNode]:
    totals = np.array([bins[sides == side].sum(axis=(0, 1)) for side in (0, 1)])
    means = node.mean + totals[:, layout.EXCESS] / totals[:, layout.MASS]
    between = float(interpreted(predicted)(means, totals[:, layout.MASS], node.criterion).mean())  # type: ignore[arg-type, attr-defined]
    lower, upper = (node.limits[0], between), (between, node.limits[1])
    limits = (lower, upper)[:: int(direction)] if direction else (node.limits, node.limits)
    rows = totals[:, layout.COUNT].astype(np.int64).tolist()
    left, right = (
        node._replace(start=start, rows=rows[side], depth=node.depth + 1, mean=float(means[side]), limits=limits[side])
        for side, start in enumerate((node.start, node.start + rows[0]))
    )
    return left, right
