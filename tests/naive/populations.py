"""Populations in which every subtree's true risk is known exactly, and how often certificates on them are wrong."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

import secateur as sc
from tests.naive.losses import loss_matrix, under_priors

GROUPS = {"groups": "group"}
FREQUENCY = {"weights": "count", "weight_kind": "frequency"}
IMPORTANCE = {"weights": "weight", "weight_kind": "importance", "weight_cap": 3.0}
TRAINING = {"weights": "weight", "weight_kind": "training"}


@dataclass(frozen=True, eq=False)
class Population:
    """A table whose rows, or whole groups, are drawn with replacement, each in proportion to its `chance`."""

    frame: pd.DataFrame
    task: object
    features: list
    design: dict = field(default_factory=dict)

    @cached_property
    def units(self):
        """Each unit's rows, and its probability."""
        rows = np.arange(len(self.frame))[:, None]
        if "groups" in self.design:
            rows = list(self.frame.groupby("group").indices.values())
        chances = self.frame["chance"].to_numpy()[[own[0] for own in rows]]
        return rows, chances / chances.sum()

    def draw(self, random, n):
        rows, chances = self.units
        drawn = random.choice(len(rows), n, p=chances)
        if "groups" in self.design:
            names = np.repeat(random.integers(2**62, size=n), [len(rows[unit]) for unit in drawn])
            return self._take(np.concatenate([rows[unit] for unit in drawn])).assign(group=names)
        if self.design.get("weight_kind") == "frequency":
            distinct, counts = np.unique(drawn, return_counts=True)
            return self._take(distinct).assign(count=counts)
        return self._take(drawn)

    def _take(self, rows):
        return self.frame.take(rows).reset_index(drop=True)

    def fit(self, frame, **options):
        return sc.fit(frame, self.task, self.features, n_jobs=1, **self.design, **options)

    @cached_property
    def masses(self):
        """What each row counts for in the risk that a certificate is about."""
        masses = self.frame["chance"].to_numpy()
        if "groups" in self.design:
            masses = masses / self.frame.groupby("group")["chance"].transform("size").to_numpy()
        if self.design.get("weight_kind") == "importance":
            masses = masses * self.frame["weight"].to_numpy()
        return under_priors(self.task, self.frame, masses)

    def risks(self, path):
        return np.average(loss_matrix(path, self.frame), axis=0, weights=self.masses)

    def risk(self, tree):
        """The true risk of one tree, as it predicts."""
        return self.risks([tree])[0]

    def error_rates(self, tree, positive):
        """The true false-negative and false-positive rates."""
        actual, predicted = (self.frame[self.task.target] == positive).to_numpy(), tree.predict(self.frame) == positive
        return [np.average((predicted != actual)[own], weights=self.masses[own]) for own in (actual, ~actual)]


def law(outcomes, chance):
    """A table of every cell of three predictors with every outcome; `chance` takes it and a signal in (0, 1)."""
    columns = {"a": range(12), "b": range(8), "colour": ["blue", "green", "red"], **outcomes}
    frame = pd.DataFrame(itertools.product(*columns.values()), columns=list(columns))
    score = 0.35 * (frame.a - 5.5) + 1.2 * (frame.b > 3) * (frame.colour == "red") - 0.8 * (frame.b % 3 == 0)
    chances = chance(frame, 1 / (1 + np.exp(-score)))
    # The weights depend on the outcome, so that a bound which ignored them would be wrong.
    weights = np.where(frame.y == frame.y.iloc[0], 1.0, 1.5) * (0.5 + frame.b / 5)
    return frame.assign(chance=chances, weight=weights, colour=frame.colour.astype("category"))


def clustered(frame):
    """Each row as a group of identical copies, which is the strongest dependence; their number varies."""
    sizes = 1 + frame.a % 3 + 4 * (frame.y == frame.y.iloc[0])
    return frame.loc[frame.index.repeat(sizes)].rename_axis("group").reset_index()


def _survival_chance(frame, signal):
    hazard = 0.05 + 0.4 * signal
    return (0.85 * (1 - hazard)) ** (frame.time - 1) * np.where(frame.y == 1, hazard, 0.15 * (1 - hazard))


