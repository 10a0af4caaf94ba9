"""The plan, the estimators as faces on the fitted model, and who may look inside them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from commands import run
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold

import bnnmix as bm
from bnnmix.inference.sampling import runner

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
PACKAGE = Path(bm.__file__).parent


@pytest.fixture
def table(tmp_path, rng):
    load = rng.uniform(1, 5, 40).round(2)
    frame = pd.DataFrame({"sample id": np.arange(40), "load": load, "oil": list("abcd") * 10})
    frame["life"] = np.exp(8 - 2 * load + 0.5 * rng.normal(size=40)).round(3)
    frame.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_inspect_shows_the_plan_without_sampling(table, monkeypatch):
    monkeypatch.setattr(runner, "_run_to_end", None)
    shown = run("inspect", table, "--target", "life", "--bounds", "0,").out
    assert "sample id: ignored, since it looks like an identifier" in shown
    assert "oil: a category of 'a', 'b', 'c', 'd'" in shown
    assert "bounds: at least 0, as asked" in shown
    assert "scale: plain, unless held-out rows clearly favour another" in shown
    assert "4 classes" in run("inspect", table, "--target", "oil").out


def test_the_plan_says_what_the_pilot_chose_and_is_saved(table, tmp_path):
    run("fit", table, "--target", "life", "--effort", 0.05, "--out", tmp_path / "m.bnn")
    said = str(bm.load(tmp_path / "m.bnn").plan_)
    assert "scale: log, chosen by held-out rows" in said
    assert "step: none, since held-out rows favoured no other" in said


def test_a_shared_file_names_no_row(table, tmp_path):
    frame = pd.read_csv(table).assign(life=np.r_[7654321.5, np.linspace(1, 2, 39)])
    with pytest.warns(bm.DataWarning, match="may be a slip"):
        model = bm.BNNRegressor(effort=0.05).fit(frame[["load"]], frame["life"])
    for data in (True, False):
        model.save(tmp_path / "m.bnn", data=data)
        assert (b"7654321" in (tmp_path / "m.bnn").read_bytes()) == data


def test_the_commands_do_not_import_scikit_learn(table, tmp_path):
    script = """
import sys
from bnnmix.cli.app import main
table, model = sys.argv[1:]
for words in (f"fit {table} --target life --effort 0.01 --out {model}", f"predict {model} {table}"):
    try:
        main(words.split())
    except SystemExit as end:
        assert not end.code
print("sklearn" in sys.modules)
"""
    command = [sys.executable, "-c", script, table, tmp_path / "m.bnn"]
    assert subprocess.check_output(command, text=True).split()[-1] == "False"


def test_score_takes_what_fit_takes(rng):
    X = rng.uniform(size=(80, 1))
    Y = np.c_[2 * X, -X] + 0.1 * rng.normal(size=(80, 2))
    model, weights = bm.BNNRegressor(hidden=(8,), effort=0.1).fit(X, Y), rng.random(80)
    means = model.predict(X)
    assert model.score(X, Y, weights) == pytest.approx(r2_score(Y, means, sample_weight=weights))
    gappy = np.where(X < [0.5, 0], np.nan, Y)
    late = X[:, 0] >= 0.5
    each = r2_score(Y[late, 0], means[late, 0]), r2_score(Y[:, 1], means[:, 1])
    assert model.score(X, gappy) == pytest.approx(np.mean(each))
    cells = np.where(Y > 1.2, ">1.2", Y.round(6).astype(str))
    assert model.score(X, cells) == pytest.approx(model.score(X, Y.clip(max=1.2), censored=Y > 1.2))
    assert model.score(X, cells) > 0.8 > model.score(X, Y.clip(max=1.2))


def test_a_grouped_search_routes_batches_and_run_outs_unasked(rng):
    X, lot = rng.uniform(size=(60, 1)), np.arange(60) % 6
    y = 2 * X[:, 0] + 0.1 * rng.normal(size=60)
    search = GridSearchCV(bm.BNNRegressor(effort=0.1), {"hidden": [(4,), (8,)]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, y.clip(max=1.2), groups=lot, censored=y > 1.2)
    assert search.cv_results_["mean_test_score"].min() > 0.8
    assert "6 batches" in str(search.best_estimator_.plan_)
    assert search.predict([[0.95]])[0] > 1.4
