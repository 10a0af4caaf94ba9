"""How well each value of one input explains some readings of a target."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.fitting.draws import Functions
from bnnmix.predictive.gaussians import Gaussians, log_sum_exp, normal_logpdf
from bnnmix.predictive.support import Support
from bnnmix.predictive.warps import log_normal_mass
from bnnmix.runtime.checks import Array

_FIRST_EDGES, _MORE_EDGES, _ROUNDS = 161, 48, 6
# Cells are split until none holds more of the posterior than this.
_RESOLVED = 0.04


class InputPosterior(NamedTuple):
    """Cells along the input, which are narrow where the answer lies."""

    edges: Array
    likelihood: Array  # over its greatest
    mass: Array  # the posterior's
    fit: Array  # the smaller of the chances of a reading this low, and of one this high
    band: Array  # (3, edges): the function's 5, 50 and 95 % points, on the transform's scale

    def quantiles(self, levels: Array, kept: Array | float = 1.0) -> Array:
        """Of the posterior within the cells that are kept."""
        total = np.r_[0, np.cumsum(self.mass * kept)]
        return np.asarray(np.interp(levels * total[-1], total, self.edges))


def scan(
    functions: Functions,
    output: int,
    support: Support,
    rows: Callable[[Array], pd.DataFrame],
    prior: Callable[[Array], Array],
    ends: tuple[float, float],
    readings: Array,
    replicates: int,
) -> InputPosterior:
    """Each reading is the mean of `replicates` results. `rows` gives the inputs at some places."""
    edges, new, found = np.empty(0), np.linspace(*ends, _FIRST_EDGES), []
    for done in range(_ROUNDS):
        at, edges = rows(new), np.r_[edges, new]
        found.append((functions.latent(at)[..., output], *functions.noise(at)[output]))
        places, order = np.unique(edges, return_index=True)
        latent, *parts = (
            np.concatenate(rounds, 1)[:, order] for rounds in zip(*found, strict=True)
        )
        noise = Gaussians(*(part[:, :-1] for part in parts))
        # A function's rise within a cell counts as noise, or a precise reading would fall between
        # two edges. That fades as the cells are split.
        middle, blur = (latent[:, 1:] + latent[:, :-1]) / 2, np.diff(latent) / 2
        logs = np.zeros_like(middle)
        for reading in readings:
            results = _results(support, middle, noise, blur * np.sqrt(len(readings)), replicates)
            logs += _log_likelihood(results, *_interval(support, reading, replicates))
        likelihood = np.exp(logs - logs.max()).mean(axis=0)
        mass = likelihood * np.diff(places) * prior((places[1:] + places[:-1]) / 2)
        result = InputPosterior(
            places, likelihood / likelihood.max(), mass / mass.sum(), mass, latent
        )
        if done and result.mass.max() < _RESOLVED:
            break
        # The root gives the tails, and small solutions, their share of the new edges.
        levels = (np.arange(_MORE_EDGES) + (done + 0.5) / _ROUNDS) / _MORE_EDGES
        new = result._replace(mass=np.sqrt(mass)).quantiles(levels)

    count = replicates * len(readings)
    weights, means, stds = _results(support, middle, noise, blur, count)
    low, high = _interval(support, float(readings.mean()), count)
    tails = [
        np.vecdot(weights, special.ndtr(gap / stds)).mean(0) for gap in (means - low, high - means)
    ]
    return result._replace(
        fit=np.minimum(*tails), band=np.quantile(latent, [0.05, 0.5, 0.95], axis=0)
    )


def _results(
    support: Support, latent: Array, noise: Gaussians, blur: Array, count: int
) -> Gaussians:
    """The mean of `count` results, on the transform's scale. That of several is taken as normal."""
    if count > 1:
        var = np.vecdot(noise.weights, noise.means**2 + noise.stds**2)
        # A mean of readings lies above their mean on the log scale, by about this.
        bias = support.warp.log_stretch_slope(latent) * var * (1 - 1 / count) / 2
        noise = Gaussians(*(a[..., None] for a in (np.ones_like(var), bias, np.sqrt(var / count))))
    stds = np.hypot(noise.stds, blur[..., None]) + 1e-100
    return Gaussians(noise.weights, latent[..., None] + noise.means, stds)


def _interval(support: Support, reading: float, count: int) -> tuple[float, float]:
    """What a reading says on the transform's scale. Rounding may not average out of a mean."""
    if count > 1 and support.step and support.ends[0] < reading < support.ends[1]:
        low, high = support.warp.to_z(reading + np.array([-0.5, 0.5]) * support.step)
    else:
        low, high = support.intervals(np.array(reading))
    return float(low), float(high)


def _log_likelihood(results: Gaussians, low: float, high: float) -> Array:
    weights, means, stds = results
    if low == high:
        logs = normal_logpdf(low - means, stds**2)
    else:
        logs = log_normal_mass((low - means) / stds, (high - means) / stds)
    return log_sum_exp(logs + np.log(weights + 1e-300))
