"""Noise that is inferred: its prior, and its value at any row."""

import functools
import math
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple, TypeAlias

import numpy as np

from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# The further components start rare.
_FURTHER = (((-2.0, 1.0), (0.0, 1.0), (0.0, 1.0)),)
# The default ceiling, over `Noise.scale`.
_CEILING = 20.0
_UNLIMITED = 1e30

EachOutput: TypeAlias = float | tuple[float, ...]


class NoiseLimits(NamedTuple):
    """The noise's unit, and then the sizes of its parts: one number, or one for each output."""

    scale: float = 1.0
    ceiling: Array | float = _CEILING  # where a deviation over `scale` levels off
    log_contrast: Array | float = _UNLIMITED  # the same, of a component's over the main one's
    reach: Array | float = _UNLIMITED  # the same, of a downward offset
    rise: Array | float = _UNLIMITED  # the same, of an upward one
    far_offset: Array | float = 0.0
    far_std: Array | float = 0.0  # above 0, these two fix the last component

    def of(self, output: int) -> "NoiseLimits":
        return NoiseLimits(*(float(np.take(size, output, mode="wrap")) for size in self))


@dataclass(frozen=True)
class Noise:
    """A prior over the noise, for `sample`. The defaults suit a target of unit variance.

    Args:
        scale: The prior median of the noise's deviation.
        spread: The prior deviation of its logarithm.
        varies: Whether the noise changes from row to row, as a function of the last hidden layer.
            A number in place of True multiplies the prior size of that change.
        components: The number of Gaussians in the noise. Several can hold heavy tails, skew and
            modes; each row's component is sampled, so the readout keeps its closed form.
        floor: A deviation added in quadrature to every component.
        shared: Whether several outputs have one noise, and so one factorisation and one set of
            scales, between them.
        ceiling: Deviations level off at this size, and components' offsets at twice it. None lets
            deviations reach 20 times `scale`, and offsets any size.
        contrast: No component is more than this many times wider or narrower than the main one.
            Without it, one that no row uses can set the predictive's deviation.
        rise: Upward offsets level off at this size instead, as the logarithm of a target needs.
        fall: Likewise for downward offsets, which the logarithm of a Weibull life needs far more
            of.
        far_offset, far_std: Where the deviation is above 0, the last component is fixed at these,
            and only its weight is inferred. It holds rare values far beyond the other components.
        tilt: The prior of the deviation σ is multiplied by (σ / (1 + σ)) to this power. At 1, rows
            that a model could pass through are not enough to make σ tiny, but exact rows still are.
        further: For each component after the main one, the prior (centre, spread) of its logit, of
            its offset over the noise's size, and of its log deviation over the main one's. The last
            entry serves any later components too.

    `floor`, `ceiling`, `rise`, `fall` and the far component's sizes take one number, or one an
    output.
    """

    scale: float = 0.22
    spread: float = 1.5
    varies: float = False
    components: int = 1
    floor: EachOutput = 0.0
    shared: bool = False
    ceiling: EachOutput | None = None
    contrast: float | None = None
    rise: EachOutput | None = None
    far_offset: EachOutput = 0.0
    far_std: EachOutput = 0.0
    tilt: float = 0.0
    fall: EachOutput | None = None
    further: tuple[tuple[tuple[float, float], ...], ...] = _FURTHER

    def __post_init__(self) -> None:
        vars(self).update(
            scale=checks.number("scale", self.scale),
            spread=checks.number("spread", self.spread),
            varies=checks.number("varies", float(self.varies), zero=True),
            components=checks.integer("components", self.components),
            tilt=checks.number("tilt", self.tilt, zero=True),
        )
        for name, value in self._each_output().items():
            sizes = checks.finite(name, value)
            if name in ("ceiling", "rise", "fall"):
                checks.require(name, sizes, sizes > 0, "positive", "Correct that value.")
            elif name != "far_offset":
                checks.require(name, sizes, sizes >= 0, "zero or more", "Correct that value.")
            vars(self)[name] = tuple(sizes.ravel().tolist()) if sizes.ndim else float(sizes)
        if self.shared and (self.components > 1 or any(map(np.ndim, self._each_output().values()))):
            raise ValueError("Noise that is shared must have one component and one floor.")
        if self.components > 100:
            raise ValueError(f"components must be at most 100, not {self.components}.")
        if np.any(self.far_std) and self.components < 2:
            raise ValueError("A far component needs others beside it. Raise components.")
        if self.contrast is not None and checks.number("contrast", self.contrast) <= 1:
            raise ValueError(f"contrast is a ratio above 1, not {self.contrast}.")

    def _each_output(self) -> dict[str, EachOutput]:
        names = ("floor", "ceiling", "rise", "fall", "far_offset", "far_std")
        return {name: vars(self)[name] for name in names if vars(self)[name] is not None}

    def limits(self, outputs: int) -> NoiseLimits:
        for name, value in self._each_output().items():
            if np.size(value) not in (1, outputs):
                raise ValueError(
                    f"{name} must be one number, or one for each of {outputs} outputs."
                )
        reach = 2 * np.array(self.ceiling) if self.ceiling else _UNLIMITED
        return NoiseLimits(
            self.scale,
            np.array(self.ceiling) / self.scale if self.ceiling else _CEILING,
            math.log(self.contrast) if self.contrast else _UNLIMITED,
            np.array(self.fall) if self.fall else reach,
            np.array(self.rise) if self.rise else reach,
            np.array(self.far_offset),
            np.array(self.far_std),
        )

    def structure(self) -> "Noise":
        """Without its sizes, so that one compiled program serves them all."""
        kept = self.spread, self.varies, self.components
        return Noise(1.0, *kept, shared=self.shared, tilt=self.tilt, further=self.further)

    def bias_prior(self) -> Array:
        """(2, 3M − 2): the centres and the spreads of the biases of `noise_head`'s maps."""
        each = [*self.further, *self.further[-1:] * self.components][: self.components - 1]
        further = np.reshape(each, (-1, 3, 2))
        return np.c_[[0.0, self.spread], further.T.reshape(2, -1)]


