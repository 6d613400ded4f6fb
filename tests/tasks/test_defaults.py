"""Rare classes, the positive class, balanced rates, and how classes and cuts are printed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, mean_poisson_deviance

import secateur as sc

GRID = pd.DataFrame([(a, b) for a in range(12) for b in range(12)], columns=["a", "b"])


def rows(seed, n=1500):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.integers(0, 12, n), "b": random.integers(0, 12, n)})
    frame["y"] = (random.random(n) < 0.3 * (frame.a > 8) + 0.05 * (frame.b > 5)).astype(int)
    frame["years"] = random.uniform(0.02, 1, n)
    frame["claims"] = random.poisson(frame.years * 0.03 * np.exp(0.25 * frame.a - 0.05 * frame.b))
    return frame


def grown(frame, task, select=None, **growth):
    return sc.fit(frame, task, ["a", "b"], groups=False, growth=sc.Growth(**growth), select=select)


@pytest.mark.parametrize(
    ("ones", "settings", "loss"),
    [(25, {}, "error rate"), (24, {}, "Brier score"), (0, {}, "error rate"), (5, {"costs": {(1, 0): 3}}, "mean cost")],
)
def test_auto_takes_probabilities_only_past_three_quarters(ones, settings, loss):
    frame = rows(0, 100).assign(y=(np.arange(100) < ones).astype(int))
    assert grown(frame, sc.Classification("y", **settings)).tree.outcome.loss_name == loss


def test_probabilities_are_never_certain_and_balance_in_every_subtree():
    frame = rows(0)
    fit = grown(frame, sc.Classification("y"))
    for tree, loss in zip(fit.path, fit.train_loss, strict=True):
        chances = tree.predict_proba(frame)[:, 1]
        assert 0 < chances.min() <= chances.max() < 1
        assert chances.sum() == pytest.approx(frame.y.sum())
        assert loss == pytest.approx(brier_score_loss(frame.y, chances))
    assert grown(frame, sc.Classification("y", risk="entropy")).tree.probabilities.min() == 0


def test_a_target_is_about_errors():
    assert grown(rows(0), sc.Classification("y"), sc.Holdout(max_risk=0.3)).certificate.loss == "error rate"
    fit = grown(rows(0), sc.Classification("y"), max_depth=2)
    new = rows(1)
    plain = sc.certify(fit, new, groups=False)
    assert plain.loss_bound == 1
    assert plain.validation_risk == pytest.approx(brier_score_loss(new.y, fit.tree.predict_proba(new)[:, 1]))
    limited = sc.certify(fit, new, groups=False, max_risk=0.3)
    assert limited.loss == limited.tree.outcome.loss_name == "error rate"
    assert limited.validation_risk == pytest.approx((fit.tree.predict(new) != new.y).mean())
    assert np.array_equal(limited.tree.probabilities, fit.tree.probabilities)


def test_the_positive_class_governs_constraints_text_and_exports():
    tree = grown(rows(0), sc.Classification("y", positive=0), monotone={"a": -1}).tree
    chances = tree.predict_proba(GRID)[:, 0]
    assert np.diff(chances.reshape(12, 12), axis=0).max() <= 0 < np.ptp(chances.reshape(12, 12), axis=0).min()
    assert "% with y = 0" in tree.text()
    assert sc.to_sql(tree, output="probability") == sc.to_sql(tree, output="probability", label=0)
    with pytest.raises(sc.InputError, match="does not have"):
        grown(rows(0), sc.Classification("y", positive="maybe"))


@pytest.mark.parametrize("monotone", [None, {"a": 1, "b": -1}, {"a": 1}])
@pytest.mark.parametrize("seed", range(3))
def test_every_subtree_of_a_tariff_balances_and_has_the_risk_shown(seed, monotone):
    frame = rows(seed, 600)
    path = grown(frame, sc.Poisson("claims", "years"), monotone=monotone).path
    assert len(path) > 2
    for tree, risk in zip(path, path.risks, strict=True):
        expected = tree.predict_total(frame)
        assert expected.sum() == pytest.approx(frame.claims.sum())
        assert risk == pytest.approx(len(frame) * mean_poisson_deviance(frame.claims, expected))
        rates = tree.predict(GRID).reshape(12, 12)
        for name, sign in (monotone or {}).items():
            assert (sign * np.diff(rates, axis="ab".index(name)) >= 0).all()


def test_a_tariff_can_be_rescored_either_way():
    frame = rows(0)
    tasks = [sc.Poisson("claims", "years"), sc.Poisson("claims", "years", 1)]
    fits = [grown(frame, task, max_depth=3) for task in tasks]
    for fit, task, other in zip(fits, tasks[::-1], fits[::-1], strict=True):
        assert sc.pruning_path(fit, task).risks == pytest.approx(other.path.risks)
        assert sc.pruning_path(fit, task, frame).risks == pytest.approx(other.path.risks)


def test_a_whole_cut_never_contradicts_the_routing_of_a_fraction():
    frame = rows(0).assign(a=lambda x: 2 * x.a - 9, b=lambda x: x.b - 4)
    tree = grown(frame, sc.Classification("y"), max_depth=4).tree
    new = pd.DataFrame(np.random.default_rng(0).integers(-40, 56, (2000, 2)) / 4, columns=["a", "b"])
    for node, rule in tree.leaves()[["node", "rule"]].to_numpy():
        assert "." not in rule
        query = rule.replace(" = ", " == ")
        assert set(tree.apply(new.query(query))) <= {node}
        assert np.array_equal(frame.eval(query), tree.apply(frame) == node)
