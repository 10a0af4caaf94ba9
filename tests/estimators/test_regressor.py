import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bnnmix as bm
from bnnmix.inference.sampling.rounds import Budget

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")


def small(**options):
    return bm.BNNRegressor(**{"hidden": (12,), "effort": 0.5} | options)


def curve(rng, rows=200):
    X = rng.uniform(-2, 2, (rows, 1))
    return X, np.sin(2 * X[:, 0])


def test_noise_that_varies_is_found_in_the_targets_units(rng):
    (X, f), new = curve(rng), np.array([[-1.5], [1.5]])
    y = 1e4 + 100 * (f + 0.1 * np.exp(0.8 * X[:, 0]) * rng.normal(size=200))
    dist, planted = small().fit(X, y).predict_dist(new), 10 * np.exp(0.8 * new[:, 0])
    assert np.abs((dist.mean() - 1e4 - 100 * np.sin(2 * new[:, 0])) / planted).max() < 0.8
    # By the interval, since the deviation also holds outliers too rare for 200 rows to rule out.
    low, high = dist.interval(0.9)
    np.testing.assert_allclose(high - low, 2 * stats.norm.ppf(0.95) * planted, rtol=0.25)


def test_noise_with_two_modes_is_found(rng):
    X, f = curve(rng)
    model = small().fit(X, 0.3 * f + rng.choice([-1, 1], 200) + 0.1 * rng.normal(size=200))
    assert model.predict_dist([[0.0]]).modes(0.2)[0] == pytest.approx([-1, 1], abs=0.15)


def test_intervals_widen_in_a_gap_and_far_away(rng):
    X = rng.choice([-1, 1], (200, 1)) * rng.uniform(1.5, 3, (200, 1))
    model = small().fit(X, np.sin(2 * X[:, 0]) + 0.05 * rng.normal(size=200))
    near, gap, far = model.predict_dist([[2.2], [0.0], [8.0]], noise=False).std()
    assert min(gap, far) > 5 * near
    assert model.unusual([[2.2], [0.0], [8.0]]).tolist() == [False, True, True]


def test_an_integer_target_and_duplicate_rows_form_no_spikes(rng):
    X, f = curve(rng, 100)
    y = np.round(2 * f + 0.5 * rng.normal(size=100))
    with pytest.warns(bm.DataWarning, match="repeat an earlier row"):
        model = small(step=None).fit(np.vstack([X, X]), np.r_[y, y])
    assert model.predict_dist(X).stds.min() >= 0.999 / 12**0.5


def test_known_error_bars_discount_the_noisy_rows(rng):
    X, f = curve(rng)
    bars = np.where(np.arange(200) % 4, 3.0, 0.02)
    model = small().fit(X, f + bars * rng.normal(size=200), y_std=bars)
    assert np.sqrt(np.mean((model.predict(X) - f) ** 2)) < 0.03
    assert model.predict_dist(X[:2], y_std=[2.0, 5.0]).std() == pytest.approx([2, 5], rel=0.02)


@pytest.mark.parametrize("transform", ["log", "logit"])
def test_a_transform_keeps_predictions_in_range_and_calibrated(transform, rng):
    X, f = curve(rng, 1200)
    y = np.exp(2 * f + 0.5 * rng.normal(size=1200))
    y = y / (1 + y) if transform == "logit" else y
    model = small(transform=transform).fit(X[:200], y[:200])
    dist = model.predict_dist(X[200:])
    assert stats.kstest(dist.cdf(y[200:]), "uniform").statistic < 0.08
    assert dist.ppf(1e-4).min() > 0
    assert model.sample_functions(5)(X).min() > 0
    with pytest.raises(ValueError, match=f"for the {transform} transform"):
        model.fit(X, -y)


def test_a_row_that_lacks_one_target_informs_the_other(rng):
    X, f = curve(rng)
    Y = np.c_[f, 500 - 100 * f] + [0.05, 20] * rng.normal(size=(200, 2))
    Y[X[:, 0] > 0, 1] = np.nan
    first, second = small().fit(X, Y).predict_dist([[1.0], [-1.0]])
    assert first.mean() == pytest.approx(np.sin([2, -2]), abs=0.05)
    assert (first.std()[0], second.std()[1]) == pytest.approx((0.05, 20), rel=0.3)


