"""The options of reports and of an evaluation's pictures."""

from pathlib import Path

import pytest

import secateur as sc
from tests.present.models import FEATURES, TASKS, table

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def files(run):
    fit = sc.fit(table()[:2000], TASKS["two"], FEATURES[:3], growth=sc.Growth(max_depth=2), n_jobs=1)
    sc.save(fit, "model.json")
    table()[2000:].to_csv("new.csv", index=False)


@pytest.mark.parametrize("line", ["show model.json --report", "export model.json -o", "evaluate model.json new.csv -o"])
def test_a_report_carries_its_cover(run, line):
    run(f"{line} page.html --title Lapses --author Pricing --data-name Book --data-period 2024")
    html = Path("page.html").read_text(encoding="utf-8")
    assert all(part in html for part in ("<h1>Lapses<", "<dd>Pricing<", "<dd>Book<", "<dd>2024<"))


def test_evaluate_writes_a_picture_and_the_models_report(run):
    run("evaluate model.json new.csv -o roc.svg --plot roc --report page.html")
    assert "False-positive rate" in Path("roc.svg").read_text(encoding="utf-8")
    html = Path("page.html").read_text(encoding="utf-8")
    assert "On 1,000 new rows, its AUC" in html and 'id="slider"' in html


def test_options_without_their_file_are_refused(run):
    assert "--title is for an HTML report" in run("show model.json --title Lapses", code=1).err
    assert "would both be" in run("evaluate model.json new.csv -o a.html --report a.html", code=1).err
    assert "no survival table" in run("evaluate model.json new.csv -o a.png --plot survival", code=1).err
