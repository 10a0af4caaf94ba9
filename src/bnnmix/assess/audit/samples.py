"""Plain samples as one side of an audit."""

import functools
from dataclasses import dataclass

import numpy as np

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array

_BANDWIDTHS = np.geomspace(0.66, 0.004, 13)
_BINS = 2048
# Samples have no density where one value holds this share of them.
_LUMP = 0.02


@dataclass(frozen=True)
class Samples:
    """(draws, rows) values in the order drawn, chain after chain. Methods are as `Mixture`'s."""

    draws: Array
    chains: int = 1

    def __len__(self) -> int:
        return self.draws.shape[1]

    @functools.cached_property
    def ordered(self) -> Array:
        return np.sort(self.draws.T).T

    @functools.cached_property
    def lumpy(self) -> Array:
        apart = max(4, int(_LUMP * len(self.draws)))
        return np.asarray((self.ordered[apart:] == self.ordered[:-apart]).any(axis=0))

    def var(self) -> Array:
        return np.where(np.ptp(self.draws, axis=0) > 0, self.draws.var(axis=0), 0.0)

    def cdf(self, y: Array) -> Array:
        rows = zip(self.ordered.T, y.T, strict=True)
        return np.transpose([np.searchsorted(*row, "right") for row in rows]) / len(self.draws)

    def quantiles(self, q: Array) -> Array:
        return self.ordered[np.maximum(np.ceil(q * len(self.draws)).astype(int) - 1, 0)]

    def smoothed(self, row: int) -> Gaussians:
        """A kernel estimate with the row's own mean and variance.

        Its bandwidth is the one with which half the samples best predict the rest. The widest
        gives the Gaussian fit, which also supplies the tails, with the weight of one sample.
        """
        values = self.draws[:, row]
        mean, std = values.mean(), values.std()
        if not np.ptp(values):
            return Gaussians(np.ones(1), values[:1], np.zeros(1))
        standard = (values - mean) / std
        width = _best_bandwidth(standard)
        centres = np.sqrt(1 - width**2) * standard
        cells = ((centres - centres.min()) * 3 / width).astype(int)
        counts = np.bincount(cells)
        merged = np.bincount(cells, centres)[counts > 0] / counts[counts > 0]
        weights = np.r_[counts[counts > 0], 1] / (len(values) + 1)
        stds = np.r_[np.full(len(merged), width), 1.0]
        return Gaussians(weights, mean + std * np.r_[merged, 0.0], std * stds)


def _best_bandwidth(standard: Array) -> float:
    # The halves are not interleaved, since a chain's neighbours would predict each other too well.
    first, second = np.array_split(standard, 2)
    grid, spacing = np.linspace(standard.min() - 3, standard.max() + 3, _BINS, retstep=True)
    counts, held_out = (
        np.bincount(np.rint((half - grid[0]) / spacing).astype(int), minlength=_BINS)
        for half in (first, second)
    )
    widths = _BANDWIDTHS[0.5 * spacing < _BANDWIDTHS]
    shrinks = np.sqrt(1 - widths**2)
    turns = np.outer(np.pi * widths / shrinks, np.fft.rfftfreq(_BINS, spacing))
    curves = np.fft.irfft(np.fft.rfft(counts) * np.exp(-2 * np.minimum(turns, 5.0) ** 2))
    points = grid[held_out > 0]
    gaussian = np.exp(-np.minimum(points**2 / 2, 600)) / np.sqrt(2 * np.pi)
    sums = [
        np.interp(points / shrink, grid, curve, 0.0, 0.0) / (shrink * spacing)
        for shrink, curve in zip(shrinks, curves, strict=True)
    ]
    densities = np.maximum([len(first) * gaussian, *sums], 0.0) + gaussian
    return float(np.r_[1.0, widths][np.argmax(np.log(densities) @ held_out[held_out > 0])])
