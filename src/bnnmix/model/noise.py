"""Noise that is inferred: its prior, and its value at any row."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np

from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# The further components start rare: this is the prior mean of their logits.
EXTRA_LOGIT = -2.0
# The default ceiling, over `Noise.scale`.
_CEILING = 20.0
_UNLIMITED = 1e30


class NoiseLimits(NamedTuple):
    """The noise's unit, and the sizes at which its parts level off."""

    scale: float = 1.0
    ceiling: float = _CEILING  # of a deviation, over `scale`
    log_contrast: float = _UNLIMITED  # of a further component's deviation over the main one's
    reach: float = _UNLIMITED  # of a component's offset


@dataclass(frozen=True)
class Noise:
    """A prior over the noise, for `sample`. The defaults suit a target of unit variance.

    Args:
        scale: The prior median of the noise's deviation.
        spread: The prior deviation of its logarithm.
        varies: Whether the noise changes from row to row, as a function of the last hidden layer.
        components: The number of Gaussians in the noise. Several can hold heavy tails, skew and
            modes; each row's component is sampled, so the readout keeps its closed form.
        floor: A deviation added in quadrature to every component. One number, or one an output.
        shared: Whether several outputs have one noise, and so one factorisation, between them.
        ceiling: Deviations level off at this size, and components' offsets at twice it. None lets
            deviations reach 20 times `scale`, and offsets any size.
        contrast: No component is more than this many times wider or narrower than the main one.
            Without it, one that no row uses can set the predictive's deviation.
    """

    scale: float = 0.22
    spread: float = 1.5
    varies: bool = False
    components: int = 1
    floor: float | tuple[float, ...] = 0.0
    shared: bool = False
    ceiling: float | None = None
    contrast: float | None = None

    def __post_init__(self) -> None:
        floors = checks.finite("floor", self.floor)
        checks.require("floor", floors, floors >= 0, "zero or more", "Correct that value.")
        vars(self).update(
            scale=checks.number("scale", self.scale),
            spread=checks.number("spread", self.spread),
            varies=bool(self.varies),
            components=checks.integer("components", self.components),
            floor=tuple(floors.ravel().tolist()) if floors.ndim else float(floors),
        )
        if self.shared and (self.components > 1 or floors.ndim):
            raise ValueError("Noise that is shared must have one component and one floor.")
        if self.components > 100:
            raise ValueError(f"components must be at most 100, not {self.components}.")
        if self.ceiling is not None:
            checks.number("ceiling", self.ceiling)
        if self.contrast is not None and checks.number("contrast", self.contrast) <= 1:
            raise ValueError(f"contrast is a ratio above 1, not {self.contrast}.")


def noise_limits(noise: Noise) -> NoiseLimits:
    return NoiseLimits(
        noise.scale,
        noise.ceiling / noise.scale if noise.ceiling else _CEILING,
        math.log(noise.contrast) if noise.contrast else _UNLIMITED,
        2 * noise.ceiling if noise.ceiling else _UNLIMITED,
    )


def noise_head(noise: Noise, normals: Array, width: int, scale: float, xp: ModuleType) -> Array:
    """The `head` of `noise_components`, from (width + 1 or 1, outputs, 3M − 2) standard normals.

    The first map sets the size. The others' logits, offsets and deviations are relative to it.
    """
    bias = np.eye(width + 1, dtype=normals.dtype)[None, -1:]
    stds = bias + (1 - bias) / math.sqrt(width) if noise.varies else bias
    maps = xp.moveaxis(normals, 0, -1) * stds
    main = maps[:, :1] * (1 + (noise.spread - 1) * bias)
    logits, offsets, log_stds = xp.split(maps[:, 1:], 3, axis=1)
    size, zero = scale * xp.exp(main[..., -1:]), xp.zeros_like(main)
    rows = [zero, logits + EXTRA_LOGIT * bias, zero, offsets * size, main, main + log_stds]
    return xp.concatenate(rows, axis=1)


def noise_components(
    head: Array, hidden: Array, limits: NoiseLimits, xp: ModuleType
) -> tuple[Array, Array, Array]:
    """The log weights, offsets and variances of M components, each of shape (..., M, rows).

    `head` is (..., 3M, width + 1): linear maps of the last hidden layer, each with its bias last.
    Its thirds give logits, offsets, and logarithms of deviation over `limits.scale`.
    """

    def level_off(values: Array, limit: float) -> Array:
        return values / xp.sqrt(1 + (values / limit) ** 2)

    linear = head[..., :-1] @ xp.swapaxes(hidden, -1, -2) + head[..., -1:]
    logits, offsets, log_stds = xp.split(linear, 3, axis=-2)
    logits = logits - logits.max(axis=-2, keepdims=True)
    log_weights = logits - xp.log(xp.exp(logits).sum(axis=-2, keepdims=True))
    main = log_stds[..., :1, :]
    log_stds = main + level_off(log_stds - main, limits.log_contrast)
    ratio = xp.exp(2 * xp.clip(log_stds, -30.0, 11.0))
    variances = limits.scale**2 * ratio / (1 + ratio / limits.ceiling**2)
    return log_weights, level_off(offsets, limits.reach), variances
