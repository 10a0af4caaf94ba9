"""With --no-data, a page shows nothing of any single row."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from commands import run

QUICK = ("--effort", 0.04, "--jobs", 1)
ROWS = 60


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, noise = np.random.default_rng(0).uniform(1000, 9000, (2, ROWS)).round() + 0.37
    y = (x + noise / 20).round() + 0.37
    y[7] += 3000
    frame = pd.DataFrame({"x": x, "dose": np.resize([1111.37, 4444.37, 7777.37], ROWS), "y": y})
    text = frame.assign(lot=[f"secret{i % 12}" for i in range(ROWS)]).to_csv(index=False)
    (tmp_path / "t.csv").write_text(f"Trial of secret sauce\n\n{text}")
    return frame


def leaks(path):
    """What the page's words, script and pictures give away."""
    page = path.read_text("utf-8")
    packed = re.findall(r'base64,([^"]+)"', page)
    pictures = [base64.b64decode(picture).decode() for picture in packed]
    words = re.sub(r'base64,[^"]+"', "", page)
    words += " ".join(text for svg in pictures for text in re.findall(r">([^<]+)</text>", svg))
    assert "What each input does" in page
    assert len(pictures) >= 3
    found = {
        "values": re.search(r"\d{4}\.37|1111|4444|7777", words),
        "cells": "secret" in words,
        "rows": re.search(r"<th>(line|row)</th>|line \d", words),
        "points": max(svg.count("<use ") for svg in pictures) >= ROWS / 2,
        "profiler": "<script" in page,
    }
    return {kind for kind, present in found.items() if present}


def test_a_page_has_rows_unless_they_are_withheld(table, tmp_path):
    fit = ("fit", "t.csv", "--target", "y", "--group", "lot", "--report", "r.html", *QUICK)
    run(*fit)
    assert leaks(tmp_path / "r.html") == {"values", "cells", "rows", "points", "profiler"}
    run(*fit, "--no-data")
    assert leaks(tmp_path / "r.html") == set()
    assert "R² 0." in (tmp_path / "r.html").read_text("utf-8")
    run("report", "t.bnn", "t.csv")
    assert leaks(tmp_path / "t.html") == set()


def test_a_classifiers_page_lists_no_rows(table, tmp_path):
    days = pd.date_range("2025-01-01 11:11", periods=ROWS)
    table.assign(y=np.where(table["x"] > 5000, "high", "low"), day=days).to_csv(
        "c.csv", index=False
    )
    run("fit", "c.csv", "--target", "y", "--report", "r.html", "--no-data", *QUICK)
    assert leaks(tmp_path / "r.html") == set()
    assert "11:11" not in (tmp_path / "r.html").read_text("utf-8")
