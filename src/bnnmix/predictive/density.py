"""The shape of one row's density: its peaks and its highest-density region."""

import functools
from collections.abc import Callable

import numpy as np
from scipy import special

from bnnmix.predictive.cells import Cells
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.support import Support
from bnnmix.predictive.troughs import without_ripples
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

# A bound with less than this share of a region's complement is left out of the region.
_FAINT = 0.01


class Density:
    """One row of a mixture. Positions are on the Gaussian scale z; heights are densities of y.

    `atoms` are the point masses, a bound's among them; `smooth` counts between the bounds only.
    If the mixture is of random draws, `per_draw` components make each, and ripples are no modes.
    """

    def __init__(
        self, weights: Array, means: Array, stds: Array, support: Support, per_draw: int = 0
    ) -> None:
        present = weights > 1e-15 / len(weights)
        smooth, atoms = present & (stds > 0), present & (stds == 0)
        self.whole = Gaussians(weights[present], means[present], stds[present])
        self.smooth = Gaussians(weights[smooth], means[smooth], stds[smooth])
        self._draws = np.flatnonzero(smooth) // per_draw if per_draw else None
        self.support, self.warp = support, support.warp
        positions, masses = np.clip(means[atoms], *support.z_ends), weights[atoms]
        for end, side in zip(support.z_ends, (1, -1), strict=True):
            if np.isfinite(end) and (mass := self.smooth.tail(np.array(end), side)) > 0:
                positions, masses = np.r_[positions, end], np.r_[masses, mass]
        if not support.is_smooth and np.diff(self.smooth.tail(np.array(support.z_ends))) < 1e-13:
            self.smooth = self.smooth.rows(slice(0))
        self.atoms, owner = np.unique(positions, return_inverse=True)
        self.atom_masses = np.bincount(owner, masses)

    @functools.cached_property
    def cells(self) -> Cells | None:
        return Cells.of(self.whole, self.support)

    def cdf(self, y: Array) -> Array:
        return self.in_pieces(self.whole.tail, self.support.z_at_most(y))

    def grid(self, fineness: int) -> Array:
        """Points at most std/fineness apart, for at least 8 deviations around each component.

        Spacings are powers of two, so components that overlap share their points.
        """
        spacing = 2.0 ** np.floor(np.log2(self.smooth.stds))
        cells = np.unique(spacing + 1j * np.round(self.smooth.means / spacing))
        steps = np.arange(-17 * fineness, 17 * fineness + 1) / fineness
        points = cells.real[:, None] * (cells.imag[:, None] + steps)
        return np.unique(np.clip(points, *self.support.z_ends))

    def in_pieces(self, function: Callable[[Array], Array], z: Array) -> Array:
        pieces = spans(len(z), 2**17 // len(self.whole.means))
        return np.concatenate([np.empty(0), *(function(z[piece]) for piece in pieces)])

    def log_height(self, z: Array) -> Array:
        return self.in_pieces(self.smooth.logpdf, z) - self.warp.log_stretch(z)

    def _log_slope(self, z: Array) -> Array:
        def slope(z: Array) -> Array:
            shares = special.softmax(self.smooth.log_terms(z), axis=-1)
            return -np.vecdot(shares, self.smooth.standardise(z) / self.smooth.stds)

        return self.in_pieces(slope, z) - self.warp.log_stretch_slope(z)

    def _turning_points(self) -> Array:
        """The grid's lower end, then peaks and troughs in turn, then its upper end."""
        grid = self.grid(4)
        rising = self._log_slope(grid) > 0
        turns = [
            _root(self._log_slope, 0.0, grid[i], grid[i + 1])
            for i in np.flatnonzero(rising[:-1] != rising[1:])
        ]
        # A transformed density can climb all the way to an end, which is then a peak too.
        first, last = [grid[0]] * (2 - int(rising[0])), [grid[-1]] * (1 + int(rising[-1]))
        return np.array([*first, *turns, *last])

    def _real_turns(self) -> Array:
        turns = self._turning_points()
        if self._draws is None or len(turns) <= 3:
            return turns
        return without_ripples(self.smooth, self._draws, turns, self.log_height(turns))

    def modes(self, min_mass: float) -> Array:
        if self.cells:
            return self.cells.modes(min_mass)
        peaks = self.atoms[self.atom_masses >= min_mass]
        if self.smooth.means.size:
            turns = self._real_turns()
            masses = np.diff(self.in_pieces(self.smooth.tail, turns[::2]))
            peaks = np.union1d(peaks, turns[1::2][masses >= min_mass])
        return np.unique(self.support.observe(peaks))

    def basins(self, min_mass: float) -> Array:
        """The (modes, 2) ends in y of the ground under each smooth peak, less the far tails."""
        if not self.smooth.means.size:
            return np.empty((0, 2))
        troughs, grid = self._real_turns()[::2], self.grid(1)
        masses = self.in_pieces(self.smooth.tail, grid) / self.smooth.weights.sum()
        ends = np.clip(troughs, *np.interp([0.001, 0.999], masses, grid))
        heavy = np.diff(self.in_pieces(self.smooth.tail, troughs)) >= min_mass
        return self.warp.to_y(np.c_[ends[:-1], ends[1:]][heavy])

    def highest_region(self, level: float) -> Array:
        """The (intervals, 2) ends of the shortest set with this probability."""
        if self.cells:
            return self.cells.highest_region(level)
        # Point masses are infinitely dense, so they come first, heaviest first.
        faint = np.isin(self.atoms, self.support.z_ends) & (self.atom_masses < _FAINT * (1 - level))
        order = np.argsort(-self.atom_masses)
        order = order[~faint[order]]
        needed = order[: np.searchsorted(np.cumsum(self.atom_masses[order]), level - 1e-12) + 1]
        atoms, remaining = self.atoms[needed], level - self.atom_masses[needed].sum()
        intervals = self._smooth_region(remaining) if remaining > 1e-12 else np.empty((0, 2))
        covered = (intervals[:, :1] <= atoms) & (atoms <= intervals[:, 1:])
        intervals = np.vstack([intervals, np.repeat(atoms[~covered.any(axis=0), None], 2, axis=1)])
        return self.support.observe(np.sort(intervals, axis=0))

    def _smooth_region(self, mass: float) -> Array:
        turns = self._turning_points()
        heights = self.log_height(turns)

        def above(cut: float) -> Array:
            inside = heights >= cut
            crossings = [
                _root(self.log_height, cut, turns[i], turns[i + 1])
                for i in np.flatnonzero(inside[:-1] != inside[1:])
            ]
            return np.r_[turns[:1][inside[:1]], crossings, turns[-1:][inside[-1:]]].reshape(-1, 2)

        def excess(cut: float) -> float:
            return float(np.diff(self.smooth.tail(above(cut))).sum() - mass)

        from scipy.optimize import brentq  # slow to load

        lowest = max(heights.min(), heights[1::2].min() - 200)
        return above(brentq(excess, lowest, heights.max() + 1, xtol=1e-11))


def _root(function: Callable[[Array], Array], value: float, low: float, high: float) -> float:
    from scipy.optimize import brentq

    def miss(z: float) -> float:
        return function(np.array([z]))[0] - value

    at_low, at_high = miss(low), miss(high)
    if at_low * at_high >= 0:  # rounding has put the root on an end
        return low if abs(at_low) < abs(at_high) else high
    return brentq(miss, low, high, xtol=1e-14 * (high - low), maxiter=500)
