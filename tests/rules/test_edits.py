import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main
from tests.docs.test_pages import ROOT, blocks
from tests.naive.losses import row_losses
from tests.problems import FEATURES, problem


@pytest.fixture(scope="module")
def loans():
    return sc.read_table(ROOT / "examples/loans.csv")


@pytest.fixture(scope="module")
def fit(loans):
    return sc.fit(loans[:6000], sc.Classification("default"))


def test_a_node_is_found_by_number_label_or_name(fit, loans):
    nodes = fit.tree.nodes().set_index("label")
    edited = fit.collapse("LR")
    assert str(edited) == str(fit.collapse(nodes.node["LR"]))
    after = edited.tree.nodes().set_index("label")
    assert list(after.index) == [label for label in nodes.index if not label.startswith(("LRL", "LRR"))]
    assert after.condition.equals(nodes.condition[after.index])
    assert edited.certificate is None and fit.certificate is not None
    rules = sc.to_rules(fit)
    rules["left"]["right"]["name"] = "stretched"
    named = sc.Fit.of(sc.from_rules(rules, data=loans)).collapse("stretched")
    assert named.tree.leaves()["label"].tolist() == edited.tree.leaves()["label"].tolist()
    for wrong, message in (("LL", "a leaf"), ("X", "no node"), (-1, "no node"), (99, "no node"), (1.0, "cannot be")):
        with pytest.raises(sc.InputError, match=message):
            fit.collapse(wrong)


@pytest.mark.slow
def test_an_edit_outlasts_pruning_saving_and_certifying(fit, loans, tmp_path):
    edited = fit.collapse("R")
    for model in (edited, edited.prune(max_leaves=4), sc.certified_fit(edited, loans[6000:])):
        sc.save(model, tmp_path / "model.json")
        loaded = sc.load(tmp_path / "model.json")
        assert "RL" not in loaded.tree.structure.labels
        assert str(loaded) == str(model)
        assert sc.report(loaded).methods.count("below node R were collapsed") == 1


@pytest.mark.parametrize("kind", ["binary", "classes", "regression", "poisson", "gamma", "survival"])
def test_the_cost_of_a_collapse_is_its_change_in_held_out_loss(kind):
    frame, task, _ = problem(kind, 1, 900)
    new = problem(kind, 2, 900)[0]
    fit = sc.fit(frame, task, FEATURES, growth=sc.Growth(max_depth=3), select=sc.Holdout(new, method="none"))
    for node in np.flatnonzero(~fit.tree.is_leaf):
        edited = fit.collapse(node)
        expected = row_losses(edited.tree, new).mean() - row_losses(fit.tree, new).mean()
        change = edited.edits[0].facts["change"]
        assert (change is None and node > 1) or change == pytest.approx(expected, abs=1e-9)


def test_rows_seen_before_an_edit_cannot_certify_it(fit, loans):
    rules = sc.to_rules(fit)
    rules["left"]["below"] = 0.4
    rules["right"] = {}
    tree = sc.from_rules(rules, data=loans[6000:7000])
    assert [note.kind for note in tree.history] == ["from_rules", "split_changed", "split_removed"]
    assert not tree.confirmed.any() and tree.leaves()["upper"].isna().all()
    for seen in (loans[:6000], loans[1000:3000], loans[6000:7000]):
        with pytest.raises(sc.InputError, match="grew or chose"):
            sc.certify(tree, seen)
    assert sc.certify(tree, loans[7000:]).n == 1000
    with pytest.raises(sc.InputError, match="grew or chose"):
        sc.certify(fit.collapse("R"), loans[:6000])


@pytest.mark.slow
def test_rows_that_chose_the_start_are_not_held_out(fit, loans):
    task = sc.Classification("default")
    rules = sc.to_rules(fit)
    again = sc.fit(loans[:6000], task, start=rules)
    assert again.certificate is None and again.tree.history[-1].kind == "start_seen"
    with pytest.raises(sc.InputError, match="had seen these rows"):
        sc.fit(loans, task, start=rules, select="holdout")
    fresh = sc.fit(loans[6000:], task, start=rules)
    assert fresh.certificate is not None
    with pytest.raises(sc.InputError, match="grew or chose"):
        sc.certify(fresh, loans[:6000])


@pytest.mark.slow
def test_the_tutorials_sql_equals_predict(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    steps = [text for language, text in blocks(ROOT / "docs/tutorials/policy.md") if language == "sh"][:6]
    for line in "".join(steps).splitlines():
        if line.startswith("secateur"):
            assert main(line.split()[1:]) == 0
        else:
            subprocess.run(["bash", "-ec", line], check=True)
    history = sc.load("certified.json").tree.history
    assert [note.facts["after"].facts["value"] for note in history if note.kind == "split_changed"] == [0.45, 30000]
    database = sqlite3.connect(":memory:")
    pd.read_csv("new.csv").to_sql("loans", database)
    answers = [row[0] for row in database.execute(f"SELECT {Path('policy.sql').read_text()} FROM loans")]
    database.close()
    assert answers == pd.read_csv("predicted.csv")["prediction"].tolist()
