import json
import os
import re
import shlex
import subprocess
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import pytest

from secateur.cli import threshold as threshold_command
from secateur.cli.app import main
from secateur.cli.options import parse_costs
from secateur.errors import InputError, SecateurWarning

THRESHOLD = "threshold --leaf-risk 9 --subtree-risk 4 --leaves 4"
MANUAL = (Path(__file__).parents[2] / "docs" / "calculators.md").read_text(encoding="utf-8")


@pytest.fixture
def run(capsys):
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        (THRESHOLD, "alpha_exact", "5/3"),
        ("threshold --leaf-risk 9 --subtree-risk 1,1,0,2", "alpha_exact", "5/3"),
        ("threshold --leaf-risk 14 --subtree-risk 6 --leaves 5 --n 80", "alpha", 0.025),
        ("threshold --difference -2 --leaves 3", "alpha", -1),
        ("threshold --counts 5,2 2,8 1,12 --classes yes,no --cost yes:no=2", "alpha", 4),
        ("crossings 4:.5 3:.64 2:.84 1:.95 --alpha 0.1 --alpha 0.2", "never_optimal", [2]),
        ("oracle 0.23,0.21,0.19 --n 1000 --allowances 4 4 30", "selected", 1),
        ("oracle 0.23 0.21 --n 1000 --confidence 90%", "confidence", 0.9),
    ],
)
def test_json_and_formats(run, line, key, value):
    assert json.loads(run(f"{line} --json")[1])[key] == value
    assert run(f"{line} --format markdown")[1].startswith("## ")
    assert run(f"{line} --format latex")[1].startswith(r"\subsection*")


@pytest.mark.parametrize("command", ["impurity", "threshold", "crossings", "oracle"])
def test_the_manual_and_help_show_real_examples(run, command):
    line, output = re.search(rf"\$ secateur ({command} .*?)\n(.*?)```", MANUAL, re.DOTALL).groups()
    assert run(line) == (0, output, "")
    assert f"Example: secateur {command}" in run(f"{command} --help")[1]


def test_version(run):
    assert run("--version")[:2] == (0, version("secateur") + "\n")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("threshold --leaf-risk 9 --subtree-risk 0,25", 1, "one number or several"),
        ("crossings 3 0.12", 1, "LEAVES:RISK"),
        ("oracle 23 --n 100", 1, "outside"),
        ("oracle 0.2", 2, "secateur oracle --help"),
        ("thresold", 2, "threshold"),
    ],
)
def test_errors(run, line, code, message):
    status, output, error = run(line)
    assert (status, output) == (code, "")
    assert error.startswith("Error: ") and message in error


@pytest.mark.parametrize(
    ("raised", "code", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (FileNotFoundError(2, "No such file", "[red]a.csv"), 1, "Error: [red]a.csv: No such file\n"),
    ],
)
def test_failures_inside_a_command(run, monkeypatch, raised, code, message):
    def failing():
        raise raised

    monkeypatch.setattr(threshold_command, "threshold", failing)
    assert run("threshold") == (code, "", message)


def test_a_warning_is_one_line_and_the_return_value_is_the_exit_code(run, monkeypatch):
    def warning():
        warnings.warn("Two rows were dropped.", SecateurWarning, stacklevel=1)
        return 3

    monkeypatch.setattr(threshold_command, "threshold", warning)
    assert run("threshold") == (3, "", "Warning: Two rows were dropped.\n")


@pytest.mark.parametrize("line", [THRESHOLD, "--help"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "secateur", *line.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize(
    "line", [THRESHOLD, "impurity 3,1 1,3 --format latex", "crossings 2:1 1:3", "--help", "oracle --help"]
)
@pytest.mark.slow
def test_no_heavy_library_loads(line):
    script = "import sys; from secateur.cli.app import main; assert main() == 0; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, *line.split()], text=True).splitlines()[-1]
    assert {"numpy", "numba", "pandas", "scipy"}.isdisjoint(loaded.split())


def test_costs_with_awkward_labels():
    assert parse_costs([">50K:<=50K=5", '"a:b": c=1/2']) == {(">50K", "<=50K"): 5, ("a:b", "c"): 0.5}


@pytest.mark.parametrize("options", [["a:b"], ["a=5"], ["a:b:c=5"], ["a:b=-1"], ["a:b=x"], ["a:b=1", "a:b=2"]])
def test_bad_costs(options):
    with pytest.raises(InputError):
        parse_costs(options)
