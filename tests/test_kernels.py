"""Small problems that reach the kernels, checked against naive references.

They are small enough to run with NUMBA_DISABLE_JIT=1, where Python checks every index and a debugger can step in.
"""

import numpy as np
import pytest

import secateur as sc
from secateur.growth.binned.grower import Budget
from tests.growth.partitioned import assert_same_path
from tests.growth.test_binned import grow as grow_binned
from tests.naive.losses import loss_matrix, row_losses
from tests.naive.splits import best_split, impurity_of
from tests.problems import FEATURES, KINDS, grow, problem, rows_below

pytestmark = [
    pytest.mark.kernels,
    pytest.mark.interpreted,
    # Compiled code widens small integers, and NumPy does not, so an overflow is a fault. Only hashes wrap on purpose.
    pytest.mark.filterwarnings(
        "error:overflow encountered",
        "ignore:overflow encountered::secateur.kernels.digest",
        "ignore:overflow encountered in scalar multiply::secateur.kernels.sort",
        "ignore:divide by zero",
        "ignore:invalid value",
    ),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("missing", ["learn", "surrogates"])
def test_the_first_split_is_the_best_and_rows_are_routed_as_they_were_grown(kind, missing):
    frame, task, criterion = problem(kind, 0, 130, 0.1)
    tree = grow(frame, task, features=FEATURES, growth=sc.Growth(5, 1, 5, criterion, missing, competitors=1))
    impurity = impurity_of(frame, task, criterion, np.ones(len(frame)))
    gain, _, _ = best_split(frame, FEATURES, np.ones(len(frame), bool), impurity, 1, missing == "learn")
    assert tree.rules.score[0] == pytest.approx(gain)
    assert tree.n_leaves > 4
    assert (rows_below(tree, frame).sum(axis=1) == tree.nodes().n).all()


@pytest.mark.parametrize("kind", ["binary", "classes", "regression", "poisson"])
@pytest.mark.parametrize("branch_rows", [0, 60])
def test_binned_growth_gives_the_exact_tree(kind, branch_rows):
    frame, task, _ = problem(kind, 1, 200, 0.1)
    growth = sc.Growth(monotone=None if kind == "classes" else {"smooth": 1})
    (path,), _ = grow_binned(frame, task, [70], Budget(branch_rows), features=FEATURES, growth=growth)
    assert path.maximal.n_leaves > 4
    assert_same_path(path, sc.fit(frame, task, FEATURES, growth=growth, select=None).path)


@pytest.mark.parametrize("kind", ["binary", "regression", "gamma"])
def test_each_subtree_on_the_path_is_the_cheapest_at_its_alpha(kind):
    frame, task, _ = problem(kind, 2, 200)
    path = sc.fit(frame, task, FEATURES, growth=sc.Growth(6, 2), select=None).path
    tree = path.maximal

    def least_cost(node, alpha):
        as_leaf = tree.risk[node] + alpha
        children = np.flatnonzero(tree.parent == node)
        return min(as_leaf, sum(least_cost(child, alpha) for child in children)) if len(children) else as_leaf

    assert len(path) > 3
    for step, alpha in enumerate(path.alphas):
        subtree = path[step]
        assert subtree.risk[subtree.is_leaf].sum() + alpha * subtree.n_leaves == pytest.approx(least_cost(0, alpha))


@pytest.mark.parametrize("kind", ["classes", "regression", "poisson"])
@pytest.mark.parametrize("groups", [False, "pair"])
def test_held_out_loss_is_that_of_predicting_with_each_subtree(kind, groups):
    frame, task, _ = problem(kind, 3, 300, 0.05)
    frame["pair"] = frame.index // 2
    training, held = frame[:200], frame[200:]
    fit = sc.fit(
        training, task, FEATURES, groups=groups, growth=sc.Growth(20, 1), select=sc.Holdout(held, method="none")
    )
    assert len(fit.path) > 3
    np.testing.assert_allclose(fit.table.heldout_loss, loss_matrix(fit.path, held).sum(axis=0) / len(held))


def test_folds_grown_from_one_sort_lose_what_separate_fits_do():
    frame, task, _ = problem("regression", 4, 700, 0.05)
    frame["fold"] = frame.index % 2
    growth = sc.Growth(max_depth=1)
    fit = sc.fit(frame, task, FEATURES, growth=growth, select=sc.CrossValidation("fold"))
    trees = [grow(frame[frame.fold != fold], task, features=FEATURES, growth=growth) for fold in (0, 1)]
    losses = [row_losses(tree, frame[frame.fold == fold]) for fold, tree in enumerate(trees)]
    assert fit.table.heldout_loss.iloc[0] == pytest.approx(np.mean(losses))
