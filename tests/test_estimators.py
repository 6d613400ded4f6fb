import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import secateur as sc
from secateur import PrunedTreeClassifier, PrunedTreeRegressor

REPETITION = {"check_sample_weight_equivalence_on_dense_data": "size limits and folds count rows, not weight"}


@parametrize_with_checks(
    [PrunedTreeClassifier(), PrunedTreeRegressor(), PrunedTreeRegressor(loss="poisson")],
    expected_failed_checks=lambda estimator: REPETITION,
)
@pytest.mark.slow
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [PrunedTreeClassifier(), PrunedTreeRegressor()], ids=str)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def table(n=600):
    random = np.random.default_rng(0)
    x, kind, code = random.normal(size=n), random.choice(["flat", "house", "barn"], n), random.integers(0, 5, n)
    signal = x + (kind == "house") + (code == 2) + random.normal(size=n) / 2
    years = random.uniform(0.5, 2, n)
    return pd.DataFrame(
        {
            "x": np.where(random.random(n) < 0.05, np.nan, x),
            "kind": kind,
            "code": code,
            "label": np.where(signal > 0.5, "yes", "no"),
            "amount": np.exp(signal / 2),
            "claims": random.poisson(years * np.exp(signal)),
            "years": years,
            "w": random.integers(1, 4, n),
            "family": random.integers(0, 150, n),
        },
        index=random.permutation(n),
    )


