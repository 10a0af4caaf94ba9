"""Where a curve crosses a level: a function, a class's chance, or a percentile of the results.

A place is within the interval if the curve's own interval there holds the level, as in Fieller's
method. For a shelf life this is the rule of the ICH's guideline Q1E.
"""

from collections.abc import Callable

import numpy as np

from bnnmix.decide.invert.readings import InputPosterior
from bnnmix.runtime.checks import Array

_FIRST_EDGES, _MORE_EDGES, _ROUNDS, _BARS = 121, 60, 2, 9


def crossings(
    curves: Callable[[Array], Array], ends: tuple[float, float], level: float
) -> InputPosterior:
    """`curves` gives the (draws, places) values. The places crowd where the draws cross."""
    edges = np.linspace(*ends, _FIRST_EDGES)
    values = curves(edges)
    for done in range(_ROUNDS + 1):
        above = (values > level).mean(axis=0)
        # Within a cell where the share passes a half, the typical curve meets the level.
        nearer = np.minimum(
            np.maximum(above[1:], above[:-1]), 1 - np.minimum(above[1:], above[:-1])
        )
        mass = np.abs(np.diff(above)) + 1e-12
        found = InputPosterior(edges, nearer, mass / mass.sum(), np.minimum(nearer, 0.5), values)
        if done < _ROUNDS:
            levels = (np.arange(_MORE_EDGES) + (done + 1) / (_ROUNDS + 1)) / _MORE_EDGES
            new = found._replace(mass=np.sqrt(mass)).quantiles(levels)
            edges, order = np.unique(np.r_[edges, new], return_index=True)
            values = np.hstack([values, curves(new)])[:, order]
    return found._replace(band=np.quantile(values, [0.05, 0.5, 0.95], axis=0))


def evened(found: InputPosterior) -> InputPosterior:
    """For a picture. Each draw crosses at one place, so the cells' own masses are spikes."""
    levels = np.linspace(0.01, 0.99, _BARS)
    return found._replace(mass=np.diff(np.interp(found.edges, found.quantiles(levels), levels)))
