import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import secateur as sc
from secateur.cli.app import main

ORCHARD = Path(__file__).parents[1] / "importers" / "orchard.rds"
ROWS = ORCHARD.with_suffix(".csv")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_import_then_predict_and_prune(capsys):
    assert main(["import", str(ORCHARD), "-o", "m.json"]) == 0
    assert "A classification tree for “crop”" in capsys.readouterr().out
    assert main(["predict", "m.json", str(ROWS), "-o", "out.csv"]) == 0
    out = pd.read_csv("out.csv")
    assert out.prediction.tolist() == out.predicted.tolist()
    assert main(["prune", "m.json", "--max-leaves", "3", "-o", "small.json"]) == 0
    assert sc.load("small.json").tree.n_leaves <= 3


def test_rescoring_on_costs_and_rows(capsys):
    assert main(["import", str(ORCHARD), "--cost", "good:poor=7", "--data", str(ROWS), "-o", "m.json"]) == 0
    task = sc.Classification("crop", {("good", "poor"): 7}, {"good": 0.6, "poor": 0.4})
    expected = sc.pruning_path(sc.from_rpart(ORCHARD), task, pd.read_csv(ROWS))
    np.testing.assert_allclose(sc.load("m.json").path.alphas, expected.alphas)
    assert main(["certify", "m.json", str(ROWS)]) == 1
    assert "very rows" in capsys.readouterr().err


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("loaded"),)


def test_a_pickle_is_not_opened_unless_trusted(capsys):
    for name, message in (("m.pkl", "--trust-pickle"), ("m.rds", "not an .rds")):
        Path(name).write_bytes(pickle.dumps(Marker()))
        assert main(["import", name]) == 1
        assert message in capsys.readouterr().err and not Path("loaded").exists()
    assert main(["import", "m.pkl", "--trust-pickle"]) == 1
    assert "not a scikit-learn decision tree" in capsys.readouterr().err and Path("loaded").exists()


def test_a_trusted_joblib_file():
    joblib.dump(DecisionTreeRegressor().fit([[1, 0], [2, 0]], [10, 20]), "m.joblib", compress=3)
    options = "--trust-pickle --features age size --target price --bounds 0 50 -o m.json"
    assert main(["import", "m.joblib", *options.split()]) == 0
    tree = sc.load("m.json").tree
    assert tree.predict({"age": [1, 2]}).tolist() == [10, 20]
    assert tree.outcome.task == sc.Regression("price", (0, 50))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("fit.rds -o fit.rds", "also an input"),
        ("fit.rds --shrink 2", "shrink cannot be set"),
        ("fit.rds --cost god:poor=2", "Did you mean 'good'"),
        ("fit.rds --features a", "its own columns"),
        ("absent.rds", "No such file"),
        ("empty.pkl --trust-pickle", "could not be loaded"),
    ],
)
def test_bad_input(options, message, capsys):
    shutil.copy(ORCHARD, "fit.rds")
    Path("empty.pkl").touch()
    assert main(["import", *options.split()]) == 1
    assert message in capsys.readouterr().err
