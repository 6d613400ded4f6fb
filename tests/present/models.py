"""Fits of every task, and trees made by hand, for the pictures and pages to show."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd

import secateur as sc
from secateur.tree.structure import Structure

TASKS = {
    "two": sc.Classification("lapsed"),
    "many": sc.Classification("product"),
    "regression": sc.Regression("price"),
    "poisson": sc.Poisson("claims", exposure="years"),
    "tweedie": sc.Tweedie("paid", power=1.5, exposure="years"),
    "survival": sc.Survival("months", "died"),
}
FEATURES = ["age", "income", "region", "joined", "smoker"]
HOSTILE = ["</script><img src=x onerror=alert(1)>", "$\\frac{a$ & \"b\" 'c'", "=1+1 {{ 7 * 7 }} <!--", "_Москва $x^2$"]


@cache
def table(rows=3000):
    random = np.random.default_rng(0)
    age, income = random.integers(18, 90, rows), random.lognormal(10.5, 0.5, rows).round(-2)
    region, smoker = random.integers(0, 6, rows), random.random(rows) < 0.3
    days, years = random.integers(0, 1500, rows), random.uniform(0.2, 1, rows)
    score = (age - 54) / 30 - np.log(income / 36000) + 0.5 * (region % 3 - 1) + 0.7 * smoker + (days - 750) / 1500
    claims, life = random.poisson(0.4 * years * np.exp(0.7 * score)), random.exponential(40 * np.exp(-0.7 * score))
    followed = random.uniform(10, 80, rows)
    products = np.array(["basic", "bronze", "silver", "gold", "platinum"])
    return pd.DataFrame(
        {
            "age": age,
            "income": np.where(random.random(rows) < 0.1, np.nan, income),
            "region": np.array(["North", "South", "East", "West", "Midlands", "Islands"])[region],
            "joined": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).date,
            "smoker": smoker,
            "years": years,
            "lapsed": np.where(2 * score + random.logistic(size=rows) > 1, "yes", "no"),
            "product": products[np.digitize(score + random.normal(0, 0.5, rows), [-0.9, -0.1, 0.6, 1.4])],
            "price": 25000 + 6000 * score + random.normal(0, 3000, rows),
            "claims": claims,
            "paid": random.gamma(2 * claims + 1e-9, 600) * (claims > 0),
            "months": np.minimum(life, followed),
            "died": life <= followed,
        }
    )


@cache
def fitted(task, select="auto"):
    return sc.fit(table(), TASKS[task], FEATURES, select=select, n_jobs=1)


@cache
def sized(task, leaves):
    """The fit with a tree of exactly so many leaves, made of the splits that last longest in pruning."""
    fit = fitted(task)
    maximal = fit.path.maximal
    order = np.lexsort((maximal.depths, maximal.is_leaf, -fit.path.first_step))
    return replace(fit, tree=maximal.pruned(np.isin(np.arange(maximal.n_nodes), order[: leaves - 1])), assessment=None)


@cache
def hostile(survival=False):
    """Every name, level and class is one that markup, TeX or a template would act on."""
    random = np.random.default_rng(1)
    level, number = random.integers(0, 4, 600), random.random(600)
    frame = {HOSTILE[0]: np.array(HOSTILE)[level], HOSTILE[1]: number}
    if survival:
        frame |= {HOSTILE[3]: random.exponential(1 + 5 * (level % 2) + 5 * (number > 0.5)), "event": np.ones(600, int)}
        return sc.fit(frame, sc.Survival(HOSTILE[3], "event"), n_jobs=1)
    frame[HOSTILE[2]] = np.array(HOSTILE)[level % 2 + 2 * (number > 0.5)]
    return sc.fit(frame, sc.Classification(HOSTILE[2]), select="holdout", n_jobs=1)


def typed():
    """Three ways at the root, and fractions for risks."""
    risks = np.array([Fraction(x) for x in ("20", "9", "1", "1", "0", "2", "7/3", "4", "1", "5/2")], object)
    parent = np.array([-1, 0, 1, 1, 1, 1, 0, 0, 7, 7], np.int32)
    return sc.Tree(Structure(parent, names=(*"tABCDEFGH", HOSTILE[1])), risks)


@cache
def long_path():
    """A fit whose path has over 50,000 subtrees."""
    random = np.random.default_rng(2)
    frame = {name: random.random(90_000) for name in ("first_column", "second_column", "third_column")}
    frame["y"] = 3 * frame["first_column"] + frame["second_column"] + random.normal(0, 0.05, 90_000)
    select = sc.Holdout(share=0.1)
    return sc.fit(frame, sc.Regression("y", loss_cap=1.0), growth=sc.Growth(2, 1, None), select=select, n_jobs=1)
