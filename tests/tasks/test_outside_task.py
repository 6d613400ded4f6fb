"""A task defined outside the package goes wherever a built-in one does."""

import subprocess
import sys

import numpy as np
import pytest

import secateur as sc
from tests.problems import FEATURES, problem
from tests.tasks.capped_absolute import CappedAbsolute

CAP = 1.5
ROWS = problem("regression", 0, 6000)[0]
OLD, NEW = ROWS[:4000], ROWS[4000:]


def loss(tree, rows):
    return np.minimum(np.abs(rows.y - tree.predict(rows)), CAP).mean()


@pytest.fixture(scope="module")
def fit():
    return sc.fit(OLD, CappedAbsolute("y", CAP), FEATURES, select=sc.Holdout(NEW))


def test_its_own_loss_chooses_the_subtree(fit):
    for step in (fit.step, len(fit.path) - 1):
        assert fit.table.heldout_loss[step] == pytest.approx(loss(fit.path[step], NEW))
    assert loss(fit.tree, NEW) < fit.certificate.risk_bound < loss(fit.path[-1], NEW)


def test_it_is_cross_validated():
    rows = OLD[:600].assign(fold=np.arange(600) % 3)
    fit = sc.fit(rows, CappedAbsolute("y", CAP), FEATURES, select=sc.CrossValidation("fold"))
    means = np.array([rows.y[rows.fold != fold].mean() for fold in range(3)])
    # A cap is for certificates, so cross-validation goes without it.
    assert fit.table.heldout_loss.iloc[-1] == pytest.approx(np.abs(rows.y - means[rows.fold]).mean())
    assert np.isfinite(fit.table.heldout_se).all()


def test_it_is_certified_on_new_rows(fit):
    rows = problem("regression", 1, 6000)[0]
    certificate = sc.certify(fit, rows)
    assert certificate.validation_risk == pytest.approx(loss(fit.tree, rows))
    assert certificate.loss_bound == CAP


@pytest.mark.slow
def test_it_is_printed_and_reported_in_its_own_words(fit):
    for text in (str(fit), sc.report(fit).html, fit._repr_html_()):
        assert "mean absolute error capped at 1.5" in " ".join(text.split())
    assert len(fit.tree.leaves()) == fit.tree.n_leaves


def test_it_is_saved_and_loaded(fit, tmp_path):
    sc.save(fit, tmp_path / "model.json")
    loaded = sc.load(tmp_path / "model.json")
    assert loaded.tree.outcome.task == CappedAbsolute("y", CAP)
    assert str(loaded) == str(fit)
    assert np.array_equal(loaded.tree.predict(NEW), fit.tree.predict(NEW))


@pytest.mark.slow
def test_a_process_that_lacks_the_task_is_told_what_to_import(fit, tmp_path):
    sc.save(fit, tmp_path / "model.json")
    done = subprocess.run([sys.executable, "-m", "secateur", "show", tmp_path / "model.json"], capture_output=True)
    assert done.returncode == 1
    assert b"import the module that defines it" in b" ".join(done.stderr.split())
