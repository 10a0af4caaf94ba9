"""The scale on which a skewed input's values are most nearly normal."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.runtime.checks import Array

_MOST_VALUES, _FEWEST_DISTINCT = 200, 4
# The candidates' units, as quantiles of the values' distances from the origin, and multiples.
_UNIT_LEVELS, _UNIT_FACTORS = (0.0, 0.1, 0.3, 0.6), (0.25, 1.0)
# The share of the normal scores' variance that a second column must explain beyond the first: this,
# and this over the count, which chance may give.
_LEAST_GAIN, _BY_CHANCE = 0.05, 1.0


class Skew(NamedTuple):
    """asinh((x − origin) / unit) is a logarithm for all but the nearest values, with room for 0."""

    origin: float
    unit: float


def logarithm(values: Array, origin: Array | float, unit: Array | float) -> Array:
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip((values - origin) / unit, -1e300, 1e300))


def find_skew(values: Array, standardised: Array) -> Skew | None:
    """None if the values are about as even as they stand, in their `standardised` form."""
    chosen = np.linspace(0, len(values) - 1, min(len(values), _MOST_VALUES)).round().astype(int)
    order = np.argsort(values, kind="stable")[chosen]
    distinct, first, counts = np.unique(values[order], return_index=True, return_counts=True)
    if len(distinct) < _FEWEST_DISTINCT:
        return None
    # Tied values share their middle score, so that a pile of them cannot pull the unit down to 0.
    scores = special.ndtri((first + counts / 2) / len(order)).repeat(counts)
    # A positive input's origin is 0, where it can be, since that is where power laws have theirs.
    origins = [0.0] * bool(distinct[0] > 0) + [distinct[0], distinct[-1]]
    candidates = []
    for origin in origins:
        distances = np.sort(np.abs(distinct[distinct != origin] / 2 - origin / 2))
        units = 2 * np.outer(
            distances[(np.array(_UNIT_LEVELS) * len(distances)).astype(int)], _UNIT_FACTORS
        )
        candidates += [(origin, unit) for unit in units.ravel() if 0 < unit < np.inf]
    if not candidates:
        return None
    columns = np.c_[standardised[order], logarithm(values[order, None], *np.transpose(candidates))]
    centred, scores = columns - columns.mean(axis=0), scores - scores.mean()
    explained = (scores @ centred) ** 2 / (
        np.vecdot(centred.T, centred.T) * (scores @ scores) + 1e-300
    )
    gains = explained[1:] - explained[0]
    best = int(np.argmax(gains >= gains.max() - 0.01))  # the first of those that tie
    if gains[best] < _LEAST_GAIN + _BY_CHANCE / len(order):
        return None
    return Skew(*candidates[best])
