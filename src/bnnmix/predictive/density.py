"""The shape of one row's density: its peaks, its highest-density region, and integrals."""

from collections.abc import Callable

import numpy as np
from scipy import special
from scipy.optimize import brentq

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.warps import Warp
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)


class Density:
    """One row of a mixture. Positions are on the Gaussian scale z; heights are densities of y."""

    def __init__(self, weights: Array, means: Array, stds: Array, warp: Warp) -> None:
        present = weights > 1e-15 / len(weights)
        smooth, atoms = present & (stds > 0), present & (stds == 0)
        self.whole = Gaussians(weights[present], means[present], stds[present])
        self.smooth = Gaussians(weights[smooth], means[smooth], stds[smooth])
        self.atoms, owner = np.unique(means[atoms], return_inverse=True)
        self.atom_masses = np.bincount(owner, weights[atoms])
        self.warp = warp

    def grid(self, fineness: int) -> Array:
        """Points at most std/fineness apart, for at least 8 deviations around each component.

        Spacings are powers of two, so components that overlap share their points.
        """
        spacing = 2.0 ** np.floor(np.log2(self.smooth.stds))
        cells = np.unique(spacing + 1j * np.round(self.smooth.means / spacing))
        steps = np.arange(-17 * fineness, 17 * fineness + 1) / fineness
        return np.unique(cells.real[:, None] * (cells.imag[:, None] + steps))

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

    def modes(self, min_mass: float) -> Array:
        peaks = self.atoms[self.atom_masses >= min_mass]
        if self.smooth.means.size:
            turns = self._turning_points()
            masses = np.diff(self.in_pieces(self.smooth.tail, turns[::2]))
            peaks = np.union1d(peaks, turns[1::2][masses >= min_mass])
        return self.warp.to_y(peaks)

    def basins(self, min_mass: float) -> Array:
        """The (modes, 2) ends in y of the ground under each smooth peak, less the far tails."""
        if not self.smooth.means.size:
            return np.empty((0, 2))
        troughs, grid = self._turning_points()[::2], self.grid(1)
        masses = self.in_pieces(self.smooth.tail, grid) / self.smooth.weights.sum()
        ends = np.clip(troughs, *np.interp([0.001, 0.999], masses, grid))
        heavy = np.diff(self.in_pieces(self.smooth.tail, troughs)) >= min_mass
        return self.warp.to_y(np.c_[ends[:-1], ends[1:]][heavy])

    def highest_region(self, level: float) -> Array:
        """The (intervals, 2) ends of the shortest set with this probability."""
        # Point masses are infinitely dense, so they come first, heaviest first.
        order = np.argsort(-self.atom_masses)
        needed = order[: np.searchsorted(np.cumsum(self.atom_masses[order]), level - 1e-12) + 1]
        atoms, remaining = self.atoms[needed], level - self.atom_masses[needed].sum()
        intervals = self._smooth_region(remaining) if remaining > 1e-12 else np.empty((0, 2))
        covered = (intervals[:, :1] <= atoms) & (atoms <= intervals[:, 1:])
        intervals = np.vstack([intervals, np.repeat(atoms[~covered.any(axis=0), None], 2, axis=1)])
        return self.warp.to_y(np.sort(intervals, axis=0))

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

        lowest = max(heights.min(), heights[1::2].min() - 200)
        return above(brentq(excess, lowest, heights.max() + 1, xtol=1e-11))

    def crps(self, y: float) -> float:
        """∫ (F(t) − [t ≥ y])² dt by Gauss–Legendre, between points that resolve each component."""
        edges = np.union1d(self.grid(1), self.atoms)
        low, high = self.warp.to_y(edges[[0, -1]])
        split = np.clip(self.warp.to_z(np.array(y)), edges[0], edges[-1])
        edges = np.union1d(edges, split)
        # The stretch changes on a scale of 1, however wide the components are.
        if self.warp.log_stretch_slope(np.array(1.0)):
            edges = np.union1d(edges, np.clip(np.arange(-60, 60, 0.5), edges[0], edges[-1]))
        half = np.diff(edges)[:, None] / 2
        z = (edges[:-1, None] + half * (1 + _NODES)).ravel()
        log_miss = np.r_[
            self.in_pieces(self.whole.log_tail, z[z < split]),
            self.in_pieces(lambda z: self.whole.log_tail(z, -1), z[z >= split]),
        ]
        inside = np.exp(2 * log_miss + self.warp.log_stretch(z)) @ (half * _NODE_WEIGHTS).ravel()
        return float(inside + max(low - y, y - high, 0.0))


def _root(function: Callable[[Array], Array], value: float, low: float, high: float) -> float:
    def miss(z: float) -> float:
        return function(np.array([z]))[0] - value

    at_low, at_high = miss(low), miss(high)
    if at_low * at_high >= 0:  # rounding has put the root on an end
        return low if abs(at_low) < abs(at_high) else high
    return brentq(miss, low, high, xtol=1e-14 * (high - low), maxiter=500)
