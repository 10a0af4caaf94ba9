"""One row's probabilities on a grid: their peaks, and their most probable set."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

# Beyond this many points, a grid is so fine that the density stands for it.
_MOST_POINTS = 2**13
_TAIL = 1e-9


class Cells(NamedTuple):
    values: Array  # consecutive grid points, which hold all but a negligible share
    masses: Array

    @staticmethod
    def of(row: Gaussians, support: Support) -> "Cells | None":
        """None if there is no grid, or it is too fine to list."""
        if not support.step:
            return None
        reach = -special.ndtri(np.minimum(_TAIL / len(row.weights) / row.weights, 0.5)) * row.stds
        low, high = support.observe(np.r_[(row.means - reach).min(), (row.means + reach).max()])
        if not (high - low) / support.step < _MOST_POINTS:
            return None
        steps = np.arange(round((high - low) / support.step) + 1)
        values = support.nearest(low + support.step * steps)
        lower, upper = support.intervals(values)
        pieces = spans(len(values), 2**17 // len(row.means))
        logs = np.concatenate([row.log_between(lower[piece], upper[piece]) for piece in pieces])
        return Cells(values, np.exp(logs))

    def modes(self, min_mass: float) -> Array:
        """A peak owns the points down to the troughs beside it, and half of each trough."""
        masses = np.pad(self.masses, 1)
        rising = np.r_[False, masses[1:] > masses[:-1], True]
        peaks = np.flatnonzero(rising[:-1] & ~rising[1:])
        troughs = np.flatnonzero(~rising[:-1] & rising[1:])
        owned = np.diff((np.cumsum(masses) - masses / 2)[troughs])
        return self.values[peaks[owned >= min_mass] - 1]

    def highest_region(self, level: float) -> Array:
        """The (runs, 2) ends of the fewest points that hold at least this probability."""
        order = np.argsort(-self.masses, kind="stable")
        needed = np.searchsorted(np.cumsum(self.masses[order]), level - 1e-12) + 1
        chosen = np.sort(order[:needed])
        runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
        return self.values[[[run[0], run[-1]] for run in runs]]
