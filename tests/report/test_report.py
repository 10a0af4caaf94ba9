import shutil

import numpy as np
import pandas as pd
import pytest
from commands import run
from playwright.sync_api import sync_playwright

HOSTILE = "<script>alert(1)</script> $a$"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def report(tmp_path, target):
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 100))
    y = {
        "curve": np.sin(2 * x) + 0.1 * rng.normal(size=100),
        "noise": rng.normal(size=100),
        "class": np.where(np.abs(x) > 0.7, "<b>far</b>", "near"),
    }[target]
    pd.DataFrame({HOSTILE: x, "other": other, "y": y}).to_csv(tmp_path / "t.csv", index=False)
    files = ("--out", tmp_path / "m.bnn", "--report", tmp_path / "r.html")
    run("fit", tmp_path / "t.csv", "--target", "y", "--method", "infinite", *files)
    return (tmp_path / "r.html").as_uri()


@pytest.mark.parametrize(
    ("target", "verdict", "section"),
    [
        ("curve", "can be trusted", "Some predictions in full"),
        ("noise", "Do not rely", "The most surprising rows"),
        ("class", "can be trusted", "The least certain rows"),
    ],
)
def test_the_page_opens_offline_at_any_width(browser, tmp_path, target, verdict, section):
    address, page, requests = report(tmp_path, target), browser.new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    headings = page.locator("h2").all_inner_texts()
    assert verdict in headings[0]
    assert section in headings
    assert page.locator("script, b").count() == 0
    assert HOSTILE in page.inner_text("body")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 5
    assert min(widths) > 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
