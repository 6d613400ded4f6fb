import json
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import secateur as sc
from tests.naive.prunings import branches, numbered, random_tree, weakest_links

EXAMPLES = Path(__file__).parents[2] / "examples"


def words(working):
    return " ".join(str(working).split())


def thresholds(step):
    return [link.threshold for link in step.links]


def test_two_branches():
    working = sc.explain(sc.read_tree(EXAMPLES / "two-branches.yaml"))
    first, second = working.steps
    assert thresholds(first) == [Fraction("0.15"), Fraction("0.14"), Fraction("0.20")]
    assert (first.fates, second.fates) == (("kept", "collapsed", "kept"), ("collapsed", "removed"))
    assert thresholds(second) == [Fraction("0.155"), Fraction("0.20")]
    assert "3 leaves, with risk 0.64" in words(working)
    assert "root 0.15 g(t) = (0.95 - 0.64) / (3 - 1) = 0.155" in words(working)


def test_a_local_threshold_is_told_from_a_breakpoint():
    working = sc.explain(sc.read_tree(EXAMPLES / "class-counts.yaml")).to_dict()
    found = [(row["name"], row["threshold_exact"], row["breakpoint_exact"]) for row in working["local_thresholds"]]
    assert found == [("root", "4", "8"), ("B-C", "0", "0")]
    assert [step["alpha"] for step in working["steps"]] == [0, 8]


def test_costs_of_nested_trees():
    tree = sc.Tree.from_dict({"risk": 0.31, "children": [0, {"risk": 0.18, "children": [0.06, 0.06]}]})
    working = sc.explain(tree, alphas=[0.04, 0.10, 0.15]).to_dict()
    assert [row["alpha"] for row in working["path"]] == [0, 0.06, 0.13]
    costs = [(row["best"], [x["cost"] for x in row["costs"]]) for row in working["comparisons"]]
    assert costs == [(0, [0.24, 0.26, 0.35]), (1, [0.42, 0.38, 0.41]), (2, [0.57, 0.48, 0.46])]


def test_every_figure_matches_the_textbook():
    for seed in range(150):
        root = random_tree(random.Random(seed), seed % 12, 2 + seed % 3, summaries=seed % 2)
        working, root = sc.explain(sc.Tree.from_dict(root), None, max_rows=None), numbered(root)
        rows, whole = weakest_links(root), {}
        branches(root, set(), whole)
        before = whole
        for step in working.steps:
            alpha, _, _, kept = rows[step.number]
            assert {link.node: link[1:] for link in step.links} == before
            for link, fate in zip(step.links, step.fates, strict=True):
                assert (fate == "kept") == (link.node in kept)
                assert not step.number or (fate in ("collapsed", "tied below")) == (link.threshold == alpha)
            after = {}
            branches(root, whole.keys() - kept, after)
            assert {new.node: new[1:] for _, new in step.recomputed} == {
                n: x for n, x in after.items() if x != before[n]
            }
            before = after
        assert not before and not working.steps_omitted
        assert str(working) and json.dumps(working.to_dict())


def test_ties_and_negative_thresholds_are_put_into_words():
    tied = {"name": "twin", "risk": 2, "children": [{"risk": 1, "children": [0, 0]}, 0]}
    text = words(sc.explain(sc.Tree.from_dict({"risk": 99, "children": [tied, tied]})))
    assert "links are twin (node 1) and twin (node 6). They tie" in text and "tied; goes with an ancestor" in text
    text = words(sc.explain(sc.Tree.from_dict({"risk": 7, "children": [0, {"risk": 1, "children": [4, 5]}]})))
    assert "root 7 9 3 -1 stays" in text and "saves risk once they are gone" in text


def test_each_format_is_exact_and_escapes_names():
    working = sc.explain(sc.Tree.from_dict({"name": "<b>a|b_%\x1b", "risk": 9, "children": [1, 1, 0, 2]}))
    assert "5/3 (1.66667)" in repr(working) and "\x1b" not in str(working)
    assert r"\<b\>a\|b\_%" in working.to_markdown()
    assert r"\frac{5}{3}" in working.to_latex() and r"b\_\%" in working.to_latex()
    assert "&lt;b&gt;" in working._repr_html_() and "<b>" not in working._repr_html_()


def test_a_fitted_tree_is_limited_and_agrees_with_its_path():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    fit = sc.fit({"x": x, "y": x + noise}, sc.Regression("y"), growth=sc.Growth(2, 1), select=None)
    working = sc.explain(fit, 5, max_rows=8)
    assert len(working.steps) == 5 and len(str(working).splitlines()) < 220
    assert f"leaves out {len(fit.path) - 6:,} steps" in words(working) and "(x " in str(working)
    late = sc.explain(fit.path, None, start=40)
    assert late.steps[-1].number == len(fit.path) - 1 and late.steps[0].inner_nodes < 40
    for step in (*working.steps, *late.steps):
        assert min(thresholds(step)) == pytest.approx(fit.path.alphas[step.number], rel=1e-9)
        assert step.fates[np.argmin(thresholds(step))] == "collapsed"
    assert json.loads(json.dumps(working.to_dict()))["path"][0]["alpha_exact"] is None


@pytest.mark.parametrize("options", [{"max_steps": -1}, {"max_rows": 0}, {"alphas": -1}, {"start": 0}, {"model": {}}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(sc.InputError):
        sc.explain(**{"model": sc.Tree.from_dict({"risk": 1}), **options})
