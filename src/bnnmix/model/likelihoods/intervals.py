"""Rows that say only that a Gaussian z lies in an interval: run-outs, limits, grids and bounds.

Given `z`, which joins the latent state, this is the Gaussian likelihood.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from bnnmix.model.arrays import special
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.gaussian import GaussianLikelihood, RowNoise
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

# Stands for an open end, whose derivatives would be NaN.
OPEN = 1e15


def middles(lower: Array, upper: Array) -> Array:
    """Each interval's middle, or its one finite end. NaN if it has neither."""
    low, high = np.where(np.isinf(lower), upper, lower), np.where(np.isinf(upper), lower, upper)
    bounded = np.isfinite(low)
    return np.where(bounded, low, np.nan) / 2 + np.where(bounded, high, 0) / 2


def _lower_tail(lower: Array, upper: Array, xp: ModuleType) -> tuple[Array, Array, Array]:
    """Mirror standardised intervals into the lower tail, where the normal CDF keeps its digits.

    Returns the mirror's sign, log Φ of the upper end, and the interval's share of that Φ.
    """
    log_ndtr = special(xp).log_ndtr
    sign = xp.where(lower + upper > 0, -1.0, 1.0)
    high = xp.minimum(xp.maximum(sign * lower, sign * upper), 40.0)
    low = xp.maximum(xp.minimum(sign * lower, sign * upper), xp.minimum(high, 0.0) - 40.0)
    top = log_ndtr(high)
    return sign, top, xp.maximum(-xp.expm1(log_ndtr(low) - top), 1e-300)


def interval_terms(data: Observations, means: Array, variances: Array, xp: ModuleType) -> Array:
    """A measured row's log density; an interval's log probability, over its width if it has one."""
    assert data.ends is not None
    lower, upper = data.ends[:, :, None]
    measured, stds = lower == upper, xp.sqrt(variances)
    upper = xp.where(measured, lower + 1.0, upper)
    _, top, share = _lower_tail((lower - means) / stds, (upper - means) / stds, xp)
    width = xp.where(upper - lower < OPEN / 2, upper - lower, 1.0)
    density = -((data.Y[:, None] - means) ** 2 / variances + xp.log(variances) + LOG_2PI) / 2
    return xp.where(measured, density, top + xp.log(share / width))


@dataclass(frozen=True)
class Intervals(GaussianLikelihood):
    # The function and z can each move only as far as the other allows.
    sweeps = 3

    def row_terms(
        self, data: Observations, means: Array, variances: Array, xp: ModuleType
    ) -> Array:
        return interval_terms(data, means, variances, xp)

    def draw_rows(
        self, function: Array, noise: RowNoise, data: Observations, rng: np.random.Generator
    ) -> Latent:
        assert data.ends is not None
        latent = super().draw_rows(function, noise, data, rng)
        row_noise = noise.of(latent["labels"], np)
        means, stds = function + row_noise.offsets, np.sqrt(row_noise.variances)
        lower, upper = (data.ends - means) / stds
        sign, top, share = _lower_tail(lower, upper, np)
        drawn = special(np).ndtri_exp(top + np.log1p(-share * rng.uniform(1e-12, 1, means.shape)))
        return latent | {"z": np.clip(means + sign * stds * drawn, *data.ends)}

    def first_latent(self, data: Observations) -> Latent:
        return super().first_latent(data) | {"z": data.Y}

    @property
    def explicit_size(self) -> int:
        return self._readout_and_batches
