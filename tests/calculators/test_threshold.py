import json
from fractions import Fraction as F

import numpy as np
import pytest

from secateur.calculators.threshold import threshold
from secateur.errors import InputError

LEAVES = [(5, 2), (2, 8), (1, 12)]
CLASSES = ["positive", "negative"]
COSTS = {("positive", "negative"): 2}


def compared(result, alpha):
    row = result.at(alpha)
    return row.branch_cost, row.leaf_cost, row.cheaper


@pytest.mark.parametrize(
    ("given", "alpha", "unit"),
    [
        ((9, 4, 4), "5/3", "errors"),
        ((9, np.array([1, 1, 0, 2])), "5/3", "errors"),
        ((10, 6, 3), "2", "errors"),
        ((0.18, 0.09, 4), "0.03", "error rate"),
        ((31, 19, 3), "6", "errors"),
        ((18, 12, 5), "1.5", "errors"),
        ((7, 9, 3), "-1", "errors"),
        ((7.5, 2, 3), "2.75", "cost units"),
        ((0.3, [0.1, 0.2]), "0", "error rate"),
    ],
)
def test_thresholds(given, alpha, unit):
    result = threshold(*given)
    assert (result.alpha, result.unit) == (F(alpha), f"{unit} per leaf")
    assert all(json.loads(json.dumps(result.to_dict()))["checks"].values())


def test_costs_on_both_sides():
    result = threshold(9, [1, 1, 0, 2])
    assert compared(result, 1) == (8, 10, "branch")
    assert compared(result, "5/3") == (F(32, 3), F(32, 3), "tie")
    assert compared(result, 2) == (12, 11, "leaf")
    assert threshold(31, 19, 3).at(5).cheaper == "branch"
    assert compared(threshold(18, 12, 5), 1.5) == (19.5, 19.5, "tie")


@pytest.mark.parametrize("risks", [(14, 6), (0.175, 0.075), ("14/80", "7.5%")])
def test_counts_and_rates_agree_given_n(risks):
    result = threshold(*risks, 5, n=80)
    assert (result.alpha, result.unit) == (F("0.025"), "error rate per leaf")
    assert compared(result, 0.02) == (F("0.175"), F("0.195"), "branch")
    assert compared(result, 0.025) == (F("0.2"), F("0.2"), "tie")
    assert "that is 2 errors per leaf" in str(result)


def test_zero_and_negative_are_explained():
    assert "zero" in threshold(7, 7, 3).meaning
    assert "negative" in threshold(7, 9, 3).meaning
    assert threshold(7, 9, 3).at(0).cheaper == "leaf"


def test_a_difference_claims_no_absolute_cost():
    result = threshold(difference=0.18, leaves=4)
    assert (result.alpha, result.leaf_risk, result.subtree_risk) == (F("0.06"), None, None)
    assert "the branch costs R(T_t) + 0.24" in str(result)


@pytest.mark.parametrize(
    "counts",
    [{"counts": LEAVES, "classes": CLASSES}, {"counts": [dict(zip(CLASSES, leaf, strict=True)) for leaf in LEAVES]}],
)
def test_class_counts_with_costs(counts):
    result = threshold(**counts, costs=COSTS)
    assert [node.risk for node in result.nodes] == [16, 2, 4, 2]
    assert result.nodes[0].prediction == "negative"
    assert compared(result, 4) == (20, 20, "tie")
    assert (result.alpha, result.unit) == (4, "cost units per leaf")
    assert "local threshold" in str(result)


def test_the_shape_of_the_branch_gives_other_breakpoints():
    assert threshold(counts=LEAVES[1:], classes=CLASSES, costs=COSTS).alpha == 0
    assert threshold(counts=[(5, 2), (3, 20)], classes=CLASSES, costs=COSTS).alpha == 8


def test_the_cheapest_class_need_not_be_the_commonest():
    assert threshold(counts=LEAVES, classes=[1, 0], costs={(1, 0): 5}).nodes[0].prediction == "1"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "exactly one way"),
        ({"leaf_risk": 9}, "risk is missing"),
        ({"leaf_risk": 9, "subtree_risk": 4}, "leaves is missing"),
        ({"leaf_risk": 9, "subtree_risk": [], "leaves": 2}, "empty"),
        ({"leaf_risk": 9, "subtree_risk": 4, "leaves": 1}, "already a leaf"),
        ({"leaf_risk": 9, "subtree_risk": [1, 2], "leaves": 3}, "2 are listed"),
        ({"leaf_risk": -9, "subtree_risk": [1, 2]}, "negative"),
        ({"difference": 9, "leaves": 2, "n": 8}, "limit of 8"),
        ({"difference": 9, "leaves": 2, "unit": "rate"}, "limit of 1"),
        ({"difference": 9, "leaves": 2, "alphas": [-1]}, "negative"),
        ({"difference": 9, "leaves": 2, "costs": COSTS}, "only to class counts"),
        ({"counts": []}, "empty"),
        ({"counts": LEAVES, "costs": COSTS}, "Give classes"),
        ({"counts": LEAVES, "classes": CLASSES, "n": 20}, "more rows"),
        ({"counts": [(1, 2), (3,)], "classes": CLASSES}, "Leaf 2"),
        ({"counts": LEAVES, "classes": CLASSES, "costs": {("postive", "negative"): 2}}, "mean 'positive'"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(InputError, match=message):
        threshold(**given)


def test_class_names_stay_text_in_every_format():
    result = threshold(counts=LEAVES, classes=["<b>50% & $_|", "a\nb\x1b"])
    assert "&lt;b&gt;50% &amp; $_|" in result._repr_html_()
    assert r"\<b\>50% \& \$\_\|" in result.to_markdown()
    assert r"\textless{}b\textgreater{}50\% \& \$\_\textbar{}" in result.to_latex()
    assert r"a\nb\x1b" in str(result)
