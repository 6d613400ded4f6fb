"""The report as a reader meets it: a file opened in Chromium."""

import contextlib
import re
from functools import cache

import pytest

import secateur as sc
from tests.present.models import FEATURES, HOSTILE, TASKS, fitted, hostile, long_path, sized, table, typed

pytestmark = pytest.mark.slow
report_of = cache(sc.report)


@pytest.fixture
def opened(browser, tmp_path):
    @contextlib.contextmanager
    def open_report(model, **options):
        path, problems, requests = tmp_path / "report.html", [], []
        report_of(model).save(path)
        page = browser.new_page(**options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page
        page.close()
        assert problems == []
        assert requests == [path.as_uri()]

    return open_report


def shown(page, selector):
    return page.evaluate(
        "s => [...document.querySelectorAll(s)].filter(e => e.getClientRects().length).map(e => e.innerText ?? '')",
        selector,
    )


def leaves_drawn(page):
    folds = [re.search(r"average of ([\d,]+) leaves", text) for text in shown(page, ".sc-leaf")]
    return sum(int(fold[1].replace(",", "")) if fold else 1 for fold in folds)


def test_the_keyboard_prunes_the_tree_and_the_tables_along_the_whole_path(opened):
    fit = fitted("two")
    with opened(fit) as page:
        page.focus("#slider")
        page.keyboard.press("End")
        for tree in fit.path:
            leaves, gains = tree.leaves(), tree.importance
            rows = [re.search(r"([\d,]+) rows?", text)[1] for text in shown(page, ".sc-leaf")]
            assert rows == [f"{count:,}" for count in leaves["rows"]]
            assert shown(page, "#leaves tbody td:first-child") == list(leaves["rule"])
            assert shown(page, "#importance tbody td:first-child") == list(gains.index[gains > 0])
            assert shown(page, "#path .pair [aria-current=true] td:first-child") == [str(tree.n_leaves)]
            assert len(shown(page, "#check table")) == len(shown(page, "#path svg [data-at]")) == 1
            page.keyboard.press("ArrowLeft")


def test_the_certificate_shows_only_at_its_own_subtree(opened):
    fit = fitted("two")
    with opened(fit) as page:
        for key in ("ArrowLeft", "ArrowRight", "Home"):
            assert page.is_visible("#certificate") and not page.is_visible("#uncovered")
            assert shown(page, ".badge") == ["Chosen"]
            page.press("#slider", key)
            assert not page.is_visible("#certificate") and page.is_visible("#uncovered")
            assert shown(page, ".badge") == ["No guarantee"]
            assert "not about the subtree now shown" in page.inner_text("#methods")
            page.click("#back")
        page.press("#slider", "Home")
        page.emulate_media(media="print")
        assert not page.is_visible("#certificate") and page.is_visible("#uncovered")


def test_missed_targets_are_never_shown_as_a_certificate(opened):
    with opened(sc.fit(table(), TASKS["two"], FEATURES, select=sc.Holdout(max_risk=0.01), n_jobs=1)) as page:
        assert page.inner_text("#certificate b") == "Targets missed"
        assert shown(page, ".badge") == ["Closest, not certified"]
        assert page.locator(".sc-certified").count() == 0


def test_without_javascript_the_page_shows_the_chosen_tree(opened):
    fit = fitted("two")
    with opened(fit, java_script_enabled=False) as page:
        assert leaves_drawn(page) == len(shown(page, "#leaves tbody tr")) == fit.tree.n_leaves
        assert shown(page, ".sc-leaf small") == [f"node {node}" for node in fit.tree.leaves()["node"]]
        assert page.is_visible("#certificate") and not page.is_visible("#slider")


def test_folds_account_for_every_leaf_of_a_long_path(opened):
    fit = long_path()
    with opened(fit) as page:
        assert leaves_drawn(page) == fit.tree.n_leaves
        for key, step in (("End", fit.step), ("Home", -1), ("ArrowRight", -2)):
            page.press("#slider", key)
            assert leaves_drawn(page) == fit.path.n_leaves[step]


def test_a_tree_off_the_path_has_its_own_stop(opened):
    fit = sized("two", 3)
    assert fit.step is None
    with opened(fit) as page:
        assert leaves_drawn(page) == 3
        page.press("#slider", "ArrowLeft")
        assert leaves_drawn(page) == 2


def test_a_typed_tree_is_pruned_too(opened):
    with opened(typed()) as page:
        for size in sc.PruningPath.of(typed()).n_leaves:
            assert leaves_drawn(page) == size
            page.press("#slider", "ArrowLeft")


@pytest.mark.parametrize("survival", [False, True])
def test_hostile_names_stay_text(opened, survival):
    with opened(hostile(survival)) as page:
        assert all(name in page.inner_text("body") for name in HOSTILE)
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
        assert len(shown(page, "#survival figure")) == survival * hostile(survival).tree.n_leaves
