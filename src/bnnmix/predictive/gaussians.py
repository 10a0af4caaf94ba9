"""Formulas for a block of Gaussian mixtures held in memory."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.predictive.warps import log_normal_mass
from bnnmix.runtime.checks import Array

LOG_2PI = float(np.log(2 * np.pi))
_TINY = np.finfo(float).tiny


def normal_logpdf(error: Array, variance: Array) -> Array:
    return -(error**2 / variance + np.log(variance) + LOG_2PI) / 2


def log_sum_exp(terms: Array) -> Array:
    """Over the last axis; several times quicker than SciPy's on small blocks."""
    top = terms.max(axis=-1, keepdims=True)
    top[~np.isfinite(top)] = 0.0
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(np.exp(terms - top).sum(axis=-1)) + top[..., 0]


def resample(weights: Array, count: int) -> tuple[Array, Array]:
    """Which entries `count` evenly spaced draws by weight fall on, and how many on each."""
    evenly = (np.arange(count) + 0.5) / count * weights.sum()
    return np.unique(np.searchsorted(np.cumsum(weights), evenly), return_counts=True)


def _mean_absolute(mean: Array, std: Array) -> Array:
    """E|N(mean, std²)|."""
    with np.errstate(over="ignore"):
        z = mean / np.maximum(std * np.sqrt(2), _TINY)
        return mean * special.erf(z) + std * np.sqrt(2 / np.pi) * np.exp(-(z**2))


class Gaussians(NamedTuple):
    """Arrays of shape (rows, K). A value passed to a method has one entry a row."""

    weights: Array
    means: Array
    stds: Array  # 0 is a point mass

    def rows(self, index: Array | slice) -> "Gaussians":
        return Gaussians(self.weights[index], self.means[index], self.stds[index])

    def standardise(self, x: Array) -> Array:
        """A point mass gives +∞ from its position upwards, and −∞ below."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = (x[..., None] - self.means) / self.stds
        return z if self.stds.all() else np.where(np.isnan(z), np.inf, z)

    def log_terms(self, x: Array) -> Array:
        """The log of each component's part of the density."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            terms = np.log(self.weights / self.stds) - (self.standardise(x) ** 2 + LOG_2PI) / 2
        if self.stds.all():
            return terms
        struck = (x[..., None] == self.means) & (self.weights > 0)
        return np.where(self.stds > 0, terms, np.where(struck, np.inf, -np.inf))

    def logpdf(self, x: Array) -> Array:
        return log_sum_exp(self.log_terms(x))

    def tail(self, x: Array, side: int = 1) -> Array:
        """P(X ≤ x), or with side −1, P(X > x)."""
        return np.vecdot(self.weights, special.ndtr(side * self.standardise(x)))

    def log_tail(self, x: Array, side: int = 1) -> Array:
        with np.errstate(divide="ignore"):
            return log_sum_exp(np.log(self.weights) + special.log_ndtr(side * self.standardise(x)))

    def log_between(self, low: Array, high: Array) -> Array:
        """log P(low < X ≤ high)."""
        masses = log_normal_mass(self.standardise(low), self.standardise(high))
        with np.errstate(divide="ignore"):
            return log_sum_exp(np.log(self.weights) + masses)

    def ppf(self, q: Array) -> Array:
        """The least x with P(X ≤ x) ≥ q."""
        # The upper half is solved in mirror image, where its small tail keeps its digits.
        side = np.where(q > 0.5, -1.0, 1.0)
        mirrored = Gaussians(self.weights, self.means * side[:, None], self.stds)
        tail = np.minimum(q, 1 - q)
        x = side * mirrored._solve_lower_tail(np.maximum(tail, _TINY), side < 0)
        unbounded = (tail == 0) & ((self.stds > 0) & (self.weights > 0)).any(axis=1)
        return np.where(unbounded, -side * np.inf, x)

    def _solve_lower_tail(self, q: Array, strict: Array) -> Array:
        """Newton's method on the probit of the CDF, which is nearly straight, inside a bracket."""
        goal = special.ndtri(q)
        starts = self.means + self.stds * goal[:, None]
        low = starts.min(axis=1, where=self.weights > 0, initial=np.inf)
        high = starts.max(axis=1, where=self.weights > 0, initial=-np.inf)
        x = np.clip(np.vecdot(self.weights, starts), low, high)
        smooth = np.asarray(self.stds.all(axis=1))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            heights = self.weights / self.stds
            active = np.flatnonzero(low < high)
            for attempt in range(200):
                if not active.size:
                    break
                block = self if active.size == len(x) else self.rows(active)
                here, z = x[active], block.standardise(x[active])
                mass = np.vecdot(block.weights, special.ndtr(z))
                reached = np.where(strict[active], mass > q[active], mass >= q[active])
                lo = low[active] = np.where(reached, low[active], here)
                hi = high[active] = np.where(reached, here, high[active])
                probit = special.ndtri(mass)
                slope = np.vecdot(heights[active], np.exp(-(z**2) / 2)) * np.exp(probit**2 / 2)
                miss = probit - goal[active]
                newton, middle = here - miss / slope, (lo + hi) / 2
                # Late on, every other step bisects, in case Newton's has begun to cycle.
                usable = (newton >= lo) & (newton <= hi) & smooth[active]
                usable &= attempt < 8 or attempt % 2 == 1
                x[active] = np.where(usable, newton, middle)
                settled = (usable & (np.abs(miss) < 1e-7)) | (middle <= lo) | (middle >= hi)
                active = active[~settled]
        for row in np.flatnonzero(~smooth):  # bisection ends beside a point mass: land on it
            atoms = self.means[row][(self.stds[row] == 0) & (self.weights[row] > 0)]
            inside = atoms[(atoms >= low[row]) & (atoms <= high[row])]
            x[row] = inside[0] if inside.size else x[row]
        return x

    def crps(self, y: Array) -> Array:
        """E|X − y| − ½ E|X − X′|, in time that grows as K²."""
        weights, means, stds = self
        half_spread = np.vecdot(weights**2, stds) / np.sqrt(np.pi)
        for k in range(1, weights.shape[1]):
            pairs = _mean_absolute(
                means[:, :k] - means[:, k, None], np.sqrt(stds[:, :k] ** 2 + stds[:, k, None] ** 2)
            )
            half_spread += weights[:, k] * np.vecdot(weights[:, :k], pairs)
        return np.vecdot(weights, _mean_absolute(y[..., None] - means, stds)) - half_spread

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        draws = rng.standard_normal((count, len(self.means)))
        for row, (weights, means, stds) in enumerate(zip(*self, strict=True)):
            cumulative = np.cumsum(weights)
            chosen = np.searchsorted(cumulative, rng.random(count) * cumulative[-1], side="right")
            draws[:, row] = means[chosen] + stds[chosen] * draws[:, row]
        return draws
