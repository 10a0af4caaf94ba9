import importlib.metadata
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run

import bnnmix as bm
from bnnmix.cli.commands.demo import _draw_modes
from bnnmix.cli.output_options import picture_file

CASES = Path(__file__).parents[1] / "data" / "tables"
QUICK = ("--method", "infinite")


def read(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("beams"), np.random.default_rng(0)
    span, oak = rng.uniform(1, 5, 120).round(3), rng.random(120) < 0.5
    columns = {"span": span, "timber": np.where(oak, "oak", "pine")}
    columns["sag"] = (span**2 / (1 + oak) + 0.3 * rng.normal(size=120)).round(3)
    pd.DataFrame(columns).to_csv(folder / "beams.csv", index=False)
    run("fit", folder / "beams.csv", "--target", "SAG ", "--out", folder / "m.bnn", *QUICK)
    return folder


def test_predict_gives_the_librarys_numbers_beside_the_cells_as_typed(folder, tmp_path):
    (tmp_path / "new.csv").write_text("code,timber,span\n007,OAK,2.50\n=A1,teak,30\n")
    result = run("predict", folder / "m.bnn", tmp_path / "new.csv", "--above", 3, "--below", 3)
    header, first, second = result.out.splitlines()
    assert header == "code,timber,span,mean,std,q05,q50,q95,p_above_3,p_below_3,unusual"
    assert first.startswith("007,OAK,2.50,")
    assert second.startswith("'=A1,teak,30,")
    dist = bm.load(folder / "m.bnn").predict_dist(pd.DataFrame({"span": [2.5], "timber": ["oak"]}))
    expected = [
        dist.mean(),
        dist.std(),
        *dist.quantiles([0.05, 0.5, 0.95]),
        dist.sf(3),
        dist.cdf(3),
    ]
    np.testing.assert_allclose(
        read(result.out).iloc[0, 3:10].astype(float), np.ravel(expected), 1e-6
    )
    assert dist.mean()[0] == pytest.approx(2.5**2 / 2, abs=0.3)
    assert read(result.out)["unusual"].tolist() == [0, 1]
    assert "teak" in result.err
    assert "1 of 2 rows are unlike" in result.err


def test_a_clash_of_names_takes_the_targets_prefix(folder, tmp_path):
    (tmp_path / "new.csv").write_text("span,timber,mean\n2,oak,1\n")
    result = run("predict", folder / "m.bnn", tmp_path / "new.csv", "--quantiles", "0.025,0.9")
    assert list(read(result.out))[3:7] == ["sag_mean", "sag_std", "sag_q02.5", "sag_q90"]


def test_predict_loads_neither_jax_nor_numba(folder):
    model = Path(__file__).parents[1] / "data" / "format-1" / "regressor-mclmc.bnn"
    script = (
        "import sys, atexit; from bnnmix.cli.app import main; "
        "atexit.register(lambda: print({'jax', 'numba', 'numpy'} & set(sys.modules))); main()"
    )
    for arguments, loaded in [
        (["predict", model, CASES / "clean.csv"], "{'numpy'}"),
        (["--help"], "set()"),
    ]:
        output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
        assert output.splitlines()[-1] == loaded


def test_fitting_a_table_with_gaps_says_what_it_did(tmp_path):
    out = ("--out", tmp_path / "m.bnn")
    result = run("fit", CASES / "gaps.csv", "--target", "deflection_mm", *out, *QUICK)
    assert "Left out 1 row with no target" in result.err
    assert "impute" in result.err.lower()
    assert read(run("predict", out[1], CASES / "gaps.csv").out)["mean"].notna().sum() == 8


def test_a_numbered_column_can_be_the_target(tmp_path):
    out = ("--out", tmp_path / "m.bnn")
    assert (
        "regression of '3'" in run("fit", CASES / "no-header.dat", "--target", 3, *out, *QUICK).err
    )


def test_the_task_follows_the_target(folder, tmp_path):
    table, out = folder / "beams.csv", ("--out", tmp_path / "m.bnn")
    assert "Task: classification" in run("fit", table, "--target", "timber", *out, *QUICK).err
    found = read(run("predict", out[1], table).out)
    assert list(found)[3:6] == ["label", "p_oak", "p_pine"]
    assert (found["label"] == found["timber"]).mean() > 0.85
    out = ("--out", tmp_path / "two.bnn")
    run("fit", table, "--target", "span", "--target", "sag", *out, *QUICK)
    assert {"span_mean", "sag_q95"} < set(read(run("predict", out[1], table).out))


def test_evaluate_uses_the_standard_splits(folder):
    table = pd.read_csv(folder / "beams.csv")
    order = np.random.RandomState(1).choice(120, 120, replace=False)
    train, test = table.iloc[order[:108]], table.iloc[order[108:]]
    model = bm.BNNRegressor("infinite").fit(train[["span", "timber"]], train["sag"])
    options = ("--splits", 1, "--json", *QUICK)
    scores = json.loads(run("evaluate", folder / "beams.csv", "--target", "sag", *options).out)
    assert list(scores) == ["log_likelihood", "rmse", "crps", "coverage_90", "seconds"]
    expected = model.predict_dist(test[["span", "timber"]]).logpdf(test["sag"]).mean()
    assert scores["log_likelihood"] == pytest.approx(expected, abs=1e-6)
    scores = json.loads(run("evaluate", folder / "beams.csv", "--target", "timber", *options).out)
    assert list(scores) == ["log_likelihood", "accuracy", "brier", "seconds"]


def test_replicates_are_held_out_together(tmp_path, rng):
    batch = np.arange(120) // 4
    X, offsets = rng.normal(size=(30, 6))[batch], rng.normal(size=30)[batch]
    table = pd.DataFrame(X, columns=list("abcdef")).assign(y=offsets + 0.05 * rng.normal(size=120))
    table.assign(batch=batch).to_csv(tmp_path / "t.csv", index=False)
    command = ("evaluate", tmp_path / "t.csv", "--target", "y", "--splits", 2, "--json", *QUICK)
    plain, grouped = run(*command, "--ignore", "batch"), run(*command, "--group", "batch")
    # Split by row, the batches' offsets would be known, and the error near 0.05.
    assert json.loads(plain.out)["rmse"] == pytest.approx(json.loads(grouped.out)["rmse"])
    assert json.loads(plain.out)["rmse"] > 0.4


def test_error_bars_and_a_transform(folder, tmp_path):
    table, out = tmp_path / "t.csv", ("--out", tmp_path / "m.bnn")
    pd.read_csv(folder / "beams.csv").assign(bar=0.01).to_csv(table, index=False)
    run("fit", table, "--target", "span", "--error", "bar", "--transform", "log", *out, *QUICK)
    found = read(run("predict", out[1], table, "--error", "bar").out)
    assert (found["q05"] > 0).all()
    assert found["span"].between(found["q05"], found["q95"]).mean() > 0.8


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit {table} --target sagg", "sag"),
        ("fit {table} --target sag --out {table}", "would overwrite"),
        ("fit {table} --target sag --out {folder}/absent/m.bnn", "Create its folder"),
        ("fit {table} --target timber --task regression", "holds categories"),
        ("fit {cases}/typo.csv --target deflection_mm", "99O"),
        ("fit {folder}/absent.csv --target sag", "absent.csv"),
        ("predict {table} {table}", "not a bnnmix model"),
        ("predict {folder}/m.bnn {cases}/clean.csv", "span"),
        ("predict {folder}/m.bnn {table} --quantiles 5,95", "between 0 and 1"),
        ("widths {table} --target sag --widths 2,x", "whole numbers"),
    ],
)
def test_bad_input_ends_with_status_2_and_its_cause(command, words, folder):
    names = {"table": folder / "beams.csv", "folder": folder, "cases": CASES}
    error = run(*(word.format(**names) for word in command.split()), status=2).err
    assert words in error.split("error: ")[1]


