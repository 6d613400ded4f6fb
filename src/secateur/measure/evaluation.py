"""The tables of an evaluation, from what a task makes of the samples."""

import numpy as np
import pandas as pd

from secateur.inference.arrays import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.backtest import BackTest
from secateur.tasks.judgement import Contrast, Estimate, Judgement, Samples, divide, ranks_of

BANDS = 10
FINDINGS = np.array(["", "above", "below"])  # by a back-test's flag


def metric_table(metrics: dict[str, Estimate]) -> pd.DataFrame:
    """One row for each metric that the rows define."""
    defined = {
        name: found._replace(lower=np.nan, upper=np.nan) if np.isnan([found.lower, found.upper]).any() else found
        for name, found in metrics.items()
        if not np.isnan(found.value)
    }
    return pd.DataFrame(list(defined.values()), pd.Index(list(defined), name="metric"), Estimate._fields, np.float64)


def compared(samples: Samples, judgement: Judgement, test: BackTest | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Expected against observed in all rows, and by leaf. With several classes, each has a row."""
    totals, leaves = [], []
    for index, comparison in enumerate(judgement.comparisons):
        tails = np.full(len(samples.nodes), samples.tail)
        lower, upper = (np.nan, np.nan) if comparison.interval is None else comparison.interval(tails)
        columns = {
            "node": samples.nodes,
            **({} if comparison.label is None else {"class": comparison.label}),
            "rows": samples.seen[:, ROWS].astype(np.int64),
            "weight": samples.seen[:, WEIGHT],
            "mass": comparison.masses,
            "expected": comparison.expected,
            "observed": comparison.observed,
            "lower": lower,
            "upper": upper,
            "tested": False if test is None else test.tested[index] > 0,
            "finding": "" if test is None else FINDINGS[test.flags[index]],
        }
        table = pd.DataFrame(columns)
        totals.append(table[:1].drop(columns="node"))
        leaves.append(table[1:].assign(**judgement.leaf_columns))
    return pd.concat(totals, ignore_index=True), pd.concat(leaves).sort_values("node", kind="stable", ignore_index=True)


def calibration_table(comparisons: list[Contrast]) -> pd.DataFrame:
    """Leaves pooled into bands of about equal mass, lowest prediction first."""
    tables = []
    for comparison in comparisons:
        used = 1 + np.flatnonzero(comparison.masses[1:] > 0)
        masses, expected = comparison.masses[used], comparison.expected[used]
        bands = _bands(ranks_of(-expected), masses)
        mass = np.bincount(bands, masses)
        columns = {
            **({} if comparison.label is None else {"class": comparison.label}),
            "leaves": np.bincount(bands),
            "share": mass / mass.sum(),
            "expected": np.bincount(bands, masses * expected) / mass,
            "observed": np.bincount(bands, masses * comparison.observed[used]) / mass,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _bands(ranks: Ints, masses: Floats) -> Ints:
    if ranks.max() < BANDS:
        return ranks
    by_rank = np.bincount(ranks, masses)
    middles = (by_rank.cumsum() - by_rank / 2) / by_rank.sum()
    return np.unique((BANDS * middles).astype(np.int64), return_inverse=True)[1][ranks]


def lift_table(lorenz: pd.DataFrame) -> pd.DataFrame:
    """The Lorenz curve read from the top, at each tenth. Tied rows at the edge count in proportion."""
    shares = np.arange(1, BANDS + 1) / BANDS
    captured = 1 - np.interp(1 - shares, lorenz["share"], lorenz["observed"])
    return pd.DataFrame({"share": shares, "captured": captured, "lift": divide(captured, shares)})