FEATURES = ["x", "kind", "code"]
FORMS = {
    "pandas": lambda X: X,
    "category": lambda X: X.astype({"kind": "category"}),
    "unnamed": lambda X: X.set_axis(range(3), axis="columns"),
    "polars": pl.from_pandas,
    "arrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
    "objects": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_tree_that_fit_gives(form):
    rows, costs = table(), {("yes", "no"): 2}
    X, growth = FORMS[form](rows[FEATURES]), sc.Growth(min_samples_leaf=10, monotone={"x": 1})
    model = PrunedTreeClassifier(costs=costs, categorical=[2], monotone=[1, 0, 0], min_samples_leaf=10, seed=3)
    model.fit(X, rows.label, sample_weight=rows.w.reset_index(drop=True), groups=rows.family)
    fit = sc.fit(rows, sc.Classification("label", costs), FEATURES, ["code"], "w", "family", growth, seed=3)
    assert model.predict(X).tolist() == fit.tree.predict(rows).tolist() and model.classes_.tolist() == ["no", "yes"]
    np.testing.assert_array_equal(model.predict_proba(X), fit.tree.predict_proba(rows))
    np.testing.assert_allclose(model.feature_importances_, fit.importance[FEATURES] / fit.importance.sum())
    assert hasattr(model, "feature_names_in_") == (form not in ("unnamed", "objects", "lists"))
    assert np.shape(X)[1] == 3


@pytest.mark.parametrize(
    ("settings", "task"),
    [
        ({"bounds": (0, 50), "select": "holdout"}, sc.Regression("amount", (0, 50))),
        ({"loss": "poisson", "shrink": 0.5}, sc.Poisson("claims", "years", 0.5)),
        ({"loss": "gamma", "select": "1se"}, sc.Tweedie("amount")),
        ({"loss": "tweedie", "power": 1.3, "loss_cap": 9, "select": "holdout"}, sc.Tweedie("claims", 1.3, "years", 9)),
    ],
)
def test_each_loss_is_its_task(settings, task):
    rows = table()
    exposure = rows.years if "years" in task.columns else None
    model = PrunedTreeRegressor(**settings).fit(rows[FEATURES], rows[task.target], exposure=exposure)
    fit = sc.fit(rows, task, FEATURES, groups=False, select=model.select)
    np.testing.assert_array_equal(model.predict(rows[FEATURES]), fit.tree.predict(rows))
    np.testing.assert_array_equal(model.path_.alphas, fit.path.alphas)
    assert (model.certificate_ is not None) == (model.select == "holdout")


@pytest.mark.parametrize("n", [1, 256, 600])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_arrays_take_the_same_route_as_frames(n, dtype):
    X = (np.random.default_rng(0).normal(size=(600, 6)) * 9).astype(dtype)
    model = PrunedTreeRegressor(select=None).fit(X, X[:, 4] * np.sign(X[:, 1]))
    expected = model.tree_.predict(pd.DataFrame(X[:n]).add_prefix("x"))
    for rows in (X[:n], np.asfortranarray(X[:n])):
        np.testing.assert_array_equal(model.predict(rows), expected)


def test_numeric_levels_in_an_array_are_matched_by_label():
    X = np.tile([10.0, 20.0, 30.0], 30)[:, None]
    model = PrunedTreeClassifier(categorical=[0]).fit(X, X[:, 0] == 20)
    assert model.tree_.n_leaves == 2 and model.predict(np.array([[20.0], [30.0]])).tolist() == [True, False]


def test_a_class_of_no_weight_keeps_its_column():
    y = np.repeat([5, 7, 9], 30)
    model = PrunedTreeClassifier().fit(y[:, None], y, sample_weight=y != 5)
    assert model.predict([[7], [9]]).tolist() == [7, 9] and model.predict_proba([[9]]).tolist() == [[0, 0, 1]]


def test_a_feature_may_be_called_y():
    X = pd.DataFrame({"y": np.arange(40.0)})
    assert PrunedTreeRegressor(max_leaves=2).fit(X, X.y // 20).predict(X).tolist() == (X.y // 20).tolist()


@pytest.mark.slow
def test_a_search_in_workers_tunes_a_fixed_pruning():
    rows = table()
    X, pipeline = rows[["x", "code"]], make_pipeline(StandardScaler(), PrunedTreeClassifier())
    search = GridSearchCV(pipeline, {"prunedtreeclassifier__max_leaves": [1, 4]}, cv=2, n_jobs=2).fit(X, rows.label)
    model = search.best_estimator_[-1]
    assert model.max_leaves == 4 and 1 < model.tree_.n_leaves <= 4 and model.fit_.selection is None
    assert pickle.loads(pickle.dumps(search)).predict(X).tolist() == search.predict(X).tolist()
    for name, values in (("alpha", model.path_.alphas), ("cp", model.path_.cps)):
        again = clone(model).set_params(max_leaves=None, **{name: values[-2]}).fit(X, rows.label)
        assert again.tree_.n_leaves == model.path_.n_leaves[-2]


def test_exposure_in_totals_scores_and_searches():
    rows = table()
    X, model = rows[FEATURES], PrunedTreeRegressor(loss="poisson")
    totals = model.fit(X, rows.claims, exposure=rows.years).predict(X, exposure=rows.years)
    flat = rows.years * rows.claims.sum() / rows.years.sum()
    explained = 1 - mean_poisson_deviance(rows.claims, totals) / mean_poisson_deviance(rows.claims, flat)
    assert model.score(X, rows.claims, exposure=rows.years) == pytest.approx(explained)
    with pytest.raises(sc.InputError, match="needs their exposure"):
        model.score(X, rows.claims)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(exposure=True).set_score_request(exposure=True)
        search = GridSearchCV(model, {"cp": [0.01, 1.0]}, cv=2).fit(X, rows.claims, exposure=rows.years)
    assert search.best_params_ == {"cp": 0.01}


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"alpha": 1, "cp": 0.1}, {}, "only one"),
        ({"alpha": 1, "select": "cv"}, {}, "only one"),
        ({"loss": "poison"}, {}, "Did you mean 'poisson'"),
        ({"loss": "gamma", "bounds": (0, 1)}, {}, "bounds go with"),
        ({"monotone": [1]}, {}, "monotone does not fit"),
        ({"categorical": [3]}, {}, "no column 3"),
        ({}, {"exposure": np.ones(600)}, "needs a rate"),
        ({}, {"groups": [1, 2]}, "one value a row"),
    ],
)
def test_bad_settings(settings, arguments, message):
    rows = table()
    with pytest.raises(sc.InputError, match=message):
        PrunedTreeRegressor(**settings).fit(rows[FEATURES], rows.amount, **arguments)


@pytest.mark.slow
def test_without_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; import secateur; secateur.PrunedTreeClassifier"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in error and ".[sklearn]" in error
