import itertools
import json
import pickle
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr
from sklearn.metrics import mean_tweedie_deviance

import secateur as sc
from secateur.cli.app import main
from secateur.scoring.pooling import best_runs
from secateur.store.grading import with_grading, write_grading
from tests.scoring.conftest import FEATURES, TASKS, fitted, scores

POWERS = {"regression": 0, "poisson": 1, "shrunk": 1, "survival": 1, "tweedie": 1.5, "gamma": 2}


def deviance(name, values, means, masses):
    if name in POWERS:
        return masses.sum() * mean_tweedie_deviance(values, means, sample_weight=masses, power=POWERS[name])
    return 2 * masses @ (rel_entr(values, means) + rel_entr(1 - values, 1 - means))


def partitions(n, k):
    """Every partition into k parts, ranked or not, once."""
    for places in itertools.product(range(k), repeat=n):
        if list(dict.fromkeys(places)) == list(range(k)):
            yield np.array(places)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.slow
def test_no_partition_of_the_leaves_costs_less(data, name):
    tree = fitted(data, TASKS[name], leaves=6).tree
    leaves = tree.leaves()
    values = leaves["fitted"].to_numpy()
    masses = leaves["weight" if leaves["exposure"].isna().all() else "exposure"].to_numpy()
    if name == "priors":
        weights = data["bad"].map({0: 0.9, 1: 0.1}) / data.groupby("bad")["bad"].transform("size") * len(data)
        masses = weights.groupby(tree.apply(data)).sum().to_numpy()

    def cost(places):
        means = np.bincount(places, masses * values) / np.bincount(places, masses)
        return deviance(name, values, means[places], masses)

    for k in (2, 3):
        found = sc.grades(tree, k)
        least = min(map(cost, partitions(6, k)))
        assert cost(found.tree.leaves()["grade"].cat.codes.to_numpy()) == pytest.approx(least)
        assert found.cost == pytest.approx(least)
        assert found.kept == pytest.approx(1 - least / cost(np.zeros(6, int)))
        assert (np.diff(found.table["fitted"]) > 0).all()


@pytest.mark.parametrize("n", [1, 2, 3, 7, 8, 9, 33])
def test_the_quick_search_equals_the_plain_one(n):
    random = np.random.default_rng(n)
    values = np.sort(random.lognormal(size=n))
    masses = random.lognormal(sigma=2, size=n)

    def cost(run):
        return masses[run] @ (values[run] - np.average(values[run], weights=masses[run])) ** 2

    costs = {(start, end): cost(slice(start, end)) for end in range(n + 1) for start in range(end)}
    least = [0.0] + [np.inf] * n
    for k in range(1, n + 1):
        least = [min((least[i] + costs[i, end] for i in range(end)), default=np.inf) for end in range(n + 1)]
        runs = best_runs(values, masses, k, np.square)
        assert sum(cost(runs == run) for run in range(k)) == pytest.approx(least[n], abs=1e-12)


def test_without_shrinkage_the_cost_is_the_rise_in_training_deviance(data):
    found = sc.grades(fitted(data, TASKS["poisson"]), 3)
    pooled = found.table["fitted"].to_numpy()[found.assign(data).codes]
    before, after = (
        deviance("poisson", data["claims"] / data["years"], rates, data["years"])
        for rates in (found.tree.predict(data), pooled)
    )
    assert found.cost == pytest.approx(after - before)


@pytest.mark.parametrize(("name", "target"), [("binary", "bad"), ("regression", "amount")])
def test_the_table_counts_training_and_held_out_rows(data, name, target):
    training, held = data[:700], data[700:]
    growth = sc.Growth(min_samples_leaf=7, max_depth=2)
    fit = sc.fit(training, TASKS[name], features=FEATURES, growth=growth, select=sc.Holdout(held))
    found = sc.grades(fit, ["<b>", "high"])
    seen = held.groupby(found.assign(held), observed=True)[target]
    assert found.table["rows"].tolist() == found.assign(training).value_counts().tolist()
    assert found.table["heldout_rows"].tolist() == seen.size().tolist()
    assert found.table["heldout_observed"].tolist() == pytest.approx(seen.mean().tolist())
    assert "<b>" in str(found) and "&lt;b&gt;" in found._repr_html_()


