"""What the reader drops or merges, and that it says so."""

import warnings

import pytest

import secateur as sc
from secateur.errors import Audience

TEN = "".join(f"r{row % 2},{row + 20},1\n" for row in range(10))


@pytest.mark.parametrize(
    "text",
    [
        f"region,age,claims\n{TEN}r1,33,10\n",
        f"region,age,claims\n{TEN}r1,,10\n",
        "age,claims\n" + "".join(f"{row + 20},1\n" for row in range(10)) + "33,10\n",
        "claims\n" + "1\n" * 10 + "10\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_matching_sum_alone_drops_no_row(read, text):
    assert read(text).claims.tolist() == [1] * 10 + [10]


@pytest.mark.parametrize("last", [",,10", ",245,10"])
def test_a_last_row_of_nothing_but_sums_is_totals(read, last):
    with pytest.warns(sc.SecateurWarning, match="line 12"):
        assert len(read(f"region,age,claims\n{TEN}{last}\n")) == 10
    assert len(read(f"region,age,claims\n{TEN}{last}\n", keep_footer=True)) == 11


@pytest.mark.parametrize(
    "cells", [["AaBb", "AABB", "aabb"], ["AABB", "aabb"], ["AAA", "Aaa", "BBB", "Baa"], ["CoO", "COo", "NaCl"]]
)
def test_labels_whose_case_is_their_meaning_stay_apart(column, cells):
    assert column(cells).tolist() == cells


def test_a_genotype_is_not_matched_to_another_by_case():
    tree = sc.fit({"x": ["AABB", "AaBb"] * 20, "y": [0, 1] * 20}, sc.Classification("y"), select=None).tree
    with pytest.warns(sc.SecateurWarning, match="not seen in training"):
        tree.predict({"x": ["aabb"]})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x,y\nNorth,1\nnorth,2\nNorth,3\n", "'north' is merged with 'North'"),
        ("x,y\na,1\nb,2\nc,5\nTotal,8\n", "totals"),
        (",x,y\n1,a,1\n2,b,2\n3,b,3\n", "unnamed first column"),
        ("x,y\n1,1\n-,2\n3,3\n", "'-' read as missing"),
        ("x,y\n" + "".join(f"{row} kg,{row}\n" for row in range(20)), "the unit 'kg' was dropped"),
    ],
)
def test_a_change_is_a_warning_and_a_note_of_the_fit(read, text, said):
    with pytest.warns(sc.SecateurWarning, match=said):
        frame = read(text)
    assert said in " ".join(sc.fit(frame, sc.Regression("y"), select=None).notes)


def test_a_fit_repeats_no_note_on_a_column_that_it_does_not_use(read):
    with warnings.catch_warnings(action="ignore"):
        frame = read("name,x,y\nAnn Lee,1,1\nann lee,2,2\n")
    assert sc.fit(frame, sc.Regression("y"), features=["x"], select=None).notes == ()


def test_a_saved_note_names_the_option_as_its_reader_types_it(read, tmp_path, monkeypatch):
    with pytest.warns(sc.SecateurWarning):
        frame = read("x,y\nNorth,1\nnorth,2\nNorth,3\n")
    sc.save(sc.fit(frame, sc.Regression("y"), select=None), tmp_path / "model.json")
    assert sc.load(tmp_path / "model.json").notes[0] == "'x': 'north' is merged with 'North' (`label_case`)."
    monkeypatch.setattr(Audience, "uses_command", True)
    assert sc.load(tmp_path / "model.json").notes[0] == "'x': 'north' is merged with 'North' (--label-case)."
