"""Quantiles of many large mixtures: Halley's method in single precision, where that is safe."""

import numpy as np
from scipy import special

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.rough import COARSE, FINE, RoughGaussians
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array

# A quantile's level is right to about this. Levels in the far tails need more, and are solved
# in double precision.
_ERROR, _LEAST_TAIL = 1e-6, 1e-3
# The method triples the digits, so one more step from this miss on the probit scale is enough.
_LAST_MISS, _MOST_STEPS = 4e-3, 6


def quick_quantiles(block: Gaussians, support: Support, levels: Array) -> Array:
    """On z's scale, for (m, rows) levels."""
    rough, found = RoughGaussians.of(block), np.empty(levels.shape)
    smooth = block.stds.min(axis=1) > 0
    for q, z in zip(levels, found, strict=True):
        x, errors = _solve(rough, q, smooth & (np.minimum(q, 1 - q) >= _LEAST_TAIL * (1 - _ERROR)))
        z[:] = rough.centres + rough.scales * x
        doubtful = np.isinf(errors)
        if support.step:
            errors = np.where(doubtful, 0.0, 10 * rough.scales * errors)
            doubtful |= support.observe(z - errors) != support.observe(z + errors)
        if doubtful.any():
            z[doubtful] = block.rows(doubtful).ppf(q[doubtful])
    return found


def _solve(rough: RoughGaussians, q: Array, wanted: Array) -> tuple[Array, Array]:
    """The standardised quantiles and their errors, which are infinite where none was found."""
    goal = special.ndtri(np.where(wanted, q, 0.5))
    x, errors, active = goal.copy(), np.full(len(q), np.inf), np.flatnonzero(wanted)
    for count in range(_MOST_STEPS):
        if not active.size:
            break
        mass, density, slope = rough.cdf_and_slopes(active, x[active], FINE if count else COARSE)
        with np.errstate(all="ignore"):
            # The probit of the CDF is nearly a straight line.
            probit = special.ndtri(mass)
            rise = density * np.sqrt(2 * np.pi) * np.exp(probit**2 / 2)
            miss = probit - goal[active]
            bend = miss / rise * (slope / density + probit * rise) / 2
            step = miss / rise / (1 - np.clip(bend, -0.5, 0.5))
            settled = (np.maximum(np.abs(miss), np.abs(bend)) < _LAST_MISS) & (count > 0)
            errors[active[settled]] = _ERROR / density[settled]
        usable = np.isfinite(step)
        x[active[usable]] -= np.clip(step[usable], -3, 3)
        active = active[usable & ~settled]
    return x, errors
