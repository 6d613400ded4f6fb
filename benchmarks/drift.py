"""How often drift is found in an unchanged population, and the periods' bound and alarm are wrong.

python benchmarks/drift.py [FITS]
"""

import sys

import numpy as np
import pandas as pd

import secateur as sc
from secateur.data.encode import encode
from secateur.data.table import Table
from secateur.monitoring.drift import count_drift, measure_drift
from secateur.monitoring.sequential import evidence_of_excess, running_bounds

NEW_SIZES = (10, 40, 150, 600, 5000)
CODES = np.array([f"z{code}" for code in range(300)])


def draw(random, units, kind):
    """Rows with a skewed column, missing values and many levels, in groups or with weights if `kind` says so."""
    x = random.normal(size=units)
    rows = pd.DataFrame(
        {"x": x, "skewed": np.where(random.random(units) < 0.03, np.nan, random.lognormal(0, 2, units))}
    )
    rows["band"] = random.choice(list("abcde"), units, p=[0.6, 0.3, 0.07, 0.02, 0.01])
    rows["code"] = CODES[random.zipf(1.2, units) % len(CODES)]
    heavy = (x > 1.3) & (random.random(units) < 0.5)
    if kind == "weights":
        rows["w"] = random.lognormal(0, 0.5, units) * np.where(heavy, 15, 1)
    if kind == "groups":
        rows["g"] = random.integers(2**60, size=units)
        rows = rows.loc[rows.index.repeat(np.where(heavy, 30, random.integers(1, 5, units)))]
    return rows.assign(y=rows["x"] + (rows["band"] == "b") + random.normal(size=len(rows)))


def drifts(tree, rows):
    """Whether drift is found, without the rest of an evaluation."""
    table = Table(rows)
    columns = encode(table, tree.schema, tree.routing.columns, warn=False)
    design = tree.provenance.design
    counted = count_drift(tree, table, design, columns, tree.routing.leaves(columns, len(rows)))
    return bool(measure_drift(tree, design, counted).findings)


def false_drift(random, fits):
    """Print the false findings for each design, for the chosen tree and the unpruned one."""
    for kind, options in (("rows", {}), ("groups", {"groups": "g"}), ("weights", {"weights": "w"})):
        for units in (100, 2000):
            found = []
            for _ in range(fits):
                fit = sc.fit(draw(random, units, kind), sc.Regression("y"), n_jobs=1, **options)
                for size in NEW_SIZES:
                    rows = draw(random, size, kind)
                    found.append([drifts(tree, rows) for tree in (fit.tree, fit.path.maximal)])
            chosen, unpruned = np.sum(found, axis=0)
            print(f"{kind}, trained on {units}: chosen {chosen}, unpruned {unpruned}, of {len(found)} each")


def periods(random, runs=2000, months=36, rows=500, limit=0.11):
    """Print the misses of the bound, and when the alarm is raised, as the risk rises after a year."""
    units = np.full(months, float(rows))
    for later in (limit, 0.13, 0.15):
        risks = np.where(np.arange(months) < 12, limit, later)
        so_far = risks.cumsum() / np.arange(1, months + 1)
        errors = random.binomial(rows, risks, (runs, months)).astype(float)
        missed = np.mean([(running_bounds(units, own, own, limit, 0.05) < so_far).any() for own in errors])
        raised = np.array([evidence_of_excess(units, own, limit) >= 20 for own in errors])
        delay = np.median(np.where(raised.any(axis=1), raised.argmax(axis=1) - 11, np.inf))
        print(f"risk {later}: bound ever wrong {missed:.2%}, alarm {raised.any(axis=1).mean():.2%}, months {delay}")


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    false_drift(generator, int(sys.argv[1]) if len(sys.argv) > 1 else 60)
    periods(generator)
