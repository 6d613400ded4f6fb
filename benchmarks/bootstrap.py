"""How far each way of correcting for optimism is from a fit's true metric, on average.

python benchmarks/bootstrap.py [TABLES]
"""

import sys

import numpy as np
import pandas as pd

import secateur as sc
from secateur.measure.scoring import point_metrics
from secateur.tasks.base import Response

ROWS = 300
REPEATS = 16
CASES = [
    (sc.Classification, "auc", 0, "auto"),
    (sc.Classification, "auc", 0.4, "auto"),
    (sc.Classification, "auc", 1, "auto"),
    (sc.Classification, "auc", 0, None),
    (sc.Classification, "auc", 1, None),
    (sc.Regression, "r2", 0, "auto"),
    (sc.Regression, "r2", 1, "auto"),
    (sc.Regression, "r2", 0, None),
    (sc.Regression, "r2", 1, None),
]


def draw(random, rows, kind, signal):
    """Six columns, of which three matter if there is a signal."""
    table = pd.DataFrame(random.normal(size=(rows, 6)), columns=list("abcdef"))
    y = signal * (table["a"] + np.sign(table["b"]) * (table["c"] > 0)) + random.normal(size=rows)
    return table.assign(y=(y > 0).astype(int) if kind is sc.Classification else y)


def score(tree, table, metric):
    """One metric of a tree on a table."""
    response = Response(table["y"].to_numpy(float), np.ones(len(table)), classes=tree.classes)
    return point_metrics(tree, tree.apply(table), response, with_rows=False)[metric]


def biases(random, kind, metric, signal, select):
    """Each estimate less the truth, on one table."""
    table = draw(random, ROWS, kind, signal)
    result = sc.bootstrap(table, kind("y"), REPEATS, select=select, n_jobs=1, seed=int(random.integers(2**32)))
    found = result.metrics.loc[metric]
    optimism = []
    for _ in range(REPEATS // 4):
        drawn = table.assign(row=table.index).sample(frac=1, replace=True, random_state=random)
        tree = sc.fit(drawn, kind("y"), groups="row", select=select, n_jobs=1).tree
        optimism.append(score(tree, drawn, metric) - score(tree, table, metric))
    estimates = {
        "apparent": found["apparent"],
        "Harrell": found["apparent"] - np.mean(optimism),
        "out of bag": found["out_of_bag"],
        ".632": 0.368 * found["apparent"] + 0.632 * found["out_of_bag"],
        ".632+": found["corrected"],
    }
    return pd.Series(estimates) - score(result.fit.tree, draw(random, 10_000, kind, signal), metric)


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    tables = int(sys.argv[1]) if len(sys.argv) > 1 else 25
    for case in CASES:
        errors = pd.DataFrame([biases(generator, *case) for _ in range(tables)])
        print(*case[1:], errors.mean().round(3).to_dict(), "standard error", errors[".632+"].sem().round(3), flush=True)
