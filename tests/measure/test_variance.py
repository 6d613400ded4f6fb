import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from secateur import store
from secateur.errors import ModelFileError
from secateur.notes import Note
from secateur.tasks.leaves import UNITS, VARIANCE

TASKS = {
    "share": sc.Classification("y"),
    "rare": sc.Classification("y"),
    "classes": sc.Classification("y"),
    "mean": sc.Regression("y"),
    "rate": sc.Poisson("y", "e"),
    "gamma": sc.Tweedie("y"),
    "tweedie": sc.Tweedie("y", 1.5, "e"),
}


def noise(seed, kind, n=300):
    random = np.random.default_rng(seed)
    y = random.integers(0, {"share": 2, "classes": 4}.get(kind, 6), n)
    columns = {"x": random.random(n), "z": random.random(n), "g": random.integers(0, 25, n) + 100 * seed}
    return pd.DataFrame({**columns, "y": y, "e": random.uniform(0.2, 1, n), "w": random.lognormal(size=n)})


def fit_noise(kind, **design):
    select = sc.Holdout(noise(2, kind), method="none")
    return sc.fit(noise(1, kind), TASKS[kind], ["x", "z"], growth=sc.Growth(2, 1), select=select, **design)


@pytest.mark.parametrize("kind", ["share", "classes", "mean", "rate"])
@pytest.mark.parametrize("groups", ["g", None])
def test_every_node_matches_a_direct_sum_over_groups(kind, groups):
    tree = fit_noise(kind, weights="w", groups=groups).path.maximal
    for frame, scatter in ((noise(1, kind), tree.training.variance), (noise(2, kind), tree.heldout.variance)):
        below = np.eye(tree.n_nodes, dtype=bool)[tree.apply(frame)]
        for node in range(tree.n_nodes - 1, 0, -1):
            below[:, tree.parent[node]] |= below[:, node]
        member = pd.get_dummies(frame["g"] if groups else frame.index).to_numpy(float).T
        mass = member @ (below * (frame["w"] * (frame["e"] if kind == "rate" else 1)).to_numpy()[:, None])
        seen = mass.any(axis=0)
        assert not scatter[~seen].any()
        shares = mass[:, seen] / mass.sum(axis=0)[seen]
        assert scatter[seen, UNITS] == pytest.approx(1 / (shares**2).sum(axis=0))
        for place, y in enumerate([frame["y"] == k for k in range(4)] if kind == "classes" else [frame["y"]]):
            totals = (member @ (below * (frame["w"] * y).to_numpy()[:, None]))[:, seen] / mass.sum(axis=0)[seen]
            expected = ((totals - shares * totals.sum(axis=0)) ** 2).sum(axis=0)
            assert scatter[seen, VARIANCE + place] == pytest.approx(expected, abs=1e-11)


def test_equal_groups_give_the_t_interval_of_their_means():
    random = np.random.default_rng(0)
    y = random.normal(size=(8, 1)) + random.normal(0, 0.3, (8, 5))
    frame = {"x": [0] * 40, "z": range(40), "g": np.repeat(np.arange(8), 5), "y": y.ravel()}
    leaf = (
        sc.fit(frame, sc.Regression("y"), ["z"], groups="g", select=None).path[-1].leaves(intervals="classical").iloc[0]
    )
    assert [leaf["lower"], leaf["upper"]] == pytest.approx(stats.ttest_1samp(y.mean(axis=1), 0).confidence_interval())
    assert leaf["interval"] == "descriptive 95% t, cluster-robust"


