import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import secateur as sc
from secateur.cli.app import main
from secateur.importers.sklearn import float64_cuts
from secateur.present.conditions import format_threshold
from tests.importers.tables import neighbours, real_table


def numeric(name, target):
    frame = real_table(name)
    X = frame.drop(columns=target).apply(lambda x: x if x.dtype.kind in "if" else x.astype("category").cat.codes)
    return X.to_numpy(float), frame[target].to_numpy()


def made_up(seed=0, n=600):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    return X, X[:, 0] + (X[:, 1] > 0) + random.normal(size=n)


def on_thresholds(model, X):
    """A row that reaches each split, with the split's column at and around everything that could matter."""
    source = model.tree_
    inner = np.flatnonzero((source.children_left >= 0) & np.isfinite(source.threshold))
    paths = model.decision_path(X).tocsc()
    rows, cuts = X[paths.indices[paths.indptr[inner]]], source.threshold[inner]
    singles = [x.astype(float) for x in neighbours(cuts.astype(np.float32))]
    centres = [cuts, *singles, (singles[0] + singles[1]) / 2, (singles[1] + singles[2]) / 2]
    probes = []
    for values in [*(x for centre in centres for x in neighbours(centre)), np.nan]:
        probes.append(rows.copy())
        probes[-1][np.arange(len(inner)), source.feature[inner]] = values
    return np.vstack(probes)


@pytest.mark.parametrize(
    ("name", "target", "model"),
    [
        ("diamonds", "price", DecisionTreeRegressor(min_samples_leaf=3)),
        ("diamonds", "price", DecisionTreeRegressor(criterion="poisson", max_leaf_nodes=900)),
        ("diamonds", "cut", DecisionTreeClassifier(min_samples_leaf=4, class_weight="balanced")),
        ("credit_data", "Status", DecisionTreeClassifier()),
        ("credit_data", "Status", DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=200, min_samples_leaf=4)),
        ("credit_data", "Amount", ExtraTreeRegressor()),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.slow
def test_predicts_as_its_source(name, target, model, weighted):
    X, y = numeric(name, target)
    weights = np.random.default_rng(0).choice([0, 0.1, 0.2, 0.3], len(y)) if weighted else None
    tree = sc.from_sklearn(model.set_params(random_state=0).fit(X, y, sample_weight=weights))
    rows = np.vstack([X, on_thresholds(model, X)])
    assert np.array_equal(tree.predict(rows), model.predict(rows))
    ours, theirs = tree.apply(rows).tolist(), model.apply(rows).tolist()
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
    assert tree.n_leaves == model.get_n_leaves()
    if tree.classes:
        np.testing.assert_allclose(tree.predict_proba(rows), model.predict_proba(rows), atol=1e-8)
    shares = tree.importance[[column.name for column in tree.schema]]
    np.testing.assert_allclose(shares / shares.sum(), model.feature_importances_, atol=1e-8)


def test_cuts_match_float32_rounding_at_every_size():
    random = np.random.default_rng(0)
    thresholds = np.append(random.normal(size=5000) * 10.0 ** random.integers(-46, 38, 5000), [0, -0.0, 1, 2**24, -0.5])
    thresholds = np.append(thresholds, thresholds.astype(np.float32))
    cuts = float64_cuts(thresholds)
    assert (np.nextafter(cuts, -np.inf).astype(np.float32) <= thresholds).all()
    assert (cuts.astype(np.float32) > thresholds).all()


def test_missing_against_present():
    X = np.array([[1.0], [2], [3], [np.nan], [np.nan]])
    tree = sc.from_sklearn(DecisionTreeClassifier().fit(X, [0, 0, 0, 1, 1]))
    assert tree.predict(np.array([[np.nan], [1e30], [-5]])).tolist() == [1, 0, 0]
    assert "x0 is missing" in str(tree)


@pytest.mark.parametrize(
    ("model", "task", "unit"),
    [
        (DecisionTreeRegressor(), None, 1),
        (DecisionTreeRegressor(criterion="poisson", max_leaf_nodes=50), None, 2),
        (DecisionTreeClassifier(), sc.Classification("y", risk="gini"), 1),
        (DecisionTreeClassifier(criterion="log_loss"), sc.Classification("y", risk="entropy"), np.log(2)),
    ],
)
def test_path_agrees_with_scikit_learn_and_with_the_rows(model, task, unit):
    X, y = made_up()
    y, weights = np.exp(y) if task is None else y > 0, np.random.default_rng(1).uniform(0.5, 2, len(y))
    model.set_params(random_state=0, min_samples_leaf=5).fit(X, y, sample_weight=weights)
    theirs, tree = model.cost_complexity_pruning_path(X, y, sample_weight=weights), sc.from_sklearn(model)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, w=weights)
    # Splits that gain nothing stand in scikit-learn's path as steps of about 1e-17.
    real = np.append(True, theirs.ccp_alphas[1:] > 1e-15)
    for path in (sc.pruning_path(tree, task), sc.pruning_path(tree, task, frame, "w")):
        np.testing.assert_allclose(path.alphas / weights.sum() / unit, theirs.ccp_alphas[real], rtol=1e-7)
        np.testing.assert_allclose(path.risks / weights.sum() / unit, theirs.impurities[real], rtol=1e-7)


