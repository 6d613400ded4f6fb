"""Small inputs on which other tree tools go wrong. Those on exports are with the exporters' tests."""

import re

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.tree.conditions import split_at
from tests.problems import grow, problem

CLASSES, NUMBERS = sc.Classification("y"), sc.Regression("y")


def path_of(x, y, task):
    return sc.fit({"x": list(x), "y": list(y)}, task, growth=sc.Growth(2, 1), select=None).path


def test_the_root_falls_at_its_exact_alpha():
    path = path_of(range(1, 5), [1, 6, 0, 4], NUMBERS)
    assert path.alphas[-1] == pytest.approx(91 / 12, rel=1e-14)
    assert path.at(alpha=91 / 12).n_leaves == 1
    path = path_of(range(1, 15), [1, 1, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1], CLASSES)
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([5, 1], [0, 1.25])


def test_ties_are_merged():
    path = path_of(range(8), [0, 1, 10, 11, 20, 21, 30, 31], NUMBERS)
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([8, 4, 2, 1], [0, 0.5, 100, 800])


def test_no_alpha_is_negative():
    path = path_of([0] * 5 + [1] * 10, [0] * 2 + [1] * 3 + [0] * 4 + [1] * 6, sc.Classification("y", risk="gini"))
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([1], [0])


def test_the_smaller_tree_owns_a_breakpoint():
    assert path_of(range(1, 10), [1, 0, 0, 0, 0, 0, 0, 1, 1], CLASSES).at(alpha=1).n_leaves == 2


@pytest.mark.parametrize("kind", ["binary", "regression", "poisson"])
def test_every_printed_alpha_and_cp_gives_its_own_row(kind):
    frame, task, _ = problem(kind, 0, 3000)
    fit = sc.fit(frame, task, select=None)
    rows = re.findall(r"^ *([\d,]+) +(\d\S*) +(\d\S*) ", fit.summary(1, None), re.MULTILINE)
    assert len(rows) == len(fit.path) > 10
    for step, (_, alpha, cp) in enumerate(rows):
        assert fit.path.index(alpha=alpha) == fit.path.index(cp=float(cp)) == step
        assert fit.path.index(alpha=fit.path.alphas[step]) == fit.path.index(cp=fit.table.cp[step]) == step


def test_a_size_that_the_path_skips():
    path = path_of(range(1, 7), [0, 0, 1, 1, 0, 0], NUMBERS)
    assert path.n_leaves.tolist() == [3, 1]
    tree = path.best_of_size(2)
    assert tree.risk[tree.is_leaf].sum() == pytest.approx(1)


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
    fit = sc.fit(frame, CLASSES)
    assert fit.tree.n_leaves == 1
    assert all(words in " ".join(str(fit).split()) for words in ("no split changes", "costs", 'risk="gini"'))
    for risk in ("gini", "entropy"):
        tree = sc.fit(frame, sc.Classification("y", risk=risk)).tree
        assert tree.predict_proba({"x": [0, 1]})[:, 1] == pytest.approx([0.01, 0.4])


@pytest.mark.parametrize(
    ("y", "leaves"), [([0, 0, 1e-9, 1e-9], 2), ([1e9, 1e9, 1e9 + 1, 1e9 + 1], 2), ([3.3] * 4, 1), ([0.1] * 4, 1)]
)
def test_the_unit_and_offset_of_the_target(y, leaves):
    path = path_of(range(4), y, NUMBERS)
    assert path.maximal.n_leaves == path[0].n_leaves == leaves
    assert path[0].predict({"x": range(4)}).tolist() == y


@pytest.mark.parametrize("x", [[20240100, 20240101], range(1_700_000_000, 1_700_000_100)])
def test_values_that_float32_merges_are_separated(x):
    assert path_of(x, range(len(x)), NUMBERS)[0].n_leaves == len(x)


def test_being_missing_is_a_signal():
    tree = path_of([1, 2, 3, np.nan, np.nan], [0, 0, 0, 1, 1], CLASSES)[0]
    assert tree.nodes().condition.tolist() == ["root", "x is not missing", "x is missing"]
    assert tree.predict({"x": [np.inf, -np.inf, np.nan]}).tolist() == [0, 0, 1]


