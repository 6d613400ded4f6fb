import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import secateur as sc
from tests.problems import FEATURES, grow, problem

NUMBERS = sc.Regression("y")


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.convert_dtypes])
def test_every_kind_of_frame_gives_the_same_fit(convert):
    frame, task, _ = problem("costs", 0, 300, 0.1)
    features = [name for name in FEATURES if name != "grade"]
    fit, other = sc.fit(frame, task, features), sc.fit(convert(frame), task, features)
    assert str(fit) == str(other)
    assert (fit.tree.predict(convert(frame)) == other.tree.predict(frame)).all()


def test_nan_and_null_are_both_missing_in_polars():
    frame = pl.DataFrame({"x": [1.0, 2.0, None, float("nan")], "y": [0, 0, 1, 1]})
    assert grow(frame, NUMBERS).nodes().condition[2] == "x is missing"


def test_an_enum_keeps_its_order():
    sizes = pl.Series(["small", "medium", "large"], dtype=pl.Enum(["small", "medium", "large"]))
    assert grow(pl.DataFrame({"x": sizes, "y": [0, 9, 0]}), NUMBERS).n_leaves == 3


def test_bands_made_by_cut_are_ordered_levels():
    frame = pd.DataFrame({"x": pd.cut([1, 5, 9], [0, 3, 6, 10]), "y": [0, 0, 1]})
    tree = grow(frame, NUMBERS)
    assert tree.nodes().condition[2] == "x = (6, 10]"
    assert tree.predict(frame).tolist() == [0, 0, 1]


def test_categories_map_by_label_and_not_by_code():
    tree = grow({"x": pd.Categorical(["a", "b", "c"]), "y": [1, 2, 3]}, NUMBERS)
    assert tree.predict({"x": pd.Categorical(["a", "b", "c"], ["z", "c", "b", "a"])}).tolist() == [1, 2, 3]


@pytest.mark.parametrize("trained", [[1, 2], ["1", "2"], [1.0, 2.0]])
@pytest.mark.parametrize("given", [[2, 1], ["2", "1"], [2.0, 1.0], ["2.0", "1.0"], [Decimal(2), Decimal(1)]])
@pytest.mark.parametrize("categorical", [None, ["x"]])
@pytest.mark.filterwarnings("error")
def test_a_column_that_changed_kind_is_matched(trained, given, categorical):
    tree = grow({"x": trained, "y": [10, 20]}, NUMBERS, categorical=categorical)
    assert tree.predict({"x": given}).tolist() == [20, 10]


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["a", "b"], [0, 1]),
        ([0, 1], ["a", "b"]),
        ([True, False], ["on", "off"]),
        (pd.to_datetime(["2024-01-01", "2024-06-01"]), [1, 2]),
        (pd.to_datetime(["2024-01-01", "2024-06-01"]), ["01/02/2024"]),
        (pd.to_datetime(["2024-01-01", "2024-06-01"], utc=True), pd.to_datetime(["2024-01-01"])),
        ([1, 2], pd.to_datetime(["2024-01-01"])),
    ],
)
def test_a_column_that_cannot_be_matched_is_refused(trained, given):
    with pytest.raises(sc.InputError, match="Column 'x'"):
        grow({"x": trained, "y": [10, 20]}, NUMBERS).predict({"x": given})


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        (pd.to_datetime(["2024-01-01", "2024-01-04"]), "2024-01-03"),
        ([datetime.date(1890, 5, 1), datetime.date(1890, 5, 2)], "1890-05-02"),
        (pd.to_datetime(["2024-01-01 10:00:00", "2024-01-01 10:00:01"]), "2024-01-01 10:00:01"),
        (pd.to_datetime(["2024-01-01 10:00+02:00", "2024-01-01 12:00+02:00"]), "2024-01-01 09:00:00+00:00"),
        ([datetime.time(8), datetime.time(9)], "08:30:00"),
        (pd.to_timedelta([1, 2], "h"), "1:30:00"),
    ],
)
def test_dates_and_times_are_ordered_and_print_as_such(values, printed):
    frame = pd.DataFrame({"x": values, "y": [0, 1]})
    tree = grow(frame, NUMBERS)
    assert tree.nodes().condition[1] == f"x < {printed}"
    assert tree.predict(frame).tolist() == tree.predict(frame.astype(str)).tolist() == [0, 1]


@pytest.mark.parametrize("x", [[1.0, 2, 2], ["a", "b", "b"], [True, False, False], pd.to_datetime([0, 10**18, 10**18])])
def test_a_column_of_nothing_but_missing_values_follows_the_heavier_child(x):
    tree = grow({"x": x, "y": [0, 1, 1]}, NUMBERS)
    assert tree.predict({"x": [None]}) == tree.predict({"x": [np.nan]}) == [1]


def test_identifiers_are_left_out_aloud_unless_named():
    frame = pd.DataFrame({"name": [f"p{x}" for x in range(50)], "rownames": range(50), "x": range(50), "y": range(50)})
    fit = sc.fit(frame, NUMBERS)
    assert list(fit.importance.index) == ["x"]
    assert "'name'" in fit.notes[0]
    assert "'rownames'" in fit.notes[1]
    assert len(sc.fit(frame, NUMBERS, ["name", "rownames"]).importance) == 2


def test_an_empty_frame_has_no_predictions():
    frame, task, _ = problem("binary", 0)
    assert grow(frame, task).predict_proba(frame[:0]).shape == (0, 2)


STEPS = np.arange(80) % 4


@pytest.mark.parametrize(
    "x",
    [
        pd.arrays.SparseArray(STEPS),
        pd.arrays.SparseArray(STEPS > 1),
        pd.period_range("2020-01", periods=4, freq="M")[STEPS],
        pd.interval_range(8, 12)[STEPS],
    ],
)
def test_pandas_own_types_are_read(x):
    frame = pd.DataFrame({"x": x, "y": STEPS > 1})
    tree = sc.fit(frame, sc.Classification("y"), select=None).tree
    assert tree.n_leaves == 2
    assert tree.predict(frame[::-1][:2]).tolist() == [True, True]
    assert tree.predict(frame).tolist() == frame.y.tolist()


def test_a_dictionary_may_repeat_a_label_or_list_a_null():
    x = pa.DictionaryArray.from_arrays(pa.array(STEPS), pa.array(["p", "p", None, "r"]))
    tree = sc.fit(pa.table({"x": x, "y": STEPS == 0}), sc.Classification("y", risk="gini"), select=None).tree
    assert tree.schema[0].levels == ("p", "r")
    assert tree.predict_proba({"x": ["p", "r", None]})[:, 1].tolist() == [0.5, 0, 0]


def test_mixed_types_are_named_by_row():
    with pytest.raises(sc.InputError, match=r"row 2 .* has 'x'"):
        sc.fit(pd.DataFrame({"x": [1, 2.5, "x"], "y": [1, 2, 3]}), sc.Regression("y"))
