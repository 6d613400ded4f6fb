import numpy as np
import pytest
from sklearn import ensemble
from sklearn.tree import DecisionTreeRegressor

import secateur as sc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4))
Y = X[:, 0] + 3 * (X[:, 2] > 0) + RANDOM.normal(size=300)
HALVES = np.arange(100.0)[:, None]


@pytest.mark.parametrize(
    ("model", "rows", "target"),
    [
        # The leaves are scaled from ±0.5 to ±2, which keeps their mean and turns a risk of 25 into 400.
        (ensemble.GradientBoostingClassifier(), HALVES, HALVES[:, 0] < 50),
        (ensemble.GradientBoostingClassifier(), X, np.digitize(Y, [0, 3])),
        (ensemble.GradientBoostingClassifier(loss="exponential"), X, Y > 1),
        (ensemble.GradientBoostingRegressor(loss="absolute_error"), X, Y),
        (ensemble.GradientBoostingRegressor(loss="huber"), X, Y),
        (ensemble.GradientBoostingRegressor(loss="quantile"), X, Y),
    ],
)
def test_a_boosted_member_with_overwritten_leaves_is_refused(model, rows, target):
    for member in model.set_params(n_estimators=3, random_state=0).fit(rows, target).estimators_.ravel():
        with pytest.raises(sc.InputError, match="not the means of its rows"):
            sc.from_sklearn(member)


def test_a_least_squares_member_has_the_risks_of_its_residuals():
    model = ensemble.GradientBoostingRegressor(n_estimators=2, random_state=0).fit(X, Y)
    residuals, member = Y - next(model.staged_predict(X)), model.estimators_[1, 0]
    tree = sc.from_sklearn(member)
    assert np.array_equal(tree.predict(X), member.predict(X))
    assert tree.risk[0] == pytest.approx(len(Y) * residuals.var())
    assert tree.risk[tree.is_leaf].sum() == pytest.approx(((residuals - member.predict(X)) ** 2).sum())


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(3),
        ensemble.ExtraTreesClassifier(3),
        ensemble.AdaBoostClassifier(n_estimators=3),
        ensemble.BaggingClassifier(n_estimators=3, max_features=2),
    ],
)
def test_other_members_predict_as_they_do_alone(model):
    model.set_params(random_state=0).fit(X, np.where(Y > 1, "high", "low"))
    with pytest.raises(sc.InputError, match="Fit a single tree"):
        sc.from_sklearn(model)
    subsets = getattr(model, "estimators_features_", [np.arange(4)] * 3)
    for member, subset in zip(model.estimators_, subsets, strict=True):
        tree = sc.from_sklearn(member, np.array(list("abcd"))[subset])
        assert np.array_equal(tree.predict(dict(zip("abcd", X.T, strict=True))), member.predict(X[:, subset]))


@pytest.mark.parametrize("target", [Y + 1e9, Y * 1e12, Y * 1e-6, np.sign(Y - np.median(Y)) * 1e9, np.exp(4 * Y)])
def test_rounding_is_not_taken_for_overwritten_leaves(target):
    model = DecisionTreeRegressor(random_state=0).fit(X, target, sample_weight=np.exp(3 * X[:, 3]))
    assert np.array_equal(sc.from_sklearn(model).predict(X), model.predict(X))
