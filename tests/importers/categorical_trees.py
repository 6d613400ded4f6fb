"""scikit-learn trees with categorical features, which need version 1.10, and a record of them for older versions.

To record them again: python -m tests.importers.categorical_trees
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import sklearn.tree

RECORD = Path(__file__).with_suffix(".json")
CASES = {
    "best": ("DecisionTreeRegressor", ["zone", "town", "flag"]),
    "classes": ("DecisionTreeClassifier", ["zone", "town", "flag"]),
    "random": ("ExtraTreeRegressor", ["zone", "town", "flag"]),
    "none": ("DecisionTreeRegressor", ["zone", "town", "flag"]),
}


def table(case, seed, n, towns=70, unseen=0):
    """Rows with holes in them, and a target. Case "none" spells a missing town as None, which is a category."""
    random = np.random.default_rng(seed)
    zone, town = random.integers(1, 5 + unseen, n), random.integers(0, towns + unseen, n)
    flag, x, holes = random.random(n) < 0.5, random.normal(size=n), random.random((2, n)) < 0.15
    y = 2 * (zone % 2) + np.where(holes[1], 4, town % 3) + flag + x / 2
    names = np.where(holes[1], None if case == "none" else np.nan, np.array([f"t{i}" for i in town], object))
    frame = {"x": x, "zone": np.where(holes[0], np.nan, zone), "town": pd.Series(names, dtype=object), "flag": flag}
    return pd.DataFrame(frame), (y > 3) * 1 if case == "classes" else y


def new_rows(case):
    return table(case, 1, 300, unseen=3)[0]


def fit(case):
    kind, categorical = CASES[case]
    model = getattr(sklearn.tree, kind)(categorical_features=categorical, max_leaf_nodes=16, random_state=0)
    return model.fit(*table(case, 0, 800))


def record(case):
    model = fit(case)
    nodes = model.tree_.__getstate__()["nodes"]
    return {
        "nodes": {name: nodes[name].tolist() for name in nodes.dtype.names},
        "dtypes": {name: nodes[name].dtype.str for name in nodes.dtype.names},
        "values": model.tree_.value.tolist(),
        "categories": [labels.tolist() for labels in model._categorical_encoder.categories_],
        "leaves": model.apply(new_rows(case)).tolist(),
    }


def stand_in(case, **changes):
    """An estimator that carries the recorded arrays, with `changes` to its nodes, and its recorded leaves."""
    saved = json.loads(RECORD.read_text())[case]
    fields = {name: np.array(values, saved["dtypes"][name]) for name, values in saved["nodes"].items()}
    for name, change in changes.items():
        fields[name] = change(fields)
    nodes = np.zeros(len(saved["values"]), [(name, x.dtype, x.shape[1:]) for name, x in fields.items()])
    for name, values in fields.items():
        nodes[name] = values
    kind, categorical = CASES[case]
    model, values = getattr(sklearn.tree, kind)(), np.array(saved["values"])
    model.tree_ = SimpleNamespace(__getstate__=lambda: {"nodes": nodes, "values": values}, value=values)
    model.feature_names_in_ = new_rows(case).columns.to_numpy()
    model.n_features_in_, model.n_outputs_ = len(model.feature_names_in_), 1
    model.is_categorical_ = np.isin(model.feature_names_in_, categorical)
    model._categorical_encoder = SimpleNamespace(categories_=[np.array(x, object) for x in saved["categories"]])
    if case == "classes":
        model.classes_ = np.array([0, 1])
    return model, np.array(saved["leaves"])


if __name__ == "__main__":
    lines = [f'"{case}": {json.dumps(record(case), separators=(",", ":"))}' for case in CASES]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
