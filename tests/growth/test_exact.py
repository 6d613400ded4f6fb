import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.kernels.layout import FAR_ROWS
from secateur.measure.checks import check_tree
from secateur.tree.conditions import split_at
from tests.naive.splits import best_split, impurity_of
from tests.problems import FEATURES, KINDS, grow, problem, rows_below

pytestmark = pytest.mark.kernels

ORDERED = ["smooth", "coarse", "few", "grade", "flag"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("seed", "missing", "method", "min_leaf", "weights"),
    [(0, 0, "learn", 1, None), (1, 0.15, "learn", 1, "w"), (2, 0.2, "learn", 4, None), (3, 0.15, "surrogates", 3, "w")],
)
@pytest.mark.slow
def test_every_split_equals_a_naive_search(kind, seed, missing, method, min_leaf, weights):
    frame, task, criterion = problem(kind, seed, 90, missing)
    # Where a limit rules out the best subset of levels, only runs of sorted levels are tried, as in rpart.
    exhaustive = kind in ("classes", "class entropy", "costs") or (min_leaf == 1 and kind != "tweedie")
    features = FEATURES if exhaustive else ORDERED
    growth = sc.Growth(5, min_leaf, 6, criterion, method)
    tree = grow(frame, task, features=features, weights=weights, growth=growth)
    check_tree(tree)
    impurity = impurity_of(frame, task, criterion, frame.w.to_numpy() if weights else np.ones(len(frame)))
    reaches = rows_below(tree, frame)
    assert tree.n_leaves > 4
    assert (reaches.sum(axis=1) == tree.nodes().n).all()
    for node, rows in enumerate(reaches):
        splittable = rows.sum() >= 5 and tree.depths[node] < 6 and impurity(rows) > 1e-12
        gain, column, left = best_split(frame, features, rows, impurity, min_leaf, method == "learn")
        if tree.is_leaf[node]:
            assert not splittable or column is None or (method == "surrogates" and gain < 1e-9)
            continue
        question = split_at(tree.structure, node).questions[0]
        assert splittable
        assert question.score == pytest.approx(gain, rel=1e-8, abs=1e-9)
        assert question.column.name == column or (method == "surrogates" and gain < 1e-9)
        if question.column.name == column and column not in ("colour", "flag"):
            counted = frame[column].notna().to_numpy() | (method == "learn")
            assert (reaches[node + 1] == left)[counted].all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("missing", ["learn", "surrogates"])
@pytest.mark.slow
def test_row_order_and_threads_change_nothing(kind, missing):
    frame, task, criterion = problem(kind, 4, 6000, 0.05)
    options = {"features": FEATURES, "growth": sc.Growth(criterion=criterion, missing=missing)}
    one = sc.fit(frame, task, n_jobs=1, select=sc.CrossValidation(3), **options)
    other = sc.fit(frame.sample(frac=1, random_state=1), task, n_jobs=3, select=sc.CrossValidation(3), **options)
    assert one.path.maximal.nodes().condition.equals(other.path.maximal.nodes().condition)
    pd.testing.assert_frame_equal(one.table, other.table, rtol=1e-8)
    assert one.tree.n_leaves == other.tree.n_leaves


@pytest.mark.parametrize("seed", range(3))
def test_column_order_and_names_change_no_prediction(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd"))
    frame["y"] = frame.a * frame.b + random.normal(size=3000)
    other = frame[list("ydbca")].rename(columns={"a": "z"})
    options = {"growth": sc.Growth(min_samples_leaf=40), "select": "holdout"}
    predictions = (sc.fit(x, sc.Regression("y"), **options).tree.predict(x) for x in (frame, other))
    assert np.allclose(*predictions)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (0.1, -7), (2.0**-20, 1e6)])
def test_the_unit_and_offset_of_the_target_change_nothing(scale, offset):
    frame, task, _ = problem("regression", 5, 1500, 0.1)
    frame["y"] = frame.y.round()  # ties abound
    plain, moved = (sc.fit(x, task, FEATURES) for x in (frame, frame.assign(y=frame.y * scale + offset)))
    assert plain.path.maximal.nodes().condition.equals(moved.path.maximal.nodes().condition)
    assert np.array_equal(plain.path.n_leaves, moved.path.n_leaves)
    assert np.allclose(plain.path.alphas, moved.path.alphas / scale**2)
    assert plain.tree.n_leaves == moved.tree.n_leaves


@pytest.mark.parametrize("kind", ["binary", "costs", "regression", "gamma"])
def test_tripled_weights_change_nothing_and_a_zero_weight_is_a_dropped_row(kind):
    frame, task, _ = problem(kind, 6, 400, 0.1)
    frame.loc[::5, "w"] = 0
    fits = [sc.fit(x, task, FEATURES, weights="w") for x in (frame, frame.assign(w=3 * frame.w), frame[frame.w > 0])]
    for other in fits[1:]:
        assert fits[0].path.maximal.nodes().condition.equals(other.path.maximal.nodes().condition)
        assert np.allclose(fits[0].table.heldout_loss, other.table.heldout_loss)
        assert np.allclose(fits[0].table.heldout_se, other.table.heldout_se)


def test_awkward_floats_are_all_separated():
    values = [-np.inf, -1.7e308, -1e-300, -5e-324, 0.0, 5e-324, 1.0, np.nextafter(1, 2), 1.6e308, 1.7e308, np.inf]
    for copies in (1, 300):  # sorted, then counted
        frame = pd.DataFrame({"x": [*values, -0.0] * copies, "y": [*range(len(values)), 4] * copies})
        tree = grow(frame, sc.Regression("y"))
        assert tree.n_leaves == len(values)
        assert (tree.predict(frame) == frame.y).all()


