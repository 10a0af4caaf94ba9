"""One wild value, a long tail or tiny units must not give an absurd prediction."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run

import bnnmix as bm
from bnnmix.runtime.notices import muted

CASES = Path(__file__).parents[1] / "data" / "values"
WILD_ROW = 7  # line 9


def read(name):
    X = pd.read_csv(CASES / f"{name}.csv")
    return X, X.pop("y")


def fit(X, y, effort=0.2, **settings):
    with muted():
        return bm.BNNRegressor(effort=effort, **settings).fit(X, y)


@pytest.mark.parametrize("seed", range(2))
def test_a_lognormals_means_and_deviations_are_of_the_datas_order(seed):
    X, y = read("lognormal")
    mean, std = fit(X, y, transform="log", random_state=seed).predict(X, return_std=True)
    assert mean.max() < 3 * y.max()
    assert std.max() < 3 * y.max()
    assert 0.6 < mean.mean() / y.mean() < 1.6


def test_a_mean_that_a_far_tail_sets_is_warned_of(tmp_path):
    X, y = read("lognormal")
    model = fit(X, y, transform="log", method="infinite")
    far = X[:20] * 100
    with pytest.warns(bm.TrustWarning, match="far tail"):
        mean = model.predict(far)
    assert np.any(mean > model.predict_dist(far).ppf(0.99))
    model.save(tmp_path / "m.bnn")
    for rows, warned in ((far, True), (X, False)):
        rows.to_csv(tmp_path / "new.csv", index=False)
        said = run("predict", tmp_path / "m.bnn", tmp_path / "new.csv").err
        assert ("far tail" in said) == warned


def test_a_wild_target_is_named_and_barely_moves_the_other_rows(tmp_path):
    """At full length, since short runs differ among themselves by more than these bounds."""
    options = ("--target", "y", "--out", tmp_path / "m.bnn")
    said = run("fit", CASES / "wild-target.csv", *options).err
    assert re.search(r"warning: .*line 9\b", said)
    X, y = (part.drop(WILD_ROW) for part in read("wild-target"))
    found, clean = bm.load(tmp_path / "m.bnn").predict_dist(X), fit(X, y, 1).predict_dist(X)
    assert np.abs(found.mean() - clean.mean()).mean() < 0.15 * clean.std().mean()
    assert found.sf(y.max() + 2).mean() == pytest.approx(1 / 300, rel=0.9)  # so the row has stayed
    widths = [np.diff(dist.interval(0.9), axis=0).mean() for dist in (found, clean)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)


def test_a_wild_input_does_not_hide_its_columns_effect():
    model = fit(*read("wild-input"))
    rows = pd.DataFrame({"a": [0.0, 1.5, 200.0], "b": 0.0, "c": 0.0})
    assert np.diff(model.predict(rows[:2]))[0] == pytest.approx(5 * 1.5, abs=1.2)
    with muted():
        assert model.unusual(rows).tolist() == [False, False, True]


def test_tiny_targets_get_their_scale_or_a_refusal(rng):
    X = rng.uniform(size=(60, 1))
    y = X[:, 0] + 0.1 * rng.normal(size=60)
    with pytest.raises(ValueError, match="units"):
        fit(X, 1e-170 * y, method="infinite")
    usual, tiny = (fit(X, unit * y, method="infinite").predict_dist(X) for unit in (1, 1e-90))
    np.testing.assert_allclose(tiny.std(), 1e-90 * usual.std(), rtol=1e-3)
