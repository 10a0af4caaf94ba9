"""Specs on a model's targets, and each drawn function's chance of failing them at given rows."""

import math
import numbers
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.fitting.draws import Functions
from bnnmix.fitting.model import FittedModel
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

Specs: TypeAlias = Mapping[Hashable, tuple[float | None, float | None]]
# By the position of each target, with ∓∞ for an open end. A value on a limit passes.
Limits: TypeAlias = dict[int, tuple[float, float]]

_MOST_RESIDUALS = 500
_TINY = 1e-300


def read_specs(model: FittedModel, specs: Specs | None) -> Limits:
    if specs is None:
        return {}
    checks.instance("specs", specs, Mapping)
    if specs and model.classify:
        raise ValueError("A classifier has no limits. Leave them out; the target is a class.")
    limits: Limits = {}
    for name, pair in specs.items():
        ends = list(pair) if isinstance(pair, tuple | list) else []
        given = [end for end in ends if end is not None]
        if len(ends) != 2 or not given or not all(_is_finite(end) for end in given):
            raise ValueError(
                f"The limits of {name!r} must be (low, high), each a finite number or None, and "
                f"not {pair!r}."
            )
        low, high = (
            side * math.inf if end is None else float(end)
            for side, end in zip((-1, 1), ends, strict=True)
        )
        if low > high:
            raise ValueError(f"Every {name!r} is below {low:g} or above {high:g}. Swap the limits.")
        if (output := model.find_output(name)) in limits:
            raise ValueError(f"{name!r} has two specs. Give it one, with both limits.")
        limits[output] = low, high
    return limits


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def unknowable(model: FittedModel, limits: Limits) -> tuple[list[str], set[int]]:
    """A doubt for each limit that only an inferred end guards, and the targets with no other."""
    doubts, blind = [], set()
    for output, ends in limits.items():
        sides = [(end, side) for end, side in zip(ends, (-1, 1), strict=True) if math.isfinite(end)]
        found = [doubt for own in sides if (doubt := model.supports[output].only_inferred(*own))]
        doubts += found
        blind |= {output} if len(found) == len(sides) else set()
    return doubts, blind


class Judged(NamedTuple):
    """Arrays whose first axes are (draws, rows)."""

    latent: Array  # (..., outputs); see `Functions.latent`
    noise: list[Gaussians] | None
    each: Array  # (..., specs): the chance of failing that spec
    failing: Array  # the chance of failing any
    margin: Array  # the function's distance from the nearest limit, in the targets' deviations


class Inspector:
    """Drawn functions, each with its noise and its own correlation between the targets' noises.

    `failing` is exact for one spec. For several it has a random error in each row, which averages
    out over rows: repeat a row a few times to judge one setting.
    """

    def __init__(
        self, model: FittedModel, limits: Limits, count: int, seed: int, noise: bool = True
    ) -> None:
        self.functions, self._noise, self._seed = model.draw(count, seed, True), noise, seed
        self._ends = {
            output: (
                float(model.supports[output].z_below(np.array(low))) if low > -math.inf else low,
                float(model.supports[output].z_at_most(np.array(high)))
                if high < math.inf
                else high,
            )
            for output, (low, high) in limits.items()
        }
        self._roots = None
        if noise and len(limits) > 1 and model.rows is not None:
            shared = noise_correlations(model, self.functions, list(limits), seed)
            self._roots = np.linalg.cholesky(shared)

    def __call__(self, rows: pd.DataFrame) -> Judged:
        latent = self.functions.latent(rows)
        noises = self.functions.noise(rows) if self._noise else None
        tails, margins = [], [np.full(latent.shape[:2], np.inf)]
        for output, (low, high) in self._ends.items():
            z = latent[..., output]
            margins.append(np.minimum(z - low, high - z) / self.functions.scales[output])
            if noises is None:
                tails.append(np.array([z < low, z > high], float))
            else:
                tails.append(
                    np.array(
                        [_tail(noises[output], low - z, 1), _tail(noises[output], high - z, -1)]
                    )
                )
        below, above = np.stack(tails, axis=-1) if tails else np.zeros((2, *latent.shape[:2], 0))
        each = np.minimum(below + above, 1.0)
        given = each if self._roots is None else self._in_turn(below, above, self._roots)
        with np.errstate(divide="ignore"):
            failing = -np.expm1(np.log1p(-given).sum(axis=-1))
        return Judged(latent, noises, each, failing + 0.0, np.min(margins, axis=0))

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
