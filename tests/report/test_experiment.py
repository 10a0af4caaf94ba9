import html
import re

import numpy as np
import pandas as pd
from commands import run
from scipy import stats

import bnnmix as bm


def test_the_report_of_a_design_finds_its_effects_and_blames_no_run(tmp_path, rng):
    table = bm.design({"time": (-1.0, 1.0), "temp": (-1.0, 1.0)}, 13)
    table["y"] = table.eval("80 + 2 * time - 2 * temp**2 + 1.5 * time * temp")
    table["y"] += rng.normal(0, 0.15, 13)
    table.to_csv(tmp_path / "t.csv", index=False)
    files = ("--out", tmp_path / "m.bnn", "--report", tmp_path / "r.html", "--no-profiler")
    run("fit", tmp_path / "t.csv", "--target", "y", "--transform", "none", *files)
    page = html.unescape(re.sub(r"<[^>]+>", " ", (tmp_path / "r.html").read_text("utf-8")))
    for words in ("time and temp matter most", "one at a time", "Quadratic model", "R² 0."):
        assert words in page
    assert re.search(r"What (time|temp) does depends on", page)
    assert "Collect" not in page
    assert "results very little chance" not in page

    X = np.c_[np.ones(13), table.iloc[:, :2], table.iloc[:, :2] ** 2, table.eval("time * temp")]
    residual = np.linalg.lstsq(X, table["y"])[1].item()
    pure = 4 * table.query("time == 0 and temp == 0")["y"].var()
    ratio = (residual - pure) / 3 / (pure / 4)
    shown = re.search(r"F = ([\d.]+) on 3 and 4 degrees of freedom, and p = ([\d.]+\d)", page)
    np.testing.assert_allclose(
        pd.to_numeric(shown.groups()), [ratio, stats.f.sf(ratio, 3, 4)], atol=0.011
    )
