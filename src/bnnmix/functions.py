"""Yao et al.'s tools for comparing priors and posteriors as distributions over functions.

Function draws are arrays of shape (draws, rows), as `Posterior.sample_functions` gives them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, linalg
from scipy.spatial import distance

from bnnmix.inference.infinite.kernels import kernel
from bnnmix.inference.infinite.posterior import factor_with_noise, require_room
from bnnmix.model.low_pass import LowPassNetwork, check_level, kept_cosines
from bnnmix.model.network import (
    Network,
    feature_blocks,
    features_at,
    refuse_terms,
    unpack,
    weight_count,
)
from bnnmix.posterior.fitted import batch_size
from bnnmix.posterior.gaussian import covariance_root
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

__all__ = [
    "LowPassNetwork",
    "ScoreGap",
    "draw_gaussian",
    "draw_prior",
    "limit_kernel",
    "log_data_likelihood",
    "low_pass",
    "rbf_kernel",
    "score_gap",
    "spectrum",
]


def draw_prior(network: Network, X: ArrayLike, count: int, seed: int = 0) -> Array:
    """Functions from a finite network's prior. The same seed gives the same ones at any X."""
    checks.instance("network", network, Network)
    inputs, inner = network.check_inputs(X), weight_count(network)
    rng, parts = np.random.default_rng(checks.integer("seed", seed, 0)), []
    blocks, spreads = feature_blocks(network), [term.spread for term in network.terms]
    end = inner + len(blocks)
    for batch in spans(checks.integer("count", count), batch_size(network, len(inputs))):
        normals = rng.standard_normal((batch.stop - batch.start, end + len(spreads)))
        # The network's block, which is first, and the bias keep a scale of 1.
        layer_normals = normals[:, end:] * spreads
        for position, term in enumerate(network.terms):
            layer_normals[:, position] += layer_normals[:, term.parents].sum(axis=1) / max(
                len(term.parents), 1
            )
        log_scales = np.pad(layer_normals, ((0, 0), (1, 1)))[:, blocks]
        features = features_at(network, *unpack(network, normals[:, :inner]), inputs)
        parts.append(np.vecdot(features, (normals[:, inner:end] * np.exp(log_scales))[:, None]))
    return np.vstack(parts)


def limit_kernel(network: Network, X: ArrayLike, other: ArrayLike | None = None) -> Array:
    """The covariance of the infinite-width limit, between the rows of X and those of `other`."""
    checks.instance("network", network, Network)
    refuse_terms(network, "The infinite limit")
    inputs = network.check_inputs(X)
    require_room(len(inputs), matrices=1)
    return kernel(network, inputs, inputs if other is None else network.check_inputs(other))


def rbf_kernel(X: ArrayLike, length: float = 0.5) -> Array:
    """exp(−|x − x′|² / 2 length²), between the rows of X. A flat array is one column."""
    inputs = np.atleast_1d(checks.finite("X", X))
    scaled = inputs.reshape(len(inputs), -1) / checks.number("length", length)
    return np.exp(-distance.cdist(scaled, scaled, "sqeuclidean") / 2)


def draw_gaussian(covariance: ArrayLike, count: int, seed: int = 0) -> Array:
    """Functions from the process whose covariance `limit_kernel` or `rbf_kernel` gave.

    Example:
        >>> draw_gaussian(rbf_kernel(np.linspace(-3, 3, 100)), count=5).shape
        (5, 100)
    """
    root = covariance_root(_covariance(covariance))
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    return rng.standard_normal((checks.integer("count", count), len(root))) @ root.T


def _covariance(value: ArrayLike) -> Array:
    matrix = checks.finite("covariance", value)
    square = matrix.ndim == 2 and matrix.size and matrix.shape == matrix.T.shape
    if not (square and np.allclose(matrix, matrix.T)):
        raise ValueError(f"covariance must be a symmetric matrix, but has shape {matrix.shape}.")
    return matrix


def log_data_likelihood(y: ArrayLike, covariance: ArrayLike, noise_var: ArrayLike) -> Array:
    """LDL: the log density of each data set, a row of y, under a Gaussian process with noise."""
    matrix, sets = _covariance(covariance), np.atleast_2d(checks.finite("y", y))
    if sets.shape[1:] != (len(matrix),):
        raise ValueError(f"y must have shape (data sets, {len(matrix)}), not {sets.shape}.")
    lower, _ = factor_with_noise(matrix, checks.per_row("noise_var", noise_var, len(matrix)))
    squares = (linalg.solve_triangular(lower, sets.T, lower=True) ** 2).sum(axis=0)
    return -(squares + len(matrix) * LOG_2PI) / 2 - np.log(np.diagonal(lower)).sum()


def spectrum(values: ArrayLike) -> Array:
    """The orthonormal DCT-II of functions on an even grid, along the last axis."""
    return fft.dct(np.atleast_1d(checks.finite("values", values)), norm="ortho")


def low_pass(values: ArrayLike, level: float) -> Array:
    """Remove the cosines whose index is above `level` times the number of grid points."""
    array = np.atleast_1d(checks.finite("values", values))
    cosines = kept_cosines(array.shape[-1], check_level(level))
    return array @ cosines.T @ cosines


class ScoreGap(NamedTuple):
    """ΔNLL and ΔMSE, with their standard errors. Below zero, the first model is the better."""

    nll: float
    nll_error: float
    mse: float
    mse_error: float


def score_gap(
    finite: Sequence[Mixture], limit: Sequence[Mixture], y: Sequence[ArrayLike]
) -> ScoreGap:
    """One model's test scores minus another's, averaged over data sets.

    Each argument lists one entry a data set: the two predictions, and the test targets.
    """
    listed = not isinstance(finite, Mixture) and not isinstance(limit, Mixture)
    if not (listed and 2 <= len(finite) == len(limit) == len(y)):
        raise ValueError("finite, limit and y must each list the same two or more data sets.")

    def scores(dist: Mixture, actual: ArrayLike) -> Array:
        values = checks.one_target(actual, len(dist))
        return np.array([-dist.logpdf(values).mean(), np.mean((dist.mean() - values) ** 2)])

    gaps = np.array([scores(a, t) - scores(b, t) for a, b, t in zip(finite, limit, y, strict=True)])
    means, errors = gaps.mean(axis=0), gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps))
    return ScoreGap(*map(float, (means[0], errors[0], means[1], errors[1])))
