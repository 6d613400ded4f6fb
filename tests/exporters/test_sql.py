import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import secateur as sc
from secateur.exporters.dialects import DIALECTS
from secateur.exporters.sql_language import sqlite_double
from secateur.tree.structure import Structure
from tests.exporters.engines import in_sqlite
from tests.exporters.trees import AWKWARD, TASKS, chain, grow, predictors, random_case


def stump(values, name="x"):
    return grow({name: values, "y": [0, 1]}, sc.Classification("y"))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_with_one_arm_a_split(dialect):
    random = np.random.default_rng(0)
    frame = predictors(random, 60).drop(columns=["edge", *["clock"] * (dialect == "spark")])
    tree = grow(frame.assign(y=random.normal(size=60)), sc.Regression("y"), missing="surrogates", categorical=["code"])
    parsed = sqlglot.parse_one(sc.to_sql(tree, dialect), dialect)
    assert sum(len(case.args["ifs"]) for case in parsed.find_all(exp.Case)) == tree.n_leaves - 1
    assert {column.name for column in parsed.find_all(exp.Column)} - {"C"} == set(tree.features)
    assert {tree.schema[index].kind for index in tree.routing.columns} >= {"number", "category", "date", "datetime"}
    assert all(isinstance(negation.this, exp.In | exp.Is) for negation in parsed.find_all(exp.Not))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("label", AWKWARD)
def test_labels_parse_back_as_themselves(dialect, label):
    parsed = sqlglot.parse_one(
        sc.to_sql(grow({"x": [0, 1], "y": [label] * 2}, sc.Classification("y")), dialect), dialect
    )
    if hexadecimal := parsed.find(exp.HexString):
        assert bytes.fromhex(hexadecimal.name).decode() == label
    else:
        assert isinstance(parsed, exp.National if dialect == "tsql" else exp.Literal)
        assert parsed.name == label


@pytest.mark.parametrize(
    ("dialect", "condition"),
    [
        ("mysql", "CAST(LOWER(TRIM(CONVERT(`x` USING utf8mb4))) AS BINARY) NOT IN ('é')"),
        ("tsql", "(CAST([x] AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2))) + N'.' NOT IN (N'é' + N'.')"),
        ("snowflake", """LOWER(TRIM(COLLATE("x", 'utf8'))) NOT IN ('é')"""),
        ("bigquery", "LOWER(TRIM(COLLATE(`x`, ''))) NOT IN ('é')"),
        ("spark", "CAST(LOWER(TRIM(CAST(`x` AS STRING))) AS BINARY) NOT IN (CAST('é' AS BINARY))"),
    ],
)
def test_labels_are_compared_exactly_in_the_dialects_that_are_not_run(dialect, condition):
    tree = grow({"x": ["e", "e", "é"], "y": [0, 0, 1]}, sc.Classification("y"))
    assert condition in sc.to_sql(tree, dialect)


def test_sqlite_reads_every_double_exactly():
    random = np.random.default_rng(1)
    numbers = random.integers(0, 2**64, 3000, np.uint64).view(np.float64)
    short = random.integers(-(10**9), 10**9, 6000) / 10.0 ** random.integers(0, 16, 6000)
    binary = random.integers(-(10**6), 10**6, 2000) / 2.0 ** random.integers(0, 12, 2000)
    database = sqlite3.connect(":memory:")
    for number in [*numbers[np.isfinite(numbers)], *short, *binary, 5e-324, 0.0, 1e15, 1e22, np.finfo(float).max]:
        assert database.execute(f"SELECT {sqlite_double(float(number))}").fetchone() == (number,)
    database.close()


def test_sqlite_reports_a_column_that_is_not_there():
    with pytest.raises(sqlite3.OperationalError, match="no such column: x"):
        in_sqlite(stump([0, 1]), pd.DataFrame({"other": [1.0]}))


def test_more_left_turns_than_sqlite_allows_in_one_chain():
    tree, frame = chain(400, columns=400)
    rules = replace(tree.rules, missing_side=np.ones(400))
    tree = replace(tree, structure=replace(tree.structure, rules=rules))
    database = sqlite3.connect(":memory:")
    database.setlimit(sqlite3.SQLITE_LIMIT_EXPR_DEPTH, 100)
    frame.to_sql("scored", database, index=False)
    found = [leaf for (leaf,) in database.execute(f"SELECT {sc.to_sql(tree, output='leaf')} FROM scored")]
    database.close()
    assert found == tree.apply(frame).tolist()


