"""Paths small enough to work out by hand."""

import re

import pytest

import secateur as sc
from tests.problems import path_of, problem

CLASSES, NUMBERS = sc.Classification("y"), sc.Regression("y")


def test_the_root_falls_at_its_exact_alpha():
    path = path_of(range(1, 5), [1, 6, 0, 4], NUMBERS)
    assert path.alphas[-1] == pytest.approx(91 / 12, rel=1e-14)
    assert path.at(alpha=91 / 12).n_leaves == 1
    path = path_of(range(1, 15), [1, 1, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1], CLASSES)
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([5, 1], [0, 1.25])


def test_ties_are_merged():
    path = path_of(range(8), [0, 1, 10, 11, 20, 21, 30, 31], NUMBERS)
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([8, 4, 2, 1], [0, 0.5, 100, 800])


def test_no_alpha_is_negative():
    path = path_of([0] * 5 + [1] * 10, [0] * 2 + [1] * 3 + [0] * 4 + [1] * 6, sc.Classification("y", risk="gini"))
    assert (path.n_leaves.tolist(), path.alphas.tolist()) == ([1], [0])


def test_the_smaller_tree_owns_a_breakpoint():
    assert path_of(range(1, 10), [1, 0, 0, 0, 0, 0, 0, 1, 1], CLASSES).at(alpha=1).n_leaves == 2


@pytest.mark.parametrize("kind", ["binary", "regression", "poisson"])
def test_every_printed_alpha_and_cp_gives_its_own_row(kind):
    frame, task, _ = problem(kind, 0, 3000)
    fit = sc.fit(frame, task, select=None)
    rows = re.findall(r"^ *([\d,]+) +(\d\S*) +(\d\S*) ", fit.summary(1, None), re.MULTILINE)
    assert len(rows) == len(fit.path) > 10
    for step, (_, alpha, cp) in enumerate(rows):
        assert fit.path.index(alpha=alpha) == fit.path.index(cp=float(cp)) == step
        assert fit.path.index(alpha=fit.path.alphas[step]) == fit.path.index(cp=fit.table.cp[step]) == step


def test_a_size_that_the_path_skips():
    path = path_of(range(1, 7), [0, 0, 1, 1, 0, 0], NUMBERS)
    assert path.n_leaves.tolist() == [3, 1]
    tree = path.best_of_size(2)
    assert tree.risk[tree.is_leaf].sum() == pytest.approx(1)
