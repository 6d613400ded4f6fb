"""Factors that R made from numbers or logical values."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.exporters.engines import in_duckdb, in_python, in_sqlite
from tests.importers.test_rpart import run_r

pytestmark = pytest.mark.slow

# The term, the column in R, and the same column in a table.
CASES = {
    "whole": ("factor(k)", "1:4", [1, 2, 3, 4]),
    "floats": ("as.factor(k)", "1:4", [1.0, 2.0, 3.0, 4.0]),
    "large": ("factor(k)", "c(-3, 1e5, 120000, 2e6)", [-3, 100000, 120000, 2000000]),
    "integers": ("factor(k)", "1:4 * 100000L", [100000, 200000, 300000, 400000]),
    "fractions": ("factor(k)", "c(1e-4, 0.1, 2, 2.5)", [0.0001, 0.1, 2, 2.5]),
    "ordered": ("ordered(k)", "c(2, 10, 30, 1e5)", [2, 10, 30, 100000]),
    "beforehand": ("k", "factor(c(2, 10, 30, 40))", [2, 10, 30, 40]),
    "logical": ("factor(k)", "c(TRUE, FALSE)", [True, False]),
    "ordered-logical": ("as.ordered(k)", "c(TRUE, FALSE)", [True, False]),
    "zeros": ("factor(k)", "c('01', '02', '03', '1')", ["01", "02", "03", "1"]),
    "text-order": ("factor(k)", "c('1', '10', '2', '3')", ["1", "10", "2", "3"]),
    "character": ("k", "c('1', '2', '3', '4')", ["1", "2", "3", "4"]),
}
REFUSED = {"rounded": ("factor(k)", "1:4 / 3"), "NaN": ("factor(k)", "c(1, 2, 3, NaN)")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("factors")
    lines = [
        f'saveRDS(rpart(y ~ {term}, data.frame(k = rep({column}, 20), y = c(1, 5))), "{name}.rds")'
        for name, (term, column, *_) in (CASES | REFUSED).items()
    ]
    run_r(folder, "\n".join(lines))
    return folder


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_exports_equal_predict(folder, case):
    values = CASES[case][2]
    sc.save(sc.from_rpart(folder / f"{case}.rds"), folder / "m.json")
    tree, rows = sc.load(folder / "m.json").tree, pd.DataFrame({"k": values})
    expected = [1, 5] * (len(values) // 2)
    assert tree.predict(rows).tolist() == expected and set(tree.schema[0].levels) == set(values)
    holed = pd.DataFrame({"k": pd.Series([*values, None], dtype=object)})
    for engine in (in_sqlite, in_duckdb, in_python):
        assert engine(tree, rows) == expected
        assert np.array_equal(engine(tree, holed), tree.predict(holed))


@pytest.mark.parametrize("case", REFUSED)
def test_levels_that_no_value_would_match_are_refused(folder, case):
    with pytest.raises(sc.InputError, match=case):
        sc.from_rpart(folder / f"{case}.rds")
