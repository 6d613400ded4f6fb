"""Exports read cells as the model does: they give what `predict` gives on the same text, or they refuse."""

import csv
import random

import pandas as pd
import pytest
import sqlglot

import secateur as sc
from secateur.exporters.dialects import DIALECTS
from tests.exporters.engines import in_duckdb, in_onnx, in_postgres, in_python, in_sqlite
from tests.exporters.trees import grow, quietly

duckdb = pytest.importorskip("duckdb")
pytestmark = pytest.mark.filterwarnings("ignore::secateur.SecateurWarning")
AS_NUMBER = {"kinds": {"x": "number"}}
LABELS = [
    (["North ", "South", " North", "north", "East", "NA", ""], {}),
    (["own", "OWN", "rent", "n/a", "N/A", "free\t", "free", "\u00a0own"], {}),
    (["Zürich", "ZÜRICH", "Évian", "Straße", "Zu\u0308rich", "null", "?"], {}),
    (["AaBb", "AABB", "aabb", "Aabb ", ""], {}),
    (["a", "A", "b", "unknown", " B"], {"missing": ["unknown"]}),
    (["NA", "ZA", "FR", ""], {}),
    (["yes", "no", "Yes", ""], {}),
    (["T", "F"], {}),
    (["1", "2.0", "3", "-9"], {"kinds": {"x": "category"}, "missing": [-9]}),
    (["1.50", "2.25", "3"], {"kinds": {"x": "category"}}),
    (["TRUE", "false", "NA"], {}),
    (["TRUE", "FALSE"], {}),
    (["wahr", "falsch", ""], {}),
]
NUMBERS = [
    (["4.500,25", "12,5", "-3,75", "1.200.000", "900", ""], {}),
    (["0,1", "2,5e3", "-7", "1,0E-2"], {}),
    (["1,200.50", "15", "(30.25)", "12,34,567", "2 000", "45.10-", "−8"], {}),
    (["80%", "0.7%", "14.3 %", "-5%", "n/a", "0"], {}),
    (["80%", "7,5%", "120%"], {"percent": "points"}),
    (["$900", "$1,200.50", "-$3", "($40)", "$ -", "$-7", "12"], {}),
    (["900 €", "1.200,50\u00a0€", "-3,1 €", "-"], {}),
    (["12 kg", "3.5kg", "140 kg", "NA"], AS_NUMBER),
    (["1 year", "2 years", "30 years"], AS_NUMBER),
    (["1.5", "-999", "3", "-999.0", ""], {"missing": [-999]}),
    (["1", "99", "3", "-1", "refused"], {"missing": [99, -1, "refused"]}),
    (["1.5", "NA", "3", "none", "."], {}),
    (["1.5", "", "0", "-3"], {}),
]
TIMES = [
    (["13/02/2024", "01/03/2024", "03/01/2024", ""], {}),
    (["02/13/2024", "01/03/2024", "3/1/2024", "NA"], {}),
    (["11.02.2023", "02.11.2023", "12.25.2023"], {}),
    (["5 Mar 2024", "March 7th, 2024", "Tue, 02-Jan-24", "2024/3/9"], {}),
    (["01/13/2024 12:30 AM", "01/13/2024 12:30 PM", "01/13/2024 1:05:07.25 pm", "01/13/2024 11:00"], {}),
    (["13/01/2024 10:00+01:00", "13/01/2024 09:30Z", "13/01/2024 05:00:00-0430", "13/01/2024 09:45 UTC"], {}),
    (["13/01/55", "14/01/29", "15/01/30", "n/a"], {"first_year": 1930}),
    (["2024-01-31", "9999-12-31", "2023-05-01"], {"missing": ["9999-12-31"]}),
    (["31/01/2024", "31/12/9999", "01/05/2023"], {"missing": ["31/12/9999"]}),
    (["2024-01-31", "NA", "2023-05-01", ""], {}),
    (["03/15/24", "04/16/23", "01/02/22"], {}),
    (["15/03/99", "16/04/23", "01/02/22"], {"first_year": 1950}),
    (["20240131", "20230501", "20231224"], {"kinds": {"x": "date"}}),
    (["Jan 2024", "Feb 2024", "Dec 2023"], {}),
    (["2023 Q4", "2024Q1", "Q2 2024", "2024-Q3", "2024-04-02"], {}),
    (["2020 W53", "2021-W01", "2021W02", "2025 W01", "2021-01-03", "2024-12-31"], {}),
    (["9:30", "10:15", "1:00 pm", "-"], {}),
    (["26:00:00", "1:30:00", "-0:45:00", "2 days 03:00:00"], {}),
]


def write(path, cells):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("x", "y"), *((cell, place) for place, cell in enumerate(cells))])
    return path