def test_grades_are_saved_exported_and_lost_with_the_tree(data, tmp_path):
    found = sc.grades(fitted(data, TASKS["shrunk"]), ["it's", "B", "C"])
    expected = list(found.assign(data))
    for model in (found.model, found.tree):
        sc.save(model, tmp_path / "model.json")
        loaded = sc.load(tmp_path / "model.json")
        assert str(sc.grades(loaded)) == str(found) == str(pickle.loads(pickle.dumps(found)))
        assert loaded.prune(max_leaves=5).tree.grading is None
    assert sc.pruning_path(found.tree, TASKS["poisson"]).maximal.grading is None
    assert sc.pruning_path(found.tree, data=data[:900]).maximal.grading is None
    module = {}
    exec(sc.to_python(found.model, "grade"), module)
    assert [module["predict"](row) for row in data.to_dict("records")] == expected
    database = sqlite3.connect(":memory:")
    data.to_sql("policies", database)
    given = database.execute(f"SELECT {sc.to_sql(found.model, output='grade')} FROM policies").fetchall()
    database.close()
    assert [grade for (grade,) in given] == expected


@pytest.mark.parametrize(
    "change",
    [{"names": ["a", "a"]}, {"names": "ab"}, {"names": ["a"]}, {"positive": 0}, {"leaves": [0, 1]}, "reversed"],
)
def test_impossible_saved_grades_are_refused(data, change):
    tree = sc.grades(fitted(data, TASKS["poisson"]), 2).tree
    saved = json.loads(json.dumps(write_grading(tree), default=np.ndarray.tolist))
    assert with_grading(replace(tree, grading=None), saved).grading.by_node == tree.grading.by_node
    change = {"leaves": [1 - place for place in saved["leaves"]]} if change == "reversed" else change
    with pytest.raises(sc.InputError, match="grade"):
        with_grading(tree, saved | change)


@pytest.mark.parametrize(
    ("k", "mark"),
    [
        (9, "at most 8"),
        (0, "cannot be"),
        (2.5, "cannot be"),
        ("AB", "cannot be"),
        (["a", "a"], "repeated"),
        (None, "no"),
    ],
)
def test_bad_requests(data, k, mark):
    with pytest.raises(sc.InputError, match=mark):
        sc.grades(fitted(data, TASKS["poisson"]), k)


def test_equal_leaves_share_a_grade_and_three_classes_need_a_positive_one(data):
    rows = {"x": [1, 2, 3], "y": [1.0, 5.0, 1.0]}
    fit = sc.fit(rows, sc.Regression("y"), features=["x"], growth=sc.Growth(2, 1), select=None)
    with pytest.raises(sc.InputError, match="3 leaves and 2 distinct"):
        sc.grades(fit, 3)
    fit = fitted(data, sc.Classification("kind", risk="entropy"))
    with pytest.raises(sc.InputError, match="positive"):
        sc.grades(fit, 2)
    grade = sc.grades(fit, 2, positive="b").assign(data)
    assert scores(fit.tree, data)[grade == "1"].max() < scores(fit.tree, data)[grade == "2"].min()


@pytest.mark.slow
def test_the_commands_agree_with_the_library(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = data.rename(columns={"age": "=age"})
    fit = sc.fit(rows, TASKS["shrunk"], features=["=age", "band"], select=None).prune(leaves=6)
    sc.save(fit, "model.json")
    rows.to_csv("rows.csv", index=False)
    assert main(["predict", "model.json", "rows.csv", "--grade"]) == 1
    assert main(["grades", "model.json", "--names", "=A,B", "-o", "graded.json"]) == 0
    expected = sc.predict(sc.grades(fit, ["=A", "B"]).model, rows, grade=True, rule=True, reasons=2)
    asked = ["predict", "graded.json", "rows.csv", "--grade", "--rule", "--reasons", "2", "-o"]
    assert main([*asked, "out.csv"]) == main([*asked, "out.xlsx"]) == 0
    text, sheet = pd.read_csv("out.csv"), pd.read_excel("out.xlsx", engine="openpyxl")
    for name in ("grade", "rule", "reason_1", "reason_2"):
        cells = expected[name].dropna().tolist()
        assert sheet[name].dropna().tolist() == cells
        assert text[name].dropna().tolist() == ["'" * cell.startswith("=") + cell for cell in cells]


def test_certifying_keeps_the_grades(data):
    found = sc.grades(fitted(data[:900], TASKS["binary"]), 3)
    certified = sc.grades(sc.certified_fit(found.model, data[900:]))
    assert list(certified.assign(data)) == list(found.assign(data))
    assert certified.table["heldout_rows"].sum() > 0