def coverage(kind, units, design, leaves=2000):
    """The share of held-out intervals that hold the truth, with `units` groups (or weighted rows) in each leaf."""
    random = np.random.default_rng(5)
    truth = random.uniform(0.2, 0.6, leaves) / (8 if kind == "rare" else 1)

    def draw(first):
        sizes = random.integers(1, 10, leaves * units) if design == "groups" else np.ones(leaves * units, int)
        g, level = np.repeat(np.arange(leaves * units), sizes), np.repeat(truth, units)
        mean, e = (level * random.gamma(2, 0.5, len(level)))[g], random.uniform(0.2, 1, len(g))
        y = {
            "mean": random.normal(random.normal(level)[g]),
            "rate": random.poisson(4 * mean * e),
            "gamma": random.gamma(2, mean / 2),
            "tweedie": random.gamma(random.poisson(2 * e * mean**0.5), mean**0.5 / 2),
        }.get(kind, random.random(len(g)) < random.beta(2 * level, 2 - 2 * level)[g])
        return pd.DataFrame({"x": g // units, "g": g + first, "y": y, "e": e, "w": random.lognormal(size=len(g))})

    options = {"growth": sc.Growth(2, 1, None), "select": sc.Holdout(draw(10**7), method="none"), design: design[0]}
    # Training rows that differ in every cell make each cell a leaf of its own.
    cells = np.repeat(np.arange(leaves), 2)
    y = cells % 2 == 0 if kind in ("share", "rare") else cells + 1
    training = pd.DataFrame({"x": cells, "g": cells, "y": y, "e": 1.0, "w": 1.0})
    table = sc.fit(training, TASKS[kind], ["x"], **options).path.maximal.leaves(intervals="classical")
    truth, given = truth * (4 if kind == "rate" else 1), table["upper"].notna()
    assert given.mean() > 0.8
    return ((table["lower"] <= truth) & (truth <= table["upper"]))[given].mean()


@pytest.mark.parametrize("kind", ["share", "rare", "mean", "rate", "gamma", "tweedie"])
@pytest.mark.parametrize(("units", "design"), [(5, "groups"), (40, "groups"), (60, "weights")])
@pytest.mark.slow
def test_coverage(kind, units, design):
    assert 0.92 <= coverage(kind, units, design) <= (0.995 if units == 40 else 1)


def test_one_group_gives_no_interval():
    frame = {"x": [0, 0, 1, 1, 1, 1], "g": [1, 1, 2, 2, 3, 3], "y": [0, 0, 1, 1, 1, 0]}
    tree = sc.fit(frame, TASKS["share"], groups="g", growth=sc.Growth(2, 1), select=None).path.maximal
    assert tree.leaves(intervals="classical")["interval"].tolist() == [
        "none: too few groups",
        "descriptive 95% binomial, cluster-robust",
    ]
    assert tree.leaves(intervals="classical")[["lower", "upper"]].isna().to_numpy().tolist() == [
        [True, True],
        [False, False],
    ]


def test_the_unit_of_the_weights_does_not_matter():
    frame = noise(1, "rate")
    fits = [sc.fit(frame.assign(w=frame["w"] * k), TASKS["rate"], ["x"], weights="w", select=None) for k in (1, 1e6)]
    one, other = (fit.path[-1].leaves(intervals="classical")[["lower", "upper"]].to_numpy() for fit in fits)
    assert one == pytest.approx(other)


def test_independent_rows_keep_nothing_more():
    tree = fit_noise("share").path.maximal
    assert tree.training.variance is None and tree.heldout.variance is None


def test_it_survives_pruning_and_the_model_file(tmp_path):
    fit = fit_noise("classes", groups="g")
    sc.save(fit, tmp_path / "m.json")
    table = sc.load(tmp_path / "m.json").path.at(max_leaves=6).leaves(intervals="classical")
    assert table["upper"].notna().any() and table.equals(fit.path.at(max_leaves=6).leaves(intervals="classical"))


def test_a_path_scored_under_other_costs_keeps_its_intervals(tmp_path):
    fit = fit_noise("share", groups="g")
    sc.save(sc.pruning_path(fit, sc.Classification("y", costs={(1, 0): 3})), tmp_path / "m.json")
    assert sc.load(tmp_path / "m.json").path[-1].leaves(intervals="classical")["interval"].tolist() == [
        "descriptive 95% binomial, cluster-robust"
    ]


def tampered(tmp_path, change):
    sc.save(fit_noise("share", groups="g"), tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text())
    change(document["fit"])
    document["checksum"] = store._checksum(store._canonical(document["fit"]))
    (tmp_path / "m.json").write_text(json.dumps(document))
    return sc.load(tmp_path / "m.json")


@pytest.mark.parametrize("name", ["training", "heldout"])
@pytest.mark.parametrize("root", [[], [[5, 1, -1]], [[5, 1, None]], [[1e9, 1, 0]], [[5, 0, 0]]])
def test_impossible_variances_are_refused(tmp_path, name, root):
    with pytest.raises(ModelFileError, match=r"variance|groups"):
        tampered(
            tmp_path, lambda fit: fit["maximal"][name].update(variance=root + fit["maximal"][name]["variance"][1:])
        )


def test_control_characters_in_a_model_file_are_spelt_out(tmp_path):
    def change(fit):
        note = Note("text", text="\x1b[2J", methods="").to_json()
        fit["notes"] = [note]
        fit["tree"]["remark"] = fit["maximal"]["remark"] = fit["selection"]["reason"] = note

    fit = tampered(tmp_path, change)
    assert "\x1b" not in f"{fit}{fit.path.maximal}" and str(fit).count(r"\x1b[2J") == 3
