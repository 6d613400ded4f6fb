import numpy as np
import pandas as pd
import pytest

import secateur as sc
from benchmarks.leaf_coverage import GRID, LAWS, draw
from secateur import dask as spreading
from secateur.dask import units
from tests.dask.conftest import dask, dd, spread
from tests.growth.partitioned import CASES, CREDIBLE_CASES, FEATURES, assert_same_path, policies

pytestmark = pytest.mark.slow

SHALLOW = sc.Growth(max_depth=4)
LAPSED = sc.Classification("lapsed")


def assert_same_choice(found, expected):
    assert_same_path(found.path, expected.path)
    assert found.step == expected.step and found.selection.heldout_rows == expected.selection.heldout_rows
    np.testing.assert_allclose(found.selection.heldout_loss, expected.selection.heldout_loss, rtol=1e-9)
    np.testing.assert_allclose(found.selection.heldout_se, expected.selection.heldout_se, rtol=1e-7)
    assert found.tree.provenance.digests == expected.tree.provenance.digests
    np.testing.assert_array_equal(found.tree.provenance.group_hashes, expected.tree.provenance.group_hashes)
    assert str(found.assessment) == str(expected.assessment)
    if expected.assessment is not None:
        np.testing.assert_allclose(found.assessment.risk_bounds, expected.assessment.risk_bounds, rtol=1e-9)
        assert found.assessment.regret_bound == pytest.approx(expected.assessment.regret_bound, rel=1e-7)


@pytest.mark.parametrize(
    ("case", "groups"), [("costs and priors", None), ("four classes", None), ("poisson", "household")]
)
def test_cross_validation_on_given_folds_equals_the_fit_in_memory(client, monkeypatch, case, groups):
    monkeypatch.setattr(units, "BUCKET_ROWS", 600)
    task, options = CASES[case]
    options = options | {"features": FEATURES, "select": sc.CrossValidation("fold", "1se"), "groups": groups}
    found, expected = spreading.fit(client, spread(policies()), task, **options), sc.fit(policies(), task, **options)
    assert_same_choice(found, expected)
    assert found.summary() == expected.summary()


@pytest.mark.parametrize("case", ["exposure", "amounts"])
def test_credible_leaves_and_given_cuts_equal_the_fit_in_memory(client, case):
    task, options = CREDIBLE_CASES[case]
    options = options | {"features": FEATURES, "select": sc.CrossValidation("fold")}
    frame = policies()
    frame.loc[[5, 900], ["claims", "paid", "years"]] = 0
    found = spreading.fit(client, spread(frame), task, **options)
    assert_same_choice(found, sc.fit(frame, task, **options))
    assert any(note.startswith("Left out 2 rows") and "no exposure" in note for note in found.notes)


@pytest.mark.parametrize(
    ("task", "options", "request_"),
    [
        (LAPSED, {"weights": "count", "weight_kind": "frequency"}, {"max_false_negative": 0.4}),
        (LAPSED, {"weights": "weight", "weight_kind": "importance", "weight_cap": 2}, {}),
        (sc.Regression("cost", loss_cap=4e4), {"groups": "household"}, {}),
        (CASES["tweedie"][0], {"weights": "weight", "weight_kind": "training"}, {}),
    ],
)
def test_a_given_holdout_gives_the_certificate_of_the_fit_in_memory(client, monkeypatch, task, options, request_):
    monkeypatch.setattr(units, "BUCKET_ROWS", 600)
    old, new, options = (
        policies(),
        policies(seed=1),
        {"features": FEATURES, "growth": SHALLOW, "groups": False} | options,
    )
    found = spreading.fit(client, spread(old), task, select=sc.Holdout(spread(new, [700]), **request_), **options)
    assert_same_choice(found, sc.fit(old, task, select=sc.Holdout(new, **request_), **options))


def test_held_out_loss_is_exact_when_cuts_are_binned(client, tmp_path):
    old, new, task = policies(), policies(seed=1), sc.Regression("band", bounds=(0, 3))
    found = spreading.fit(
        client, spread(old), task, ["cost", "member"], groups=False, select=sc.Holdout(spread(new)), bins=8
    )
    assert "Cuts were binned: at most 8 bins each for 'cost'." in str(found)
    direct = [np.mean((tree.predict(new) - new["band"]) ** 2) for tree in found.path]
    np.testing.assert_allclose(found.selection.heldout_loss, direct)
    np.testing.assert_allclose(found.path.risks[0], np.sum((found.path[0].predict(old) - old["band"]) ** 2))
    sc.save(found, tmp_path / "model.json")
    assert sc.load(tmp_path / "model.json").summary() == found.summary()