def test_missing_values_keep_their_side():
    assert path_of([1, 2, 8, 9, np.nan], [0, 0, 1, 1, 0], CLASSES)[0].predict({"x": [np.nan]}) == [0]


@pytest.mark.parametrize(
    "x", [[0.001, 0.003], [1234.5678901, 1234.5678902], [1.0, np.nextafter(1, 2)], [-1e-30, 3e-30]]
)
def test_a_printed_cut_routes_as_the_tree_does(x):
    printed = float(re.search(r"x < (\S+):", str(path_of(x, [0, 1], CLASSES)[0]))[1])
    assert x[0] < printed <= x[1]


def test_levels_are_grouped_and_shown_by_name():
    conditions = path_of("abcd", [0, 1, 0, 1], CLASSES)[0].nodes().condition
    assert conditions.tolist() == ["root", "x in {a, c}", "x in {b, d}"]


def test_an_unseen_level_follows_the_heavier_child_with_one_warning():
    tree = path_of("a" * 30 + "b" * 10, [1] * 30 + [5] * 10, NUMBERS)[0]
    with pytest.warns(sc.SecateurWarning, match="2 rows of 'x'") as caught:
        assert tree.predict({"x": ["c", "b", "d"]}).tolist() == [1, 5, 1]
    assert len(caught) == 1


def test_thirty_levels_and_three_classes_need_no_exhaustive_search():
    level = np.random.default_rng(0).integers(0, 30, 2000)
    frame = pd.DataFrame({"x": [f"level {x}" for x in level], "y": level % 3})
    tree = sc.fit(frame, CLASSES).tree
    assert tree.n_leaves == 3
    assert (tree.predict(frame) == frame.y).all()


@pytest.mark.parametrize("task", [CLASSES, NUMBERS, sc.Poisson("y")])
@pytest.mark.parametrize("seed", range(5))
def test_a_real_predictor_beats_five_hundred_levels_of_noise(task, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"noise": random.integers(0, 500, 2000).astype(str), "real": random.normal(size=2000)})
    frame["y"] = (frame.real + random.normal(0, 4, 2000) > 0).astype(int) + (seed % 2) * (random.random(2000) < 0.3)
    assert split_at(grow(frame, task, growth=sc.Growth()), 0).questions[0].column.name == "real"


def test_a_segment_with_no_claims_has_finite_held_out_deviance():
    fit = sc.fit({"x": [0] * 20 + [1] * 20, "y": [0] * 20 + [0, 1] * 10}, sc.Poisson("y"))
    assert fit.tree.n_leaves == 2
    assert np.isfinite(fit.table.heldout_loss).all()


def test_repeated_subjects_are_held_out_together():
    random = np.random.default_rng(0)
    patients = pd.DataFrame({"patient": range(300), "x": random.normal(size=300), "y": random.integers(0, 2, 300)})
    frame = patients.loc[patients.index.repeat(10)]
    assert sc.fit(frame, CLASSES, ["x"], groups=False, select="cv").table.heldout_loss[0] < 0.25
    assert sc.fit(frame, CLASSES, ["x"], select="cv").table.heldout_loss[0] == pytest.approx(0.5, abs=0.08)
    assert sc.fit(frame, CLASSES, ["x"], groups="patient").table.heldout_loss[0] == pytest.approx(0.5, abs=0.08)


def test_each_survival_leaf_has_a_curve_and_a_median():
    frame = pd.DataFrame({"x": [0] * 20 + [1] * 20, "time": [*range(1, 21), *range(10, 201, 10)], "event": 1})
    tree = sc.fit(frame, sc.Survival("time", "event")).tree
    assert tree.leaves()["median"].tolist() == [10.5, 105]
    assert np.allclose(tree.predict_survival({"x": [0, 1]}, [0, 10, 100]), [[1, 0.5, 0], [1, 0.95, 0.5]])
