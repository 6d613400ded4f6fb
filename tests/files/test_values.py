"""How the cells of one column are understood, and when they are refused."""

import datetime
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from secateur.errors import InputError

MANY = [str(number) for number in range(20, 60)]


def values(series):
    return [None if pd.isna(value) else value for value in series]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["($1,200.50)", "-$3", "$-4", "$ (5)", "$ -", "6.50-"], [-1200.5, -3, -4, -5, 0, -6.5]),
        (["−1.5", "+2", ".5", "１２"], [-1.5, 2, 0.5, 12]),
        (["7%", "0", "12.5 %", "1e1%"], [0.07, 0, 0.125, 0.1]),
        (["1", "None", "?", "#DIV/0!", "-inf"], [1, None, None, None, -np.inf]),
        (["TRUE", "false", ""], [True, False, None]),
    ],
)
def test_numbers_and_booleans(column, cells, expected):
    assert values(column(cells)) == expected


@pytest.mark.parametrize(("suffix", "scale"), [("", 1), (" €", 1), ("%", 100)])
def test_numbers_are_correctly_rounded(column, suffix, scale):
    random = np.random.default_rng(1)
    texts = [f"{whole}.{part}" for whole, part in random.integers(1, 10**12, (2000, 2))]
    expected = [float(Fraction(text) / scale) for text in texts]
    assert column([text + suffix for text in texts]).tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["01067", "80331"],
        [*MANY * 10, "007"],
        ["0", "1", "2", "3+", "3+"],
        ["yes", "no"],
        ["12345678901234567890", "12345678901234567891"],
        ["18-25", "26-40", "65+"],
        ["2011-12", "2012-13"],
        ["1.2.10", "1.3.11"],
        ["20-45-77", "40-11-62"],
        [*MANY, *(f"PC {number}" for number in MANY[:15])],
        [f"{number}{seat}" for number in MANY for seat in "AB"],
        ["None", "Basic", "-"],
        ["NA", "ZA", "BW"],
        ["AA", "Aa", "aa"],
    ],
)
def test_labels_stay_as_typed(column, cells):
    read = column(cells)
    assert read.dtype == "category"
    assert read.tolist() == cells


def test_na_is_missing_among_words_and_where_r_wrote_it(read, column):
    assert values(column(["rent", "NA", "owner"])) == ["rent", None, "owner"]
    assert values(read('"","state"\n"1","TX"\n"2",NA\n')["state"]) == ["TX", None]
    assert values(read('"","country"\n"1","ZA"\n"2","NA"\n')["country"]) == ["ZA", "NA"]


def test_labels_merge_to_the_commonest_spelling_in_any_row_order(column):
    cells = ["north", "North", " North", "South", "SOUTH", "New  York", "New York", "New York"]
    expected = ["North"] * 3 + ["SOUTH"] * 2 + ["New York"] * 3
    assert column(cells).tolist() == expected
    assert column(cells[::-1]).tolist() == expected[::-1]
    assert column(["Y", "y", "Y", "N"]).tolist() == ["Y", "Y", "Y", "N"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["13/02/2024", "1/3/2024"], ["2024-02-13", "2024-03-01"]),
        (["2/13/2024 12:05 AM", "1/3/2024 1:00:30 pm"], ["2024-02-13 00:05", "2024-01-03 13:00:30"]),
        (["01.02.2024", "2024-03-04"], ["2024-02-01", "2024-03-04"]),
        (["1st March 1650", "31-Dec-99", "9999-12-31"], ["1650-03-01", "1999-12-31", "9999-12-31"]),
        (["1970 Q2", "Q4 1999", "1960 Feb"], ["1970-04-01", "1999-10-01", "1960-02-01"]),
        (["1991 W06", "2020-W01", "2020W53"], ["1991-02-04", "2019-12-30", "2020-12-28"]),
        (["2024-01", "2024-02"], ["2024-01-01", "2024-02-01"]),
        (["2024-01-01T12:00:00+02:00", "2024-01-01T12:00:00Z"], ["2024-01-01 10:00Z", "2024-01-01 12:00Z"]),
        (["2024/01/01 12:00 -0530", "2024-01-01 1:00:00.25 UTC"], ["2024-01-01 17:30Z", "2024-01-01 01:00:00.25Z"]),
    ],
)
def test_dates(column, cells, expected):
    assert values(column([*cells, ""])) == [*map(pd.Timestamp, expected), None]


