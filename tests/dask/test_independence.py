import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur import dask as spreading
from tests.dask.conftest import spread
from tests.dependent import CLASSES, WAYS_TO_COPY, copied, noise, visits

pytestmark = pytest.mark.slow

SHALLOW = sc.Growth(max_depth=3)


def both(client, old, new):
    """The fits on Dask and in memory, with the same validation rows and exact cuts."""
    options = {"growth": SHALLOW}
    found = spreading.fit(client, spread(old), CLASSES, select=sc.Holdout(spread(new, [99])), bins=4096, **options)
    expected = sc.fit(old, CLASSES, select=sc.Holdout(new), **options)
    assert found.notes == expected.notes
    assert str(found.certificate) == str(expected.certificate)
    assert found.tree.provenance.design == expected.tree.provenance.design
    assert found.tree.provenance.sketches == expected.tree.provenance.sketches
    return found


def test_identifiers_are_found_as_in_memory(client):
    old, new = (visits(seed).assign(visit_id=np.arange(3000) + 5000 * (seed + 1)) for seed in (0, 1))
    for frame in (old, new):
        frame["clinic_id"] = frame.index % 150
        frame.loc[:59, ["email", "height", "reading"]] = None, 0.0, 0.0
    assert both(client, old, new).certificate.n == 490 + 60


@pytest.mark.parametrize("how", WAYS_TO_COPY)
def test_copies_are_found_as_in_memory(client, how):
    new, distinct = copied(how, 1)
    assert both(client, copied(how)[0], new).certificate.n == distinct


@pytest.mark.parametrize("frame", [copied("tenfold")[0], visits(0, 300, 10)])
def test_dependent_rows_stay_on_one_side_of_random_splits(client, frame):
    frame = frame.sample(frac=1, random_state=0)
    found = spreading.fit(client, spread(frame), CLASSES, select="holdout", bins=4096)
    assert found.path.maximal.sums[0, 0] == 10 * (300 - found.certificate.n)
    assert found.certificate.risk_bound > 0.5
    crossed = spreading.fit(client, spread(frame, [900]), CLASSES, select=sc.CrossValidation(3), bins=4096)
    assert crossed.table.heldout_loss.min() > 0.4
    assert spreading.fit(client, spread(frame, []), CLASSES, groups=False, growth=SHALLOW).certificate.n > 800


def test_given_folds_may_not_part_copies(client):
    frame, options = copied("tenfold")[0], {"select": sc.CrossValidation("fold"), "growth": SHALLOW}
    with pytest.raises(sc.InputError, match="copies of one row in different folds"):
        spreading.fit(client, spread(frame.assign(fold=frame.index % 7)), CLASSES, **options)
    frame["fold"] = frame.index % 3
    found, expected = (
        spreading.fit(client, spread(frame), CLASSES, bins=512, **options),
        sc.fit(frame, CLASSES, **options),
    )
    assert found.summary() == expected.summary()


def test_training_rows_are_refused_even_in_part(client):
    old = noise(0, 3000)
    mixed = pd.concat([old[:900].astype("float32").astype(old.dtypes), noise(1, 900)])
    with pytest.raises(sc.InputError, match="chance cannot explain"):
        spreading.fit(client, spread(old), CLASSES, growth=SHALLOW, select=sc.Holdout(spread(mixed)))
    with pytest.raises(sc.InputError, match="chance cannot explain"):
        sc.certify(spreading.fit(client, spread(old), CLASSES, growth=SHALLOW), mixed)
