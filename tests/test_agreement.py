"""A table in random conventions is predicted alike by the command, the library, DuckDB and the Python export."""

import csv
import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.cli.app import main

pytestmark = pytest.mark.slow

ROWS = 120
PIECES = 4


def write_number(value, decimal, grouped, unit):
    text = f"{value:,.2f}" if grouped else f"{value:.2f}"
    text = text.removesuffix(".00")  # so that some cells, such as 4.500, can be read in two ways
    return unit.format(text.translate(str.maketrans(",.", ".,")) if decimal == "comma" else text)


def random_table(random):
    """The cells as text, the options that a user would give, and each row's true class."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    decimal, order = pick("point", "comma"), pick("day-first", "month-first")
    grouped, unit = pick(False, True), pick("{}", "${}", "{} €", "{} kg")
    mark, year = pick("/", ".", "-"), pick("%Y", "%y")
    pattern = pick(
        "%Y-%m-%d", "%d %b %Y", *[mark.join(["%d", "%m", year] if order == "day-first" else ["%m", "%d", year])] * 4
    )
    blank, code = pick("", "NA", "n/a", "?", "unknown"), pick(None, "-999")
    amount = random.integers(500, 9000, ROWS) + random.choice([0, 0, 0.25], ROWS)
    share = random.integers(1, 100, ROWS)
    day = pd.Timestamp("1935-01-01") + pd.to_timedelta(random.integers(0, 30_000, ROWS), "D")
    region = random.integers(0, 3, ROWS)
    count = random.integers(0, 9, ROWS)
    spellings = [["North", "North ", "NORTH"], ["South", " South"], ["São Paulo", "SÃO PAULO", "São  Paulo"]]
    table = pd.DataFrame(
        {
            "amount": [write_number(value, decimal, grouped, unit) for value in amount],
            "share": [f"{value}%" for value in share],
            "day": day.strftime(pattern),
            "region": [pick(*spellings[place]) for place in region],
            "count": count.astype(str),
        }
    )
    votes = np.array([amount > 4000, share > 50, day > "1975", region == 1, count > 3])
    gaps = random.random(votes.shape) < 0.06
    for name, rows in zip(table, gaps, strict=True):
        table.loc[rows, name] = code if code and name == "count" else blank
    table["y"] = np.where((votes | gaps).sum(axis=0) >= 3, "yes", "no")
    options = [f"--percent={pick('fraction', 'points')}", "--first-year=1930"]
    options += [f"--missing={text}" for text in (blank, code) if text in ("unknown", "-999")]
    options += pick([], [f"--decimal={decimal}", f"--date-order={order}"])
    return table, options, pick(",", ";", "\t")


def ways_to_predict(path, separator, fit):
    """Each way's predictions for the rows of a file."""
    assert main(["predict", "model.json", path, "-o", "scored.parquet"]) == 0
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=separator))
    exported = {}
    exec(sc.to_python(fit), exported)
    loaded = f"read_csv('{path}', all_varchar = true, header = true, delim = '{separator}')"
    return {
        "command": pd.read_parquet("scored.parquet").prediction.tolist(),
        "reader": fit.tree.predict(sc.read_table(path, model=fit)).tolist(),
        "text frame": fit.tree.predict(pd.DataFrame(rows)).tolist(),
        "python": [exported["predict"](row) for row in rows],
        "duckdb": [row[0] for row in duckdb.sql(f"SELECT {sc.to_sql(fit, 'duckdb')} FROM {loaded}").fetchall()],
    }


@pytest.mark.parametrize("seed", range(12))
def test_every_way_to_predict_agrees_on_the_file_and_on_its_rows(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("ignore", sc.SecateurWarning)
    random = np.random.default_rng(seed)
    table, options, separator = random_table(random)
    table.to_csv("table.csv", sep=separator, index=False)
    growth = "--select none --min-samples-leaf 1 --min-samples-split 2"
    assert main([*f"fit table.csv --target y {growth} -o model.json".split(), *options]) == 0
    fit = sc.load("model.json")
    assert [column.kind for column in fit.tree.schema] == ["number", "number", "date", "category", "number"]
    assert len(fit.tree.features) >= 4
    # The tree is grown until it is right on every row, so the target is an independent reference.
    for way, found in ways_to_predict("table.csv", separator, fit).items():
        assert found == table.y.tolist(), way
    for row in random.choice(ROWS, PIECES):
        table[row : row + 1].to_csv("piece.csv", sep=separator, index=False)
        for way, found in ways_to_predict("piece.csv", separator, fit).items():
            assert found == [table.y[row]], (way, table.iloc[row].tolist())
