"""The default choice: the rule "near", the test for a signal, and what is said of the result."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.selection.choice import Curve, choose
from secateur.selection.plan import automatic_share
from tests.problems import FEATURES, KINDS, problem


def words(fit):
    return " ".join(str(fit).split())


@pytest.mark.parametrize(
    ("losses", "paired_error", "step"),
    [
        ([1.0, 1.02, 1.029, 1.031, 3.0], 0, 2),  # 3% of the least is the tighter limit
        ([1.0, 1.004, 1.006, 1.1], 0, 1),  # 5% of the gain is
        ([1.0, 1.0, 1.0, 1.1], 0, 2),
        ([1.0, 1.05, 1.1], 0.049, 0),
        ([1.0, 1.05, 1.1], 0.051, 2),
        ([1.2, 1.1, 1.0], 0, 2),
        ([np.inf, 1.0, 2.0], 0, 1),
    ],
)
def test_the_rule_on_typed_curves(losses, paired_error, step):
    flat = np.ones(len(losses))
    assert choose(Curve(np.array(losses), flat, flat * paired_error, 1), "near") == step


@pytest.mark.parametrize("kind", KINDS)
def test_a_hold_out_follows_the_rule_worked_out_from_predictions(kind):
    frame, task, _ = problem(kind, 1, 1500)
    select = sc.Holdout(frame[900:], rule="near")
    fit = sc.fit(frame[:900], task, FEATURES, growth=sc.Growth(20, 1), select=select)
    losses = fit.table.heldout_loss.to_numpy()
    limit = losses.min() + min(0.03 * losses.min(), 0.05 * (losses[-1] - losses.min()))
    if fit.tree.n_leaves > 1:
        assert losses[fit.step] <= limit * (1 + 1e-9) < losses[fit.step + 1 :].min()
    else:
        assert "no split held up" in words(fit)


def test_the_paired_error_is_that_of_the_differences_from_the_root(monkeypatch):
    frame, task, _ = problem("regression", 0, 400)
    curves = []
    monkeypatch.setattr("secateur.selection.holdout.choose", lambda curve, *_: curves.append(curve) or 0)
    frame["y"] = np.random.default_rng(0).normal(size=400)
    held = frame[300:]
    fit = sc.fit(frame[:300], task, FEATURES, select=sc.Holdout(held, rule="near"))
    squares = np.array([(held.y - tree.predict(held)) ** 2 for tree in fit.path])
    assert curves[0].paired_error == pytest.approx((squares - squares[-1]).std(axis=1) / 10, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [400, 3000])
@pytest.mark.parametrize("task", [sc.Classification("y"), sc.Regression("y")])
@pytest.mark.slow
def test_noise_mostly_gives_the_root(task, rows):
    roots = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x").assign(y=random.integers(0, 2, rows))
        roots += sc.fit(frame, task, seed=seed).tree.n_leaves == 1
    assert roots >= 24


def test_what_was_given_up_and_what_small_trees_keep():
    frame, task, _ = problem("regression", 0, 6000)
    fit = sc.fit(frame, task, FEATURES)
    table = fit.table.set_index("leaves").heldout_loss
    gain = table[1] - table.min()
    assert table.idxmin() > fit.tree.n_leaves > 16
    assert f"{table[fit.tree.n_leaves] / table.min() - 1:.0%} more loss, and keeps" in words(fit)
    for size in (8, 16):
        leaves = fit.prune(max_leaves=size).tree.n_leaves
        assert f"{leaves} leaves keep {(table[1] - table[leaves]) / gain:.0%}" in words(fit)
    assert "more loss" not in words(fit.prune(max_leaves=8))


def test_a_cap_does_not_hide_a_small_costly_segment():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=12_000), "rare": random.random(12_000) < 0.004})
    frame["y"] = 3 * (frame.x > 0) + 500 * frame.rare + random.normal(size=12_000)
    fit = sc.fit(frame, sc.Regression("y"))
    assert fit.certificate is not None and "rare" in fit.tree.features


STEP = {"x": list(range(60)), "y": [0] * 30 + [1] * 30}


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        ({"x": range(12), "y": [0] * 6 + [1] * 6}, {}, "grown on 12 rows and a split needs 20"),
        (STEP, {"growth": sc.Growth(max_depth=0)}, "max_depth=0 allows no split"),
        (STEP | {"y": [1] * 60}, {}, "the same in every training row"),
        (STEP | {"x": [1] * 60}, {}, "no predictor has a split"),
        (STEP, {"select": sc.Holdout(max_risk=0.99)}, "the root alone meets the target"),
    ],
)
def test_a_root_gives_its_true_reason(data, options, reason):
    assert reason in words(sc.fit(data, sc.Classification("y"), **options))


def test_a_root_taken_by_hand_has_no_reason():
    assert "only its root" not in words(sc.fit(STEP, sc.Classification("y")).prune(max_leaves=1))


def test_an_estimator_warns_of_a_root():
    with pytest.warns(sc.SecateurWarning, match="only its root, because it was grown on 6 rows"):
        sc.PrunedTreeRegressor().fit(np.arange(6.0)[:, None], np.arange(6.0))


def test_the_share_held_out_falls_while_the_rows_held_out_rise():
    sizes = np.array([2000, 10_000, 40_000, 90_000, 10**7])
    shares = np.array([automatic_share(size) for size in sizes])
    assert shares.tolist() == [0.3, 0.3, 0.15, 0.1, 0.1]
    assert (np.diff(shares * sizes) > 0).all()
