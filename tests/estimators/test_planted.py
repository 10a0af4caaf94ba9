"""Targets recorded in each way, and in several at once, from a known function and noise.

`benchmarks/accuracy/planted.py` is the whole study.
"""

import numpy as np
import pytest

import bnnmix as bm
from bnnmix.runtime.notices import muted

ROWS, NEW = 400, 1500


def planted(rng, rows):
    X = rng.uniform(-2, 2, (rows, 2))
    return X, np.sin(X[:, 0]) + 0.5 * X[:, 1] + 0.5 * rng.normal(size=rows)


def fit(X, y, transform=None, **measured):
    with muted():
        return bm.BNNRegressor(hidden=(16, 16), transform=transform, effort=0.25).fit(
            X, y, **measured
        )


def assert_calibrated(dist, y):
    """The coverage has an error of about 0.017, most of it from the training rows' noise."""
    pit = dist.pit(y)
    assert np.mean(np.abs(pit - 0.5) <= 0.45) == pytest.approx(0.9, abs=0.065)
    assert pit.mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(("transform", "side"), [("log", 1), (None, -1)])
def test_censored_rows_predict_the_true_value(transform, side, rng):
    recorded = np.exp if transform else np.asarray
    (X, z), (X_new, z_new) = planted(rng, ROWS), planted(rng, NEW)
    limits = rng.choice([-0.3, 0.0, 0.8], ROWS) * side
    hidden = side * (z - limits) > 0
    model = fit(X, recorded(np.where(hidden, limits, z)), transform, censored=side * hidden)
    assert_calibrated(model.predict_dist(X_new), recorded(z_new))


def test_a_grid_and_natural_bounds_are_found_for_each_target(rng):
    def recorded(z):
        return np.c_[np.maximum(np.round(z + 1), 0), np.clip(70 - 40 * z, 0, 100)]

    (X, z), (X_new, z_new) = planted(rng, ROWS), planted(rng, NEW)
    counts, percent = fit(X, recorded(z)).predict_dist(X_new)
    for dist, y in zip((counts, percent), recorded(z_new).T, strict=True):
        assert_calibrated(dist, y)
    assert set(counts.sample(20).ravel()) <= set(range(100))
    assert (percent.sample(20).min(), percent.ppf(0.999).max()) == (0, 100)


def test_run_outs_of_batches_with_error_bars(rng):
    def measured(batch):
        (X, z), bars = planted(rng, len(batch)), rng.uniform(0.1, 0.5, len(batch))
        levels = rng.normal(0, 0.7, batch.max() + 1)
        return X, z + levels[batch] + bars * rng.normal(size=len(batch)), bars

    batch = np.arange(ROWS) // 5
    X, y, bars = measured(batch)
    model = fit(X, np.minimum(y, 0.7), y_std=bars, censored=y > 0.7, groups=batch)
    X_new, y_new, bars = measured(np.arange(NEW))
    assert_calibrated(model.predict_dist(X_new, y_std=bars), y_new)
    new, seen = (model.predict_dist(X, groups=labels).std().mean() for labels in (None, batch))
    assert seen < 0.85 * new
