import contextlib
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from pages import FRACTIONS, HOSTILE, LEVELS, reported
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    """Chromium, or with BNNMIX_BROWSER=firefox the system's Firefox, through WebDriver BiDi."""
    firefox = os.environ.get("BNNMIX_BROWSER") == "firefox"
    names = ("firefox", "firefox-esr") if firefox else ("chromium", "chromium-browser")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {names[0]}")
    with sync_playwright() as playwright:
        kind = playwright.firefox if firefox else playwright.chromium
        yield kind.launch(executable_path=program, channel="moz-firefox" if firefox else None)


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


@pytest.fixture(scope="package")
def recipes(tmp_path_factory):
    """Every kind of input, and two targets of which one is a count."""
    rng, rows = np.random.default_rng(0), 120
    table = pd.DataFrame(100 * rng.dirichlet([2, 2, 2], rows), columns=FRACTIONS)
    table[HOSTILE] = rng.choice(LEVELS, rows)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    dose = rng.lognormal(0, 1.8, rows)
    table["dose"] = [("", "<0.1", value)[min(i % 15, 2)] for i, value in enumerate(dose)]
    signal = table["sand"] / 20 + (table[HOSTILE] == "pine") + np.sin(table["day"].dt.month / 2)
    table["strength"] = 1000 + 100 * (signal + np.log(dose) / 4 + rng.normal(0, 0.2, rows))
    table["cracks"] = rng.poisson(table["clay"] / 15)
    targets = ("--target", "strength", "--target", "cracks")
    return reported(tmp_path_factory.mktemp("recipes"), table, *targets)
