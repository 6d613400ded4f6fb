import numpy as np
import pandas as pd
import pytest

import secateur as sc

FEATURES = ["age", "region", "band", "start"]
TASKS = {
    "regression": sc.Regression("amount"),
    "poisson": sc.Poisson("claims", exposure="years", shrink=0),
    "shrunk": sc.Poisson("claims", exposure="years"),
    "tweedie": sc.Tweedie("paid", power=1.5, exposure="years"),
    "gamma": sc.Tweedie("amount"),
    "survival": sc.Survival("years", "bad"),
    "binary": sc.Classification("bad", risk="entropy"),
    "priors": sc.Classification("bad", priors={0: 0.9, 1: 0.1}, risk="entropy"),
    "three": sc.Classification("kind", positive="b", risk="entropy"),
}


def policies(n=1500, seed=0):
    random = np.random.default_rng(seed)
    age = random.uniform(18, 80, n).round(1)
    region = random.choice(["=City", "Coast, north", 'The "Hills"', "Vale"], n)
    band = random.integers(0, 4, n)
    day = random.integers(0, 900, n)
    lacks_age = random.random(n) < 0.1
    risk = np.exp((age < 30) + 0.8 * (region == "=City") + 0.3 * band + 0.7 * (day > 400) + lacks_age - 1.5)
    years = random.uniform(0.2, 1, n)
    claims = random.poisson(risk * years)
    bad = (random.random(n) < risk / (1 + risk)).astype(int)
    return pd.DataFrame(
        {
            "age": np.where(lacks_age, np.nan, age),
            "region": np.where(random.random(n) < 0.05, None, region),
            "band": pd.Categorical.from_codes(band, list("wxyz"), ordered=True),
            "start": (pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")).date,
            "years": years,
            "claims": claims,
            "paid": claims * random.gamma(2, 50, n),
            "amount": random.gamma(3, risk),
            "bad": bad,
            "kind": np.where(bad, "b", random.choice(["a", "c"], n)),
        }
    )


def fitted(data, task, leaves=8, **growth):
    fit = sc.fit(data, task, features=FEATURES, growth=sc.Growth(min_samples_leaf=20, **growth), select=None)
    return fit.prune(leaves=leaves)


def scores(tree, data):
    return tree.predict_proba(data)[:, 1] if tree.classes else tree.predict(data)


@pytest.fixture(scope="package")
def data():
    return policies()
