"""Leaves and test loss of guided trees, beside classical CART, the default fit and rpart.

Run from the root of a clone: python -m benchmarks.quality [tables | size | cases | time]
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import mean_tweedie_deviance

import secateur as sc
from benchmarks import tables, tools
from benchmarks.quality_tables import FRESH, TUNING, Source, as_numbers, load, split
from secateur.errors import SecateurWarning

NEAR = sc.CrossValidation(rule="near")
TASKS = {"classes": sc.Classification("y"), "regression": sc.Regression("y"), "poisson": sc.Poisson("y")}
CLASSICAL = TASKS | {"classes": sc.Classification("y", risk="error"), "poisson": sc.Poisson("y", shrink=1)}
SHARE_OF_LEAVES = 0.65
POWERS = {"regression": 0, "poisson": 1}


def loss_of(kind, actual, predicted, weights=None):
    """The error rate, the mean squared error or the mean deviance."""
    if kind == "classes":
        return np.average(actual != predicted, weights=weights)
    return mean_tweedie_deviance(actual, predicted, sample_weight=weights, power=POWERS[kind])


def ours(train, test, task, seed, **options):
    tree = sc.fit(train, task, seed=seed, n_jobs=1, **options).tree
    return tree.n_leaves, tree.predict(test)


def rpart(train, test, kind, seed):
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(f"{folder}/train.csv", index=False)
        test.to_csv(f"{folder}/test.csv", index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), folder, kind, str(seed)]
        leaves = subprocess.run(command, check=True, capture_output=True).stdout
        return int(leaves), np.loadtxt(f"{folder}/predicted.txt")


def one_split(frame, kind, seed):
    train, test = as_numbers(*split(frame, seed))
    guided = sc.Growth(guide=True)
    fits = {
        "CART": ours(train, test, CLASSICAL[kind], seed, select="cv"),
        "rpart": rpart(train, test, kind, seed),
        "default": ours(train, test, TASKS[kind], seed),
        "plain, near": ours(train, test, TASKS[kind], seed, select=NEAR),
        "guided, near": ours(train, test, TASKS[kind], seed, select=NEAR, growth=guided),
    }
    return [(how, leaves, loss_of(kind, test.y, predicted)) for how, (leaves, predicted) in fits.items()]


def at_one_size(frame, kind, seed):
    """A plain and a guided tree with a fixed share of the leaves of CART's. Test rows have no part in the size."""
    train, test = as_numbers(*split(frame, seed))
    fits = {"CART": ours(train, test, CLASSICAL[kind], seed, select="cv")}
    most = max(round(SHARE_OF_LEAVES * fits["CART"][0]), 1)
    for how, guide in (("plain", None), ("guided", True)):
        path = sc.fit(train, TASKS[kind], growth=sc.Growth(guide=guide), select=None, seed=seed, n_jobs=1).path
        tree = path[path.index(max_leaves=most)]
        fits[how] = tree.n_leaves, tree.predict(test)
    return [(how, leaves, loss_of(kind, test.y, predicted)) for how, (leaves, predicted) in fits.items()]


def means_of(records):
    """Each method's mean leaves and loss over the splits, with a column for each."""
    return pd.DataFrame(records, columns=["how", "leaves", "loss"]).groupby("how", sort=False).mean().T


def print_row(name, means):
    """The first method's leaves, and each other's leaves and change in loss."""
    first, *others = means
    changes = means.loc["loss"] / means.loc["loss", first] - 1
    cells = [f"{means.loc['leaves', how]:.1f}, {changes[how]:+.1%}" for how in others]
    print(f"| {name} | {means.loc['leaves', first]:.1f} | {' | '.join(cells)} |", flush=True)


def geometric(ratios):
    """The geometric mean, and the ends of its 95% interval across tables."""
    logs = np.log(ratios)
    return np.exp([logs.mean(), *stats.t.interval(0.95, len(logs) - 1, logs.mean(), stats.sem(logs))])


def print_summary(title, found):
    ratios = pd.concat({name: means.div(means["CART"], axis=0) for name, means in found.items()}).drop(columns="CART")
    print(f"\n| {title} | Leaves | Test loss | Worst loss |\n|---|---|---|---|")
    for how, own in ratios.items():
        losses = own.xs("loss", level=1)
        leaves = "{:.2f} ({:.2f} to {:.2f})".format(*geometric(own.xs("leaves", level=1)))
        loss = "{:+.1%} ({:+.1%} to {:+.1%})".format(*geometric(losses) - 1)
        print(f"| {how} | {leaves} | {loss} | {losses.max() - 1:+.1%} ({losses.idxmax()}) |")


def compare_tables(splits, fits=one_split):
    found = {}
    for name, source in (TUNING | FRESH).items():
        frame = load(name, source)
        means = means_of([fit for seed in range(splits) for fit in fits(frame, source.kind, seed)])
        if not found:
            print(f"| Table | {' | '.join(means)} |\n|---|{'--:|' * means.shape[1]}")
        found[name] = means
        print_row(name, found[name])
    for title, names in (("All tables", found), ("Tuning tables", TUNING), ("Fresh tables", FRESH)):
        print_summary(title, {name: found[name] for name in names})


