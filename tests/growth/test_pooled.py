"""A table that repeats a few covariate patterns is worked on by pattern. No result may show it."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.data import patterns
from secateur.growth.exact import grower
from tests.naive.splits import best_split, impurity_of
from tests.problems import KINDS, grow, problem, rows_below

pytestmark = pytest.mark.kernels

FEW = ["few", "grade", "flag"]


def repetitive(kind, rows, missing=0.1):
    """A problem in which most targets are classes or zeros, as pools need."""
    frame, task, criterion = problem(kind, 0, rows, missing)
    if kind in ("regression", "poisson", "tweedie", "survival"):
        frame["y"] *= np.random.default_rng(1).random(rows) < 0.3
    return frame, task, criterion


@pytest.fixture
def pooled(monkeypatch):
    """Lets small tables be pooled, and lists the trees that were."""
    trees = []
    original = grower.pooled_rows
    monkeypatch.setattr(patterns, "FEWEST_ROWS", 100)
    monkeypatch.setattr(grower, "pooled_rows", lambda *given: trees.append(True) or original(*given))
    return trees


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "gamma"])
def test_every_split_of_pools_equals_a_naive_search_of_the_rows(kind, pooled):
    frame, task, criterion = repetitive(kind, 700)
    tree = grow(frame, task, features=FEW, weights="w", growth=sc.Growth(30, 9, 4, criterion))
    assert pooled
    assert tree.n_leaves > 4
    impurity = impurity_of(frame, task, criterion, frame.w.to_numpy())
    scores = dict(zip(tree.rules.node, tree.rules.score, strict=True))
    for node, rows in enumerate(rows_below(tree, frame)):
        gain, column, _ = best_split(frame, FEW, rows, impurity, 9, True)
        splittable = rows.sum() >= 30 and tree.depths[node] < 4 and impurity(rows) > 1e-12 and column is not None
        assert splittable == (node in scores)
        if splittable:
            assert scores[node] == pytest.approx(gain, rel=1e-8, abs=1e-9)


OPTIONS = {
    "defaults": {},
    "folds": {"select": sc.CrossValidation(3)},
    "weights": {"weights": "w", "select": sc.CrossValidation(3)},
    "frequencies": {"weights": "k", "weight_kind": "frequency", "select": "holdout"},
    "share": {"growth": sc.Growth(min_samples_leaf=0.01, competitors=2), "select": sc.CrossValidation(3)},
    "cuts": {"growth": sc.Growth(cuts={"few": [1.5]})},
    "start": {"start": {"column": "few", "below": 2, "left": {}, "right": {}}, "select": sc.CrossValidation(3)},
    "many levels": {"features": ["district", "flag"], "weights": "w", "select": None},
}
TARIFF = {
    "sizes": {"growth": sc.Growth(min_exposure=80, min_events=15), "select": sc.CrossValidation(3)},
    "monotone": {"growth": sc.Growth(monotone={"few": 1})},
}
CASES = [(kind, name) for kind in ("binary", "classes", "poisson") for name in OPTIONS]
CASES += [("poisson", name) for name in TARIFF] + [(kind, "folds") for kind in ("costs", "regression", "survival")]


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_a_fit_by_pattern_equals_one_by_row(kind, name, pooled, monkeypatch):
    frame, task, _ = repetitive(kind, 6000)
    frame["k"] = 1 + frame.index % 3
    frame["district"] = pd.qcut(frame.smooth, 40, labels=False).astype("category")
    frame["y"] = frame.y.astype(object).mask(frame.index % 50 == 0)
    options = {"features": [*FEW, "colour"]} | (OPTIONS | TARIFF)[name]
    by_pattern = sc.fit(frame, task, **options)
    assert pooled
    monkeypatch.setattr(patterns, "FEWEST_ROWS", 10**9)
    by_row = sc.fit(frame, task, **options)

    one, other = by_pattern.path.maximal, by_row.path.maximal
    assert one.n_leaves > 4
    pd.testing.assert_frame_equal(one.nodes(), other.nodes(), rtol=1e-8)
    np.testing.assert_allclose(one.rules.score, other.rules.score, rtol=1e-7, atol=1e-9)
    pd.testing.assert_frame_equal(by_pattern.table, by_row.table, rtol=1e-8)
    np.testing.assert_allclose(one.baseline.shares, other.baseline.shares)
    assert one.provenance.digests == other.provenance.digests
    assert str(by_pattern) == str(by_row)


def test_copies_of_rows_are_found_and_known_again_by_pattern(pooled):
    frame, task, _ = problem("binary", 0, 600)
    copied = frame[["smooth", "coarse", "few", "y"]].sample(6000, replace=True, random_state=0)
    fit = sc.fit(copied, task, select=None)
    assert pooled
    assert fit.tree.provenance.design.copies
    with pytest.raises(sc.InputError, match="equal in their predictors"):
        sc.certify(fit, frame[:400])


def test_rows_that_share_a_hash_but_differ_are_not_taken_for_one(monkeypatch):
    columns = {0: np.tile([1.0, np.nan], 10_000), 1: np.zeros(20_000)}
    assert patterns.Patterns.of(columns, None).number == 2
    original = patterns.hash_content
    monkeypatch.setattr(patterns, "hash_content", lambda columns: original(columns[:1]))
    columns[1][-2] = np.nan
    assert patterns.Patterns.of(columns, None) is None
