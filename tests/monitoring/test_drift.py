import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import secateur as sc
from secateur.inference.stability import homogeneity_p_value, psi_terms
from secateur.store.baseline import read_baseline, write_baseline
from secateur.store.writing import plain_value


def draw(seed, n, shift=0.0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": random.normal(shift, size=n), "z": random.normal(size=n)})
    rows["band"] = random.choice(list("abc"), n)
    return rows.assign(y=rows.x + rows.z + 2 * (rows.band == "b") + random.normal(size=n))


@pytest.fixture(scope="module")
def fit():
    return sc.fit(draw(0, 1500), sc.Regression("y"))


def textbook_psi(then, now):
    then, now = (pd.Series(x).value_counts(normalize=True) for x in (then, now))
    return ((now - then) * np.log(now / then)).sum()


def test_psi_is_the_textbook_sum_by_leaf_by_number_and_by_level(fit):
    old, new = draw(0, 1500), draw(1, 4000, 0.5).drop(columns="y")
    result = sc.evaluate(fit, new)
    psi = result.stability["psi"]
    edges = result.drift.shifts[1].edges
    assert list(psi.index) == ["leaf", "x", "z", "band"]
    assert psi["leaf"] == pytest.approx(textbook_psi(fit.tree.apply(old), fit.tree.apply(new)))
    assert psi["x"] == pytest.approx(textbook_psi(np.digitize(old.x, edges), np.digitize(new.x, edges)))
    assert psi["band"] == pytest.approx(textbook_psi(old.band, new.band))
    assert result.stability["drifted"][["x", "z", "band"]].tolist() == [True, False, False]
    assert any("'x' has drifted" in finding for finding in result.findings)


def with_gaps(rows):
    """The target is recorded only where z is under 0.5, as a question may be put to some people only."""
    return rows.assign(y=rows.y.where(rows.z < 0.5))


@pytest.fixture(scope="module")
def gapped():
    return sc.fit(with_gaps(draw(0, 1500)), sc.Regression("y"))


@pytest.mark.parametrize("seed", range(1, 6))
def test_the_usual_rows_with_no_target_are_no_drift(gapped, seed):
    new = with_gaps(draw(seed, 1000))
    result = sc.evaluate(gapped, new)
    assert not result.stability.drifted.any()
    pd.testing.assert_frame_equal(result.stability, sc.evaluate(gapped, new.dropna()).stability)
    assert f"Drift leaves out {new.y.isna().sum()} rows" in " ".join(str(result).split())


def test_a_tree_from_rules_knows_its_gaps_too(gapped):
    tree = sc.from_rules(sc.to_rules(gapped), sc.Regression("y"), with_gaps(draw(0, 1500)))
    assert not sc.evaluate(tree, with_gaps(draw(1, 1000))).stability.drifted.any()


def test_drift_is_found_beside_the_usual_gaps_and_after_saving(gapped, tmp_path):
    sc.save(gapped, tmp_path / "m.json")
    drifted = sc.evaluate(sc.load(tmp_path / "m.json"), with_gaps(draw(1, 1000, 1))).stability.drifted
    assert drifted[["x", "z"]].tolist() == [True, False]


def test_rows_whose_outcomes_are_still_to_come_count_for_drift(fit, gapped):
    new = pd.concat([with_gaps(draw(1, 1000)), draw(2, 1000, 2).assign(y=np.nan)], ignore_index=True)
    for model in (fit, gapped):
        result = sc.evaluate(model, new)
        pd.testing.assert_frame_equal(result.stability, sc.evaluate(model, new.drop(columns="y")).stability)
        assert result.stability.drifted["x"]
        assert ("The fit left out" in " ".join(str(result).split())) == (model is gapped)


def test_the_test_is_the_lesser_of_two_chi_squared_tests():
    counts = np.array([[50, 30, 20], [60, 90, 50]])
    expected = max(chi2_contingency(counts, lambda_=kind).pvalue for kind in ("pearson", "log-likelihood"))
    assert homogeneity_p_value(counts[0] / 100, counts[1] / 200, 100, 200) == pytest.approx(expected)


def test_an_empty_bin_counts_as_half_a_row():
    terms = psi_terms(np.array([1.0, 0, 0]), np.array([0, 1.0, 0]), 50, 10)
    assert terms == pytest.approx([0.95 * np.log(20), 0.99 * np.log(100), 0])


def test_a_finding_needs_both_size_and_significance(fit):
    few = sc.evaluate(fit, draw(2, 25).drop(columns="y"))
    slight = sc.evaluate(fit, draw(2, 20_000, 0.2).drop(columns="y"))
    assert few.stability.psi["x"] > 0.1
    assert slight.stability.p_value["x"] < 1e-5
    assert few.findings == slight.findings == []


def test_missing_values_and_unseen_levels_count_on_rows_with_no_target_too(fit):
    new = draw(3, 1000)
    new.loc[:299, ["z", "y"]] = np.nan
    new.loc[800:, "band"] = "<new>"
    with pytest.warns(sc.SecateurWarning):
        result = sc.evaluate(fit, new)
    table = result.stability
    assert table.loc["z", ["missing_then", "missing_now", "drifted"]].tolist() == [0, 0.3, True]
    assert table.loc["band", ["unseen", "unseen_levels", "drifted"]].tolist() == [0.2, ["<new>"], True]
    assert "<new>" in str(result) and "<new>" not in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["stability"][2]["missing_now"] == 0.3


def test_a_column_that_is_now_always_missing_is_a_finding(fit):
    result = sc.evaluate(fit, draw(3, 300).drop(columns="y").assign(z=np.nan))
    assert any("'z'" in finding and "with no value" in finding for finding in result.findings)


def test_unseen_levels_of_an_ordered_column_are_not_missing():
    old, new = draw(0, 600), draw(1, 200)
    fit = sc.fit(old.assign(band=pd.Categorical(old.band, ordered=True)), sc.Regression("y"))
    new.loc[:49, "band"] = "d"
    with pytest.warns(sc.SecateurWarning):
        assert sc.evaluate(fit, new).stability.loc["band", ["unseen", "missing_now"]].tolist() == [0.25, 0]


def test_rows_of_one_group_count_once():
    def repeated(rows, first):
        return rows.assign(g=first + rows.index).loc[rows.index.repeat(20)]

    old, new = repeated(draw(0, 300), 0), repeated(draw(1, 30), 1000).drop(columns="y")
    grouped = sc.fit(old, sc.Regression("y"), groups="g")
    assert sc.evaluate(grouped, new).findings == sc.evaluate(grouped, new.drop(columns="g")).findings == []
    assert sc.evaluate(sc.fit(old, sc.Regression("y"), groups=False, exclude=["g"]), new, groups=False).findings


def test_counts_stand_for_their_rows():
    cells = pd.DataFrame({"band": list("aabb"), "y": [0, 1, 0, 1], "n": [400, 100, 100, 400]})
    fit = sc.fit(
        cells, sc.Classification("y"), weights="n", weight_kind="frequency", growth=sc.Growth(2, 1), select=None
    )
    expected = 0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5)
    for new in ({"band": list("ab"), "n": [80, 20]}, {"band": list("a" * 80 + "b" * 20)}):
        assert sc.evaluate(fit, new).stability["psi"].tolist() == pytest.approx([expected] * 2)


