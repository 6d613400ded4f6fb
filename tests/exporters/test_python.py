import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.exporters.trees import grow, random_case


def function_of(tree, **options):
    module = {}
    exec(sc.to_python(tree, **options), module)
    return module[options.get("name", "predict")]


def test_the_module_runs_without_any_package(tmp_path):
    tree, _ = random_case("regression", "surrogates")
    row = dict.fromkeys(tree.features)
    (tmp_path / "model.py").write_text(f"{sc.to_python(tree)}\nprint(predict({row!r}))", "utf-8")
    printed = subprocess.run([sys.executable, "-I", "-S", tmp_path / "model.py"], capture_output=True, check=True)
    assert float(printed.stdout) == tree.predict(pd.DataFrame([row]))[0]


def test_text_is_read_as_predict_reads_it():
    days = pd.to_datetime(["2024-01-01", "2024-03-01"])
    for values, texts in [
        ([1, 9], ["1", "9.0"]),
        ([False, True], ["false", "1"]),
        (days, ["2024-01-02", "2024-02-28"]),
    ]:
        for categorical in [None, ["x"]] if values is not days else [None]:
            tree = grow({"x": values, "y": [0, 1]}, sc.Classification("y"), categorical=categorical)
            assert [function_of(tree)({"x": text}) for text in texts] == tree.predict({"x": texts}).tolist() == [0, 1]


@pytest.mark.parametrize("absent", [None, np.nan, pd.NA, pd.NaT])
def test_every_spelling_of_missing(absent):
    for values in ([1.0, 2.0, None], ["a", "b", None], pd.to_datetime(["2024-01-01", "2024-01-02", None])):
        assert function_of(grow({"x": values, "y": [0, 0, 1]}, sc.Classification("y")))({"x": absent}) == 1


def test_a_value_that_could_be_misread_is_an_error():
    tree = grow({"x": ["a", "b"], "y": [0, 1]}, sc.Classification("y"))
    score = function_of(tree, name="score")
    with pytest.raises(sc.InputError, match="labels such as 'a'"):
        tree.predict({"x": [2]})
    with pytest.raises(ValueError, match="such as 'a'"):
        score({"x": 2})
    with pytest.raises(KeyError):
        score({"X": "2"})


@pytest.mark.parametrize("name", ["two words", "class", "math", "read_number", "read_row", "float"])
def test_unusable_names(name):
    with pytest.raises(sc.InputError, match="cannot be named"):
        sc.to_python(grow({"x": [1, 2], "y": [0, 1]}, sc.Classification("y")), name=name)
