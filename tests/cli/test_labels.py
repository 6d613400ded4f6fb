"""Labels are matched however a file spells them."""

import json

import numpy as np
import pytest

import secateur as sc
from tests.cli.tables import FIT, NEW, ROWS, TABLE, predicted, save


def test_whole_codes_written_as_floats_are_the_same_labels(run):
    save(TABLE.assign(x=[f"{1 + (row >= 90)}{'.0' * (row % 2)}" for row in ROWS]))
    run(f"{FIT} --categorical x")
    assert sc.load("m.json").tree.schema[0].levels == ("1", "2")


@pytest.mark.parametrize(
    ("grown", "given"),
    [((1.5, 2.5), ("1,5", "2,5")), ((False, True), ("FALSCH", "WAHR")), ((0, 1), ("FALSE", "TRUE")), ("AB", "ab")],
)
def test_classes_are_matched_however_they_are_spelled(run, grown, given):
    save(TABLE.assign(y=np.where(ROWS < 90, *grown)))
    run(FIT)
    save(NEW.assign(y=np.where(ROWS < 90, *given)), "h.csv")
    assert json.loads(run("certify m.json h.csv --json").out)["certificate"]["validation_risk"] == 0


def test_label_case_keep_is_kept_at_predict(run):
    save(TABLE.assign(y=ROWS % 2))
    run(f"{FIT} --features c")
    save(TABLE.assign(c=TABLE.c.str.upper()))
    assert predicted(run, "t.csv") == (ROWS % 2).tolist()
    TABLE.assign(c=TABLE.c.str.upper().astype("category")).to_parquet("t.parquet")
    assert predicted(run, "t.parquet") == (ROWS % 2).tolist()
    assert run("predict m.json t.csv --label-case keep").err.count("not seen in training") == 1