@functools.lru_cache
def _head_parts(noise: Noise, width: int) -> tuple[Array, Array, Array, Array]:
    """The maps' prior centres and deviations, the head's rows as sums of maps, and its offsets."""
    bias, count = np.eye(width + 1)[-1], noise.components
    centres, spreads = noise.bias_prior()[..., None]
    stds = spreads * bias + (1 - bias) * noise.varies / math.sqrt(width)
    rows = np.zeros((3, count, 3 * count - 2))
    rows[:, 1:, 1:] = np.eye(3 * count - 3).reshape(3, count - 1, 3 * count - 3)
    rows[2, :, 0] = 1.0
    offsets = np.repeat([False, True, False], count)[:, None]
    return (centres * bias)[None], stds[None], rows.reshape(3 * count, -1), offsets[None]


def noise_head(noise: Noise, normals: Array, width: int, scale: float, xp: ModuleType) -> Array:
    """The `head` of `noise_components`, from (width + 1 or 1, outputs, 3M − 2) standard normals.

    The first map sets the size. The others' logits, offsets and deviations are relative to it.
    """
    *numbers, offsets = _head_parts(noise, width)
    centres, stds, rows = (array.astype(normals.dtype, copy=False) for array in numbers)
    maps = normals.transpose(1, 2, 0) * stds + centres
    return rows @ maps * xp.where(offsets, scale * xp.exp(maps[:, :1, -1:]), 1)


def noise_components(
    head: Array, hidden: Array, limits: NoiseLimits, xp: ModuleType
) -> tuple[Array, Array, Array]:
    """The log weights, offsets and variances of M components, each of shape (..., M, rows).

    `head` is (outputs or draws, 3M, width + 1): linear maps of the last hidden layer, each with its
    bias last. Its thirds give logits, offsets, and logarithms of deviation over the scale.
    """

    def level_off(values: Array, limit: Array) -> Array:
        return values / xp.sqrt(1 + (values / limit) ** 2)

    linear = head[..., :-1] @ xp.swapaxes(hidden, -1, -2) + head[..., -1:]
    scale, ceiling, log_contrast, reach, rise, far_offset, far_std = (
        xp.asarray(size, linear.dtype).reshape(-1, 1, 1) for size in limits
    )
    count = linear.shape[-2] // 3
    logits, offsets, log_stds = (linear[..., k * count : (k + 1) * count, :] for k in range(3))
    logits = logits - logits.max(axis=-2, keepdims=True)
    log_weights = logits - xp.log(xp.exp(logits).sum(axis=-2, keepdims=True))
    main = log_stds[..., :1, :]
    log_stds = main + level_off(log_stds - main, log_contrast)
    ratio = xp.exp(2 * xp.clip(log_stds, -30.0, 11.0))
    variances = scale**2 * ratio / (1 + ratio / ceiling**2)
    offsets = level_off(offsets, xp.where(offsets > 0, rise, reach))
    far = (far_std > 0) & (np.arange(-logits.shape[-2], 0) == -1)[None, :, None]
    return log_weights, xp.where(far, far_offset, offsets), xp.where(far, far_std**2, variances)
