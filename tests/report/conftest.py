import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a page offline. Any request, dialog or error of the script fails the test."""
    faults = []

    def open_page(path):
        page = pages.enter_context(contextlib.closing(browser.new_page(offline=True)))
        page.set_default_timeout(120_000)
        own = ("data:", path.as_uri())
        page.on("request", lambda r: None if r.url.startswith(own) else faults.append(r.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.goto(path.as_uri())
        assert faults == []
        return page

    with contextlib.ExitStack() as pages:
        yield open_page
    assert faults == []
