import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.importers.formula import column_name, rate_columns, survival_columns
from secateur.kernels.layout import PRIMARY
from tests.importers.tables import neighbours, one_row_per_node, real_table

ORCHARD = Path(__file__).with_name("orchard.rds")
pytestmark = pytest.mark.filterwarnings("ignore:rpart left")

# Numbers cross as hexadecimal text, which loses no bit.
READ = """
read <- function(file) {
  d <- read.csv(file, na.strings = "", check.names = FALSE)
  for (name in intersect(names(d), c("color", "clarity"))) d[[name]] <- ordered(d[[name]], levels[[name]])
  d
}
levels <- list(color = LETTERS[4:10], clarity = c("I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"))
"""


def run_r(folder, code):
    if shutil.which("Rscript") is None:
        pytest.skip("R is not installed")
    script = f"if (!require(rpart, quietly = TRUE)) quit(status = 77)\n{READ}\n{code}\n"
    (folder / "script.R").write_text(script)
    done = subprocess.run(["Rscript", "script.R"], cwd=folder, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("rpart is not installed")
    assert done.returncode == 0, done.stderr


def write(frame, path):
    frame.to_csv(path, index=False, float_format=float.hex)


def fit_in_r(folder, frame, arguments):
    write(frame, folder / "train.csv")
    run_r(folder, f'd <- read("train.csv"); saveRDS(rpart({arguments}, data = d, xval = 0), "fit.rds")')
    return sc.from_rpart(folder / "fit.rds")


def predict_in_r(folder, frame):
    """rpart's node, whether it is a leaf, its value and risk, and any probabilities."""
    write(frame, folder / "new.csv")
    run_r(
        folder,
        """fit <- readRDS("fit.rds"); d <- read("new.csv"); nodes <- fit; nodes$method <- "anova"
        nodes$frame$yval <- seq_len(nrow(fit$frame)); at <- predict(nodes, d, type = "vector")
        out <- data.frame(node = at, leaf = fit$frame$var[at] == "<leaf>", risk = fit$frame$dev[at])
        out$value <- predict(fit, d, type = if (fit$method == "class") "class" else "vector")
        if (fit$method == "class") out <- cbind(out, predict(fit, d))
        write.csv(out, "out.csv", row.names = FALSE)""",
    )
    return pd.read_csv(folder / "out.csv")


def on_thresholds(tree, frame):
    """Rows at and beside each threshold, a surrogate's with the primary's column missing, and rows full of holes."""
    rules, reaching, probes = tree.rules, one_row_per_node(tree, frame), []
    primary = dict(zip(rules.node[rules.role == PRIMARY], rules.column[rules.role == PRIMARY], strict=True))
    records = frame.iloc[reaching].to_dict("records")
    for node, column, threshold in zip(rules.node, rules.column, rules.threshold, strict=True):
        if tree.schema[column].kind == "number":
            row = records[node] | {tree.schema[primary[node]].name: np.nan}
            probes += [row | {tree.schema[column].name: value} for value in neighbours(threshold)]
    some = frame.sample(2000, random_state=0)
    holed = some.mask(np.random.default_rng(0).random(some.shape) < 0.4)
    return pd.concat([frame, pd.DataFrame(probes), holed], ignore_index=True)


def credit():
    frame = real_table("credit_data")
    extra = {"w": 0.5 + frame.Age % 3, "bad": (frame.Status == "bad") * 1, "the span": frame.Time + frame.Age / 7}
    return frame.assign(Records=np.where(frame.Records == "yes", "TRUE", "FALSE"), **extra)


PREDICTORS = "Seniority + Home + Marital + Records + Job + Expenses + Income + Assets + Debt + Amount"
CASES = {
    "diamonds-anova": "price ~ ., cp = 1e-5",
    "diamonds-class": "cut ~ ., cp = 2e-4, maxcompete = 0",
    "class": f"Status ~ {PREDICTORS}, cp = 0",
    "priors": f"factor(bad) ~ {PREDICTORS}, cp = 0, weights = w, "
    "parms = list(prior = c(0.3, 0.7), loss = matrix(c(0, 1.5, 3, 0), 2), split = 'information')",
    "no-surrogates": f"Price ~ {PREDICTORS}, cp = 1e-3, weights = w, usesurrogate = 0",
    "poisson": f"cbind(`the span`, bad) ~ {PREDICTORS}, method = 'poisson', cp = 1e-3, weights = w, "
    "parms = list(shrink = 0.4)",
    "unshrunk": f"bad ~ offset(log(Time)) + {PREDICTORS}, method = 'poisson', cp = 1e-3, parms = list(shrink = 0)",
    "exp": f"survival::Surv(`the span`, bad) ~ {PREDICTORS}, cp = 2e-3",
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_predicts_as_rpart_does(case, tmp_path):
    frame = real_table("diamonds") if case.startswith("diamonds") else credit()
    tree = fit_in_r(tmp_path, frame, CASES[case])
    rows = on_thresholds(tree, frame)
    theirs = predict_in_r(tmp_path, rows)
    assert tree.n_leaves > 10 and not tree.rules.flipped[tree.rules.role == PRIMARY].any()
    assert case == "no-surrogates" or theirs.leaf[: len(frame)].mean() > 0.999
    rows, theirs = rows[theirs.leaf], theirs[theirs.leaf]
    leaves = tree.apply(rows)
    assert len(set(zip(leaves, theirs.node, strict=True))) == len(set(leaves)) == tree.n_leaves
    np.testing.assert_allclose(tree.risk[leaves], theirs.risk, rtol=1e-8, atol=1e-8)
    if tree.classes:
        assert tree.predict(rows).tolist() == theirs.value.astype(str).tolist()
        np.testing.assert_allclose(tree.predict_proba(rows), theirs.iloc[:, 4:], atol=1e-8)
    else:
        np.testing.assert_allclose(tree.predict(rows), theirs.value, rtol=1e-11)
    sc.save(tree, tmp_path / "m.json")
    loaded = sc.load(tmp_path / "m.json")
    assert np.array_equal(loaded.tree.apply(rows), leaves) and "root" in str(loaded)


@pytest.mark.parametrize("case", ["priors", "poisson", "unshrunk", "exp"])
@pytest.mark.slow
def test_stored_sums_are_those_of_the_training_rows(case, tmp_path):
    frame = credit().dropna()
    tree = fit_in_r(tmp_path, frame, CASES[case])
    recounted = sc.pruning_path(tree, data=frame, weights="w" if "weights" in CASES[case] else None)
    np.testing.assert_allclose(recounted.maximal.sums, tree.sums, rtol=1e-7, atol=1e-7)
    if case == "exp":
        with pytest.raises(sc.InputError, match="baseline hazard"):
            sc.certify(tree, frame.head(99), loss_cap=5)
        assert sc.certify(recounted, frame.head(99), loss_cap=5, groups=False).n == 99


def test_rows_that_rpart_stops_reach_a_leaf_and_bring_no_gain(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4, np.nan], "z": 1.0, "y": [0.0, 0, 1, 1, 100]})
    with pytest.warns(sc.SecateurWarning, match="1 training row at inner"):
        tree = fit_in_r(tmp_path, frame, "y ~ x + z, minsplit = 2, usesurrogate = 0")
    assert not predict_in_r(tmp_path, frame).leaf[4] and tree.predict(frame).tolist() == [0, 0, 1, 1, 0]
    for task in (None, sc.Regression("y")):
        assert sc.pruning_path(tree, task).alphas.tolist() == pytest.approx([0, 1])


