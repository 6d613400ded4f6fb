"""Measure Secateur beside its peers, and print Markdown tables. Needs Linux, and R with rpart.

python benchmarks/speed.py [SECTION ...] [--tables NAME ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
import tools
from tables import TABLES, Case, continuous, made_up
from tools import best_time, isolated

import secateur as sc
from secateur.tree.structure import Structure

RPART_JOB = (
    "library(rpart); loans <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE);"
    "loans$opened <- as.Date(loans$opened);"
    "printcp(rpart(default ~ ., loans, cp = 0, maxcompete = 0, maxsurrogate = 0))"
)


def row(*cells):
    shown = [
        "-"
        if x is None or x != x
        else f"{x:,.0f}"
        if isinstance(x, float) and x >= 100
        else f"{x:.3g}"
        if isinstance(x, float)
        else str(x)
        for x in cells
    ]
    print(f"| {' | '.join(shown)} |", flush=True)


def header(title, *names):
    print(f"\n### {title}\n")
    row(*names)
    row(*["---"] * len(names))


def summarise(label, ratios):
    if ratios:
        print(f"\n{label}: geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")


def tree(cases):
    peers = tools.EXACT | tools.BINNED
    names = ("table", "rows x columns", "our ms", "peak / table", *peers)
    header("One tree, one thread: each peer's time over ours", *names)
    exact, binned = [], []
    for name, case in cases:
        seconds, peak, *_ = isolated(tools.secateur, case)
        ratios = {peer: found[0] / seconds for peer, run in peers.items() if (found := isolated(run, case))}
        size = case.train.size * 8 / 2**20
        large = len(case.train) >= 10_000
        shape = f"{len(case.train):,} x {len(case.features)}"
        row(name, shape, 1e3 * seconds, peak / size if large else None, *map(ratios.get, peers))
        for least, group in ((exact, tools.EXACT), (binned, tools.BINNED)):
            if large and ratios.keys() & group.keys():
                least.append(min(ratios[peer] for peer in ratios.keys() & group.keys()))
    summarise("Against the fastest exact peer, from 10,000 rows", exact)
    summarise("Against the fastest binned peer", binned)


def crossval(cases):
    header("Tree, path and 10-fold cross-validation", "table", "rpart s", "1 thread s", "x", "2 threads s", "x")
    ratios = []
    for name, case in cases:
        theirs, (one, two) = tools.rpart(case, folds=10)[0], (isolated(tools.secateur, case, 10, n)[0] for n in (1, 2))
        row(name, theirs, one, theirs / one, two, theirs / two)
        ratios += [(theirs / one, theirs / two)] * (len(case.train) >= 10_000)
    summarise("One thread, from 10,000 rows", [one for one, _ in ratios])
    summarise("Two threads", [two for _, two in ratios])


def surrogates(cases):
    header("One tree with five surrogates a split", "table", "task", "rpart s", "Secateur s", "x")
    for name, case in cases:
        if 10_000 < len(case.train) <= 200_000:
            theirs, ours = tools.rpart(case, surrogates=True)[0], isolated(tools.secateur, case, 0, 1, True)[0]
            row(name, case.kind, theirs, ours, theirs / ours)


def predict(cases):
    names = (
        "table",
        "scikit-learn ms",
        "tree ms",
        "x",
        "1 row: scikit-learn us",
        "tree us",
        "1 array row: scikit-learn us",
        "estimator us",
    )
    header("Prediction by the unpruned tree, from a frame", *names)
    ratios, growth = [], sc.Growth(tools.SPLIT, tools.LEAF)
    for name, case in cases:
        if case.kind not in ("classes", "regression") or not 10_000 < len(case.train) <= 200_000:
            continue
        frame, y, array = case.train[case.features], case.train.y, tools.matrix(case, case.train)
        coded = pd.DataFrame(array, columns=case.features)
        ours = sc.fit(case.train, case.task, case.features, growth=growth, select=None).path.maximal
        theirs, bare = tools.scikit_tree(case).fit(coded, y), tools.scikit_tree(case).fit(array, y)
        estimator = sc.PrunedTreeClassifier if case.kind == "classes" else sc.PrunedTreeRegressor
        jobs = [(theirs, coded), (ours, frame), (theirs, coded[:1]), (ours, frame[:1])]
        jobs += [(bare, array[:1]), (estimator(min_samples_split=tools.SPLIT, select=None).fit(array, y), array[:1])]
        times = [best_time(lambda model=model, x=x: model.predict(x), 0.5, 2000)[0] for model, x in jobs]
        ratios.append(times[0] / times[1])
        row(name, times[0] * 1e3, times[1] * 1e3, ratios[-1], *(seconds * 1e6 for seconds in times[2:]))
    summarise("Large batches", ratios)


def small(_):
    header("The whole job on 500 rows", "table", "rpart ms", "sc.fit ms", "estimator ms")
    for name, case in (("credit", TABLES["credit"]()), ("made-up regression", made_up(500, 10, "regression"))):
        estimator = sc.PrunedTreeClassifier if case.kind == "classes" else sc.PrunedTreeRegressor
        model, x = estimator(min_samples_split=tools.SPLIT), case.train[case.features]
        model.fit(x, case.train.y)
        adapted = best_time(lambda model=model, x=x, case=case: model.fit(x, case.train.y))[0]
        row(name, 1e3 * tools.rpart(case, folds=10)[0], 1e3 * tools.secateur(case, 10, 1)[0], 1e3 * adapted)


def _grown(rows, threads, folds):
    frame, signal, random = continuous(rows, 20)
    frame["y"] = (signal + random.standard_normal(rows) > 0).astype(int)
    return tools.secateur(Case(frame, frame[:1000], "classes"), folds, threads)


def scale(_):
    header(
        "Scaling, on 20 continuous columns", "rows", "seconds", "x the last", "2 threads s", "x faster", "peak / table"
    )
    last = None
    for rows in (100_000, 1_000_000, 10_000_000):
        (one, peak, *_), (two, *_) = isolated(_grown, rows, 1, 0), isolated(_grown, rows, 2, 0)
        row(f"{rows:,}", one, last and one / last, two, one / two, peak / (rows * 21 * 8 / 2**20))
        last = one
    one, two = (isolated(_grown, 1_000_000, threads, 10)[1] / (1e6 * 21 * 8 / 2**20) for threads in (1, 2))
    print(
        f"\nCross-validating 1,000,000 rows peaks at {one:.2f}x the table; a second fold at once adds {two - one:.2f}x."
    )


def command(_):
    from pyarrow import csv

    header("The command", "job", "seconds")
    program = [str(Path(sys.executable).with_name("secateur"))]
    fit = [*program, "fit", str(Path(__file__).parents[1] / "examples/loans.csv"), "--target", "default"]
    with tempfile.TemporaryDirectory() as folder:

        def run(arguments):
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            return lambda: subprocess.run(arguments, env=environment, check=True, capture_output=True)

        pd.read_csv(fit[2]).head(40).to_csv(f"{folder}/few.csv", index=False)
        row("first fit after install, of 40 rows", best_time(run([*fit[:2], f"{folder}/few.csv", *fit[3:]]), most=1)[0])
        row("first fit after install, of examples/loans.csv", best_time(run(fit), most=1)[0])
        row("the same again", best_time(run(fit), 4)[0])
        row("Rscript reading it and running rpart", best_time(run(["Rscript", "-e", RPART_JOB, fit[2]]), 2)[0])
        row("Python importing pandas and Numba", best_time(run([sys.executable, "-c", "import pandas, numba"]), 2)[0])
        row("--help", best_time(run([*program, "--help"]))[0])
        row("threshold", best_time(run([*program, "threshold", "--difference", "5", "--leaves", "4"]))[0])
        loans = pd.read_csv(fit[2]).sample(1_000_000, replace=True, random_state=0)
        for name, frame in (("loans", loans), ("continuous", continuous(1_000_000, 10)[0].round(6))):
            path = f"{folder}/{name}.csv"
            frame.to_csv(path, index=False)
            ours, theirs = (
                best_time(lambda read=read, path=path: read(path), 3)[0] for read in (sc.read_table, csv.read_csv)
            )
            row(f"read 1,000,000 rows of {name} ({ours / theirs:.1f}x pyarrow's {theirs:.2f} s)", ours)


def path(_):
    from sklearn.tree import DecisionTreeRegressor
    from sklearn.tree._tree import ccp_pruning_path

    header("The path of a 100,000-leaf scikit-learn tree", "scikit-learn s", "path s", "x", "import and path s")
    frame, signal, random = continuous(100_000, 5)
    model = DecisionTreeRegressor(random_state=0).fit(frame, signal + random.standard_normal(100_000))
    began = time.perf_counter()
    ccp_pruning_path(model.tree_)
    theirs, imported = time.perf_counter() - began, sc.from_sklearn(model)
    ours = best_time(lambda: sc.pruning_path(imported))[0]
    row(theirs, ours, theirs / ours, best_time(lambda: sc.pruning_path(sc.from_sklearn(model)))[0])


def _chain(nodes):
    """A tree in which every inner node has a leaf on its left, and every split has its own alpha."""
    levels = np.arange(nodes // 2, -1, -1.0)
    parent, risk = np.maximum((np.arange(nodes, dtype=np.int32) - 1) // 2 * 2, -1), np.zeros(nodes)
    risk[::2] = levels * (levels + 1) / 2
    return sc.Tree(Structure(parent), risk)


def long(_):
    header("Long paths", "job", "subtrees", "seconds")
    for nodes in (100_001, 1_000_001):
        chained = _chain(nodes)
        seconds, chain = best_time(lambda tree=chained: sc.pruning_path(tree).n_leaves)
        row(f"path of a chain of {nodes:,} nodes", f"{len(chain):,}", seconds)
    case = made_up(300_000, 20, "regression")
    options = {"growth": sc.Growth(2, 1), "select": None, "n_jobs": 1}
    seconds, fit = best_time(lambda: sc.fit(case.train[:200_000], sc.Regression("y", loss_cap=20), **options), 3)
    row("grow on 200,000 rows, with leaves of one", f"{len(fit.path):,}", seconds)
    seconds, peak, _ = tools.measure(lambda: sc.certify(fit.path, case.train[200_000:]))
    row(f"certify that path on 100,000 rows (peak {peak:.0f} MB)", f"{len(fit.path):,}", seconds)


def features(_):
    from features import timings

    header("Every other feature, in milliseconds", "feature", "small tree", "large tree", "x")
    for name, little, large in timings():
        row(name, little, large, large / little)


def interfaces(_):
    from interfaces import SIZES, WAYS, timings

    names = (f"{way}, {rows:,} rows" for rows in SIZES for way in WAYS)
    header("Each job through each interface, in milliseconds", "job", *names)
    for name, times in timings().items():
        row(name, *times)


def noise(_):
    header("Test error with a 500-level noise column, in percent, over 5 seeds", "table", "without", "with", "rise")
    rises = []
    for name in ("flights", "military", "Fertility", "Caravan", "credit"):
        case, errors = TABLES[name](), []
        both = pd.concat([case.train, case.test])[:8000]
        for seed in range(5):
            noisy = both.assign(noise=pd.Categorical(np.random.default_rng(seed).integers(0, 500, len(both))))
            noisy, half = noisy.sample(frac=1, random_state=seed), len(both) // 2
            trees = (sc.fit(noisy[:half], case.task, x, select="cv").tree for x in (case.features, None))
            errors.append([100 * np.mean(tree.predict(noisy[half:]) != noisy.y[half:]) for tree in trees])
        without, with_it = np.mean(errors, axis=0).tolist()
        rises.append(with_it - without)
        row(name, without, with_it, rises[-1])
    print(f"\nMean rise: {np.mean(rises):.2f} points.")


SECTIONS = {
    x.__name__: x
    for x in (tree, crossval, surrogates, predict, small, scale, command, path, long, features, interfaces, noise)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    given = parser.parse_args()
    os.environ["PYTHONWARNINGS"] = "ignore"
    for section in given.sections or SECTIONS:
        SECTIONS[section]((name, TABLES[name]()) for name in given.tables)
