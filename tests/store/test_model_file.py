import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from secateur import store
from tests.problems import FEATURES, KINDS, problem

KEPT = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("select", "missing"), [("holdout", "learn"), (sc.CrossValidation(repeats=2), "surrogates")])
@pytest.mark.slow
def test_a_fit_comes_back_whole(tmp_path, kind, select, missing):
    frame, task, criterion = problem(kind, 0, 300, 0.1)
    frame["day"] = pd.to_datetime(frame.coarse % 50, unit="D")
    growth = sc.Growth(criterion=criterion, missing=missing, competitors=1)
    fit = sc.fit(frame, task, [*FEATURES, "day"], growth=growth, select=select)
    sc.save(fit, tmp_path / "first.json")
    loaded = sc.load(tmp_path / "first.json")
    assert loaded.summary(None, None, details=True) == fit.summary(None, None, details=True)
    assert loaded.to_dict() == fit.to_dict()
    assert (loaded.growth, loaded.tree.outcome.task) == (growth, task)
    assert loaded.tree.leaves().equals(fit.tree.leaves())
    for tree, other in zip(fit.path, loaded.path, strict=True):
        assert np.array_equal(tree.predict(frame), other.predict(frame))
    sc.save(loaded, tmp_path / "second.json")
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()


def test_a_file_that_was_only_reformatted_opens(tmp_path):
    frame, task, _ = problem("binary", 0)
    path, fit = tmp_path / "model.json", sc.fit(frame, task)
    sc.save(fit, path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert str(sc.load(path)) == str(fit)


def make_cycle(document):
    document["fit"]["maximal"]["parent"][1] = 2


def misplace_column(document):
    document["fit"]["maximal"]["rules"]["column"][0] = 99


def nudge_risk(document):
    document["fit"]["maximal"]["risk"][3] += 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda document: document.update(version=store.VERSION + 1), "newer release"),
        (lambda document: document.pop("fit"), "missing"),
        (lambda document: document.clear(), "not a Secateur model"),
        (make_cycle, "cycle"),
        (misplace_column, "column is out of range"),
        (nudge_risk, "changed after it was written"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    frame, task, _ = problem("binary", 0)
    path = tmp_path / "model.json"
    sc.save(sc.fit(frame, task), path)
    document = json.loads(path.read_text())
    damage(document)
    path.write_text(json.dumps(document))
    with pytest.raises(sc.ModelFileError, match=message):
        sc.load(path)


@pytest.mark.parametrize(
    ("version", "name"),
    [(path.parent.name, path.stem) for path in sorted(KEPT.glob("v*/*.json")) if path.stem != "expected"],
)
def test_every_kept_model_opens_and_predicts_as_it_did(version, name):
    """These files stand for users' models. They are never rewritten; a new format version adds its own."""
    fit, rows = sc.load(KEPT / version / f"{name}.json"), pd.read_csv(KEPT / version / "rows.csv")
    expected = json.loads((KEPT / version / "expected.json").read_text())[name]
    predictions = expected["predictions"] if fit.tree.classes else pytest.approx(expected["predictions"], rel=1e-12)
    assert fit.tree.predict(rows).tolist() == predictions
    assert fit.path.n_leaves.tolist() == expected["leaves"]
    assert fit.table.heldout_loss.dropna().tolist() == expected["heldout_loss"]
    assert (fit.certificate and fit.certificate.risk_bound) == expected["risk_bound"]


@pytest.mark.parametrize("name", ["binary", "costs", "regression", "poisson", "tweedie", "survival"])
def test_a_version_1_model_keeps_its_figures_and_can_be_saved_again(name, tmp_path):
    old = json.loads((KEPT / "v1" / f"{name}.json").read_text())["fit"]
    sc.save(sc.load(KEPT / "v1" / f"{name}.json"), tmp_path / "new.json")
    document = json.loads((tmp_path / "new.json").read_text())
    new = document["fit"]
    assert document["version"] == 2 and new["maximal"]["min_rows"] == old["growth"]["min_samples_leaf"]
    reason = old["selection"].pop("reason")
    assert old["selection"].items() <= new["selection"].items() and new["path"] == old["path"]
    assert reason in " ".join(str(sc.load(tmp_path / "new.json")).split())
    if old["certificate"] is not None:
        assert (old["certificate"].pop("method"), new["certificate"]["method"]) == ("tight", "bernstein")
        assert new["certificate"]["gain_bound"] is None
    assert (old["certificate"] or {}).items() <= (new["certificate"] or {}).items()
    training, heldout = new["maximal"]["training"], new["maximal"]["heldout"]
    assert (training["sums"], training["lifetables"]) == (old["maximal"]["sums"], old["maximal"]["lifetables"])
    assert (heldout and heldout["sums"], new["maximal"]["rules"]) == (
        old["maximal"]["heldout"],
        old["maximal"]["rules"],
    )
    assert str(sc.load(tmp_path / "new.json")) == str(sc.load(KEPT / "v1" / f"{name}.json"))


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    fit = sc.load(KEPT / "v1" / "binary.json")
    sc.save(fit, "~/m.json")
    assert str(sc.load("~/m.json")) == str(sc.load(Path("~/m.json"))) == str(fit)


@pytest.mark.parametrize("name", ["absent.json", "no/folder.json", "."])
def test_a_file_that_cannot_be_read_is_a_clear_error(name, tmp_path):
    with pytest.raises(sc.ModelFileError, match=r"Cannot read the model file .* Check the path"):
        sc.load(tmp_path / name)


@pytest.mark.parametrize("growth", [sc.Growth(), sc.Growth(competitors=3), sc.Growth(max_depth=0)])
def test_a_tree_saved_alone_holds_no_column_that_it_does_not_use(growth, tmp_path):
    frame, task, _ = problem("regression", 0, 400)
    frame.insert(0, "clinic", np.random.default_rng(0).choice(["Secret A", "Secret B"], 400))
    tree = sc.fit(frame, task, ["clinic", *FEATURES], growth=growth, select=None).path.at(max_leaves=4)
    sc.save(tree, tmp_path / "tree.json")
    loaded = sc.load(tmp_path / "tree.json").tree
    assert "Secret" not in (tmp_path / "tree.json").read_text()
    assert [column.name for column in loaded.schema] == (tree.features or ["clinic"])
    assert np.array_equal(loaded.predict(frame), tree.predict(frame))
    assert loaded.leaves().equals(tree.leaves()) and str(loaded) == str(tree)
    assert sc.to_sql(loaded) == sc.to_sql(tree)


def test_a_tree_saved_alone_keeps_its_surrogates_and_still_knows_its_rows(tmp_path):
    frame, task, _ = problem("binary", 0, 400, 0.2)
    tree = sc.fit(frame, task, FEATURES, growth=sc.Growth(missing="surrogates"), select=None).path.at(max_leaves=3)
    sc.save(tree, tmp_path / "tree.json")
    loaded = sc.load(tmp_path / "tree.json")
    assert np.array_equal(loaded.tree.apply(frame), tree.apply(frame))
    with pytest.raises(sc.InputError, match="grew or chose"):
        sc.certify(loaded, frame)


def test_a_tree_saved_alone_still_takes_an_array(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 5))
    frame = pd.DataFrame(rows).add_prefix("x").assign(y=rows[:, 3] > 0)
    sc.save(sc.fit(frame, sc.Classification("y")).tree, tmp_path / "tree.json")
    tree = sc.load(tmp_path / "tree.json").tree
    assert tree.features == ["x3"] and np.array_equal(tree.predict(rows), frame.y)


@pytest.mark.parametrize("seed", range(3))
def test_a_survival_model_lists_no_censoring_time_and_its_curves_need_none(seed, tmp_path):
    random = np.random.default_rng(seed)
    x = random.normal(size=300)
    life, followed = random.exponential(np.exp(x)), random.uniform(0, 4, 300)
    frame = pd.DataFrame({"x": x, "time": np.minimum(life, followed), "died": life < followed})
    frame.loc[0, ["time", "died"]] = 5.4321, False
    fit, times = sc.fit(frame, sc.Survival("time", "died")), np.linspace(0, 6, 200)
    for model in (fit, fit.tree):
        sc.save(model, tmp_path / "model.json")
        numbers = []
        json.loads((tmp_path / "model.json").read_text(), parse_float=numbers.append)
        assert set(map(float, numbers)) & set(frame.time) == set(frame.time[frame.died])
        for tree in list(sc.load(tmp_path / "model.json").path)[-4:]:
            for _, rows in frame.groupby(tree.apply(frame)):
                curve = stats.ecdf(stats.CensoredData.right_censored(rows.time, ~rows.died)).sf
                assert tree.predict_survival(rows[:1], times)[0] == pytest.approx(curve.evaluate(times))
