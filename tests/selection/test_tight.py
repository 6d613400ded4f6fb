"""The default certificate against Gaffke's bound on a whole matrix of losses."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.errors import SecateurWarning
from secateur.inference import gaffke
from secateur.selection.blocks import Blocks
from secateur.selection.guarantees import training_shares
from tests.naive.losses import unit_terms
from tests.naive.populations import LAWS
from tests.selection.test_losses import drawn

PLAIN = [name for name in LAWS if "priors" not in name and "importance" not in name]


def test_the_loans_vector(tmp_path):
    fit = sc.fit(sc.read_table("examples/loans.csv"), sc.Classification("default"))
    found = fit.certificate
    assert found.tree.n_leaves == 6
    figures = (training_shares(fit.path)[found.step], found.risk_bound, found.regret_bound, found.gain_bound)
    assert figures == pytest.approx((0.21203, 0.12331, 0.00292, 0.13735), abs=1e-5)
    assert "beats the root (no splits) by at least 0.137." in str(found)
    assert "certified" not in str(fit).lower()
    sc.save(fit, tmp_path / "model.json")
    assert sc.load(tmp_path / "model.json").certificate.to_dict()["gain_bound"] == found.gain_bound


def naive_bounds(name, monkeypatch):
    population, _, path, frame = drawn(name)
    terms, reach, _ = unit_terms(path, frame, population.design)
    with monkeypatch.context() as patch:
        patch.setattr(gaffke, "MOST_VALUES", np.inf)
        etas = 0.05 * training_shares(path)
        risks = [gaffke.gaffke_upper(own, 1, reach, eta / 2) for own, eta in zip(terms.T, etas, strict=True)]
        step = sc.certify(path, frame).step
        pairs = [gaffke.gaffke_upper(terms[:, step] - own, 1, reach, etas[step] / 4) for own in terms.T]
    return path, frame, np.array(risks), max(0, *np.delete(pairs, step)), -pairs[-1]


@pytest.mark.slow
@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.slow
def test_the_bounds_are_never_under_gaffkes_and_close_to_them(name, monkeypatch):
    path, frame, risks, regret, gain = naive_bounds(name, monkeypatch)
    found = sc.certify(path, frame)
    margin = risks[found.step] - found.validation_risk
    assert not (found.risk_bounds < risks - 1e-5 * margin).any()
    assert found.risk_bound < risks[found.step] + 0.03 * margin
    assert regret * (1 - 1e-5) <= found.regret_bound < 1.3 * regret
    assert -1e-5 <= (gain - found.gain_bound) / (found.gain_over_root - gain) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("name", ["errors", "costs", "squared error, cap"])
def test_a_target_is_tested_with_the_tight_bound(name, monkeypatch):
    path, frame, risks, *_ = naive_bounds(name, monkeypatch)
    found = sc.certify(path, frame, max_risk=risks.min() * 1.005)
    assert found.certified
    assert found.step >= risks.argmin()


@pytest.mark.parametrize("name", ["priors", "Brier (entropy), priors", "squared error, cap, importance"])
def test_row_order_changes_no_bound(name):
    _, _, path, frame = drawn(name)
    one, other = (sc.certify(path, rows) for rows in (frame, frame[::-1]))
    for claim in ("risk_bound", "regret_bound", "gain_bound"):
        assert getattr(one, claim) == pytest.approx(getattr(other, claim), rel=1e-7)


def test_blocks_keep_the_mean_and_hold_every_class():
    blocks = Blocks(4, 3.0).deal([np.array([[0.0, 2.0], [6, 2]]), np.array([[3.0], [4]])])
    assert blocks.mean() == pytest.approx((2 * 2 + 3 * 4) / 12)
    assert blocks.min() == pytest.approx(1)


def test_a_very_rare_class_is_not_dealt_into_blocks():
    random = np.random.default_rng(0)
    old, new = ({"x": random.random(2000), "y": np.arange(2000) < 5} for _ in range(2))
    fit = sc.fit(old, sc.Classification("y", priors={False: 0.99, True: 0.01}), select=None)
    found = sc.certify(fit, new)
    assert "Gaffke" not in found.inequality
    assert found.risk_bound < 0.1


def rare_claims(seed, n=20_000):
    random = np.random.default_rng(seed)
    x = random.random(n)
    return pd.DataFrame({"x": x, "claims": random.poisson(np.where(x > 0.8, 0.02, 0.001))})


def test_a_derived_cap_reaches_the_losses_of_rare_claims():
    found = sc.fit(rare_claims(0), sc.Poisson("claims")).certificate
    assert found.loss_bound > 2 * (np.log(1 / 0.02) - 1)  # what one claim costs at the highest true rate


def test_certify_derives_a_cap_from_rows_that_it_sets_aside():
    fit = sc.fit(rare_claims(0), sc.Poisson("claims"), select="cv")
    with pytest.warns(SecateurWarning, match="derived from 1,000 of the new rows"):
        found = sc.certify(fit, rare_claims(1, 5000), loss_cap="auto")
    assert found.n == 4000
    assert found.validation_risk < found.risk_bound < found.loss_bound
