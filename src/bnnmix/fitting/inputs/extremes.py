"""The few values of an input that lie far from all its others."""

import numpy as np

from bnnmix.runtime.checks import Array

# A few values are wild if the gap before them is this many times the range of the rest.
_WILD_GAP, _WILD_SHARE, _FEWEST_ROWS_FOR_WILD = 3.0, 0.02, 10
_FAR = 10.0


def wild_values(column: Array) -> Array:
    """Which values lie far beyond all but a few of the others."""
    if len(column) < _FEWEST_ROWS_FOR_WILD:
        return np.zeros(len(column), bool)
    ordered, few = np.sort(column), max(1, int(_WILD_SHARE * len(column)))
    body = ordered[few : len(column) - few]
    low, high = body[0], body[-1]
    if len(np.unique(body)) < 3:
        return np.zeros(len(column), bool)
    for value in ordered[-few:]:
        high = value if (value - high) / _WILD_GAP <= high - low else high
    for value in ordered[:few][::-1]:
        low = value if (low - value) / _WILD_GAP <= high - low else low
    return (column < low) | (column > high)


def far_values(column: Array) -> Array:
    """Which few values are ten times further from the median than all the others."""
    if len(column) < _FEWEST_ROWS_FOR_WILD:
        return np.zeros(len(column), bool)
    distances = np.abs(column / 2 - np.quantile(column, 0.5, method="nearest") / 2)
    largest = np.sort(distances)[::-1][: max(1, int(_WILD_SHARE * len(column))) + 1]
    jumps = np.flatnonzero((largest[:-1] / _FAR > largest[1:]) & (largest[1:] > 0))
    return distances >= largest[jumps[-1]] if len(jumps) else np.zeros(len(column), bool)


def blurred(values: Array) -> Array:
    """Rounded, so that a summary of them that a model keeps cannot give a row's own value back.

    The step is a tenth to a hundredth of their range, but every value keeps two digits of its own.
    """
    reach = values.max(initial=-np.inf) / 2 - values.min(initial=np.inf) / 2
    sizes = np.clip(np.minimum(np.abs(values) / 10, reach / 5), 1e-300, None)
    steps = 10.0 ** np.floor(np.log10(sizes))
    return np.asarray(np.round(values / steps) * steps) if reach > 0 else values
