"""Targets and predictors that invite a wrong split."""

import re

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.tree.conditions import split_at
from tests.problems import grow, path_of

CLASSES, NUMBERS = sc.Classification("y"), sc.Regression("y")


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