def test_times_and_durations(column):
    assert values(column(["9:05", "11:30:15 PM", ""])) == [datetime.time(9, 5), datetime.time(23, 30, 15), None]
    spans = pd.Series(pd.to_timedelta(["26h", "-1h", "1.5s"]))
    assert column(spans.astype(str)).tolist() == spans.tolist()
    assert column(["26:00:00", "-1:00:00", "0:00:01.5"]).tolist() == spans.tolist()


@pytest.mark.parametrize(
    ("cells", "message", "options", "last"),
    [
        (["5", "1,234"], "'1,234' on line 3.*decimal='point'", {"decimal": "point"}, 1234),
        (["5", "1,234"], "decimal='comma'", {"decimal": "comma"}, 1.234),
        ([*MANY, "12O4"], r"'12O4' on line 42.*missing=\['12O4'\]", {"missing": ["12O4"]}, None),
        (["0", "1", "1", "l"], "'l' on line 5.*kinds={'x': 'category'}", {"kinds": {"x": "category"}}, "l"),
        ([*MANY, *["<5"] * 60], "'<5' on line 42", {"missing": "<5"}, None),
        (["250.1", "038.9"], "'038.9' on line 3.*kinds={'x': 'number'}", {"kinds": {"x": "number"}}, 38.9),
        (["1/1/2024", "1/2/2024"], "'1/2/2024' on line 3", {"date_order": "day-first"}, pd.Timestamp(2024, 2, 1)),
        (["1/2/2024"], "date_order='month-first'", {"date_order": "month-first"}, pd.Timestamp(2024, 1, 2)),
        (["13/1/55"], "'13/1/55' on line 2.*first_year=", {"first_year": 1930}, pd.Timestamp(1955, 1, 13)),
    ],
)
def test_an_ambiguity_names_its_place_and_the_option_settles_it(column, cells, message, options, last):
    with pytest.raises(InputError, match=f"Column 'x'.*{message}"):
        column(cells)
    assert values(column(cells, **options))[-1] == last


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2,5"], "decimal points and decimal commas"),
        (["$5", "€5"], "currencies"),
        (["5%", "0.05"], "percentages and plain numbers"),
        ([f"{number} {unit}" for number in MANY for unit in ("kg", "g")], "'20 kg' on line 2"),
        (["13/1/2024", "1/13/2024"], "day-first dates and month-first"),
        (["2024-01-01", "2023-02-29"], "'2023-02-29' on line 3"),
        (["2024-01-01", "2024-01-02", "soon"], "'soon' on line 4"),
        (["2024-01-01 10:00Z", "2024-01-01 10:00"], "time zone"),
        (["59:10", "1:02:03"], "two and of three parts"),
    ],
)
def test_contradictions_are_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


def test_other_columns_settle_what_one_leaves_open(read):
    frame = read("a\tb\tc\td\n1.234\t0,5\t1/2/2024\t13/2/2024\n")
    assert (frame["a"][0], frame["c"][0]) == (1234, pd.Timestamp(2024, 2, 1))
    assert "'a', 'b': the decimal mark is a comma (`decimal`)." in frame.attrs["notes"]
    with pytest.raises(InputError, match="thousands or decimals"):
        read("a;b\n1.234;x\n2.500;y\n")


def test_overrides(column):
    assert column(["12%"], percent="points").tolist() == [12]
    assert values(column(["-999.0", "1.5"], missing=["-999"])) == [None, 1.5]
    assert column(["NA", "rent"], not_missing=["NA"]).tolist() == ["NA", "rent"]
    assert column(["Rent", "rent"], label_case="keep").tolist() == ["Rent", "rent"]
    assert column(["CA", "ca", "CA"], label_case="merge").tolist() == ["CA"] * 3
    assert column(["20240131"], kinds={"x": "date"}).tolist() == [pd.Timestamp(2024, 1, 31)]
