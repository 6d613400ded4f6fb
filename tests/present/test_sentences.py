"""Sentences whose figures or rules are extreme."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc

pytestmark = pytest.mark.slow


def test_only_a_loss_of_nothing_is_100_percent_less():
    x = np.arange(400) % 4
    noise = np.random.default_rng(0).normal(0, 0.01, 400)
    exact, nearly = (sc.fit({"x": x, "y": y}, sc.Regression("y"), groups=False) for y in (1.0 * x, x + noise))
    assert "which is 100% less" in exact.to_dict()["headline"]
    assert "which is over 99% less" in nearly.to_dict()["headline"]


def test_a_finding_cuts_a_rule_of_many_levels_and_the_leaf_table_keeps_it():
    random = np.random.default_rng(0)

    def rows(share):
        town = random.integers(200, size=6000)
        bad = random.random(6000) < np.where(town % 2, share, 0.1)
        return pd.DataFrame({"town": [f"the town of {x}" for x in town], "y": bad})

    tree = sc.fit(rows(0.9), sc.Classification("y")).path.at(max_leaves=2)
    result = sc.evaluate(tree, rows(0.6))
    assert any(finding.startswith("In node") for finding in result.findings)
    assert max(map(len, result.findings)) < 500 < result.leaves["rule"].str.len().min()