def test_widths_prints_a_table_and_draws_the_curve(folder, tmp_path):
    options = ("--widths", "8", "--effort", 0.1, "--out", tmp_path / "w.png")
    lines = run("widths", folder / "beams.csv", "--target", "sag", *options).out.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["width", "8", "infinite"]
    assert (tmp_path / "w.png").read_bytes().startswith(b"\x89PNG")


def test_audit_ranks_the_methods_and_reuses_its_reference(tmp_path, rng):
    x = rng.normal(size=26)
    pd.DataFrame({"x": x, "y": np.tanh(x) + 0.3 * rng.normal(size=26)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    files = ("--report", tmp_path / "a.html", "--reference", tmp_path / "r.bnn")
    command = ("audit", tmp_path / "t.csv", "--target", "y", "--effort", 0.2, *files)
    ranking = run(*command, "--hidden", 2).out
    assert ranking.index("moment-matched") < ranking.index("MAP")
    assert (tmp_path / "a.html").read_text().count("<img") == 17
    saved = (tmp_path / "r.bnn").stat().st_mtime_ns
    assert (
        run(*command, "--hidden", 2).out.splitlines()[1][:-8].split()
        == ranking.splitlines()[1][:-8].split()
    )
    assert (tmp_path / "r.bnn").stat().st_mtime_ns == saved
    assert "is not a reference for this" in run(*command, "--hidden", 3, status=2).err


def test_the_demos_picture_has_several_modes(tmp_path, capsys):
    _draw_modes(picture_file(tmp_path / "demo.png", force=False))
    assert int(re.search(r"several modes at (\d+) of", capsys.readouterr().out)[1]) >= 3
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_version_is_the_installed_one():
    assert run("--version").out.split() == ["bnnmix", importlib.metadata.version("bnnmix")]
