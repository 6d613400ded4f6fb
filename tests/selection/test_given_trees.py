"""Certifying a tree that was made elsewhere, and hold-outs of rows that the user gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import secateur as sc

LOANS = pd.read_csv(Path(__file__).parents[2] / "examples/loans.csv")
OLD, NEW, COLUMNS = LOANS[:5000], LOANS[5000:], ["income", "debt_ratio", "late_payments"]


def handed(**settings):
    return DecisionTreeClassifier(random_state=0, **settings).fit(OLD[COLUMNS], OLD.default)


@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 20}], ids=["first on its path", "off its path"])
@pytest.mark.parametrize("options", [{}, {"max_risk": 0.3}])
@pytest.mark.slow
def test_a_tree_stands_and_a_path_is_chosen_from(settings, options, tmp_path):
    tree = sc.from_sklearn(handed(**settings), target="default")
    sc.save(tree, tmp_path / "tree.json")
    first = sc.Fit.of(sc.pruning_path(tree))
    for model, own in ((tree, tree), (sc.load(tmp_path / "tree.json"), tree), (first, first.tree)):
        assert sc.certify(model, NEW, **options).tree.n_leaves == own.n_leaves > 20
    assert sc.certify(first.path, NEW, **options).tree.n_leaves < 20


def test_each_wrong_turn_of_a_validator_names_the_right_one():
    model = handed(max_depth=4)
    tree = sc.from_sklearn(model, target="default")
    for attempt, remedy in (
        (lambda: sc.certify(model, NEW), "from_sklearn"),
        (lambda: sc.certify(sc.from_sklearn(model), NEW), "target"),
        (lambda: sc.certify(tree, NEW, max_leaves=3), "path.at"),
        (lambda: sc.certify(tree, NEW, budget="uniform"), "path"),
        (lambda: sc.report(sc.certify(tree, NEW)), "certified_fit"),
    ):
        with pytest.raises(sc.InputError, match=remedy):
            attempt()
    assert "certify the path" in str(sc.certify(tree, NEW, max_risk=0.01))


def test_a_choice_among_some_subtrees_says_how_to_consider_all():
    table = LOANS.drop(columns="opened")
    some, every = (
        sc.fit(table, sc.Classification("default"), select=sc.Holdout(budget=x)) for x in ("grid", "uniform")
    )
    assert "budget='uniform'" in str(some) and "candidates" not in str(every)
    assert every.table.heldout_loss[every.step] == pytest.approx(every.table.heldout_loss.min())


def test_the_standard_error_under_importance_weights_is_that_of_a_ratio():
    rows = LOANS.assign(weight=np.random.default_rng(0).uniform(0.1, 5, len(LOANS)))
    held, weighting = rows[5000:], {"weights": "weight", "weight_kind": "importance", "weight_cap": 5}
    fit = sc.fit(rows[:5000], sc.Classification("default"), COLUMNS, select=sc.Holdout(held), **weighting)
    for subtree, error in zip(fit.path, fit.table.heldout_se, strict=True):
        wrong = subtree.predict(held) != held.default.to_numpy()
        residuals = held.weight * (wrong - np.average(wrong, weights=held.weight))
        assert np.isnan(error) or error == pytest.approx(np.sqrt((residuals**2).sum()) / held.weight.sum())
    assert fit.table.heldout_se.notna().mean() > 0.5
