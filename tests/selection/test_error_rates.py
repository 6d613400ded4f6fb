"""False-positive rates when the sample's mix of classes is not the population's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc

pytestmark = pytest.mark.slow


def stratified(random, sizes, alarms):
    """So many rows of each class, each of which sets off the alarm with its class's chance."""
    labels = np.repeat(list(sizes), list(sizes.values()))
    return pd.DataFrame({"alarm": (random.random(len(labels)) < pd.Series(labels).map(alarms)) * 1.0, "y": labels})


@pytest.mark.parametrize(
    ("priors", "sizes", "alarms"),
    [
        ({"a": 0.05, "b": 0.45, "ill": 0.5}, {"a": 900, "b": 100, "ill": 300}, {"a": 0.02, "b": 0.3, "ill": 0.9}),
        ({"a": 0.5, "b": 0.1, "ill": 0.4}, {"a": 60, "b": 600, "ill": 200}, {"a": 0.2, "b": 0.01, "ill": 0.95}),
        (
            {"a": 0.1, "b": 0.1, "c": 0.3, "ill": 0.5},
            {"a": 400, "b": 400, "c": 80, "ill": 200},
            {"a": 0.01, "b": 0.05, "c": 0.35, "ill": 0.9},
        ),
    ],
)
def test_the_bound_covers_the_rate_under_the_priors(priors, sizes, alarms):
    random, negatives = np.random.default_rng(0), [label for label in priors if label != "ill"]
    mix = [priors[label] for label in negatives]
    training = stratified(random, dict.fromkeys(sizes, 500), alarms)
    tree = sc.fit(training, sc.Classification("y", priors=priors), select=None).tree
    assert (tree.predict({"alarm": [0.0, 1.0]}) == "ill").tolist() == [False, True]
    truth, misses = np.average([alarms[label] for label in negatives], weights=mix), 0
    for _ in range(200):
        rows = stratified(random, sizes, alarms)
        bound = sc.certify(tree, rows, max_false_positive=0.5, positive="ill").false_positive_bound
        misses += bound < truth
    assert misses <= 10
    wrong, n = (rows.groupby("y").alarm.agg(how)[negatives] for how in ("sum", "size"))
    by_class = stats.beta.isf(0.05 / 3 / len(negatives), wrong + 1, n - wrong)
    assert bound == pytest.approx(np.average(by_class, weights=mix))
