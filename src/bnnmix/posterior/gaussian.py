"""Posteriors that have no candidates: one Gaussian process, or a few that differ only in scale."""

from abc import abstractmethod

import numpy as np

from bnnmix.posterior.base import Posterior
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array


class GaussianPosterior(Posterior):
    """Component k multiplies the latent variance and the noise by `_scales[k]`."""

    weights = _scales = np.ones(1)

    @abstractmethod
    def _marginals(self, X: Array, output: int, noise: bool) -> tuple[Array, Array, Array | float]:
        """Each row's mean, latent variance and noise variance."""

    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        def load(rows: Array, members: slice) -> Components:
            with np.errstate(over="ignore", invalid="ignore"):
                mean, latent_var, noise_var = self._marginals(X[rows], output, noise)
            if not np.isfinite(mean + latent_var).all():
                raise ValueError("X is so large that the prediction overflows. Check its units.")
            variances = (latent_var, noise_var + known_noise[rows])
            latent, noisy = (np.outer(variance, self._scales[members]) for variance in variances)
            parts = np.broadcast_arrays(self.weights[members], mean[:, None], latent, 0.0, noisy)
            return Components(*parts)

        return Source(len(X), len(self.weights), 1, load)


def covariance_root(covariance: Array) -> Array:
    """R with R Rᵀ equal to a covariance that may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0.0))