@pytest.mark.parametrize("seed", range(4))
def test_long_columns_sort_as_numpy_does(seed):
    random = np.random.default_rng(seed)
    x = [
        1 + random.integers(0, 900, 3000) * 2.0**-50,
        random.integers(-700, 700, 3000),
        random.standard_cauchy(3000) ** 9,
    ]
    x = np.concatenate([*x[seed:], [np.nan] * 5, [1e300, -1e300] * 700])
    frame = pd.DataFrame({"x": x, "y": np.unique(x, return_inverse=True)[1]}).sample(frac=1, random_state=0)
    tree = grow(frame, sc.Regression("y"))
    assert tree.n_leaves == frame.y.nunique()
    assert (tree.predict(frame) == frame.y).all()


def test_a_zero_gain_split_is_made_so_that_xor_is_solved():
    frame = pd.DataFrame({"a": [0, 0, 1, 1] * 10, "b": [0, 1, 0, 1] * 10, "y": [0, 1, 1, 0] * 10})
    assert sc.fit(frame, sc.Classification("y"), select=None).path.n_leaves.tolist() == [4, 1]


def test_depth_has_no_limit_on_request():
    frame = pd.DataFrame({"x": np.arange(3000), "y": np.arange(3000) % 2})
    tree = grow(frame, sc.Classification("y"), growth=sc.Growth(2, 1, None))
    assert tree.depths.max() == 2999
    assert (tree.predict(frame) == frame.y).all()


@pytest.mark.parametrize("kind", ["binary", "entropy", "regression", "poisson", "tweedie"])
@pytest.mark.parametrize("missing", ["learn", "surrogates"])
def test_monotone_constraints_hold_in_every_subtree(kind, missing):
    frame, task, criterion = problem(kind, 7, 900, 0.1)
    growth = sc.Growth(6, 2, criterion=criterion, missing=missing, monotone={"smooth": 1, "coarse": -1, "grade": 1})
    path = sc.fit(frame, task, FEATURES, growth=growth, select=None).path
    assert path.maximal.n_leaves > 15
    sweeps = {"smooth": np.linspace(-3, 3, 30), "coarse": np.linspace(450, 0, 30), "grade": ["low", "mid", "high"]}
    for name, values in sweeps.items():
        probes = frame.iloc[np.repeat(np.arange(150), len(values))].assign(**{name: np.tile(values, 150)})
        for tree in [path.maximal, *(path[step] for step in range(0, len(path), len(path) // 8 + 1))]:
            fitted = tree.predict_proba(probes)[:, 1] if tree.classes else tree.predict(probes)
            assert (np.diff(fitted.reshape(150, -1)) >= 0).all()


def test_competitors_are_the_next_best_columns():
    frame, task, _ = problem("regression", 8, 200)
    with_them = grow(frame, task, features=FEATURES, growth=sc.Growth(2, 1, competitors=3))
    assert with_them.nodes().equals(grow(frame, task, features=FEATURES).nodes())
    impurity, rows = impurity_of(frame, task, None, np.ones(200)), np.ones(200, bool)
    ranked = sorted((best_split(frame, [name], rows, impurity, 1, True)[:2] for name in FEATURES), reverse=True)
    rivals = split_at(with_them.structure, 0).competitors
    assert [rival.column.name for rival in rivals] == [name for _, name in ranked[1:4]]
    assert [rival.score for rival in rivals] == pytest.approx([gain for gain, _ in ranked[1:4]])


def test_a_factor_that_mirrors_the_split_is_its_surrogate():
    frame = pd.DataFrame({"x": range(40), "side": ["low"] * 15 + ["high"] * 25, "y": [0] * 15 + [1] * 25})
    tree = grow(frame, sc.Classification("y"), growth=sc.Growth(missing="surrogates"))
    assert tree.predict({"x": [np.nan] * 3, "side": ["low", "high", None]}, allow_missing=True).tolist() == [0, 1, 1]
    assert tree.importance["side"] == tree.importance["x"] == pytest.approx(2 * 15 * 25 / 40)


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_many_levels_win_when_they_carry_the_signal(classes):
    random = np.random.default_rng(0)
    level = random.integers(0, 300, 6000)
    y = np.where(random.random(6000) < 0.9, level % max(classes, 2), 0)
    frame = pd.DataFrame({"weak": y + random.normal(0, 3, 6000), "code": [f"c{x}" for x in level], "y": y})
    tree = sc.fit(frame, sc.Classification("y") if classes > 1 else sc.Regression("y"), select="cv").tree
    assert split_at(tree.structure, 0).questions[0].column.name == "code"
    assert np.mean(np.round(tree.predict(frame)) == level % max(classes, 2)) > 0.99


@pytest.mark.parametrize("ties", [False, True])
def test_a_node_large_enough_to_prefetch_finds_a_planted_step(ties):
    x = np.random.default_rng(0).random(3 * FAR_ROWS)
    x = x.round(5) if ties else x
    tree = grow({"x": x, "y": (x > 0.4) + 2.0 * (x > 0.9)}, sc.Regression("y"))
    assert sorted(tree.nodes().n[tree.is_leaf]) == sorted(np.bincount(np.digitize(x, [0.4, 0.9], right=True)))
