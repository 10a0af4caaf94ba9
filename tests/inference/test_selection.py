"""Chains that choose their terms, against importance sampling of the same model in plain NumPy."""

import jax
import numpy as np
import pytest
from scipy import special, stats

import bnnmix as bm
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.compiled import CompiledEngine
from bnnmix.inference.sampling.draws import Draws
from bnnmix.inference.sampling.rounds import leaders
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.inference.sampling.traced import TracedEngine
from bnnmix.model.likelihoods.batches import without_levels
from bnnmix.model.selection import TermPrior, omitted_terms
from bnnmix.runtime.execution import Execution

# The last row is the new one. The optional columns are a, b, ab, and then a block of two.
A, B = np.array([[-1, -1, 1, 1, 0, 0.5, 1.5], [-1, 1, -1, 1, 0.3, -0.5, 0.5]])
X = np.c_[A, B, A, B, A * B, (A + B) / 2, (A - B) / 2]
Y = np.array([-1.1, -0.6, 0.4, 1.7, 0.2, 0.3])
NET = bm.Network(2, (3,), "tanh", 2.0, 1.0, 1.0, 1.0, optional_terms=5)
NOISE = bm.Noise(
    0.3, 1.0, True, 2, floor=0.05, tilt=1.0, further=(((-1, 0.8), (0.5, 1.5), (0.3, 0.5)),)
)
SCALES = bm.Scales(input_spread=0.0, readout_spread=1.0)
DEVIATIONS, BLOCKS = np.array([0.0, 0.3, 1.0]), np.array([[0, 0], [0.3, 0.1], [1.0, 1.0]])
# (settings, kinds, parents): the chance of being in. Each setting also has its share of large ones.
CHANCES = np.array([[[0.2] * 3, [0.05, 0.2, 0.5]], [[0.7] * 3, [0.1, 0.3, 0.8]]])
LARGE = np.array([0.7, 0.2])[:, None, None]
PRIOR = TermPrior(
    DEVIATIONS,
    np.log(np.stack([1 - CHANCES, CHANCES * (1 - LARGE), CHANCES * LARGE], axis=-1)),
    np.log([0.6, 0.4]),
    np.array([0, 0, 1]),
    np.array([[0, -1], [1, -1], [0, 1]]),
    BLOCKS,
    np.array([0.7, 0.85, 1.0]),
    0.4,
    np.array([0.0, 1.0]),
    np.array([0.5, 1.0]),
)


def weighted_prior_draws(rng, count=300_000):
    """Each draw's weight, and what it says: which parts are in, and the new row's distribution."""

    def normals(*shape):
        return rng.standard_normal((count, *shape))

    setting, block = rng.choice(2, count, p=[0.6, 0.4]), rng.choice(3, count, p=[0.7, 0.15, 0.15])
    mains = rng.random((count, 2)) < CHANCES[setting, 0, :1]
    parents = np.maximum(block > 0, mains.sum(axis=1))
    included = np.c_[mains, rng.random(count) < CHANCES[setting, 1, parents]]
    stds = np.c_[
        included * DEVIATIONS[1 + (rng.random((count, 3)) < LARGE[setting, 0])], BLOCKS[block]
    ]
    hidden, network = np.tanh(X[:, :2] @ normals(2, 3) + normals(1, 3)), rng.random(count) < 0.4
    readout = hidden * (network * np.exp(normals()) / 3**0.5)[:, None, None]
    features = np.concatenate([readout, X[:, 2:] * stds[:, None], np.ones((count, 7, 1))], axis=2)

    biases = [0, -1, 0.5, 0.3] + [1, 0.8, 1.5, 0.5] * normals(1, 4)
    maps = biases + (rng.random((count, 1, 1)) < 0.5) * hidden @ normals(3, 4) / 3**0.5
    size, second = (
        0.3 * np.exp(biases[..., 0]),
        rng.random((count, 7)) < special.expit(maps[..., 1]),
    )
    offsets, ratios = (
        second * maps[..., 2] * size,
        np.exp(2 * (maps[..., 0] + second * maps[..., 3])),
    )
    variances = 0.09 * ratios / (1 + ratios / 400) + 0.05**2
    covariance = features @ features.mT + variances[:, None] * np.eye(7)
    errors = Y - offsets[:, :6]
    solved = np.linalg.solve(covariance[:, :6, :6], np.stack([errors, covariance[:, :6, 6]], 2))
    log_l = -(np.vecdot(errors, solved[..., 0]) + np.linalg.slogdet(covariance[:, :6, :6])[1]) / 2
    mean = offsets[:, 6] + np.vecdot(errors, solved[..., 1])
    std = np.sqrt(covariance[:, 6, 6] - np.vecdot(covariance[:, 6, :6], solved[..., 1]))
    weights = special.softmax(log_l + np.log(size / (1 + size))[:, 0])
    return weights, np.c_[included, block > 0, network], mean, std