def test_printed_thresholds_route_the_training_rows_alike():
    X, y = made_up(n=2000)
    X[:, 1], X[:, 2] = X[:, 1].round(2), 1.6e7 + (X[:, 2] * 50).round()
    tree = sc.from_sklearn(DecisionTreeRegressor(random_state=0).fit(X, y))
    rules, leaves = tree.rules, tree.apply(X)
    printed = [float(format_threshold(tree.schema[0], *x)) for x in zip(rules.threshold, rules.digits, strict=True)]
    for node, column, cut in zip(rules.node, rules.column, printed, strict=True):
        assert (X[(leaves > node) & (leaves < tree.right[node]), column] < cut).all()
        assert (X[leaves == tree.right[node], column] >= cut).all()


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_prune_certify_save_load_and_print(tmp_path, class_weight):
    old, new = (pd.DataFrame(X, columns=list("abc")).assign(sick=y > 0) for X, y in (made_up(0), made_up(1)))
    model = DecisionTreeClassifier(class_weight=class_weight, random_state=0).fit(old[list("abc")], old.sick)
    tree = sc.from_sklearn(model)
    path = sc.pruning_path(tree, sc.Classification("sick", costs={(True, False): 2}))
    certificate = sc.certify(path, new)
    costs = np.where(new.sick, 2, 1) * (certificate.tree.predict(new) != new.sick)
    assert certificate.validation_risk == pytest.approx(costs.mean()) and certificate.tree.n_leaves < tree.n_leaves
    assert sc.certify(tree, new, target="sick").validation_risk == pytest.approx(
        1 - model.score(new[list("abc")], new.sick)
    )
    with pytest.raises(sc.InputError, match="rows that grew it"):
        sc.certify(path, old)
    sc.save(tree, tmp_path / "m.json")
    loaded = sc.load(tmp_path / "m.json")
    assert np.array_equal(loaded.tree.predict(new), tree.predict(new)) and "a < " in str(loaded)
    with pytest.raises(sc.InputError, match="no names"):
        tree.predict(new[list("abc")].to_numpy())


@pytest.mark.parametrize(
    ("low", "high", "printed"), [(2, 3, "2.5"), (0.99, 1, "0.995"), (-7.3, -7.1, "-7.2"), (1, 3, "2.0000001")]
)
def test_printed_thresholds_are_short(low, high, printed):
    tree = sc.from_sklearn(DecisionTreeRegressor().fit([[low], [high]], [0, 1]))
    assert tree.nodes().condition[1] == f"x0 < {printed}"


@pytest.mark.parametrize(
    ("names", "target"), [(["x", "y", "z"], "target"), (["y", "target", "z"], "target_"), (["target", "a", "b"], "y")]
)
def test_the_default_target_is_no_feature(names, target, tmp_path):
    frame = real_table("diamonds")[:2000]
    rows = frame[["x", "y", "z"]].set_axis(names, axis=1)
    model = DecisionTreeRegressor(max_depth=5).fit(rows, frame.price)
    joblib.dump(model, tmp_path / "m.joblib")
    assert main(["import", str(tmp_path / "m.joblib"), "--trust-pickle", "-o", str(tmp_path / "m.json")]) == 0
    for tree in (sc.from_sklearn(model), sc.load(tmp_path / "m.json").tree):
        assert tree.outcome.task.target == target and np.array_equal(tree.predict(rows), model.predict(rows))


def test_a_bare_root():
    tree = sc.from_sklearn(DecisionTreeRegressor().fit([[1], [2]], [3, 3]))
    assert tree.predict(np.zeros((2, 1))).tolist() == [3, 3] and len(sc.pruning_path(tree)) == 1


X, Y = made_up()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (DecisionTreeRegressor(), {}, "not fitted"),
        (DecisionTreeRegressor().fit(X, X), {}, "3 outputs"),
        (DecisionTreeRegressor(criterion="absolute_error", max_depth=2).fit(X, Y), {}, "absolute_error"),
        (DecisionTreeRegressor(monotonic_cst=[1, 0, 0], random_state=0).fit(X, Y), {}, "monotonic_cst"),
        (RandomForestRegressor(2).fit(X, Y), {}, "single tree"),
        (make_pipeline(DecisionTreeRegressor()).fit(X, Y), {}, "last step"),
        ("model.pkl", {}, "A str is not"),
        (DecisionTreeRegressor().fit(X, Y), {"feature_names": ["a", "b", "a"]}, "3 features"),
        (DecisionTreeRegressor().fit(X, Y), {"feature_names": ["x", "y", "z"], "target": "y"}, "cannot be called 'y'"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.from_sklearn(model, **options)
