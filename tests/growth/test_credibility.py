"""Limits on exposure and events, a share of the rows, thin levels, and the user's own cuts."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main
from secateur.data.provenance import Design
from secateur.data.table import Table
from secateur.growth.binned.grower import Budget
from secateur.growth.exact.grower import Grower
from secateur.growth.workers import Workers
from secateur.measure.checks import check_tree
from secateur.tasks.sample import training_sample
from secateur.tree.conditions import split_at
from tests.growth import partitioned, test_binned
from tests.growth.partitioned import CREDIBLE_CASES, assert_same_path, policies
from tests.naive.splits import best_credible_gain, impurity_of, nelson_hazard
from tests.problems import FEATURES, grow, problem, rows_below

FREQUENCY = sc.Poisson("claims", exposure="years")
CUTS = {"smooth": [-1, -0.25, 0.1, 0.7], "few": [2]}


@pytest.mark.kernels
@pytest.mark.slow
@pytest.mark.parametrize(("seed", "method", "cuts"), [(0, "learn", {}), (1, "learn", CUTS), (2, "surrogates", CUTS)])
@pytest.mark.parametrize(
    ("kind", "limits"),
    [
        ("binary", {"min_events": 22}),
        ("classes", {"min_samples_leaf": 0.08}),
        ("classes", {"min_events": 15}),
        ("regression", {"min_samples_leaf": 0.08}),
        ("poisson", {"min_exposure": 45}),
        ("poisson", {"min_exposure": 25, "min_events": 40}),
        ("tweedie", {"min_events": 25}),
        ("survival", {"min_events": 30}),
    ],
)
@pytest.mark.slow
def test_every_split_equals_a_naive_search(kind, limits, seed, method, cuts):
    frame, task, _ = problem(kind, seed, 300, 0.1)
    task = sc.Classification("y", positive=1) if kind == "classes" else task
    rare = np.random.default_rng(seed).permutation(300)[:6]
    frame.loc[rare, "colour"] = list("xyyzzz")
    features = ["colour", "few"] if seed == 0 else FEATURES
    growth = sc.Growth(**{"min_samples_split": 2, "min_samples_leaf": 1, **limits}, missing=method, cuts=cuts)
    tree = grow(frame, task, features=features, weights="w", growth=growth)
    check_tree(tree)
    weights, y = frame.w.to_numpy(), frame.y.to_numpy(float)
    exposure = frame.e.to_numpy() if kind in ("poisson", "tweedie") else np.ones(300)
    extent = nelson_hazard(frame.e.to_numpy(), y) if kind == "survival" else exposure
    least = [
        (np.ones(300), math.ceil(300 * limits.get("min_samples_leaf", 0)) or 1),
        (weights * exposure, limits.get("min_exposure", 0)),
        (weights * {"poisson": y, "classes": y == 1}.get(kind, y > 0), limits.get("min_events", 0)),
    ]
    impurity = impurity_of(frame, task, None, weights)
    values = None if kind == "classes" else y / extent
    assert tree.n_leaves > 3
    for node, rows in enumerate(rows_below(tree, frame)):
        assert all(own[rows].sum() >= limit for own, limit in least)
        gain = best_credible_gain(
            frame, features, rows, impurity, least, method == "learn", cuts, weights * extent, values
        )
        if tree.is_leaf[node]:
            assert gain < 1e-9
        else:
            assert split_at(tree.structure, node).questions[0].score == pytest.approx(gain, rel=1e-8, abs=1e-9)


@pytest.mark.kernels
@pytest.mark.slow
@pytest.mark.parametrize("case", CREDIBLE_CASES)
@pytest.mark.parametrize("branch_rows", [0, 600])
def test_binned_growth_gives_the_exact_tree(case, branch_rows):
    task, options = CREDIBLE_CASES[case]
    (path,), _ = test_binned.grow(policies(), task, [0, 400], Budget(branch_rows), **options)
    assert path.maximal.n_leaves > 5
    assert_same_path(path, sc.fit(policies(), task, partitioned.FEATURES, select=None, **options).path)


@pytest.mark.kernels
@pytest.mark.slow
def test_the_limits_of_a_fold_shrink_with_its_share_of_each_total():
    frame, features = policies(), ["age", "score", "region"]
    seen = (frame.index % 3 != 0).astype(bool)
    growth = sc.Growth(2, 0.02, min_exposure=80, min_events=100)
    shares = frame[seen][["years", "claims"]].sum() / frame[["years", "claims"]].sum()
    smaller = sc.Growth(2, 20, min_exposure=80 * shares.years, min_events=100 * shares.claims)
    expected = sc.fit(frame[seen], FREQUENCY, features, growth=smaller, select=None).path
    (binned,), _ = test_binned.grow(frame, FREQUENCY, [500], Budget(300), [(0, 0)], features, growth=growth)
    assert_same_path(binned, expected)
    sample, _ = training_sample(Table(frame), FREQUENCY, Design(), features)
    exact = Grower(sample, FREQUENCY.outcome(sample.response), growth, Workers()).grow(Workers(), seen)
    assert_same_path(sc.PruningPath.of(exact), expected)


@pytest.mark.kernels
@pytest.mark.slow
@pytest.mark.parametrize("factors", [["dealer"], ["dealer", "grade", "region"], ["age", "member", "region"]])
def test_tariff_cells_give_the_tree_of_their_policies(factors):
    frame = policies(8000)
    cells = frame.groupby(factors, dropna=False, observed=True)[["claims", "years"]].sum().reset_index()
    growth = sc.Growth(2, 1, min_exposure=150, min_events=200)
    fits = [sc.fit(table, FREQUENCY, factors, growth=growth, select=None) for table in (frame, cells)]
    by_policy, by_cell = (fit.path for fit in fits)
    assert by_policy.maximal.n_leaves > 1
    assert factors[0] in [by_cell.maximal.schema[column].name for column in by_cell.maximal.rules.column]
    assert by_policy.maximal.nodes().condition.equals(by_cell.maximal.nodes().condition)
    np.testing.assert_array_equal(by_policy.maximal.rules.fallback, by_cell.maximal.rules.fallback)
    np.testing.assert_allclose(by_policy.maximal.predict(frame), by_cell.maximal.predict(frame))
    np.testing.assert_allclose(by_policy.alphas, by_cell.alphas, rtol=1e-6)


@pytest.mark.kernels
@pytest.mark.parametrize("limit", [{"min_events": 5}, {"min_samples_leaf": 0.05}])
def test_a_one_row_level_follows_the_heavier_side_and_a_safe_level_does_not(limit):
    counts = {"safe": (100, 0), "good": (200, 10), "poor": (700, 140), "lucky": (1, 0)}
    frame = pd.DataFrame([(grade, row < bad) for grade, (n, bad) in counts.items() for row in range(n)])
    frame.columns = ["grade", "y"]

    def beside_lucky(growth):
        leaves = grow(frame, sc.Classification("y", risk="gini"), growth=growth).apply({"grade": list(counts)})
        return [grade for grade, leaf in zip(counts, leaves, strict=True) if leaf == leaves[-1]]

    assert beside_lucky(sc.Growth(max_depth=1)) == ["safe", "good", "lucky"]
    assert beside_lucky(sc.Growth(max_depth=1, **limit)) == ["poor", "lucky"]


def test_a_share_is_rounded_up_to_the_count_that_the_model_keeps():
    frame = {"x": np.arange(100), "y": np.arange(100.0) ** 9}
    for share, rows in ((0.07, 7), (0.071, 8)):
        tree = grow(frame, sc.Regression("y"), growth=sc.Growth(2, share))
        assert tree.nodes().n.min() == rows
        assert tree.min_rows == min(rows, 7)


@pytest.mark.slow
def test_every_rule_uses_the_given_edges():
    cuts = {"age": [25, 35.123456789, 60], "score": [-1.3, 0.1], "since": [datetime.date(2020, 7, 2), "2021-01-15"]}
    frame = policies().assign(score=lambda x: x.score.where(x.score.isna(), (x.age - 50) / 20 + x.score / 4))
    growth = sc.Growth(missing="surrogates", competitors=2, cuts=cuts)
    tree = grow(frame, sc.Regression("cost"), features=list(cuts), growth=growth)
    assert set(tree.rules.role) == {0, 1, 2}
    days = [pd.Timestamp(day).value / 1000 for day in cuts["since"]]
    for column, edges in enumerate([cuts["age"], cuts["score"], days]):
        assert set(tree.rules.threshold[tree.rules.column == column]) == set(edges)
    assert {"age < 25", "age < 35.123456789", "score < 0.1", "since < 2021-01-15"} <= {
        condition.removesuffix(" 00:00:00") for condition in tree.nodes().condition
    }
    assert (rows_below(tree, frame).sum(axis=1) == tree.nodes().n).all()


@pytest.mark.slow
def test_the_command_and_the_estimators_take_the_settings(tmp_path, capsys):
    frame, table, model = policies()[["age", "since", "claims", "years"]], tmp_path / "a.csv", tmp_path / "a.json"
    frame.to_csv(table, index=False)
    flags = "--min-exposure 50 --min-events 30 --min-samples-leaf 0.01 --cuts age=25,35 --cuts since=2021-01-15"
    assert main(["fit", str(table), *f"--target claims --exposure years {flags} -o".split(), str(model)]) == 0
    settings = {"min_samples_leaf": 0.01, "min_exposure": 50, "min_events": 30}
    growth = sc.Growth(**settings, cuts={"age": [25, 35], "since": [np.datetime64("2021-01-15")]})
    assert sc.load(model).growth == growth
    assert "age < 35" in capsys.readouterr().out
    assert "age < 35" in str(sc.load(model).tree)
    main(["export", str(model), "--to", "methods"])
    said = " ".join(capsys.readouterr().out.split())
    assert "1% of the rows in a leaf" in said and "at least 30 events" in said and "only at 25 and 35." in said
    estimator = sc.PrunedTreeClassifier(min_events=30, cuts={0: [25, 35]}, select=None)
    tree = estimator.fit(frame[["age"]].to_numpy(), frame.age < 35).fit_.path.maximal
    assert tree.rules.threshold.tolist() == [25]  # a cut at 35 would leave no event above it


def test_rows_with_no_exposure_are_left_out_unless_they_have_claims():
    frame = policies(200)[["age", "claims", "years"]]
    frame.loc[[3, 8], ["claims", "years"]] = 0
    fit = sc.fit(frame, FREQUENCY, select=None)
    assert any(note.startswith("Left out 2 rows with no exposure") for note in fit.notes)
    assert_same_path(fit.path, sc.fit(frame.drop([3, 8]), FREQUENCY, select=None).path)
    frame.loc[8, "claims"] = 1
    with pytest.raises(sc.InputError, match=r"exposure\) must be above zero"):
        sc.fit(frame, FREQUENCY)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (sc.Regression("cost"), {"min_events": 5}, "min_events` counts"),
        (sc.Classification("band"), {"min_events": 5}, "min_events` counts"),
        (sc.Classification("adult"), {"min_events": 5}, "as in positive=False"),
        (sc.Classification("lapsed"), {"min_exposure": 5}, "min_exposure` needs"),
        (sc.Poisson("claims"), {"min_exposure": 5}, "min_exposure` needs"),
        (sc.Survival("years", "member"), {"min_exposure": 5}, "min_exposure` needs"),
        (FREQUENCY, {"min_events": 1e6}, "No leaf can reach min_events"),
        (FREQUENCY, {"min_exposure": 0}, "above zero"),
        (FREQUENCY, {"min_samples_leaf": 1.5}, "a share between 0 and 1"),
        (FREQUENCY, {"cuts": {"agee": [1]}}, "not a feature"),
        (FREQUENCY, {"cuts": {"region": [1]}}, "neither numbers nor dates"),
        (FREQUENCY, {"cuts": {"age": ["2020-01-01"]}}, "Give numbers"),
        (FREQUENCY, {"cuts": {"since": [2020]}}, "Give dates"),
        (FREQUENCY, {"cuts": {"since": ["2020-01-01T00:00+01:00"]}}, "time zone"),
        (FREQUENCY, {"cuts": {"age": [np.nan]}}, "finite numbers"),
        (FREQUENCY, {"cuts": {"age": []}}, "0 edges"),
        (FREQUENCY, {"cuts": {"age": 25}}, "a list of edges"),
    ],
)
def test_a_setting_that_means_nothing_is_refused_by_name(task, settings, message):
    with pytest.raises(sc.InputError, match=message):
        sc.fit(
            policies(200).eval("adult = age > 24"),
            task,
            ["age", "region", "since"],
            growth=sc.Growth(**settings),
            select=None,
        )
