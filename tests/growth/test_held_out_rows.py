"""Held-out rows shape neither the maximal tree nor its path."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc
from secateur.data.provenance import hash_identifiers
from secateur.data.table import Table

pytestmark = pytest.mark.slow

CASES = {
    "costs": (2, {"costs": {("b", "d"): 5}}, {}),
    "costs that favour the rare class": (2, {"costs": {("b", "d"): 9, ("d", "b"): 6}}, {}),
    "two classes": (2, {}, {}),
    "monotone": (2, {"risk": "gini"}, {"monotone": {"x": 1}}),
    "entropy and surrogates": (2, {"risk": "entropy"}, {"criterion": "entropy", "missing": "surrogates"}),
    "three classes": (3, {"costs": {("f", "b"): 4}}, {}),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("rare", ["a", "c", "z"])
def test_other_classes_and_levels_in_held_out_rows_change_nothing(name, rare, tmp_path):
    (classes, task, growth), random = CASES[name], np.random.default_rng(0)
    x, shop = random.normal(size=900), random.integers(0, 30, 900)
    score = x + np.sin(shop) + random.normal(size=900)
    labels = np.array(["b", "d", "f"])[np.digitize(score, [0, 1][: classes - 1])]
    frame = pd.DataFrame({"x": x, "shop": [f"s{place}" for place in shop], "y": labels, "person": np.arange(900) // 2})
    options = {"groups": "person", "growth": sc.Growth(**growth), "select": "holdout"}
    first = sc.fit(frame, sc.Classification("y", **task), ["x", "shop"], **options)
    held = np.flatnonzero(
        ~np.isin(hash_identifiers(Table(frame), "person", None), first.path.maximal.provenance.group_hashes)
    )
    assert len(held) == first.selection.heldout_rows
    frame.loc[held[:3], "y"] = rare
    frame.loc[held[:40], "shop"] = [f"s{place}x" for place in range(40)]  # past 32 levels, splits are discounted
    sc.save(sc.fit(frame, sc.Classification("y", **task), ["x", "shop"], **options), tmp_path / "model.json")
    second = sc.load(tmp_path / "model.json")
    assert rare in second.tree.classes
    # Only the confirmations rest on the held-out rows.
    pd.testing.assert_frame_equal(*(fit.path.maximal.nodes().drop(columns="confirmed") for fit in (second, first)))
    pd.testing.assert_frame_equal(second.path.table, first.path.table)
    assert np.array_equal(second.path.maximal.rules.score, first.path.maximal.rules.score)
