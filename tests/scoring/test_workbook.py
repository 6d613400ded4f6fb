import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main
from tests.scoring.conftest import FEATURES, TASKS, fitted, policies, scores


def takes(leaf, name, values, known):
    """Which values a line of the sheet takes, by the rules in its key."""
    if f"{name} missing" not in leaf:
        return np.ones(len(values), bool)
    missing = leaf[f"{name} missing"]
    inside = pd.Series(missing != "only", values.index)
    if f"{name} levels" in leaf:
        if pd.notna(levels := leaf[f"{name} levels"]):
            inside &= values.isin(next(csv.reader([levels], skipinitialspace=True)))
        inside = inside.where(values.isin(known), leaf[f"{name} unseen"] == "yes")
    else:
        values = pd.to_datetime(values) if name == "start" else values
        if pd.notna(low := leaf[f"{name} from (>=)"]):
            inside &= values >= low
        if pd.notna(high := leaf[f"{name} to (<)"]):
            inside &= values < high
    return inside.where(values.notna(), missing in ("yes", "only")).to_numpy(bool)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize(("name", "missing"), [("shrunk", "learn"), ("binary", "learn"), ("regression", "surrogates")])
def test_looking_a_row_up_in_the_workbook_gives_its_prediction(data, tmp_path, name, missing):
    tree = fitted(data, TASKS[name], leaves=30, missing=missing).tree
    sc.to_workbook(tree, tmp_path / "leaves.xlsx")
    sheet = pd.read_excel(tmp_path / "leaves.xlsx", engine="openpyxl")
    rows = policies(3000, seed=1).astype({"band": object})
    edges = sheet["age from (>=)"].dropna().to_numpy()
    rows.loc[: len(edges) - 1, "age"] = edges
    if missing == "surrogates":
        assert (sheet["age missing"] == "by surrogates").any()
        rows = rows.dropna()
    else:
        rows.loc[::7, "region"] = rows.loc[::11, "band"] = "new"
        rows.loc[::13, "start"] = rows.loc[::17, "band"] = None
    known = {column: data[column].dropna().unique().tolist() for column in FEATURES}
    lines = sheet.to_dict("records")
    matches = np.array([np.all([takes(leaf, x, rows[x], known[x]) for x in FEATURES], axis=0) for leaf in lines])
    assert (matches.sum(axis=0) == 1).all()
    assert sheet["fitted"].to_numpy()[matches.argmax(axis=0)] == pytest.approx(scores(tree, rows), rel=1e-14)


def test_the_base_cell(data):
    fit = fitted(data, TASKS["shrunk"])
    table = sc.rating_table(fit)
    assert table["is_base"].idxmax() == table["exposure"].idxmax()
    row = data[FEATURES].dropna()[:1]
    for base in (row.iloc[0].to_dict(), fit.tree.apply(row)[0]):
        relativities = sc.rating_table(fit, base)["relativity_to_base"]
        assert relativities.tolist() == pytest.approx((table["fitted"] / fit.tree.predict(row)[0]).tolist())
    for base, mark in [(0, "node of a leaf"), ({"agee": 1}, "lacks"), ({"age": 40}, "single out")]:
        with pytest.raises(sc.InputError, match=mark):
            sc.rating_table(fit, base)
    assert sc.rating_table(fit.prune(leaves=1))["relativity_to_base"].tolist() == [1]


def test_the_command_writes_a_formatted_workbook(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = sc.grades(fitted(data, TASKS["shrunk"]), ["=A", "B"]).model
    sc.save(model, "model.json")
    row = data[FEATURES].dropna()[:1]
    base = [f"--base={name}={value}" for name, value in row.iloc[0].items()]
    assert main(["export", "model.json", "-o", "leaves.xlsx", *base]) == 0
    assert (
        pd.read_excel("leaves.xlsx", engine="openpyxl").query("is_base")["node"].tolist()
        == model.tree.apply(row).tolist()
    )
    book = openpyxl.load_workbook("leaves.xlsx")
    assert book.sheetnames == ["Leaves", "Grades", "Key"]
    assert book["Leaves"].freeze_panes == "B2"
    formats = {head.value: cell.number_format for head, cell in zip(book["Leaves"][1], book["Leaves"][2], strict=True)}
    assert (formats["exposure"], formats["relativity_to_base"]) == ("#,##0.00", "0.000")
    assert "f" not in {cell.data_type for sheet in book for line in sheet for cell in line}
