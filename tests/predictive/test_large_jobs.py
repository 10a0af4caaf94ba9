"""Large jobs run in single precision, and must agree with small ones and with SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from bnnmix import Mixture
from bnnmix.predictive import rough
from bnnmix.predictive.source import Components, Source

ROWS, COUNT = 400, 360


def like_a_sampled_model(rng, scale=1.0, shift=0.0, **support):
    """Most weight on narrow components, and a little on some that are a hundred times wider."""
    stds = np.exp(rng.normal(np.tile([-1.0, 0.0, 1.5], COUNT // 3), 0.6, (ROWS, COUNT)))
    means = rng.normal(0, 0.5, (ROWS, COUNT)) + rng.normal(size=(ROWS, 1))
    means[:20, ::2] += 30  # two modes, with a plateau between them
    weights = np.tile([0.8, 0.17, 0.03], COUNT // 3)
    return Mixture(weights, shift + scale * means, scale * stds, **support)


@pytest.mark.parametrize(("series", "error"), [(rough.FINE, 2e-7), (rough.COARSE, 1.5e-4)])
def test_the_single_precision_cdf(series, error):
    z = np.r_[np.linspace(-40, 40, 20_001), -1e30, 1e30].astype(np.float32)
    found = rough.twice_normal_cdf(z, series) / 2
    np.testing.assert_allclose(found, special.ndtr(z.astype(float)), atol=error, rtol=0)


@pytest.mark.parametrize(("scale", "shift"), [(1.0, 0.0), (1e-60, 0.0), (1.0, 1e7)])
def test_quantiles_keep_their_level(scale, shift, rng):
    dist, levels = like_a_sampled_model(rng, scale, shift), np.array([1e-8, 0.001, 0.05, 0.5, 0.9])
    misses = dist.cdf(dist.quantiles(levels)) - levels[:, None]
    assert np.abs(misses).max() < 1e-6
    assert np.abs(misses[0]).max() < 1e-14


def test_quantiles_on_a_grid_are_exact_and_point_masses_are_found(rng):
    dist = like_a_sampled_model(rng, bounds=(0, None), step=0.5)
    points = dist.quantiles([0.3, 0.95])
    np.testing.assert_array_equal(dist.ppf(dist.cdf(points)), points)
    assert np.all(dist.cdf(points - 0.5) < [[0.3], [0.95]])
    draws = rng.normal(size=(ROWS, 700))
    found = Mixture(np.ones(700), draws, 0 * draws).ppf(0.2001)
    np.testing.assert_array_equal(found, np.sort(draws)[:, 140])


@pytest.mark.parametrize(
    "support",
    [{}, {"bounds": (0, 3)}, {"step": 0.25}, {"transform": "logit"}, {"transform": "log"}],
)
def test_the_crps_keeps_three_digits(support, rng):
    dist = like_a_sampled_model(rng, 0.2 if "transform" in support else 1.0, **support)
    y, rows = dist.sample(1)[0], np.arange(0, ROWS, 16)
    np.testing.assert_allclose(dist.crps(y)[rows], dist[rows].crps(y[rows]), rtol=2e-3)


def test_networks_run_once_and_single_precision_loses_no_digits_of_a_large_target(rng):
    means = rng.normal(size=(10_000, 300)).astype(np.float32)
    held = Source.holding(Components(*np.broadcast_arrays(*np.float32([1 / 300]), means, 1, 0, 0)))
    loaded = []

    def load(rows, members):
        loaded.append(len(rows))
        return held.load(rows, members)

    dist = Mixture.from_source(replace(held, load=load).rescale(2.0, 1e9))
    np.testing.assert_allclose(dist.mean() - 1e9, 2 * means.mean(axis=1), atol=1e-5)
    assert np.all(np.abs(dist.ppf(0.5) - dist.mean()) < 0.3)
    assert sum(loaded) == 10_000
