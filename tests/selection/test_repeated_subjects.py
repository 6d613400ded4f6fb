"""Folds keep a subject's rows together."""

import numpy as np
import pandas as pd
import pytest

import secateur as sc

CLASSES, NUMBERS = sc.Classification("y"), sc.Regression("y")


def test_repeated_subjects_are_held_out_together():
    random = np.random.default_rng(0)
    patients = pd.DataFrame({"patient": range(300), "x": random.normal(size=300), "y": random.integers(0, 2, 300)})
    frame = patients.loc[patients.index.repeat(10)]
    assert sc.fit(frame, CLASSES, ["x"], groups=False, select="cv").table.heldout_loss[0] < 0.25
    assert sc.fit(frame, CLASSES, ["x"], select="cv").table.heldout_loss[0] == pytest.approx(0.5, abs=0.08)
    assert sc.fit(frame, CLASSES, ["x"], groups="patient").table.heldout_loss[0] == pytest.approx(0.5, abs=0.08)
