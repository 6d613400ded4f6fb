import json
import math
from dataclasses import replace

import numpy as np
import pytest

import secateur as sc
from secateur.formatting import round_up
from secateur.selection.losses import PathLosses
from tests.naive.losses import binomial_upper, grid_shares, largest_loss, tight_bounds, unit_terms
from tests.naive.populations import LAWS
from tests.selection.test_losses import drawn


def last_least(values):
    return np.flatnonzero(values <= np.nanmin(values) + 1e-12)[-1]


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.slow
def test_the_bernstein_certificate_equals_the_naive_one(name):
    population, training, path, frame = drawn(name)
    shares = grid_shares(path.n_leaves)
    risks, upper, regrets = tight_bounds(path, training, frame, population.design, shares)
    found = sc.certify(path, frame, method="bernstein", budget="grid")
    assert found.step == last_least(np.where(shares > 0, risks, np.nan))
    assert found.tree.n_leaves == path.n_leaves[found.step]
    assert found.n == 400
    shown = ~np.isnan(found.validation_risks)
    assert shown[found.step] and shown[-1] and found.candidates == np.count_nonzero(shares)
    np.testing.assert_allclose(found.validation_risks[shown], risks[shown], rtol=1e-9)
    np.testing.assert_allclose(found.risk_bounds, np.where(shown, upper, np.nan), rtol=1e-8)
    assert found.regret_bound == pytest.approx(regrets[found.step], rel=1e-8)
    whole = sc.certify(
        replace(path, maximal=replace(path.maximal, min_rows=1)), frame, method="bernstein", budget="grid"
    )
    np.testing.assert_allclose(whole.risk_bounds, upper, rtol=1e-8)
    assert whole.to_dict() == found.to_dict()


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.slow
def test_a_tree_fixed_beforehand_gets_the_whole_budget(name):
    population, training, path, frame = drawn(name)
    step = len(path) - 3
    _, upper, regrets = tight_bounds(path, training, frame, population.design, np.arange(len(path)) == step, 0.1)
    found = sc.certify(sc.Fit(path, path[step]), frame, confidence=0.9, method="bernstein")
    assert found.step == step
    assert (found.risk_bound, found.regret_bound) == pytest.approx((upper[step], regrets[step]), rel=1e-8)


@pytest.mark.parametrize("name", ["errors", "costs", "errors, groups", "squared error, cap, importance"])
@pytest.mark.parametrize("budget", ["grid", "uniform"])
@pytest.mark.slow
def test_targets_choose_the_smallest_tree_that_meets_them_or_else_the_closest(name, budget):
    population, training, path, frame = drawn(name)
    shares = grid_shares(path.n_leaves) if budget == "grid" else np.full(len(path), 1 / len(path))
    _, upper, regrets = tight_bounds(path, training, frame, population.design, shares)
    for option, limits in (("tolerance", regrets), ("max_risk", upper)):
        for limit in np.unique(limits[shares > 0]) * (1 + 1e-6):
            found = sc.certify(path, frame, method="bernstein", budget=budget, **{option: limit})
            assert (found.certified, found.step) == (True, np.flatnonzero(limits <= limit)[-1])
        missed = sc.certify(path, frame, method="bernstein", budget=budget, **{option: np.nanmin(limits) * 0.99})
        assert (missed.certified, missed.step) == (False, last_least(limits))
    risk, tolerance = np.nanmedian(upper) * 1.001, np.nanmax(regrets) * 0.9
    both = sc.certify(path, frame, method="bernstein", budget=budget, max_risk=risk, tolerance=tolerance)
    assert both.step == last_least(np.maximum(np.maximum(upper - risk, regrets - tolerance), 0))


def test_a_tolerance_on_a_long_path_takes_few_passes_over_the_rows(monkeypatch):
    random, passes, sums = np.random.default_rng(0), [], PathLosses.sums
    old, new = ({"x": (x := random.random(4000)), "y": x + random.random(4000)} for _ in range(2))
    path = sc.fit(old, sc.Regression("y", bounds=(0, 2)), growth=sc.Growth(2, 1), select=None).path
    monkeypatch.setattr(PathLosses, "sums", lambda self, against=None: passes.append(against) or sums(self, against))
    assert not sc.certify(path, new, method="bernstein", budget="uniform", tolerance=0.001).certified
    assert len(passes) < 40 < len(path) / 40


