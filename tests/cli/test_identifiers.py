"""Identifiers, from the file to the model and back."""

import json

import pytest

import secateur as sc
from tests.cli.tables import FIT, NEW, ROWS, TABLE, save


def test_an_identifier_that_is_left_out_is_not_read_from_the_holdout(run):
    save(TABLE.assign(id=ROWS))
    save(NEW.assign(id="new"), "h.csv")
    assert "x <= 4311" in run(f"{FIT} --holdout h.csv").out


@pytest.mark.parametrize(
    "ids", [[*map(str, ROWS[1:]), "A7"], [5, *(2**53 + ROWS[1:])], [f"{row:04d}" for row in ROWS]], ids=range(3)
)
def test_identifiers_of_any_form_stay_distinct_and_are_known_again(run, ids):
    save(TABLE.assign(key=ids))
    run(f"{FIT} --row-id key")
    save(NEW.assign(key=[str(key).lstrip("0") or "0" for key in ids])[:50], "h.csv")
    assert "50 of the values" in run("certify m.json h.csv", code=1).err


def test_large_identifiers_held_as_floats_are_known_again():
    fit = sc.fit(TABLE.assign(key=10**12 + ROWS), sc.Classification("y"), groups="key", select=None)
    with pytest.raises(sc.InputError, match="200 of the values"):
        sc.certify(fit.path, NEW.assign(key=1e12 + ROWS))


@pytest.mark.parametrize("option", ["", "--exclude patient_id", "--features x", "--holdout h.csv --exclude patient_id"])
def test_an_identifier_ties_rows_together_though_it_is_no_predictor(run, option):
    save(TABLE.assign(patient_id=1000 + ROWS // 4))
    save(NEW.assign(patient_id=2000 + ROWS // 4), "h.csv")
    assert "share a value of 'patient_id'" in run(f"{FIT} {option}").out
    assert "patient_id" not in [column.name for column in sc.load("m.json").tree.schema]
    assert "share a value" not in run(f"{FIT} {option} --groups none").out


def test_validation_rows_are_grouped_by_an_identifier_that_training_lacked(run):
    save(TABLE)
    run(FIT)
    save(NEW.assign(patient_id=2000 + ROWS // 4), "h.csv")
    assert json.loads(run("certify m.json h.csv --json").out)["certificate"]["n"] == 50
