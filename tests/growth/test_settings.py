"""A growth setting is declared once, and everything else reads that declaration."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import secateur as sc
from secateur.growth import settings
from secateur.measure.tree import MIN_ROWS

pytestmark = pytest.mark.slow

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
DECLARATION = """
    min_years: float = setting(0.5, "Least exposure.", clause=lambda years: f"{years} years in a leaf")
"""
USE = """
import sys, types
module = sys.modules["secateur.growth.settings"] = types.ModuleType("secateur.growth.settings")
exec(open("settings.py", encoding="utf-8").read(), vars(module))

import secateur as sc
from secateur.cli.app import main
from sklearn.base import clone

for estimator in (sc.PrunedTreeClassifier, sc.PrunedTreeRegressor):
    assert estimator().get_params()["min_years"] == 0.5
    assert clone(estimator(min_years=3.0)).fit([[0], [1]], [0, 1]).fit_.growth.min_years == 3
assert "min_years: Least exposure." in sc.Growth.__doc__
main(["fit", "--help"])
assert main(["fit", sys.argv[1], *"--target default --min-years 2.5 -o model.json".split()]) == 0
assert sc.load("model.json").growth == sc.Growth(min_years=2.5)
main(["export", "model.json", "--to", "methods"])
"""


@pytest.mark.slow
def test_one_declaration_reaches_the_estimators_the_command_the_methods_and_the_model_file(tmp_path):
    source = inspect.getsource(settings).replace("\n    def __post_init__", f"{DECLARATION}\n    def __post_init__")
    (tmp_path / "settings.py").write_text(source, encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", USE, LOANS], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "--min-years FLOAT Least exposure. [default: 0.5]" in " ".join(done.stdout.split())
    assert "at least 7 in a leaf, a depth of at most 30, and 2.5 years in a leaf." in done.stdout


def test_settings_keep_their_documented_order_and_defaults():
    documented = {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30, "criterion": None}
    documented |= {"missing": "learn", "monotone": None, "competitors": 0}
    assert list(vars(sc.Growth()).items())[:7] == list(documented.items())
    assert sc.Growth().min_samples_leaf == MIN_ROWS


def test_an_estimator_refuses_a_setting_that_it_does_not_have():
    assert sc.PrunedTreeClassifier(criterion="entropy").criterion == "entropy"
    with pytest.raises(TypeError, match="criterion"):
        sc.PrunedTreeRegressor(criterion="entropy")
