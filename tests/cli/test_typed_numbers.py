"""Numbers for the calculators, in the ways that students type them."""

import json
import shlex

import pytest

import secateur as sc
from secateur.cli.app import main


@pytest.mark.parametrize(
    ("line", "alpha"),
    [
        ("9 4 4", "5/3"),
        ("--leaf-risk 9 --subtree-risk 1+1+0+2", "5/3"),
        ("--leaf-risk 9 --subtree-risk 1 + 1 + 0 + 2e+0", "5/3"),
        ("--leaf-risk 9 --subtree-risk [1, 1, 0, 2]", "5/3"),
        ("--leaf-risk '14 of 80' --subtree-risk 6 out of 80 --leaves 5", "1/40"),
        ("14 6 5 -n 8,000", "1/4000"),
        ("--counts '(5, 2)' (2,8) (1,12) --classes pos,neg --cost pos:neg=2", "4"),
        ("--counts 5,2 2,8 1,12", "3/2"),
    ],
)
def test_a_threshold_as_students_type_it(line, alpha, capsys):
    assert main(["threshold", *shlex.split(line), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["alpha_exact"] == alpha


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("threshold 9 1 1 0 2", "belongs to no option"),
        ("threshold --leaf-risk 9 --subtree-risk [0,1, 0,2]", "one number or several"),
        ("crossings 3,0,12 2,0,18", "LEAVES:RISK"),
        ("oracle 0.2 -n 100 --allowances log(40)", "Write ln"),
    ],
)
def test_what_could_mean_two_things_is_refused(line, message, capsys):
    assert main(line.split()) == 1
    assert message in capsys.readouterr().err


def test_plain_mappings_are_understood():
    assert sc.crossings({3: 0.12, 2: 0.18}) == sc.crossings([(3, 0.12), (2, 0.18)])
    assert "5/3" in str(sc.explain({"risk": 9, "children": [1, 1, 0, 2]}))
