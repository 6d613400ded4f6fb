"""The command overwrites none of its own outputs, and sends no control character to the terminal."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secateur as sc


def table(sign=""):
    x = np.arange(120)
    labels = np.array([f"no{sign}!", f"yes{sign}!", f"maybe{sign}!"])[x // 40]
    return pd.DataFrame({f"size{sign}!": x % 60, f"shop{sign}!": np.where(x < 60, f"a{sign}!", "b"), "y": labels})


@pytest.mark.parametrize("report", ["./x/a.out", "x/../x/a.out", "linked/a.out", "link", "~/x/a.out"])
def test_the_report_cannot_be_the_model_by_another_name(run, report, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    table().to_csv("rows.csv", index=False)
    os.mkdir("x")
    os.symlink("x", "linked")
    os.symlink("x/a.out", "link")
    assert "different names" in run("fit rows.csv --target y -o x/a.out --report", report, code=1).err
    assert not os.listdir("x")


def test_nor_by_a_hard_link(run):
    sc.save(sc.fit(table(), sc.Classification("y")), "model.json")
    Path("a.out").write_text("earlier")
    os.link("a.out", "b.out")
    assert "different names" in run("prune model.json --max-leaves 1 -o a.out --report b.out", code=1).err


@pytest.mark.parametrize("sign", ["\x1b[2J", "\x07", "\x9b31m", "\r", "\u202e"])
@pytest.mark.slow
def test_control_characters_are_spelt_out(run, sign):
    table(sign).to_parquet("rows.parquet")
    table(sign).assign(**{f"shop{sign}!": f"new{sign}"}).to_parquet("new.parquet")
    printed = [run("fit rows.parquet --target y -o model.json")]
    for line in ("--leaves", "--importance", "--leaves --json", "--details --full", "--json"):
        printed.append(run(f"show model.json {line}"))
    printed.append(run("explain model.json"))
    printed.append(run("predict model.json new.parquet -o", f"out{sign}.csv"))
    printed.append(run("show", f"absent{sign}.json", code=1))
    printed.append(run("show model.json", f"--wrong{sign}", code=2))
    printed.append(run("fit rows.parquet --target", f"absent{sign}", code=1))
    for out, err in printed:
        assert all(line.isprintable() for line in (out + err).split("\n")), out + err
    assert f"yes{ascii(sign)[1:-1]}!" in printed[1].out and f"shop{ascii(sign)[1:-1]}!" in printed[2].out
