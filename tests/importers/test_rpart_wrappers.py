"""Fits that carry R's machinery with them. The objects of caret and tidymodels are rebuilt here in base R."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.importers.rds import read_rds
from tests.importers.test_rpart import run_r

SCRIPT = r"""
set.seed(1); n <- 300
d <- data.frame(x = rnorm(n), g = factor(sample(c("a", "b c", "d?"), n, TRUE)), k = sample(4, n, TRUE))
d$l <- runif(n) > 0.5; d$y <- d$x + 2 * (d$g == "b c") + d$k %% 2 + 2 * d$l
keep <- function(name, saved, fit = saved, rows = d, ...) {
  saveRDS(saved, paste0(name, ".rds"), ...); out[[name]] <<- predict(fit, rows)
}
out <- list()
keep("do.call", do.call(rpart, list(y ~ ., d)))
keep("unused", (function(d, unused, ...) rpart(y ~ ., d))(d, 1 + 2, 3))
crowded <- (function(d, absent) {
  bytes <- as.raw(0:255); z <- 1i; pointer <- new("externalptr"); s4 <- getClass("numeric"); long <- 1:1000
  base <- .BaseNamespaceEnv; attached <- as.environment("package:stats"); f <- sum; text <- as.character(1:3 / 7)
  sorted <- sort(d$x); fitter <- rpart; rpart(y ~ ., d)
})(d)
keep("crowded", crowded); keep("ascii", crowded, ascii = TRUE); keep("hex", crowded, ascii = NA)
keep("xz", crowded, compress = "xz"); keep("bzip2", crowded, compress = "bzip2", version = 2)
wide <- cbind(d, matrix(0, n, 1200)); keep("wide", rpart(y ~ ., wide), rows = wide)

caret <- function(name, formula, ..., contrasts = NULL, method = "rpart") {
  frame <- model.frame(formula, d); x <- model.matrix(formula, frame, contrasts)
  rows <- as.data.frame(x[, colnames(x) != "(Intercept)"]); rows$.outcome <- d$y
  fit <- do.call(rpart, list(.outcome ~ ., rows, cp = 0.002)); fit$xNames <- setdiff(names(rows), ".outcome")
  train <- list(method = method, finalModel = fit, terms = terms(frame), contrasts = attr(x, "contrasts"),
                xlevels = .getXlevels(terms(frame), frame), ...)
  keep(name, structure(train, class = c("train", "train.formula")), fit, rows); fit
}
saveRDS(caret("caret", y ~ x + g + k + l), "final.rds")
caret("caret-factor", y ~ 0 + g + x + factor(k) + l)
caret("scaled", y ~ x + k, preProcess = list(mean = 0)); caret("forest", y ~ x + k, method = "rf")
caret("clipped", y ~ x + k, control = list(predictionBounds = c(0, NA)))
caret("ordered", y ~ x + ordered(k)); caret("interaction", y ~ x * g)
caret("sum", y ~ x + factor(k), contrasts = list(`factor(k)` = "contr.sum"))
d$gk <- d$g; d$gka <- d$x; caret("clash", y ~ gk + gka); d$gk <- d$gka <- NULL

fit <- rpart(y ~ ., d)
keep("parsnip", structure(list(fit = fit, preproc = list(y_var = "y")), class = c("_rpart", "model_fit")), fit)
rows <- data.frame(..y = d$y, d[1:3], lFALSE = 1 - d$l, lTRUE = 0 + d$l); fit <- rpart(..y ~ ., rows)
engine <- structure(list(fit = fit, preproc = list(x_var = names(rows)[-1], y_var = "y")), class = "model_fit")
mold <- list(outcomes = d["y"], blueprint = list(ptypes = list(predictors = d[0, 1:4])))
flow <- list(pre = list(actions = list(formula = 1), mold = mold), fit = list(fit = engine))
keep("workflow", structure(flow, class = "workflow"), fit, rows); saveRDS(engine, "extracted.rds")
flow$pre$actions <- list(recipe = 1); saveRDS(structure(flow, class = "workflow"), "recipe.rds")
write.csv(d, "rows.csv"); write.csv(data.frame(out, check.names = FALSE), "out.csv")
saveRDS(list(a = as.character(c(1e5, 0.5, 1 / 3)), b = 5:1, c = iconv("\u00e9", "UTF-8", "latin1")), "plain.rds")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    run_r(folder, SCRIPT)
    return folder


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    [
        *("do.call", "unused", "crowded", "ascii", "hex", "xz", "bzip2", "wide"),
        *("caret", "caret-factor", "parsnip", "workflow"),
    ],
)
@pytest.mark.slow
def test_predicts_from_the_original_columns(folder, name):
    tree, rows = sc.from_rpart(folder / f"{name}.rds"), pd.read_csv(folder / "rows.csv")
    np.testing.assert_allclose(tree.predict(rows), pd.read_csv(folder / "out.csv")[name], rtol=1e-12)
    assert tree.outcome.task == sc.Regression("y") and {"g", "l"} <= set(tree.features)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("scaled", "without preProcess"),
        ("forest", "method 'rf'"),
        ("clipped", "clips"),
        ("ordered", r"ordered\(k\)\.L"),
        ("interaction", "x:gb c"),
        ("sum", r"factor\(k\)1"),
        ("clash", "two columns"),
        ("recipe", "with a recipe"),
    ],
)
def test_columns_that_were_changed_first_are_refused(folder, name, message):
    with pytest.raises(sc.InputError, match=message):
        sc.from_rpart(folder / f"{name}.rds")


@pytest.mark.parametrize("name", ["final", "extracted"])
def test_a_fit_taken_out_of_its_wrapper_reads_prepared_columns(folder, name):
    with pytest.warns(sc.SecateurWarning, match="save the whole model"):
        tree = sc.from_rpart(folder / f"{name}.rds")
    assert {"lTRUE", "lFALSE"} & set(tree.features)


def test_compact_vectors_and_encodings(folder):
    saved = read_rds(folder / "plain.rds")
    assert saved["a"].texts() == ["1e+05", "0.5", "0.333333333333333"]
    assert saved["b"].numbers().tolist() == [5, 4, 3, 2, 1] and saved["c"].texts() == ["é"]
