"""Targets that lie far from the rest: markers for gaps, a lone slip, or rare events that recur."""

import re
from typing import NamedTuple

import numpy as np

from bnnmix.runtime.checks import Array

_MARKER = re.compile(r"-?9{3,}(\.9+)?|-8{3,}|-32768")
_FEWEST_ROWS = 8
# In a short table one outstanding result is often real, so it must be further out to be doubted.
_LONE, _LONE_IN_FEW = 5.0, 120.0
_LONE_IN_LOGS = 2.5
_LIMIT = 2.0
_JUMP = 3.0


class Lone(NamedTuple):
    """A value that counts only as lying beyond `limit`: above it if `side` is 1, else below."""

    value: float
    side: int
    limit: float


def markers(y: Array) -> Array:
    """Which values are codes such as -999, further from the others than those are apart."""
    found = np.zeros(len(y), bool)
    values = np.unique(y[~np.isnan(y)])
    coded = [v for v in {*values[:2], *values[-2:]} if _MARKER.fullmatch(f"{v:.10g}")]
    rest = np.setdiff1d(values, coded)
    for value in coded if len(rest) > 1 else ():
        if np.abs(rest - value).min() > np.ptp(rest) or value < 0 <= rest[0]:
            found |= y == value
    return found


def lone_value(y: Array) -> Lone | None:
    """The one value, if any, that is many times further from the median than any other."""
    rows = np.flatnonzero(~np.isnan(y))
    if len(rows) < _FEWEST_ROWS:
        return None
    median = np.quantile(y[rows], 0.5, method="nearest")
    distances = np.abs(y[rows] / 2 - median / 2)  # halved, lest they overflow
    second, furthest = np.argsort(distances)[-2:]
    if not 0 < distances[second] < distances[furthest] / (_LONE + _LONE_IN_FEW / len(rows)):
        return None
    side = int(np.sign(y[rows[furthest]] - median))
    sizes = np.sort(side * y[rows])
    if sizes[0] >= 0:  # a long tail is even in logarithms
        logs = np.log(sizes[sizes > 0])
        if len(logs) < 3 or logs[-1] - np.median(logs) < _LONE_IN_LOGS * (
            logs[-2] - np.median(logs)
        ):
            return None
    return Lone(
        float(y[rows[furthest]]), side, float(median + side * _LIMIT * 2 * distances[second])
    )


def far_group(z: Array) -> Array:
    """Which values, if two or more but under a quarter, lie beyond a wide gap."""
    seen = np.isfinite(z)
    distances = np.where(seen, np.abs(z - np.median(z[seen])), 0.0)
    largest = np.sort(distances)[::-1][1 : seen.sum() // 4 + 1]
    jumps = np.flatnonzero((largest[:-1] > _JUMP * largest[1:]) & (largest[1:] > 0))
    return distances >= largest[jumps[-1]] if len(jumps) else np.zeros(len(z), bool)