def test_saved_and_pruned_trees_keep_their_summaries(fit, tmp_path):
    new = draw(1, 500, 0.5).drop(columns="y")
    whole = sc.evaluate(fit, new).stability
    for model in (fit, fit.tree, fit.prune(max_leaves=2).tree):
        sc.save(model, tmp_path / "model.json")
        table = sc.evaluate(sc.load(tmp_path / "model.json"), new).stability
        assert table.psi[1:].tolist() == whole.psi[table.index[1:]].tolist()
    assert len(table) == 2


def test_no_bin_has_few_rows_and_the_order_of_rows_changes_nothing():
    old = draw(0, 200)
    old.loc[0, ["x", "band"]] = [123456.0, "rare"]
    one, other = (sc.fit(rows, sc.Regression("y")).tree.baseline for rows in (old, old[::-1]))
    assert one.shares[one.shares > 0].min() * 200 > 6.99
    assert np.array_equal(one.shares, other.shares) and np.array_equal(one.bins.edges, other.bins.edges)


@pytest.mark.parametrize("damage", [{"column": 9}, {"edges": [1.0]}, {"missing": 0.5}, {"missing": None}])
def test_a_damaged_summary_is_refused(fit, damage):
    saved = json.loads(json.dumps(write_baseline(fit.tree.baseline), default=plain_value))
    saved["columns"][0] |= damage
    with pytest.raises(sc.InputError):
        read_baseline(saved, fit.tree.structure)


@pytest.mark.slow
def test_an_imported_tree_has_drift_by_leaf_and_says_what_it_lacks():
    from sklearn.tree import DecisionTreeRegressor

    old = draw(0, 1000)
    model = sc.from_sklearn(DecisionTreeRegressor(max_depth=3).fit(old[["x", "z"]], old.y))
    result = sc.evaluate(model, draw(1, 1000, 1)[["x", "z"]])
    assert result.stability.drifted.tolist() == [True, False, False]
    assert result.stability.psi[1:].isna().all()
    assert "keeps no summary" in str(result)


@pytest.mark.slow
def test_levels_that_are_new_only_because_they_are_rare_are_no_drift():
    def rows(seed, n):
        codes = np.random.default_rng(seed).integers(400, size=n)
        return pd.DataFrame({"band": [f"b{code}" for code in codes], "y": codes % 7 + draw(seed, n).x})

    tree = sc.fit(rows(0, 600), sc.Regression("y"), features=["band"], select=None).tree
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sc.SecateurWarning)
        result = sc.evaluate(tree, rows(1, 5000).drop(columns="y"))
    assert result.stability.unseen["band"] > 0.15
    assert result.findings == []
