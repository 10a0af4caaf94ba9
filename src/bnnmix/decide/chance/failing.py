"""The chance that a result fails. `optimize`, `suggest` and `propagate` all get it here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.decide.chance.specs import Limits
from bnnmix.decide.search.constraints import Constraint, violation
from bnnmix.fitting.draws import Functions
from bnnmix.fitting.model import FittedModel
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array

_MOST_RESIDUALS = 500
_TINY = 1e-300


class Failures(NamedTuple):
    """Arrays whose first axes are (draws, rows)."""

    latent: Array  # (..., outputs); see `Functions.latent`
    noise: list[Gaussians] | None
    each: Array  # (..., specs): the chance of failing that spec
    failing: Array  # the chance of failing any spec or constraint
    margin: Array  # the function's distance from the nearest limit, in the targets' deviations


class FailureModel:
    """Drawn functions, each with its noise and its own correlation between the targets' noises.

    `failing` is exact for one spec. For several it has a random error in each row, which averages
    out over rows: repeat a row a few times to judge one setting. With `constraints`, which may
    join several targets and inputs, it is counted over `repeats` simulated measurements.
    """

    def __init__(
        self,
        model: FittedModel,
        functions: Functions,
        limits: Limits,
        seed: int,
        noise: bool = True,
        constraints: Sequence[Constraint] = (),
        repeats: int = 64,
    ) -> None:
        self.functions, self._model, self._noise, self._seed = functions, model, noise, seed
        self._limits, self._constraints, self._repeats = limits, constraints, repeats
        self._ends = {output: _on_latent_scale(model, output, *limits[output]) for output in limits}
        outputs = list(range(len(model.target_names))) if constraints else list(limits)
        self._roots = None
        if noise and len(outputs) > 1 and model.rows is not None:
            self._roots = np.linalg.cholesky(noise_correlations(model, functions, outputs, seed))

    def __call__(self, rows: pd.DataFrame) -> Failures:
        latent = self.functions.latent(rows)
        noises = self.functions.noise(rows) if self._noise else None
        tails, margins = [], [np.full(latent.shape[:2], np.inf)]
        for output, (low, high) in self._ends.items():
            z = latent[..., output]
            margins.append(np.minimum(z - low, high - z) / self.functions.scales[output])
            if noises is None:
                tails.append([z < low, z > high])
            else:
                tails.append(
                    [_tail(noises[output], low - z, 1), _tail(noises[output], high - z, -1)]
                )
        below, above = (
            np.moveaxis(np.reshape(tails, (len(tails), 2, *latent.shape[:2])), 0, -1) + 0.0
        )
        each = np.minimum(below + above, 1.0)
        found = Failures(latent, noises, each, each, np.min(margins, axis=0))
        if self._constraints:
            return self._counted(found, rows)
        given = each if self._roots is None else self._in_turn(below, above, self._roots)
        with np.errstate(divide="ignore"):
            return found._replace(failing=-np.expm1(np.log1p(-given).sum(axis=-1)) + 0.0)

    def measured(self, failures: Failures, repeats: int) -> Array:
        """(repeats, draws, rows, targets) values as they would be recorded.

        All rows meet the same random numbers, so that small differences between them show.
        """
        latent, rng = failures.latent, np.random.default_rng([self._seed, 3])
        if failures.noise is None:
            return self.functions.as_values(latent)[None]
        normals = rng.standard_normal((repeats, len(latent), latent.shape[2]))
        if self._constraints and self._roots is not None:
            normals = np.vecdot(normals[:, :, None], self._roots)
        # Each target's noise is put in the order of correlated normals (Iman and Conover, 1982).
        ranks = normals.argsort(axis=0).argsort(axis=0)
        # The targets share these, or the chance in each one's sample would blur a close
        # correlation.
        levels, shifts = rng.random((2, repeats, len(latent), 1, 1))
        standard = special.ndtri((np.arange(repeats)[:, None, None, None] + shifts) / repeats)
        results = []
        for k, noise in enumerate(failures.noise):
            part = (levels > noise.weights.cumsum(axis=-1)[..., :-1]).sum(axis=-1, keepdims=True)
            means, stds = (np.take_along_axis(x[None], part, -1) for x in (noise.means, noise.stds))
            errors = np.sort((means + stds * standard)[..., 0], axis=0)
            z = latent[..., k] + np.take_along_axis(errors, ranks[..., k, None], axis=0)
            results.append(self._model.supports[k].observe(z))
        return np.stack(results, axis=-1)

    def _counted(self, found: Failures, rows: pd.DataFrame) -> Failures:
        names, results = self._model.target_names, self.measured(found, self._repeats)
        fails = violation(self._constraints, names, results, rows) > 0
        for output, (low, high) in self._limits.items():
            fails |= (results[..., output] < low) | (results[..., output] > high)
        missed = violation(self._constraints, names, self.functions.as_values(found.latent), rows)
        margin = np.where(missed > 0, -missed / self.functions.scales.max(), np.inf)
        return found._replace(failing=fails.mean(axis=0), margin=np.minimum(found.margin, margin))

    def _in_turn(self, below: Array, above: Array, roots: Array) -> Array:
        """Each spec's chance of failing, given a draw of the noise that passed those before it.

        This is the Geweke–Hajivassiliou–Keane simulator, on a Gaussian copula.
        """
        levels = np.random.default_rng(self._seed).random(below.shape[::-1]).T
        lows, highs = special.ndtri(below), -special.ndtri(above)
        normals, given = np.zeros((2, *below.shape))
        for k in range(below.shape[-1]):
            mean, std = np.vecdot(normals, roots[:, None, k]), roots[:, None, k, k]
            under = special.ndtr((lows[..., k] - mean) / std)
            given[..., k] = np.minimum(under + special.ndtr((mean - highs[..., k]) / std), 1.0)
            level = under + levels[..., k] * (1 - given[..., k])
            normals[..., k] = special.ndtri(np.clip(level, 1e-15, 1 - 1e-15))
        return given


def _on_latent_scale(
    model: FittedModel, output: int, low: float, high: float
) -> tuple[float, float]:
    support = model.supports[output]
    return (
        float(support.z_below(np.array(low))) if low > -math.inf else low,
        float(support.z_at_most(np.array(high))) if high < math.inf else high,
    )


def noise_correlations(
    model: FittedModel, functions: Functions, outputs: list[int], seed: int
) -> Array:
    """For each function, a draw of the correlation of its residuals' normal scores."""
    rows = model.training_rows("Correlated noise")
    rng = np.random.default_rng([seed, 2])
    usable = (~np.isnan(rows.values) & (rows.flags == 0))[:, outputs].all(axis=1)
    rows = rows.take(rng.permutation(np.flatnonzero(usable))[:_MOST_RESIDUALS])
    scores = np.zeros((functions.count, len(rows), len(outputs)))
    if len(rows):
        latent, noises = functions.latent(rows.X), functions.noise(rows.X)
        for k, output in enumerate(outputs):
            ends = model.supports[output].intervals(rows.values[:, output])
            low, high = (_tail(noises[output], end - latent[..., output], 1) for end in ends)
            level = low + (high - low) * rng.random(low.shape)
            scores[..., k] = special.ndtri(np.clip(level, 1e-4, 1 - 1e-4))
    # An inverse Wishart posterior, under the prior that makes each correlation uniform.
    normals = rng.standard_normal((len(scores), len(rows) + len(outputs) + 1, len(outputs)))
    root = np.linalg.cholesky(scores.mT @ scores + np.eye(len(outputs)))
    covariance = root @ np.linalg.inv(normals.mT @ normals) @ root.mT
    stds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return np.asarray(covariance / stds[:, None] / stds[..., None])


def _tail(noise: Gaussians, gap: Array, side: int) -> Array:
    """The chance that the noise is below `gap`, or for side −1 above it."""
    with np.errstate(over="ignore"):
        standard = side * (gap[..., None] - noise.means) / (noise.stds + _TINY)
    return np.asarray(np.minimum(np.vecdot(noise.weights, special.ndtr(standard)), 1.0))
