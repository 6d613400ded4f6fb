"""Model files with a valid checksum and impossible contents, of the kinds that benchmarks/fuzz.py makes."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import secateur as sc
from secateur import store
from secateur.notes import Note

COUNTED = {"classes": ["a", "b"], "children": [{"counts": [3, 0]}, {"counts": [1, 2]}]}


@pytest.mark.parametrize(
    ("place", "value", "problem"),
    [
        (("maximal", "training", "sums", 0, 0), 1e308, "too large"),
        (("maximal", "names", 1), "\ud800", "not valid Unicode"),
        (("tree", "remark"), Note("text", text="\ud800", methods="").to_json(), "not valid Unicode"),
        (("maximal", "risk", 0), "1e400", "fraction is not one"),
        (("maximal", "risk", 0), "9" * 400, "not finite"),
        (("maximal", "risk", 0), "1/" + "9" * 1200, "common denominator"),
        (("maximal", "risk", 0), "1/0", "malformed"),
        (("path", "alphas", 1), "9" * 400, "alphas"),
        (("maximal", "widths"), [2, 1, 1], "counts of leaves"),
        (("maximal", "widths"), [1, 1, 2**40], "too many leaves"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_impossible_contents_are_refused(place, value, problem, tmp_path):
    file = tmp_path / "model.json"
    sc.save(sc.Tree.from_dict(COUNTED), file)
    document = json.loads(file.read_text())
    reduce(getitem, place[:-1], document["fit"])[place[-1]] = value
    document["checksum"] = store._checksum(store._canonical(document["fit"]))
    file.write_text(json.dumps(document))
    with pytest.raises(sc.ModelFileError, match=problem):
        sc.load(file)


@pytest.mark.parametrize(("part", "field"), [("selection", "heldout_rows"), ("certificate", "n")])
def test_a_count_too_large_to_print_is_refused(part, field, tmp_path):
    document = json.loads((Path(__file__).parents[1] / "models" / "v1" / "binary.json").read_text())
    document["fit"][part][field] = 10**400
    document["checksum"] = store._checksum(store._canonical(document["fit"]))
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(sc.ModelFileError, match="impossible"):
        sc.load(tmp_path / "model.json")
