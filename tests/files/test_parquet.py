"""Parquet's awkward types and folders, in memory and on Dask."""

import datetime
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import secateur as sc
from secateur.cli.app import main
from secateur.cli.distributed import first_rows
from secateur.errors import InputError
from secateur.files.parquet import read_parquet

LABELS = ["a", "b"] * 50
FAR = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1), datetime.datetime(2300, 6, 1, 12, 30, 0, 5)]


def on_dask(path):
    pytest.importorskip("distributed")
    return first_rows(str(path))


def write_int96(path, moment):
    table = pa.table({"until": [datetime.datetime(2020, 1, 1), moment] * 50, "y": LABELS})
    parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)


@pytest.mark.parametrize("moment", FAR)
@pytest.mark.parametrize("reader", [sc.read_table, on_dask])
def test_int96_holds_any_year(tmp_path, reader, moment):
    write_int96(tmp_path / "t.parquet", moment)
    assert reader(tmp_path / "t.parquet")["until"][1] == moment


@pytest.mark.parametrize("extra", [[], ["--out-of-core", "--jobs", "1"]])
@pytest.mark.slow
def test_the_year_9999_fits_prints_saves_and_predicts(tmp_path, capsys, extra):
    if extra:
        pytest.importorskip("distributed")
    data, model = str(tmp_path / "t.parquet"), str(tmp_path / "m.json")
    write_int96(data, FAR[0])
    assert main(["fit", data, "--target", "y", "-o", model, *extra]) == 0
    middle = datetime.date(2020, 1, 1) + (FAR[0].date() - datetime.date(2020, 1, 1)) / 2
    assert f"until < {middle}" in capsys.readouterr().out
    assert main(["predict", model, data]) == 0
    assert capsys.readouterr().out.splitlines()[1:3] == ["2020-01-01 00:00:00,a,a", "9999-12-31 00:00:00,b,b"]


@pytest.mark.parametrize(("frequency", "start"), [("M", "2020-08-01"), ("Q", "2020-07-01"), ("D", "2020-08-15")])
@pytest.mark.slow
def test_a_period_is_the_date_on_which_it_starts(tmp_path, frequency, start):
    pd.DataFrame({"c": pd.PeriodIndex(["2020-08-15", None], freq=frequency)}).to_parquet(path := tmp_path / "t.parquet")
    assert sc.read_table(path)["c"].tolist() == [pd.Timestamp(start), pd.NaT]
    # Arrow knows the type of a period only in a process in which pandas has already stored one.
    script = f"import secateur; print(secateur.read_table({str(path)!r})['c'][0].date())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == start


@pytest.mark.parametrize(
    "keys",
    [[2019, 2020], [-1.5, 2.0], [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)], ["01", "a b"], ["01", "02"]],
)
def test_a_partition_key_has_the_kind_of_its_values(tmp_path, keys):
    parquet.write_to_dataset(pa.table({"key": keys, "y": ["a", "b"]}), tmp_path, partition_cols=["key"])
    column = on_dask(tmp_path)["key"]
    assert sorted(column) == keys
    assert column.dtype != "category"


@pytest.mark.slow
def test_the_command_splits_a_folder_of_years_at_a_number(tmp_path, capsys):
    pytest.importorskip("distributed")
    frame = pd.DataFrame({"year": [2019, 2020, 2021, 2022] * 50, "x": 1.0, "y": ["a", "a", "b", "b"] * 50})
    frame.to_parquet(tmp_path, partition_cols=["year"])
    assert main(["fit", str(tmp_path), "--target", "y", "--out-of-core", "--jobs", "1"]) == 0
    assert "year <= 2020" in capsys.readouterr().out


@pytest.mark.parametrize("key", [2020, "north", datetime.date(2024, 1, 31)])
def test_a_partition_key_with_nulls_is_refused(tmp_path, capsys, key):
    pytest.importorskip("distributed")
    parquet.write_to_dataset(pa.table({"key": [key, None] * 50, "y": LABELS}), tmp_path, partition_cols=["key"])
    assert main(["fit", str(tmp_path), "--target", "y", "--out-of-core"]) == 1
    assert "partitioned by 'key', which has missing values" in capsys.readouterr().err


def test_a_folder_is_sent_to_dask(tmp_path):
    with pytest.raises(InputError, match=r"is a folder.*Dask"):
        sc.read_table(tmp_path)


def test_a_thread_of_arrow_that_lingers_does_not_hold_our_bytes(monkeypatch):
    """It would need the interpreter to free them, and so abort a process that has begun to exit."""
    lingering = []
    freed = []

    class Lingering(parquet.ParquetFile):
        def read(self):
            lingering.append(self)
            return super().read()

    class Watched(bytes):
        def __del__(self):
            freed.append(True)

    monkeypatch.setattr(parquet, "ParquetFile", Lingering)
    read_parquet(Watched(pd.DataFrame({"a": [1, 2]}).to_parquet()), "t.parquet")
    assert lingering
    assert freed
