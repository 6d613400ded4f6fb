"""A frame's text is read as a file's is, and its Python objects keep what they hold."""

import datetime
import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import secateur as sc
from tests.problems import grow

NUMBERS = sc.Regression("y")
DAYS = pd.date_range("2024-01-01", periods=20)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("trained", "kind", "later"),
    [
        (DAYS.strftime("%Y-%m-%d"), "date", "2025-06-01"),
        (DAYS.strftime("%d/%m/%Y"), "date", "01/02/2024"),
        (DAYS.strftime("%d %b %Y 09:30"), "datetime", "3 Mar 2024 10:00"),
        ([f"{x}.5" for x in range(20)], "number", "100.25"),
        ([f"{x},5" for x in range(20)], "number", "1.000"),
        ([f"${x * 100:,.2f}" for x in range(20)], "number", "$5,000"),
        ([f"{x}:15" for x in range(20)], "time", "11:00 PM"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_figures_held_as_text_keep_their_order(frame, trained, kind, later):
    data = {"x": list(trained), "y": [0] * 10 + [1] * 10}
    tree = grow(frame(data), NUMBERS)
    from_file = grow(sc.read_table(io.StringIO(pd.DataFrame(data).to_csv(index=False))), NUMBERS)
    assert tree.schema[0].kind == kind
    assert (tree.schema, tree.text()) == (from_file.schema, from_file.text())
    assert tree.predict(frame({"x": [later, trained[0]]})).tolist() == [1, 0]


def test_a_frames_other_columns_settle_what_one_leaves_open():
    frame = {"x": ["1.000", "2.000", "900"], "other": ["0,5", "1", "2"], "y": [1, 1, 0]}
    assert grow(frame, NUMBERS, features=["x"]).nodes().condition[1] == "x <= 949"
    with pytest.raises(sc.InputError, match=r"'1/2/2024' on row 0 .* day or the month first.*`categorical`"):
        grow({"x": ["1/2/2024", "3/4/2024"], "y": [0, 1]}, NUMBERS)


def test_a_stray_word_among_numbers_is_refused_unless_they_are_declared_labels():
    frame = pd.DataFrame({"x": [*map(str, range(60, 139)), "12O"] * 2, "y": np.arange(160.0)})
    with pytest.raises(sc.InputError, match=r"'x': '12O' on row 79 .*`categorical`"):
        sc.fit(frame, NUMBERS)
    assert len(grow(frame, NUMBERS, categorical=["x"]).schema[0].levels) == 80
    assert len(grow(frame.astype({"x": "category"}), NUMBERS, features=["x"]).schema[0].levels) == 80


@pytest.mark.parametrize("labels", [["01067", "80331"], ["18-25", "26-40"], ["North ", "North"], ["NA", "true"]])
def test_labels_stay_as_they_are_given(labels):
    assert set(grow({"x": labels, "y": [0, 1]}, NUMBERS).schema[0].levels) == set(labels)


@pytest.mark.parametrize("first", [datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1)])
def test_dates_among_datetimes_lose_no_time(first):
    x = [first, datetime.datetime(2024, 1, 1, 9), None, pd.Timestamp("2024-01-01 17:00"), datetime.date(2024, 1, 2)]
    frame = pd.DataFrame({"x": pd.Series(x, dtype=object), "y": range(5)})
    assert grow(frame, NUMBERS).predict(frame).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("naive", [datetime.datetime(2024, 1, 1), datetime.date(2024, 1, 1), pd.Timestamp(2024, 1, 1)])
@pytest.mark.parametrize("order", [1, -1])
def test_times_with_and_without_a_zone_are_refused(naive, order):
    x = pd.Series([naive, datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)][::order], dtype=object)
    with pytest.raises(sc.InputError, match="with and without a time zone"):
        grow(pd.DataFrame({"x": x, "y": [0, 1]}), NUMBERS)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, lambda data: _through_parquet(pa.table(data))])
def test_uuids_are_left_out(convert):
    keys = [uuid.UUID(int=row * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128) for row in range(100)]
    fit = sc.fit(convert({"token": keys, "x": list(range(100)), "y": [0] * 50 + [1] * 50}), NUMBERS)
    assert [column.name for column in fit.tree.schema] == ["x"]


def _through_parquet(table):
    from pyarrow import parquet

    parquet.write_table(table, content := io.BytesIO())
    return sc.read_table(io.BytesIO(content.getvalue()))


@pytest.mark.parametrize("value", ["Inf", "-Infinity", "1e400"])
def test_a_decimal_that_arrow_cannot_hold_is_a_clear_error(value):
    with pytest.raises(sc.InputError, match=r"Column 'x'.*astype\(float\)"):
        grow({"x": [Decimal(1), Decimal(value)], "y": [0, 1]}, NUMBERS)