TWO = law({"y": ["no", "yes"]}, lambda f, p: np.where(f.y == "yes", p, 1 - p))
THREE = law({"y": [0, 1, 2]}, lambda f, p: stats.binom.pmf(f.y, 2, p))
SCORES = law({"y": range(11)}, lambda f, p: stats.binom.pmf(f.y, 10, p))
COUNTS = law({"years": [0.5, 1.0], "y": range(9)}, lambda f, p: stats.poisson.pmf(f.y, 2 * p * f.years))
AMOUNTS = law(
    {"years": [0.5, 1.0], "y": [0.0, 1.0, 4.0, 30.0]},
    lambda f, p: stats.binom.pmf(f.y.rank(method="dense") - 1, 3, 0.7 * p * f.years),
)
SIZES = law({"y": 2.0 ** np.arange(7)}, lambda f, p: stats.binom.pmf(np.log2(f.y), 6, p))
TIMES = law({"time": range(1, 9), "y": [0, 1]}, _survival_chance)

COSTS, PRIORS = {("yes", "no"): 4, ("no", "yes"): 2}, {"no": 0.7, "yes": 0.3}
LAWS = {
    name: Population(frame, task, ["a", "b", "colour"], *design)
    for name, (frame, task, *design) in {
        "errors": (TWO, sc.Classification("y")),
        "errors, three classes": (THREE, sc.Classification("y")),
        "costs": (TWO, sc.Classification("y", costs=COSTS)),
        "priors": (TWO, sc.Classification("y", priors=PRIORS)),
        "costs, priors, frequencies": (TWO, sc.Classification("y", costs=COSTS, priors=PRIORS), FREQUENCY),
        "Brier (gini)": (THREE, sc.Classification("y", risk="gini")),
        "Brier (entropy), priors": (TWO, sc.Classification("y", priors=PRIORS, risk="entropy")),
        "errors, groups": (clustered(TWO), sc.Classification("y"), GROUPS),
        "errors, frequencies": (TWO, sc.Classification("y"), FREQUENCY),
        "errors, importance": (TWO, sc.Classification("y"), IMPORTANCE),
        "errors, training weights": (TWO, sc.Classification("y"), TRAINING),
        "squared error, bounds": (SCORES, sc.Regression("y", bounds=(0, 10))),
        "squared error, cap": (SCORES, sc.Regression("y", loss_cap=6)),
        "squared error, cap, groups": (clustered(SCORES), sc.Regression("y", loss_cap=6), GROUPS),
        "squared error, cap, importance": (SCORES, sc.Regression("y", loss_cap=6), IMPORTANCE),
        "Poisson, cap, frequencies": (COUNTS, sc.Poisson("y", "years", loss_cap=4), FREQUENCY),
        "Tweedie, cap": (AMOUNTS, sc.Tweedie("y", 1.5, "years", loss_cap=8)),
        "gamma, cap": (SIZES, sc.Tweedie("y", loss_cap=2)),
        "survival, cap": (TIMES, sc.Survival("time", "y", loss_cap=3)),
    }.items()
}


def simulate(population, requests, draws, n, seed=0, fits=1, training=1500):
    """For each named set of options to `certify`, the share of draws in which each kind of claim was false.

    "any" is what the confidence is about. The tree that `preselected` certifies was chosen on other rows.
    """
    random, records = np.random.default_rng(seed), []
    for _ in range(fits):
        fit = population.fit(population.draw(random, training), select="holdout")
        risks, rates = population.risks(fit.path), {}
        for _ in range(draws // fits):
            frame = population.draw(random, n)
            for name, options in requests.items():
                options = options(fit.path) if callable(options) else options
                found = sc.certify(fit if options.get("preselected") else fit.path, frame, **options)
                risk = risks[found.step] if found.cut is None else population.risk(found.tree)
                wrong = {
                    "risk": risk > found.risk_bound,
                    "regret": risk - risks.min() > found.regret_bound + 1e-12,
                    "gain": found.gain_bound is not None and risks[-1] - risks[found.step] < found.gain_bound - 1e-12,
                    "rates": False,
                }
                if found.positive is not None:
                    rule = (found.step, found.cut)
                    if rule not in rates:
                        rates[rule] = population.error_rates(found.tree, found.positive)
                    claims = zip(rates[rule], (found.false_negative_bound, found.false_positive_bound), strict=True)
                    wrong["rates"] = any(bound is not None and rate > bound for rate, bound in claims)
                informative = found.certified and found.risk_bound < found.loss_bound
                records.append({"request": name, **wrong, "any": any(wrong.values()), "certified": informative})
    return pd.DataFrame(records).groupby("request", sort=False).mean()
