"""Random trees of every task, and rows that sit on each of their edges."""

import datetime
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import secateur as sc
from secateur.data.table import Table
from secateur.kernels.layout import UNDECIDED
from secateur.measure.checks import check_tree
from secateur.measure.statistics import Statistics
from secateur.tree.rules import Rules
from secateur.tree.structure import Structure

AWKWARD = ["it's", 'say "hi"', "</script>", "$1 ${x}", "back\\slash\\", "=1+1", "東京", "a", "a ", "%s ?", "two\nlines"]
TEXT = "la\"b`e]l's $ \\ 名"
TASKS = {
    "two classes": sc.Classification("two"),
    "many classes": sc.Classification("many"),
    "regression": sc.Regression("amount"),
    "poisson": sc.Poisson("count", "years"),
    "tweedie": sc.Tweedie("amount", 1.5, "years"),
    "survival": sc.Survival("amount", "two"),
}
CASES = [(task, missing) for task in TASKS for missing in ("learn", "surrogates")]


def grow(data, task, features=None, *, max_depth=30, missing="learn", **options):
    growth = sc.Growth(2, 1, max_depth, missing=missing)
    return sc.fit(data, task, features, growth=growth, select=None, n_jobs=1, **options).path.maximal


def quietly(method, frame):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sc.SecateurWarning)
        return method(frame)


