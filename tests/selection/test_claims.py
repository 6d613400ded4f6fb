"""Intervals that hold for all leaves at once, and confirmed splits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from benchmarks.leaf_coverage import GRID, LAWS, draw, simulate
from secateur.cli.app import main
from secateur.inference.gaffke import gaffke_interval
from secateur.inference.intervals import bounded_mean_interval
from secateur.selection.claims import _rank_log_p
from secateur.selection.losses import Routed
from secateur.tasks.base import Response
from tests.problems import rows_below

ROOT = Path(__file__).parents[2]
HELD = sc.Holdout(method="none")
STUMP = sc.Growth(max_depth=1)


def table(law, rows, design="rows", seed=0):
    return draw(law, design, rows, np.random.default_rng(seed))


def fitted(law, frame, **options):
    return sc.fit(frame, LAWS[law][0], list(GRID), **options)


@pytest.fixture(scope="module")
def loans():
    return sc.fit(pd.read_csv(ROOT / "examples" / "loans.csv"), sc.Classification("default"), select="holdout")


def test_five_splits_of_the_seven_leaf_loans_tree_are_confirmed(loans):
    fit = loans.prune(max_leaves=7)
    nodes = fit.tree.nodes()
    assert nodes.confirmed.sum() == 5 and not nodes.confirmed[nodes.parent[nodes.n == 8]].any()
    *lines, key = fit.tree.text().splitlines()
    assert [line.endswith("✓") for line in lines] == nodes.confirmed.tolist()
    assert sum(line.endswith("?") for line in lines) == 1 and "Fisher" in key and "held-out" in key
    facts = json.loads(json.dumps(fit.to_dict()))
    assert [node["confirmed"] for node in facts["tree"]] == nodes.confirmed.tolist()
    assert facts["confirmation"] == {"test": "fisher", "rows": "held-out", "confidence": 0.95, "approximate": False}


def test_a_withheld_leaf_has_no_interval_and_no_subtree_overspends(loans):
    leaves = loans.path.at(max_leaves=7).leaves()
    assert leaves.upper.isna().equals(leaves.basis == "training") and leaves.upper.isna().any()
    shares = np.exp(loans.path.maximal.claims.log_shares)
    assert shares.sum() == pytest.approx(1) and (shares > 0).all()


def test_a_fixed_tree_divides_its_confidence_among_its_own_leaves():
    tree = fitted("two classes", table("two classes", 1500), growth=sc.Growth(max_depth=2), select=None).path.maximal
    new = table("two classes", 2000, seed=1)
    certified = sc.certified_fit(tree, new)
    reached = tree.apply(new)
    for leaf in certified.tree.leaves().itertuples():
        own = new.y[reached == leaf.node]
        expected = stats.binomtest(own.sum(), len(own)).proportion_ci(1 - 0.05 / tree.n_leaves)
        assert (leaf.lower, leaf.upper) == pytest.approx(tuple(expected))
    assert certified.tree.confirmed[0]
    assert certified.prune(max_leaves=1).tree.leaves().interval[0].startswith("none: the held-out rows were spent")


def test_with_no_hold_out_a_leaf_pays_for_every_box():
    x = np.arange(800) % 100
    frame = pd.DataFrame({"x": x, "y": (np.arange(800) // 100 + x) % 5 < np.where(x < 50, 1, 4)})
    frame = frame.assign(p=0, q=0, r=0, s=0)
    fit = sc.fit(frame, sc.Classification("y"), list("xpqrs"), groups=False, growth=STUMP, select="cv")
    leaf = fit.tree.leaves().iloc[0]
    assert (leaf.rows, leaf.observed, leaf.interval) == (400, 0.2, "simultaneous 95% exact Chernoff")
    assert (leaf.lower, leaf.upper) == pytest.approx((0.11376, 0.31051), abs=1e-5)
    assert fit.tree.confirmed.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("law", "design", "options", "reason"),
    [
        ("two classes", "groups", {"groups": "group"}, "grouped rows"),
        ("two classes", "weights", {"weights": "weight"}, "weighted rows"),
        ("overdispersed counts", "rows", {}, "no bounds"),
        ("survival", "rows", {}, "no bounds"),
    ],
)
@pytest.mark.slow
def test_training_rows_claim_nothing_that_no_proof_covers(law, design, options, reason):
    frame = table(law, 3000, design)
    path = fitted(law, frame, growth=STUMP, select=None, **options).path
    assert path.maximal.leaves().interval.str.contains(f"{reason}.*select='holdout'").all()
    assert not path.maximal.confirmed.any() and "untested" in path.maximal.text()
    assert path[-1].leaves().upper.notna().all()
    held = fitted(law, frame, growth=STUMP, select=HELD, **options).path.maximal
    assert held.leaves().interval.str.startswith("simultaneous 95% approximate").all()
    assert "approximate test" in held.text()
    assert ("clustering within groups" in sc.report(held).methods) == (design == "groups")


def test_surrogates_void_the_boxes_only_where_values_are_missing():
    frame = table("two classes", 2000)
    options = {"growth": sc.Growth(max_depth=1, missing="surrogates"), "select": None}
    assert fitted("two classes", frame, **options).path.maximal.confirmed[0]
    tree = fitted("two classes", frame.assign(a=frame.a.mask(frame.index < 20)), **options).path.maximal
    assert not tree.confirmed[0] and tree.leaves().interval.str.contains("surrogates").all()


def test_rank_tests_agree_with_scipy_and_take_weights_as_repeats():
    frame = table("scores from 0 to 10", 400)
    tree = fitted("scores from 0 to 10", frame, growth=sc.Growth(max_depth=3), select=None).path.maximal
    counts = np.arange(400) % 3 + 1
    nodes = np.flatnonzero(~tree.is_leaf)
    below = rows_below(tree, frame)
    for repeats in (np.ones(400, int), counts):
        rows = Routed(tree.apply(frame), Response(frame.y.to_numpy(), repeats.astype(float)), None)
        for node, found in zip(nodes, _rank_log_p(tree, rows, tree.right[nodes], nodes + 1), strict=True):
            high, low = (np.repeat(frame.y[below[x]], repeats[below[x]]) for x in (tree.right[node], node + 1))
            pairs = len(high) * len(low)
            z = (stats.mannwhitneyu(high, low).statistic - pairs / 2) / np.sqrt(pairs * (len(high) + len(low) + 1) / 12)
            assert found == pytest.approx(-(max(z, 0) ** 2) / 2)


def test_a_spread_is_the_moments_of_each_groups_residuals():
    frame = table("overdispersed counts", 600, "groups").assign(group=np.arange(600) % 70)
    tree = fitted("overdispersed counts", frame, groups="group", weights="weight", select=None).path.at(max_leaves=12)
    for spread, rows in zip(tree.training.spread, rows_below(tree, frame), strict=True):
        own = frame[rows]
        total, mass = ((own[name] * own.weight).groupby(own.group).sum() for name in ("y", "years"))
        residuals = total - mass * total.sum() / mass.sum()
        assert spread[[0, 1, 3]] == pytest.approx(
            [mass.sum() ** 2 / (mass**2).sum(), (residuals**2).sum(), (own.y > 0).sum()]
        )
        assert spread[2] == pytest.approx((residuals**3).sum(), rel=0.01, abs=1e-9)


@pytest.mark.parametrize("rows", [3, 40, 2000])
def test_the_interval_from_two_moments_contains_gaffkes(rows):
    values = np.random.default_rng(rows).beta(8, 20, rows)
    lower, upper = bounded_mean_interval(values.mean(), values.var() * rows, rows, np.log(0.005))
    inner = gaffke_interval(values, 1, 0, 1, 0.005)
    assert lower <= inner[0] and inner[1] <= upper and upper - lower < 1.6 * (inner[1] - inner[0])


@pytest.mark.parametrize("law", ["two classes", "log-normal severity"])
def test_claims_survive_the_file_and_reach_the_command(law, tmp_path):
    fit = fitted(law, table(law, 4000), select=HELD)
    sc.save(fit, tmp_path / "m.json")
    loaded = sc.load(tmp_path / "m.json")
    assert loaded.tree.confirmed[0] and np.array_equal(loaded.path.maximal.confirmed, fit.path.maximal.confirmed)
    assert loaded.tree.leaves().equals(fit.tree.leaves())
    for kind, opening in (("simultaneous", "simultaneous"), ("classical", "descriptive")):
        main(["export", str(tmp_path / "m.json"), "-o", str(tmp_path / f"{kind}.csv"), "--intervals", kind])
        assert pd.read_csv(tmp_path / f"{kind}.csv").interval.str.startswith(opening).any()


def test_a_recounted_tree_has_only_classical_intervals():
    frame = table("two classes", 500)
    tree = sc.pruning_path(fitted("two classes", frame, growth=STUMP, select=None), data=frame).maximal
    assert tree.leaves().interval.str.contains("does not record how it was chosen").all() and not tree.confirmed.any()
    assert tree.leaves(intervals="classical").upper.notna().all()
    with pytest.raises(sc.InputError, match="simultaneous"):
        tree.leaves(intervals="wide")


@pytest.mark.slow
@pytest.mark.parametrize(("law", "design"), [("two classes", "groups"), ("overdispersed counts", "weights")])
@pytest.mark.slow
def test_whole_fits_cover(law, design):
    missed, false, _, shown, confirmed = simulate(law, design, 3000, 60, select=HELD)
    assert missed <= 0.1 and false <= 0.1 and shown > 1 and confirmed > 0
