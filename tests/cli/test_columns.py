"""Which columns the command reads, and the options that name them."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli.tables import FIT, NEW, ROWS, STRAY, TABLE, predicted, save


@pytest.mark.parametrize("option", ["--features x c", "--exclude JUNK", "--features x,junk --exclude junk"])
def test_an_unused_column_cannot_stop_a_fit(run, option):
    save(TABLE.assign(junk=STRAY))
    assert "line 201" in run(FIT, code=1).err
    assert "x <= 4311" in run(f"{FIT} {option}").out
    save(NEW.assign(junk=STRAY), "h.csv")
    run(f"{FIT} {option} --holdout h.csv")
    TABLE.assign(junk=[[1]] * 200).to_parquet("t.parquet")
    run(f"fit t.parquet --target y {option}")


def test_a_name_may_hold_a_comma(run):
    save(TABLE.rename(columns={"x": "Amount, EUR"}))
    assert "Amount, EUR <= 4311" in run(FIT, "--features", "Amount, EUR", "c").out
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
    assert "x <= 4311" in run(f"{FIT} --features x").out
    assert predicted(run, "t.csv") == TABLE.y.tolist()
    assert "day < 2024-01-1" in run(f"{FIT} --features day").out


def test_errors_found_after_reading_cite_the_files_line(run):
    Path("t.csv").write_text('x,y,w\n1,"a\nb",1\n\n2,b,-1\n')
    assert "line 5 has -1" in run(f"{FIT} --weights w", code=1).err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--min-samples-leaf 0", "--min-samples-leaf cannot be 0"),
        ("--jobs 0", "--jobs cannot be 0"),
        ("--monotone c=up", "ordered category: --order c=LOW,...,HIGH."),
        ("--target x --criterion gini", "--criterion is for classification"),
    ],
)
def test_a_refused_growth_setting_is_named_as_a_flag(run, option, message):
    save(TABLE)
    target = "" if "--target" in option else "--target y"
    assert message in run(f"fit t.csv {target} {option}", code=1).err
