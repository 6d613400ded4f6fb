"""Browsers for the tests of pages. Each is started once, and a test skips without it."""

import shutil

import pytest

from tests.present.browsers import Chromium, Firefox

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (program := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def reader(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("browser"), folder)
        return
    pytest.importorskip("marionette_driver")
    if (program := shutil.which("firefox-esr")) is None:
        pytest.skip("firefox-esr is not on PATH")
    firefox = Firefox(program, folder)
    yield firefox
    firefox.close()