@pytest.mark.parametrize("name", ["errors", "costs, priors, frequencies"])
def test_error_rates_take_their_own_part_of_the_budget(name):
    population, training, path, frame = drawn(name)
    path = sc.pruning_path(path, replace(population.task, risk="error"))
    shares, counts, actual = grid_shares(path.n_leaves), frame.get("count", 1), frame.y == "yes"
    _, upper, regrets = tight_bounds(path, training, frame, population.design, shares, claims=4)
    rates = np.full((len(path), 2), np.nan)
    for step in np.flatnonzero(shares):
        wrong = path[step].predict(frame) != frame.y
        rates[step] = [
            binomial_upper((counts * (own & wrong)).sum(), (counts * own).sum(), 0.05 * shares[step] / 4)
            for own in (actual, ~actual)
        ]
    found = sc.certify(path, frame, method="bernstein", budget="grid", max_false_negative=0.55, max_false_positive=0.55)
    assert (found.certified, found.positive) == (True, "yes")
    assert found.step == np.flatnonzero((rates <= 0.55).all(axis=1))[-1]
    assert [found.false_negative_bound, found.false_positive_bound] == pytest.approx(rates[found.step])
    assert (found.risk_bound, found.regret_bound) == pytest.approx((upper[found.step], regrets[found.step]))
    mirrored = sc.certify(
        path, frame, method="bernstein", budget="grid", max_false_negative=0.55, max_false_positive=0.55, positive="no"
    )
    assert mirrored.false_negative_bound == found.false_positive_bound


@pytest.mark.parametrize("name", [name for name in LAWS if "importance" not in name])
@pytest.mark.parametrize("kind", ["uniform", "complexity", "given"])
def test_hoeffding_is_the_oracle_rule(name, kind):
    population, _, path, frame = drawn(name)
    terms, reach, _ = unit_terms(path, frame, population.design)
    weights = 1 / path.n_leaves ** (2.0 if kind == "complexity" else 0.0)
    allowances, options = np.log(2 * weights.sum() / (0.05 * weights)) / 2, {"budget": kind}
    if kind == "given":
        allowances = np.linspace(6, 3, len(path))
        options = {"allowances": allowances}
    epsilons, risks = reach * np.sqrt(allowances / len(terms)), terms.mean(axis=0)
    step, ceiling = last_least(risks + epsilons), largest_loss(path.maximal)
    found = sc.certify(path, frame, method="hoeffding", **options)
    assert found.step == step
    assert found.confidence == pytest.approx(1 - 2 * np.exp(-2 * allowances).sum())
    assert found.risk_bound == pytest.approx(min(risks[step] + epsilons[step], ceiling))
    assert found.regret_bound == pytest.approx(min(risks[step] + epsilons[step] - min(risks - epsilons), ceiling))


def test_frequency_weights_equal_repeated_rows():
    _, _, path, frame = drawn("errors, frequencies")
    counted = sc.certify(path, frame)
    repeated = sc.certify(path, frame.loc[frame.index.repeat(frame["count"])].assign(count=1))
    assert counted.to_dict() == repeated.to_dict()
    assert (counted.units, counted.n) == ("observations", 400)


def test_copies_within_groups_buy_no_confidence():
    _, _, path, frame = drawn("errors, groups")
    once, thrice = sc.certify(path, frame), sc.certify(path, frame.loc[frame.index.repeat(3)])
    assert (thrice.n, thrice.risk_bound, thrice.regret_bound) == pytest.approx(
        (400, once.risk_bound, once.regret_bound)
    )


