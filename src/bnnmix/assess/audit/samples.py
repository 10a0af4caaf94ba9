"""Samples as mixtures: as they are, and smoothed so that they have a density."""

import numpy as np

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array

_MOST_CENTRES, _TRIAL_SIZE = 500, 600
_BANDWIDTHS = np.geomspace(1, 0.004, 17)


def as_points(samples: Array) -> Mixture:
    """The empirical distribution of (draws, rows) samples."""
    return Mixture(np.ones(len(samples)), samples.T, np.zeros_like(samples.T))


def smoothed(samples: Array) -> Mixture:
    """A kernel estimate with the samples' own mean and variance.

    Each row's bandwidth is the one with which half the samples best predict the rest. The widest
    gives the Gaussian fit, which also supplies the tails, with the weight of one sample.
    """
    count, mean, std = len(samples), samples.mean(axis=0), samples.std(axis=0)
    standard = (samples - mean) / np.where(std > 0, std, 1.0)
    order = np.random.default_rng(0).permutation(count)
    first, second = (standard[order[half::2][:_TRIAL_SIZE]].T for half in (0, 1))
    widths = np.array([_best_bandwidth(*halves) for halves in zip(first, second, strict=True)])
    groups = np.array_split(np.sort(standard, axis=0), min(count, _MOST_CENTRES))
    centres = np.array([group[len(group) // 2] for group in groups]).T
    weights, means, stds = _estimate(centres, widths[:, None], np.array([len(g) for g in groups]))
    return Mixture(weights, mean[:, None] + std[:, None] * means, std[:, None] * stds)


def _estimate(centres: Array, width: Array | float, counts: Array) -> Gaussians:
    edge = [(0, 0)] * (centres.ndim - 1) + [(0, 1)]
    means = np.pad(centres * np.sqrt(1 - width**2), edge)
    stds = np.pad(np.broadcast_to(width, centres.shape), edge, constant_values=1.0)
    return Gaussians(np.r_[counts, 1] / (counts.sum() + 1), means, stds)


def _best_bandwidth(centres: Array, held_out: Array) -> float:
    counts = np.ones(len(centres))
    scores = [_estimate(centres, width, counts).logpdf(held_out).mean() for width in _BANDWIDTHS]
    return float(_BANDWIDTHS[np.argmax(scores)])
