"""A model reads new rows as it read its training file, or names the conflict."""

import csv
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secateur as sc

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
FIT = "fit t.csv --target y --select none --min-samples-leaf 1 --min-samples-split 2 -o m.json"

pytestmark = pytest.mark.filterwarnings("ignore::secateur.SecateurWarning")


def write(name, x, **more):
    pd.DataFrame({"x": x, "other": "a", **more}).to_csv(name, index=False)


def train(run, low, high, options=""):
    """A tree that says "low" for the first cells and "high" for the others."""
    write("t.csv", [*low, *high], y=["low"] * len(low) + ["high"] * len(high))
    run(f"{FIT} {options}")
    return sc.load("m.json")


def predictions(run, x, options="", **more):
    """What the command and each way into the library predict, which must be the same."""
    write("new.csv", x, **more)
    by_command = [
        row["prediction"] for row in csv.DictReader(io.StringIO(run(f"predict m.json new.csv {options}").out))
    ]
    if not options:
        fit = sc.load("m.json")
        assert fit.tree.predict(sc.read_table("new.csv", model=fit)).tolist() == by_command
        assert fit.tree.predict({"x": x, **more}).tolist() == by_command
    return by_command


def refusal(run, x, **more):
    write("new.csv", x, **more)
    fit = sc.load("m.json")
    for read in (lambda: {"x": x, **more}, lambda: sc.read_table("new.csv", model=fit)):
        with pytest.raises(sc.InputError, match="Column 'x'"):
            fit.tree.predict(read())
    return run("predict m.json new.csv", code=1).err


KILOS = [f"{weight} kg" for weight in range(1, 21)]


@pytest.mark.parametrize(
    ("option", "low", "high"),
    [
        ("--missing=-999", ["1", "2"], ["8", "-999"]),
        ("--missing=-999", ["1.5", "2.5"], ["8.5", "-999.0"]),
        ("--missing=unknown --missing 99", ["1", "99", "unknown"], ["8", "9", "10", "11"]),
        ("--missing=none --categorical x", ["1", "2", "2", "2"], ["none", ""]),
        ("--percent points", ["10%", "20%"], ["80%", "90%"]),
        ("--decimal comma", ["900", "4,500"], ["4.500", "5.000"]),
        ("--decimal point", ["900", "4.500"], ["4,500", "5,000"]),
        ("--first-year 1930", ["13/01/35", "13/01/55"], ["13/01/75", "13/01/20"]),
        ("--date-order month-first", ["01.02.2023", "02.11.2023"], ["11.02.2023", "12.01.2023"]),
        ("--not-missing NULL", ["NULL", "b"], ["", "c", "c", "c"]),
        ("--label-case keep", ["north"], ["North"]),
    ],
)
@pytest.mark.slow
def test_an_option_given_in_fitting_need_not_be_given_again(run, option, low, high):
    train(run, low, high, option)
    assert predictions(run, [*low, *high]) == ["low"] * len(low) + ["high"] * len(high)
    assert [predictions(run, [cell])[0] for cell in (low[-1], high[-1])] == ["low", "high"]


@pytest.mark.parametrize(
    ("low", "high", "cell", "expected"),
    [
        (["100,5"], ["4.500,25"], "4.500", "high"),
        (["100.5"], ["4,500.25"], "4,500", "high"),
        (["100.5"], ["4,500.25"], "4.500", "low"),
        (["100,5"], ["4.500,25"], "4500.25", "high"),
        (["02.13.2023"], ["11.25.2023"], "11.02.2023", "high"),
        (["13/02/2023"], ["25/11/2023"], "11/02/2023", "low"),
        (["13/02/2023"], ["25/11/2023"], "2023-11-02", "high"),
        (["$100"], ["$900"], "900", "high"),
        (KILOS[:10], KILOS[10:], "18 kgs", "high"),
        (["0.1"], ["0.8"], "10%", "low"),
        (["NA", "ZA"], ["BW", "BW", "BW"], "NA", "low"),
        (["01067"], ["80331", "80331"], "1067", "low"),
        (["North "], ["South", "South"], " NORTH", "low"),
    ],
)
@pytest.mark.slow
def test_one_new_cell_is_read_the_training_way(run, low, high, cell, expected):
    train(run, low, high)
    assert predictions(run, [cell]) == [expected]


@pytest.mark.parametrize(
    ("low", "high", "cells", "message"),
    [
        (["10%"], ["80%"], ["10"], "no percent sign"),
        (["10"], ["80"], ["10%"], "is a percentage"),
        (["$100"], ["$900"], ["¥900"], "is in ¥, but the tree was grown on values in $"),
        (["100 €"], ["900 €"], ["5", "GBP 9"], "'GBP 9' on line 3 is in GBP"),
        (KILOS[:10], KILOS[10:], ["900 g"], "is in g, but the tree was grown on values in kg"),
        (["100,5"], ["4.500,25"], ["4.500", "0.25"], "grown on decimal commas, but '0.25' on line 3 shows"),
        (["2/13/2023"], ["11/25/2023"], ["1/2/2023", "25/2/2023"], "grown on month-first dates"),
    ],
)
def test_a_conflict_with_training_is_named(run, low, high, cells, message):
    train(run, low, high)
    assert message in refusal(run, cells)


def test_the_remedies_work(run):
    train(run, ["10%"], ["80%"])
    assert predictions(run, ["10", "80"], "--percent points") == ["low", "high"]
    assert predictions(run, ["0.1", "0.8"], "--percent fraction") == ["low", "high"]
    train(run, ["10"], ["80"])
    assert predictions(run, ["10%", "80%"], "--percent points") == ["low", "high"]
    train(run, ["100,5"], ["4.500,25"])
    assert predictions(run, ["4.500", "4500.25"], "--decimal point") == ["low", "high"]


