"""Sharing the chance of a false claim among a tree's nodes, and testing its splits. docs/proofs.md has the proofs."""

from dataclasses import replace
from functools import partial

import numpy as np

from secateur.data.provenance import Design
from secateur.growth.settings import Growth
from secateur.inference import shares
from secateur.inference.split_tests import rank_sum_log_p
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import PRIMARY
from secateur.kernels.ranks import SEEN, WINS, count_wins, link_sides
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.claims import Claims
from secateur.measure.leaves import variance_or_worth
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath
from secateur.selection.guarantees import training_shares
from secateur.selection.losses import Routed
from secateur.selection.rows import DividedRows, HeldRows
from secateur.tasks.evidence import NONZERO, Splits, Witnesses

CONFIDENCE = 0.95  # of confirmations in a fit with no hold-out, which has no setting for it
OFF_PATH = 0.01  # of the leaves' budget, for nodes that are leaves only of subtrees off the path


def with_heldout_claims(path: PruningPath, held: HeldRows, confidence: float, fixed: int | None) -> PruningPath:
    """The path with the claims that held-out rows support, for any subtree or for one step `fixed` beforehand."""
    tree = path.maximal
    if tree.require_sums()[0].evidence is None:
        return _with_claims(path, None)
    leaf_shares, split_shares = _path_shares(path, fixed)
    design = held.design
    statistics = held.statistics
    counted = _is_counted(design, statistics)
    # That a side of a few rows stands out would tell what those rows are.
    enough = statistics.sums[:, WEIGHT if design.weight_kind == "frequency" else ROWS] >= tree.min_rows
    nodes = np.flatnonzero(split_shares > 0)
    nodes = nodes[enough[nodes + 1] & enough[tree.right[nodes]]]
    splits = Splits(nodes, nodes + 1, tree.right[nodes], np.log((1 - confidence) * split_shares[nodes]))
    with np.errstate(divide="ignore"):
        log_shares = np.log(leaf_shares)
    obstacle = None if fixed is None else "fixed"
    claims = Claims(True, log_shares, tree.is_leaf, None, float(confidence), counted, _worth(design), obstacle)
    rows = None if _is_mostly_zero(tree) else held.in_memory
    return _with_claims(path, _tested(tree, claims, statistics, splits, rows))


def with_training_claims(path: PruningPath, divided: DividedRows, growth: Growth) -> PruningPath:
    """The path with the claims that hold on the rows that grew it, by counting the nodes that could have been grown."""
    tree = path.maximal
    evidence = tree.require_sums()[0].evidence
    if evidence is None or tree.training is None:
        return path
    design = tree.provenance.design
    training = tree.training
    counted = not design.copies and _is_counted(design, training)
    # The root was not searched for. If no other node gets an interval, it needs no allowance.
    log_shares = np.full(tree.n_nodes, -np.inf)
    worth_is_known = counted or design.weight_cap is not None or training.variance is not None
    if training.spread is not None or (evidence.is_bounded and worth_is_known):
        log_shares[0] = 0.0
    claims = Claims(False, log_shares, np.zeros(tree.n_nodes, bool), None, CONFIDENCE, counted, _worth(design), None)
    if not counted:
        grouped = design.groups is not None or design.copies
        return _with_claims(path, replace(claims, obstacle="groups" if grouped else "weights"))

    log_boxes = _log_box_shares(tree, divided, growth)
    if not evidence.is_bounded:
        claims = replace(claims, obstacle="unbounded")
    elif growth.max_depth != 0:
        obstacle = "surrogates" if np.isinf(log_boxes).any() else None
        claims = replace(claims, log_shares=shares.log_box_leaf_shares(log_boxes, tree.depths), obstacle=obstacle)
    # Both children of a split have the same share.
    nodes = np.flatnonzero(~tree.is_leaf)
    nodes = nodes[np.isfinite(log_boxes[nodes + 1])]
    log_levels = np.log(1 - CONFIDENCE) + shares.log_box_split_shares(log_boxes[nodes + 1], tree.depths[nodes + 1])
    splits = Splits(nodes, nodes + 1, tree.right[nodes], log_levels)
    rows = None if training.spread is None else divided.in_memory(tree)
    return _with_claims(path, _tested(tree, claims, training, splits, rows))


def _with_claims(path: PruningPath, claims: Claims | None) -> PruningPath:
    return replace(path, maximal=replace(path.maximal, claims=claims))


