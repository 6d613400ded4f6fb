from html import escape, unescape

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.present.tables import check_grid
from secateur.tree.structure import Structure
from tests.present.models import FEATURES, HOSTILE, TASKS, fitted, hostile, long_path, sized, table, typed

NOTHING_WITHHELD = sc.Growth(min_samples_leaf=1)


def numbers(grid, column):
    return [float(row[grid.header.index(column)].replace(",", "")) for row in grid.rows]


@pytest.mark.slow
def test_a_path_of_fifty_thousand_subtrees_stays_small_and_says_what_is_left_out():
    fit = long_path()
    html = sc.report(fit).html
    assert len(fit.path) > 50_000
    assert len(html.encode()) < 2_000_000
    assert f"of the {len(fit.path):,} subtrees" in html
    assert f"This subtree is folded: its {fit.tree.n_leaves:,} leaves" in html


@pytest.mark.slow
def test_long_names_cost_detail_and_not_size():
    data = table().rename(columns={name: name + "&" * 150 for name in FEATURES})
    fit = sc.fit(data, TASKS["regression"], [name + "&" * 150 for name in FEATURES], select=None, n_jobs=1)
    html = sc.report(fit).html
    assert len(html.encode()) < 2_000_000
    assert "This subtree is folded" in html


def test_the_confusion_table_counts_the_held_out_rows():
    old, new = table()[:2000], table()[2000:]
    tree = sc.fit(old, TASKS["many"], FEATURES, growth=NOTHING_WITHHELD, select=sc.Holdout(data=new), n_jobs=1).tree
    grid, expected = check_grid(tree), pd.crosstab(new["product"].to_numpy(), tree.predict(new))
    assert [row[0] for row in grid.rows] == list(expected.index)
    assert {name: numbers(grid, name) for name in expected} == expected.to_dict("list")
    assert grid.caption.startswith("Held-out")


def test_the_page_says_which_held_out_rows_it_leaves_out():
    old, new = table()[:2000], table()[2000:]
    fit = sc.fit(old, TASKS["many"], FEATURES, select=sc.Holdout(data=new), n_jobs=1)
    shown = fit.tree.leaves().query("basis == 'held-out'")
    kept = new[np.isin(fit.tree.apply(new), shown.node)]
    grid, expected = check_grid(fit.tree), pd.crosstab(kept["product"].to_numpy(), fit.tree.predict(kept))
    assert {name: numbers(grid, name) for name in expected} == expected.to_dict("list")
    assert f"less {len(new) - len(kept)} in leaves whose figures are withheld" in grid.caption
    assert "whose figures are withheld" in check_grid(fit.path[0]).caption
    assert check_grid(sc.fit(old, TASKS["many"], FEATURES, select=None).tree).caption.startswith("Training rows")
    html = sc.report(fit).html
    assert "is withheld" in html and "training rows stand in" in html and ">nan<" not in html


@pytest.mark.parametrize("leaves", [4, 40])
def test_observed_and_fitted_rates_are_those_of_the_held_out_rows(leaves):
    old, new = table()[:2000], table()[2000:]
    fit = sc.fit(old, TASKS["poisson"], FEATURES, growth=NOTHING_WITHHELD, select=sc.Holdout(data=new), n_jobs=1)
    tree = fit.path.at(max_leaves=leaves)
    grid, rate = check_grid(tree), tree.predict(new)
    ordered, ends = new.assign(fitted=rate * new.years).iloc[np.argsort(rate)], np.cumsum(numbers(grid, "Rows")[:-1])
    bands = [ordered[int(start) : int(end)] for start, end in zip([0, *ends], ends, strict=False)] + [ordered]
    assert len(bands) <= 11
    assert numbers(grid, "Observed") == pytest.approx([b.claims.sum() / b.years.sum() for b in bands], abs=6e-4)
    assert numbers(grid, "Fitted") == pytest.approx([b.fitted.sum() / b.years.sum() for b in bands], abs=6e-4)


@pytest.mark.slow
def test_a_saved_and_loaded_fit_gives_the_same_page(tmp_path):
    sc.save(fitted("two"), tmp_path / "model.json")
    assert sc.report(sc.load(tmp_path / "model.json")).html == sc.report(fitted("two")).html


def test_saving_writes_the_page_and_spares_inputs(tmp_path):
    page = sc.report(typed())
    page.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page.html
    with pytest.raises(sc.InputError, match="also an input"):
        page.save(tmp_path / "report.html", inputs=[tmp_path / "report.html"])
    assert escape(page.html) in page._repr_html_()
    assert page.methods in unescape(page.html)


def test_a_chain_deeper_than_a_page_can_nest_is_folded():
    depth = 2000
    parent = np.append(-1, np.repeat(2 * np.arange(depth), 2)).astype(np.int32)
    risk = np.zeros(len(parent))
    risk[::2] = np.arange(depth, -1, -1) ** 2
    tree = sc.Tree(Structure(parent), risk)
    assert "… 1,971 leaves" in sc.report(tree).html
    assert "… 1,971 leaves" in tree._repr_html_()


def test_a_tree_from_scikit_learn_has_a_report():
    trees = pytest.importorskip("sklearn.tree")
    model = trees.DecisionTreeClassifier(max_leaf_nodes=6).fit(table()[["age", "years"]], table().lapsed)
    page = sc.report(sc.from_sklearn(model))
    assert "how it was grown is not recorded" in page.methods
    assert page.html.count(">age ") >= 2


def test_notebook_displays_have_no_script_and_only_scoped_styles():
    fit = hostile()
    for value in (fit, fit.tree, fit.path, fit.certificate, typed(), sized("survival", 3), long_path()):
        html = value._repr_html_()
        style = html.partition("<style>")[2].partition("</style>")[0].partition("*/")[2]
        selectors = [part for rule in style.split("}")[:-1] for part in rule.partition("{")[0].split(",")]
        assert all(selector.strip().startswith(".secateur") for selector in selectors)
        assert "<script" not in html and "<img" not in html and "mathjax_ignore" in html
        assert len(html) < 100_000
    assert all(name in unescape(fit._repr_html_()) for name in HOSTILE)
    assert fit.certificate.sentences()[0] in unescape(fit.certificate._repr_html_())
