import json
import math
import shlex
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.stats import entropy

import secateur as sc
from secateur.cli.app import main

A, B = [[300, 100], [100, 300]], [[200, 400], [200, 0]]


def rss(values):
    mean = F(sum(values), len(values))
    return sum((value - mean) ** 2 for value in values)


@pytest.mark.parametrize("seed", range(10))
def test_a_split_of_classes_agrees_with_its_definitions(seed):
    counts = np.random.default_rng(seed).integers(0, 6, (3, 4)) + np.eye(3, 4, dtype=int)
    sizes = counts.sum(axis=1)
    split = sc.impurity(counts).splits[0]
    rows = [np.repeat(range(4), child) for child in counts]
    unlike = sum(F(int((x[:, None] != x).sum()), len(x)) for x in rows)
    assert split.after["gini"] == unlike / int(sizes.sum())
    assert split.after["error"] == F(int((sizes - counts.max(axis=1)).sum()), int(sizes.sum()))
    nats = np.average(entropy(counts, axis=1), weights=sizes)
    assert (split.after["entropy_nats"], split.after["entropy_bits"]) == pytest.approx((nats, nats / math.log(2)))
    assert split.gain_ratio == pytest.approx((entropy(counts.sum(axis=0)) - nats) / entropy(sizes))
    assert sc.impurity(labels=rows).splits[0].after["gini"] == split.after["gini"]


def test_every_cut_is_tried():
    x, y = np.random.default_rng(0).integers(-9, 9, (2, 30))
    expected = [rss(y[x <= cut].tolist()) + rss(y[x > cut].tolist()) for cut in np.unique(x)[:-1]]
    assert [split.after["rss"] for split in sc.impurity(values=y, by=x).splits] == expected


def test_ties_and_exact_values():
    result = sc.impurity({"A": A, "B": B})
    assert (result.best["error"], result.best["gini"]) == (("A", "B"), ("B",))
    assert result.to_dict()["node"]["entropy_bits_exact"] == "1"
    assert result.to_dict()["node"]["entropy_nats_exact"] is None
    assert set(sc.impurity([[1, 2], [2, 4], [7, 14]]).splits[0].gain.values()) == {0}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "exactly one"),
        ({"counts": [[0.7, 0.3], [0.2, 0.8]]}, "how large each child is"),
        ({"counts": [A, [[1, 2], [3, 4]]]}, "same rows"),
        ({"counts": [[1, 2], [1, 2, 3]]}, "In child 2"),
        ({"counts": [[1, 2], 3]}, "unevenly"),
        ({"counts": [0, 0]}, "more than 0"),
        ({"counts": [5]}, "one count"),
        ({"values": [1, "2O"]}, "'2O' is not a number"),
        ({"values": [1, math.nan]}, "missing"),
        ({"values": [1, 2], "by": [1]}, "one for each row"),
        ({"values": [1, 2], "by": [1, 1]}, "two different values"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(sc.InputError, match=message):
        sc.impurity(**given)


@pytest.mark.parametrize(
    ("line", "given"),
    [
        ("300 100", {"counts": [300, 100]}),
        ("--counts 300,100 100,300", {"counts": A}),
        ("--counts (300, 100) (100, 300)", {"counts": A}),
        ("--counts '300 100 | 100 300'", {"counts": A}),
        ("--counts l=300,100 r=100,300", {"counts": {"l": A[0], "r": A[1]}}),
        ("--counts 300,100 100,300 vs 200,400 200,0", {"counts": [A, B]}),
        ("--counts 300,100 100,300 --counts 200,400 200,0", {"counts": [A, B]}),
        (f"--counts '{[A, B]}'", {"counts": [A, B]}),
        ("--counts 'A=300,100 100,300 B=200,400 200,0'", {"counts": {"A": A, "B": B}}),
        ("--values -1,2.5 -9,12", {"values": [[-1, 2.5], [-9, 12]]}),
        ("--values 1, 2, 6", {"values": [1, 2, 6]}),
        ("--labels <=50K,>50K,<=50K", {"values": ["<=50K", ">50K", "<=50K"]}),
        ("--labels -,+,+ --by a=T,T,F b=-1,2,3", {"labels": list("-++"), "by": {"a": list("TTF"), "b": [-1, 2, 3]}}),
    ],
)
def test_the_command_as_students_type_it(line, given, capsys):
    assert main(["impurity", *shlex.split(line), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == sc.impurity(**given).to_dict()
