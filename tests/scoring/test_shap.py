import itertools

import numpy as np
import pandas as pd
import pytest

import secateur as sc

pytestmark = pytest.mark.slow


def table(n=400):
    random = np.random.default_rng(0)
    kind, x, minutes = random.choice(list("abcd"), n), random.normal(size=n), random.integers(0, 60, n)
    y = np.isin(kind, ["a", "c"]) * (x > 0) * 3 + (minutes > 30) + random.normal(size=n) / 3
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")
    frame = pd.DataFrame({"kind": kind, "x": x, "at": at})
    return frame.mask(random.random(frame.shape) < 0.15), y


@pytest.mark.parametrize("missing", ["learn", "surrogates"])
def test_values_are_shapleys_by_enumeration(missing):
    X, y = table()
    model = sc.PrunedTreeRegressor(max_leaves=12, missing=missing).fit(X, y)
    rows, background = X[:12], X[100:130].reset_index(drop=True)
    found = sc.shap_values(model, rows, background)
    assert found.feature_names == list(X) and rows.isna().any().all()
    pairs = rows.merge(background, how="cross", suffixes=("", "_other"))

    def worth(known):
        mixed = pd.DataFrame({name: pairs[name if name in known else f"{name}_other"] for name in X})
        return model.predict(mixed).reshape(len(rows), -1).mean(axis=1)

    expected = pd.DataFrame(0.0, rows.index, X.columns)
    for order in itertools.permutations(X):
        for place, name in enumerate(order):
            expected[name] += (worth(order[: place + 1]) - worth(order[:place])) / 6
    np.testing.assert_allclose(found.values, expected, atol=1e-10)
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(rows))


@pytest.mark.parametrize("width", [1, 12])
def test_values_add_up_to_a_probability(width):
    X = np.random.default_rng(0).normal(size=(1500, width))
    model = sc.PrunedTreeClassifier(select=None).fit(X, X.sum(axis=1) > 0)
    found = sc.shap_values(model, X[:20], X, positive=False)
    assert found.shape == (20, width)
    np.testing.assert_allclose(
        found.base_values + found.values.sum(axis=1), model.predict_proba(X[:20])[:, 0], atol=1e-9
    )
    with pytest.raises(sc.InputError, match="background"):
        sc.shap_values(model, X[:1])
