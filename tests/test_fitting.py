import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.present.summary import how_chosen
from tests.problems import FEATURES, KINDS, problem

FRAME = pd.DataFrame({"income": [1.0, 2, 3, 4], "y": [0, 1, 0, 1], "w": 1.0, "e": 1.0})
CLASSES, NUMBERS = sc.Classification("y"), sc.Regression("y")


@pytest.mark.parametrize(
    ("changes", "task", "options", "message"),
    [
        ({}, sc.Regression("Y"), {}, "Did you mean 'y'"),
        ({}, NUMBERS, {"features": ["incom"]}, "Did you mean 'income'"),
        ({}, NUMBERS, {"features": ["y"]}, "cannot also be a feature"),
        ({}, NUMBERS, {"features": []}, "no column to split on"),
        ({}, NUMBERS, {"weights": np.ones(4)}, "name of a column"),
        ({"w": [1, 1, -1, 1]}, NUMBERS, {"weights": "w"}, "'w'.*row 2.*-1"),
        ({"w": [1, np.inf, 1, 1]}, NUMBERS, {"weights": "w"}, "'w'.*row 1.*inf"),
        ({"w": [np.nan, 1, 1, 1]}, NUMBERS, {"weights": "w"}, "'w'.*row 0.*no value"),
        ({"w": 0}, NUMBERS, {"weights": "w"}, "No row has both"),
        ({"w": [1, None, 2, 2]}, NUMBERS, {"groups": "w"}, "'w'.*row 1"),
        ({"y": [0, 1, np.inf, 1]}, NUMBERS, {}, "'y'.*finite.*row 2"),
        ({"y": [0, 1, np.inf, 1]}, CLASSES, {}, "infinite"),
        ({"y": list("abab")}, NUMBERS, {}, "'y' must hold numbers.*'a'"),
        ({"y": None}, CLASSES, {}, "No row has both"),
        ({"income": [1, "a", 2.5, None]}, CLASSES, {}, "mixed"),
        ({"income": [[1], [2], [3], [4]]}, CLASSES, {}, "cannot split"),
        ({}, sc.Classification("y", costs={(1, 2): 5}), {}, "class 2"),
        ({}, sc.Classification("y", priors={1: 1.0}), {}, "leave out 0"),
        ({}, sc.Regression("y", bounds=(0, 0.5)), {}, "bounds.*row 1"),
        ({"y": [0, 1, -1, 1]}, sc.Poisson("y"), {}, "'y'.*negative.*row 2"),
        ({"y": 0}, sc.Poisson("y"), {}, "zero in every"),
        ({"e": [1, 0, 1, 1]}, sc.Poisson("y", "e"), {}, "'e'.*above zero.*row 1"),
        ({}, sc.Tweedie("y"), {}, "'y'.*above zero.*row 0"),
        ({"e": [1, 1, 1, -2]}, sc.Survival("e", "y"), {}, "'e'.*row 3"),
        ({"y": [0, 1, 2, 1]}, sc.Survival("e", "y"), {}, "'y'.*two values.*row 2"),
        ({}, NUMBERS, {"growth": sc.Growth(criterion="gini")}, "for classification"),
        ({}, NUMBERS, {"growth": sc.Growth(monotone={"incom": 1})}, "Did you mean 'income'"),
        ({"y": [0, 1, 2, 2]}, CLASSES, {"growth": sc.Growth(monotone={"income": 1})}, "two classes"),
        ({}, NUMBERS, {"select": "holdot"}, "Did you mean 'holdout'"),
        ({}, NUMBERS, {"n_jobs": 0}, "n_jobs"),
        ({}, "y", {}, "sc.Classification"),
    ],
)
def test_bad_input_is_refused_by_name(changes, task, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.fit(FRAME.assign(**changes), task, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sc.Growth(min_samples_leaf=0),
        lambda: sc.Growth(max_depth=-1),
        lambda: sc.Growth(min_samples_leaf=1.5),
        lambda: sc.Classification("y", priors={0: 0.5, 1: 0.6}),
        lambda: sc.Classification("y", costs={(0, 1): -1}),
        lambda: sc.Regression("y", bounds=(1, 1)),
        lambda: sc.Tweedie("y", power=3),
        lambda: sc.Poisson("y", shrink=-1),
        lambda: sc.CrossValidation(folds=1),
        lambda: sc.Holdout(share=30),
        lambda: sc.fit(FRAME[:0], NUMBERS),
        lambda: sc.fit(FRAME.to_numpy(), NUMBERS),
        lambda: sc.fit(FRAME[["y", "w", "w"]], NUMBERS),
        lambda: sc.fit({"x": range(3000), "y": range(3000)}, CLASSES),
        lambda: sc.fit(FRAME, NUMBERS, growth=sc.Growth(2, 1), select=None).tree.predict(FRAME[["y"]]),
        lambda: sc.fit(FRAME, NUMBERS).path.at(alpha=-1),
        lambda: sc.fit(FRAME, NUMBERS).path.at(alpha=float("nan")),
        lambda: sc.fit(FRAME, NUMBERS).path.at(alpha=1, cp=1),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(sc.InputError):
        make()


def test_rows_with_no_target_are_counted_aloud():
    fit = sc.fit(FRAME.assign(y=[0, None, None, 1]), NUMBERS)
    assert fit.tree.nodes().n[0] == 2
    assert "Left out 2 rows with no target" in str(fit)


@pytest.mark.parametrize("rows", [1, 2, 5, 3000])
@pytest.mark.parametrize("task", [CLASSES, NUMBERS, sc.Poisson("y"), sc.Tweedie("y")])
@pytest.mark.filterwarnings("error")
def test_a_constant_target_gives_one_leaf(task, rows):
    fit = sc.fit({"x": range(rows), "y": [3] * rows}, task)
    assert fit.path.maximal.n_leaves == 1
    assert fit.tree.predict({"x": [0]}) == [3]
    assert "1 leaf" in str(fit)


@pytest.mark.parametrize(
    ("rows", "task", "options", "method", "reason"),
    [
        (2000, CLASSES, {}, "holdout", "CrossValidation(rule='near')"),
        (1999, CLASSES, {}, "cv", "select='holdout'"),
        (9999, NUMBERS, {}, "cv", "select='holdout' with loss_cap='auto'"),
        (10_000, NUMBERS, {}, "holdout", "10,000 independent rows"),
        (2000, sc.Regression("y", bounds=(0, 1)), {}, "holdout", "2,000 independent rows"),
        (4000, CLASSES, {"groups": "few"}, "cv", "4 independent groups"),
        (2000, CLASSES, {"weights": "w"}, "cv", "weight_kind"),
    ],
)
def test_auto_says_which_method_and_why(rows, task, options, method, reason):
    fit = sc.fit(problem("binary", 0, rows)[0], task, ["smooth"], **options)
    assert fit.selection.method == method
    assert (fit.certificate is not None) == (method == "holdout")
    assert reason in how_chosen(fit)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("select", ["cv", "holdout"])
def test_every_task_finds_its_signal_by_either_method(kind, select):
    frame, task, _ = problem(kind, 1, 1500, 0.03)
    fit = sc.fit(frame, task, FEATURES, select=select)
    assert 1 < fit.tree.n_leaves < fit.path.n_leaves[0]
    assert fit.importance.index[0] == "smooth"
    withheld = fit.table.heldout_loss.isna() & (select == "holdout")
    assert np.isfinite(fit.table[~withheld].to_numpy()).all()
    assert fit.table.heldout_loss[fit.step] < fit.table.heldout_loss.iloc[-1]


def test_a_tree_pruned_further_loses_its_certificate():
    frame, task, _ = problem("binary", 2, 3000)
    fit = sc.fit(frame, task, FEATURES)
    assert fit.prune(max_leaves=fit.tree.n_leaves).certificate is fit.certificate is not None
    assert fit.prune(max_leaves=fit.tree.n_leaves - 1).certificate is None


def test_rates_and_totals_equal_their_formulas():
    frame, _, _ = problem("poisson", 3, 500)
    for task, prior in ((sc.Poisson("y", "e", shrink=0.5), 4), (sc.Tweedie("y", 1.5, "e"), 0)):
        tree = sc.fit(frame, task, FEATURES, select=None).path.at(max_leaves=5)
        sums = frame.groupby(tree.apply(frame))[["y", "e"]].transform("sum")
        rate = (sums.y + prior) / (sums.e + prior * frame.e.sum() / frame.y.sum())
        assert np.allclose(tree.predict(frame), rate)
        assert np.allclose(tree.predict_total(frame), rate * frame.e)


@pytest.mark.parametrize(("kind", "power"), [("gamma", 2), ("tweedie", 1.5)])
def test_risks_equal_scikit_learns_deviance(kind, power):
    from sklearn.metrics import mean_tweedie_deviance

    frame, task, _ = problem(kind, 4, 400)
    exposure = frame.e if task.exposure else 1
    path = sc.fit(frame, task, FEATURES, weights="w", select=None).path
    for tree, risk in zip(path, path.risks, strict=True):
        mass = frame.w * exposure
        mean = mean_tweedie_deviance(frame.y / exposure, tree.predict(frame), sample_weight=mass, power=power)
        assert risk == pytest.approx(mean * mass.sum())
