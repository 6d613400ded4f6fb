"""Text is read on Dask as it is in memory, whichever partition a cell is in."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import secateur as sc

pytestmark = pytest.mark.slow

ROWS = np.arange(200)
# Only the last rows show the decimal mark and the order of the date, or that the codes are no numbers.
FRAME = pd.DataFrame(
    {
        "amount": [f"{1 + row % 9}.{row % 4}00" for row in ROWS[:-1]] + ["0,5"],
        "day": [f"0{1 + row % 7}/0{1 + row % 5}/2024" for row in ROWS[:-1]] + ["25/01/2024"],
        "code": [str(row % 3) for row in ROWS[:150]] + ["3+"] * 50,
        "y": [f"{row % 9 * 2 + row % 5 + row % 3},5" for row in ROWS],
    }
)


def test_a_fit_reads_text_as_it_does_in_memory(client):
    spread = dd.from_pandas(FRAME, npartitions=8)
    fit = sc.dask.fit(client, spread, sc.Regression("y"), select=None)
    local = sc.fit(FRAME, sc.Regression("y"), select=None)
    assert [column.kind for column in fit.tree.schema] == ["number", "date", "category"]
    assert (fit.tree.columns, fit.notes) == (local.tree.columns, local.notes)
    # Dask does not rank its training rows, so only the fit in memory marks its splits.
    assert replace(fit.tree, claims=None).text() == replace(local.tree, claims=None).text()
    assert sc.dask.predict(fit, spread).compute().tolist() == pytest.approx(local.tree.predict(FRAME))


def test_a_predictor_that_has_gone_missing_is_refused(client):
    fit = sc.dask.fit(client, dd.from_pandas(FRAME, npartitions=2), sc.Regression("y"), exclude=["code"], select=None)
    broken = dd.from_pandas(FRAME.assign(amount=np.nan), npartitions=2)
    with pytest.raises(sc.InputError, match="never missing in training"):
        sc.dask.predict(fit, broken).compute()
    assert len(sc.dask.predict(fit, broken, allow_missing=True).compute()) == 200
