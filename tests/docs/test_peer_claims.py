"""Each claim that docs/from-rpart-and-scikit-learn.md makes about a peer, run on that peer."""

import subprocess

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import secateur as sc
from tests.growth.test_against_rpart import has_rpart
from tests.problems import problem

needs_rpart = pytest.mark.skipif(not has_rpart(), reason="needs R with rpart and survival")


def in_r(script, folder=None):
    prelude = "library(rpart); tiny <- rpart.control(2, 1, cp = 0, xval = 0); "
    return subprocess.run(
        ["Rscript", "-e", prelude + script], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


@needs_rpart
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "f <- rpart(y ~ x, data.frame(x = 1:4, y = c(1, 6, 0, 4)), control = tiny);"
            "cat(f$cptable[1, 1] * f$frame$dev[1])",
            59 / 8,
        ),
        (
            "d <- data.frame(x = rep(0:1, c(90, 10))); f <- rpart(factor(x) ~ I(x), d, xval = rep(1:10, 10),"
            "parms = list(loss = rbind(c(0, 1), c(5, 0)))); cat(f$cptable[1, 'xerror'] * f$frame$dev[1])",
            10,  # ten misses at the cost of a false alarm, where the truth is 50
        ),
        ("d <- expand.grid(a = 0:1, b = 0:1); cat(nrow(rpart(factor(a != b) ~ a + b, d, control = tiny)$frame))", 1),
        (
            "d <- data.frame(x = 1:6, y = c(0, 0, 1, 1, 1, 1));"
            "cat(nrow(rpart(y ~ x, d, weights = c(1, 1, 1, 1, 0, 0), minsplit = 6, minbucket = 1)$frame))",
            3,
        ),
        (
            "d <- data.frame(x = 1:40, y = rep(0:1, c(15, 25))); d$f <- factor(d$y);"
            "cat(rpart(y ~ x + f, d)$frame$nsurrogate[1])",
            0,
        ),
        ("cat(rpart(y ~ x, data.frame(x = c(1:5, NA), y = 1:6))$frame$n[1])", 5),
    ],
)
@pytest.mark.slow
def test_what_rpart_does(script, expected):
    assert float(in_r(script)) == pytest.approx(expected)


@needs_rpart
def test_rparts_entropy_can_overlook_the_best_split(tmp_path):
    frames = [problem("entropy", seed, 40)[0] for seed in range(20)]
    for number, frame in enumerate(frames):
        frame.to_csv(tmp_path / f"{number}.csv")
    script = """for (n in 0:19) cat(rpart(y ~ smooth, read.csv(paste0(n, ".csv")), weights = w, method = "class",
        parms = list(split = "information"), cp = -1)$splits[1, "improve"], "")"""
    theirs = np.array(in_r(script, tmp_path).split(), float)
    options = {"weights": "w", "growth": sc.Growth(criterion="entropy", max_depth=1), "select": None}
    ours = np.array(
        [sc.fit(x, sc.Classification("y"), ["smooth"], **options).path.maximal.importance.iloc[0] for x in frames]
    )
    assert (ours > theirs * (1 - 1e-5)).all()
    assert (ours > theirs * 1.01).any()


def test_what_scikit_learn_does():
    x = np.arange(4)[:, None]
    assert DecisionTreeRegressor().cost_complexity_pruning_path(x, [0, 1, 10, 11]).ccp_alphas.tolist() == [
        0,
        0.125,
        0.125,
        25,
    ]
    assert DecisionTreeClassifier().fit([[20240100], [20240101]], [0, 1]).get_n_leaves() == 1
    assert DecisionTreeRegressor().fit(x, [0, 0, 1e-9, 1e-9]).get_n_leaves() == 1


@pytest.mark.parametrize(("risk", "unit"), [("gini", 1), ("entropy", np.log(2)), (None, 1)])
def test_alphas_convert_to_scikit_learns(risk, unit):
    frame, task, _ = problem("binary" if risk else "regression", 0, 400)
    limits = {"min_samples_leaf": 15, "max_depth": 4}
    peer = DecisionTreeClassifier(criterion=risk, **limits) if risk else DecisionTreeRegressor(**limits)
    theirs = peer.cost_complexity_pruning_path(frame[["smooth", "coarse"]], frame.y, frame.w).ccp_alphas
    task, growth = sc.Classification("y", risk=risk) if risk else task, sc.Growth(criterion=risk, **limits)
    path = sc.fit(frame, task, ["smooth", "coarse"], weights="w", growth=growth, select=None).path
    assert path.alphas / (frame.w.sum() * unit) == pytest.approx(theirs)
