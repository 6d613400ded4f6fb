"""Categorical trees, from the arrays that scikit-learn 1.10 made."""

import numpy as np
import pytest

import secateur as sc
from tests.exporters.engines import in_duckdb, in_python, in_sqlite
from tests.importers.categorical_trees import CASES, new_rows, stand_in

pytestmark = pytest.mark.filterwarnings("ignore:Levels not seen")


@pytest.mark.parametrize("case", CASES)
def test_predicts_as_recorded(case, tmp_path):
    model, leaves = stand_in(case)
    values = model.tree_.value[leaves, 0]
    expected = (values.argmax(axis=1) if case == "classes" else values[:, 0]).tolist()
    sc.save(sc.from_sklearn(model), tmp_path / "m.json")
    tree, rows = sc.load(tmp_path / "m.json").tree, new_rows(case)
    assert tree.predict(rows).tolist() == expected
    assert len(set(zip(tree.apply(rows), leaves, strict=True))) == len(set(leaves))
    assert [column.kind for column in sc.from_sklearn(model).schema] == ["number", "category", "category", "boolean"]
    for engine in (in_sqlite, in_duckdb, in_python):
        assert engine(tree, rows, output="leaf") == tree.apply(rows).tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"split_kind": lambda x: np.where(x["split_kind"] == 1, 3, x["split_kind"])}, "kind of split"),
        ({"split_kind": lambda x: np.minimum(x["split_kind"], 0)}, "kind of split"),
        ({"feature": lambda x: np.minimum(x["feature"], 0)}, "kind of split on 'x'"),
        ({"slope": lambda x: x["threshold"]}, "field 'slope'"),
    ],
)
def test_unknown_splits_are_refused(changes, message):
    with pytest.raises(sc.InputError, match=message):
        sc.from_sklearn(stand_in("best", **changes)[0])


@pytest.mark.parametrize(
    ("towns", "message"),
    [
        (np.array(["a", None, np.nan], object), "None from NaN"),
        (np.arange(70_000), "70,000 levels"),
        (np.array(["2020-01-01", "2020-01-02"], "M8[ns]"), "dates"),
    ],
)
def test_categories_that_cannot_be_held_are_refused(towns, message):
    model = stand_in("random")[0]
    model._categorical_encoder.categories_[1] = towns
    with pytest.raises(sc.InputError, match=message):
        sc.from_sklearn(model)
