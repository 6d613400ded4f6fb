import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import secateur as sc

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
RUN = ("README", "library", "command", "from-rpart-and-scikit-learn", "tariff", "study", "validation", "exercise")
RUN += ("grades", "rules", "policy", "evaluation", "credit", "guided-growth")
RUN += ("files", "columns", "independence", "importing", "exporting", "estimators", "limits", "credibility")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("name", RUN)
@pytest.mark.slow
def test_the_code_on_a_page_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    (page,), namespace = [page for page in PAGES if page.stem == name], {}
    code = [(language, text) for language, text in blocks(page) if language in ("python", "sh") and "pip " not in text]
    assert code
    for language, text in code:
        if language == "python":
            exec(text, namespace)
        else:
            subprocess.run(["bash", "-ec", text], check=True)


def test_the_readme_shows_what_the_first_command_prints():
    shown = next(text for language, text in blocks(ROOT / "README.md") if language == "text")
    printed = str(sc.fit(sc.read_table(ROOT / "examples/loans.csv"), sc.Classification("default")))
    assert set(shown.splitlines()) - {"..."} <= set(printed.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
