import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.dask.conftest import spread, spreading

pytestmark = pytest.mark.slow


def draw(seed, n, shift=0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": random.integers(30, size=n) + shift, "band": random.choice(list("abc"), n)})
    rows["g"] = 10_000 * seed + random.integers(n // 2, size=n)
    return rows.assign(y=(rows.x + 9 * (rows.band == "b") + random.normal(0, 5, n) > 18).astype(int))


def test_the_training_summaries_are_those_of_a_fit_in_memory(client):
    rows, task = draw(0, 2000), sc.Classification("y")
    one = sc.fit(rows, task, groups="g", select=None).tree.baseline
    other = spreading.fit(client, spread(rows), task, groups="g", select=None).tree.baseline
    assert np.array_equal(one.bins.edges, other.bins.edges) and np.array_equal(one.shares, other.shares)
    assert (one.units, one.efficiency) == (other.units, other.efficiency)


def test_the_usual_rows_with_no_target_are_left_out_of_drift_as_in_memory(client):
    old, new = (rows.assign(y=rows.y.where(rows.x < 20)) for rows in (draw(0, 2000), draw(1, 2000).sort_values("x")))
    fit = spreading.fit(client, spread(old), sc.Classification("y"), groups="g")
    assert fit.tree.baseline.left_out == old.y.isna().mean()
    found = spreading.evaluate(client, fit, spread(new)).stability
    pd.testing.assert_frame_equal(found, sc.evaluate(fit, new.dropna()).stability)
    assert not found.drifted.any()


def test_drift_and_periods_are_those_in_memory(client):
    fit = sc.fit(draw(0, 2000), sc.Classification("y"), groups="g")
    new = draw(1, 2000, shift=8).assign(month=lambda rows: rows.g % 11)
    one = sc.evaluate(fit, new, period="month", limit=0.02)
    other = spreading.evaluate(client, fit, spread(new), period="month", limit=0.02)
    assert one.periods.alarm.any() and one.stability.drifted["x"]
    pd.testing.assert_frame_equal(one.periods, other.periods)
    pd.testing.assert_frame_equal(one.stability, other.stability)
    pd.testing.assert_frame_equal(
        one.stability, spreading.evaluate(client, fit, spread(new.drop(columns="y"))).stability
    )
