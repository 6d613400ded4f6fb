"""Targets on error rates that move the cut on the leaves' probabilities."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from secateur.store.reading import read_fit
from secateur.store.writing import plain_value, write_fit
from tests.naive.populations import LAWS

pytestmark = pytest.mark.slow
ERRORS = LAWS["errors"]


def drawn(n, seed, population=ERRORS):
    return population.draw(np.random.default_rng(seed), n)


@pytest.fixture(scope="module")
def fit():
    return ERRORS.fit(drawn(4000, 0), select=sc.Holdout(max_false_negative=0.1))


def test_the_tree_predicts_with_its_cut_everywhere(fit, tmp_path):
    rows = drawn(300, 1)[ERRORS.features]
    chances = fit.tree.predict_proba(rows)[:, 1]
    expected = np.where(chances >= fit.certificate.cut, "yes", "no").tolist()
    assert expected != np.where(chances > 0.5, "yes", "no").tolist()
    assert set(expected) == {"yes", "no"}
    assert fit.tree.predict(rows).tolist() == expected
    for model in (fit, fit.tree):
        sc.save(model, tmp_path / "model.json")
        loaded = sc.load(tmp_path / "model.json")
        assert loaded.tree.predict(rows).tolist() == expected
        assert loaded.path.maximal.cut is None
    sc.save(fit, tmp_path / "model.json")
    assert str(sc.load(tmp_path / "model.json")) == str(fit)
    database = sqlite3.connect(":memory:")
    rows.astype({"colour": str}).to_sql("t", database)
    answers = database.execute(f"select {sc.to_sql(fit, dialect='sqlite')} from t").fetchall()
    database.close()
    assert [label for (label,) in answers] == expected
    leaves = fit.tree.leaves()
    assert ((leaves.prediction == "yes") == (leaves.fitted >= fit.certificate.cut)).all()
    page = sc.report(fit)
    assert all(word in page.methods for word in (f"The cut is {fit.certificate.cut}", "sensitivity", "specificity"))
    assert f"The cut is {fit.certificate.cut}" in fit.tree.text(max_nodes=3)


def test_the_estimator_predicts_with_the_cut():
    frame = drawn(3000, 2)
    model = sc.PrunedTreeClassifier(select=sc.Holdout(max_false_negative=0.1)).fit(frame[["a", "b"]], frame.y)
    above = model.predict_proba(frame[["a", "b"]])[:, 1] >= model.certificate_.cut
    assert ((model.predict(frame[["a", "b"]]) == "yes") == above).all()


def test_no_other_subtree_keeps_the_cut(fit):
    assert fit.prune(max_leaves=fit.tree.n_leaves) is fit
    pruned = fit.prune(max_leaves=2)
    assert "predicts without it" in str(pruned)
    others = [pruned.tree, fit.path[fit.step], fit.path.best_of_size(3), sc.pruning_path(fit.tree)[0]]
    others.append(fit.tree.pruned(np.arange(fit.tree.n_nodes) == 0))
    assert [tree.cut for tree in others] == [None] * 5


def test_as_it_stands_the_bounds_are_for_the_cut_and_it_does_not_move(fit):
    rows = drawn(1500, 3)
    wrong = fit.tree.predict(rows) != rows.y
    missed = wrong[rows.y == "yes"]
    for model in (fit, fit.tree):
        found = sc.certify(model, rows, max_false_negative=0.01)
        assert (found.cut, found.certified) == (fit.certificate.cut, False)
        assert (found.validation_risk, found.sensitivity) == pytest.approx((wrong.mean(), 1 - missed.mean()))
        assert found.false_negative_bound == pytest.approx(stats.beta.isf(0.05 / 3, missed.sum() + 1, (~missed).sum()))
    assert sc.certify(fit, rows).risk_bound == pytest.approx(stats.beta.isf(0.025, wrong.sum() + 1, (~wrong).sum()))
    assert sc.certify(fit.path[fit.step], rows, max_false_negative=0.1).cut is None
    with pytest.raises(sc.InputError, match="max_risk"):
        sc.certify(fit, rows, tolerance=0.1)


@pytest.mark.parametrize(
    ("risk", "options"), [("error", {}), ("auto", {"tolerance": 0.5}), ("auto", {"preselected": True})]
)
def test_these_requests_leave_the_cut_alone(risk, options):
    select = sc.Holdout(max_false_negative=0.5, **options)
    assert sc.fit(drawn(1500, 4), sc.Classification("y", risk=risk), ERRORS.features, select=select).tree.cut is None


def test_with_three_classes_the_cut_is_for_one_against_the_rest():
    population = LAWS["errors, three classes"]
    tree = population.fit(drawn(4000, 5, population), select=sc.Holdout(max_false_negative=0.15, positive=2)).tree
    chances = tree.predict_proba(population.frame)
    expected = np.where(chances[:, 2] >= tree.cut.threshold, 2, chances[:, :2].argmax(axis=1))
    assert (tree.predict(population.frame) == expected).all()


def test_too_few_events_are_reported_first():
    fit = ERRORS.fit(drawn(300, 6), select=sc.Holdout(max_false_negative=0.05))
    assert fit.certificate is None
    assert str(fit).startswith("Too few held-out cases of 'yes'")
    facts = fit.assessment.shortage.facts
    assert 0.95 ** facts["least"] <= 0.05 < 0.95 ** (facts["least"] - 1)
    # With exactly the number stated, a faultless rule is certified, and with one fewer it is not.
    path = sc.fit({"x": range(200), "y": [x >= 100 for x in range(200)]}, sc.Classification("y"), select=None).path
    for events in (facts["needed"] - 1, facts["needed"]):
        x = np.append(np.arange(80) + 0.25, np.arange(events) + 110.25)
        found = sc.certify(path, pd.DataFrame({"x": x, "y": x > 100}), max_false_negative=0.05)
        assert found.certified == (found.shortage is None) == (events == facts["needed"])


@pytest.mark.parametrize("cut", [[2, 0.5], [1, 1.5], [1, "0.5"], [True, 0.5]])
def test_an_impossible_cut_is_not_loaded(fit, cut):
    saved = json.loads(json.dumps(write_fit(fit), default=plain_value))
    saved["tree"]["cut"] = cut
    with pytest.raises(ValueError, match="cut is impossible"):
        read_fit(saved)


def false_and_certified(population, targets, draws, seed=0):
    """The shares of draws in which any bound was false, and in which the targets were certified."""
    random = np.random.default_rng(seed)
    path = population.fit(population.draw(random, 1500), select=sc.Holdout(**targets)).path
    truths = {}
    outcomes = []
    for _ in range(draws):
        found = sc.certify(path, population.draw(random, 1500), **targets)
        rule = (found.step, found.cut)
        if rule not in truths:
            truths[rule] = [population.risk(found.tree), *population.error_rates(found.tree, found.positive)]
        bounds = [found.risk_bound, found.false_negative_bound, found.false_positive_bound]
        outcomes.append((np.greater(truths[rule], bounds).any(), found.certified))
    return np.mean(outcomes, axis=0)


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("errors", {"max_false_negative": 0.15}),
        ("errors", {"max_false_negative": 0.2, "max_false_positive": 0.6, "max_risk": 0.42}),
        ("costs, priors, frequencies", {"max_false_positive": 0.2}),
    ],
)
def test_the_bounds_hold_together(name, targets):
    false, certified = false_and_certified(LAWS[name], targets, 60)
    assert false <= 9 / 60  # a true rate of 5% passes this once in 1,300
    assert certified > 0.5


def test_the_reason_given_for_pruning_on_probabilities_is_the_cut(fit):
    text = " ".join(str(fit).split())
    assert "pruned for its probabilities, so that a cut on them could be moved" in text
    assert "few splits would change a label" not in text
