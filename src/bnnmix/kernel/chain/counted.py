"""The compiled twin of the likelihood of rows that each stand for many units."""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain import explicit
from bnnmix.kernel.chain.explicit import Additions, add_values, pack_additions, take_slopes
from bnnmix.kernel.chain.network import LD_OUT, OUT, Net, implements
from bnnmix.kernel.chain.noise import Maps, component, pack_maps
from bnnmix.kernel.simd import callee
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.counted import CountedIntervals
from bnnmix.model.likelihoods.intervals import OPEN
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array

head = explicit.head

_ROOT_2, _ROOT_2PI = math.sqrt(2), math.sqrt(2 * math.pi)
# The noise's few numbers are differentiated by central differences of this size.
_STEP = 1e-5


class CountedWork(NamedTuple):
    """The last three are (3, components), for each one's log weight, offset and variance."""

    additions: Additions
    maps: Maps
    ends: Array  # (2, outputs, rows)
    counts: Array
    known: Array  # (outputs, rows), the variance that is not inferred
    noise: Array
    slopes: Array
    scratch: Array


def pack(likelihood: CountedIntervals, data: Observations, table: ScaleTable) -> CountedWork:
    return CountedWork(
        pack_additions(likelihood, data, table),
        pack_maps(likelihood.noise, data.noise_limits, likelihood.outputs),
        np.array(data.ends, order="C"),
        np.array(data.seen, order="C"),
        np.ascontiguousarray(0 * data.Y + data.row_noise + data.constant_noise[:, None]),
        *np.zeros((3, 3, likelihood.noise.components)),
    )


def given(
    work: CountedWork, likelihood: CountedIntervals, data: Observations, latent: Latent
) -> CountedWork:
    return work


@callee()
def _fill_noise(maps: Maps, s: int, noise: Array) -> float:
    """From the biases as they stand. Returns the prior's tilt."""
    size, total = maps.limits[0, 0] * math.exp(maps.biases[0]), 0.0
    for c in range(maps.components):
        parts = component(maps.biases, np.int64(0), maps.components - 1, c, size, maps.limits, s)
        noise[0, c], noise[1, c], noise[2, c] = parts[:3]
        total += math.exp(noise[0, c])
    for c in range(maps.components):
        noise[0, c] -= math.log(total)
    return maps.tilt * math.log(size / (1 + size))


@callee()
def _chance(low: float, high: float, variance: float) -> tuple[float, float, float]:
    """Of an interval about a normal's mean, as a density if it is finite; and its two slopes."""
    std = math.sqrt(variance)
    a, b = max(low / std, -40.0), min(high / std, 40.0)
    at_a, at_b = math.exp(-a * a / 2) / _ROOT_2PI, math.exp(-b * b / 2) / _ROOT_2PI
    if low == high:
        return at_a / std, at_a * a / variance, at_a * (a * a - 1) / (2 * variance * std)
    side = 1.0 if a + b > 0 else -1.0  # in the far tail, erfc keeps its digits
    mass = side * (math.erfc(side * a / _ROOT_2) - math.erfc(side * b / _ROOT_2)) / 2
    width = high - low if high - low < OPEN / 2 else 1.0
    return (
        mass / width,
        (at_a - at_b) / (std * width),
        (a * at_a - b * at_b) / (2 * variance * width),
    )


@callee()
def _add_rows(work: CountedWork, net: Net, s: int) -> float:
    noise, slopes, row_parts, value = work.noise, work.slopes, work.scratch, 0.0
    for c in range(work.maps.components):
        slopes[0, c], slopes[1, c], slopes[2, c] = 0.0, 0.0, 0.0
    for i in range(net.rows):
        at, total = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT] + s, 1e-300
        for c in range(work.maps.components):
            mean, weight = net.values[at] + noise[1, c], math.exp(noise[0, c])
            low, high = work.ends[0, s, i] - mean, work.ends[1, s, i] - mean
            parts = _chance(low, high, noise[2, c] + work.known[s, i])
            for k in range(3):
                row_parts[k, c] = weight * parts[k]
            total += row_parts[0, c]
        value += work.counts[s, i] * math.log(total)
        net.slopes[at] = 0.0
        for c in range(work.maps.components):
            net.slopes[at] += work.counts[s, i] * (row_parts[1, c] / total)
            for k in range(3):
                slopes[k, c] += work.counts[s, i] * (row_parts[k, c] / total)
    return value


@implements(CountedWork)
def _add_log_l(work: CountedWork, net: Net, position: Array, gradient: Array) -> float:
    maps, outputs, value = work.maps, work.additions.functions, 0.0
    first = len(position) - work.additions.extra_start
    add_values(work.additions, net, position)
    for s in range(outputs):
        for k in range(len(maps.centres)):
            maps.biases[k] = maps.centres[k] + maps.spreads[k] * position[first + k * outputs + s]
        value += _fill_noise(maps, s, work.noise)
        value += _add_rows(work, net, s)
        for k in range(len(maps.centres)):
            bias, slope = maps.biases[k], 0.0
            for sign in (1.0, -1.0):
                maps.biases[k] = bias + sign * _STEP
                change = _fill_noise(maps, s, work.scratch)
                for part in range(3):
                    for c in range(maps.components):
                        moved = work.scratch[part, c] - work.noise[part, c]
                        change += work.slopes[part, c] * moved
                slope += sign * change / (2 * _STEP)
            maps.biases[k] = bias
            gradient[first + k * outputs + s] += maps.spreads[k] * slope
    take_slopes(work.additions, net, position, gradient)
    return value
