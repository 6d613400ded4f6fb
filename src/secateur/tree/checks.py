"""What must hold of a tree from outside before a kernel, which checks no bounds, may see it."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from secateur.data.schema import KINDS, LEVEL_KINDS, MAX_LEVELS, TIME_KINDS, Label, Schema
from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.kernels.layout import COMPETITOR, PRIMARY, RIGHT, UNDECIDED
from secateur.kernels.sums import DEVIANCE, FIRST_CLASS, MASS, MEAN, ROWS, WEIGHT
from secateur.tasks.means import MeanOutcome
from secateur.tree.rules import PER_RULE, Rules
from secateur.tree.scatter import UNITS, WORTH, scatter_width
from secateur.tree.tree import Tree

TIME_RANGE = (-6.21355968e16, 2.534023008e17)  # microseconds that Python's dates can hold
MAX_TYPED_LEAVES = 5_000_000  # those in summaries included
MAX_DENOMINATOR = 10**1000  # of all risks together; exact sums slow down as it grows


def require(holds: object, problem: str) -> None:
    """Raise an error that states the `problem` unless every element of `holds` is true."""
    if not np.all(holds):  # type: ignore[call-overload]
        raise InputError(problem)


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
        tree.names is None or (len(tree.names) == n and all(isinstance(x, str) for x in tree.names)),
        "its names do not fit",
    )
    widths = np.ones(n) if tree.widths is None else tree.widths
    require(widths.shape == (n,) and (widths >= 1).all() and widths[0] == 1, "its counts of leaves do not fit")
    require(tree.is_leaf | (widths == 1), "its counts of leaves do not fit")
    require(tree.widths is None or widths[tree.is_leaf].sum(dtype=float) <= MAX_TYPED_LEAVES, "it has too many leaves")
    below = np.bincount(parent[1:], np.where(tree.is_leaf, widths, 1)[1:], n)
    require(tree.is_leaf | (below >= 2), "a node has a single child")
    require(type(tree.min_rows) is int and 0 < tree.min_rows < 2**53, "its least size of leaf is impossible")
    _check_sums(tree)
    _check_scatter(tree, tree.scatter, tree.sums)
    _check_scatter(tree, tree.heldout_scatter, tree.heldout)
    if tree.rules is not None:
        require(tree.sums is not None and tree.widths is None and tree.risk.dtype == float, "it has splits but no sums")
        require(tree.is_leaf | (below == 2), "a node has more than two children")
        _check_schema(tree.schema)
        _check_rules(tree, tree.rules)
    if (tables := tree.lifetables) is not None:
        require([x.shape == (len(tables.leaf),) for x in vars(tables).values()], "its survival tables differ in length")
        require(np.array_equal(np.unique(tables.leaf), nodes[tree.is_leaf]), "its survival tables miss a leaf")
        require(np.diff(tables.leaf) >= 0, "its survival tables are out of order")
        sound = (tables.events >= 0) & (tables.events <= tables.leaving) & (tables.leaving > 0)
        require(sound & np.isfinite(tables.time + tables.leaving), "its survival tables hold impossible numbers")


def _check_sums(tree: Tree) -> None:
    outcome = tree.outcome
    require((outcome is None) == (tree.sums is None) and (outcome or tree.heldout is None), "it has sums but no task")
    if outcome is None or tree.sums is None:
        return
    means = isinstance(outcome, MeanOutcome)
    width = DEVIANCE + 1 if means else FIRST_CLASS + len(tree.classes)
    for sums in (tree.sums, tree.heldout):
        if sums is not None:
            require(sums.shape == (tree.n_nodes, width) and np.isfinite(sums).all(), "its sums do not fit its nodes")
            require((np.delete(sums, MEAN, axis=1) if means else sums) >= 0, "a count or a weight is negative")
            require((sums[:, ROWS] < 2**53).all() and (np.abs(sums) < 1e250).all(), "a count or a sum is too large")
    mass = tree.sums[:, MASS] if means else tree.sums[:, FIRST_CLASS:].sum(axis=1)
    require(tree.rules is None or ((mass > 0) & (tree.sums[:, WEIGHT] > 0)).all(), "a node has no weight")


def _check_scatter(tree: Tree, scatter: Floats | None, sums: Floats | None) -> None:
    if scatter is None:
        return
    if sums is None or scatter.shape != (tree.n_nodes, scatter_width(tree.require_sums()[0])):
        raise InputError("its variances do not fit its nodes")
    require((scatter >= 0) & (scatter < 1e300), "a variance is negative or not finite")
    counted = (scatter[:, UNITS] <= sums[:, ROWS] * 1.001) & ((scatter[:, WORTH] > 0) == (sums[:, WEIGHT] > 0))
    require(counted, "its counts of groups do not fit its rows")


def check_labels(labels: tuple[Label, ...]) -> None:
    """Refuse levels or classes that repeat, or that are not all text or all numbers."""
    text = [isinstance(label, str) for label in labels]
    plain = all(isinstance(label, Label) for label in labels) and (all(text) or not any(text))
    require(plain and len(set(labels)) == len(labels) <= MAX_LEVELS, "its labels repeat or are of mixed types")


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
    limits = {"role": COMPETITOR, "column": len(tree.schema) - 1, "flipped": 1, "missing_side": UNDECIDED, "digits": 17}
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
