"""How often a whole default fit has a leaf interval that misses, or a split that is falsely confirmed.

Run from the root of a clone: python -m benchmarks.leaf_coverage

Only `a` and `b` bear on the target, and `a` only through the side of 4.5 that it is on. Every predictor takes a few
values with equal chances, so each node's truth is an average over a grid. The interval for a leaf that the training
rows chose is judged against the population too, which is more than is claimed for it.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

import secateur as sc

GRID = pd.DataFrame(product(range(10), range(2), range(12), range(6)), columns=["a", "b", "c", "d"])
LEVEL = np.where(GRID.a > 4.5, 2.0, 1.0) * np.where(GRID.b > 0, 1.5, 1.0)
GROUP_SIZE = 4


def _classes(random, level, frailty):
    return {"y": random.random(len(level)) < 0.18 * level * frailty}


def _three_classes(random, level, frailty):
    drawn = random.random(len(level))
    return {"y": np.where(drawn < 0.18 * level * frailty, "p", np.where(drawn > 0.82, "q", "r"))}


def _means(random, level, frailty):
    return {"y": level * frailty + random.normal(size=len(level))}


def _scores(random, level, frailty):
    return {"y": random.binomial(10, 0.18 * level * frailty).astype(float)}


def _severity(random, level, frailty):
    return {"y": level * frailty * random.lognormal(-(1.6**2) / 2, 1.6, len(level))}


def _counts(random, level, frailty):
    years = random.uniform(0.1, 1, len(level))
    return {"y": random.poisson(0.2 * level * frailty * years * random.gamma(0.25, 4, len(level))), "years": years}


def _survival(random, level, frailty):
    lived = random.exponential(1 / (level * frailty))
    followed = random.uniform(0.05, 1, len(level))
    return {"y": (lived <= followed).astype(int), "time": np.minimum(lived, followed)}


# Each law's task, how to draw it, and the factor from a cell's level to its mean.
LAWS = {
    "two classes": (sc.Classification("y"), _classes, 0.18),
    "three classes": (sc.Classification("y"), _three_classes, 0.18),
    "normal means": (sc.Regression("y"), _means, 1.0),
    "scores from 0 to 10": (sc.Regression("y", bounds=(0, 10)), _scores, 1.8),
    "log-normal severity": (sc.Tweedie("y"), _severity, 1.0),
    "overdispersed counts": (sc.Poisson("y", "years"), _counts, 0.2),
    "survival": (sc.Survival("time", "y"), _survival, None),
}
DESIGNS = {"rows": {}, "groups": {"groups": "group"}, "weights": {"weights": "weight"}}


def draw(law, design, rows, random):
    """A table. A group's rows share all predictors but the last, and a factor of 0.5 or 1.5 on their mean."""
    size = GROUP_SIZE if design == "groups" else 1
    group = np.arange(rows) // size
    cells = random.integers(len(GRID) // 6, size=rows)[group] * 6 + random.integers(6, size=rows)
    frailty = random.choice([0.5, 1.5], rows)[group] if design == "groups" else 1.0
    frame = GRID.iloc[cells].reset_index(drop=True)
    return frame.assign(
        **LAWS[law][1](random, LEVEL[cells], frailty), group=group, weight=random.lognormal(0, 0.7, rows)
    )


def _cell_truths(law, design, tree):
    """For each cell, the numerator and the denominator of the figure that a leaf estimates."""
    factor = LAWS[law][2]
    if factor is not None:
        return factor * LEVEL, np.ones(len(GRID))
    # Expected events, over the expected value of the tree's own cumulative hazard at the time followed.
    times = np.linspace(0, 1, 2001)
    middles = (times[1:] + times[:-1]) / 2
    knots, hazards = tree.outcome.knots, tree.outcome.hazards
    baseline = np.interp(times, knots, hazards) + np.maximum(times - knots[-1], 0) * hazards[-1] / knots[-1]
    levels, place = np.unique(LEVEL, return_inverse=True)
    rates = levels[:, None, None] * np.array([0.5, 1.5] if design == "groups" else [1.0])[:, None]
    at_risk = np.exp(-rates * middles) * np.minimum((1 - middles) / 0.95, 1)
    events = (at_risk * rates * np.diff(times)).sum(axis=(1, 2))
    return events[place], (at_risk * np.diff(baseline)).sum(axis=(1, 2))[place]


def node_truths(law, design, tree):
    """The true figure at each node; for three classes, the share of "p"."""
    leaves = tree.apply(GRID)
    sums = np.column_stack([np.bincount(leaves, x, tree.n_nodes) for x in _cell_truths(law, design, tree)])
    for node in range(tree.n_nodes - 1, 0, -1):
        sums[tree.parent[node]] += sums[node]
    return sums[:, 0] / sums[:, 1]


def judge(law, design, fit, intervals="simultaneous"):
    """Whether an interval misses, whether a split is falsely confirmed, leaves, intervals and confirmed splits."""
    tree = fit.tree
    table = tree.leaves(intervals=intervals)
    truth = node_truths(law, design, tree)[table.node]
    if law == "three classes":
        truth = np.select([table["class"] == "p", table["class"] == "q"], [truth, 0.18], 0.82 - truth)
    missed = ((table.lower > truth) | (table.upper < truth)).any()

    # Every split of the maximal tree is judged, since any subtree may be taken.
    maximal = fit.path.maximal
    truths = node_truths(law, design, maximal)
    nodes = np.flatnonzero(maximal.confirmed)
    differences = truths[nodes + 1] - truths[maximal.right[nodes]]
    false = np.abs(differences) < 1e-9
    if not maximal.classes:
        false |= differences * (maximal.sums[nodes + 1, 3] - maximal.sums[maximal.right[nodes], 3]) < 0
    return missed, false.any(), len(table), table.upper.notna().sum(), tree.confirmed.sum()


def simulate(law, design, rows, fits, intervals="simultaneous", **options):
    """The mean of `judge` over some fits."""
    results = []
    for seed in range(fits):
        frame = draw(law, design, rows, np.random.default_rng([seed, rows]))
        fit = sc.fit(frame, LAWS[law][0], list(GRID), seed=seed, n_jobs=1, **DESIGNS[design], **options)
        results.append(judge(law, design, fit, intervals))
    return np.mean(results, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200)
    fits = parser.parse_args().fits
    settings = {
        "1,000 rows": (1000, {}),
        "1,000 rows, held out": (1000, {"select": sc.Holdout(method="none")}),
        "12,000 rows": (12_000, {}),
    }
    print(
        "| Law | Design | Fit | A miss | A false split | Leaves | With an interval | Confirmed |\n" + "|---" * 8 + "|"
    )
    for law, design, (name, (rows, options)) in product(LAWS, DESIGNS, settings.items()):
        if rows > 1000 and design != "rows":
            # By default these may be cross-validated, which makes no claim but for the root.
            name, options = f"{name}, held out", {"select": sc.Holdout(method="none")}
        missed, false, *counts = simulate(law, design, rows, fits, **options)
        figures = " | ".join(f"{x:.1f}" for x in counts)
        print(f"| {law} | {design} | {name} | {missed:.1%} | {false:.1%} | {figures} |", flush=True)
    root = {"growth": sc.Growth(max_depth=0), "select": None}
    missed = simulate("log-normal severity", "rows", 1000, 5 * fits, "classical", **root)[0]
    print(f"\nThe classical interval for one leaf of 1,000 log-normal claims covers {1 - missed:.1%}.")


if __name__ == "__main__":
    main()
