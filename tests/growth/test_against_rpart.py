"""Live comparison with rpart. Uneven weights rule out ties, so every node must agree."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.tree.conditions import split_at
from tests.problems import FEATURES, grow, problem, rows_below

KINDS = ("binary", "entropy", "classes", "class entropy", "costs", "regression", "poisson", "survival")
CASES = [(kind, seed) for kind in KINDS for seed in range(15)]
NUMERIC = ["smooth", "coarse", "few"]
SCRIPT = """
library(rpart)
for (line in readLines("cases.txt")) {
  case <- strsplit(line, ";")[[1]]
  kind <- case[2]
  d <- read.csv(paste0(case[1], ".csv"), stringsAsFactors = TRUE, na.strings = "")
  d$grade <- factor(d$grade, c("low", "mid", "high"), ordered = TRUE)
  method <- switch(kind, regression = "anova", poisson = "poisson", survival = "exp", "class")
  response <- switch(method, anova = "y", poisson = "cbind(e, y)", exp = "survival::Surv(e, y)", "factor(y)")
  arguments <- list(as.formula(paste(response, "~", case[3])), d, weights = d$w, method = method,
                    control = rpart.control(24, 8, cp = -1, maxdepth = 4, xval = 0, maxcompete = 0))
  if (grepl("entropy", kind)) arguments$parms <- list(split = "information")
  costs <- rbind(c(0, 3, 1), c(1, 0, 1), c(2.5, 1, 0))
  if (kind == "costs") arguments$parms <- list(prior = c(.2, .5, .3), loss = costs)
  fit <- do.call(rpart, arguments)
  frame <- fit$frame
  inner <- frame$var != "<leaf>"
  first <- cumsum(c(1, inner + frame$nsurrogate))[seq_along(inner)]
  gain <- ifelse(inner, fit$splits[pmin(first, nrow(fit$splits)), "improve"], 0)
  if (method == "anova") gain <- gain * frame$dev
  nodes <- data.frame(node = rownames(frame), risk = frame$dev, value = frame$yval, gain, inner)
  write.csv(nodes, paste0(case[1], ".nodes"))
  writeLines(rownames(frame)[fit$where], paste0(case[1], ".where"))
}
"""


def has_rpart():
    found = shutil.which("Rscript")
    return (
        found
        and subprocess.run([found, "-e", "library(rpart); library(survival)"], capture_output=True).returncode == 0
    )


pytestmark = pytest.mark.skipif(not has_rpart(), reason="needs R with rpart and survival")


def case(kind, seed):
    # Rows go missing only among numeric columns, since rpart discards the best categorical surrogates.
    features = NUMERIC if seed % 3 == 0 else FEATURES
    frame, task, criterion = problem(kind, 100 + seed, 300, 0.08 if seed % 3 == 0 else 0)
    if kind in ("poisson", "survival"):
        task = task.amended(shrink=1)
    elif isinstance(task, sc.Classification):
        task = task.amended(risk="error")
    # With weights that round when summed, rpart's entropy overlooks splits that leave a class out of one side.
    frame["w"] = (frame.w * 1024).round() / 1024
    frame = frame.dropna(subset=features, how="all").reset_index(drop=True)
    return frame, task, features, sc.Growth(24, 8, 4, criterion, "surrogates")


def same_as_rpart(folder, number, kind, seed):
    frame, task, features, growth = case(kind, seed)
    tree = grow(frame, task, features=features, weights="w", growth=growth)
    theirs = pd.read_csv(folder / f"{number}.nodes", index_col="node")
    where = np.loadtxt(folder / f"{number}.where", int)
    ancestors = where[:, None] >> np.arange(6)
    reaches, pairs, same = rows_below(tree, frame), [(0, 1)], True
    while pairs:
        ours, node = pairs.pop()
        assert tree.risk[ours] == pytest.approx(theirs.risk[node], rel=1e-7, abs=1e-9)
        expected = tree.classes[int(theirs.value[node]) - 1] if tree.classes else pytest.approx(theirs.value[node])
        assert tree.predictions[ours] == expected
        gain = 0 if tree.is_leaf[ours] else split_at(tree.structure, ours).questions[0].score
        if tree.risk[ours] > 0 or theirs.inner[node]:
            assert gain == pytest.approx(theirs.gain[node], rel=1e-7, abs=1e-9), (kind, seed, node)
        if tree.is_leaf[ours] or not theirs.inner[node]:
            continue
        sides = [x for x in (2 * node, 2 * node + 1) if np.array_equal((ancestors == x).any(axis=1), reaches[ours + 1])]
        same &= bool(sides)
        pairs += [(ours + 1, sides[0]), (tree.right[ours], sides[0] ^ 1)] if sides else []
    return same


@pytest.mark.slow
def test_random_problems_give_rparts_trees(tmp_path):
    lines = []
    for number, (kind, seed) in enumerate(CASES):
        frame, _, features, _ = case(kind, seed)
        frame.to_csv(tmp_path / f"{number}.csv", index=False)
        lines.append(f"{number};{kind};{' + '.join(features)}\n")
    (tmp_path / "cases.txt").write_text("".join(lines))
    (tmp_path / "fit.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "fit.R"], cwd=tmp_path, check=True)
    assert [pair for number, pair in enumerate(CASES) if not same_as_rpart(tmp_path, number, *pair)] == []


@pytest.mark.slow
def test_survival_curves_equal_survfits(tmp_path):
    frame, task, _ = problem("survival", 0, 400)
    tree = sc.fit(frame, task, FEATURES, weights="w", select=None).path.at(max_leaves=4)
    frame.assign(leaf=tree.apply(frame)).to_csv(tmp_path / "rows.csv")
    script = """d <- read.csv("rows.csv"); for (leaf in sort(unique(d$leaf))) {
      fit <- survival::survfit(survival::Surv(e, y) ~ 1, d[d$leaf == leaf, ], weights = w)
      curve <- summary(fit, times = c(0.1, 0.5, 1, 3), extend = TRUE)$surv
      cat("[", paste(format(c(curve, quantile(fit, 0.5)$quantile), digits = 15), collapse = ","), "]\\n") }"""
    printed = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    leaves, first = np.unique(tree.apply(frame), return_index=True)
    ours = np.c_[tree.predict_survival(frame.iloc[first], [0.1, 0.5, 1, 3]), [*map(tree.lifetables.median, leaves)]]
    assert len(leaves) > 1
    assert np.allclose(ours, [json.loads(line) for line in printed.splitlines()])
