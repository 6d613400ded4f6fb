"""Seeded random problems for every task."""

import numpy as np
import pandas as pd

import secateur as sc

KINDS = (
    "binary",
    "entropy",
    "classes",
    "class entropy",
    "costs",
    "regression",
    "poisson",
    "gamma",
    "tweedie",
    "survival",
)
FEATURES = ["smooth", "coarse", "few", "colour", "grade", "flag"]


def predictors(random, rows, missing=0.0):
    frame = pd.DataFrame(
        {
            "smooth": random.normal(size=rows),
            "coarse": random.integers(0, rows // 2, rows).astype(float),
            "few": random.integers(0, 4, rows).astype(float),
            "colour": random.choice(list("abcde"), rows),
            "grade": pd.Categorical(random.choice(["low", "mid", "high"], rows), ["low", "mid", "high"], ordered=True),
            "flag": pd.array(random.random(rows) < 0.4, "boolean"),
        }
    )
    signal = (
        frame.smooth + frame.colour.isin(["b", "d"]) + 0.4 * frame.few - frame.coarse / rows + frame.flag.astype(float)
    )
    return frame.mask(random.random(frame.shape) < missing), (signal - signal.mean()).to_numpy()


def problem(kind, seed, rows=120, missing=0.0):
    """A frame with target y, weights w and exposure or time e; its task; and the criterion to grow with."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    frame, signal = predictors(random, rows, missing)
    noisy, rate = signal + random.normal(size=rows), np.exp(signal / 2)
    frame["w"], frame["e"] = random.uniform(0.2, 3, rows), random.uniform(0.2, 2, rows)
    frame["y"], task = {
        "binary": (noisy > 0, sc.Classification("y")),
        "entropy": (noisy > 0.5, sc.Classification("y")),
        "classes": (np.digitize(noisy, [-1, 0, 1]), sc.Classification("y")),
        "class entropy": (np.digitize(noisy, [-0.5, 0.5]), sc.Classification("y")),
        "costs": (
            np.array(["a", "b", "c"])[np.digitize(noisy, [-0.5, 0.7])],
            sc.Classification("y", costs={("a", "b"): 3, ("c", "a"): 2.5}, priors={"a": 0.2, "b": 0.5, "c": 0.3}),
        ),
        "regression": (noisy, sc.Regression("y")),
        "poisson": (random.poisson(rate * frame.e), sc.Poisson("y", exposure="e")),
        "gamma": (random.gamma(1, rate), sc.Tweedie("y")),
        "tweedie": (random.gamma(random.poisson(rate * frame.e), 2.0), sc.Tweedie("y", 1.5, exposure="e")),
        "survival": ((random.random(rows) < 0.7).astype(int), sc.Survival("e", "y")),
    }[kind]
    if kind == "survival":
        frame["e"] = random.exponential(1 / rate).round(2) + 0.01
    return frame, task, "entropy" if "entropy" in kind else None


def grow(frame, task, **options):
    """The maximal tree, with leaves of one row allowed unless `growth` says otherwise."""
    options.setdefault("growth", sc.Growth(2, 1))
    return sc.fit(frame, task, select=None, **options).path.maximal


def rows_below(tree, frame):
    """For each node, which rows pass through it."""
    reaches = np.zeros((tree.n_nodes, len(frame)), bool)
    reaches[tree.apply(frame), np.arange(len(frame))] = True
    for node in range(tree.n_nodes - 1, 0, -1):
        reaches[tree.parent[node]] |= reaches[node]
    return reaches


def path_of(x, y, task):
    """The path of a tree grown in full on one predictor."""
    return sc.fit({"x": list(x), "y": list(y)}, task, growth=sc.Growth(2, 1), select=None).path
