"""The compiled twin of `model/noise.py`. The network's head gives the maps without their biases."""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.simd import compiled
from bnnmix.model.noise import Noise, NoiseLimits
from bnnmix.runtime.checks import Array


class Maps(NamedTuple):
    """The noise's linear maps: its log deviation, then each further component's three."""

    components: int  # 0 when no noise is inferred
    limits: Array  # (readouts, 7), the fields of `NoiseLimits`
    centres: Array  # of each bias's prior
    spreads: Array
    tilt: float
    biases: Array  # as `place_biases` left them
    slopes: Array  # of log L in the biases


def pack_maps(noise: Noise | None, limits: NoiseLimits, readouts: int) -> Maps:
    centres, spreads = noise.bias_prior() if noise else np.zeros((2, 0))
    return Maps(
        noise.components if noise else 0,
        np.array([limits.of(s) for s in range(readouts)]),
        centres,
        spreads,
        noise.tilt if noise else 0.0,
        *np.zeros((2, max(len(centres), 1))),
    )


@compiled(no_cpython_wrapper=True)
def first_bias(maps: Maps, position: Array, s: int) -> int:
    """Where the normals of readout s's biases start."""
    return len(position) - (len(maps.limits) - s) * len(maps.centres)


@compiled(no_cpython_wrapper=True)
def place_biases(maps: Maps, position: Array, s: int) -> float:
    """Returns the noise's typical size."""
    for k in range(len(maps.centres)):
        maps.biases[k] = (
            maps.centres[k] + maps.spreads[k] * position[first_bias(maps, position, s) + k]
        )
    return maps.limits[0, 0] * math.exp(maps.biases[0])


@compiled(fastmath={"arcp", "contract"}, no_cpython_wrapper=True)
def component(
    H: Array, at: int, extra: int, label: int, size: float, limits: Array, s: int
) -> tuple[float, float, float, float, float, float]:
    """A component's log odds, offset and variance, from one row of the maps.

    Then the factors by which its variance, offset and contrast have levelled off.
    """
    scale, ceiling, log_contrast = limits[s, 0], limits[s, 1], limits[s, 2]
    log_odds, offset, log_std, of_offset, of_contrast = 0.0, 0.0, float(H[at]), 1.0, 1.0
    if label:
        log_odds = min(H[at + label], 80.0)
        if label == extra and limits[s, 6] > 0:
            return log_odds, limits[s, 5], limits[s, 6] ** 2, 0.0, 0.0, 0.0
        raw, relative = H[at + extra + label] * size, H[at + 2 * extra + label]
        of_offset = 1 / math.sqrt(1 + (raw / limits[s, 4 if raw > 0 else 3]) ** 2)
        of_contrast = 1 / math.sqrt(1 + (relative / log_contrast) ** 2)
        offset, log_std = raw * of_offset, log_std + relative * of_contrast
    ratio = math.exp(2 * min(max(log_std, -30.0), 11.0))
    levelled = 1 / (1 + ratio / ceiling**2)
    return log_odds, offset, scale**2 * ratio * levelled, levelled, of_offset, of_contrast
