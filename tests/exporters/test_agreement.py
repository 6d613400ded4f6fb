"""Every export that can be run here gives exactly what the tree gives."""

import datetime

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.exporters.engines import ENGINES, in_sqlite
from tests.exporters.trees import AWKWARD, CASES, chain, grow, quietly, random_case
from tests.tasks.capped_absolute import CappedAbsolute

pytestmark = pytest.mark.parametrize("run", ENGINES)


@pytest.mark.parametrize(("task", "missing"), CASES)
@pytest.mark.slow
def test_random_trees(run, task, missing):
    tree, frame = random_case(task, missing)
    assert run(tree, frame, output="leaf") == quietly(tree.apply, frame).tolist()
    if missing == "surrogates":  # databases are slow to prepare these, and the leaves are now known to be right
        tree = tree.pruned(~tree.is_leaf & (tree.depths < 3))
    assert run(tree, frame[:300]) == quietly(tree.predict, frame[:300]).tolist()


@pytest.mark.parametrize(("task", "label"), [("two classes", None), ("two classes", False), ("many classes", "=1+1")])
def test_probabilities(run, task, label):
    tree, frame = random_case(task, "learn")
    tree = tree.pruned(~tree.is_leaf & (tree.depths < 4))
    expected = quietly(tree.predict_proba, frame)[:, 1 if label is None else tree.classes.index(label)]
    assert run(tree, frame, output="probability", label=label) == expected.tolist()


def test_a_task_from_outside_the_package(run):
    frame = pd.DataFrame({"x": [1.0, 2.0, 8.0, 9.0], "y": [3.0, 3.0, 7.5, 7.5]})
    tree = grow(frame, CappedAbsolute("y", 1.5))
    assert run(tree, frame[["x"]]) == frame["y"].tolist()
    with pytest.raises(sc.InputError, match="Only a classification tree"):
        sc.to_sql(tree, output="probability")


def test_a_missing_value_keeps_its_side(run):
    frame = pd.DataFrame({"x": [1, 2, 8, 9, np.nan], "y": [0, 0, 1, 1, 0]})
    tree = grow(frame, sc.Classification("y"))
    assert run(tree, pd.DataFrame({"x": [np.nan, np.nan, 1, 9]})) == [0, 0, 0, 1]


def test_missingness_as_the_only_signal(run):
    tree = grow({"x": [1, 2, 3, np.nan, np.nan], "y": [0, 0, 0, 1, 1]}, sc.Classification("y"))
    assert run(tree, pd.DataFrame({"x": [np.nan, np.nan, -np.inf, 2, np.inf]})) == [1, 1, 0, 0, 0]


def test_an_unseen_level_follows_the_heavier_side(run):
    tree = grow({"c": ["a"] * 30 + ["b"] * 10, "y": [1.0] * 30 + [5.0] * 10}, sc.Regression("y"))
    assert run(tree, pd.DataFrame({"c": ["a", "b", "c", "bb", None]})) == [1, 5, 1, 1, 1]


@pytest.mark.parametrize("low", [20240100, 1_700_000_000, 2**60])
def test_close_whole_numbers_are_parted_as_doubles(run, low):
    high = max(low + 1, int(np.nextafter(float(low), np.inf)))
    tree = grow({"x": [low, high], "y": [0, 1]}, sc.Classification("y"))
    frame = pd.DataFrame({"x": [low - 1, low, (low + high) // 2, high - 1, high]})
    assert run(tree, frame) == tree.predict(frame).tolist()
    assert set(tree.predict(frame)) == {0, 1}


@pytest.mark.parametrize("leftward", [True, False])
@pytest.mark.parametrize(("depth", "columns"), [(21, 21), (30, 30), (1100, 1)])
@pytest.mark.slow
def test_deep_trees(run, depth, columns, leftward):
    tree, frame = chain(depth, leftward, columns)
    assert len(set(tree.apply(frame))) == depth + 1
    assert run(tree, frame) == tree.predict(frame).tolist()


def test_a_bare_root(run):
    frame = pd.DataFrame({"c": ["a", "b", None], "y": [3.3] * 3})
    assert run(grow(frame, sc.Regression("y")), frame[["c"]]) == [3.3] * 3


@pytest.mark.parametrize("name", [*AWKWARD[:7], "two\nlines", "prediction", "x", "select", "{0}", "a.b"])
@pytest.mark.slow
def test_awkward_names_stay_text(run, name):
    frame = pd.DataFrame({name: [0.0, 1.0, np.nan], "y": [name, "other", "other"]})
    assert run(grow(frame, sc.Classification("y")), frame[[name]]) == [name, "other", "other"]


def test_durations(run):
    frame = pd.DataFrame({"wait": pd.to_timedelta([-5, 3, 10**14, None], "us"), "y": [0, 1, 2, 0]})
    tree = grow(frame, sc.Classification("y"))
    cuts = [int(cut) + shift for cut in tree.rules.threshold for shift in (-1, 0, 1)]
    frame = pd.DataFrame({"wait": pd.to_timedelta([*cuts, None], "us")})
    if run is in_sqlite:
        with pytest.raises(sc.InputError, match="SQLite cannot compare duration values, as in column 'wait'"):
            sc.to_sql(tree)
    else:
        assert run(tree, frame) == tree.predict(frame).tolist()


def test_dates_too_far_off_for_a_double_to_hold_their_microseconds(run):
    ends = np.array(["2020-01-01T00:00:01", "9999-12-31"], "datetime64[us]")
    tree = grow({"end": ends, "y": [0, 1]}, sc.Classification("y"))
    cut = tree.schema[0].moment(tree.rules.threshold[0])
    near = [cut + datetime.timedelta(microseconds=shift) for shift in range(-20, 2)]
    frame = pd.DataFrame({"end": np.array(near, "datetime64[us]")})
    assert run(tree, frame) == tree.predict(frame).tolist()
