import warnings

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.measure.checks import check_tree
from tests.problems import rows_below


def rows(seed, n=400):
    random = np.random.default_rng(seed)
    x, g = random.normal(size=n), random.choice(list("abcd"), n)
    signal = x + (g == "a") + random.normal(size=n)
    return pd.DataFrame(
        {
            "x": np.where(random.random(n) < 0.1, np.nan, x),
            "g": g,
            "y": signal,
            "label": np.where(signal > 0.8, "bad", "good"),
            "claims": random.poisson(np.exp(signal / 2)),
            "years": random.uniform(0.5, 2, n),
            "died": signal > 0,
            "w": random.integers(1, 4, n),
        }
    )


def grown(task, **options):
    return sc.fit(rows(0), task, features=["x", "g"], **{"select": None, "growth": sc.Growth(6, 2), **options})


def least_cost(tree, risks, alpha, node=0):
    children = np.flatnonzero(tree.parent == node)
    split = sum(least_cost(tree, risks, alpha, child) for child in children) if len(children) else np.inf
    return min(risks[node] + alpha, split)


TASKS = [
    sc.Classification("label", costs={("bad", "good"): 3}, priors={"bad": 0.2, "good": 0.8}),
    sc.Regression("y"),
    sc.Poisson("claims", "years"),
    sc.Tweedie("years"),
    sc.Survival("years", "died"),
]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: type(task).__name__)
def test_the_training_rows_or_the_same_task_give_the_same_path(task):
    fit = grown(task, weights="w")
    assert sc.pruning_path(fit) is fit.path
    for path in (sc.pruning_path(fit.path.maximal), sc.pruning_path(fit, task), sc.pruning_path(fit, data=rows(0))):
        assert path.n_leaves.tolist() == fit.path.n_leaves.tolist()
        np.testing.assert_allclose(path.alphas, fit.path.alphas, rtol=1e-8)


def test_stored_sums_under_new_costs_are_optimal():
    fit, frame = grown(sc.Classification("label")), rows(0)
    path = sc.pruning_path(fit, sc.Classification("label", costs={("bad", "good"): 4}))
    below, bad = rows_below(fit.path.maximal, frame), (frame.label == "bad").to_numpy()
    risks = np.minimum(4 * (below & bad).sum(axis=1), (below & ~bad).sum(axis=1))
    for alpha in (0, 0.4, 1, 2.5, 7, 100):
        assert (path.risks + alpha * path.n_leaves).min() == pytest.approx(least_cost(path.maximal, risks, alpha))


@pytest.mark.parametrize("task", TASKS[1:], ids=lambda task: type(task).__name__)
@pytest.mark.parametrize("n", [1, 12, 150])
def test_splits_that_no_row_takes_are_removed(task, n, tmp_path):
    fit, few = grown(sc.Classification("label"), growth=sc.Growth(6, 2, missing="surrogates")), rows(1)
    few = few[few.died & (few.claims > 0)].head(n)
    with pytest.warns(sc.SecateurWarning, match="Removed"):
        path = sc.pruning_path(fit, task, few, "w")
    tree = path.maximal
    check_tree(tree)
    before, after = fit.path.maximal.apply(few), tree.apply(few)
    assert np.array_equal(np.unique(before, return_inverse=True)[1], np.unique(after, return_inverse=True)[1])
    assert np.array_equal(tree.nodes().weight, rows_below(tree, few) @ few.w)
    assert np.isfinite(tree.predict(rows(2))).all()
    assert (tree.lifetables is not None) == isinstance(task, sc.Survival)
    sc.save(path, tmp_path / "m.json")
    assert np.array_equal(sc.load(tmp_path / "m.json").path.maximal.predict(rows(2)), tree.predict(rows(2)))


@pytest.mark.filterwarnings("ignore:Removed")
def test_old_and_new_rows_are_refused_for_validation_and_stale_parts_go():
    fit = grown(sc.Classification("label"), select="holdout")
    path = sc.pruning_path(fit, data=rows(1))
    assert fit.path.maximal.heldout is not None and path.maximal.heldout is None
    for seen in (rows(0), rows(1).sample(frac=1, random_state=0)):
        with pytest.raises(sc.InputError, match="very rows"):
            sc.certify(path, seen)
    assert sc.certify(path, rows(2)).n == 400
    assert sc.pruning_path(grown(TASKS[-1]), sc.Regression("y"), rows(1)).maximal.lifetables is None


def test_a_class_absent_from_the_rows_keeps_its_column():
    good = rows(1).query("label == 'good'")
    with warnings.catch_warnings(action="ignore"):
        tree = sc.pruning_path(grown(sc.Classification("label")), data=good)[0]
    assert tree.classes == ("bad", "good") and tree.predict_proba(good)[0].tolist() == [0, 1]


def test_shrinkage_and_bounds_need_no_data():
    fit, task = grown(sc.Poisson("claims", "years")), sc.Poisson("claims", "years", shrink=0.2)
    np.testing.assert_allclose(sc.pruning_path(fit, task).risks, sc.pruning_path(fit, task, rows(0)).risks)
    path = sc.pruning_path(grown(sc.Regression("y")), sc.Regression("z", bounds=(-10, 10)))
    assert sc.certify(path, rows(1).rename(columns={"y": "z"})).loss_bound == 400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": sc.Poisson("claims")}, "Give data too"),
        ({"task": sc.Classification("label")}, "Give data too"),
        ({"task": sc.Regression("y", bounds=(0, 1))}, "outside the bounds"),
        ({"task": "y"}, "task cannot be"),
        ({"weights": "w"}, "Give the data"),
        ({"data": rows(1).head(0)}, "No row"),
        ({"data": rows(1).drop(columns="x")}, "no column 'x'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.pruning_path(grown(sc.Regression("y")), **arguments)
