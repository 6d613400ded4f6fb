"""What a reader of a model file can work out of the held-out rows."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth

import secateur as sc
from tests.problems import FEATURES, problem, rows_below


def salaries(seed, rows, low=0):
    random = np.random.default_rng(seed)
    age, grade = random.uniform(20, 65, rows), random.integers(0, 6, rows)
    pay = low + 600 * age + 5000 * grade + 90_000 * (age > 64.3) + random.lognormal(9, 0.5, rows)
    return pd.DataFrame({"age": age, "grade": grade, "salary": pay.round(2)})


def saved(path, held, folder):
    sc.save(sc.certified_fit(path, held), folder / "model.json")
    return sc.load(folder / "model.json")


def equations(fit, held):
    """Every sum over the held-out salaries that the file gives: each row's factor, and the total.

    The reader is taken to know everybody's age and grade, and so each row's leaf.
    """
    tree = fit.path.maximal
    kept = tree.heldout.sums[:, 1] > 0
    factors = [*rows_below(tree, held)[kept].astype(float)]
    totals = [*(tree.heldout.sums[kept, 2] * (tree.heldout.sums[kept, 3] + tree.outcome.offset))]
    losses, root = fit.selection.heldout_loss, fit.path[-1].predict(held)
    for step in np.flatnonzero(~np.isnan(losses[:-1])):
        own = fit.path[step].predict(held)
        scale = np.abs(own - root).max() or 1
        factors.append(2 * (root - own) / scale)
        totals.append((len(held) * (losses[step] - losses[-1]) - (own**2 - root**2).sum()) / scale)
    return np.reshape(factors, (-1, len(held))), np.array(totals)


def isolated(factors, leaves, fewer_than):
    """The sets of one or two leaves, with too few rows, outside which some combination of the sums is zero."""
    basis = orth(factors.T, rcond=1e-11)
    sets = [leaves == leaf for leaf in np.unique(leaves)]
    sets = [rows for rows in [*sets, *(a | b for a, b in combinations(sets, 2))] if rows.sum() < fewer_than]
    return [rows for rows in sets if basis.size and np.linalg.norm(basis[rows], 2) > 1 - 1e-12]


def grown(seed, least=7):
    task, growth = sc.Regression("salary", bounds=(0, 1e6)), sc.Growth(min_samples_leaf=least)
    return sc.fit(salaries(seed, 700), task, growth=growth, select=None).path


@pytest.mark.parametrize(("rows", "least"), [(25, 7), (150, 7), (300, 7), (900, 7), (300, 3), (300, 20)])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_no_subtraction_isolates_a_few_salaries(seed, rows, least, tmp_path):
    held = salaries(100 + seed, rows)
    fit = saved(grown(seed, least), held, tmp_path)
    factors, totals = equations(fit, held)
    assert factors @ held.salary == pytest.approx(totals, rel=1e-6, abs=1e-2)
    assert not isolated(factors, fit.path.maximal.apply(held), least)
    assert fit.table.heldout_se.isna().equals(fit.table.heldout_loss.isna())
    assert np.isnan(fit.certificate.risk_bounds[fit.table.heldout_loss.isna()]).all()


def test_the_same_subtraction_finds_salaries_when_nothing_is_withheld(tmp_path):
    path, held = grown(0), salaries(100, 150)
    whole = saved(replace(path, maximal=replace(path.maximal, min_rows=1)), held, tmp_path)
    factors, totals = equations(whole, held)
    found = np.any(isolated(factors, path.maximal.apply(held), 2), axis=0)
    assert found.sum() > 5
    assert np.linalg.lstsq(factors, totals)[0][found] == pytest.approx(held.salary[found], abs=0.01)
    assert saved(path, held, tmp_path).certificate.to_dict() == whole.certificate.to_dict()


def test_a_stump_with_one_held_out_row_on_a_side_keeps_no_sums(tmp_path):
    old = pd.DataFrame({"age": [30] * 50 + [60] * 10, "salary": [1000.0] * 50 + [9000.0] * 10})
    held = pd.DataFrame({"age": [30] * 40 + [60], "salary": [*np.linspace(900, 1100, 40), 8765.43]})
    fit = saved(sc.fit(old, sc.Regression("salary", bounds=(0, 1e4)), select=None).path, held, tmp_path)
    assert fit.tree.n_leaves == 2 and not fit.tree.heldout.sums[:, 1:].any()
    assert fit.tree.leaves().basis.eq("training").all()
    assert fit.prune(max_leaves=1).tree.leaves().heldout_rows.tolist() == [0]
    assert "Training rows, which flatter" in sc.report(fit).html


@pytest.mark.parametrize("kind", ["binary", "costs", "poisson", "tweedie", "survival"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_every_task_keeps_only_figures_of_enough_rows(kind, weights):
    (frame, task, _), held = problem(kind, 0, 900), problem(kind, 1, 400)[0]
    fit = sc.fit(frame, task, FEATURES, weights=weights, select=sc.Holdout(held, method="none"))
    tree = fit.path.maximal
    rows, kept = rows_below(tree, held).sum(axis=1), tree.heldout.sums.any(axis=1)
    assert kept.sum() > 2 and (rows[kept] >= 7).all() and np.array_equal(tree.heldout.sums[kept, 0], rows[kept])
    unexplained = rows - np.bincount(tree.parent[1:], (rows * kept)[1:], tree.n_nodes)
    assert ((unexplained == 0) | (unexplained >= 7))[kept].all()
    assert weights is None or not tree.heldout.variance[~kept].any()
    shown = [fit.path[step].predict(held) for step in np.flatnonzero(fit.table.heldout_loss.notna())]
    assert not any(0 < (one != other).sum() < 7 for one, other in combinations(shown, 2))
    leaves = fit.path[0].leaves()
    assert (leaves.heldout_rows[leaves.basis == "held-out"] >= 7).all()


def test_ample_rows_withhold_nothing():
    fit = sc.fit(salaries(0, 3000), sc.Regression("salary"), ["grade"], select="holdout")
    assert fit.table.notna().all(axis=None) and fit.path[0].leaves().basis.eq("held-out").all()
    assert "withheld" not in str(fit)


@pytest.mark.parametrize(("low", "sign"), [(0, 1), (500_000, 1), (1e9, 1), (1e9, -1)])
def test_no_salary_is_written_in_the_file_or_the_tables(low, sign, tmp_path):
    frame = salaries(0, 2000, low).eval(f"salary = salary * {sign}")
    fit = sc.fit(frame, sc.Regression("salary", loss_cap="auto"), select="holdout")
    sc.save(fit, tmp_path / "model.json")
    numbers = [*fit.path[0].leaves().observed, *(fit.path.maximal.heldout.sums[:, 3] + fit.tree.outcome.offset)]
    for text in ((tmp_path / "model.json").read_text(), json.dumps(fit.to_dict())):
        json.loads(text, parse_float=lambda number: numbers.append(float(number)))
    assert not set(np.round(numbers, 5)) & set(frame.salary.round(5))
    assert fit.tree.outcome.cap == float(f"{fit.tree.outcome.cap:.2g}")
    assert "is withheld" in fit.summary(max_rows=None) and "nan" not in fit.summary(max_rows=None)
