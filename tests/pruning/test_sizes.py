import random
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import secateur as sc
from secateur.pruning import sizes
from tests.naive.prunings import least_risks, numbered, prunings, random_tree, weakest_links


def split_nodes(tree):
    return frozenset(tree.structure.source[~tree.is_leaf].tolist())


def risk_of(tree):
    return tree.risk[tree.is_leaf].sum()


def test_the_path_matches_the_textbook_and_enumeration():
    for seed in range(300):
        root = random_tree(random.Random(seed), seed % 10, 2 + seed % 3, summaries=seed % 2)
        path, every = sc.PruningPath.of(sc.Tree.from_dict(root)), prunings(numbered(root))
        rows = list(zip(path.alphas, path.n_leaves, path.risks, map(split_nodes, path), strict=True))
        assert rows == weakest_links(numbered(root))
        for alpha in [*path.alphas, *(path.alphas[1:] - Fraction(1, 10**9)), 1000]:
            smallest = min(every, key=lambda pruning: (pruning[1] + alpha * pruning[0], pruning[0]))
            assert split_nodes(path.at(alpha=alpha)) == smallest[2]


@pytest.mark.parametrize("first_core", [1, 64])
@pytest.mark.slow
def test_every_size_matches_enumeration(first_core, monkeypatch):
    monkeypatch.setattr(sizes, "FIRST_CORE", first_core)
    off_path = impossible = 0
    for seed in range(250):
        root = random_tree(random.Random(seed), seed % 11, 2 + seed % 3, summaries=seed % 2)
        path, every = sc.PruningPath.of(sc.Tree.from_dict(root)), prunings(numbered(root))
        possible = {leaves for leaves, _, _ in every}
        for size in range(1, max(possible) + 1):
            if size not in possible:
                nearest = f"{max(x for x in possible if x < size)} or {min(x for x in possible if x > size)}."
                with pytest.raises(sc.InputError, match=f"sizes: {re.escape(nearest)}"):
                    path.best_of_size(size)
                impossible += 1
                continue
            best = path.best_of_size(size)
            assert (size, min(risk for leaves, risk, _ in every if leaves == size), split_nodes(best)) in every
            assert best.remark.startswith("Off the pruning path") == (size not in path.n_leaves)
            off_path += bool(best.remark)
    assert off_path > 300 and impossible > 300


@pytest.mark.parametrize(
    ("scale", "dtype"), [(1, object), (Fraction(10**90 + 1, 7**80), object), (3, float), (Fraction(1, 10), float)]
)
@pytest.mark.slow
def test_larger_trees_match_a_plain_knapsack(scale, dtype, monkeypatch):
    monkeypatch.setattr(sizes, "FIRST_CORE", 1)
    monkeypatch.setattr(sizes, "CORE_GROWTH", 2)
    for seed in range(4):
        root = random_tree(random.Random(seed), 60, 2 + seed % 2)
        tree = sc.Tree.from_dict(root)
        path = sc.PruningPath.of(replace(tree, risk=(tree.risk * scale).astype(dtype)))
        for size, risk in least_risks(root).items():
            best = path.best_of_size(size)
            assert best.n_leaves == size
            assert tree.risk[best.structure.source[best.is_leaf]].sum() == risk


def test_a_fitted_tree_keeps_its_rules_off_the_path():
    frame = {"x": [1, 2, 3, 4], "y": [1.0, 6.0, 0.0, 4.0]}
    fit = sc.fit(frame, sc.Regression("y"), growth=sc.Growth(2, 1), select=None).prune(leaves=2)
    assert fit.step is None and "from 4 leaves to 1" in str(fit)
    assert fit.tree.predict(frame) == pytest.approx([1, 10 / 3, 10 / 3, 10 / 3])


def test_a_deep_chain_that_the_path_skips_whole():
    depth = 5000
    root = {"risk": 0}
    for level in range(depth):
        root = {"risk": 10**6 + level, "children": [0, root]}
    path = sc.PruningPath.of(sc.Tree.from_dict(root))
    assert path.n_leaves.tolist() == [depth + 1, 1]
    assert risk_of(path.best_of_size(3000)) == 10**6 + depth - 3000


@pytest.mark.slow
def test_thousands_of_ties_of_the_wrong_parity():
    pair = {"risk": 1, "children": [{"risk": 1, "children": [0, 0]}, 0]}
    path = sc.PruningPath.of(sc.Tree.from_dict({"risk": 10**6, "children": [pair] * 3000}))
    best = path.best_of_size(3000 + 2001)
    assert (best.n_leaves, risk_of(best)) == (5001, 2000)


@pytest.mark.parametrize("size", [0, 3, 1.5, True, np.nan])
def test_a_size_out_of_range_is_refused(size):
    with pytest.raises(sc.InputError, match="from 1 to 2"):
        sc.PruningPath.of(sc.Tree.from_dict({"risk": 3, "children": [1, 1]})).best_of_size(size)
