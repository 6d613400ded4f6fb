import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import secateur as sc
from secateur.present.leaf_rules import SURROGATE_NOTE
from tests.exporters.trees import TEXT, grow, predictors


def column_of(clause):
    return re.search(r"(?:^\(?| <= )([a-z]+) ", clause)[1]


def holds(clause, frame):
    """What a printed clause says of each row, as a reader would take it."""
    clause = clause.removeprefix("(").removesuffix(")")
    if match := re.fullmatch(r"(\w+) is (not )?missing", clause):
        return frame[match[1]].isna() != bool(match[2])
    if clause.endswith(" or missing"):
        name = column_of(clause)
        return holds(clause.removesuffix(" or missing"), frame) | frame[name].isna()
    if (match := re.fullmatch(r"(\w+) = (-?\d+)", clause)) and frame[match[1]].dtype.kind in "if":
        return frame[match[1]].eq(int(match[2])).fillna(False)
    if match := re.fullmatch(r"(\w+) (?:= (.*)|in \{(.*)\})", clause):
        return frame[match[1]].astype(object).map(str).isin((match[2] or match[3]).split(", "))
    low, name, sign, bound = re.fullmatch(r"(?:(.*) <= )?(\w+) (<=?|>=) (.*)", clause).groups()
    column = frame[name].dropna()
    read = (
        pd.Timestamp if column.dtype.kind == "M" else type(column.iloc[0]).fromisoformat if name == "clock" else float
    )
    true = {"<": column.lt, "<=": column.le, ">=": column.ge}[sign](read(bound))
    return (true & (column >= read(low)) if low else true).reindex(frame.index, fill_value=False)


