"""Headers, rows, limits, and reading on a model's behalf."""

import datetime
import decimal
import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from secateur.data.schema import KINDS
from secateur.errors import InputError
from secateur.files import grid, source
from secateur.files.table import read_table
from tests.files.conftest import load_table


def load(text, **arguments):
    return load_table(io.StringIO(text), **arguments)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (",,\n,,\n", {}, "no column names"),
        ("a,b\n", {}, "no rows"),
        ("1.5,2\n3.5,4\n", {}, "No row of column names"),
        ("a,b,a\n1,2,3\n", {}, r"Columns 1 and 3 are both named 'a' \(line 1\)"),
        ("a,b\n1,2\n3,4\n5,6\n1,234,5\n", {}, "Line 5 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "quote on line 3"),
        ('a,b\n1,"x\n2,"y\n3,z\n', {}, "quote on line 2"),
        ('T\n\na,b\n"two\nlines",1\n\nx,2\ny,3\nz,oops\n', {}, "'oops' on line 9"),
        ("a,lapsed\n1,x\n", {"target": "lapse"}, "Did you mean 'lapsed'"),
        ("a,label\nx,ok\ny,fraud\nz,fraud\n", {"target": "fraud"}, "no column 'fraud'"),
        ("a,b\n1,2\n", {"kinds": {"c": "number"}}, "no column .* a kind is given"),
        ("a,b\n1,2\n", {"kinds": {"a": "numbr"}}, "Did you mean 'number'"),
        ("a,b\n1,2\n", {"seperator": ";"}, "Did you mean 'separator'"),
        ("a,b\n1,2\n", {"encoding": "klingon"}, "no encoding"),
        ("a,b\n1,2\n", {"sheet": 1}, "not a workbook"),
        ("a,b\n1,2\n", {"header_line": 9}, "empty from line 9"),
        (bytes(range(256)) * 4, {}, "not"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="over the limit of 20,000"):
        read("a," * grid.MAX_COLUMNS + "b\n")
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(gzip.compress(b"a,b\n" * 1000))


@pytest.mark.parametrize("members", [1, 3, 60])
def test_a_gzip_past_the_limit_is_refused_before_it_is_held(read, monkeypatch, members):
    monkeypatch.setattr(source, "MAX_BYTES", 50_000_000)
    content = gzip.compress(b"a,b\n" * (15_000_000 // members), 1) * members
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over the limit"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_layout_options(read):
    assert read("город x\nМосква 1\n".encode("cp1251"), encoding="cp1251", separator="space")["город"][0] == "Москва"
    assert list(read("a,b\nc,d\n1,2\n", header_line=2)) == ["c", "d"]
    assert read("a,b\nx,1\nTotal,1\n", keep_footer=True)["a"].tolist() == ["x", "Total"]


@pytest.mark.parametrize("text", ["loss,n\nTotal,1\nPart,2\nTotal,3\n", "firm,town\nA,x\nB,y\nTotal,Paris\n"])
def test_a_label_called_total_is_data(read, text):
    assert len(read(text)) == 3


def test_a_header_of_years_or_with_gaps_is_not_passed_over(read):
    assert list(read("town,2023,2024\nx,1,2\ny,n/a,n/a\n")) == ["town", "2023", "2024"]
    assert list(read("a,,c,d\nw,x,y,z\ns,t,u,v\n")) == ["a", "column 2", "c", "d"]


def test_a_rule_below_the_header_is_skipped_and_a_row_of_missing_values_is_not(read):
    assert len(read("age,n\n---,-\n1,2\n")) == 1
    assert len(read("age,n\n-,-\n1,2\n")) == 2


def test_short_rows_are_padded_and_noted():
    loaded = load("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    assert loaded.frame["c"].isna().tolist() == [False, True, False]
    assert "line 3" in loaded.notes[0]


def test_rows_are_indexed_by_their_lines():
    assert load("Title\n\na,b,c\n1,2,3\n\n4,5,6\n").frame.index.tolist() == [4, 6]
    assert load('a,b\n1,"x\ny"\n2,z\n').frame.index.tolist() == [2, 4]


def test_names_take_the_callers_spelling_and_exact_ones_win():
    frame = load("X,x, Sum Insured\n1,2,3\n", names=["x", "sum_insured"]).frame
    assert frame.iloc[0].to_dict() == {"X": 1, "x": 2, "sum_insured": 3}


def test_only_the_named_columns_are_interpreted():
    text = "odd,odd,code,n\n1/2/2024,1,1,007\n3/4/2024,2,1.0,8\n5/6/2024,x,Ab,9\n,,ab,9\n"
    kinds, levels = {"code": "ordered", "n": "number"}, {"code": ["1", "1.0", "Ab", "ab"]}
    loaded = load(text, names=["code", "n", "absent"], kinds=kinds, levels=levels, only=True)
    assert loaded.frame.to_dict("list") == {"code": ["1", "1.0", "Ab", "ab"], "n": [7, 8, 9, 9]}
    assert list(loaded.cells) == ["odd", "odd", "code", "n"]
    assert loaded.cells["n"][0] == "007"


@pytest.mark.parametrize("others", ["", "2,ZA\n", "2,Other\n"])
@pytest.mark.parametrize("levels", [["NA", "ZA"], ["ZA"]])
def test_a_models_levels_decide_na_whatever_the_other_rows(others, levels):
    asked = {"names": ["c"], "kinds": {"c": "category"}, "levels": {"c": levels}, "only": True}
    assert pd.isna(load("n,c\n1,NA\n" + others, **asked).frame["c"].iloc[0]) == ("NA" not in levels)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("body", ["", "1,\n"])
def test_a_column_without_values_reads_as_any_kind(kind, body):
    frame = load("n,c\n" + body, names=["c"], kinds={"c": kind}, only=True).frame
    assert frame["c"].isna().tolist() == [True] * bool(body)


def test_parquet_types(read):
    original = pd.DataFrame(
        {
            "size": pd.Categorical(["small", None], ["small", "large"], ordered=True),
            "count": pd.array([1, None], "Int8"),
            "flag": [True, False],
            "amount": [decimal.Decimal("1.100"), None],
            "seen": pd.to_datetime(["2024-07-01 12:00", None]).tz_localize("Europe/Paris"),
            "at": [datetime.time(9, 30), None],
        }
    )
    frame = read(original.to_parquet())
    assert frame["size"].equals(original["size"])
    assert frame.iloc[0].tolist()[1:] == [1, True, 1.1, pd.Timestamp("2024-07-01 10:00Z"), datetime.time(9, 30)]
    assert frame.iloc[1].isna().tolist() == [True, True, False, True, True, True]
    assert read(original.to_parquet(), kinds={"count": "category"})["count"][0] == "1"
    with pytest.raises(InputError, match=r"'nested'.*not one value"):
        read(pd.DataFrame({"nested": [[1], [2]]}).to_parquet())


@pytest.mark.slow
def test_a_late_oddity_in_a_large_file_is_seen(read):
    text = "n,code,x\n" + "".join(f"{row},{row % 50},{row}.5\n" for row in range(300_000))
    frame = read(text + '1,007,"1,200.5"\n')
    assert frame["n"].dtype == np.int64
    assert frame.iloc[-1].tolist() == [1, "007", 1200.5]
    with pytest.raises(InputError, match="'oops' on line 300002"):
        read(text + "1,7,oops\n")


@pytest.mark.slow
def test_scrambled_text_gives_a_table_or_our_own_error(read):
    random = np.random.default_rng(3)
    pieces = [*',,,,;\t\n\n\n\r"" .-%$/:e0119x\0é(', "NA", "1/2/2024", "12:30", "Total", "inf", "1,234", "true"]
    outcomes = set()
    for _ in range(400):
        text = random.choice(["", "a,b\n", "a\n"]) + "".join(random.choice(pieces, random.integers(1, 14)))
        try:
            outcomes.add(type(read(text)))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {pd.DataFrame, InputError}


def test_labels_take_the_models_spelling_and_its_total_is_no_footer():
    levels = {"loss": ["Partial", "Total"], "gene": ["AA", "Aa"]}
    asked = {"names": list(levels), "kinds": dict.fromkeys(levels, "category"), "levels": levels, "only": True}
    frame = load("loss,gene\nPARTIAL,aa\nnew,Aa\nTotal,\n", **asked).frame
    assert frame["loss"].tolist() == ["Partial", "new", "Total"]
    assert frame["gene"].dropna().tolist() == ["aa", "Aa"]


def test_text_with_many_control_characters_is_refused_with_a_remedy_that_works():
    content = ("a,b\n" + "1,it\x1a\x1a\x1as\n2,so\n" * 50).encode()
    with pytest.raises(InputError, match=r"control characters.*utf-8"):
        read_table(io.BytesIO(content))
    assert read_table(io.BytesIO(content), encoding="utf-8")["a"].tolist() == [1, 2] * 50
