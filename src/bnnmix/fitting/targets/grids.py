"""The grid that a target's values lie on."""

import math

import numpy as np

from bnnmix.runtime.checks import Array

_FEWEST_FOR_A_GRID = 8


def rounding_step(y: Array) -> float:
    """The spacing of the grid that the values lie on; 0 if there is none."""
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    if 1 < len(values) <= counts.sum() / 4:
        # With this many ties the grid is plain to see. A few stray values must not hide it.
        commonest = np.argsort(-counts, kind="stable")
        enough = np.searchsorted(np.cumsum(counts[commonest]), 0.95 * counts.sum()) + 1
        usual = np.sort(values[commonest[: max(enough, 2)]])
        step = np.diff(usual).min()
        if np.allclose(np.diff(usual) / step, np.round(np.diff(usual) / step), rtol=0, atol=0.02):
            return float(step)
    if len(values) > 1:
        top = int(np.floor(np.log10(np.diff(values).min() * 1.001)))
        for power in range(top, top - 6, -1):
            multiples = values / 10.0**power
            if np.allclose(multiples, np.round(multiples), rtol=0, atol=1e-3):
                return 10.0**power
    return 0.0


def common_step(measured: Array, ends: list[float]) -> tuple[float, float]:
    """The step and origin of the widest grid through the values and ends, if ties show one."""
    values = np.unique([*measured, *ends])
    if len(values) < 2 or len(measured) < max(_FEWEST_FOR_A_GRID, 2 * len(values)):
        return 0.0, 0.0
    # A pile on either end says nothing of a grid, unless there is little else.
    inside = measured[(measured > values[0]) & (measured < values[-1])]
    whole = np.array_equal(values, np.round(values))
    if 2 * len(np.unique(inside)) > len(inside) and not (whole and np.ptp([*values, 0]) <= 10):
        return 0.0, 0.0
    for parts in range(1, 11):
        steps = np.round((values - values[0]) / np.diff(values).min() * parts)
        size = float(f"{np.ptp(values) / steps[-1]:.12g}")
        if np.allclose(values - values[0], steps * size, rtol=0, atol=1e-4 * size):
            # Counts of 0 and 3 alone are still counts, and values far apart share a grid by chance.
            size = 1.0 if whole and len(values) == 2 else size
            if np.median(np.diff(values)) > 10 * size:
                break
            origin = float(f"{math.remainder(values[0], size):.12g}")
            return size, origin * (abs(origin) > 1e-6 * size)
    return 0.0, 0.0
