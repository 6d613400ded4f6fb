"""Categorical trees fitted here. Collected only with scikit-learn 1.10 or later."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

import secateur as sc
from tests.exporters.engines import in_python, in_sqlite
from tests.importers.categorical_trees import CASES, table
from tests.importers.tables import real_table

pytestmark = pytest.mark.filterwarnings("ignore:Levels not seen")


def assert_alike(model, rows):
    tree = sc.from_sklearn(model)
    assert np.array_equal(tree.predict(rows), model.predict(rows))
    ours, theirs = tree.apply(rows).tolist(), model.apply(rows).tolist()
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 1
    return tree


def test_alternating_zones():
    zones = np.array([[1], [2], [3], [4]])
    tree = assert_alike(DecisionTreeClassifier(categorical_features=[0]).fit(zones, [0, 1, 0, 1]), zones)
    assert tree.predict(zones).tolist() == [0, 1, 0, 1] and "x0 in {1, 3}" in str(tree)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("kind", "towns"), [(DecisionTreeRegressor, 3), (DecisionTreeRegressor, 250), (ExtraTreeRegressor, 1500)]
)
def test_full_trees_with_missing_and_unseen_levels(case, kind, towns):
    seed = list(CASES).index(case)
    model = kind(categorical_features=["zone", "town", "flag"], random_state=seed)
    rows = table(case, 9, 3000, towns, unseen=2)[0]
    tree = assert_alike(model.fit(*table(case, seed, 2000, towns)), rows)
    for engine in (in_sqlite, in_python):
        assert engine(tree, rows[:200], output="leaf") == tree.apply(rows[:200]).tolist()


@pytest.mark.parametrize(
    ("name", "target", "kind"),
    [
        ("diamonds", "price", DecisionTreeRegressor),
        ("diamonds", "cut", ExtraTreeClassifier),
        ("credit_data", "Status", DecisionTreeClassifier),
    ],
)
def test_pandas_categories_of_real_tables(name, target, kind):
    frame = real_table(name)
    X = frame.drop(columns=target).apply(lambda x: x if x.dtype.kind in "if" else x.astype("category"))
    model = kind(categorical_features="from_dtype", min_samples_leaf=5, random_state=0).fit(X[::2], frame[target][::2])
    assert_alike(model, X)
    assert_alike(model, X.mask(np.random.default_rng(0).random(X.shape) < 0.2))


def test_categories_in_an_order_of_their_own():
    sizes = pd.DataFrame({"size": pd.Categorical(list("SMLX"), list("ZSMLX"), ordered=True)})
    assert_alike(DecisionTreeRegressor(categorical_features="from_dtype").fit(sizes, [1, 5, 2, 7]), sizes)


def test_a_member_of_a_forest_has_no_labels():
    forest = RandomForestRegressor(2, categorical_features=["zone", "town", "flag"]).fit(*table("best", 0, 99))
    with pytest.raises(sc.InputError, match="not their labels"):
        sc.from_sklearn(forest.estimators_[0])