def fitted(folder, cells, options):
    """A tree that tells all the values of a file apart, and the leaf of each."""
    path = write(folder / "train.csv", cells)
    tree = grow(sc.read_table(path, **options), sc.Regression("y"), ["x"])
    leaves = tree.apply(sc.read_table(path, model=tree)).tolist()
    assert len(set(leaves)) > 1
    return tree, path, leaves


def on_file(tree, path, settings=""):
    query = f"SELECT {sc.to_sql(tree, 'duckdb', 'leaf')} FROM read_csv(?{settings})"
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("SET TimeZone = 'Asia/Kolkata'")
        return [leaf for (leaf,) in database.execute(query, [str(path)]).fetchall()]


def as_text(cells):
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


@pytest.mark.parametrize(("cells", "options"), LABELS + NUMBERS + TIMES)
@pytest.mark.slow
def test_duckdb_and_python_on_the_training_file(tmp_path, cells, options):
    tree, path, leaves = fitted(tmp_path, cells, options)
    assert in_python(tree, as_text(cells), output="leaf") == leaves
    assert on_file(tree, path) == leaves
    assert on_file(tree, path, ", all_varchar = true") == leaves
    for dialect in DIALECTS:
        if tree.schema[0].kind not in ("time", "duration"):
            sqlglot.parse_one(sc.to_sql(tree, dialect), dialect)


@pytest.mark.parametrize("run", [in_duckdb, in_postgres, in_sqlite, in_python])
@pytest.mark.parametrize(("cells", "options"), NUMBERS + TIMES[:6])
@pytest.mark.slow
def test_typed_values(tmp_path, run, cells, options):
    tree, path, leaves = fitted(tmp_path, cells, options)
    assert run(tree, sc.read_table(path, model=tree)[["x"]], output="leaf") == leaves


@pytest.mark.parametrize("run", [in_sqlite, in_postgres, in_onnx])
@pytest.mark.parametrize(("cells", "options"), LABELS[:10])
@pytest.mark.slow
def test_every_spelling_of_a_label(tmp_path, run, cells, options):
    tree, _, leaves = fitted(tmp_path, cells, options)
    assert run(tree, as_text(cells), output="leaf") == leaves


@pytest.mark.parametrize(("cells", "options"), LABELS[10:] + NUMBERS + TIMES[:-1])
@pytest.mark.slow
def test_sqlite_on_text_is_right_or_null(tmp_path, cells, options):
    tree, _, leaves = fitted(tmp_path, cells, options)
    found = in_sqlite(tree, as_text(cells), output="leaf")
    assert all(leaf in (right, None) for leaf, right in zip(found, leaves, strict=True))


@pytest.mark.parametrize(("cells", "options"), [NUMBERS[at] for at in (1, 4, 7, 9, 10, 11, 12)] + [TIMES[7], TIMES[9]])
def test_sqlite_reads_text_that_has_no_thousands_marks(tmp_path, cells, options):
    tree, _, leaves = fitted(tmp_path, cells, options)
    assert in_sqlite(tree, as_text(cells), output="leaf") == leaves


@pytest.mark.parametrize(("cells", "options"), NUMBERS[:9] + NUMBERS[10:12])
def test_postgres_reads_numbers_held_as_text(tmp_path, cells, options):
    tree, _, leaves = fitted(tmp_path, cells, options)
    assert in_postgres(tree, as_text(cells), output="leaf") == leaves


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb, in_postgres, in_python, in_onnx])
@pytest.mark.parametrize("codes", [[-999], [-999, 99], [0.5]])
def test_a_missing_code_in_a_typed_column(tmp_path, run, codes):
    values = [1, 2, *codes, 3]
    tree, _, leaves = fitted(tmp_path, list(map(str, values)), {"missing": codes})
    frame = pd.DataFrame({"x": [*values, None]}, dtype=float)
    assert run(tree, frame, output="leaf") == [*leaves, leaves[2]]


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb, in_postgres, in_python])
@pytest.mark.parametrize(
    ("levels", "given", "expected"),
    [
        (["own", "rent", "free"], ["OWN", "Rent ", "  FREE", "owner"], [0, 1, 2, None]),
        (["New York", "Évian", "L'Aquila"], ["NEW YORK", "ÉVIAN ", "l'aquila", "Evian"], [0, 1, 2, None]),
        (["North", "NORTH", "South"], [" North", "NORTH ", "SOUTH", "north"], [0, 1, 2, None]),
        (["AaBb", "aabb", "x"], ["AaBb ", " aabb", "X", "AABB"], [0, 1, 2, None]),
    ],
)
def test_case_and_padding_that_training_never_saw(run, levels, given, expected):
    tree = grow({"x": levels + ["other"] * 5, "y": [0, 1, 2] + [9] * 5}, sc.Regression("y"))
    predictions = quietly(tree.predict, as_text(given)).tolist()
    assert predictions == [9 if value is None else value for value in expected]
    assert run(tree, as_text(given)) == predictions


