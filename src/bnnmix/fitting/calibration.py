"""The scale that turns regression on coded labels into class probabilities."""

import numpy as np
from scipy import optimize, special

from bnnmix.posterior.base import Posterior
from bnnmix.predictive.classes import squash
from bnnmix.predictive.gaussians import normal_logpdf
from bnnmix.runtime.checks import Array

_MAX_ENTRIES = 2**21


def leave_one_out_scale(posterior: Posterior, inputs: Array, codes: Array, labels: Array) -> float:
    """The scale with the best leave-one-out log loss. `labels` numbers the classes from 0."""
    codes = codes.reshape(len(codes), -1)
    counts = np.bincount(labels)
    members = posterior.mixtures(inputs[:1], True, np.zeros(1))[0].source.members
    affordable = max(200, _MAX_ENTRIES // (members * codes.shape[1] ** 2))
    rows = np.random.default_rng(0).permutation(len(codes))[:affordable]
    outputs = [m.components() for m in posterior.mixtures(inputs[rows], True, np.zeros(1))]
    means = np.stack([output.means for output in outputs], axis=-1)
    latent_var, noise_var = outputs[0].latent_var[..., None], outputs[0].noise_var[..., None]

    # A row's leverage is its latent variance over its noise.
    remainder = np.maximum(1 - latent_var / noise_var, 1e-9)
    errors = (codes[rows, None] - means) / remainder
    means, variances = codes[rows, None] - errors, noise_var / remainder
    # The candidates saw the row too. Those that explain it worst owe it least.
    log_ratios = np.log(outputs[0].weights) - normal_logpdf(errors, variances).sum(axis=-1)
    weights = special.softmax(log_ratios, axis=1)
    # Platt's targets keep the scale finite when the classes can be separated.
    doubt = (1 / (counts[labels[rows]] + 2))[:, None]
    truth = np.where(np.eye(len(counts))[labels[rows]], 1 - doubt, doubt / (len(counts) - 1))

    def loss(log_scale: float) -> float:
        scale = np.exp(log_scale)
        each = squash(scale * means, scale**2 * (variances - noise_var))
        return float(-(truth * np.log((weights[:, None] @ each)[:, 0] + 1e-300)).sum())

    best = optimize.minimize_scalar(loss, bounds=(-2, 4), method="bounded", options={"xatol": 0.02})
    return float(np.exp(best.x))
