import inspect
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import secateur as sc
from secateur.cli.app import main

EXAMPLES = Path(__file__).parents[1] / "examples"
LOANS = sc.read_table(EXAMPLES / "loans.csv")
OLD, NEW = LOANS[:700], LOANS[700:1200]


def first_parameter(name):
    found = getattr(sc, name)
    return next(iter(inspect.signature(found).parameters), None) if inspect.isfunction(found) else None


TAKE_A_MODEL = [x for x in sc.__all__ if first_parameter(x) in ("model", "tree", "fit") and x != "from_sklearn"]


def call(name, model, folder):
    """A public function on a model, with whatever else it requires."""
    path = folder / ("out.xlsx" if "workbook" in name else "out.json")
    others = {"data": NEW, "path": path, "count": 2, "dialect": "postgres"}
    parameters = list(inspect.signature(getattr(sc, name)).parameters.values())[1:]
    required = [x.name for x in parameters if x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD]
    required += ["count"] * (name == "grades")
    result = getattr(sc, name)(model, *(others[x] for x in required))
    plt.close("all")
    if isinstance(result, plt.Axes):
        return [text.get_text() for text in result.findobj(plt.Text)]
    return path.read_text() if name == "save" else type(result) if name == "report" else str(result)


@pytest.fixture(scope="module")
def fitted():
    return sc.PrunedTreeClassifier(max_leaves=5).fit(OLD.drop(columns="default"), OLD["default"])


@pytest.mark.parametrize("name", TAKE_A_MODEL)
@pytest.mark.slow
def test_every_function_takes_an_estimator_as_its_fit(name, fitted, tmp_path):
    with pytest.raises(sc.InputError, match="not fitted yet"):
        call(name, sc.PrunedTreeClassifier(), tmp_path)
    if name == "plot_survival":
        with pytest.raises(sc.InputError, match="no survival curves"):
            call(name, fitted, tmp_path)
    else:
        assert call(name, fitted, tmp_path) == call(name, fitted.fit_, tmp_path)


def test_the_functions_above_are_found_and_the_reader_takes_one_too(fitted):
    assert {"plot_tree", "report", "save", "certify", "to_sql", "explain"} <= set(TAKE_A_MODEL)
    assert fitted.predict(sc.read_table(EXAMPLES / "loans.csv", model=fitted).drop(columns="default")).size


def arrays(seed, n=600):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3)).astype(np.float32).astype(float)
    return X, X[:, 0] + (X[:, 1] > 0) + random.normal(size=n)


def test_an_estimator_fitted_on_arrays_takes_frames_by_position():
    (X, y), (new, outcomes) = arrays(0), arrays(1)
    model = sc.PrunedTreeClassifier(max_leaves=4, risk="error").fit(X, y > 0.5)
    error = 1 - model.score(new, outcomes > 0.5)
    assert sc.certify(model, pd.DataFrame(new).assign(y=outcomes > 0.5)).validation_risk == pytest.approx(error)
    named = pd.DataFrame(new, columns=list("abc")).assign(bad=outcomes > 0.5)
    with pytest.warns(sc.SecateurWarning, match="in order"):
        assert sc.certify(model, named, target="bad").validation_risk == pytest.approx(error)
    assert sc.predict(model, new)["prediction"].tolist() == model.predict(new).tolist()


def test_random_state_is_the_seed():
    X, y = arrays(0)
    settings = [{"seed": 3}, {"random_state": 3}, {}, *({"random_state": np.random.RandomState(1)} for _ in "ab")]
    losses = [tuple(sc.PrunedTreeRegressor(**x).fit(X, y).fit_.table["heldout_loss"]) for x in settings]
    assert losses[0] == losses[1] != losses[2] != losses[3] == losses[4]


@pytest.mark.parametrize("class_weight", ["balanced", {2: 5}, {0: 0.5, 1: 2, 2: 7}])
@pytest.mark.parametrize("weighted", [False, True])
def test_class_weight_and_decision_path_are_scikit_learns(class_weight, weighted):
    X, y = arrays(0)
    y = np.digitize(y, [0.5, 2])
    weights = np.random.default_rng(1).uniform(1, 3, len(y)) if weighted else None
    settings = {"class_weight": class_weight, "max_depth": 2, "min_samples_leaf": 7, "criterion": "gini"}
    theirs = DecisionTreeClassifier(**settings).fit(X, y, weights)
    ours = sc.PrunedTreeClassifier(**settings, risk="gini", select=None).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())


@pytest.mark.parametrize("given", ["balance", {1: 0}, {"yes": 2}])
def test_a_wrong_class_weight_is_refused(given):
    X, y = arrays(0)
    with pytest.raises(sc.InputError, match="class_weight"):
        sc.PrunedTreeClassifier(class_weight=given).fit(X, (y > 0).astype(int))


def test_an_imported_regressor_is_pruned_on_validation_rows_without_a_bound(tmp_path, monkeypatch, capsys):
    (X, y), (new, outcomes) = arrays(0), arrays(1)
    model = DecisionTreeRegressor(min_samples_leaf=10, random_state=0).fit(X, y)
    rows = pd.DataFrame(new).add_prefix("x").assign(y=outcomes)
    fit = sc.choose(sc.from_sklearn(model), rows)
    errors = [np.mean((fit.path[step].predict(new) - outcomes) ** 2) for step in range(len(fit.path))]
    assert 0 < fit.step == np.argmin(errors) and fit.certificate is None
    with pytest.raises(sc.InputError, match=r"sc\.choose"):
        sc.certify(fit.path, rows)
    with pytest.raises(sc.InputError):
        sc.certify(fit, rows, loss_cap=10)  # these rows chose it

    monkeypatch.chdir(tmp_path)
    joblib.dump(model, "model.joblib")
    rows.to_csv("new.csv", index=False)
    assert not main(["import", "model.joblib", "--trust-pickle", "-o", "model.json"])
    assert main(["certify", "model.json", "new.csv", "--choose"])
    assert "--method none" in " ".join(capsys.readouterr().err.split())
    assert not main(["certify", "model.json", "new.csv", "--choose", "--method", "none", "-o", "chosen.json"])
    assert sc.load("chosen.json").step == fit.step


@pytest.mark.slow
def test_the_tour_runs_in_a_jupyter_kernel(monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": EXAMPLES}}).execute()
    shown = [kind for cell in notebook.cells for x in cell.get("outputs", ()) for kind in x.get("data", ())]
    assert shown.count("image/png") == 4 and "text/html" in shown
