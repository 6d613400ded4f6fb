import dataclasses
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import secateur as sc
from secateur.data.provenance import Design
from secateur.data.table import Table
from secateur.errors import InputError, MissingExtraError
from secateur.growth.guided.guides import fit_booster
from secateur.present.methods import methods
from secateur.tasks.sample import training_sample

pytestmark = pytest.mark.slow
GUIDED = sc.Growth(guide=True)
FEATURES = ["a", "b", "kind"]
TASKS = {
    "two classes": sc.Classification("two", costs={(1, 0): 3}),
    "three classes": sc.Classification("three"),
    "regression": sc.Regression("number"),
    "Poisson": sc.Poisson("count", "years"),
    "Tweedie": sc.Tweedie("amount", power=1.5, exposure="years"),
}


def table(rows=500, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    kind = random.choice(list("pqrs"), rows)
    signal = a + (kind == "q") + np.sin(2 * b)
    number = signal + random.normal(size=rows)
    years = random.uniform(0.2, 1, rows)
    count = random.poisson(years * np.exp(signal / 2 - 1))
    columns = {"a": a, "b": np.where(random.random(rows) < 0.1, np.nan, b), "kind": kind, "years": years}
    targets = {"two": (number > 0) * 1, "three": np.digitize(number, [-0.5, 1]), "number": number, "count": count}
    return pd.DataFrame(columns | targets | {"amount": count * random.gamma(2, size=rows)})


def grow(frame, task, growth=GUIDED, select=None, **options):
    return sc.fit(frame, task, FEATURES, growth=growth, select=select, **options)


def by_leaf(tree, frame):
    return frame.groupby(tree.apply(frame))


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("missing", ["learn", "surrogates"])
def test_leaves_are_sized_and_measured_on_the_real_rows(name, missing):
    frame = table()
    tree = grow(frame, TASKS[name], sc.Growth(30, 11, missing=missing, guide=True)).path.maximal
    sizes = by_leaf(tree, frame).size()
    assert len(sizes) == tree.n_leaves > 10
    assert sizes.min() >= 11
    assert tree.training.rows[sizes.index].tolist() == sizes.tolist()
    assert tree.training.rows[~tree.is_leaf].min() >= 30


def test_predictions_risks_and_gains_are_those_of_the_real_rows():
    frame = table()
    tree = grow(frame, TASKS["regression"]).path.maximal
    means = by_leaf(tree, frame).number.transform("mean")
    assert tree.predict(frame) == pytest.approx(means.to_numpy())
    left_over = ((frame.number - means) ** 2).sum()
    assert tree.risk[tree.is_leaf].sum() == pytest.approx(left_over)
    assert tree.rules.score.sum() == pytest.approx(len(frame) * frame.number.var(ddof=0) - left_over)


def test_no_leaf_of_amounts_predicts_zero():
    frame = table()
    assert grow(frame, TASKS["Tweedie"]).path.maximal.predict(frame).min() > 0


@pytest.mark.parametrize("limits", [{"min_exposure": 20}, {"min_events": 8}, {"min_exposure": 20, "min_events": 8}])
def test_limits_on_exposure_and_events_count_real_rows(limits):
    frame = table()
    leaves = by_leaf(grow(frame, TASKS["Poisson"], sc.Growth(guide=True, **limits)).path.maximal, frame)
    assert leaves.ngroups > 5
    assert leaves.years.sum().min() >= limits.get("min_exposure", 0)
    assert leaves["count"].sum().min() >= limits.get("min_events", 0)


@pytest.mark.parametrize("name", ["two classes", "regression", "Poisson", "Tweedie"])
@pytest.mark.parametrize("start", [None, {"column": "a", "below": 0, "left": {}, "right": {}}])
def test_every_subtree_is_monotone(name, start):
    frame = table()
    path = grow(frame, TASKS[name], sc.Growth(monotone={"a": 1, "b": -1}, guide=True), start=start).path
    steps = np.linspace(-3, 3, 40)
    grid = pd.MultiIndex.from_product([steps, steps, list("pqrs")], names=FEATURES).to_frame(index=False)
    assert path.maximal.n_leaves > 4
    for tree in (path.maximal, *path):
        figures = tree.predict_proba(grid)[:, 1] if name == "two classes" else tree.predict(grid)
        cube = figures.reshape(40, 40, 4)
        assert np.diff(cube, axis=0).min() >= -1e-12
        assert np.diff(cube, axis=1).max() <= 1e-12


def test_given_splits_cuts_and_depth_are_kept():
    start = {"column": "kind", "in": ["p"], "left": {"stop": True}, "right": {}}
    growth = sc.Growth(max_depth=3, cuts={"a": [-1, 0, 1]}, guide=True)
    tree = grow(table(), TASKS["regression"], growth, start=start).path.maximal
    assert tree.rules.column[0] == 2
    assert tree.is_leaf[1]
    assert tree.depths.max() == 3
    assert set() < set(tree.rules.threshold[tree.rules.column == 0]) <= {-1, 0, 1}


@pytest.mark.parametrize("name", ["three classes", "Poisson"])
def test_the_tree_depends_on_the_seed_but_not_on_row_order_or_threads(name, monkeypatch):
    monkeypatch.setattr("secateur.growth.workers.WORTH_A_THREAD", 0)
    frame = table()
    shuffled = frame.sample(frac=1, random_state=1)
    first, second, other = (
        grow(rows, TASKS[name], select=sc.CrossValidation(3), seed=seed, n_jobs=threads)
        for rows, seed, threads in ((frame, 0, 1), (shuffled, 0, 3), (frame, 1, 1))
    )
    assert first.path.maximal.apply(frame).tolist() == second.path.maximal.apply(frame).tolist()
    assert first.selection.heldout_loss == pytest.approx(second.selection.heldout_loss)
    assert first.path.maximal.apply(frame).tolist() != other.path.maximal.apply(frame).tolist()


class Spy(RegressorMixin, BaseEstimator):
    seen = None

    def fit(self, X, y):
        Spy.seen.append(set(X["a"]))
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return self.mean_ + X["a"].to_numpy()


def test_each_guide_sees_only_its_training_rows(monkeypatch):
    monkeypatch.setattr(Spy, "seen", [])
    frame = table().assign(fold=np.arange(500) % 3)
    growth = sc.Growth(guide=Spy())
    grow(frame, TASKS["regression"], growth, sc.CrossValidation("fold"), n_jobs=1)
    assert Spy.seen == [set(frame.a), *(set(frame.a[frame.fold != fold]) for fold in range(3))]
    assert not hasattr(growth.guide, "mean_")

    Spy.seen.clear()
    fit = grow(frame, sc.Regression("number", loss_cap="auto"), growth, sc.Holdout(share=0.4))
    training, trial = Spy.seen
    assert trial < training
    assert len(training) == 300
    assert frame.number[frame.a.isin(training)].mean() == pytest.approx(fit.path[-1].predict(frame)[0])


def test_guided_trees_predict_new_rows_better():
    new = table(5000, seed=99)
    losses = np.zeros((2, 12))
    for seed in range(12):
        for place, growth in enumerate((None, GUIDED)):
            tree = grow(table(seed=seed), TASKS["regression"], growth).prune(max_leaves=25).tree
            losses[place, seed] = np.mean((tree.predict(new) - new.number) ** 2)
    assert stats.ttest_rel(*losses, alternative="greater").pvalue < 0.01


def test_a_column_of_many_meaningless_levels_stays_out_of_a_small_tree():
    frame = table(2000).assign(noise=pd.Categorical(np.random.default_rng(1).integers(150, size=2000)))
    fit = sc.fit(frame, TASKS["two classes"], [*FEATURES, "noise"], growth=GUIDED, select=None)
    assert 3 not in fit.prune(max_leaves=20).tree.rules.column


def test_a_fold_may_lack_a_class_or_any_variation():
    frame = table(60).assign(two=np.arange(60) == 0, three=np.where(np.arange(60) == 0, 2, np.arange(60) % 2))
    for guide in (True, RandomForestClassifier(3)):
        for target in ("two", "three"):
            fit = grow(frame, sc.Classification(target), sc.Growth(guide=guide), sc.CrossValidation(3))
            assert np.isfinite(fit.selection.heldout_loss).all()


@pytest.mark.parametrize(("guide", "name"), [(True, "LightGBM"), (RandomForestRegressor(3), "RandomForestRegressor")])
def test_the_output_and_the_model_file_name_the_guide(guide, name, tmp_path):
    frame = table()
    fit = grow(frame, TASKS["regression"], sc.Growth(guide=guide), sc.CrossValidation(2))
    assert str(fit) == str(grow(frame, TASKS["regression"], sc.Growth(guide=guide), sc.CrossValidation(2)))
    sc.save(fit, tmp_path / "model.json")
    loaded = sc.load(tmp_path / "model.json")
    for model in (fit, loaded, loaded.prune(max_leaves=2), pickle.loads(pickle.dumps(fit))):
        assert f"guided by {name}" in str(model)
        assert name in methods(model)
    if guide is not True:
        with pytest.raises(InputError, match="only the name"):
            grow(frame, TASKS["regression"], loaded.growth)
        assert str(grow(frame, TASKS["regression"], dataclasses.replace(loaded.growth, guide=guide), "cv"))


def test_an_estimator_takes_a_guide():
    frame = table()
    model = sc.PrunedTreeRegressor(guide=RandomForestRegressor(3)).fit(frame[FEATURES], frame.number)
    assert "guided by RandomForestRegressor" in str(model.fit_)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (sc.Survival("years", "two"), {"guide": True}, "not available for a Survival tree"),
        (TASKS["regression"], {"guide": True, "competitors": 2}, "competitors"),
        (TASKS["regression"], {"guide": "yes"}, "guide cannot be 'yes'"),
        (TASKS["regression"], {"guide": LinearRegression}, "guide cannot be"),
        (TASKS["regression"], {"guide": RandomForestClassifier()}, "Give a regressor"),
        (TASKS["two classes"], {"guide": RandomForestRegressor()}, "Give a classifier"),
        (TASKS["regression"], {"guide": LinearRegression()}, "NaN"),
        (TASKS["Poisson"], {"guide": KNeighborsRegressor()}, "argument 'sample_weight'"),
        (TASKS["regression"], {"guide": FrozenEstimator(LinearRegression().fit([[0], [1]], [0, 1]))}, "frozen"),
    ],
)
def test_what_cannot_be_guided_is_refused(task, settings, message):
    with pytest.raises(InputError, match=message):
        grow(table(), task, sc.Growth(**settings))


def test_a_missing_booster_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(MissingExtraError, match=r"\[guide\]"):
        grow(table(), TASKS["regression"])


@pytest.mark.parametrize("power", [1.0, 1.05])
def test_the_guide_stays_in_balance_where_events_are_rare_and_concentrated(power):
    random = np.random.default_rng(0)
    cells = random.normal(size=(20_000, 2))
    cells[:, 1] = np.arange(20_000) < 80
    counts = random.poisson(np.where(cells[:, 1], 1.5, 0.0002)).astype(float)
    frame = pd.DataFrame({"a": cells[:, 0], "b": cells[:, 1], "y": counts})
    task = sc.Poisson("y") if power == 1 else sc.Tweedie("y", power)
    sample, _ = training_sample(Table(frame), task, Design())
    guide = fit_booster(cells, task.outcome(sample.response).split_target(sample.response), sample.schema, [0, 0], 0)
    assert guide(cells).mean() == pytest.approx(counts.mean(), rel=0.2)
