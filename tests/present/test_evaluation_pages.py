"""An evaluation's pictures and pages, and what else a report says of a model."""

import re
from functools import cache
from html import unescape

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import secateur as sc
from secateur.present.canvas import detached_axes
from secateur.present.curves import kept_steps
from secateur.present.tables import check_grid
from secateur.present.tree_plot import tree_scene
from tests.present.models import FEATURES, HOSTILE, TASKS, fitted, hostile, sized, table
from tests.present.test_tree_plot import natural, overlaps, words

pytestmark = pytest.mark.slow
NEW = slice(2000, None)


@cache
def judged(task):
    fit = sc.fit(table()[:2000], TASKS[task], FEATURES, n_jobs=1).prune(max_leaves=5)
    return fit, sc.evaluate(fit, table()[NEW])


def test_the_area_under_the_drawn_roc_is_scikit_learns():
    fit, result = judged("two")
    across, up = sc.plot_roc(result, detached_axes()).lines[0].get_xydata().T
    scores = fit.tree.probabilities[fit.tree.apply(table()[NEW]), 1]
    assert np.trapezoid(up, across) == pytest.approx(roc_auc_score(table()[NEW].lapsed == "yes", scores))


def test_the_drawn_rates_lift_and_lorenz_are_those_of_the_rows():
    fit, result = judged("poisson")
    rows = table()[NEW].assign(rate=fit.tree.predict(table()[NEW]))
    sums = rows.groupby("rate")[["claims", "years"]].sum()
    points = np.column_stack([sums.index, sums.claims / sums.years])
    assert np.asarray(sc.plot_calibration(result, detached_axes()).collections[0].get_offsets()) == pytest.approx(
        points
    )
    expected, actual = sc.plot_actual_expected(result, detached_axes()).lines
    assert np.column_stack([expected.get_xdata(), actual.get_xdata()]) == pytest.approx(points)
    running = (sums.cumsum() / sums.sum())[["years", "claims"]].to_numpy()
    assert sc.plot_lorenz(result, detached_axes()).lines[0].get_xydata()[1:] == pytest.approx(running)
    top = 1 - np.interp(0.9, *running.T)
    assert sc.plot_lift(result, detached_axes()).lines[0].get_ydata()[0] == pytest.approx(top / 0.1)


def test_survival_curves_have_bands_and_the_numbers_at_risk():
    fit, result = judged("survival")
    ax = sc.plot_survival(result, detached_axes())
    reached, months = fit.tree.apply(table()[NEW]), table()[NEW].months
    expected = [((reached == node) & (months >= time)).sum() for node in np.unique(reached) for time in ax.get_xticks()]
    assert [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()] == expected
    assert len(ax.collections) == len(ax.lines) == fit.tree.n_leaves


def test_thinning_keeps_the_median():
    survival = np.sort(np.random.default_rng(0).random(5000))[::-1]
    kept = kept_steps(survival, 10)
    assert len(kept) <= 12 and kept[survival[kept] <= 0.5][0] == np.argmax(survival <= 0.5)


@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_a_page_with_pictures_and_no_script(task):
    html = sc.report(judged(task)[1]).html
    assert html.count("<svg") >= 3 and "<script" not in html and ">nan<" not in html


def test_rows_without_outcomes_show_their_drift():
    result = sc.evaluate(judged("two")[0], table()[NEW].drop(columns="lapsed"))
    assert result._repr_html_().count("<svg") == 1
    with pytest.raises(sc.InputError, match="no roc table"):
        sc.plot_roc(result, detached_axes())


def test_an_evaluation_of_another_tree_is_refused():
    fit, result = judged("two")
    with pytest.raises(sc.InputError, match="another tree"):
        sc.report(fit.prune(max_leaves=2), evaluation=result)


def test_findings_put_a_caution_on_the_certificate():
    fit = sc.fit(table()[:2000], TASKS["two"], FEATURES, select="holdout", n_jobs=1)
    result = sc.evaluate(fit, table()[2500:].assign(lapsed="yes"))
    assert "may not hold for these new rows" in sc.report(fit, evaluation=result).html.partition('id="certificate"')[2]


def test_class_names_stay_text_in_pictures():
    html = hostile().evaluation._repr_html_()
    assert "<img" not in html and HOSTILE[3] in unescape(html.partition("<svg")[2].partition("</svg>")[0])


def test_each_field_has_its_words_unless_plain_ones_are_asked_for():
    assert ">Patients<" in sc.report(judged("survival")[0]).html
    assert "hazard ratio" not in sc.report(judged("survival")[1]).html  # what it observes is events per row
    assert "atients" not in sc.report(judged("survival")[0], words="plain").html
    assert all(f">{name}<" in sc.report(judged("poisson")[0]).html for name in ("Claims", "Actual frequency"))


def test_the_report_has_grades_the_record_of_edits_and_the_shares_class():
    fit = judged("two")[0]
    edited = fit.collapse(int(fit.tree.nodes().query("~leaf").node.iloc[-1]))
    html = unescape(sc.report(sc.grades(edited, ["low", "high"]).model).html)
    assert str(edited.tree.history[-1]) in html.partition('id="record"')[2]
    assert ">high<" in html.partition('id="grades"')[2] and ">Grade<" in html and ">Share of “yes”<" in html


def test_observed_against_fitted_names_each_leaf():
    tree = judged("regression")[0].tree
    names = [f"node {leaf.node}: {leaf.rule}" for leaf in tree.leaves().sort_values("fitted").itertuples()]
    assert [row[0] for row in check_grid(tree).rows] == [*names, "All"]


def test_a_small_rate_is_not_zero():
    fit = sc.fit(
        {"x": np.arange(10_000), "y": np.arange(10_000) < 3}, sc.Classification("y"), select=None, groups=False
    )
    assert ">0.030%<" in sc.report(fit.prune(max_leaves=1)).html


def test_a_notebook_shows_whole_rules_and_no_empty_columns():
    leaves = sized("regression", 40).tree.leaves()
    html = unescape(leaves._repr_html_())
    assert leaves["rule"].str.len().max() > 50 and all(rule in html for rule in leaves["rule"])
    assert "exposure" in leaves and "exposure" not in re.findall("<th>(.*)</th>", html)


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize("task", ["many", "survival", "regression"])
def test_leaves_charts_overlap_no_label(task, direction):
    data = table() if task == "regression" else None
    assert overlaps(natural(sized(task, 5), direction=direction, distributions=True, data=data)) == []


def test_box_plots_are_of_the_rows_given():
    tree = sized("regression", 4).tree
    boxes = tree_scene(tree, direction="right", distributions=True, data=table()).bars[12:16]
    quartiles = table().price.groupby(tree.apply(table())).quantile([0.25, 0.75]).unstack().to_numpy()
    scale = np.array([box[2] for box in boxes]) / np.diff(quartiles)[:, 0]
    assert scale == pytest.approx(scale[0])
    with pytest.raises(sc.InputError, match="data=rows"):
        tree_scene(tree, distributions=True)


def test_a_drawn_tree_marks_its_confirmed_splits():
    tree = fitted("two").prune(max_leaves=6).tree
    assert words(tree, direction="down").count("split ✓") == tree.confirmed.sum() > 0
