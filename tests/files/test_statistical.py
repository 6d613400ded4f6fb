import bz2
import datetime
import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import secateur as sc
from secateur.cli.app import main

LOANS = Path(__file__).parents[2] / "examples/loans.csv"
WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
    "rds": lambda frame, path: rdata.write_rds(path, for_rdata(frame)),
    "rda": lambda frame, path: rdata.write_rda(path, {"loans": for_rdata(frame)}, compression="xz"),
}
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")


def for_rdata(frame):
    """rdata writes no dates, so they go as text."""
    texts = dict.fromkeys(["job", "housing", "opened", "default"], "string[python]")
    return frame.assign(opened=frame["opened"].map(str)).astype(texts)


def run_r(code, folder):
    subprocess.run(["Rscript", "-e", code], cwd=folder, check=True)


@pytest.fixture
def loans(tmp_path):
    frame = pd.read_csv(LOANS, nrows=400).rename(
        columns={"employment": "job", "debt_ratio": "debt", "late_payments": "late"}
    )
    frame["opened"] = pd.to_datetime(frame["opened"]).dt.date
    frame.loc[::9, "job"] = None
    frame.loc[::7, "income"] = np.nan
    frame.to_csv(tmp_path / "loans.csv", index=False)
    return frame.astype({"default": "string"})


def whole_tree(path):
    frame = sc.read_table(path).rename(columns=str.lower)
    tree = sc.fit(frame, sc.Classification("default"), growth=sc.Growth(8, 3), select=None).path.maximal
    assert {"job", "opened", "income"} <= set(tree.features)
    return tree.text(None)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.slow
def test_a_table_gives_the_tree_that_its_csv_gives(loans, tmp_path, suffix):
    WRITERS[suffix](loans, tmp_path / f"loans.{suffix}")
    assert whole_tree(tmp_path / f"loans.{suffix}") == whole_tree(tmp_path / "loans.csv")


@needs_r
@pytest.mark.slow
def test_so_does_a_table_that_r_saved(loans, tmp_path):
    run_r(
        """d <- read.csv("loans.csv", na.strings = "", stringsAsFactors = TRUE); d$opened <- as.Date(d$opened)
        saveRDS(d, "a.rds"); saveRDS(d, "b.rds", compress = "bzip2", version = 2); saveRDS(d, "c.rds", ascii = TRUE)
        model <- lm(age ~ income, d); save(d, model, file = "d.RData")""",
        tmp_path,
    )
    trees = {whole_tree(tmp_path / name) for name in ("a.rds", "b.rds", "c.rds", "d.RData", "loans.csv")}
    assert len(trees) == 1


@needs_r
@pytest.mark.slow
def test_the_types_of_r(tmp_path):
    run_r(
        r"""d <- data.frame(size = ordered(c("low", "high", NA), c("low", "mid", "high")), flag = c(TRUE, NA, FALSE),
          n = c(1L, NA, 3L), day = as.Date(c("2024-02-29", NA, "1960-01-01")), town = c("Gen\u00e8ve", NA, "Bern"),
          at = as.POSIXct(c("2024-07-01 09:30", NA, "2024-01-01 23:00"), tz = "Europe/Paris"),
          gap = as.difftime(c(1.5, NA, 2), units = "hours"))
        d$z <- scale(c(1, 2, 3))
        d$sex <- structure(c(1, 2, 9), labels = c(man = 1, woman = 2, none = 9), na_values = 9,
          class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
        class(d) <- c("tbl_df", "tbl", "data.frame"); saveRDS(d, "d.rds")
        e <- data.frame(y = 1:2); save(d, e, file = "two.rda"); saveRDS(1:3, "vector.rds")
        saveRDS(data.frame(a = 1, a = 2, check.names = FALSE), "twice.rds")""",
        tmp_path,
    )
    frame = sc.read_table(tmp_path / "d.rds")
    assert frame["size"].cat.ordered and list(frame["size"].cat.categories) == ["low", "mid", "high"]
    moments = [pd.Timestamp("2024-02-29"), "Genève", pd.Timestamp("2024-07-01 09:30"), pd.Timedelta(minutes=90)]
    assert frame.iloc[0].tolist() == ["low", True, 1, *moments, -1, "man"]
    assert frame.isna().sum().tolist() == [1, 1, 1, 1, 1, 1, 1, 0, 1]
    assert list(sc.read_table(tmp_path / "two.rda", target="y")) == ["y"]
    assert list(sc.read_table(tmp_path / "two.rda", sheet="d")) == list(frame)
    for name, message in {"two.rda": "sheet='d'", "vector.rds": "no data frame", "twice.rds": "one name"}.items():
        with pytest.raises(sc.InputError, match=message):
            sc.read_table(tmp_path / name)