def test_untidy_columns_are_read_as_in_memory(client):
    frame = policies()[["age", "since", "lapsed", "weight", "region", "band"]].assign(id=np.arange(1500))
    frame["name"] = [f"policy {row}" for row in range(1500)]
    frame["lapsed"] = pd.Categorical(frame["lapsed"], ["yes", "never", "no"], ordered=True)
    frame.loc[:399, "region"], frame.loc[5:9, "lapsed"], frame.loc[1470:, "weight"] = None, None, 0
    frame.loc[900, "since"] += pd.Timedelta(hours=3)
    options = {"categorical": ["band"], "weights": "weight", "growth": SHALLOW, "select": None}
    found, expected = spreading.fit(client, spread(frame), LAPSED, **options), sc.fit(frame, LAPSED, **options)
    assert_same_path(found.path, expected.path)
    assert found.tree.classes == ("yes", "no")
    assert found.notes == ("Left out 35 rows with no target or a weight of zero.", *expected.notes[2:])
    assert len(found.notes) == 3


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (LAPSED, {"select": "holdout"}),
        (LAPSED, {"weights": "count", "weight_kind": "frequency"}),
        (sc.Poisson("claims", loss_cap="auto"), {"select": "holdout", "groups": "household"}),
        (LAPSED, {"select": sc.CrossValidation(3, repeats=2)}),
    ],
)
def test_random_splits_do_not_depend_on_order_or_partitioning(client, monkeypatch, task, options):
    monkeypatch.setattr(units, "BUCKET_ROWS", 800)
    frame, options = (
        policies(),
        {"features": ["member", "grade"], "growth": sc.Growth(max_depth=2), "groups": False} | options,
    )
    shuffled = spread(frame.sample(frac=1, random_state=0), [])
    first, second = (spreading.fit(client, own, task, **options) for own in (spread(frame, [0, 500]), shuffled))
    assert_same_choice(first, second)
    if first.selection.method == "holdout":
        weights = first.path.maximal.sums[0, 1], first.path.maximal.heldout.sums[0, 1]
        assert sum(weights) == (frame["count"].sum() if "weights" in options else len(frame))
        assert weights[1] / sum(weights) == pytest.approx(0.3, abs=0.06)
        assert first.certificate is not None
    else:
        assert len(first.selection.choices) == 2 and first.selection.folds == 3


def test_groups_stay_whole_and_a_held_out_group_has_no_part_in_the_bins(client):
    frame, options = policies(), {"groups": "household", "select": "holdout", "bins": 4, "growth": SHALLOW}
    found = spreading.fit(client, spread(frame), LAPSED, ["cost"], **options)
    hashes = pd.util.hash_array(frame["household"].astype(str).to_numpy(object))
    trained = np.isin(hashes, found.path.maximal.provenance.group_hashes)
    assert found.path.maximal.sums[0, 0] == trained.sum()
    assert found.certificate.n == frame["household"][~trained].nunique()
    alone = spreading.fit(client, spread(frame[trained], []), LAPSED, ["cost"], **options | {"select": None})
    assert_same_path(found.path, alone.path)
    other = spreading.fit(client, spread(frame, []), LAPSED, ["cost"], seed=1, **options)
    assert not np.array_equal(other.path.maximal.provenance.group_hashes, found.path.maximal.provenance.group_hashes)