def test_saved_pickled_cloned_and_column_targets_predict_the_same(rng, tmp_path):
    X, f = curve(rng)
    y, before = f + 0.1 * rng.normal(size=200), X.copy()
    X.flags.writeable = False
    model = small(effort=0.1).fit(X, y)
    model.save(tmp_path / "m.bnn")
    for copy in (
        bm.load(tmp_path / "m.bnn"),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(X, y[:, None]),
    ):
        np.testing.assert_array_equal(copy.predict(X, True), model.predict(X, True))
    functions = model.sample_functions(7)
    np.testing.assert_allclose(functions(X[:3]), functions(X)[:, :3])
    np.testing.assert_array_equal(X, before)


def test_a_new_table_compiles_nothing_and_loads_no_jax(rng, tmp_path):
    small(effort=0.01).fit(*curve(rng, 16))
    script = """
import sys, numpy as np, bnnmix as bm
from numba.core import event
X = np.random.default_rng(0).normal(size=(77, 5))
with event.install_recorder("numba:run_pass") as compiling:
    bm.BNNRegressor(hidden=(7, 20), effort=0.01).fit(X, X[:, :2].round(), groups=X[:, 3] > 0)
print(len(compiling.buffer), "jax" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"0", b"False"]


def test_a_smooth_model_has_the_planted_slopes(rng):
    X = rng.uniform(-1, 1, (150, 3)).round(1)
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.05 * rng.normal(size=150)
    model, at = bm.BNNRegressor(smooth=True, effort=0.4).fit(X, y), 0.7 * X[:40]
    slopes = [
        (model.predict(at + step) - model.predict(at - step)) / 2e-3 for step in 1e-3 * np.eye(3)
    ]
    planted = [2 * np.cos(2 * at[:, 0]), 2 * at[:, 1], np.zeros(40)]
    assert np.sqrt(np.mean(np.subtract(slopes, planted) ** 2, axis=1)).max() < 0.15


def test_values_that_were_set_exactly_are_not_taken_for_rounded_ones(rng):
    setting = rng.integers(12, size=400)
    X = np.c_[setting + (other := rng.normal(size=400)), other]
    exact, rounded = (
        small().fit(X + shift, setting + 20)
        for shift in (0, rng.uniform(-0.5, 0.5, (400, 1)) * [1, 0])
    )
    assert (exact.model_.supports[0].step, rounded.model_.supports[0].step) == (0, 1)
    assert np.median(np.diff(exact.predict_dist(X).interval(0.9), axis=0)) < 0.1


def test_a_short_fit_says_so_and_keeps_its_doubt(rng):
    with pytest.warns(bm.TrustWarning, match="too short"):
        model = small(effort=0.1).fit(*curve(rng))
    assert any("too short" in doubt for doubt in pickle.loads(pickle.dumps(model)).doubts_)


@pytest.mark.parametrize("share", [1 / 3, 0.5, 1])
def test_chains_on_a_table_of_any_length_may_go_on_well_past_their_first_chance_to_stop(share):
    rounds = Budget(4, 1.0, share).rounds()
    assert sum(rounds) > 2.5 * sum(rounds[:3])


def test_the_chains_stop_when_they_have_settled_and_drop_what_they_do_not_use(rng, tmp_path):
    X = rng.uniform(-1, 1, (300, 2))
    noise = rng.normal(size=300)
    bent = np.sin(25 * X[:, 0]) * np.abs(X[:, 1])
    easy, fine = (
        bm.BNNRegressor().fit(X, y, checkpoint=tmp_path / name)
        for name, y in (("easy", X[:, 0] + noise), ("fine", bent))
    )
    rounds = [len(list((tmp_path / name).iterdir())) for name in ("easy", "fine")]
    assert rounds[0] <= 4 <= rounds[1]
    assert len(easy.posterior_.weights) == len(easy.posterior_.candidates)
    assert easy.posterior_.network.inputs < 2 + 2 * 18 + 24
    new = rng.uniform(-1, 1, (200, 2))
    assert fine.score(new, np.sin(25 * new[:, 0]) * np.abs(new[:, 1])) > 0.9
    # A run that was cut off in its last round goes on to the same end, on any number of cores.
    shutil.rmtree(tmp_path / "easy" / f"round-{rounds[0] - 1}")
    again = bm.BNNRegressor(n_jobs=2).fit(X, X[:, 0] + noise, checkpoint=tmp_path / "easy")
    np.testing.assert_array_equal(again.predict(new), easy.predict(new))


def test_weights_passed_as_error_bars_are_noticed(rng):
    X, f = curve(rng)
    y, weights = f + 0.1 * rng.normal(size=200), rng.uniform(0.5, 2, 200)
    with pytest.warns(bm.DataWarning, match="not weights"):
        small(effort=0.2).fit(X, y, weights)
    assert small(effort=0.2).fit(X, y, 0.1).notes_ == []


def test_targets_in_another_order_are_refused(rng):
    X, f = curve(rng, 20)
    with pytest.raises(ValueError, match="another order"):
        small().fit(pd.DataFrame(X), pd.Series(f)[::-1])


def test_a_transform_does_not_break_a_pipelines_output(rng):
    X, f = curve(rng, 50)
    pipeline = make_pipeline(StandardScaler(), small(transform="log", effort=0.2))
    assert pipeline.set_output(transform="pandas").fit(X, np.exp(f)).score(X, np.exp(f)) > 0.9


@pytest.mark.parametrize("method", ["mclmc", "exact", "infinite"])
@pytest.mark.parametrize("case", ["one row", "constant target", "more columns than rows"])
def test_degenerate_tables_get_finite_intervals(method, case, rng):
    rows, columns = {"one row": (1, 1), "constant target": (200, 1)}.get(case, (6, 70))
    X = rng.normal(size=(rows, columns))
    y = np.full(rows, 5.0) if "constant" in case else 5 + rng.normal(size=rows)
    with pytest.warns(bm.TrustWarning):
        model = small(method=method, effort=0.1).fit(X, y)
    low, high = model.predict_dist(X[:1] + 0.1).interval(0.99)
    assert -np.inf < low[0] < y[0] < high[0] < np.inf


@pytest.mark.parametrize("method", ["exact", "infinite", "nuts", "smc"])
def test_each_method_learns_from_a_frame(method, rng):
    frame = pd.DataFrame({"x": rng.normal(size=60).round(), "kind": rng.choice(["a", "b"], 60)})
    f = frame["x"] + 3 * (frame["kind"] == "b")
    frame.loc[0, "x"] = np.nan
    with pytest.warns(bm.DataWarning, match="x"):
        model = small(method=method, hidden=(4,), effort=0.2).fit(
            frame, f + 0.3 * rng.normal(size=60)
        )
    assert model.score(frame[["kind", "x"]][1:], f[1:]) > 0.95


def test_a_pipeline_in_parallel_cross_validation(rng):
    X, f = curve(rng, 400)
    pipeline = make_pipeline(StandardScaler(), small(effort=0.2))
    assert cross_val_score(pipeline, X, f + 0.1 * rng.normal(size=400), cv=2, n_jobs=2).min() > 0.95


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"effort": 0}, {}, "effort must be"),
        ({"method": "vi"}, {}, "method must be one of"),
        ({}, {"y": [1.0, np.nan, 2.0]}, "y must be finite, but row 1"),
        ({}, {"y": [1.0, 2.0]}, r"y must have shape \(3,\)"),
        ({}, {"y_std": [1, 1, -1]}, "y_std must be .* row 2"),
    ],
)
def test_bad_arguments_are_named(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        small(**settings).fit(**{"X": np.eye(3), "y": [1.0, 2.0, 4.0]} | arguments)
