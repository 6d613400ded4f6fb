"""What must hold of a tree from outside before a kernel, which checks no bounds, may see it."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from secateur.checks import is_number
from secateur.data.saved import check_labels, require
from secateur.data.schema import KINDS, LEVEL_KINDS, TIME_KINDS, Schema
from secateur.errors import InputError
from secateur.kernels.layout import COMPETITOR, PRIMARY, RIGHT, UNDECIDED
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.claims import OBSTACLES, Claims
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.base import Outcome
from secateur.tasks.evidence import CUBES, N_SPREAD, TESTS
from secateur.tasks.leaves import UNITS, VARIANCE, WORTH
from secateur.tree.rules import AS_GIVEN, PER_RULE, Rules

TIME_RANGE = (-6.21355968e16, 2.534023008e17)  # microseconds that Python's dates can hold
MAX_TYPED_LEAVES = 5_000_000  # those in summaries included
MAX_DENOMINATOR = 10**1000  # of all risks together; exact sums slow down as it grows


def is_unicode(text: str) -> bool:
    """Whether text can be printed and stored. An escape in JSON can spell half of a surrogate pair, which cannot."""
    return text.isascii() or not re.search(r"[\ud800-\udfff]", text)


def common_denominator(numbers: Iterable[Fraction]) -> int:
    """The least whole number that makes all of them whole."""
    common = 1
    for denominator in {number.denominator for number in numbers}:
        common = math.lcm(common, denominator)
        if common > MAX_DENOMINATOR:
            raise InputError("its fractions have a common denominator beyond the limit of 1e1000")
    return common


def check_tree(tree: Tree) -> None:
    """Refuse a tree whose parts do not fit together. The message states the problem, and the caller adds a remedy."""
    parent, n = tree.parent, tree.n_nodes
    nodes = np.arange(n)
    require(n > 0 and parent.dtype == np.int32 and parent.shape == (n,) and parent[0] == -1, "it has no root")
    require((parent[1:] >= 0) & (parent[1:] < nodes[1:]), "its nodes form a cycle or lack a parent")
    keys = np.sort(tree.depths * n + nodes)
    latest_above = keys[np.searchsorted(keys, (tree.depths[1:] - 1) * n + nodes[1:]) - 1] % n
    in_step = (np.diff(tree.depths) <= 1).all()
    require(in_step and (latest_above == parent[1:]).all(), "its nodes are not in preorder")
    require(tree.risk.shape == (n,), "it does not have one risk a node")
    require((tree.risk >= 0) & (tree.risk < 1e300), "a risk is negative or not finite")
    if tree.risk.dtype == object:
        common_denominator(tree.risk)
    require(
        tree.structure.names is None
        or (len(tree.structure.names) == n and all(isinstance(x, str) for x in tree.structure.names)),
        "its names do not fit",
    )
    given, stopped = tree.structure.given, tree.structure.stopped
    if given is not None:
        require(not given[tree.is_leaf].any() and given[parent[1:]][given[1:]].all(), "its given splits do not fit")
    require(stopped is None or tree.is_leaf[stopped].all(), "it has a split where growth was stopped")
    require(isinstance(tree.structure.risk_name, str | None), "the name of its risk is not text")
    widths = np.ones(n) if tree.structure.widths is None else tree.structure.widths
    require(widths.shape == (n,) and (widths >= 1).all() and widths[0] == 1, "its counts of leaves do not fit")
    require(tree.is_leaf | (widths == 1), "its counts of leaves do not fit")
    require(
        tree.structure.widths is None or widths[tree.is_leaf].sum(dtype=float) <= MAX_TYPED_LEAVES,
        "it has too many leaves",
    )
    below = np.bincount(parent[1:], np.where(tree.is_leaf, widths, 1)[1:], n)
    require(tree.is_leaf | (below >= 2), "a node has a single child")
    require(type(tree.min_rows) is int and 0 < tree.min_rows < 2**53, "its least size of leaf is impossible")
    measured = list(filter(None, (tree.training, tree.heldout)))
    require((tree.outcome is None) == (tree.training is None) == (not measured), "it has sums but no task")
    for statistics in measured:
        _check_statistics(tree, tree.require_sums()[0], statistics)
    if tree.rules is not None:
        require(
            tree.sums is not None and tree.structure.widths is None and tree.risk.dtype == float,
            "it has splits but no sums",
        )
        outcome, sums = tree.require_sums()
        require((outcome.masses(sums) > 0) & (sums[:, WEIGHT] > 0), "a node has no weight")
        require(tree.is_leaf | (below == 2), "a node has more than two children")
        _check_schema(tree.schema)
        _check_schema(tree.responses)
        _check_rules(tree, tree.rules)
    if tree.claims is not None:
        _check_claims(tree, tree.claims)


def _check_claims(tree: Tree, claims: Claims) -> None:
    require([type(flag) is bool for flag in (claims.held, claims.counted)], "its claims are of no known kind")
    require(claims.test in (None, *TESTS) and claims.obstacle in (None, *OBSTACLES), "its claims are of no known kind")
    require(tree.rules is not None and claims.held == (tree.heldout is not None), "its claims rest on no rows")
    require(claims.log_shares.shape == (tree.n_nodes,), "its shares do not fit its nodes")
    require(np.exp(claims.log_shares).sum() <= 1 + 1e-6, "its shares add up to more than one")
    require(not claims.confirmed[tree.is_leaf].any(), "a leaf is said to be a confirmed split")
    require(claims.test is not None or not claims.confirmed.any(), "a split is confirmed by no test")
    require(is_number(claims.confidence) and 0 < claims.confidence < 1, "its confidence is impossible")
    require(is_number(claims.worth) and claims.worth > 0, "the worth of its rows is impossible")


def _check_statistics(tree: Tree, outcome: Outcome, statistics: Statistics) -> None:
    sums = statistics.sums
    require(sums.shape == (tree.n_nodes, outcome.n_sums) and np.isfinite(sums).all(), "its sums do not fit its nodes")
    require((sums[:, ROWS] < 2**53).all() and (np.abs(sums) < 1e250).all(), "a count or a sum is too large")
    outcome.check_sums(sums)
    if (variance := statistics.variance) is not None:
        require(variance.shape == (tree.n_nodes, VARIANCE + outcome.n_figures), "its variances do not fit its nodes")
        require((variance >= 0) & (variance < 1e300), "a variance is negative or not finite")
        counted = (variance[:, UNITS] <= sums[:, ROWS] * 1.001) & ((variance[:, WORTH] > 0) == (sums[:, WEIGHT] > 0))
        require(counted, "its counts of groups do not fit its rows")
    if (spread := statistics.spread) is not None:
        require(
            spread.shape == (tree.n_nodes, N_SPREAD) and np.isfinite(spread).all(), "its spreads do not fit its nodes"
        )
        require(np.delete(spread, CUBES, axis=1) >= 0, "a spread is negative")
        require(~spread[sums[:, WEIGHT] == 0].any(), "a node has a spread but no rows")
    if statistics.lifetables is not None:
        statistics.lifetables.check(np.flatnonzero(tree.is_leaf))


def _check_schema(schema: Schema) -> None:
    require(all(isinstance(column.name, str) for column in schema), "a column has no name")
    require(len({column.name for column in schema}) == len(schema), "two columns share a name")
    for column in schema:
        known = column.kind in KINDS and (column.kind in LEVEL_KINDS or not column.levels)
        require(known and isinstance(column.utc, bool), f"column {column.name!r} is of no known kind")
        check_labels(column.levels)


def _check_rules(tree: Tree, rules: Rules) -> None:
    count = len(rules.node)
    require([getattr(rules, name).shape == (count,) for name in PER_RULE], "its rules differ in length")
    require(rules.fallback.shape == (tree.n_nodes,) and rules.levels.ndim == 1, "its default sides do not fit")
    first = np.append(True, np.diff(rules.node) != 0)[:count]
    require(np.array_equal(rules.node[first], np.flatnonzero(~tree.is_leaf)), "its rules do not match its inner nodes")
    require(first == (rules.role == PRIMARY), "a node has no primary rule, or two")
    limits = {
        "role": COMPETITOR,
        "column": len(tree.schema) - 1,
        "flipped": 1,
        "missing_side": UNDECIDED,
        "digits": AS_GIVEN,
    }
    for name, most in (limits | {"fallback": RIGHT}).items():
        require((getattr(rules, name) >= 0) & (getattr(rules, name) <= most), f"a rule's {name} is out of range")
    require(np.isfinite(rules.score) & np.isfinite(rules.adjusted), "a rule's score is not finite")
    kinds = np.array([column.kind for column in tree.schema], str)[rules.column]
    by_level = np.isin(kinds, ("category", "boolean"))
    require(np.isnan(rules.threshold) == by_level, "a rule does not suit the kind of its column")
    require(~by_level | (rules.flipped == 0), "a rule on levels is flipped")
    moments = rules.threshold[np.isin(kinds, TIME_KINDS) & (rules.threshold != -np.inf)]
    require((moments > TIME_RANGE[0]) & (moments < TIME_RANGE[1]), "a date is out of range")
    starts = rules.first_level
    require(
        starts.shape == (count + 1,) and starts[0] == 0 and starts[-1] == len(rules.levels), "its levels do not fit"
    )
    require((starts >= 0) & (starts <= len(rules.levels)) & (np.diff(starts, prepend=0) >= 0), "its levels do not fit")
    owner, codes = np.repeat(np.arange(count), np.diff(starts)), rules.levels >> 1
    sizes = np.array([len(column.levels) for column in tree.schema], int)[rules.column]
    require(by_level[owner] & (codes >= 0) & (codes < sizes[owner]), "a rule names a level that its column lacks")
    require((np.diff(codes) > 0) | (np.diff(owner) > 0), "a rule's levels are out of order")