def test_many_surrogates_do_not_overflow_the_parser():
    tree, frame = chain(40, leftward=False, columns=40)
    stub = tree.pruned(np.arange(tree.n_nodes) == 0)
    roles, undecided = np.minimum(np.arange(40), 1), np.full(40, 2)
    rules = replace(tree.rules, node=np.zeros(40), role=roles, missing_side=undecided, fallback=np.zeros(3))
    tree, frame = (
        replace(stub, structure=replace(stub.structure, rules=rules)),
        frame.mask(np.random.default_rng(0).random(frame.shape) < 0.95),
    )
    assert in_sqlite(tree, frame, output="leaf") == tree.apply(frame, allow_missing=True).tolist()
    assert set(tree.apply(frame, allow_missing=True)) == {1, 2}


def test_a_chain_repeats_no_test():
    assert " AND " not in sc.to_sql(chain(5)[0])


@pytest.mark.parametrize("task", TASKS)
def test_the_random_trees_are_deep(task):
    assert random_case(task, "learn")[0].depths.max() == 30


def test_rename():
    assert in_sqlite(stump([0, 1]), pd.DataFrame({"AGE": [0, 1]}), rename={"x": "AGE"}) == [0, 1]


@pytest.mark.parametrize("dialect", ["mysql", "tsql"])
def test_an_infinite_threshold_where_there_is_no_infinity(dialect):
    text = sc.to_sql(stump([0.0, np.inf]), dialect)
    assert "IS NOT NULL" in text and "inf" not in text


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (lambda: stump([0, 1]), {"dialect": "postgress"}, "Did you mean 'postgres'"),
        (lambda: stump([0, 1]), {"output": "proba"}, "Did you mean 'probability'"),
        (lambda: stump([0, 1]), {"label": 1}, "Add output="),
        (lambda: stump([0, 1]), {"output": "probability", "label": 7}, "does not have"),
        (lambda: stump([0, 1]), {"rename": {"X": "y"}}, "Did you mean 'x'"),
        (lambda: stump(["a\0", "b\0"]), {}, "cannot spell the label"),
        (lambda: stump(["a\\\n", "b\\\n"]), {"dialect": "tsql"}, "cannot spell the label"),
        (lambda: stump([0, 1e-320]), {"dialect": "tsql"}, "cannot hold the number"),
        (lambda: stump([0, 1], "${x}"), {"dialect": "spark"}, "cannot name a column"),
        (lambda: chain(2, columns=2)[0], {"rename": {"x0": "a", "x1": "A"}}, "apart"),
        (lambda: chain(2, columns=2)[0], {"dialect": "postgres", "rename": {"x0": "a" * 63, "x1": "a" * 64}}, "apart"),
        (lambda: chain(2)[0], {"output": "probability"}, "Only a classification tree"),
        (lambda: random_case("many classes", "learn")[0], {"output": "probability"}, "Name it"),
        (lambda: sc.Tree(Structure(np.array([-1], np.int32)), np.ones(1)), {}, "no splits"),
        (lambda: "model.json", {}, "Give a Fit or a Tree"),
    ],
)
def test_refusals(tree, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.to_sql(tree(), **options)


@pytest.mark.parametrize("label", ["it's", "a\\b", "${x}", "a\nb"])
def test_spark_labels_need_no_escapes(label):
    sql = sc.to_sql(grow({"x": ["z", "z", label], "y": [0, 0, 1]}, sc.Classification("y")), "spark")
    assert "\\" not in sql and "${" not in sql and f"X'{label.encode().hex()}'" in sql


@pytest.mark.parametrize(
    ("times", "cut"), [((".25", ".75"), ".500000"), ((".000001", ".000002"), ".000002"), ((".1", ".3"), ".200000")]
)
def test_mysql_keeps_the_fraction_of_a_zoned_time(times, cut):
    """benchmarks/engines.py runs such trees on a server."""
    sql = sc.to_sql(stump(pd.to_datetime([f"2024-01-01 10:00:00{time}+01:00" for time in times])), "mysql")
    assert "+ MICROSECOND(`x`) < TIMESTAMPDIFF(MICROSECOND, '1970-01-01', " in sql
    assert f"'2024-01-01 09:00:00{cut}'" in sql