def test_a_preselected_tree_is_certified_on_rows_in_memory(client):
    request = sc.Holdout(policies(seed=1), preselected=True)
    found = spreading.fit(client, spread(policies(), []), LAPSED, ["age"], groups=False, growth=SHALLOW, select=request)
    assert found.selection.rule == "preselected"
    errors = np.mean(found.tree.predict(request.data) != request.data["lapsed"])
    assert found.certificate.validation_risk == pytest.approx(errors)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (sc.Survival("years", "member"), {}, "Survival is not supported"),
        (LAPSED, {"growth": sc.Growth(missing="surrogates")}, '"surrogates" is not supported'),
        (LAPSED, {"growth": sc.Growth(competitors=2)}, "competitors are not supported"),
        (LAPSED, {"growth": sc.Growth(guide=True)}, "guide is not supported"),
        (LAPSED, {"row_id": "household"}, "`row_id` is not supported"),
        (LAPSED, {"bins": 1}, "bins cannot be 1"),
        (LAPSED, {"select": sc.CrossValidation(101)}, "More than 100 folds"),
        (sc.Classification("lapse"), {}, "Did you mean 'lapsed'"),
        (sc.Poisson("cost"), {}, r"In partition [134]: Column 'cost' cannot be negative"),
        (LAPSED, {"select": sc.CrossValidation("band"), "groups": "household"}, "in different folds"),
        (LAPSED, {"select": sc.CrossValidation("region")}, "must give every row a fold"),
        (LAPSED, {"select": sc.Holdout(share=1e-9)}, "leaves no rows on one side"),
        (LAPSED, {"select": sc.Holdout(spread(policies(), [9]))}, "the very rows"),
        (LAPSED, {"select": sc.Holdout(spread(policies()[:50], [])), "groups": "household"}, "also occur"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(client, task, options, message):
    with pytest.raises(sc.InputError, match=message):
        spreading.fit(client, spread(policies()), task, ["member"], **options)


def test_frames_that_cannot_be_used_are_refused(client):
    frame = policies()
    with pytest.raises(sc.InputError, match="Expected a Dask DataFrame"):
        spreading.fit(client, frame, LAPSED)
    with pytest.raises(sc.InputError, match="no rows"):
        spreading.fit(client, spread(frame[:0], []), LAPSED)
    pieces = [dask.delayed(frame), dask.delayed(frame.assign(region=1.5))]
    with pytest.raises(sc.InputError, match="'region' has different types"):
        spreading.fit(client, dd.from_delayed(pieces, meta=frame[:0], verify_meta=False), LAPSED, ["region"])


def test_a_frame_that_changes_between_passes_is_refused(client, tmp_path):
    def overwrite(stage, done):
        if stage == "Validating":
            policies(seed=1).to_parquet(tmp_path / "table.parquet")

    policies().to_parquet(tmp_path / "table.parquet")
    frame = dd.from_map(pd.read_parquet, [tmp_path / "table.parquet"])
    with pytest.raises(sc.InputError, match="different rows each time"):
        spreading.fit(client, frame, LAPSED, ["age"], growth=SHALLOW, select="holdout", progress=overwrite)


def test_past_the_limit_on_levels_an_identifier_is_left_out_and_a_category_refused(client):
    rows = np.arange(140_000)
    frame = pd.DataFrame({"id": rows, "name": rows.astype(str), "x": rows % 2, "y": rows % 4})
    found = spreading.fit(client, spread(frame, [50_000]), sc.Regression("y"), select=None)
    assert [column.name for column in found.tree.schema] == ["x"]
    with pytest.raises(sc.InputError, match=r"'shop' has .* levels"):
        spreading.fit(client, spread(frame.assign(shop=[f"s{x}" for x in rows // 2]), [70_000]), sc.Regression("y"))


@pytest.mark.parametrize("growth", [SHALLOW, sc.Growth(max_depth=0)])
def test_predictions_are_those_made_in_memory(client, growth):
    frame = policies().set_index(np.arange(1500) * 2)
    model, parts = sc.fit(frame, LAPSED, FEATURES, growth=growth, select=None), spread(frame)
    scored = parts.assign(label=spreading.predict(model, parts), node=spreading.apply(model.tree, parts))
    scored, shares = dask.compute(scored, spreading.predict_proba(model, parts), scheduler=client)
    assert scored["label"].tolist() == model.tree.predict(frame).tolist()
    np.testing.assert_array_equal(scored["node"], model.tree.apply(frame))
    pd.testing.assert_frame_equal(shares, pd.DataFrame(model.tree.predict_proba(frame), frame.index, ["no", "yes"]))


def test_a_stray_word_among_numbers_is_refused(client):
    frame = dd.from_pandas(pd.DataFrame({"x": [*map(str, range(60, 139)), "12O"] * 2, "y": np.arange(160.0)}), 3)
    with pytest.raises(sc.InputError, match="'12O' on one of its rows is not a number"):
        spreading.fit(client, frame, sc.Regression("y"), select=None)
    fit = spreading.fit(client, frame, sc.Regression("y"), categorical=["x"], select=None)
    assert len(fit.tree.schema[0].levels) == 80


@pytest.mark.slow
@pytest.mark.parametrize("law", ["two classes", "overdispersed counts"])
def test_held_out_groups_give_the_same_leaves_and_splits_as_in_memory(client, law):
    old, new = (draw(law, "groups", 4000, np.random.default_rng(seed)) for seed in (0, 1))
    new["group"] += 4000
    options = {"features": list(GRID), "groups": "group", "growth": sc.Growth(max_depth=2)}
    expected = sc.fit(old, LAWS[law][0], select=sc.Holdout(new, method="none"), **options).path.maximal
    select = sc.Holdout(dd.from_pandas(new, 3), method="none")
    found = spreading.fit(client, dd.from_pandas(old, 3), LAWS[law][0], select=select, **options).path.maximal
    assert expected.leaves().upper.notna().all() and np.array_equal(found.confirmed, expected.confirmed)
    pd.testing.assert_frame_equal(found.leaves(), expected.leaves())
