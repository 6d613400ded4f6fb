import shutil
import subprocess

import pytest

import secateur as sc

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex"),
]
NAMES = ["age ≥ 30, α", r"5% a_b & #$^~\input{x}", "木 🌳", "[é] Łódź --x", "W" * 60, "a long name " * 12]


def results():
    branches = [{"name": NAMES[x % 6], "risk": f"{x + 9}/7", "children": ["1/3", "1/9"]} for x in range(60)]
    yield sc.explain({"children": branches}, 1, max_rows=None, alphas=1, leaves=70)
    yield sc.explain({"classes": NAMES, "children": [{"counts": [9, 1, 2, 3, 4, 5]}, {"counts": [1, 9, 2, 3, 4, 5]}]})
    yield sc.impurity({name: [[x + 1, 7, 11], [20 - x, 6, 2]] for x, name in enumerate(NAMES)}, classes=NAMES[:3])
    yield sc.impurity(values=[-1.5, 2, 3, 5, 8, 13, 21, 34, 55], by={NAMES[0]: range(9)})
    yield sc.threshold(counts=[range(1, 7), range(7, 1, -1)], classes=NAMES, n=77, alphas=[1, "1/3"])
    yield sc.crossings({name: (40 - x, ["1/3"] * 30 + [x**2]) for x, name in enumerate(NAMES)}, range(15))
    yield sc.hoeffding_oracle([0.23, 0.21, 1e-9], 1000)


def compile_pages(source, folder):
    (folder / "page.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    log = (folder / "page.log").read_text(errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert [line for line in log.splitlines() if line.startswith(("Overfull", "Missing character"))] == []
    return subprocess.check_output(["pdftotext", "page.pdf", "-"], cwd=folder, encoding="utf-8")


@pytest.mark.parametrize("points", [10, 12])
@pytest.mark.slow
def test_fragments_need_no_package_and_fit_the_page(points, tmp_path):
    body = "\n\n".join(result.to_latex() for result in results())
    text = compile_pages(rf"\documentclass[{points}pt]{{article}}\begin{{document}}{body}\end{{document}}", tmp_path)
    assert "selects tree 3" in text


@pytest.mark.slow
def test_each_document_compiles_and_names_stay_text(tmp_path):
    text = "".join(compile_pages(result.to_latex(document=True), tmp_path) for result in results())
    for shown in ("age ≥ 30, α", r"5% a_b & #$^~\input{x}", "[U+6728] [U+1F333]", "[é] Łódź --x"):
        assert shown in text