@pytest.mark.parametrize(
    ("case", "cell"),
    [
        (NUMBERS[3], "10"),
        (NUMBERS[5], "¥900"),
        (NUMBERS[7], "900 g"),
        (NUMBERS[0], "1,2,3"),
        (NUMBERS[2], "65-"),
        (NUMBERS[11], "1.2.3"),
        (TIMES[0], "31/02/2024"),
        (TIMES[0], "13/02/55"),
        (TIMES[0], "13/02/2024 10:00Z"),
        (TIMES[9], "soon"),
    ],
)
@pytest.mark.slow
def test_a_cell_that_predict_refuses_gets_no_prediction(tmp_path, case, cell):
    tree, _, _ = fitted(tmp_path, *case)
    with pytest.raises(sc.InputError):
        tree.predict(as_text([cell]))
    with pytest.raises(ValueError, match="column 'x'"):
        in_python(tree, as_text([cell]))
    with pytest.raises(duckdb.InvalidInputException, match="Column x cannot be read as it was in training"):
        in_duckdb(tree, as_text([cell]))
    assert in_sqlite(tree, as_text([cell])) == [None]


def test_percentage_points_are_not_taken_for_fractions(tmp_path):
    tree, _, _ = fitted(tmp_path, *NUMBERS[3])
    frame = pd.DataFrame({"x": [80.0, 0.8]})
    assert in_sqlite(tree, frame) == in_postgres(tree, frame) == [None, 0]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["4.500", "900", "12.000"], {"decimal": "comma"}),
        (["4.000", "900", "12.000"], {"decimal": "comma"}),
        (["15/03/24", "16/04/23", "17/01/22"], {}),
        (["15.03.24", "16.04.23", "17.01.22"], {}),
        (["02/01/2024", "03/01/2024", "01/01/2024"], {"date_order": "month-first"}),
        (["15/03/55", "16/04/23", "17/01/31"], {"first_year": 1930}),
    ],
)
@pytest.mark.slow
def test_a_column_that_read_csv_gets_wrong_is_refused_with_a_remedy_that_works(tmp_path, cells, options):
    tree, path, leaves = fitted(tmp_path, cells, options)
    with pytest.raises(duckdb.InvalidInputException, match="all_varchar"):
        on_file(tree, path)
    assert on_file(tree, path, ", all_varchar = true") == leaves


@pytest.mark.parametrize("name", ["*/ 1 --", "a /* b", "two\nlines", "cells", "text_1", "it's ${x}"])
def test_the_comment_says_what_a_column_must_hold_and_no_name_ends_it(tmp_path, name):
    frame = pd.DataFrame({name: ["80%", "10%"], "y": [0, 1]})
    tree = grow(frame, sc.Classification("y"))
    comment = sc.to_sql(tree).splitlines()[0]
    assert comment.endswith("80% is 0.8. */")
    assert comment.count("*") == 2
    assert in_sqlite(tree, frame[[name]]) == in_duckdb(tree, frame[[name]]) == [0, 1]


def test_plain_columns_stay_short(tmp_path):
    tree, _, _ = fitted(tmp_path, ["own", "own", "Rent"], {})
    assert sc.to_sql(tree, "postgres", "leaf").splitlines() == [
        "CASE",
        """  WHEN LOWER(TRIM(CAST("x" AS TEXT) COLLATE "C")) NOT IN ('rent') OR "x" IS NULL THEN 1""",
        "  ELSE 2",
        "END",
    ]


def mutated(cells, count):
    """Cells with a character or two added, dropped or changed."""
    chance, found = random.Random(0), set()
    while len(found) < count:
        letters = list(chance.choice(cells))
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(letters) + 1)
            letters[place : place + chance.randint(0, 1)] = chance.choice(["", *"0139.,' -+()%$e/:"])
        found.add("".join(letters))
    return sorted(found)


@pytest.mark.parametrize(("cells", "options"), NUMBERS[:9] + NUMBERS[10:12] + TIMES)
@pytest.mark.slow
def test_any_text_is_read_as_the_matcher_reads_it_or_is_refused(tmp_path, cells, options):
    tree, _, _ = fitted(tmp_path, cells, options)
    module, texts = {}, mutated(cells, 400)
    exec(sc.to_python(tree, "leaf"), module)
    query = f"SELECT {sc.to_sql(tree, 'duckdb', 'leaf').replace('THEN ERROR(', 'THEN NULL + LENGTH(')} FROM given"
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("given", as_text(texts))
        results = [[leaf for (leaf,) in database.execute(query).fetchall()]]
    if tree.schema[0].kind != "duration":
        results.append(in_sqlite(tree, as_text(texts), output="leaf"))
    assert any(results[0])
    for found in results:
        answered = {text: leaf for text, leaf in zip(texts, found, strict=True) if leaf is not None}
        assert answered == {text: module["predict"]({"x": text}) for text in answered}
