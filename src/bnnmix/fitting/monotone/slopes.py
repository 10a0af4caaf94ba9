"""Condition each readout on the directions, at virtual rows.

A step of size d against a direction has the likelihood exp(−d² / 2s²). Expectation propagation
(Riihimäki and Vehtari, 2010) keeps the readout Gaussian, and so keeps its closed form.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.monotone.directions import Direction
from bnnmix.model.readout import Readout
from bnnmix.posterior.fitted import Fitted
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

_STEPS, _SEGMENTS = 100, 6
# s, over the deviation of the noise. It is soft, since the hidden layers cannot give way.
_SOFTNESS = 0.3
_SWEEPS, _DAMPING = 20, 0.3


def conditioned(
    fitted: Fitted, directions: Sequence[Direction], input_map: InputMap, encoded: Array
) -> Fitted:
    ends = [input_map.apply(steps) for steps in _virtual_steps(directions, encoded)]
    means, roots = [], []
    for output in range(fitted.readout.mean.shape[1]):
        (before, start, noise), (after, end, _) = (fitted.evaluate(X, output) for X in ends)
        readout, (weights, _, variances) = fitted.readout_of(output), noise
        root = readout.root_product(np.eye(before.shape[-1]))
        typical = np.median(np.exp((weights * np.log(variances)).sum(axis=1)))
        shift, shrink = _propagate((after - before) @ root, end - start, _SOFTNESS**2 * typical)
        means.append(readout.mean + (root @ shift)[..., 0])
        roots.append(root @ shrink)
    mean = np.stack(means, axis=1)
    return replace(fitted, readout=Readout(mean, np.stack(roots, axis=1).mT, np.ones_like(mean)))


def _virtual_steps(directions: Sequence[Direction], encoded: Array) -> Array:
    """(2, steps, columns): training rows, moved along one input the way that should rise."""
    rng, steps = np.random.default_rng(0), []
    for direction in directions:
        inner = np.quantile(direction.inner, np.linspace(0, 1, _SEGMENTS + 1))
        sixteenth = (len(direction.knots) + 1) // 16  # one width of the data beyond it
        edges = np.r_[direction.knots[sixteenth - 1], inner, direction.knots[-sixteenth]][
            :: direction.sign
        ]
        pair = np.tile(encoded[np.resize(rng.permutation(len(encoded)), _STEPS)], (2, 1, 1))
        segment = rng.permutation(_STEPS) % (len(edges) - 1)
        pair[..., direction.column] = edges[segment], edges[segment + 1]
        steps.append(pair)
    return np.concatenate(steps, axis=1)


def _propagate(loadings: Array, rises: Array, softness: float) -> tuple[Array, Array]:
    """The mean and a root of the covariance of z, where the steps are `rises + loadings @ z`."""
    precisions, pulls = np.zeros((2, *rises.shape))
    for _ in range(_SWEEPS):
        lower = np.linalg.cholesky(
            loadings.mT @ (precisions[..., None] * loadings) + np.eye(loadings.shape[-1])
        )
        root = np.linalg.inv(lower).mT
        white = loadings @ root
        shift = white.mT @ (pulls - precisions * rises)[..., None]
        mean, var = rises + (white @ shift)[..., 0], np.vecdot(white, white) + 1e-9 * softness
        cavity_var = 1 / np.maximum(1 / var - precisions, 1e-9 / var)
        cavity_mean = cavity_var * (mean / var - pulls)
        mean, var = _tilted(cavity_mean, cavity_var, softness)
        wanted = np.clip(1 / var - 1 / cavity_var, 0, 1 / softness)
        precisions += _DAMPING * (wanted - precisions)
        pulls += _DAMPING * (mean * (wanted + 1 / cavity_var) - cavity_mean / cavity_var - pulls)
    return root @ shift, root


def _tilted(mean: Array, var: Array, softness: float) -> tuple[Array, Array]:
    """The moments of N(mean, var) times the likelihood: two truncated normals, one each side."""
    kept = softness / (var + softness)
    sides = np.array([1.0, -1.0])[:, None, None]
    centres, stds = np.array([mean, kept * mean]), np.sqrt([var, kept * var])
    z = np.maximum(sides * centres / stds, -1e3)
    logs = special.log_ndtr(z)
    hazard = np.exp(-(z**2 + LOG_2PI) / 2 - logs)
    logs[1] += (np.log(kept) - mean**2 / (var + softness)) / 2
    shares, means = special.softmax(logs, axis=0), centres + sides * stds * hazard
    variances = stds**2 * np.maximum(1 - hazard * (z + hazard), 1e-9)
    total = (shares * means).sum(axis=0)
    return total, (shares * (variances + (means - total) ** 2)).sum(axis=0)