def _is_counted(design: Design, statistics: Statistics) -> bool:
    """Whether each unit of these rows' weight is one independent observation."""
    if design.groups is not None or statistics.variance is not None or design.weight_kind == "importance":
        return False
    return design.weight_kind == "frequency" or np.array_equal(statistics.sums[:, ROWS], statistics.sums[:, WEIGHT])


def _worth(design: Design) -> float:
    return 1 / float(design.weight_cap or 1)


def _is_mostly_zero(tree: Tree) -> bool:
    """Whether most training targets are zero, so that ranks would say little."""
    training = tree.training
    if training is None or training.spread is None:
        return False
    column = WEIGHT if tree.provenance.design.weight_kind == "frequency" else ROWS
    return bool(training.spread[0, NONZERO] < training.sums[0, column] / 2)


def _path_shares(path: PruningPath, fixed: int | None) -> tuple[Floats, Floats]:
    """Each node's share as a leaf and as a split. The held-out rows have no part in either."""
    tree = path.maximal
    if fixed is None:
        by_subtree = training_shares(path)
    else:
        by_subtree = np.zeros(len(path))
        by_subtree[fixed] = 1
    as_leaf = shares.leaf_shares(tree.parent, path.first_step, path.n_leaves, by_subtree)
    off_path = as_leaf == 0
    if fixed is None and off_path.any():
        # By training rows, so that the large nodes, which a small pruning ends at, get the most.
        rows = tree.require_sums()[1][:, WEIGHT] * off_path
        as_leaf = (1 - OFF_PATH) * as_leaf + OFF_PATH * rows / rows.sum()
    return as_leaf, shares.split_shares(path.first_step, path.n_leaves, by_subtree)


def _log_box_shares(tree: Tree, divided: DividedRows, growth: Growth) -> Floats:
    """The log of each node's share among all of its depth that the predictors allow; minus infinity under surrogates.

    A column's cuts are counted in the whole table, which has at least as many as any node.
    """
    rules = tree.require_rules()
    primary = rules.role == PRIMARY
    used, place = np.unique(rules.column[primary], return_inverse=True)
    distinct, missing = divided.count_values(used.tolist())
    by_level = np.array([tree.schema[index].kind in ("category", "boolean") for index in used], bool)
    given = np.zeros(len(rules.node), bool) if tree.structure.given is None else tree.structure.given[rules.node]
    # A given threshold need not lie between bins, so it may part any two rows.
    anywhere = np.isin(used, rules.column[given & primary]) & ~by_level
    distinct = np.where(anywhere, tree.require_sums()[1][0, ROWS], distinct)
    by_column = shares.log_cut_counts(distinct, missing, by_level)
    if growth.missing == "surrogates":
        by_column[missing] = np.inf
    log_cuts = np.zeros(tree.n_nodes)
    log_cuts[rules.node[primary]] = by_column[place]
    log_cuts[rules.node[given & ~primary]] = np.inf  # surrogates that came with the rules
    return shares.log_box_shares(tree.parent, log_cuts, max(len(tree.schema), 1))


def _tested(tree: Tree, claims: Claims, statistics: Statistics, splits: Splits, rows: Routed | None) -> Claims:
    """The claims with the splits that these rows confirm."""
    outcome, training = tree.require_sums()
    assert outcome.evidence is not None
    # Rows with exposures, or times at risk, differ in law even where their rate is the same.
    rank_test = None if rows is None or rows.response.extent is not None else partial(_rank_log_p, tree, rows)
    variance = variance_or_worth(statistics, outcome.n_figures, claims.worth)
    seen = Witnesses(statistics.sums, variance, statistics.spread, claims.counted, not claims.held, rank_test)
    test, passed = outcome.evidence.confirm(training, seen, splits)
    confirmed: Flags = np.zeros(tree.n_nodes, bool)
    confirmed[splits.nodes[passed]] = True
    return replace(claims, test=test, confirmed=confirmed)


def _rank_log_p(tree: Tree, rows: Routed, high: Ints, low: Ints) -> Floats:
    """The rank test of each pair of siblings. Weights are frequencies."""
    sibling = np.full(tree.n_nodes, -1, np.int32)
    sibling[high] = low
    sibling[low] = high
    lowest, above = np.empty((2, tree.n_nodes), np.int32)
    link_sides(tree.parent, sibling, lowest, above)
    order = np.argsort(rows.response.values)
    tallies = np.zeros((tree.n_nodes, 4))
    values = rows.response.values[order]
    count_wins(values, rows.response.weights[order], lowest.take(rows.leaves[order]), above, sibling, tallies)
    size = tallies[high, SEEN]
    return rank_sum_log_p(tallies[high, WINS] + size * (size + 1) / 2, size, tallies[low, SEEN])