def test_the_chains_agree_with_a_weighted_sample_of_the_prior(rng):
    weights, parts, mean, std = weighted_prior_draws(rng)
    assert 1 / (weights @ weights) > 5000
    model, arrays = build_model(NET, X[:6], Y, None, NOISE, SCALES, term_prior=PRIOR)
    posterior = run_chains(model, arrays, "mclmc", 0, 4, 30_000, 500, Execution(1, False))
    fitted, survey = posterior.draws.fitted, posterior.draws.trace["terms"][:, 0]
    found = np.c_[survey[:, 0], (fitted.chosen == 6).any(axis=1), fitted.readout.scale[:, 0, 0] > 0]
    np.testing.assert_allclose(found.mean(axis=0), weights @ parts, atol=0.05)
    np.testing.assert_allclose(survey[:, 1].mean(axis=0), weights @ parts[:, :3], atol=0.04)
    levels = np.array([0.02, 0.1, 0.5, 0.9, 0.98])
    quantiles = posterior.predict(X[6:]).quantiles(levels)
    reached = stats.norm.cdf(quantiles, mean, std) @ weights
    np.testing.assert_allclose(special.ndtri(reached), special.ndtri(levels), atol=0.1)


@pytest.mark.parametrize("batch", [None, np.arange(6) % 3])
def test_the_compiled_gradient_equals_jaxs_whatever_is_switched_off(batch, rng):
    given = NET, X[:6], np.c_[Y, Y[::-1]], None, NOISE, SCALES
    model, arrays = build_model(*given, batch=batch, term_prior=PRIOR)
    engine, latent = CompiledEngine(model, arrays), model.likelihood.first_latent(arrays.data)
    position, latent = engine.gibbs(latent, 0.6 * rng.normal(size=model.dimension), rng)
    latent |= {"switches": np.array([[0, 0.3, 1], [1, 0, 0.0]]), "terms": rng.normal(size=(2, 6))}
    with jax.enable_x64():
        value, slopes = TracedEngine(model, arrays, np.float64).value_and_gradient(latent, position)
    found, gradient = engine.value_and_gradient(latent, position)
    assert found == pytest.approx(value, rel=1e-5)
    np.testing.assert_allclose(gradient, slopes, atol=5e-5 * np.abs(slopes).max())


def test_an_omitted_term_gets_the_coefficient_that_a_refit_with_it_would(rng):
    features, terms, y = rng.normal(size=(12, 3)), rng.normal(size=(12, 2)), rng.normal(size=12)
    means, stds = omitted_terms(features, np.zeros(3, bool), terms, y)
    for term, mean, std in zip(terms.T, means, stds, strict=True):
        both = np.c_[features, term]
        covariance = np.linalg.inv(both.T @ both + np.eye(4))
        assert (mean, std**2) == pytest.approx(((covariance @ both.T @ y)[-1], covariance[-1, -1]))
    # A term that the network already carries freely adds next to nothing to its effect.
    carried = omitted_terms(100 * terms[:, :1], np.ones(1, bool), 10 * terms, y)
    assert np.abs(carried[:, 0]).max() < 0.02 * carried[1, 1] + 1e-3


def test_rows_are_whitened_for_their_batches_levels(rng):
    weights, batch, rows = rng.uniform(0.5, 2, 7), np.arange(7) % 3, rng.normal(size=(7, 2))
    covariance = np.diag(weights**-2) + 1.7**2 * (batch[:, None] == batch)
    white = without_levels(rows * weights[:, None], weights, batch, 1.7)
    np.testing.assert_allclose(white.T @ white, rows.T @ np.linalg.solve(covariance, rows))


def test_a_chain_that_has_given_rows_up_follows_another_and_sound_ones_go_on(rng):
    def chains(gave_up):
        variances, scores = rng.uniform(0.5, 2, (4, 8, 24)), rng.normal(3, 0.5, (4, 8, 24))
        scores += rng.normal(0, 0.3, (4, 1, 1))  # sound chains differ by several nats too
        variances[gave_up, :, 18:21], scores[gave_up, :, 18:21] = 5000.0, -8.0
        trace = {"prediction": rng.normal(size=(4, 8, 24)), "prediction_var": variances}
        trace["left_out"] = scores
        return leaders(Draws(None, {name: a.reshape(32, 24) for name, a in trace.items()}), 4)

    assert all(chains([]).tolist() == [0, 1, 2, 3] for _ in range(200))
    first, second, third, fourth = chains([0, 2])
    assert (second, fourth, first == third, first in (1, 3)) == (1, 3, True, True)
