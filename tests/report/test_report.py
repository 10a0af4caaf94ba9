import datetime
import re

import numpy as np
import pandas as pd
import pytest
from commands import run

import bnnmix

HOSTILE = "<script>alert(1)</script> $a$"


def table(target, rows=100, seed=0):
    rng = np.random.default_rng(seed)
    x, other, noise = rng.normal(size=(3, rows))
    y = {
        "curve": 1e5 * (2 + np.sin(2 * x) + 0.1 * noise),
        "noise": noise,
        "class": np.where(np.abs(x) > 0.7, "<b>far</b>", "near"),
    }[target]
    return pd.DataFrame({HOSTILE: x, "other": other, "y": y})


def fit(folder, target):
    table(target).to_csv(folder / "t.csv", index=False)
    files = ("--out", folder / "m.bnn", "--report", folder / "r.html")
    return run("fit", folder / "t.csv", "--target", "y", "--method", "infinite", *files)


@pytest.fixture(scope="module")
def curve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curve")
    fit(folder, "curve")
    return folder


def check_page(page, verdict):
    headings = page.locator("h2").all_inner_texts()
    assert verdict in headings[0]
    assert headings[-1] == "For the specialist"
    assert page.locator("script, b").count() == 0
    assert HOSTILE in page.inner_text("body")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 4
    assert min(widths) > 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_is_plain_and_says_where_it_came_from(visit, curve):
    page = visit(curve / "r.html")
    check_page(page, "can be trusted")
    assert not re.search(r"\de[+-]\d|\bnan\b", page.inner_text("body"))
    assert f"{HOSTILE} matters most" in page.inner_text("#inputs")
    assert "R² 0.9" in page.inner_text("#accuracy")
    origin = page.inner_text("#origin")
    for fact in ("t.csv", "100", "--method infinite", bnnmix.__version__):
        assert fact in origin
    assert f"{datetime.date.today():%B %Y}" in origin


@pytest.mark.parametrize(
    ("target", "verdict"), [("noise", "Do not rely"), ("class", "can be trusted")]
)
def test_the_verdict_comes_first(visit, tmp_path, target, verdict):
    assert verdict in fit(tmp_path, target).out
    check_page(visit(tmp_path / "r.html"), verdict)


@pytest.mark.parametrize(
    ("shift", "verdict"), [(0, "can be trusted"), (4e4, "mostly higher than it predicted")]
)
def test_a_saved_model_is_checked_against_new_results(curve, tmp_path, shift, verdict):
    new = table("curve", 60, seed=1)
    new.assign(y=new["y"] + shift).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    said = run("report", curve / "m.bnn", tmp_path / "new.csv", "--out", tmp_path / "r.html").out
    assert verdict in said
    assert ("Do not rely" in said) == bool(shift)
    miss = np.abs(bnnmix.load(curve / "m.bnn").predict(new) - new["y"] - shift).median()
    stated = re.search(r"60 new results, it was typically off by ([\d,]+)", said)[1]
    assert float(stated.replace(",", "")) == pytest.approx(miss, rel=0.05)


def test_the_typical_miss_has_its_target_its_unit_and_the_rows_that_it_comes_from(tmp_path, rng):
    x = rng.uniform(0, 1, 40)
    cells = [f"{50 * own + rng.normal():.1f} MPa" if own < 0.7 else ">35 MPa" for own in x]
    pd.DataFrame({"x": x, "strength": cells}).to_csv(tmp_path / "t.csv", index=False)
    files = ("--out", tmp_path / "m.bnn", "--report", tmp_path / "r.html", "--no-profiler")
    run("fit", tmp_path / "t.csv", "--target", "strength", "--effort", 0.05, *files)
    words = rf"off by [\d.]+ MPa in predicting strength, on the {np.sum(x < 0.7)} whose value is"
    assert re.search(words, (tmp_path / "r.html").read_text("utf-8"))
    assert bnnmix.load(tmp_path / "m.bnn").model_.units == {"strength": "MPa"}


def test_training_rows_do_not_pass_as_new_results(curve, tmp_path):
    said = run("report", curve / "m.bnn", curve / "t.csv", "--out", tmp_path / "r.html").out
    assert "100 also occur" in said
    assert "can be trusted" not in said


def test_a_model_without_its_rows_needs_a_table(tmp_path):
    old, new = (table("class", seed=seed) for seed in (0, 1))
    model = bnnmix.BNNClassifier(effort=0.2).fit(old.iloc[:, :2], old["y"] == "near")
    model.save(tmp_path / "m.bnn", data=False)
    new.assign(y=new["y"] == "near").to_csv(tmp_path / "new.csv", index=False)
    out = ("--out", tmp_path / "r.html")
    assert "needs the training rows" in run("report", tmp_path / "m.bnn", *out, status=2).err
    said = run("report", tmp_path / "m.bnn", tmp_path / "new.csv", *out).out
    right = np.mean(model.predict(new) == (new["y"] == "near"))
    assert f"it was right {100 * right:.0f} % of the time" in said


def test_a_model_from_python_may_have_ignored_columns_and_no_names(tmp_path):
    rows = table("curve", 40).to_numpy()
    model = bnnmix.BNNRegressor(effort=0.04, smooth=True, ignore=[1]).fit(rows[:, :2], rows[:, 2])
    model.save(tmp_path / "m.bnn")
    run("report", tmp_path / "m.bnn", "--out", tmp_path / "r.html")
    assert "ignore=[1]" in (tmp_path / "r.html").read_text("utf-8")


def test_bad_requests_are_refused(curve, tmp_path):
    table("curve").drop(columns="y").to_csv(tmp_path / "new.csv", index=False)
    model, out = curve / "m.bnn", ("--out", tmp_path / "r.html")
    assert "'y'" in run("report", model, tmp_path / "new.csv", *out, status=2).err
    assert "new results" in run("report", model, "--group", "lot", *out, status=2).err
    run("report", model, "--out", model, status=2)
    assert not (tmp_path / "r.html").exists()
