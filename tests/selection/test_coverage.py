"""A short form of benchmarks/coverage.py. With 60 draws, a true miss rate of 5% gives over 9 misses once in 1,300."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from secateur.selection.assess import Assessment
from tests.naive.populations import FREQUENCY, LAWS, simulate

pytestmark = pytest.mark.slow

DRAWS, MOST = 60, 9 / 60
FIXED = {"fixed": {"preselected": True}}


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.slow
def test_certificates_are_rarely_wrong(name):
    missed = simulate(LAWS[name], FIXED, DRAWS, n=1000, training=600).loc["fixed"]
    assert missed["any"] <= MOST
    assert missed["certified"] == 1


def test_every_choice_is_rarely_wrong():
    requests = {
        "least risk": {},
        "tolerance": {"tolerance": 0.08},
        "rates": {"max_false_negative": 0.4, "max_false_positive": 0.4},
        "hoeffding": {"method": "hoeffding"},
    }
    missed = simulate(LAWS["errors"], requests, DRAWS, n=1000)
    assert (missed["any"] <= MOST).all()
    assert (missed["certified"] > 0.5).all()


def spoil(monkeypatch, changes):
    honest = Assessment.certificate

    def spoiled(*arguments):
        certificate = honest(*arguments)
        return replace(certificate, **changes(certificate))

    monkeypatch.setattr(Assessment, "certificate", spoiled)


@pytest.mark.parametrize("name", ["errors", "costs", "errors, groups", "errors, importance", "squared error, cap"])
def test_a_halved_risk_bound_is_caught(name, monkeypatch):
    spoil(monkeypatch, lambda found: {"risk_bounds": found.risk_bounds / 2})
    assert simulate(LAWS[name], FIXED, 20, n=1000, training=600).loc["fixed", "risk"] > 0.5


@pytest.mark.parametrize("name", ["errors", "squared error, cap"])
def test_a_halved_regret_bound_is_caught(name, monkeypatch):
    spoil(monkeypatch, lambda found: {"regret_bound": found.regret_bound / 2})
    assert simulate(LAWS[name], {"root": {"tolerance": 10}}, 20, n=1000).loc["root", "regret"] > 0.5


@pytest.mark.slow
def test_a_halved_margin_over_the_validation_risk_is_caught(monkeypatch):
    spoil(monkeypatch, lambda found: {"risk_bounds": (found.risk_bounds + found.validation_risks) / 2})
    assert simulate(LAWS["errors"], FIXED, 300, n=1000).loc["fixed", "risk"] > 0.1


@pytest.mark.parametrize("counted", [False, True])
def test_under_one_seed_the_held_out_rows_of_a_discrete_table_vary_as_a_random_sample_does(counted):
    random, scores, design = np.random.default_rng(0), [], FREQUENCY if counted else {}
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1]})
    for _ in range(150):
        counts = random.multinomial(2000, [0.35, 0.15, 0.15, 0.35])
        frame = cells.assign(count=counts) if counted else cells.loc[cells.index.repeat(counts)]
        found = sc.fit(frame, sc.Classification("y"), growth=sc.Growth(2, 1), seed=7, n_jobs=1, **design).certificate
        # Given the table, the held-out errors are a sample of its errors, drawn without replacement.
        scores.append((found.validation_risk - counts[1:3].sum() / 2000) / np.sqrt(0.21 * 0.7 / found.n))
    assert stats.kstest(scores, "norm").pvalue > 0.001
