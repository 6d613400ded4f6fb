"""Exports grow in step with the tree, and keep within each database's limits."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import secateur as sc
from secateur.exporters.dialects import DIALECTS
from tests.exporters.engines import ENGINES, in_sqlite
from tests.exporters.trees import grow, long_order, quietly, with_surrogates

pytestmark = pytest.mark.slow


def balanced(depth):
    x = np.arange(2.0**depth)
    return grow({"x": x, "y": x}, sc.Regression("y")), pd.DataFrame({"x": x})


def nesting(node):
    return isinstance(node, exp.Case) + max(map(nesting, node.iter_expressions()), default=0)


@pytest.mark.parametrize("leaves", [20, 100, 263])
def test_each_split_is_tested_once(leaves):
    tree, _ = with_surrogates(leaves)
    sql = sc.to_sql(tree, "spark")
    assert tree.n_leaves == leaves
    assert sql.count("WHEN") == leaves - 1
    assert sql.count(" < ") + sql.count(" >= ") <= len(tree.rules.node)


@pytest.mark.parametrize("depth", [9, 11, 12])
@pytest.mark.slow
def test_sql_server_gets_at_most_ten_levels_of_case(depth):
    tree, frame = balanced(depth)
    assert tree.n_leaves == 2**depth
    assert nesting(sqlglot.parse_one(sc.to_sql(tree, "tsql"), "tsql")) <= 10
    assert in_sqlite(tree, frame[::7]) == frame["x"][::7].tolist()


@pytest.mark.parametrize("run", ENGINES)
@pytest.mark.parametrize(("levels", "missing"), [(33, "learn"), (400, "surrogates"), (3000, "learn")])
def test_a_long_order_routes_as_the_tree_does(run, levels, missing):
    tree, frame = long_order(levels, missing, depth=5)
    assert run(tree, frame, output="leaf") == quietly(tree.apply, frame).tolist()


@pytest.mark.parametrize("levels", [300, 1000, 3000])
@pytest.mark.slow
def test_a_long_order_names_each_level_once(levels):
    tree, _ = long_order(levels)
    assert tree.n_leaves > levels / 4
    for text in [sc.to_python(tree), *(sc.to_sql(tree, name) for name in DIALECTS if name != "snowflake")]:
        assert text.count("'step ") == levels
    pytest.importorskip("onnx")
    assert sc.to_onnx(tree).ByteSize() < 100 * (levels + tree.n_nodes)


@pytest.mark.parametrize(("levels", "fits"), [(32_000, True), (33_000, False), (40_000, False)])
@pytest.mark.slow
def test_sql_server_refuses_more_than_65535_constants(levels, fits):
    """Each label takes two constants there."""
    tree, _ = long_order(levels, depth=1)
    if fits:
        assert sc.to_sql(tree, "tsql").count("N'") > 2 * levels
    else:
        with pytest.raises(sc.InputError, match="limit of 65,535 names and constants"):
            sc.to_sql(tree, "tsql")


def test_sqlite_parses_a_bushy_tree_with_many_surrogates_and_columns_to_read():
    """Nested CASEs, surrogates' brackets and the readings all draw on its parser's small stack."""
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 1)) + 0.1 * random.normal(size=(3000, 8))
    frame = pd.DataFrame(values).add_prefix("x").map("{:.2%}".format).mask(random.random(values.shape) < 0.1)
    frame["order"] = pd.qcut(values[:, 0], 50, labels=[f"step {rank}" for rank in range(50)])
    frame["label"] = pd.qcut(values[:, 1], 9, labels=list("abcdefghi")).astype(str)
    tree = grow(frame.assign(y=values.sum(axis=1)), sc.Regression("y"), missing="surrogates")
    frame = frame[:50].astype({"order": str})
    assert in_sqlite(tree, frame, output="leaf") == tree.apply(frame).tolist()
