import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import secateur as sc
from secateur.present.canvas import detached_axes
from secateur.reporting.figures import KINDS, save_figure
from tests.present.models import HOSTILE, fitted, hostile, long_path, sized, table, typed


def lines(plot, model, **options):
    return {line.get_label(): line for line in plot(model, detached_axes(), **options).lines}


def test_the_path_shows_both_losses_the_one_se_line_and_the_choice():
    fit = fitted("poisson", "1se")
    drawn, rows = lines(sc.plot_path, fit), fit.table
    assert np.array_equal(drawn["Training"].get_xydata(), rows[["leaves", "train_loss"]])
    assert np.array_equal(drawn["Cross-validated, ± 1 SE"].get_xydata(), rows[["leaves", "heldout_loss"]])
    limit = drawn["Least loss + 1 SE"].get_ydata()[0]
    assert rows.leaves[rows.heldout_loss <= limit].min() == fit.tree.n_leaves
    assert drawn[f"Chosen: {fit.tree.n_leaves} leaves"].get_xdata()[0] == fit.tree.n_leaves


def test_bounds_are_the_certificates_and_leave_with_it():
    fit = fitted("two")
    own = [fit.tree.n_leaves, fit.certificate.risk_bound]
    assert own in lines(sc.plot_path, fit)["95% upper bounds, all together"].get_xydata().tolist()
    assert lines(sc.plot_path, fit, all_bounds=False)[f"95% upper bound at {own[0]} leaves"].get_xydata().tolist() == [
        own
    ]
    assert not any("bound" in name or "Certified" in name for name in lines(sc.plot_path, fit.prune(max_leaves=2)))


@pytest.mark.parametrize("model", [typed, lambda: fitted("two"), long_path])
def test_the_envelope_is_the_least_cost_of_every_subtree(model):
    path = sc.Fit.of(model()).path
    envelope = lines(sc.plot_costs, model())["Least cost"].get_xydata()
    least = [(path.risks.astype(float) + alpha * path.n_leaves).min() for alpha in envelope[:, 0]]
    assert envelope[:, 1] == pytest.approx(least, abs=1e-9)
    assert 3 < len(envelope) < 450


def test_a_long_path_is_thinned_but_keeps_its_ends_and_the_choice():
    fit = long_path()
    sizes = lines(sc.plot_path, fit)["Training"].get_xdata()
    assert len(sizes) < 450
    assert {1, fit.tree.n_leaves, fit.path.n_leaves[0]} <= set(sizes)


def test_importance_is_each_columns_share():
    fit = fitted("regression")
    ax = sc.plot_importance(fit, detached_axes(), max_columns=3)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(fit.importance.index[:3])
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(list(fit.importance[:3] / fit.importance.sum()))
    assert "3 of 5" in ax.get_xlabel()


def test_survival_curves_are_each_leafs_product_limit():
    tree = sized("survival", 3).tree
    drawn, reached = lines(sc.plot_survival, tree), tree.apply(table())
    assert len(drawn) == 3
    for name, line in drawn.items():
        rows = table()[reached == int(name.split(":")[0].removeprefix("Node "))]
        time, survival = line.get_xydata()[50]
        deaths = rows.months[rows.died & (rows.months <= time)]
        assert survival == pytest.approx(np.prod([1 - 1 / (rows.months >= death).sum() for death in deaths]))
    assert len(sc.plot_survival(sized("survival", 40), detached_axes(), max_curves=30).lines) == 30


@pytest.mark.parametrize("plot", ["plot_importance", "plot_survival"])
def test_a_plot_that_a_tree_cannot_have_is_refused(plot):
    with pytest.raises(sc.InputError, match="This tree has"):
        getattr(sc, plot)(typed(), detached_axes())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_a_bare_root_has_every_picture(kind, tmp_path):
    fit = sc.fit({"x": [1, 2], "t": [1.0, 2.0], "e": [1, 1]}, sc.Survival("t", "e"), select=None)
    save_figure(fit, kind, tmp_path / "root.png")
    assert (tmp_path / "root.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "survival", "expected"),
    [("tree", False, HOSTILE[1:]), ("importance", False, HOSTILE[:2]), ("survival", True, HOSTILE[1::2])],
)
def test_hostile_names_stay_text(kind, survival, expected, tmp_path):
    save_figure(hostile(survival), kind, tmp_path / "picture.svg")
    root = ElementTree.parse(tmp_path / "picture.svg").getroot()
    written = " ".join(element.text or "" for element in root.iter("{http://www.w3.org/2000/svg}text"))
    assert [name for name in expected if name not in written] == []
    assert not any(element.tag.endswith(("script", "img")) for element in root.iter())


def test_the_suffix_picks_the_format_and_an_input_is_never_overwritten(tmp_path):
    save_figure(hostile(), "tree", tmp_path / "tree.PDF")
    first = (tmp_path / "tree.PDF").read_bytes()
    assert first.startswith(b"%PDF")
    with pytest.raises(sc.InputError, match="also an input"):
        save_figure(typed(), "tree", tmp_path / "tree.PDF", inputs=iter([tmp_path / "tree.PDF"]))
    with pytest.raises(sc.InputError, match=r"\.png, \.svg or \.pdf"):
        save_figure(typed(), "tree", tmp_path / "tree.gif")
    with pytest.raises(sc.InputError, match="Did you mean 'costs'"):
        save_figure(typed(), "cost", tmp_path / "tree.png")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [first]


@pytest.mark.slow
def test_saving_never_loads_pyplot(tmp_path):
    code = """
import sys, numpy, secateur as sc
from secateur.reporting.figures import save_figure
from secateur.tree.structure import Structure
tree = sc.Tree(Structure(numpy.array([-1, 0, 0])), numpy.array([9.0, 1, 3]))
save_figure(tree, "tree", "tree.svg"), sc.report(tree)
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.filterwarnings("error")
def test_svg_keeps_scripts_that_no_installed_font_need_have(tmp_path):
    fit = sc.fit({"年齢": range(40), "y": ["はい"] * 20 + ["いいえ"] * 20}, sc.Classification("y"), select=None)
    save_figure(fit, "tree", tmp_path / "tree.svg")
    assert all(text in (tmp_path / "tree.svg").read_text(encoding="utf-8") for text in ("年齢 ≥ 20", "いいえ"))