def predictors(random, n):
    """Columns of every kind, related so that they make surrogates, each with missing values."""
    common = random.normal(size=n)

    def ranks(size):
        return (np.argsort(np.argsort(common + random.normal(size=n))) * size // n).astype(int)

    start = pd.Timestamp("1969-12-01")
    frame = pd.DataFrame(
        {
            "x": common + random.normal(size=n),
            "wide": np.sign(common) * 10.0 ** random.uniform(-300, 300, n),
            "cents": ranks(2000) / 1000,
            "whole": pd.array(ranks(20) + 20240100, "Int64"),
            "edge": np.array([-np.inf, -1.0, 0.0, 5e-324, 1e308, np.inf])[ranks(6)],
            TEXT: pd.Series(np.array(AWKWARD, object)[ranks(len(AWKWARD))], dtype=object),
            "grade": pd.Categorical.from_codes(ranks(4), ["low", "mid", "high", "top"], ordered=True),
            "code": np.array([-1, 0, 0.1, 7, 1e20])[ranks(5)],
            "flag": pd.array(ranks(2) > 0, "boolean"),
            "day": start + pd.to_timedelta(ranks(90), "D"),
            "moment": start + pd.to_timedelta(ranks(40) * 250_001, "us"),
            "instant": start.tz_localize("UTC") + pd.to_timedelta(ranks(60) * 500_000, "us"),
            "clock": [datetime.time(9, rank // 2, 30 * (rank % 2)) for rank in ranks(50)],
        }
    )
    for name in frame:
        frame.loc[random.random(n) < 0.08, name] = None
    return frame


@cache
def random_case(task, missing):
    """A deep tree, and rows that probe it. Half of the trees have sides that only an imported tree would have."""
    seed, n = CASES.index((task, missing)), 130 if missing == "learn" else 70
    random = np.random.default_rng(seed)
    frame = predictors(random, n)
    features = list(frame)
    frame = frame.assign(
        two=random.random(n) < 0.5,
        many=random.choice(AWKWARD[:7], n),
        amount=np.exp(random.normal(size=n) * 12),
        count=random.poisson(2, n),
        years=random.uniform(0.1, 1, n),
    )
    if missing == "learn":
        # Outliers are split off one by one, which gives every task a shape that reaches the limit of depth.
        outliers = frame.assign(y=np.exp(random.normal(size=n) * 30))
        tree = grow(outliers, sc.Regression("y"), features, categorical=["code"])
        response = TASKS[task].read(Table(frame), np.ones(n), None)
        outcome = TASKS[task].outcome(response)
        tree = replace(
            tree, outcome=outcome, training=Statistics(outcome.node_sums(tree.parent, tree.apply(frame), response))
        )
    else:
        tree = grow(frame, TASKS[task], features, missing=missing, categorical=["code"])
    if seed % 4 > 1:
        rules = tree.rules
        changed = random.random(len(rules.node)) < 0.15
        sides = np.where(changed, random.integers(0, UNDECIDED + 1, len(changed)), rules.missing_side)
        flipped = rules.flipped ^ ((random.random(len(changed)) < 0.05) & ~np.isnan(rules.threshold))
        fallback = random.integers(0, 2, tree.n_nodes)
        rules = replace(rules, missing_side=sides, flipped=flipped, fallback=fallback)
        tree = replace(tree, structure=replace(tree.structure, rules=rules))
    check_tree(tree)
    return tree, probes(tree, frame[features], random)


def edge_values(column, threshold):
    """Values of a column at and beside a threshold, or else labels that the tree never saw."""
    if column.levels:
        unseen = {TEXT: ["A", "its", "new"], "grade": ["lowest"], "code": [3.0, -0.0], "flag": []}
        return [*unseen[column.name], *column.levels[:2]]
    if column.kind == "number":
        if column.name == "whole":
            return [int(threshold), int(threshold) + 1] if np.isfinite(threshold) else []
        return [np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf)]
    if not np.isfinite(threshold):
        return []
    step = 86_400_000_000 if column.kind == "date" else 1
    moments = [column.moment(threshold + shift) for shift in (-step, 0, step)]
    return moments if column.kind == "time" else list(map(pd.Timestamp, moments))


def probes(tree, frame, random):
    """The rows, and for each rule a row of its node with every edge value, and with earlier questions unanswered."""
    leaves, rows = tree.apply(frame), frame.astype(object).where(frame.notna(), None).to_dict("records")
    order, rules = np.argsort(leaves), tree.rules
    for node in np.flatnonzero(~tree.is_leaf):
        row = rows[order[min(np.searchsorted(leaves[order], node), len(order) - 1)]]
        for rule in rules.of_node(node):
            column = tree.schema[rules.column[rule]]
            rows += [row | {column.name: value} for value in edge_values(column, rules.threshold[rule])]
            rows.append(row := row | {column.name: None})
    rows += [{name: None if random.random() < 0.7 else value for name, value in row.items()} for row in rows[:100]]
    types = frame.dtypes.to_dict() | {"grade": object}
    return pd.DataFrame({name: pd.Series([row[name] for row in rows], dtype=types[name]) for name in frame})


def chain(depth, leftward=True, columns=1):
    """A regression tree in which every split has a leaf on one side, and rows that reach each leaf."""
    names = [f"x{place}" for place in range(columns)]
    small = grow({**dict.fromkeys(names, (0.0, 1.0)), "y": [0.0, 1.0]}, sc.Regression("y"))
    steps = np.arange(depth)
    if leftward:
        inner, parent, threshold = steps, np.concatenate([[-1], steps, steps[::-1]]), depth - steps - 0.5
    else:
        inner, parent, threshold = 2 * steps, np.append(-1, np.repeat(2 * steps, 2)), steps + 0.5
    zeros, ones, n_nodes = np.zeros(depth), np.ones(depth), 2 * depth + 1
    rules = Rules(
        *(inner, zeros, steps % columns, threshold, zeros, zeros, 17 * ones, ones, zeros),
        *(np.zeros(depth + 1), [], np.zeros(n_nodes)),
    )
    sums = np.column_stack([np.ones((n_nodes, 3)), np.arange(n_nodes) / 7, np.zeros(n_nodes)])
    structure = Structure(parent.astype(np.int32), small.schema, rules)
    tree = replace(small, structure=structure, risk=np.zeros(n_nodes), training=Statistics(sums), claims=None)
    check_tree(tree)
    return tree, pd.DataFrame(dict.fromkeys(names, np.append(np.arange(depth + 1.0), np.nan)))


def with_surrogates(leaves):
    """A bushy tree of exactly so many leaves whose splits have surrogates, and its rows."""
    random = np.random.default_rng(0)
    values = random.normal(size=(4000, 1)) + 0.3 * random.normal(size=(4000, 8))
    frame = pd.DataFrame(values).add_prefix("x").mask(random.random(values.shape) < 0.15)
    tree = grow(frame.assign(y=values.sum(axis=1)), sc.Regression("y"), max_depth=10, missing="surrogates")
    inner = np.flatnonzero(~tree.is_leaf)
    kept = inner[np.argsort(tree.depths[inner], kind="stable")[: leaves - 1]]
    return tree.pruned(np.isin(np.arange(tree.n_nodes), kept)), frame


def long_order(levels, missing="learn", depth=30):
    """A tree on an ordered column of many levels and a number, and its rows, some with an unseen or missing level."""
    random = np.random.default_rng(levels)
    names = [f"step {number}" for number in random.permutation(levels)]
    ranks = np.arange(levels)
    order = pd.Categorical.from_codes(np.where(ranks % 17 == 3, -1, ranks), names, ordered=True)
    frame = pd.DataFrame({"order": order, "x": ranks + random.normal(size=levels) * levels / 5})
    tree = grow(frame.assign(y=ranks * 1.0), sc.Regression("y"), ["order", "x"], max_depth=depth, missing=missing)
    return tree, frame.assign(order=frame["order"].astype(object).mask(ranks % 19 == 5, "unseen"))