@pytest.mark.parametrize("missing", ["learn", "surrogates"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_each_printed_rule_picks_out_its_leaf(missing, seed):
    random = np.random.default_rng(seed)
    frame = predictors(random, 200).drop(columns=TEXT)
    frame["town"] = random.choice(np.array([*"abcdefghijkl", None]), 200)
    tree = grow(frame.assign(y=random.normal(size=200)), sc.Regression("y"), missing=missing, max_depth=8)
    # New rows mix the training values, so thresholds may be printed short; missing ones turn up at every node.
    shuffled = frame.apply(lambda column: column.sample(frac=1, random_state=random).reset_index(drop=True))
    for name in ("x", "wide"):
        shuffled[name] = frame[name].where(shuffled[name].notna())
    frame = pd.concat([frame, shuffled], ignore_index=True)
    table, reached = tree.leaves(intervals="classical"), tree.apply(frame)
    assert table["node"].tolist() == np.flatnonzero(tree.is_leaf).tolist()
    for node, rule, blanks in table[["node", "rule", "also_missing"]].to_numpy():
        clauses = rule.removesuffix(SURROGATE_NOTE).split(" and ")
        names = [column_of(clause) for clause in clauses]
        assert len(set(names)) == len(names)
        clauses = [x + " or missing" * (name in blanks.split(", ")) for x, name in zip(clauses, names, strict=True)]
        meets = np.all([holds(clause, frame).to_numpy(bool) for clause in clauses], axis=0)
        assert (reached[meets] == node).all()
        others = (reached == node) & ~meets
        if rule.endswith(SURROGATE_NOTE):
            # Those that came by a surrogate lack a value, or have a level that some node never saw.
            others &= frame[names].notna().all(axis=1).to_numpy() & (not {"town", "flag"} & set(names))
        assert not others.any()


def test_rules_are_merged():
    frame = {"x": [1, 2, 3, 4, 5, np.nan], "c": list("aabbcc"), "y": [0, 0, 10, 10, 30, 30]}
    rules = [grow(frame, sc.Regression("y"), [name]).leaves()["rule"].tolist() for name in "xc"]
    assert rules == [["x <= 2", "3 <= x <= 4", "x >= 5 or missing"], ["c = a", "c = b", "c = c"]]
    assert grow(frame, sc.Regression("y"), ["c"]).leaves()["also_missing"].tolist() == ["c", "", ""]
    assert grow(frame, sc.Regression("y"), max_depth=0).leaves()["rule"].tolist() == ["all rows"]


def test_classes_and_costs():
    frame = {"x": [0] * 7 + [1] * 7, "y": ["yes"] * 5 + ["no"] * 9}
    leaf = grow(frame, sc.Classification("y", costs={("yes", "no"): 2})).leaves(0.9, "classical").iloc[0]
    assert leaf[["prediction", "class", "rows", "basis"]].tolist() == ["yes", "yes", 7, "training"]
    assert leaf[["observed", "fitted", "relativity"]].tolist() == pytest.approx([5 / 7, 5 / 7, 2])
    assert leaf[["lower", "upper"]].tolist() == pytest.approx(stats.binomtest(5, 7).proportion_ci(0.9))
    assert leaf["interval"] == "descriptive 90% exact binomial"


def test_a_claim_free_leaf():
    frame = {"x": [0] * 20 + [1] * 20, "years": [2.0] * 40, "y": [0] * 20 + [1] * 20}
    table = grow(frame, sc.Poisson("y", "years", shrink=1)).leaves(intervals="classical")
    assert table[["exposure", "events", "observed"]].to_numpy().tolist() == [[40, 0, 0], [40, 20, 0.5]]
    assert table["relativity"].tolist() == pytest.approx([1 / 44 / 0.25, 21 / 44 / 0.25])
    assert table.loc[0, ["lower", "upper"]].tolist() == pytest.approx([0, -np.log(0.025) / 40])


def test_survival_medians():
    frame = {"x": [0] * 20 + [1] * 20, "t": [*range(1, 21), *range(10, 201, 10)], "e": [1] * 40}
    assert grow(frame, sc.Survival("t", "e")).leaves()["median"].tolist() == [10.5, 105]


def held_out(frame, new, task, **options):
    select = sc.Holdout(new, method="none")
    return sc.fit(frame, task, ["x"], growth=sc.Growth(2, 1), select=select, **options).path.maximal.leaves(
        intervals="classical"
    )


def test_held_out_rows_are_used_where_a_leaf_has_any():
    frame = pd.DataFrame({"x": [0, 0, 1, 1, 2], "y": 1e9 + np.array([1, 3, 10, 14, 30])})
    new = pd.DataFrame({"x": 0, "y": 1e9 + np.array([2, 3, 7])})
    table = held_out(frame, new, sc.Regression("y"))
    assert table["basis"].tolist() == ["held-out", "training", "training"]
    assert (table[["observed", "fitted"]] - 1e9).to_numpy().tolist() == [[4, 2], [12, 12], [30, 30]]
    assert table[["rows", "heldout_rows"]].to_numpy().tolist() == [[2, 3], [2, 0], [1, 0]]
    expected = stats.ttest_1samp([2, 3, 7], 0).confidence_interval()
    assert (table.loc[0, ["lower", "upper"]] - 1e9).tolist() == pytest.approx(expected, abs=1e-5)
    assert table["interval"].tolist() == ["descriptive 95% t", "descriptive 95% t", "none: too few rows"]


def test_a_leaf_with_no_held_out_amount_still_has_an_upper_end():
    frame = pd.DataFrame({"x": [0, 1] * 4, "y": [0, 5, 1, 0, 0, 9, 0, 7.0]})
    table = held_out(frame, frame.assign(y=frame["y"] * frame["x"]), sc.Tweedie("y", 1.5))
    assert table.loc[0, "lower"] == table.loc[0, "observed"] == 0 < table.loc[0, "upper"] < np.inf


@pytest.mark.parametrize("task", [sc.Classification("y"), sc.Regression("y"), sc.Poisson("y"), sc.Tweedie("y", 1.5)])
def test_frequency_weights_are_repeated_rows(task):
    frame = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [0, 1, 2, 2, 2, 1], "w": [9, 2, 1, 4, 3, 5]})
    weighted = grow(frame, task, ["x"], weights="w", weight_kind="frequency").leaves(intervals="classical")
    repeated = grow(frame.loc[frame.index.repeat(frame["w"])], task, ["x"]).leaves(intervals="classical")
    assert weighted["upper"].notna().all()
    pd.testing.assert_frame_equal(weighted.drop(columns="rows"), repeated.drop(columns="rows"))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"groups": "w"}, "groups"),
        ({"weights": "w"}, "weights"),
        ({"weights": "w", "weight_kind": "training"}, "weights"),
    ],
)
def test_no_interval_from_plain_sums_that_could_make_it_too_narrow(options, reason):
    frame = pd.DataFrame({"x": [0, 1] * 6, "y": [0, 1, 1] * 4, "w": [1, 1, 1, 50] * 3})
    tree = grow(frame, sc.Classification("y"), ["x"], **options)
    table = replace(tree, training=replace(tree.training, variance=None)).leaves(intervals="classical")
    assert table[["lower", "upper"]].isna().all(axis=None) and table["observed"].notna().all()
    assert table["interval"].str.contains(reason).all()


