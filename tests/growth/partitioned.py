"""A table with every awkward kind of column, and the comparison of two trees grown on it."""

import numpy as np
import pandas as pd

import secateur as sc

FEATURES = ["age", "score", "region", "grade", "member", "since", "dealer"]
CASES = {
    "two classes": (sc.Classification("lapsed"), {}),
    "costs and priors": (
        sc.Classification("lapsed", costs={("yes", "no"): 3}, priors={"yes": 0.3, "no": 0.7}),
        {"weights": "weight"},
    ),
    "four classes": (sc.Classification("band"), {"growth": sc.Growth(criterion="entropy", max_depth=6)}),
    "regression": (sc.Regression("cost"), {"weights": "weight"}),
    "monotone": (sc.Regression("far"), {"growth": sc.Growth(monotone={"age": 1, "score": -1})}),
    "poisson": (sc.Poisson("claims", exposure="years"), {"growth": sc.Growth(min_samples_leaf=15)}),
    "tweedie": (sc.Tweedie("paid", power=1.5, exposure="years"), {}),
}
EDGES = {"age": [25, 35, 50, 70], "score": [-2.01, 0, 1.5], "since": ["2020-07-02", "2021-01-15"]}
CREDIBLE_CASES = {
    "exposure": (CASES["poisson"][0], {"growth": sc.Growth(min_exposure=90, min_events=60), "weights": "weight"}),
    "amounts": (CASES["tweedie"][0], {"growth": sc.Growth(min_events=40, cuts=EDGES)}),
    "positives": (CASES["costs and priors"][0], {"growth": sc.Growth(min_events=30, cuts=EDGES)}),
    "one of four": (sc.Classification("band", positive=2), {"growth": sc.Growth(min_events=20)}),
    "share": (sc.Classification("band"), {"growth": sc.Growth(min_samples_leaf=0.08, cuts=EDGES)}),
}


def policies(n=1500, seed=0):
    """No column has more than 255 values. One level of `region` occurs only in the last rows."""
    random = np.random.default_rng(seed)
    age, score = random.integers(18, 90, n), random.integers(-40, 40, n) / 8
    region, dealer = random.integers(0, 7, n), random.integers(0, 45, n)
    signal = (age - 50) / 25 - score / 3 + (region % 3 == 0) + (dealer % 2)
    noisy, years = signal + random.normal(size=n), random.uniform(0.2, 2, n)
    claims = random.poisson(np.exp(signal / 2) * years)
    frame = pd.DataFrame(
        {
            "age": age,
            "score": np.where(random.random(n) < 0.1, np.nan, score),
            "region": pd.Series([f"r{code}" for code in region]).mask(random.random(n) < 0.05),
            "grade": pd.Categorical.from_codes(random.integers(-1, 3, n), ["low", "mid", "high"], ordered=True),
            "member": random.random(n) < 0.3,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 100, n) * 7, unit="D"),
            "dealer": [f"d{code}" for code in dealer],
            "lapsed": np.where(noisy > 1, "yes", "no"),
            "band": np.digitize(noisy, [-0.5, 1, 2]),
            "cost": noisy * 100,
            "far": 1e9 + noisy,
            "claims": claims,
            "paid": random.gamma(claims + 1e-9, 500) * (claims > 0),
            "years": years,
            "weight": random.uniform(0.5, 2, n),
            "count": random.integers(1, 4, n),
            "household": random.integers(0, n // 3, n) + seed * n,
        }
    )
    frame.loc[n - 25 :, "region"] = "only at the end"
    return frame.assign(fold=frame["household"] % 3)


def assert_same_path(found, expected):
    ours, theirs = found.maximal, expected.maximal
    assert ours.schema == theirs.schema
    np.testing.assert_array_equal(ours.parent, theirs.parent)
    for name in ("node", "column", "threshold", "flipped", "missing_side", "digits", "levels", "fallback"):
        np.testing.assert_array_equal(getattr(ours.rules, name), getattr(theirs.rules, name), err_msg=name)
    np.testing.assert_allclose(ours.rules.score, theirs.rules.score, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(ours.sums, theirs.sums, rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(found.first_step, expected.first_step)
    np.testing.assert_allclose(found.alphas, expected.alphas, rtol=1e-7)
