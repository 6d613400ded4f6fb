import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import secateur as sc

COUNTED = {
    "counts": {"positive": 8, "negative": 22},
    "children": [
        {"name": "A", "counts": {"positive": 5, "negative": 2}},
        {
            "name": "B-C",
            "children": [{"counts": {"positive": 2, "negative": 8}}, {"counts": {"negative": 12, "positive": 1}}],
        },
    ],
}
MISSED = {("positive", "negative"): 2}


def two_branches(below_a):
    a = {"name": "A", "risk": 0.34, "children": below_a}
    return sc.Tree.from_dict({"risk": 0.95, "children": [a, {"name": "B", "risk": "50%", "children": [0.1, "1/5"]}]})


@pytest.mark.parametrize(
    "summary",
    [
        "two leaves totalling 0.20",
        "2 Leaves  totaling 20%.",
        {"leaves": 2, "risk": 0.2},
        [{"leaves": 2, "risk": "1/5"}],
        ["one leaf totalling 0.15", 0.05],
        (0.15, {"risk": 0.05}),
        np.array([0.15, 0.05]),
    ],
)
def test_each_form_of_summary_gives_the_same_exact_path(summary):
    path = sc.PruningPath.of(two_branches(summary))
    assert path.n_leaves.tolist() == [4, 3, 1]
    assert path.alphas.tolist() == [0, Fraction("0.14"), Fraction("0.155")]
    assert path.risks.tolist() == [Fraction("0.5"), Fraction("0.64"), Fraction("0.95")]
    assert all(type(risk) is Fraction for risk in path.maximal.risk)


@pytest.mark.parametrize(
    "tree",
    [
        sc.Tree.from_dict(COUNTED, costs=MISSED),
        sc.Tree.from_dict({**COUNTED, "costs": {"positive": {"negative": 2}}}),
        sc.Tree.from_dict({**COUNTED, "costs": {"positive": {"negative": 9}}}, costs=MISSED),
    ],
    ids=["argument", "root", "argument replaces root"],
)
def test_counts_and_costs_give_risks_and_classes(tree):
    assert tree.risk.tolist() == [16, 2, 6, 4, 2]
    assert tree.predictions.tolist() == ["negative", "positive", "negative", "negative", "negative"]
    assert tree.nodes()["n"].tolist() == [30, 7, 23, 10, 13]
    assert "A: risk 2 -> positive" in str(tree)
    path = sc.PruningPath.of(tree)
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([2, 1], [0, 8])


def test_the_cheapest_class_need_not_be_the_commonest():
    tree = sc.Tree.from_dict({"counts": [1, 5, 0]}, classes=["a", "b", "c"], costs={("a", "b"): 9, ("b", "c"): "1/3"})
    assert (tree.risk[0], tree.predictions[0]) == (Fraction(8, 3), "c")


def test_counts_may_stand_over_a_summary():
    tree = sc.Tree.from_dict(
        {"counts": [8, 22], "children": "three leaves totalling 8"}, costs=MISSED, classes=["positive", "negative"]
    )
    assert sc.PruningPath.of(tree).alphas.tolist() == [0, 4]


@pytest.mark.parametrize(
    "tree",
    [
        two_branches("two leaves totalling 0.20"),
        sc.Tree.from_dict(COUNTED, costs={("positive", "negative"): "7/3"}),
        sc.Tree.from_dict({"risk": 0}),
        sc.Tree.from_dict({"name": "né\n🌳", "risk": "1e100", "children": ["1e-400", "1/7"]}),
    ],
    ids=["summary", "counts", "root", "long fractions"],
)
def test_a_typed_tree_prints_saves_and_loads(tree, tmp_path):
    fit = sc.Fit.of(tree)
    sc.save(tree, tmp_path / "tree.json")
    loaded = sc.load(tmp_path / "tree.json")
    assert str(loaded) == str(fit) and str(tree) in str(fit)
    assert loaded.tree.nodes().equals(tree.nodes()) and loaded.table.equals(fit.table)
    assert loaded.tree.risk.tolist() == tree.risk.tolist() and loaded.tree.n_leaves == tree.n_leaves
    with pytest.raises(sc.InputError, match="This tree has risks but no"):
        loaded.tree.predict({"x": [1]})


