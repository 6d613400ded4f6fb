from itertools import product

import numpy as np
import pytest

import secateur as sc
from tests.naive.losses import loss_matrix
from tests.problems import FEATURES, KINDS, grow, problem
from tests.rules.test_round_trip import split

START = split("few", split("colour", {"stop": True}, in_=["a", "e"]), below=2)
TASK = sc.Regression("y")


def prunings(tree, node=0):
    """The leaves and risk of every pruning that keeps the given splits."""
    found = [] if tree.structure.given[node] else [(1, tree.risk[node])]
    if not tree.is_leaf[node]:
        pairs = product(prunings(tree, node + 1), prunings(tree, tree.right[node]))
        found += [(a[0] + b[0], a[1] + b[1]) for a, b in pairs]
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_the_path_equals_enumeration(kind):
    frame, task, criterion = problem(kind, 4, 160, missing=0.05)
    growth = sc.Growth(10, 5, max_depth=4, criterion=criterion)
    path = sc.fit(frame, task, FEATURES, growth=growth, select=None, start=START).path
    leaves, risks = np.array(prunings(path.maximal)).T
    assert path.n_leaves[-1] == 3 and path.maximal.depths.max() == 4
    assert path.maximal.is_leaf[path.maximal.structure.labels.index("LL")]
    ends = np.append(path.alphas, 2 * path.alphas[-1] + 1)
    for step in range(len(path)):
        for alpha in (ends[step] + 1e-7, ends[step + 1] - 1e-7):
            best = np.argmin(risks + alpha * leaves)
            assert path.n_leaves[step] == leaves[best]
            assert path.risks[step] == pytest.approx(risks[best])
    for size in range(3, path.maximal.n_leaves + 1):
        tree = path.best_of_size(size)
        assert tree.structure.given.sum() == 2 and tree.n_leaves == size
        assert tree.risk[tree.is_leaf].sum() == pytest.approx(risks[leaves == size].min())
    with pytest.raises(sc.InputError, match="given splits make 3 leaves"):
        path.at(max_leaves=2)


@pytest.mark.parametrize("kind", KINDS)
def test_starting_from_a_trees_own_top_gives_that_tree(kind):
    frame, task, criterion = problem(kind, 5, 300, missing=0.1)
    monotone = None if kind in ("classes", "class entropy", "costs") else {"smooth": 1}
    options = {"features": FEATURES, "growth": sc.Growth(10, 5, 5, criterion, monotone=monotone), "weights": "w"}
    tree = grow(frame, task, **options)
    again = grow(frame, task, start=sc.to_rules(tree.pruned(~tree.is_leaf & (tree.depths < 2))), **options)
    assert np.array_equal(again.apply(frame), tree.apply(frame))
    np.testing.assert_allclose(again.risk, tree.risk, atol=1e-9)
    if kind in ("binary", "entropy", "classes", "class entropy", "regression"):  # others are grown on another scale
        np.testing.assert_allclose(again.importance, tree.importance)


def test_every_fold_starts_from_the_rules():
    frame = problem("regression", 6, 200)[0].assign(fold=np.arange(200) % 4)
    fit = sc.fit(frame, TASK, FEATURES, select=sc.CrossValidation("fold"), start=START)
    alphas = fit.path.alphas
    tested = np.append(np.sqrt(alphas[:-1] * alphas[1:]) * 0.75, 1e9)
    total = 0
    for fold, held in frame.groupby("fold"):
        path = sc.fit(frame[frame.fold != fold], TASK, FEATURES, select=None, start=START).path
        total += np.array([((path.at(alpha=float(x)).predict(held) - held.y) ** 2).sum() for x in tested])
    np.testing.assert_allclose(fit.table["heldout_loss"], total / 200)


@pytest.mark.parametrize("kind", ["regression", "poisson", "tweedie", "binary", "survival"])
def test_a_fold_may_miss_a_branch(kind):
    frame, task, _ = problem(kind, 7)
    frame.loc[frame.y.astype(float).idxmax(), "smooth"] = 50
    fit = sc.fit(frame, task, FEATURES, select="cv", start=split("smooth", below=40))
    assert np.isfinite(fit.table["heldout_loss"]).all()
    assert "fewer than 7 training rows" in str(fit).replace("\n", " ")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["binary", "poisson"])
@pytest.mark.slow
def test_a_held_out_fit_is_compared_with_the_given_splits(kind, tmp_path):
    frame, task, _ = problem(kind, 8, 1500)
    new = problem(kind, 9, 3000)[0]
    task = task.amended(loss_cap="auto") if kind == "poisson" else task
    fit = sc.fit(frame, task, FEATURES, select=sc.Holdout(new, rule="near"), start=START)
    if kind == "binary":
        losses = loss_matrix(fit.path, new).T
        assert fit.certificate.gain_over_root == pytest.approx(losses[-1].mean() - losses[fit.step].mean())
    page = sc.report(fit)
    text = " ".join(str(fit).split())
    for said in (text, page.methods, page.html):
        assert "the given splits alone" in said and "2 given splits" in said
        assert "no split at all" not in said and "beats the root" not in said
    sc.save(fit, tmp_path / "model.json")
    assert str(sc.load(tmp_path / "model.json")) == str(fit)
    for model in (fit, fit.prune(max_leaves=3), fit.collapse("root"), fit.collapse("L")):
        assert sc.report(model).html and model.summary(scale="relative", details=True)
        assert sc.certify(model, problem(kind, 10, 500)[0]).tree.n_leaves == model.tree.n_leaves


def test_noise_below_a_real_given_split_is_pruned():
    frame = problem("regression", 11, 600)[0]
    frame["y"] = 3 * (frame.few < 2) + np.random.default_rng(0).normal(size=600)
    fit = sc.fit(frame, TASK, FEATURES, start=split("few", below=2))
    assert fit.tree.n_leaves == 2 and fit.root_reason.kind == "only_given"
