import datetime
import io
import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from secateur.errors import InputError
from secateur.files.output import write_predictions, write_table
from secateur.files.table import read_table
from tests.files.conftest import load_table

TABLE = pd.DataFrame(
    {
        "rule": pd.Categorical(['town is "A, B"', "two\nlines", None]),
        "rows": [1, 2, 3],
        "rate": [0.125, np.nan, -1.5],
        "since": pd.to_datetime(["2024-01-31", None, "2024-03-01"]).as_unit("us"),
        "kept": [True, False, True],
    }
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet", ".XLSX"])
def test_a_table_reads_back(tmp_path, suffix):
    write_table(TABLE, path := tmp_path / f"table{suffix}")
    pd.testing.assert_frame_equal(read_table(path), TABLE, check_exact=True)


def test_text_never_becomes_a_formula(tmp_path, capsys):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-1.5", "-2+3"], "n": [-1.5, 0.1 + 0.2, -1e-9, 2]})
    write_table(frame, "-")
    assert capsys.readouterr().out == "'=name,n\n'=1+1,-1.5\n'@x,0.30000000000000004\n-1.5,-1e-9\n'-2+3,2\n"
    write_table(frame, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *frame["=name"]]]


def test_predictions_keep_every_row_as_typed(capsys):
    text = 'Code; x;Prediction\n007; 1.200,50;=A1\n;;\n"a;b";n/a;NA\nTotal;1.200,50;\n'
    loaded = load_table(io.StringIO(text), names=["x"], kinds={"x": "number"}, only=True)
    notes = write_predictions(loaded, {"prediction": np.array(["=x", "no"]), "p": [0.25, 1.0], "leaf": [3, 4]}, "-")
    assert capsys.readouterr().out.splitlines() == [
        "Code; x;Prediction;prediction_2;p;leaf",
        "007; 1.200,50;=A1;'=x;0,25;3",
        ";;;;;",
        '"a;b";n/a;NA;no;1;4',
        "Total;1.200,50;;;;",
    ]
    assert "'prediction_2'" in notes[0]


def test_a_workbooks_cells_keep_their_types(tmp_path):
    rows = [("code", "x", "on"), ("007", 1.5, datetime.datetime(2024, 1, 31)), ("8", "n/a", None)]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    loaded = load_table(tmp_path / "in.xlsx")
    for suffix in ("xlsx", "csv", "parquet"):
        write_predictions(loaded, {"y": [1, 2]}, tmp_path / f"out.{suffix}")
    written = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert written == [(*row, new) for row, new in zip(rows, ["y", 1, 2], strict=True)]
    assert (tmp_path / "out.csv").read_text() == "code,x,on,y\n007,1.5,2024-01-31,1\n8,n/a,,2\n"
    assert pd.read_parquet(tmp_path / "out.parquet")["x"].tolist() == ["1.5", "n/a"]


def test_a_workbooks_text_does_not_become_a_formula_in_csv(tmp_path, capsys):
    write_table(pd.DataFrame({"note": ["=1+1", "a,b"], "x": [1, 2]}), tmp_path / "in.xlsx")
    write_predictions(load_table(tmp_path / "in.xlsx"), {"y": [3, 4]}, "-")
    assert capsys.readouterr().out.splitlines() == ["note,x,y", "'=1+1,1,3", '"a,b",2,4']


def test_parquet_keeps_its_types(tmp_path):
    loaded = load_table(io.BytesIO(TABLE.to_parquet()), names=["rows"], only=True)
    write_predictions(loaded, {"y": [0.5, 1.5, 2.5]}, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), TABLE.assign(y=[0.5, 1.5, 2.5]))
    write_predictions(loaded, {"y": [0.5, 1.5, 2.5]}, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.csv"), TABLE.assign(y=[0.5, 1.5, 2.5]))


def test_codes_stay_text_and_numbers_are_numbers_from_csv_to_xlsx(tmp_path):
    write_predictions(load_table(io.StringIO("code,x\n007,1.5\n8,\n")), {"y": ["a", "b"]}, tmp_path / "out.xlsx")
    written = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert written[1:] == [("007", 1.5, "a"), ("8", None, "b")]


def test_refusals_leave_no_file(tmp_path):
    (source := tmp_path / "in.csv").write_text("x\n1\n")
    with pytest.raises(InputError, match="also an input"):
        write_predictions(load_table(source), {"y": [1]}, source)
    with pytest.raises(InputError, match="format"):
        write_table(TABLE, tmp_path / "out.xls")
    with pytest.raises(InputError, match="1,048,575 rows"):
        write_table(pd.DataFrame({"x": np.zeros(2**20)}), tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="32,767"):
        write_table(pd.DataFrame({"x": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_text() == "x\n1\n"


@pytest.mark.parametrize("held", [["+ve", "-ve"], ["=1", "@home"], ["-/-", "+/+"]])
def test_a_label_that_the_input_holds_goes_back_unchanged(capsys, held):
    loaded = load_table(io.StringIO(f"x,test\n1,{held[0]}\n2, {held[1]}\n3,other\n"))
    write_predictions(loaded, {"prediction": [*held, "=new"]}, "-")
    assert [line.split(",")[2] for line in capsys.readouterr().out.splitlines()[1:]] == [*held, "'=new"]


FULL_DISK = """
import gc, resource, sys
import numpy as np, pandas as pd
import secateur as sc
from secateur.files.output import write_table
from secateur.reporting.figures import save_figure

frame = pd.DataFrame(np.random.default_rng(0).random((3000, 2)), columns=["x", "y"])
fit = sc.fit(frame[:50], sc.Regression("y"))
save_figure(fit, "path", "warm.png")
writers = [(lambda path: write_table(frame, path), "csv csv.gz parquet xlsx")]
writers += [(lambda path: write_table(frame[:2], path), "xlsx")]
writers += [(lambda path: save_figure(fit, "path", path), "pdf png svg"), (lambda path: sc.save(fit, path), "json")]
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
for write, suffixes in writers:
    for suffix in suffixes.split():
        try:
            write(f"out.{suffix}")
        except sc.InputError as error:
            print(error)
        gc.collect()
"""


@pytest.mark.slow
def test_a_full_disk_gives_one_clear_error_and_leaves_nothing(tmp_path):
    pytest.importorskip("resource")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", FULL_DISK], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stderr == ""
    assert ["Free some space" in line for line in done.stdout.splitlines()] == [True] * 9
    assert [path.name for path in tmp_path.iterdir()] == ["warm.png"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx"])
def test_a_full_destination_is_named(tmp_path, suffix):
    (path := tmp_path / f"out.{suffix}").symlink_to("/dev/full")
    with pytest.raises(InputError, match=f"out.{suffix}: No space left on device. Free some space"):
        write_table(TABLE, path)