@pytest.fixture
def survey(tmp_path):
    random = np.random.default_rng(0)
    choices = {"sex": [1, 2, 9], "health": [1, 2, 3], "age": [20, 30, 40, 50, 90, 99], "trust": [1, 2, 3, 4, 5, -8]}
    frame = pd.DataFrame({name: random.choice(codes, 300).astype(float) for name, codes in choices.items()})
    frame["ill"] = 1.0 + ((frame["sex"] == 2) & (frame["health"] < 3) | (frame["age"] == 20))
    labels = {
        "sex": {1: "man", 2: "woman", 9: "not asked"},
        "health": {1: "poor", 2: "fair", 3: "good"},
        "age": {90: "90 or over", 99: "Refused"},
        "trust": {1: "none", 5: "full"},
        "ill": {1: "well", 2: "ill"},
    }
    pyreadstat.write_sav(
        frame,
        tmp_path / "survey.sav",
        variable_value_labels=labels,
        missing_ranges={"sex": [9], "trust": [{"lo": -9, "hi": -1}]},
        variable_measure={"health": "ordinal"},
    )
    frame.to_csv(tmp_path / "codes.csv", index=False)
    return frame


def read_survey(folder, **options):
    with pytest.warns(sc.SecateurWarning, match="99 is labelled 'Refused'"):
        return sc.read_table(folder / "survey.sav", **options)


def test_labels_and_declared_missing_codes(survey, tmp_path):
    frame = read_survey(tmp_path)
    assert frame["sex"].astype(object).fillna("").tolist() == survey["sex"].map({1: "man", 2: "woman", 9: ""}).tolist()
    assert frame["health"].cat.ordered and list(frame["health"].cat.categories) == ["poor", "fair", "good"]
    np.testing.assert_array_equal(frame["age"], survey["age"].where(survey["age"] != 99))
    np.testing.assert_array_equal(frame["trust"], survey["trust"].where(survey["trust"] > 0))
    assert any("90 is labelled" in note for note in frame.attrs["notes"])
    plain = sc.read_table(tmp_path / "survey.sav", kinds={"health": "number"}, not_missing=["99", "9"])
    assert plain[["health", "age"]].equals(survey[["health", "age"]]) and "not asked" in set(plain["sex"])


@pytest.mark.filterwarnings("ignore:.*read as missing")
def test_a_model_of_labels_predicts_on_codes(survey, tmp_path):
    labelled = read_survey(tmp_path)
    sc.save(sc.fit(labelled, sc.Classification("ill"), select=None), tmp_path / "model.json")
    tree = sc.load(tmp_path / "model.json").tree
    expected = survey["ill"].map({1: "well", 2: "ill"}).tolist()
    assert {"sex", "health", "age"} <= set(tree.features)
    files = [sc.read_table(tmp_path / name, model=tree) for name in ("codes.csv", "survey.sav")]
    for rows in (labelled, survey, *files):
        assert tree.predict(rows).tolist() == expected


@pytest.mark.parametrize("categorical", [[], ["sex", "health"]])
def test_a_model_of_codes_predicts_on_labels(survey, tmp_path, categorical):
    known = survey[survey["sex"] < 9]
    tree = sc.fit(known, sc.Classification("ill"), categorical=categorical, select=None).tree
    rows = sc.read_table(tmp_path / "survey.sav", model=tree).loc[known.index]
    assert tree.predict(rows).tolist() == known["ill"].tolist()


