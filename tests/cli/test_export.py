import io
import sqlite3

import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = {"=x": [1, 2, 8, 9], "y": ["=no", "=no", "はい", "はい"]}
    fitted = sc.fit(frame, sc.Classification("y"), growth=sc.Growth(2, 1), select=None)
    sc.save(fitted, "model.json")
    return fitted


def export(*arguments):
    return main(["export", "model.json", *arguments])


def test_sql_is_printed_and_runs(fit, capsys):
    assert export("--to", "sql", "--output", "probability", "--label", "=no", "--rename", "=x=age") == 0
    database = sqlite3.connect(":memory:")
    assert database.execute(f"SELECT {capsys.readouterr().out} FROM (SELECT 3 AS age)").fetchall() == [(1.0,)]
    database.close()


def test_the_suffix_gives_the_format(fit, tmp_path):
    assert export("-o", "tree.SQL", "--dialect", "SQLServer") == export("--output", "tree.py") == 0
    assert export("-o", "tree.gv") == export("-o", "tree.txt", "--format", "dot") == export("-o", "tree.onnx") == 0
    assert (tmp_path / "tree.SQL").read_text("utf-8") == sc.to_sql(fit, "tsql") + "\n"
    assert (tmp_path / "tree.py").read_text("utf-8") == sc.to_python(fit)
    assert (tmp_path / "tree.gv").read_text("utf-8") == (tmp_path / "tree.txt").read_text("utf-8") == sc.to_dot(fit)
    assert (tmp_path / "tree.onnx").read_bytes() == sc.to_onnx(fit).SerializeToString()


def test_the_methods_paragraph_is_printed(fit, capsys):
    assert export("--to", "methods") == 0
    assert capsys.readouterr().out == sc.report(fit).methods + "\n"


def test_the_leaf_table_holds_no_formula(fit, capsys):
    assert export("--to", "csv", "--confidence", "0.9") == export("-o", "leaves.xlsx") == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table["rule"].tolist() == ["'=x <= 4", "'=x >= 5"]
    assert table["upper"].tolist() == pytest.approx(fit.tree.leaves(0.9)["upper"])
    sheet = pytest.importorskip("openpyxl").load_workbook("leaves.xlsx").active
    first = {head.value: (cell.value, cell.data_type) for head, cell in zip(sheet[1], sheet[2], strict=True)}
    assert [first["rule"], first["prediction"]] == [("=x <= 4", "s"), ("=no", "s")]
    assert {cell.data_type for cell in sheet[1]} == {"s"}


@pytest.mark.parametrize(
    ("arguments", "mark"),
    [
        ("-o a.png", b"PNG"),
        ("-o a.svg --plot path", b"<svg"),
        ("-o a.pdf --plot costs", b"%PDF"),
        ("-o a.html", b"<html"),
    ],
)
def test_pictures_and_the_report(fit, tmp_path, arguments, mark):
    assert export(*arguments.split()) == 0
    assert mark in (tmp_path / arguments.split()[1]).read_bytes()[:500]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Say what to write"),
        ("-o tree.docx", "Say what to write"),
        ("--to onnx", "cannot be printed"),
        ("--to sql -o tree.py", "does not suit sql"),
        ("--to png -o tree", "does not suit png"),
        ("--to dot --dialect mysql", "--dialect does not apply to dot"),
        ("--to sql --output probabilty", "Did you mean 'probability'"),
        ("--to sql --rename age", "as in --rename age=AGE_YEARS"),
        ("-o nowhere/tree.sql", "no folder"),
        ("--to sql -o model.json", "also an input"),
        ("-o link.csv", "also an input"),
        ("-o link.html", "also an input"),
    ],
)
def test_refusals_write_nothing(fit, tmp_path, capsys, arguments, message):
    for link in ("link.csv", "link.html"):
        (tmp_path / link).symlink_to("model.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert export(*arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