def test_training_weights_leave_held_out_rows_unweighted():
    frame = pd.DataFrame({"x": [0, 1] * 6, "y": [0, 1, 1] * 4, "w": [1, 1, 1, 50] * 3})
    table = held_out(frame, frame[:9], sc.Classification("y"), weights="w", weight_kind="training")
    assert table.loc[0, ["lower", "upper"]].tolist() == pytest.approx(stats.binomtest(3, 5).proportion_ci())


@pytest.mark.parametrize(
    "kind", ["classes", "priors", "importance", "regression", "poisson", "overdispersed", "gamma", "tweedie"]
)
def test_coverage_over_many_leaves_whose_truth_is_known(kind):
    random, leaves, size = np.random.default_rng(3), 400, 80
    x = np.repeat(np.arange(leaves), size)
    truth = random.uniform(0.2, 0.8, leaves)

    def draw():
        mean, exposure = truth[x], random.uniform(0.2, 1, len(x))
        y = {
            "regression": random.normal(mean),
            "poisson": random.poisson(mean * exposure),
            "gamma": random.gamma(2, mean / 2),
            "tweedie": random.gamma(random.poisson(exposure * mean**0.5), mean**0.5),
        }.get(kind, random.random(len(x)) < mean)
        if kind == "overdispersed":
            y, exposure = random.poisson(random.gamma(2, 20 * mean * exposure)), 40 * exposure
        return pd.DataFrame({"x": x, "y": y, "e": exposure, "w": np.where(random.random(len(x)) < 0.1, 20, 0.5)})

    task = {
        "priors": sc.Classification("y", priors={False: 0.9, True: 0.1}),
        "regression": sc.Regression("y"),
        "poisson": sc.Poisson("y", "e"),
        "overdispersed": sc.Poisson("y", "e"),
        "gamma": sc.Tweedie("y"),
        "tweedie": sc.Tweedie("y", 1.5, "e"),
    }.get(kind, sc.Classification("y"))
    options = {"weights": "w", "weight_kind": "importance", "weight_cap": 20} if kind == "importance" else {}
    select, growth = sc.Holdout(draw(), method="none"), sc.Growth(2, 1, None)
    table = sc.fit(draw(), task, ["x"], growth=growth, select=select, **options).path.maximal.leaves(
        intervals="classical"
    )
    if kind == "priors":
        odds = (0.1 * truth / truth.mean()) / (0.9 * (1 - truth) / (1 - truth.mean()))
        truth = odds / (1 + odds)
    covered = np.mean((table["lower"] <= truth) & (truth <= table["upper"]))
    assert 0.92 <= covered <= (1 if kind == "importance" else 0.99)


@pytest.mark.parametrize("confidence", [0, 1, 95, "high", np.nan])
def test_unusable_confidence(confidence):
    with pytest.raises(sc.InputError, match="between 0 and 1"):
        grow({"x": [0, 1], "y": [0, 1]}, sc.Regression("y")).leaves(confidence)
