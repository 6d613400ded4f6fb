"""Each tool's way of growing one tree under the same limits, timed in a process of its own.

YDF and XGBoost cannot limit the size of a node that is split, so all split any node that can fill two leaves.
Every tool starts from data in its own form; only YDF and Secateur convert a frame inside the timed call.
"""

import ctypes
import gc
import json
import multiprocessing
import re
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import secateur as sc

LEAF, SPLIT, DEPTH = 7, 14, 30


def best_time(work, seconds=1.0, most=200, fewest=1):
    """The least time of as many runs as fit in about `seconds`, and the last result."""
    times = []
    while len(times) < fewest or (sum(times) < seconds and len(times) < most):
        result = None
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(work):
    """Seconds, megabytes added at the peak of the first run, and the result."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # freed memory that is reused would go uncounted
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    first, result = best_time(work, most=1)
    peak = resident("VmHWM") - before
    return first if first > 1 else min(first, best_time(work)[0]), peak, result


def isolated(function, *arguments):
    """Run in a new process, so that no tool's memory or threads affect another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def matrix(case, frame):
    columns = (frame[name] for name in case.features)
    return np.column_stack([x.cat.codes if isinstance(x.dtype, pd.CategoricalDtype) else x for x in columns]).astype(
        float
    )


def secateur(case, folds=0, threads=1, surrogates=False):
    growth = sc.Growth(SPLIT, LEAF, DEPTH, missing="surrogates" if surrogates else "learn")
    options = {"weights": case.weights, "growth": growth, "select": "cv" if folds else None, "n_jobs": threads}
    sc.fit(case.train[:400], case.task, case.features, **options)  # loads the kernels

    def work():
        fit = sc.fit(case.train, case.task, case.features, **options)
        return fit, fit.path.n_leaves, fit.path.risks

    seconds, peak, (fit, *_) = measure(work)
    tree = fit.path.maximal
    return seconds, peak, tree.n_leaves, case.loss(tree.predict(case.test))


def scikit_tree(case):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    limits = {"min_samples_leaf": LEAF, "min_samples_split": SPLIT, "max_depth": DEPTH, "random_state": 0}
    if case.kind == "classes":
        return DecisionTreeClassifier(**limits)
    return DecisionTreeRegressor(criterion="poisson" if case.kind == "poisson" else "squared_error", **limits)


def scikit_learn(case):
    if case.kind == "survival":
        return None
    x, y, weights, model = matrix(case, case.train), case.train.y, case.train.get("w"), scikit_tree(case)
    if case.kind == "poisson":
        y, weights = y / case.train.e, case.train.e
    seconds, peak, _ = measure(lambda: model.fit(x, y, sample_weight=weights))
    return seconds, peak, int(model.get_n_leaves()), case.loss(model.predict(matrix(case, case.test)))


def ydf(case):
    import ydf

    if case.kind not in ("classes", "regression"):
        return None
    ydf.verbose(0)
    text = {name: str for name in case.features if isinstance(case.train[name].dtype, pd.CategoricalDtype)}
    train, test = (
        frame.astype(text).astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, ""))
        for frame in (case.train, case.test)
    )
    task = ydf.Task.CLASSIFICATION if case.kind == "classes" else ydf.Task.REGRESSION
    limits = {"min_examples": LEAF, "max_depth": DEPTH + 1, "validation_ratio": 0.0, "num_threads": 1}
    learner = ydf.CartLearner(label="y", task=task, weights=case.weights, **limits)
    seconds, peak, model = measure(lambda: learner.train(train))
    predicted = model.predict_class(test).astype(int) if case.kind == "classes" else model.predict(test)
    return seconds, peak, (model.num_nodes() + 1) // 2, case.loss(predicted)


def xgboost(case):
    """Squared error on 0 and 1 splits as Gini does, and makes `min_child_weight` a count of rows."""
    import xgboost

    if case.kind not in ("classes", "regression") or (case.kind == "classes" and case.train.y.max() > 1):
        return None
    x = matrix(case, case.train)
    settings = {
        "tree_method": "exact",
        "eta": 1,
        "lambda": 0,
        "max_depth": DEPTH,
        "min_child_weight": LEAF,
        "nthread": 1,
    }
    seconds, peak, model = measure(
        lambda: xgboost.train(settings, xgboost.DMatrix(x, case.train.y, weight=case.train.get("w"), nthread=1), 1)
    )
    predicted = model.predict(xgboost.DMatrix(matrix(case, case.test)))
    leaves = model.get_dump()[0].count("leaf=")
    return seconds, peak, leaves, case.loss(predicted > 0.5 if case.kind == "classes" else predicted)


def _matrix_peer(case, classifier, regressor):
    """A peer that takes only complete numeric matrices, of single precision, for classes or a mean."""
    if case.kind not in ("classes", "regression"):
        return None
    x, new = (np.nan_to_num(matrix(case, frame), nan=-1e6).astype(np.float32) for frame in (case.train, case.test))
    y = case.train.y.to_numpy()
    weights = case.train.w.to_numpy(np.float32) if case.weights else None
    model = classifier if case.kind == "classes" else regressor
    seconds, peak, _ = measure(lambda: model.fit(x, y, sample_weight=weights))
    return seconds, peak, None, case.loss(model.predict(new))


def snap(case, histograms=False):
    import snapml

    settings = {"max_depth": DEPTH, "min_samples_leaf": LEAF, "n_jobs": 1, "use_histograms": histograms}
    return _matrix_peer(case, snapml.DecisionTreeClassifier(**settings), snapml.DecisionTreeRegressor(**settings))


def intelex(case):
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    settings = {"n_estimators": 1, "bootstrap": False, "max_features": None, "n_jobs": 1, "random_state": 0}
    settings |= {"max_depth": DEPTH, "min_samples_leaf": LEAF, "min_samples_split": SPLIT}
    return _matrix_peer(case, RandomForestClassifier(**settings), RandomForestRegressor(**settings))


def rpart(case, folds=0, surrogates=False):
    with tempfile.TemporaryDirectory() as folder:
        both = pd.concat([case.train, case.test])
        text = both.select_dtypes("category")
        both.assign(**{name: "level " + text[name].astype(str) for name in text}).to_csv(
            f"{folder}/rows.csv", index=False
        )
        arguments = [folder, case.kind, len(case.train), folds, 5 * surrogates, SPLIT, LEAF, DEPTH]
        script = Path(__file__).with_name("rpart.R")
        printed = subprocess.run(["Rscript", script, *map(str, arguments)], check=True, capture_output=True).stdout
        return *json.loads(printed), case.loss(np.loadtxt(f"{folder}/predicted.txt"))


EXACT = {"Snap ML": snap, "XGBoost": xgboost, "YDF": ydf, "scikit-learn": scikit_learn, "rpart": rpart}
BINNED = {"Snap ML binned": partial(snap, histograms=True), "intelex": intelex}
