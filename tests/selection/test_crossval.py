import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance

import secateur as sc
from tests.problems import FEATURES, problem


def row_losses(tree, task, rows):
    if isinstance(task, sc.Classification):
        if task.risk in ("gini", "entropy"):
            truth = rows.y.to_numpy()[:, None] == np.array(tree.classes)
            return ((tree.predict_proba(rows) - truth) ** 2).sum(axis=1)
        return (tree.predict(rows) != rows.y).to_numpy(float)
    exposure = rows.e.to_numpy() if getattr(task, "exposure", None) else np.ones(len(rows))
    power = getattr(task, "power", 0 if isinstance(task, sc.Regression) else 1)
    pairs = zip(rows.y / exposure, tree.predict(rows), strict=True)
    return exposure * [mean_tweedie_deviance([y], [fitted], power=power) for y, fitted in pairs]


def naive_losses(frame, task, path, growth, weights):
    """[subtrees, rows] held-out losses, by refitting each fold and pruning it at each alpha."""
    losses, w = np.zeros((len(path), len(frame))), frame[weights] if weights else pd.Series(1.0, frame.index)
    alphas = [*np.sqrt(path.alphas[:-1] * path.alphas[1:]), np.inf]
    for fold in frame.fold.unique():
        held = (frame.fold == fold).to_numpy()
        own = sc.fit(frame[~held], task, FEATURES, weights=weights, growth=growth, select=None).path
        steps = [own.index(alpha=alpha * w[~held].sum() / w.sum() * (1 + 1e-12)) for alpha in alphas]
        by_step = {step: row_losses(own[step], task, frame[held]) for step in set(steps)}
        losses[:, held] = [by_step[step] for step in steps]
    return losses, w.to_numpy()


@pytest.mark.parametrize("kind", ["binary", "entropy", "classes", "gini risk", "regression", "poisson", "tweedie"])
@pytest.mark.parametrize(("weights", "missing"), [(None, "learn"), ("count", "surrogates")])
@pytest.mark.slow
def test_losses_equal_those_of_refitting_each_fold(kind, weights, missing):
    frame, task, criterion = problem("classes" if kind == "gini risk" else kind, 0, 250, 0.05)
    task = sc.Classification("y", risk="gini") if kind == "gini risk" else task
    frame = frame.assign(fold=np.arange(len(frame)) % 3, count=frame.w.round() + 1)
    growth = sc.Growth(criterion=criterion, missing=missing)
    fit = sc.fit(frame, task, FEATURES, weights=weights, growth=growth, select=sc.CrossValidation("fold", "1se"))
    losses, w = naive_losses(frame, task, fit.path, growth, weights)
    mean = losses @ w / w.sum()
    error = np.sqrt((losses - mean[:, None]) ** 2 @ w) / w.sum()
    assert np.allclose(fit.table.heldout_loss, mean)
    assert np.allclose(fit.table.heldout_se, error)
    least = np.flatnonzero(np.isclose(mean, mean.min(), rtol=1e-12))[-1]
    assert fit.step == np.flatnonzero(mean <= mean[least] + error[least])[-1]
    assert fit.certificate is None


def test_standard_errors_count_groups():
    frame, task, _ = problem("binary", 1, 300)
    frame["group"] = np.random.default_rng(0).integers(0, 40, 300)
    frame["fold"] = frame.group % 4
    fit = sc.fit(frame, task, FEATURES, weights="w", groups="group", select=sc.CrossValidation("fold"))
    losses, w = naive_losses(frame, task, fit.path, sc.Growth(), "w")
    mean = losses @ w / w.sum()
    residuals = pd.DataFrame((losses - mean[:, None]).T * w[:, None]).groupby(frame.group).sum()
    assert np.allclose(fit.table.heldout_loss, mean)
    assert np.allclose(fit.table.heldout_se, np.sqrt((residuals**2).sum()) / w.sum())


def test_folds_that_split_a_group_are_refused():
    frame = pd.DataFrame({"x": range(40), "y": range(40), "group": np.arange(40) // 4, "fold": np.arange(40) % 2})
    with pytest.raises(sc.InputError, match="different folds"):
        sc.fit(frame, sc.Regression("y"), groups="group", select=sc.CrossValidation("fold"))


def test_repeats_report_how_often_each_size_is_chosen():
    frame, task, _ = problem("regression", 2, 300)
    fit = sc.fit(frame, task, FEATURES, select=sc.CrossValidation(5, repeats=12))
    assert fit.stability.times.sum() == 12
    assert len(fit.stability) > 1
    assert set(fit.stability.leaves) <= set(fit.path.n_leaves)
    assert "Sizes chosen across repeats" in str(fit)


def test_the_seed_decides_the_folds():
    frame, task, _ = problem("regression", 3, 200)
    first, again, other = (sc.fit(frame, task, FEATURES, seed=seed).table.heldout_loss for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("task", [sc.Poisson("e", "t"), sc.Tweedie("e", 1.5), sc.Survival("t", "e")])
def test_a_single_event_is_refused_with_a_remedy_that_works(task):
    rows = {"x": np.arange(60) % 7, "t": 1 + np.arange(60) / 60, "e": (np.arange(60) == 3) * 1}
    with pytest.raises(sc.InputError, match=r"too few events.*select=None"):
        sc.fit(rows, task)
    assert sc.fit(rows, task, select=None).path.n_leaves[-1] == 1
