"""Noise that is inferred: its prior, and its value at any row."""

import math
from dataclasses import dataclass
from typing import Any

from bnnmix.runtime import checks

# Beyond this multiple of `Noise.scale` a deviation levels off, so extrapolation cannot overflow.
_CEILING = 20.0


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
    """

    scale: float = 0.22
    spread: float = 1.5
    varies: bool = False
    components: int = 1
    floor: float | tuple[float, ...] = 0.0
    shared: bool = False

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


def noise_components(head: Any, hidden: Any, scale: Any, xp: Any) -> tuple[Any, Any, Any]:
    """The log weights, offsets and variances of M components, each of shape (..., M, rows).

    `head` is (..., 3M, width + 1): linear maps of the last hidden layer, each with its bias last.
    Its thirds give logits, offsets, and logarithms of deviation over `scale`.
    """
    linear = head[..., :-1] @ xp.swapaxes(hidden, -1, -2) + head[..., -1:]
    logits, offsets, log_stds = xp.split(linear, 3, axis=-2)
    logits = logits - logits.max(axis=-2, keepdims=True)
    log_weights = logits - xp.log(xp.exp(logits).sum(axis=-2, keepdims=True))
    ratio = xp.exp(2 * xp.clip(log_stds, -30.0, math.log(_CEILING) + 8))
    return log_weights, offsets, scale**2 * ratio / (1 + ratio / _CEILING**2)
