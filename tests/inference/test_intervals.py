"""The whole sampler on intervals and batches, against brute-force integration."""

import numpy as np
import pytest
from scipy import stats

import bnnmix as bm

NET = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5)
X, NEW = np.array([[-1.5], [-0.7], [0.0], [0.6], [1.4]]), np.array([[-1.0], [0.3], [2.5]])
Y, FLAGS = np.array([0.0, 0.5, 0.5, 1.0, 1.0]), [0, 0, 0, -1, 1]
LOWER, UPPER = [-np.inf, 0.25, 0.25, -np.inf, 0.75], [0.25, 0.75, 0.75, 1.25, np.inf]


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_the_sampler_matches_weighted_functions_from_the_prior():
    functions = bm.functions.draw_prior(NET, np.vstack([X, NEW]), 300_000)
    normal = stats.norm(functions[:, :5], 0.3)
    masses = normal.cdf(UPPER) - normal.cdf(LOWER)
    weights, grid = masses.prod(axis=1), np.array([[0.0], [0.5], [1.0]])
    truth = [np.average(stats.norm.cdf(y + 0.25, functions[:, 5:], 0.3), 0, weights) for y in grid]

    run = {"steps": 16_000, "draws": 400, "chains": 2}
    post = bm.sample(NET, X, Y, 0.09, censored=FLAGS, bounds=(0, None), step=0.5, **run)
    found = np.array([post.predict(NEW).cdf(y[0]) for y in grid])
    np.testing.assert_allclose(found, truth, atol=0.035)
    as_measured = bm.sample(NET, X, Y, 0.09, steps=3000, draws=50).predict(NEW)
    assert not np.allclose([as_measured.cdf(y[0] + 0.25) for y in grid], truth, atol=0.035)

    # The third row's interval is half a unit wide, and its score is a density.
    left_out = np.log(weights.sum() / np.delete(masses, 2, axis=1).prod(axis=1).sum() / 0.5)
    assert post.leave_one_out().log_densities[2] == pytest.approx(left_out, abs=0.2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "smc", "step": 0.5}, "smc cannot temper"),
        ({"step": 0.3}, "whole number of steps, but row 1"),
        ({"bounds": (0.2, None)}, "within the bounds, but row 0"),
        ({"censored": [0, 1]}, "censored must have"),
        ({"upper": Y - 1}, "at least y"),
        ({"groups": "ab"}, "a label for each row"),
        ({"censored": FLAGS, "temperature": 0.5}, "temperature=1"),
    ],
)
def test_what_cannot_be_done_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        bm.sample(NET, X, Y, 0.1, **change)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_a_batch_keeps_its_level_when_its_number_comes_as_a_float():
    rng, lots = np.random.default_rng(0), np.arange(60) % 6
    X, y = rng.normal(size=(60, 1)), (lots - 2.5) / 2 + rng.normal(0, 0.05, 60)
    post = bm.sample(bm.Network(1, (4,), "tanh", 2, 1, 1, 1), X, y, 0.05**2, groups=lots)
    found = post.predict(np.zeros((3, 1)), groups=[0.0, 5.0, np.nan])
    np.testing.assert_allclose(found.mean()[:2], [-1.25, 1.25], atol=0.15)
    assert found.std()[2] > 3 * found.std()[:2].max()