@pytest.mark.parametrize(
    ("child", "message"),
    [
        ({"name": "A", "risk": -1}, "node 'A': the risk is negative"),
        ({"risk": float("nan")}, r"node 2 \(child 2 of the root\): the risk must be a finite number"),
        ({"name": "A", "risk": 1, "children": [1]}, "node 'A': there is a single child"),
        ({"name": "A", "risk": 1, "children": "one leaf totalling 1"}, "node 'A': there is a single child"),
        ({"name": "A", "risk": 1, "chidren": []}, "node 'A': the key 'chidren'.*Did you mean 'children'"),
        ({"name": "A", "children": [1, 1]}, "node 'A': there is no risk"),
        ({"name": "A", "risk": 1, "counts": {"a": 1}}, "node 'A': there are both"),
        ({"name": "A", "risk": 1, "costs": {}}, "Move it to the root"),
        ({"name": "A", "risk": 1, "children": "some leaves"}, "of node 'A'.*summary"),
        ({"name": "A", "risk": 1, "leaves": 2, "children": [1, 1]}, "node 'A': leaves belongs in a summary"),
        ({"risk": 1, "leaves": 2.5}, "whole number"),
        ({"risk": 1, "leaves": 10**30}, "limit of 5,000,000 leaves"),
        ({"name": "A", "counts": [1, 2]}, "node 'A'.*which class is which"),
        ({"name": "A", "counts": {"a": 0}}, "node 'A'.*more than 0"),
        ({"counts": {1: 1, "1": 2}}, "same name"),
        ({"counts": {"\ud800": 1}}, "class cannot be called"),
        ({"name": "\ud800", "risk": 1}, "name cannot be"),
        ([1, 2], "is not a node"),
        (True, "must be a number"),
    ],
)
def test_errors_name_the_node(child, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Tree.from_dict({"risk": 9, "children": [1, child]})


@pytest.mark.parametrize(
    ("root", "message"),
    [
        ({**COUNTED, "counts": {"positive": 9, "negative": 22}}, "root: the count of 'positive' is 9.*add up to 8"),
        ({**COUNTED, "counts": {"positive": 8}}, "root: the count of 'negative' is 0.*add up to 22"),
        ({**COUNTED, "costs": {"positiv": {"negative": 2}}}, "Did you mean 'positive'"),
        ({**COUNTED, "costs": {"positive": 2}}, "both classes"),
        ({**COUNTED, "classes": ["positive", "neg"]}, "'negative' is unknown"),
        ({"risk": 1, "costs": {}}, "only to class counts"),
        ({"risk": 1, "leaves": 2}, "belongs in a summary"),
        ({"risk": 1, "children": [Fraction(1, n) for n in range(1, 3000)]}, "common denominator"),
        ([], "Give its root as a mapping"),
    ],
)
def test_a_tree_that_does_not_add_up_is_refused(root, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Tree.from_dict(root)


def test_a_shared_branch_is_repeated_but_a_loop_or_an_explosion_is_refused():
    node = {"risk": 1}
    for level in range(1, 80):
        node = {"name": "twin", "risk": 1, "children": [node, node]}
        if level == 3:
            assert sc.Tree.from_dict(node).n_leaves == 8
    with pytest.raises(sc.InputError, match="limit of 5,000,000 nodes"):
        sc.Tree.from_dict(node)
    node["children"] = [1, {"risk": 1, "children": [1, node]}]
    with pytest.raises(sc.InputError, match="'twin' contains itself"):
        sc.Tree.from_dict(node)


@pytest.mark.slow
def test_a_chain_far_deeper_than_the_stack():
    depth, node = 20_000, {"risk": 0}
    for level in range(1, depth + 1):
        node = {"risk": level * (level + 1) // 2, "children": [0, node]}
    assert sc.PruningPath.of(sc.Tree.from_dict(node)).alphas.tolist() == list(range(depth + 1))


@pytest.mark.slow
def test_nothing_is_compiled_or_loaded_from_the_cache():
    script = """
import sys, secateur as sc
pair = {"risk": 3, "children": [{"risk": 3, "children": [0, 0]}, 0]}
fit = sc.Fit.of(sc.Tree.from_dict({"risk": 999, "children": [pair] * 50}))
str(fit), str(sc.explain(fit, leaves=51)), str(sc.Fit.of(sc.Tree.from_dict({"counts": {"a": 1, "b": 2}})))
kernels = [x for name, module in list(sys.modules.items()) if ".kernels." in name for x in vars(module).values()]
kernels = [x for x in kernels if hasattr(x, "signatures")]
assert len(kernels) > 20 and not any(kernel.signatures for kernel in kernels)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
