import numpy as np
import pandas as pd
import pytest

import secateur as sc
from tests.dask.conftest import spread, spreading
from tests.evaluation.test_back_test import draw, fitted

pytestmark = pytest.mark.slow


def assert_same(one, other):
    assert (one.basis, one.rows, one.findings) == (other.basis, other.rows, other.findings)
    assert [note.kind for note in one.remarks] == [note.kind for note in other.remarks]
    for name in ("metrics", "leaves", "stability"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), rtol=1e-6)
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("classes", {}),
        ("classes", {"groups": "g"}),
        ("numbers", {"weights": "w", "weight_kind": "frequency"}),
        ("counts", {"groups": "g", "weights": "w", "weight_kind": "importance"}),
    ],
)
def test_the_figures_are_those_in_memory(client, name, options):
    model, random = fitted(name, draw(0, 3000)), np.random.default_rng(0)
    new = draw(1, 2000, 0.08).assign(g=random.integers(500, size=2000), w=random.integers(1, 4, 2000))
    one = sc.evaluate(model, new, **options)
    assert one.findings
    assert_same(one, spreading.evaluate(client, model, spread(new), **options))


@pytest.mark.parametrize("case", ["seen", "copies", "blank", "partly blank", "only the tree's columns"])
def test_unusual_rows_are_treated_as_in_memory(client, case):
    old, new = draw(0, 2000), draw(1, 2000)
    model = fitted("numbers", old, select="1se")
    rows = {
        "seen": old,
        "copies": pd.concat([new[:700]] * 3, ignore_index=True),
        "blank": new.assign(amount=np.nan),
        "partly blank": new.assign(amount=new.amount.mask(new.index < 500)),
        "only the tree's columns": new[["x", "amount"]],
    }[case]
    assert_same(sc.evaluate(model, rows), spreading.evaluate(client, model, spread(rows)))


def test_survival_is_refused(client):
    with pytest.raises(sc.InputError, match="all rows together"):
        spreading.evaluate(client, fitted("survival", draw(0, 300)), spread(draw(1, 300)))
