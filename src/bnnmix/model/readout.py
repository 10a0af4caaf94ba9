"""The last layer in closed form: Bayesian linear regression with an N(0, I) prior.

Every array may have leading batch axes. A is (n, q), Y is (n, outputs), and both have been
divided by each row's noise deviation, so the noise here has variance 1.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

# Above this squared norm, forming a Gram matrix would lose the digits of the identity added to it.
_GRAM_LIMIT = 1e9


class Readout(NamedTuple):
    """The Gaussian posterior of the readout, over features multiplied by `scale`.

    A square `factor` F gives the covariance FᵀF. With fewer rows than columns it gives I − FᵀF.
    """

    mean: Array  # (..., q), for unscaled features
    factor: Array  # (..., min(n, q), q)
    scale: Array  # (..., q)

    @property
    def _subtracts(self) -> bool:
        return self.factor.shape[-2] < self.factor.shape[-1]

    def variances(self, features: Array) -> Array:
        """The variance of the latent function at each row of (..., rows, q) features."""
        projected = features @ (self.factor * self.scale[..., None, :]).mT
        squares = np.vecdot(projected, projected)
        if not self._subtracts:
            return squares
        return np.maximum(np.vecdot(features**2, self.scale[..., None, :] ** 2) - squares, 0.0)

    def root_product(self, features: Array) -> Array:
        """G, of shape (..., rows, q), for which the latent function's covariance is G Gᵀ."""
        return self._times_root(features * self.scale[..., None, :], self.factor.mT)

    def deviations(self, normals: Array) -> Array:
        """Turn (..., k, q) standard normals into draws of the readout minus its mean."""
        return self._times_root(normals, self.factor) * self.scale[..., None, :]

    def _times_root(self, vectors: Array, square_root: Array) -> Array:
        if not self._subtracts:
            return vectors @ square_root
        # (I − FᵀF)^½ = I − Fᵀ U diag(1 / (1 + √(1 − λ))) Uᵀ F, where F Fᵀ = U diag(λ) Uᵀ.
        values, basis = np.linalg.eigh(self.factor @ self.factor.mT)
        rotated = basis.mT @ self.factor
        shrink = 1 / (1 + np.sqrt(np.maximum(1 - values, 0.0)))
        return vectors - (vectors @ rotated.mT * shrink[..., None, :]) @ rotated


class Regression:
    """One factorisation of the smaller of I + AᵀA and I + AAᵀ, and all that follows from it."""

    def __init__(self, A: Array, Y: Array, by_features: bool = False) -> None:
        """`by_features` insists on the first of those, so that the readout's factor is square."""
        self._A, self._Y = A, Y
        self._by_rows = A.shape[-2] < A.shape[-1] and not by_features
        tall = A.mT if self._by_rows else A
        size = tall.shape[-1]
        norm = np.vecdot(A, A).sum(axis=-1).max()
        if not np.isfinite(norm):
            raise ValueError(
                "The network's features overflow. Scale X to about unit size, "
                "or lower weight_var, or raise noise_var."
            )
        self._whitened: Array | None = None
        if norm < _GRAM_LIMIT:
            lower = np.linalg.cholesky(tall.mT @ tall + np.eye(size))
            self._inverse = np.linalg.inv(lower)
        else:
            identity = np.broadcast_to(np.eye(size), (*tall.shape[:-2], size, size))
            basis, upper = np.linalg.qr(np.concatenate([tall, identity], axis=-2))
            lower = upper.mT
            self._whitened, self._inverse = basis[..., :-size, :].mT, basis[..., -size:, :].mT
        self._half_log_det = np.log(np.abs(np.diagonal(lower, axis1=-2, axis2=-1))).sum(axis=-1)

    @cached_property
    def _projection(self) -> Array:
        """L⁻¹A by rows, and L⁻¹Aᵀ otherwise, for the triangular factor L."""
        if self._whitened is not None:
            return self._whitened
        return self._inverse @ (self._A if self._by_rows else self._A.mT)

    @cached_property
    def _solution(self) -> tuple[Array, Array]:
        """The readout's mean m, and the residuals e = Y − A m."""
        if self._by_rows:
            white = self._inverse @ self._Y
            return self._projection.mT @ white, self._inverse.mT @ white
        mean = self._inverse.mT @ (self._projection @ self._Y)
        return mean, self._Y - self._A @ mean

    def log_likelihood(self) -> Array:
        """log N(Y; 0, AAᵀ + I), summed over the outputs."""
        mean, residuals = self._solution
        rows, outputs = residuals.shape[-2:]
        squares = (residuals**2).sum(axis=(-2, -1)) + (mean**2).sum(axis=(-2, -1))
        return -squares / 2 - outputs * (self._half_log_det + rows * LOG_2PI / 2)

    def readout(self) -> Readout:
        """The mean has shape (..., outputs, q); the outputs share one factor."""
        factor = (self._projection if self._by_rows else self._inverse)[..., None, :, :]
        return Readout(self._solution[0].mT, factor, np.ones_like(factor[..., 0, :]))

    def leave_one_out(self) -> tuple[Array, Array]:
        """Each row's error (..., n, outputs) and variance (..., n, 1) given the other rows."""
        if self._by_rows:
            precision = (self._inverse**2).sum(axis=-2)
        else:
            precision = np.maximum(1 - (self._projection**2).sum(axis=-2), np.finfo(float).eps)
        variance = 1 / precision[..., None]
        return self._solution[1] * variance, variance