def test_a_model_of_words_predicts_on_labels(survey, tmp_path):
    labelled = read_survey(tmp_path)
    labelled.to_csv(tmp_path / "words.csv", index=False)
    tree = sc.fit(sc.read_table(tmp_path / "words.csv"), sc.Classification("ill"), select=None).tree
    assert tree.predict(labelled).tolist() == labelled["ill"].tolist()


def test_a_labelled_target_can_be_a_number_or_an_event(survey, tmp_path):
    frame = read_survey(tmp_path)
    assert sc.fit(frame, sc.Regression("health"), select=None).tree.predictions[0] == pytest.approx(
        survey["health"].mean()
    )
    for value in (2, "ill"):
        tree = sc.fit(frame, sc.Survival("age", "ill", event_value=value), select=None).tree
        assert tree.lifetables.events.sum() == ((survey["ill"] == 2) & (survey["age"] != 99)).sum()


def test_the_commands_read_it_and_keep_its_codes(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not main(["fit", "survey.sav", "--target", "ill", "--groups", "none", "-o", "model.json"])
    assert not main(["predict", "model.json", "survey.sav", "-o", "scored.csv"])
    scored = pd.read_csv("scored.csv")
    assert scored.pop("prediction").tolist() == survey["ill"].map({1: "well", 2: "ill"}).tolist()
    assert scored.astype(float).equals(survey)


def test_a_code_for_no_answer_is_missing_though_training_never_had_it(tmp_path):
    labels = {"age": {99: "Don't know"}}
    for name, ages in {"old.sav": np.arange(20.0, 80), "new.sav": np.array([99.0, 70])}.items():
        pyreadstat.write_sav(
            pd.DataFrame({"age": ages, "y": ages // 65}), tmp_path / name, variable_value_labels=labels
        )
    tree = sc.fit(sc.read_table(tmp_path / "old.sav"), sc.Classification("y"), select=None).tree
    assert tree.predict(sc.read_table(tmp_path / "new.sav", model=tree)).tolist() == [0, 1]


def test_stata_letters_floats_and_date_layouts(tmp_path):
    frame = pd.DataFrame({"x": [1, "a", 2], "day": [0.0, 366.0, np.nan]})
    labels = {"x": {1: "no", 2: "yes", "a": "refused"}}
    options = {"missing_user_values": {"x": ["a"]}, "variable_format": {"day": "%tdDD/NN/CCYY"}}
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels, **options)
    read = sc.read_table(tmp_path / "a.dta")
    assert read["x"].cat.codes.tolist() == [0, -1, 1] and list(read["x"].cat.categories) == ["no", "yes"]
    assert read["day"][1] == datetime.datetime(1961, 1, 1)
    pd.DataFrame({"x": np.float32([0.1, 2.7])}).to_stata(tmp_path / "b.dta", write_index=False, version=114)
    assert sc.read_table(tmp_path / "b.dta")["x"].tolist() == [0.1, 2.7]


def test_a_lettered_missing_value_of_sas(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.0, np.nan, 3.0]}), tmp_path / "a.xpt")
    content = (tmp_path / "a.xpt").read_bytes()
    assert content.count(b"." + bytes(7)) == 1
    lettered = content.replace(b"." + bytes(7), b"R" + bytes(7))
    np.testing.assert_array_equal(sc.read_table(io.BytesIO(lettered))["x"], [1, np.nan, 3])


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_that_is_cut_short_is_refused(loans, tmp_path, suffix):
    WRITERS[suffix](loans, tmp_path / "whole")
    content = (tmp_path / "whole").read_bytes()
    with pytest.raises(sc.InputError, match=r"Cannot (open|unpack)"):
        sc.read_table(io.BytesIO(content[: len(content) // 2 + 1]))


def test_a_packed_csv():
    assert sc.read_table(io.BytesIO(bz2.compress(b"a,b\n1,2\n"))).to_dict("list") == {"a": [1], "b": [2]}


@pytest.mark.parametrize(("suffix", "module", "extra"), [("sav", "pyreadstat", "readstat"), ("rds", "rdata", "rdata")])
def test_a_missing_extra_is_named(loans, tmp_path, monkeypatch, suffix, module, extra):
    WRITERS[suffix](loans, tmp_path / "table")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sc.MissingExtraError, match=rf"\[{extra}\]"):
        sc.read_table(tmp_path / "table")
