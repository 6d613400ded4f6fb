import numpy as np
import pytest

import secateur as sc
from tests.dask.conftest import spread
from tests.problems import FEATURES, problem
from tests.rules.test_round_trip import split

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["classes", "poisson"])
def test_a_start_gives_the_fit_that_it_gives_in_memory(client, kind):
    frame, task, _ = problem(kind, 1, 2400, missing=0.05)
    frame["fold"] = np.arange(len(frame)) % 3
    frame.loc[0, "smooth"] = 50  # one fold misses this branch
    start = split("smooth", split("colour", {"stop": True}, in_=["a"]), below=40, missing="left")
    growth = sc.Growth(40, 20, 5, monotone={"few": 1} if kind == "poisson" else None)
    options = {"growth": growth, "select": sc.CrossValidation("fold"), "start": start}
    local = sc.fit(frame, task, FEATURES, **options)
    fit = sc.dask.fit(client, spread(frame), task, FEATURES, bins=4096, **options)
    assert np.array_equal(fit.path.maximal.apply(frame), local.path.maximal.apply(frame))
    np.testing.assert_allclose(fit.table[["leaves", "alpha", "risk"]], local.table[["leaves", "alpha", "risk"]])
    np.testing.assert_allclose(fit.table["heldout_loss"], local.table["heldout_loss"], rtol=0.01)
    assert fit.tree.history == local.tree.history


def test_a_given_threshold_is_exact_within_a_bin_and_seen_rows_are_known(client):
    frame, task, _ = problem("binary", 2, 2400)
    fit = sc.dask.fit(client, spread(frame), task, FEATURES, bins=4, start=split("smooth", below=0.123))
    assert fit.certificate is not None
    assert fit.tree.sums[1, 0] + fit.tree.heldout.sums[1, 0] == (frame.smooth < 0.123).sum()
    with pytest.raises(sc.InputError, match="had seen these rows"):
        sc.dask.fit(client, spread(frame), task, FEATURES, select="holdout", start=sc.to_rules(fit))
