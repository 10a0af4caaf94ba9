"""What a long scan would find, from the upper tail of log L in a short one.

Above its median, log L is taken as a + b (exp(c z) − 1) / c, for a standard normal score z. That is
a shifted log-normal: normal at c = 0, and bounded above for c < 0. The order statistics of any
number of normal scores can be drawn directly.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.posterior.base import SIGNIFICANT_WEIGHT
from bnnmix.runtime.checks import Array

_SCANS = 201
# Candidates of nearly the same rank are drawn as one block, and the leading ones each alone.
_BLOCKS = 800
_BENDS = np.linspace(-1.5, 0.5, 201)[:, None]


class Scans(NamedTuple):
    """Simulated scans, one a row. They differ by luck and by what the short scan leaves unsure."""

    log_l: Array  # of each block, from the best down
    sizes: Array  # the number of candidates in each block

    @property
    def weights(self) -> Array:
        """Of one candidate of each block."""
        total = special.logsumexp(self.log_l, axis=1, b=self.sizes, keepdims=True)
        return np.exp(self.log_l - total)

    @property
    def significant(self) -> Array:
        return (self.weights > SIGNIFICANT_WEIGHT) @ self.sizes

    @property
    def effective(self) -> Array:
        return 1 / (self.weights**2 @ self.sizes)


def simulate(log_l: Array, count: int, seed: int = 0) -> Scans:
    """Scans of `count` candidates from the distribution that gave `log_l`."""
    rng, known = np.random.default_rng(seed), len(log_l)
    sizes = np.diff(np.unique(np.geomspace(1, count, _BLOCKS).round()), prepend=0)
    # The gaps between sorted uniform draws are exponential, so a block's gaps sum to a gamma.
    gaps = rng.gamma(np.r_[sizes, 1], size=(_SCANS, len(sizes) + 1))
    middles = (np.cumsum(gaps, axis=1)[:, :-1] - gaps[:, :-1] * (sizes - 1) / (2 * sizes)).T
    scores = -special.ndtri(middles / gaps.sum(axis=1)).T
    quantiles = special.ndtri((np.arange(known) + 0.5) / known)
    upper, found = quantiles > 0, []
    shapes = _bent(quantiles[upper], _BENDS)
    centres = shapes.mean(axis=1)
    shapes -= centres[:, None]
    for wanted in scores:
        values = np.sort(rng.choice(log_l, known))
        along = shapes @ values[upper]
        slopes = along / np.vecdot(shapes, shapes)
        best = np.argmax(slopes * along)  # least squares, over every bend
        curve = values[upper].mean() + slopes[best] * (_bent(wanted, _BENDS[best]) - centres[best])
        found.append(np.where(wanted > 0, curve, np.interp(wanted, quantiles, values)))
    return Scans(np.array(found), sizes)


def _bent(z: Array, bend: Array) -> Array:
    return z * special.exprel(bend * z)
