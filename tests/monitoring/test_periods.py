import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main
from secateur.monitoring.sequential import evidence_of_excess, running_bounds


def draw(seed, n, flipped=0.1):
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    return pd.DataFrame({"x": x, "y": ((x > 0) ^ (random.random(n) < flipped)).astype(int)})


def months(rates, labels=None):
    labels = range(1, len(rates) + 1) if labels is None else labels
    parts = [
        draw(10 + t, 500, rate).assign(month=label) for t, (rate, label) in enumerate(zip(rates, labels, strict=True))
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def fit():
    return sc.fit(draw(0, 6000), sc.Classification("y"))


def test_known_bounds_and_evidence():
    errors = np.array([55.0, 605])
    assert running_bounds(np.array([500, 5500]), errors, errors, 0.11, 0.05) == pytest.approx([0.15902, 0.12316], 1e-4)
    evidence = evidence_of_excess(np.full(3, 500), np.array([55, 80, 85]), 0.11)
    assert evidence == pytest.approx([0.0442, 2.817, 5488], 1e-3)
    assert np.isfinite(evidence_of_excess(np.array([1e9]), np.array([9e8]), 0.11)).all()


@pytest.mark.slow
def test_the_bound_and_the_alarm_are_seldom_wrong_at_any_look():
    units = np.full(24, 200.0)
    runs = np.random.default_rng(0).binomial(200, 0.2, (400, 24)).astype(float)
    assert np.mean([(running_bounds(units, x, x, 0.2, 0.05) < 0.2).any() for x in runs]) <= 0.05
    assert np.mean([evidence_of_excess(units, x, 0.2).max() >= 20 for x in runs]) <= 0.05


def test_periods_have_their_own_rows_figures_and_a_rise_is_a_finding(fit):
    rows = months([0.1, 0.1, 0.1, 0.25, 0.1])
    result = sc.evaluate(fit, rows, period="month")
    wrong = pd.Series(fit.tree.predict(rows) != rows.y)
    expected = pd.Series(fit.tree.predict_proba(rows)[:, 1])
    for name, by_row in (("loss", wrong), ("actual", rows.y), ("expected", expected)):
        assert result.periods[name].tolist() == pytest.approx(by_row.groupby(rows.month).mean().tolist())
    assert result.periods.alarm.tolist() == [False, False, False, True, True]
    assert result.record.limit == fit.certificate.risk_bound
    assert any("alarm was raised in period 4" in finding for finding in result.findings)
    assert not sc.evaluate(fit, rows, period="month", limit=0.3).periods.alarm.any()


def test_the_certified_limit_follows_the_cap_and_not_its_spelling():
    """A version-1 certificate names its cap to four digits."""
    folder = Path(__file__).parent.parent / "models" / "v1"
    old = sc.load(folder / "regression.json")
    rows = sc.read_table(folder / "rows.csv")
    rows = rows.assign(y=old.tree.predict(rows), month=np.arange(len(rows)) // 13)
    assert sc.evaluate(old, rows, period="month").record.limit == old.certificate.risk_bound
    assert sc.evaluate(old, rows, period="month", loss_cap=14.41).record.limit is None


def test_later_periods_change_nothing_that_came_before(fit):
    rows = months([0.1, 0.15, 0.2])
    earlier = sc.evaluate(fit, rows[:1000], period="month").periods
    pd.testing.assert_frame_equal(sc.evaluate(fit, rows[::-1], period="month").periods[:2], earlier)


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        ([9, 10, 11], [9, 10, 11]),
        (["9", "10", "11"], [9, 10, 11]),
        (["week 9", "week 10", "week 11"], None),
        (["Q4 2023", "Q1 2024", "Q2 2024"], ["2023-10", "2024-01", "2024-04"]),
        (["2023Q4", "2024Q1", "2024Q2"], ["2023-10", "2024-01", "2024-04"]),
        (["2023-12", "2024-01", "2024-02"], None),
        (["2023 wave 10", "2024 wave 2", "2024 wave 10"], None),
        (["Dec 2023", "Jan 2024", "Feb 2024"], ["2023-12", "2024-01", "2024-02"]),
        (["2023-12-05", "2024-01-31", "2024-02-01"], ["2023-12", "2024-01", "2024-02"]),
        (pd.to_datetime(["2023-12-05", "2024-01-31", "2024-02-01"]), ["2023-12", "2024-01", "2024-02"]),
        (pd.period_range("2023-12", periods=3, freq="M"), ["2023-12", "2024-01", "2024-02"]),
    ],
)
def test_periods_are_in_order_of_time(fit, labels, shown):
    rows = months([0.1] * 3, labels)[::-10]
    assert sc.evaluate(fit, rows, period="month").periods.index.tolist() == (shown or labels)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["spring", "autumn"], {}, "cannot be put in order"),
        ([1, np.nan], {}, "must give every row a period"),
        ([1, 2], {"limit": 11}, "must be under 1"),
        ([1, 2], {"limit": 0}, "above zero"),
        ([1, 2], {"every": "fortnight"}, "every"),
        ([1, 2], {"period": None, "limit": 0.2}, "Name the column"),
        ([1, 2], {"period": "mnth"}, "no column"),
    ],
)
def test_bad_periods_and_limits_are_refused(fit, labels, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.evaluate(fit, months([0.1, 0.1], labels), **{"period": "month", **options})


def test_an_unbounded_loss_has_a_bound_only_with_a_cap():
    def numbers(rows):
        return rows.assign(y=rows.y * 3 + np.sin(50 * rows.x))

    fit = sc.fit(numbers(draw(0, 500)), sc.Regression("y"))
    rows = numbers(months([0.1, 0.1]))
    plain = sc.evaluate(fit, rows, period="month")
    assert plain.periods.bound.isna().all() and "loss_cap" in str(plain)
    assert plain.periods.actual.tolist() == pytest.approx(rows.groupby("month").y.mean().tolist())
    capped = sc.evaluate(fit, rows, period="month", loss_cap=4).periods
    losses = np.minimum((fit.tree.predict(rows) - rows.y) ** 2, 4)
    assert capped.loss.tolist() == pytest.approx(losses.groupby(rows.month).mean().tolist())
    assert (capped.bound > capped.running_loss).all()


def test_groups_count_once_and_may_not_span_periods(fit):
    rows = months([0.1, 0.2]).assign(g=range(1000))
    once = sc.evaluate(fit, rows, period="month", limit=0.12).periods
    tripled = sc.evaluate(fit, pd.concat([rows] * 3), period="month", groups="g", limit=0.12).periods
    pd.testing.assert_frame_equal(tripled.drop(columns="rows"), once.drop(columns="rows"))
    panel = rows.assign(g=rows.g % 500)
    assert sc.evaluate(fit, panel, period="month", groups="g").periods.bound.isna().all()
    with pytest.raises(sc.InputError, match="500 groups of 'g'"):
        sc.evaluate(fit, panel, period="month", groups="g", limit=0.2)


def test_only_frequency_weights_give_a_bound(fit):
    rows = months([0.1, 0.2]).assign(w=2)
    counted = sc.evaluate(fit, rows, period="month", weights="w", weight_kind="frequency").periods
    doubled = sc.evaluate(fit, pd.concat([rows] * 2), period="month", groups=False).periods
    assert counted.bound.tolist() == pytest.approx(doubled.bound.tolist())
    undeclared = sc.evaluate(fit, rows, period="month", weights="w")
    assert undeclared.periods.bound.isna().all() and "'w'" in str(undeclared)


def test_training_rows_give_no_bound(fit):
    assert sc.evaluate(fit, draw(0, 6000).assign(month=1), period="month").periods.bound.isna().all()


@pytest.mark.slow
def test_the_command_exits_with_3_on_an_alarm_and_draws_it(fit, tmp_path, capsys):
    model, data = str(tmp_path / "model.json"), str(tmp_path / "new.csv")
    sc.save(fit, model)
    months([0.1, 0.1], ["2024-03-05", "2024-04-05"]).to_csv(data, index=False)
    command = ["evaluate", model, data, "--period", "month"]
    assert main([*command, "-o", str(tmp_path / "drift.svg"), "--plot", "drift"]) == 0
    assert "2024-04" in capsys.readouterr().out
    assert main([*command, "--every", "year", "--limit", "0.03", "--json", "-o", str(tmp_path / "page.html")]) == 3
    assert [row["alarm"] for row in json.loads(capsys.readouterr().out)["periods"]["table"]] == [True]
    assert "Bound on the risk so far" in (tmp_path / "page.html").read_text()
