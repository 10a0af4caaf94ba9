"""log L of one prior draw at every n and p of a grid, from a few factorisations.

A narrower network is the first units of the widest, and a shorter table is the first rows. The
Cholesky factor of a leading block is the leading block of the factor, so one factor serves every
n up to p, and another every p below n. At d = 1000 that takes a third of the time of `sweep`.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from bnnmix.papers.sweep import PAPER_WEIGHT_VAR, standardised
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array


def inner_weights(d: int, widest: int, seed: int, number: int) -> Array:
    """(d, widest) weights of the candidate with that number."""
    normal = np.random.default_rng([seed, d, number]).standard_normal((d, widest), np.float32)
    return normal * np.float32(np.sqrt(PAPER_WEIGHT_VAR / d))


def _whitened(gram: Array, ridge: float, right: Array) -> tuple[Array, Array]:
    """For every leading block of gram + ridge: its log determinant, and right's quadratic form."""
    shifted = np.array(gram, order="F")
    np.einsum("ii->i", shifted)[:] += ridge
    factor, _ = linalg.cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
    solved = linalg.solve_triangular(factor, right, lower=True, check_finite=False)
    return 2 * np.cumsum(np.log(np.diagonal(factor))), np.cumsum(solved**2, axis=0)


def _add_outer(gram: Array, columns: Array) -> Array:
    """The lower triangle of gram + columns columnsᵀ."""
    return linalg.blas.dsyrk(1.0, columns, 1.0, gram, lower=True, overwrite_c=True)


def log_likelihoods(features: Array, y: Array, sizes: Sequence[int], noise: Array) -> Array:
    """(noise, n, p), where n and p both run over the increasing `sizes`.

    y is standardised on the rows in use, and the readout's prior variance is 1 / p.
    """
    found, starts = np.empty((len(noise), len(sizes), len(sizes))), [0, *sizes]
    Y = np.column_stack([np.pad(standardised(y[:n]), (0, len(y) - n)) for n in sizes])
    gram = np.zeros((sizes[-1], sizes[-1]), order="F")
    for j, p in enumerate(sizes):
        gram = _add_outer(gram, features[:, starts[j] : p])
        for k, level in enumerate(noise):
            log_dets, forms = _whitened(gram[:p, :p], p * level, Y[:p])
            for i, n in enumerate(sizes[: j + 1]):
                found[k, i, j] = log_dets[n - 1] + p * forms[n - 1, i] + n * (LOG_2PI - np.log(p))
    narrow = features[:, : sizes[-2]]
    gram = np.zeros((sizes[-2], sizes[-2]), order="F")
    for i, n in enumerate(sizes):
        gram = _add_outer(gram, narrow[starts[i] : n].T)
        along = Y[:, i] @ narrow
        for j, p in enumerate(sizes[:i]):
            for k, level in enumerate(noise):
                log_dets, forms = _whitened(gram[:p, :p], p * level, along[:p])
                log_det = log_dets[-1] + (n - p) * np.log(level) - p * np.log(p)
                found[k, i, j] = log_det + (n - forms[-1]) / level + n * LOG_2PI
    return -found / 2