def test_another_column_can_show_that_the_convention_changed(run):
    train(run, ["100.5"], ["4500.25"])
    assert "another column shows decimal commas" in refusal(run, ["4.500"], rate=["0,5"])


def test_typed_numbers_follow_the_conventions_that_still_apply(run):
    assert train(run, ["1", "2"], ["8", "-999"], "--missing=-999").tree.predict({"x": [-999, 1]}).tolist() == [
        "high",
        "low",
    ]
    tree = train(run, ["10%"], ["80%"]).tree
    assert tree.predict({"x": [0.1, 0.8]}).tolist() == ["low", "high"]
    with pytest.raises(sc.InputError, match=r"percentages.*has 10\."):
        tree.predict({"x": [10]})


def test_a_missing_code_applies_to_parquet_too(run):
    pd.DataFrame({"x": [1, 2, 8, -999], "y": list("aabb")}).to_parquet("t.parquet")
    assert "or missing" in run(f"{FIT.replace('csv', 'parquet')} --missing=-999").out


@pytest.mark.parametrize(
    ("option", "low", "high", "cells"),
    [
        ("", ["100,5"], ["4.500,25"], ["4.500"]),
        ("", ["02.13.2023"], ["11.25.2023"], ["11.02.2023"]),
        ("--percent points", ["10%"], ["80%"], ["80%"]),
        ("--first-year 1900", ["13/01/35"], ["13/01/75"], ["13/01/35"]),
        ("", ["$100"], ["$900"], ["¥900"]),
        ("--label-case keep", ["north"], ["North"], ["north", "North"]),
        ("--not-missing NA", ["NA"], ["rent"], ["NA", "", "rent"]),
    ],
)
def test_a_file_that_was_read_otherwise_without_the_model_is_refused(run, option, low, high, cells):
    fit = train(run, low, high, option)
    write("new.csv", cells)
    with pytest.raises(sc.InputError, match="Column 'x'"):
        fit.tree.predict(sc.read_table("new.csv"))


def test_a_level_called_na_survives_a_file_of_one_row(run):
    fit = train(run, ["NA"], ["ZA", "ZA"])
    write("new.csv", ["NA"])
    assert fit.tree.predict(sc.read_table("new.csv")).tolist() == ["low"]


def test_a_frame_from_the_reader_teaches_the_model_its_conventions(tmp_path):
    write(tmp_path / "t.csv", ["900", "4,500", "4.500", "-999"], y=list("aabb"))
    frame = sc.read_table(tmp_path / "t.csv", decimal="comma", missing=[-999])
    frame[frame.other == "a"].to_parquet(tmp_path / "t.parquet")
    tree = sc.fit(frame[["x", "y"]].sample(frac=1), sc.Classification("y"), growth=sc.Growth(2, 1), select=None).tree
    assert tree.predict({"x": ["4.500", "4,500", "-999"]}).tolist() == ["b", "a", "b"]


@pytest.mark.parametrize("change", [str.upper, str.title, " {} ".format])
def test_the_library_and_the_command_match_labels_alike(run, change):
    run(f"fit {LOANS} --target default -o m.json")
    loans, tree = pd.read_csv(LOANS), sc.load("m.json").tree
    loans.assign(housing=loans.housing.map(change)).to_csv("new.csv", index=False)
    run("predict m.json new.csv -o p.csv")
    assert "housing" in tree.features
    assert pd.read_csv("p.csv").prediction.tolist() == tree.predict(loans).tolist()
    assert tree.predict(pd.read_csv("new.csv")).tolist() == tree.predict(loans).tolist()


@pytest.mark.parametrize("blank", [None, np.nan, "", "NA"])
@pytest.mark.parametrize(("low", "high"), [("1", "8"), ("a", "b"), ("2024-01-01", "2024-06-01")])
@pytest.mark.slow
def test_a_predictor_that_has_gone_wholly_missing_is_refused_unless_one_insists(run, low, high, blank):
    tree = train(run, [low], [high, high]).tree
    assert "never missing in training" in refusal(run, [blank] * 3)
    assert predictions(run, [blank] * 3, "--allow-missing") == ["high"] * 3
    assert tree.predict({"x": [blank] * 3}, allow_missing=True).tolist() == ["high"] * 3
    assert predictions(run, [blank, low]) == ["high", "low"]
    with pytest.warns(sc.SecateurWarning, match="never missing in training"):
        tree.predict({"x": [blank]})
    with warnings.catch_warnings(action="error"):
        train(run, [low], [high, ""]).tree.predict({"x": [blank] * 3})


def test_the_target_and_the_weights_are_read_as_in_training(run):
    random = np.random.default_rng(0)
    for name in ("t.csv", "new.csv"):
        x = random.random(200)
        y = [*np.where(x > 0.5, "4.500", "1.000")[1:], "-999"]
        write(name, (x * 1e6).astype(int), y=y, w="2.000")
    run("fit t.csv --target y --task regression --bounds 0 5000 --weights w --weight-kind frequency -o m.json "
        "--decimal comma --missing=-999", code=0)  # fmt: skip
    by_command = run("certify m.json new.csv").out
    certificate = sc.certify(sc.load("m.json"), pd.read_csv("new.csv", dtype=str))
    assert certificate.n == 199 * 2000
    assert "398,000 held-out observations" in " ".join(by_command.split())
