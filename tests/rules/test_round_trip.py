import json

import numpy as np
import pandas as pd
import pytest
import yaml

import secateur as sc
from tests.problems import FEATURES, KINDS, grow, problem

pytestmark = pytest.mark.filterwarnings("ignore:Levels not seen")
TASK = sc.Regression("y")


def split(column, left=None, right=None, **test):
    test = {key.rstrip("_"): value for key, value in test.items()}
    return {"column": column, **test, "left": left or {}, "right": right or {}}


def forms(tree, folder):
    yield sc.to_rules(tree)
    for name in ("tree.yaml", "tree.json"):
        sc.to_rules(tree, folder / name)
        yield folder / name


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["learn", "surrogates"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_rules_route_and_predict_as_the_tree_does(kind, missing, tmp_path):
    frame, task, criterion = problem(kind, 1, missing=0.15)
    growth = sc.Growth(6, 3, criterion=criterion, missing=missing)
    tree = grow(frame, task, features=FEATURES, weights="w", growth=growth)
    new = problem(kind, 2, 600, missing=0.3)[0]
    new.loc[::7, "colour"] = "unseen"
    new["grade"] = new["grade"].cat.add_categories("unseen").mask(new.index % 11 == 0, "unseen")
    for rules in forms(tree, tmp_path):
        back = sc.from_rules(rules, data=frame)
        assert np.array_equal(back.apply(new), tree.apply(new))
        assert back.outcome.task == task
        np.testing.assert_allclose(back.sums, tree.sums, rtol=1e-9, atol=1e-9)
        assert [note.kind for note in back.history if note.kind.startswith("split")] == []
    assert yaml.safe_load((tmp_path / "tree.yaml").read_text()) == json.loads((tmp_path / "tree.json").read_text())


MOMENTS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(12) * 100_001.000003, "s").round("us")
COLUMNS = {
    "retyped": ["no", "01", "1", "1e3", "null", "~", "a: b", "#c", "2024-01-01", 'q"\\', "é😀", "x\ny"],
    "floats": [1e-7 + k * 2e-23 for k in range(6)] + [0.1 + 0.2, 0.3, 1e22, -1e300, 5e-324, 1e16],
    "codes": pd.Categorical(range(12)),
    "dates": MOMENTS.date,
    "moments": MOMENTS,
    "zoned": MOMENTS.tz_localize("Europe/Paris"),
    "times": MOMENTS.time,
    "durations": MOMENTS - MOMENTS[5],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_every_kind_of_value_survives_a_file(name, tmp_path):
    frame = pd.DataFrame({"on": COLUMNS[name], "y": np.arange(12.0) ** 2})
    tree = grow(frame, TASK, features=["on"])
    assert tree.n_leaves > 9
    for rules in forms(tree, tmp_path):
        back = sc.from_rules(rules, TASK, frame)
        assert np.array_equal(back.rules.threshold, tree.rules.threshold, equal_nan=True)
        assert np.array_equal(back.apply(frame), tree.apply(frame))


@pytest.fixture(scope="module")
def frame():
    return problem("regression", 3, 400, missing=0.1)[0]


def test_rules_by_hand_mean_what_they_say(frame, tmp_path):
    low = split("colour", {"name": "no"}, split("grade", below="high"), in_=["a", "b"], missing="left")
    rules = split("smooth", low, split("flag", {"stop": True}, split("few", at_least=2), is_="missing"), below=0.25)
    tree = sc.from_rules(rules, TASK, frame)
    left = frame.smooth < 0.25
    cases = [left & ~frame.colour.isin(["c", "d", "e"]), left & (frame.grade < "high"), left, frame.flag.isna()]
    expected = np.select([*cases, frame.few >= 2], ["LL", "LRL", "LRR", "RL", "RRL"], "RRR")
    assert tree.nodes()["label"].to_numpy()[tree.apply(frame)].tolist() == expected.tolist()
    np.testing.assert_allclose(tree.predict(frame), frame.y.groupby(expected).transform("mean"))
    sc.save(tree, tmp_path / "model.json")
    for again in forms(sc.load(tmp_path / "model.json"), tmp_path):
        back = sc.from_rules(again, data=frame)
        assert back.leaves()["name"][0] == "no"
        assert sc.to_rules(back)["right"]["left"] == {"stop": True}
    assert sc.pruning_path(tree).n_leaves[-1] == 1


@pytest.mark.parametrize(
    ("right", "message"),
    [
        (split("smoth", below=1), "node R .*Did you mean 'smooth'"),
        (split("colour", in_=["z"]) | {"name": "odd"}, r"node R \('odd'\) names the level 'z'"),
        (split("smooth", below=-1), "node R contradicts"),
        (split("colour", split("colour", in_=["c"]), in_=["a"]), "node RL contradicts"),
        (split("few", below=99, missing="left"), "node RR is reached by no training row"),
        (split("few", below="1,5"), "node R cuts 'few' at '1,5'"),
        (split("few", in_=[1]), "node R lists levels"),
        (split("colour", below="b"), "node R cuts 'colour'"),
        (split("grade", in_=["mid"]), "node R does not cut"),
        (split("colour", in_=["a"], not_in=["a"]), "node R has 'a' in both"),
        (split("few", below=1, missing="up"), "node R has missing"),
        (split("few", below=1, stop=True), "node R has both"),
        (split("few", bellow=1), "node R has the unknown key"),
        ({"column": "few", "below": 1, "left": {}}, "node R has no right"),
        ("leaf", "node R is 'leaf'"),
    ],
)
def test_bad_rules_name_the_node(frame, right, message):
    rules = split("smooth", right=right, below=0)
    with pytest.raises(sc.InputError, match=message):
        sc.from_rules(rules, TASK, frame)
    with pytest.raises(sc.InputError, match=message):
        sc.fit(frame, TASK, start=rules, select=None)


def test_an_exported_constraint_is_checked(frame):
    fit = sc.fit(frame, TASK, growth=sc.Growth(monotone={"smooth": 1}), select=None)
    rules = sc.to_rules(fit)
    assert sc.from_rules(rules, data=frame).n_leaves == fit.tree.n_leaves
    with pytest.raises(sc.InputError, match="contradicts the monotone constraint on 'smooth'"):
        sc.from_rules(rules, data=frame.assign(y=-frame.y))


def test_a_damaged_origin_is_refused(frame):
    rules = sc.to_rules(grow(frame, TASK, growth=sc.Growth(max_depth=1)))
    with pytest.raises(sc.InputError, match="origin in the rules is damaged"):
        sc.from_rules(rules | {"origin": rules["origin"][:-40]}, data=frame)