@dataclass
class Case:
    """A table as it comes, with its categories and missing values, and some options."""

    frame: pd.DataFrame
    task: object
    growth: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)

    def loss(self, test, predicted):
        if isinstance(self.task, sc.Tweedie):
            return mean_tweedie_deviance(test.y, predicted, power=self.task.power)
        if costs := getattr(self.task, "costs", None):
            return np.mean([costs.get(pair, pair[0] != pair[1]) for pair in zip(test.y, predicted, strict=True)])
        kind = next(kind for kind, task in TASKS.items() if type(task) is type(self.task))
        return loss_of(kind, test.y, predicted, test.get(self.options.get("weights")))


def cases():
    classes, regression, poisson = TASKS.values()
    known = TUNING | FRESH
    names = ("concrete", "credit_data", "BEPS", "ames", "Sacramento", "Computers")
    concrete, credit, beps, ames, homes, computers = (load(name, known[name]) for name in names)
    random = np.random.default_rng(0)
    gaps = concrete.mask(random.random(concrete.shape) < 0.15).assign(y=concrete.y)
    noise = credit.assign(noise=pd.Categorical(random.integers(200, size=len(credit))))
    communes = load("VietNamI", known["VietNamI"]._replace(dropped="")).astype({"commune": "category"})
    insured = load("HI", known["HI"]._replace(dropped=""))
    expenses = load("MedExp", Source("Ecdat", "med", "regression"))
    mix = {"monotone": {"cement": 1, "age": 1, "water": -1}}
    young = {"column": "age", "below": 14, "left": {}, "right": {}}
    return {
        "Categories: ames": Case(ames, regression),
        "68 levels: Sacramento": Case(homes, regression),
        "194 levels: VietNamI": Case(communes, poisson),
        "200 levels of noise: credit_data": Case(noise, classes),
        "15% missing: concrete": Case(gaps, regression),
        "The same, with surrogates": Case(gaps, regression, {"missing": "surrogates"}),
        "Survey weights: HI": Case(insured, classes, options={"weights": "wght"}),
        "Costs: credit_data": Case(credit, sc.Classification("y", costs={(0, 1): 5})),
        "Costs, three classes: BEPS": Case(beps, sc.Classification("y", costs={(2, 0): 3, (2, 1): 3})),
        "Monotone: concrete": Case(concrete, regression, mix),
        "Monotone: Computers": Case(computers, regression, {"monotone": {"speed": 1, "ram": 1, "trend": -1}}),
        "Monotone: credit_data": Case(credit, classes, {"monotone": {"Seniority": 1, "Income": 1, "Amount": -1}}),
        "Tweedie 1.5: MedExp": Case(expenses, sc.Tweedie("y", power=1.5)),
        "Gamma: concrete": Case(concrete, sc.Tweedie("y", power=2)),
        "A given split: concrete": Case(concrete, regression, options={"start": young}),
    }


def compare_cases(splits):
    print("| Case | plain, least loss | plain, near | guided, near |\n|---|--:|--:|--:|")
    for name, case in cases().items():
        records = []
        for seed in range(splits):
            train, test = split(case.frame, seed)
            for how, (guide, select) in enumerate([(None, "cv"), (None, NEAR), (True, NEAR)]):
                growth = sc.Growth(guide=guide, **case.growth)
                leaves, predicted = ours(train, test, case.task, seed, growth=growth, select=select, **case.options)
                records.append((how, leaves, case.loss(test, predicted)))
        print_row(name, means_of(records))


def compare_times():
    """Ten folds on 100,000 rows of 20 normal columns. Every fit is on one thread."""
    for kind in ("classes", "regression"):
        case = tables.made_up(100_000, 20, kind)
        options = {"growth": sc.Growth(guide=True), "select": NEAR, "n_jobs": 1}
        sc.fit(case.train.head(50_000), case.task, **options | {"select": sc.CrossValidation(2)})  # loads the kernels
        began = time.perf_counter()
        sc.fit(case.train, case.task, **options)
        guided = time.perf_counter() - began
        print(f"{kind}: guided {guided:.1f} s, rpart {tools.rpart(case, folds=10)[0]:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="?", choices=["tables", "size", "cases", "time"], default="tables")
    parser.add_argument("--splits", type=int, default=5, help="of each table")
    given = parser.parse_args()
    warnings.simplefilter("ignore", SecateurWarning)  # test rows have unseen levels
    if given.what == "time":
        compare_times()
    elif given.what == "size":
        compare_tables(given.splits, at_one_size)
    else:
        {"tables": compare_tables, "cases": compare_cases}[given.what](given.splits)


if __name__ == "__main__":
    main()
