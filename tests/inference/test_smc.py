import jax
import numpy as np
import pytest
from scipy.special import softmax

import bnnmix as bm
from bnnmix.inference.sampling import smc
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.start import new_key


def test_a_stage_keeps_its_share_of_the_effective_sample(rng):
    # BlackJAX before 1.6 gives the scores the opposite sign, and so solves for another step.
    X = np.linspace(-1, 1, 12)[:, None]
    model, arrays = build_model(bm.Network(1, (2,), "tanh", 2, 1), X, np.sin(3 * X), 0.01)
    particles = rng.standard_normal((256, model.dimension))
    latent = model.likelihood.first_latent(arrays.data)
    with jax.enable_x64():
        _, log_weights, _ = smc._reweigh(model, arrays, latent, particles, 0.0, new_key(rng))
    weights = softmax(np.asarray(log_weights))
    assert 1 / (weights @ weights) / len(weights) == pytest.approx(0.7, abs=0.01)
