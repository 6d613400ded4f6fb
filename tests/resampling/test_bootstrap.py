import json

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main
from secateur.resampling.bootstrap import corrected_metrics

TASK = sc.Classification("y")


def draw(seed, n, signal=2.0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n, 3)), columns=["a", "b", "c"])
    return rows.assign(y=(signal * rows.a + random.normal(size=n) > 0).astype(int))


def test_the_weight_of_the_out_of_bag_figure_rises_with_overfitting():
    apparent, out_of_bag, uninformed = (pd.Series(x) for x in ([0, 0.1, 0.2], [0.5, 0.3, 0.1], [0.5, 0.5, 0.5]))
    expected = [0.5, 0.1 + 0.2 * 0.632 / (1 - 0.368 * 0.5), 0.2 - 0.632 * 0.1]
    assert corrected_metrics(apparent, out_of_bag, uninformed).corrected.tolist() == pytest.approx(expected, 1e-3)


@pytest.mark.slow
def test_it_finds_the_real_column_and_about_the_true_metrics():
    rows, stages = draw(0, 400), []
    result = sc.bootstrap(rows, TASK, 20, progress=lambda _, done: stages.append(done))
    assert str(result.fit) == str(sc.fit(rows, TASK))
    apparent, true = (sc.evaluate(result.fit, x).metrics["value"] for x in (rows, draw(1, 20_000)))
    assert result.metrics.apparent.to_dict() == pytest.approx(apparent.to_dict())
    assert result.metrics.corrected["error"] == pytest.approx(true["error"], abs=0.04)
    assert result.columns.loc["a"].tolist() == [1, 1, True] and result.columns.share["c"] < 0.5
    assert result.sizes.times.sum() == 20 and stages[-1] == 1
    changed = result.predictions.changed
    assert changed[rows.a.abs() < 0.1].mean() > 0.15 > changed[rows.a.abs() > 1].mean()
    assert "Corrected" in str(result) and "Corrected" in result._repr_html_()


@pytest.mark.slow
def test_an_unpruned_tree_on_noise_is_corrected_to_chance():
    auc = sc.bootstrap(draw(0, 500, 0), TASK, 20, select=None).metrics.loc["auc"]
    assert auc.apparent > 0.7 and auc.corrected == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("select", ["cv", "holdout"])
def test_copies_stay_together_so_that_noise_gives_small_trees(select):
    # Parted copies would reward the tree that remembers every row, which has about 60 leaves.
    result = sc.bootstrap(draw(0, 400, 0), TASK, 12, select=select, growth=sc.Growth(2, 1))
    assert (result.sizes.leaves * result.sizes.share).sum() < 30


@pytest.mark.slow
def test_groups_are_drawn_whole():
    rows = draw(0, 150, 0).assign(g=range(150))
    rows = pd.concat([rows.assign(b=rows.b + step / 1000) for step in range(8)])
    together, apart = (
        sc.bootstrap(rows, TASK, 8, select=None, groups=groups, exclude=["g"]).metrics.corrected["auc"]
        for groups in ("g", False)
    )
    assert together < 0.65 and apart > 0.9


@pytest.mark.slow
def test_threads_and_the_order_of_rows_change_nothing(monkeypatch):
    monkeypatch.setattr("secateur.growth.workers.WORTH_A_THREAD", 0)
    rows = draw(0, 200).assign(y=lambda rows: rows.a + np.sin(99 * rows.b))
    rows.loc[3, "y"] = np.nan
    task = sc.Regression("y")
    one = sc.bootstrap(rows, task, 5, n_jobs=1)
    other = sc.bootstrap(rows[::-1], task, 5, n_jobs=2)
    pd.testing.assert_frame_equal(one.metrics, other.metrics, rtol=1e-10)
    assert np.allclose(one.predictions, other.predictions[::-1], rtol=1e-10)
    assert 3 not in one.predictions.index and "mae" in one.metrics.index
    assert not one.metrics.equals(sc.bootstrap(rows, task, 5, seed=1).metrics)


@pytest.mark.slow
def test_a_table_of_counts_is_resampled_by_observation():
    cells = pd.DataFrame({"band": list("aabb"), "y": [0, 1, 0, 1], "n": [4000, 1000, 1000, 4000]})
    result = sc.bootstrap(cells, TASK, 40, weights="n", weight_kind="frequency", growth=sc.Growth(2, 1))
    assert result.metrics.corrected["error"] == pytest.approx(0.2, abs=0.005)
    assert result.predictions.sd.mean() == pytest.approx(np.sqrt(0.16 / 3500), rel=0.3)


@pytest.mark.parametrize("repeats", [1, 2.5, "many"])
def test_bad_repeats_are_refused(repeats):
    with pytest.raises(sc.InputError, match="repeats"):
        sc.bootstrap(draw(0, 50), TASK, repeats)


@pytest.mark.slow
def test_the_command_agrees_with_the_library(tmp_path, capsys):
    rows = draw(0, 150).round(3)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    options = ["--repeats", "3", "--cv-repeats", "2", "--json", "--predictions", str(tmp_path / "varied.csv")]
    assert main(["bootstrap", str(tmp_path / "rows.csv"), "--target", "y", *options]) == 0
    result = sc.bootstrap(rows, TASK, 3, select=sc.CrossValidation(repeats=2))
    assert json.loads(capsys.readouterr().out) == result.to_dict()
    assert pd.read_csv(tmp_path / "varied.csv").sd.tolist() == pytest.approx(result.predictions.sd.tolist())


def test_the_stability_of_folds_says_what_it_is():
    fit = sc.fit(draw(0, 100), TASK, select=sc.CrossValidation(repeats=2))
    assert all("sc.bootstrap" in text for text in (str(fit), repr(fit.stability), fit.stability._repr_html_()))