def test_odd_fits_and_files(tmp_path):
    run_r(
        tmp_path,
        """d <- data.frame(x = 1:40, y = rep(c(0, 5), each = 20), k = rep(1:4, each = 10))
        d$f <- factor(ifelse(d$y > 0, "a", "c"), c("a", "b", "c", "d"))
        inside <- compiler::cmpfun(function(d) {
          e <- new.env(); helper <- stats::median; rpart(y ~ factor(k), d, model = TRUE)
        })
        saveRDS(inside(d), "inside.rds"); saveRDS(rpart(y ~ x, d, cp = 1), "root.rds", version = 2, compress = FALSE)
        saveRDS(rpart(f ~ x, d), "unused.rds"); saveRDS(rpart(y > 0 ~ x, d, method = "class"), "logical.rds")
        saveRDS(rpart(f ~ x, d, weights = rep(1 / 400, 40)), "light.rds")
        saveRDS(lm(y ~ x, d), "lm.rds"); fit <- rpart(y ~ x, d); save(fit, file = "saved.rds")
        saveRDS(rpart(y ~ x + offset(k), d), "offset.rds"); fit$method <- "user"; saveRDS(fit, "user.rds")""",
    )
    new = {"x": [1, 40], "k": [1, 4]}
    expected = {
        "inside": [0, 5],
        "root": [2.5, 2.5],
        "unused": ["c", "a"],
        "light": ["c", "a"],
        "logical": [False, True],
    }
    for name, predictions in expected.items():
        assert sc.from_rpart(tmp_path / f"{name}.rds").predict(new).tolist() == predictions
    for name, message in {"lm": "class 'lm'", "saved": "not save", "offset": "offset", "user": "'user'"}.items():
        with pytest.raises(sc.InputError, match=message):
            sc.from_rpart(tmp_path / f"{name}.rds")


def test_a_saved_fit_without_r():
    tree, rows = sc.from_rpart(ORCHARD), pd.read_csv(ORCHARD.with_suffix(".csv"))
    assert tree.predict(rows).tolist() == rows.predicted.tolist()
    np.testing.assert_allclose(tree.predict_proba(rows)[:, 0], rows.chance_good, atol=1e-12)
    assert [column.kind for column in tree.schema] == ["number", "category", "ordered", "boolean", "number"]
    assert tree.outcome.task == sc.Classification("crop", {("poor", "good"): 2}, {"good": 0.6, "poor": 0.4}, "error")
    assert "löss" in tree.text() and "surrogate" in tree.text(details=True)
    assert sc.certify(sc.pruning_path(tree), rows.head(80)).n == 80


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", ORCHARD.read_bytes()[:900]], ids=["empty", "text", "cut"])
def test_a_damaged_file(content, tmp_path):
    (tmp_path / "fit.rds").write_bytes(content)
    with pytest.raises(sc.InputError, match=r"not an \.rds file"):
        sc.from_rpart(tmp_path / "fit.rds")


def test_columns_behind_terms():
    terms = ["as.factor(`a, b`)", "log(x)", "factor(a) + factor(b)", "factor(x, 1:2)"]
    assert list(map(column_name, terms)) == ["a, b", *terms[1:]]
    assert rate_columns("n", ["offset(z)"]) == ("n", "exp(z)") and rate_columns("n", ["x"]) == ("n", None)
    assert survival_columns("Surv(event = s == 2, time = t)") == ("t", "s == 2")
    assert survival_columns("outcome") == ("time", "event")
