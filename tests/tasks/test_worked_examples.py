"""Each task on a table whose right answer is plain."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.problems import grow

CLASSES, NUMBERS = sc.Classification("y"), sc.Regression("y")


def test_costs_are_not_transposed_in_cross_validation():
    frame = pd.DataFrame({"x": [0] * 90 + [1] * 10, "y": [0] * 90 + [1] * 10, "fold": np.arange(100) % 10})
    root = sc.fit(frame, sc.Classification("y", costs={(1, 0): 5}), select=sc.CrossValidation("fold")).table.iloc[-1]
    assert root.risk == 50
    assert root.heldout_loss * 100 == pytest.approx(50)


def test_costs_leave_probabilities_alone():
    tree = grow({"x": [0] * 7, "y": [1] * 5 + [0] * 2}, sc.Classification("y", costs={(1, 0): 2}))
    assert tree.predict_proba({"x": [0]})[0] == pytest.approx([2 / 7, 5 / 7])


def test_a_rare_class_gives_a_root_that_explains_itself():
    frame = pd.DataFrame({"x": [0] * 100 + [1] * 100, "y": [1] + [0] * 99 + [1] * 40 + [0] * 60})
    fit = sc.fit(frame, sc.Classification("y", risk="error"))
    assert fit.tree.n_leaves == 1
    assert all(words in " ".join(str(fit).split()) for words in ("no split changes", "costs", "risk='gini'"))
    for risk in ("gini", "entropy"):
        tree = sc.fit(frame, sc.Classification("y", risk=risk)).tree
        assert tree.predict_proba({"x": [0, 1]})[:, 1] == pytest.approx([0.01, 0.4])


def test_a_segment_with_no_claims_has_finite_held_out_deviance():
    fit = sc.fit({"x": [0] * 20 + [1] * 20, "y": [0] * 20 + [0, 1] * 10}, sc.Poisson("y"))
    assert fit.tree.n_leaves == 2
    assert np.isfinite(fit.table.heldout_loss).all()


def test_each_survival_leaf_has_a_curve_and_a_median():
    frame = pd.DataFrame({"x": [0] * 20 + [1] * 20, "time": [*range(1, 21), *range(10, 201, 10)], "event": 1})
    tree = sc.fit(frame, sc.Survival("time", "event")).tree
    assert tree.leaves()["median"].tolist() == [10.5, 105]
    assert np.allclose(tree.predict_survival({"x": [0, 1]}, [0, 10, 100]), [[1, 0.5, 0], [1, 0.95, 0.5]])
