"""The verdict, rows that are not new, a fit's own evaluation, and bad input."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from secateur.cli.app import main
from tests.problems import FEATURES, problem

pytestmark = pytest.mark.slow
TASKS = {
    "classes": sc.Classification("y"),
    "numbers": sc.Regression("amount"),
    "counts": sc.Poisson("claims", exposure="years"),
    "survival": sc.Survival("years", "y"),
}


def draw(seed, n, rate=0.2):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": random.random(n), "z": random.random(n), "years": random.uniform(0.2, 2, n)})
    risk = rate * np.where(rows.x < 0.5, 0.4, 1.6)
    return rows.assign(y=(random.random(n) < risk) * 1, amount=random.normal(9 * risk), claims=random.poisson(risk))


def fitted(name, rows, **options):
    return sc.fit(rows, TASKS[name], features=["x", "z"], **options)


@pytest.fixture(scope="module")
def fit():
    return fitted("classes", draw(0, 3000))


def exit_code(*words):
    try:
        return main([*map(str, words)]) or 0
    except SystemExit as stop:
        return stop.code


def test_a_model_that_understates_every_leaf_has_findings_and_exit_code_3(tmp_path, capsys):
    model = fitted("classes", draw(0, 20_000, 0.031))
    sc.save(model, tmp_path / "model.json")
    sound, worse = draw(1, 10_000, 0.031), draw(1, 10_000, 0.06)
    result = sc.evaluate(model, worse)
    assert result.verdict == "failed" and (result.leaves.finding == "above").all()
    assert result.findings[0].startswith("In all rows, the tree understates")
    assert sc.evaluate(model, sound).verdict == "passed"
    for rows, code in ((sound, 0), (worse, 3)):
        rows.to_csv(tmp_path / "new.csv", index=False)
        assert exit_code("evaluate", tmp_path / "model.json", tmp_path / "new.csv", "--json") == code
        assert bool(json.loads(capsys.readouterr().out)["findings"]) == bool(code)


@pytest.mark.parametrize("name", TASKS)
def test_every_task_passes_on_its_own_population_and_fails_on_another(name):
    model = fitted(name, draw(0, 3000))
    assert sc.evaluate(model, draw(1, 3000)).verdict == "passed"
    assert "overstates" in sc.evaluate(model, draw(1, 3000, 0.08)).findings[0]


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("part", [slice(None), slice(1000)])
def test_rows_that_the_tree_has_seen_are_said_to_be_so(name, part):
    rows = draw(0, 3000)
    result = sc.evaluate(fitted(name, rows), rows[part])
    assert result.basis == "seen" and result.verdict == "untested" and "not from new rows" in str(result)
    assert result.metrics.lower.isna().all() and result.metrics.value.notna().all()


def test_an_imported_tree_knows_its_training_rows_by_their_sums():
    from sklearn.tree import DecisionTreeClassifier

    old = draw(0, 1000)
    tree = sc.from_sklearn(DecisionTreeClassifier(max_depth=3).fit(old[["x", "z"]], old.y), target="y")
    assert [sc.evaluate(tree, rows).basis for rows in (old, draw(1, 1000))] == ["seen", "new"]


def test_the_interval_of_an_error_rate_is_clopper_and_pearsons(fit):
    new = draw(1, 500)
    exact = stats.binomtest(int((fit.tree.predict(new) != new.y).sum()), 500).proportion_ci(0.9)
    found = sc.evaluate(fit, new, confidence=0.9).metrics.loc["error"]
    assert (found.lower, found.upper) == pytest.approx(tuple(exact), abs=1e-4)


@pytest.mark.parametrize("name", ["classes", "numbers", "counts"])
def test_repeating_each_row_in_its_group_does_not_narrow_an_interval(name):
    model, new = fitted(name, draw(0, 3000)), draw(1, 1000).assign(g=range(1000))
    once, often = (sc.evaluate(model, rows, groups="g").metrics for rows in (new, pd.concat([new] * 6)))
    assert np.allclose(once.value, often.value)
    assert ((often.upper - often.lower) / (once.upper - once.lower)).dropna().between(0.9, 1.2).all()


@pytest.mark.parametrize("name", TASKS)
def test_a_hold_out_fit_carries_its_evaluation_and_so_does_its_file(name, tmp_path):
    held = draw(1, 2000)
    model = fitted(name, draw(0, 3000), select=sc.Holdout(data=held, method="none"))
    own, direct = model.evaluation, sc.evaluate(model, held)
    assert own.basis == "held-out" and own.rows == 2000 and own.verdict == "untested" and direct.basis == "seen"
    shared = own.metrics.index.drop("actual_over_expected") if name == "survival" else own.metrics.index
    assert len(shared) and np.allclose(own.metrics.value[shared], direct.metrics.value[shared])
    sc.save(model, tmp_path / "model.json")
    assert sc.load(tmp_path / "model.json").evaluation.to_dict() == own.to_dict()
    assert fitted(name, draw(0, 300), select="cv").evaluation is None


def test_no_metric_is_given_from_a_few_of_the_leaves():
    model = fitted("numbers", draw(0, 3000), select="holdout")
    sums = model.tree.heldout.sums.copy()
    sums[-1] = 0  # as a withheld leaf is stored
    own = replace(model, tree=replace(model.tree, heldout=replace(model.tree.heldout, sums=sums))).evaluation
    assert (
        own.metrics.empty and "withholds" in str(own) and "Some leaves’ rows are withheld" in " ".join(str(own).split())
    )
    assert own.leaves.observed.notna().any()


@pytest.mark.parametrize("name", TASKS)
def test_a_tree_that_ranks_backward_is_worse_than_the_root(name):
    result = sc.evaluate(fitted(name, draw(0, 3000)), draw(1, 3000).assign(x=lambda rows: 1 - rows.x))
    assert "worse_than_root" in [problem.kind for problem in result.problems]


def test_written_and_edited_trees_are_judged(fit):
    old, new = draw(0, 3000), draw(1, 1000)
    rules = {"column": "z", "below": 0.3, "left": {}, "right": {"column": "x", "below": 0.5, "left": {}, "right": {}}}
    started = fitted("classes", old, start=rules)
    for model in (sc.from_rules(rules, TASKS["classes"], old), started, started.collapse(0), fit.collapse(0)):
        scores = sc.Fit.of(model).tree.predict_proba(new)[:, 1]
        assert sc.evaluate(model, new).metrics.value["brier"] == pytest.approx(((new.y - scores) ** 2).mean())


def test_an_estimator_is_judged_as_its_fit():
    old, new = draw(0, 1000), draw(1, 1000)
    model = sc.PrunedTreeClassifier().fit(old[["x", "z"]], old.y)
    error = sc.evaluate(model, new, target="y").metrics.value["error"]
    assert error == pytest.approx(1 - model.score(new[["x", "z"]], new.y))


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("blank", ["absent", np.nan, None, ""])
def test_rows_with_no_outcomes_give_drift_alone(name, blank):
    model, new = fitted(name, draw(0, 1500)), draw(1, 500)
    target = TASKS[name].columns[0]
    result = sc.evaluate(model, new.drop(columns=target) if blank == "absent" else new.assign(**{target: blank}))
    assert result.metrics.empty and result.verdict == "untested" and result.rows == 500
    assert "no outcomes" in result.notes[0] and result.stability.psi["leaf"] < 0.1


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda rows: rows.assign(y=rows.y.replace(1, 7)), {}, "never saw"),
        (lambda rows: rows, {"target": "why"}, "why"),
        (lambda rows: rows.drop(columns="x"), {}, "'x'"),
        (lambda rows: rows[:0], {}, "empty"),
        (lambda rows: rows, {"confidence": 95}, "confidence"),
        (lambda rows: rows, {"positive": "yes"}, "yes"),
    ],
)
def test_bad_input_is_refused(fit, change, options, words):
    with pytest.raises(sc.InputError, match=words):
        sc.evaluate(fit, change(draw(1, 200)), **options)


def test_one_class_only_leaves_out_the_metrics_that_need_two(fit):
    result = sc.evaluate(fit, draw(1, 300).query("y == 0"))
    assert not {"auc", "ks", "sensitivity"} & set(result.metrics.index) and result.metrics.value.notna().all()
    assert any("No row has the class" in note for note in result.notes)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("case", ["empty leaf", "one row", "no events"])
def test_scant_rows_are_explained_and_never_print_nan(name, case):
    model, new = fitted(name, draw(0, 3000)), draw(1, 400)
    new = {"empty leaf": new.query("x < 0.4"), "one row": new[:1], "no events": new.assign(y=0, amount=0, claims=0)}
    result = sc.evaluate(model, new[case])
    assert result.notes and result.metrics.value.notna().all() and "nan" not in str(result).lower()
    assert case == "no events" or any("No row reached" in note for note in result.notes)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_withheld_leaves_do_not_bias_a_fits_own_metrics(kind, tmp_path):
    frame, task, _ = problem(kind, 0, 4000)
    held = frame[3600:]
    fit = sc.fit(frame[:3600], task, FEATURES, select=sc.Holdout(held))
    assert fit.tree.heldout.sums[fit.tree.is_leaf, 0].sum() < len(held)
    sc.save(fit, tmp_path / "model.json")
    own = sc.load(tmp_path / "model.json").evaluation.metrics["value"]
    whole = sc.evaluate(fit, held).metrics["value"]
    assert len(own) >= 2
    assert own.to_dict() == {name: float(f"{whole[name]:.2g}") for name in own.index}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("task", [sc.Regression("y"), sc.Poisson("y"), sc.Classification("y")])
def test_a_hold_out_so_small_that_its_sums_are_withheld_has_no_evaluation(task):
    fit = sc.fit({"x": np.arange(18) / 7, "y": np.arange(18) % 2}, task, select="holdout")
    assert 0 < fit.selection.heldout_rows < fit.tree.min_rows
    assert fit.evaluation is None