def test_preselected_is_chosen_and_a_cap_derived_without_the_validation_rows():
    population, training, _, frame = drawn("squared error, cap")
    population = replace(population, task=sc.Regression("y", loss_cap="auto"))
    first, second = (
        population.fit(training, select=sc.Holdout(rows, preselected=True)).certificate
        for rows in (frame, frame.assign(y=50 - frame.y))
    )
    assert (first.step, first.loss_bound) == (second.step, second.loss_bound)
    assert first.step == population.fit(training, select="cv").selection.step
    assert np.isfinite(first.risk_bounds).sum() == 1
    assert first.capped_share < 0.05
    assert second.capped_share == 1
    assert "capped at" in first.loss
    assert "capped loss only" in str(first)
    assert "says nothing" in str(second)


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.slow
def test_a_certificate_survives_the_model_file(name, tmp_path):
    population, training, _, frame = drawn(name)
    fit = population.fit(training, select="holdout")
    sc.save(fit, tmp_path / "model.json")
    loaded = sc.load(tmp_path / "model.json")
    assert json.dumps(loaded.certificate.to_dict(), allow_nan=False) == json.dumps(fit.certificate.to_dict())
    assert sc.certify(loaded, frame).to_dict() == sc.certify(fit, frame).to_dict()


@pytest.mark.parametrize("name", LAWS)
def test_one_validation_unit_promises_nothing(name):
    population, _, path, frame = drawn(name)
    rows = frame.groupby("y").head(1) if "priors" in name else frame.head(1)
    rows = rows.assign(count=1)
    found, reach = sc.certify(path, rows), unit_terms(path, rows, population.design)[1]
    assert 0.9 * min(reach, found.loss_bound) < found.risk_bound <= found.loss_bound == largest_loss(path.maximal)


def stated(**changes):
    _, _, path, _ = drawn("errors")
    facts = {
        "tree": path.at(max_leaves=2),
        "step": 1,
        "regret_bound": 0.01231,
        "confidence": 0.95,
        "n": 1500,
        "validation_risks": np.array([0.21, 0.2, 0.3]),
        "risk_bounds": np.array([0.24, 0.2301, 0.33]),
        "method": "tight",
        "inequality": "",
        "treatment": "rows",
        "loss": "error rate",
        "loss_bound": 1.0,
    }
    return sc.Certificate(**(facts | changes))


def test_the_sentences():
    assert stated().sentences() == [
        "With 95% confidence, this 2-leaf tree's true error rate is at most 0.231 (it was 0.2 on 1,500 held-out "
        "rows), and is within 0.0124 of the best of the 3 subtrees on the path."
    ]
    assert stated(targets={"tolerance": 0.01}).sentences()[0] == (
        "Not certified: no subtree tested could be shown to have a distance from the best subtree of at most 0.01; "
        "the best bound reached is 0.0124."
    )
    assert stated(targets={"max_risk": 0.25}).sentences()[0] == "Certified to have a true risk of at most 0.25."
    assert "error rate, averaged over groups, is at most 0.231 (it was 0.2 on 1,500 held-out groups)" in str(
        stated(treatment="groups")
    )
    assert "under the declared priors" in stated(priors=True).sentences()[0]
    assert stated(confidence=1.0).sentences()[0].startswith("With 99.9999% confidence")
    assert "no better than the root" in str(stated(validation_risks=np.array([0.1, 0.3, 0.1 + 0.2])))


def test_rows_needed_scale_with_the_square_of_the_width():
    assert stated().rows_needed is None
    assert stated(regret_bound=0.15).rows_needed == 3400
    assert "about 3,400 held-out rows" in str(stated(regret_bound=0.15))
    assert stated(regret_bound=0.25, validation_risks=np.array([0.1, 0.2, 0.3])).rows_needed == 3400


def test_rounding_never_flatters_a_bound():
    assert [round_up(bound) for bound in (0.2, 0.20001, 0, 12345.0)] == ["0.2", "0.201", "0", "12,400"]
    for bound in np.random.default_rng(0).lognormal(0, 8, 200):
        assert bound <= float(round_up(bound).replace(",", "")) <= bound * 1.01


def test_a_bare_root_is_certified_without_a_comparison():
    _, _, path, frame = drawn("errors")
    found = sc.certify(path[-1], frame)
    errors = (path[-1].predict(frame) != frame.y).sum()
    assert math.isclose(found.risk_bound, binomial_upper(errors, 400, 0.025))
    assert found.regret_bound == 0
    assert "subtree" not in found.sentences()[0]
