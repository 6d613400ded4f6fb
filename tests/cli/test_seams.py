"""Where the reader, the encoder and the command meet."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secateur as sc

ROWS = np.arange(200)
TABLE = pd.DataFrame({"x": 1000 + 37 * ROWS, "c": np.array(["North", "South"])[ROWS % 2]})
TABLE["y"] = np.where(ROWS < 90, "no", "yes")
NEW = TABLE.assign(x=TABLE.x + 1)
STRAY = [*map(str, ROWS[1:] * 1.5), "oops"]
FIT = "fit t.csv --target y -o m.json"


def save(frame, name="t.csv", **options):
    frame.to_csv(name, index=False, **options)


def predicted(run, name):
    run(f"predict m.json {name} -o p.parquet")
    return pd.read_parquet("p.parquet").prediction.tolist()


@pytest.mark.parametrize("option", ["--features x c", "--exclude JUNK", "--features x,junk --exclude junk"])
def test_an_unused_column_cannot_stop_a_fit(run, option):
    save(TABLE.assign(junk=STRAY))
    assert "line 201" in run(FIT, code=1).err
    assert "x < 4311.5" in run(f"{FIT} {option}").out
    save(NEW.assign(junk=STRAY), "h.csv")
    run(f"{FIT} {option} --holdout h.csv")
    TABLE.assign(junk=[[1]] * 200).to_parquet("t.parquet")
    run(f"fit t.parquet --target y {option}")


def test_an_identifier_that_is_left_out_is_not_read_from_the_holdout(run):
    save(TABLE.assign(id=ROWS))
    save(NEW.assign(id="new"), "h.csv")
    assert "x < 4311.5" in run(f"{FIT} --holdout h.csv").out


def test_a_name_may_hold_a_comma(run):
    save(TABLE.rename(columns={"x": "Amount, EUR"}))
    assert "Amount, EUR < 4311.5" in run(FIT, "--features", "Amount, EUR", "c").out
    assert "Amount" not in run(FIT, "--exclude", "Amount, EUR").out


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--features x --exclude x", "leaves none"),
        ("--exclude y", "is the target"),
        ("--features xx", "Did you mean 'x'"),
        ("--missing surrogates", "--surrogates"),
    ],
)
def test_options_that_cannot_be_meant_are_refused(run, option, message):
    save(TABLE)
    assert message in run(f"{FIT} {option}", code=1).err


def test_an_unused_column_still_shows_the_decimal_mark_and_day_order(run):
    day = np.where(ROWS < 90, "02/01/2024", "01/02/2024")
    save(TABLE.assign(x=[f"{x / 1000:.3f}" for x in TABLE.x], rate="0,5", day=day, other="31/01/2024"), sep="\t")
    assert "x < 4311.5" in run(f"{FIT} --features x").out
    assert predicted(run, "t.csv") == TABLE.y.tolist()
    assert "day < 2024-01-1" in run(f"{FIT} --features day").out


def test_text_in_a_workbook_shares_its_decimal_mark_and_stored_numbers_keep_theirs(tmp_path):
    path = tmp_path / "t.xlsx"
    pd.DataFrame({"a": ["61.700", "1.300"], "b": ["0,19", "0,2"], "c": [1.125, 2.375]}).to_excel(path, index=False)
    assert sc.read_table(path).to_numpy().tolist() == [[61700, 0.19, 1.125], [1300, 0.2, 2.375]]
    pd.DataFrame({"a": [1.125, "0,5"], "b": [1, 2]}).to_excel(path, index=False)
    with pytest.raises(sc.InputError, match="--decimal comma"):
        sc.read_table(path)
    assert sc.read_table(path, decimal="comma").a.tolist() == [1.125, 0.5]


def test_a_late_round_thousand_is_not_a_unit():
    assert sc.read_table(io.StringIO("a;b\n" + "500;0,5\n" * 300 + "2.000;0,5\n")).a.iloc[-1] == 2000


def test_dashes_below_the_header_are_no_row():
    assert sc.read_table(io.StringIO("a,b\n----,---\n1,x\n")).to_dict("list") == {"a": [1], "b": ["x"]}


def test_whole_codes_written_as_floats_are_the_same_labels(run):
    save(TABLE.assign(x=[f"{1 + (row >= 90)}{'.0' * (row % 2)}" for row in ROWS]))
    run(f"{FIT} --categorical x")
    assert sc.load("m.json").tree.schema[0].levels == ("1", "2")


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


def test_errors_found_after_reading_cite_the_files_line(run):
    Path("t.csv").write_text('x,y,w\n1,"a\nb",1\n\n2,b,-1\n')
    assert "line 5 has -1" in run(f"{FIT} --weights w", code=1).err


def test_json_is_one_value(run):
    save(TABLE)
    run(FIT)
    assert list(json.loads(run("show m.json --json --leaves --importance").out)) == ["leaves", "importance"]


@pytest.mark.parametrize("terminal", [False, True] if hasattr(os, "openpty") else [False])
def test_output_survives_a_narrow_encoding(run, terminal):
    save(TABLE)
    run(FIT)
    reader, writer = os.openpty() if terminal else os.pipe()
    command = [sys.executable, "-m", "secateur", "show", "m.json"]
    subprocess.run(command, stdout=writer, env=os.environ | {"PYTHONIOENCODING": "ascii"}, check=True)
    os.close(writer)
    with os.fdopen(reader, "rb", buffering=0) as shown:
        assert ("|- x < " if terminal else "├─ x < ") in shown.read(4096).decode()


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
