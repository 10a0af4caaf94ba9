"""Small probabilities of many functions at once, by adaptive importance sampling.

Points are standard normals. Each stage draws from a mixture of unit Gaussians on the points that
came nearest to failing, as in the cross-entropy method. All stages are then weighed together, as
if drawn from their pooled mixture, so that a poor stage costs time and nothing else.
"""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import cluster, spatial, special, stats

from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.runtime.checks import Array

# Gives (functions, points, kinds) chances of failing, of which the first kind is "any"; and
# (functions, points) margins, which fall towards failure, and are negative there.
ChancesAt = Callable[[Array], tuple[Array, Array]]

PLAIN_POINTS, _POINTS, _MOST_STAGES = 2048, 1024, 7
# The second stage is this much wider than the first, to meet every region of failure.
_WIDE = 2.5
_ELITE, _MOST_CENTRES, _RESAMPLED = 100, 16, 1000
# The relative error at which to stop, for all but a tenth of the functions.
_ENOUGH = 0.08
LEAST_RESOLVED = 1e-9


class Estimate(NamedTuple):
    chances: Array  # (functions, kinds)
    errors: Array  # their standard errors
    resolution: float  # a smaller chance cannot be told from 0
    points: Array | pd.DataFrame  # as normals, or as rows of inputs
    shares: Array  # of each point, in the mean chance of any failure


class _Stage(NamedTuple):
    centres: Array
    weights: Array
    std: float
    size: int

    def draw(self, rng: np.random.Generator) -> Array:
        places = (np.arange(self.size) + 0.5) / self.size
        chosen = np.searchsorted(np.cumsum(self.weights), places)
        return self.centres[chosen] + self.std * normals(self.size, self.centres.shape[1], rng)

    def log_density(self, points: Array) -> Array:
        """Times its count, and without the constant that all stages share."""
        squares = spatial.distance.cdist(points, self.centres, "sqeuclidean") / self.std**2
        height = math.log(self.size) - points.shape[1] * math.log(self.std)
        return log_sum_exp(np.log(self.weights) - squares / 2) + height


def normals(count: int, width: int, rng: np.random.Generator) -> Array:
    """Quasi-random ones."""
    return special.ndtri(np.clip(stats.qmc.Sobol(width, seed=rng).random(count), 1e-12, 1 - 1e-12))


def simulate(
    chances_at: ChancesAt, points: Array, first: tuple[Array, Array], rng: np.random.Generator
) -> Estimate:
    """`points` are plain standard normals, and `first` is what `chances_at` gave for them."""
    origin, (chances, margins) = np.zeros((1, points.shape[1])), first
    stages = [_Stage(origin, np.ones(1), 1.0, len(points))]
    while True:
        pooled = log_sum_exp(np.column_stack([stage.log_density(points) for stage in stages]))
        weights = np.exp(-np.vecdot(points, points) / 2 - pooled)
        terms = chances * weights[:, None]
        totals = terms.sum(axis=1)
        errors = np.sqrt(np.maximum((terms**2).sum(axis=1) - totals**2 / len(points), 0.0))
        # The noise's own tail may seem well measured while a worse region is still unseen.
        level = np.maximum(np.partition(margins, _ELITE, axis=1)[:, _ELITE, None], 0.0)
        elite = (margins <= level) * weights
        beyond = elite.sum(axis=1) < np.maximum(LEAST_RESOLVED, totals[:, 0] / 100)
        measured = (errors[:, 0] <= _ENOUGH * totals[:, 0]) | (totals[:, 0] < LEAST_RESOLVED)
        done = measured & (beyond | (level[:, 0] == 0))
        if done.mean() >= 0.9 or len(stages) > _MOST_STAGES:
            reached = np.quantile(np.where(done, 0.0, elite.sum(axis=1) / _ELITE), 0.9)
            shares = terms[..., 0].sum(axis=0) / (totals[:, 0].sum() or 1.0)
            return Estimate(
                np.minimum(totals, 1), errors, max(LEAST_RESOLVED, reached), points, shares
            )
        if len(stages) == 1:
            stages.append(_Stage(origin, np.ones(1), _WIDE, _POINTS))
        else:
            # Towards the limit for some functions, and where their chance lies for the rest.
            aims = np.where(
                (measured & ~done)[:, None] | (totals[:, :1] == 0), elite, terms[..., 0]
            )
            stages.append(_around(points, aims[~done], rng))
        new = stages[-1].draw(rng)
        simulated = chances_at(new)
        points = np.vstack([points, new])
        chances, margins = np.hstack([chances, simulated[0]]), np.hstack([margins, simulated[1]])


def _around(points: Array, aims: Array, rng: np.random.Generator) -> _Stage:
    """A mixture on clusters of the points, which each function weighs by its own row of `aims`."""
    # Flattened weights keep a lesser region of failure from being lost to a greater one.
    flat = (aims / aims.max(axis=1, keepdims=True)) ** 0.7
    shares = (flat / flat.sum(axis=1, keepdims=True)).mean(axis=0)
    chosen = points[rng.choice(len(points), _RESAMPLED, p=shares)]
    # A centre of few points in many dimensions is mostly their noise.
    count = int(np.clip(1 / (shares @ shares) / points.shape[1], 1, _MOST_CENTRES))
    count = min(max(count, 4), len(np.unique(chosen, axis=0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of empty clusters
        centres, labels = cluster.vq.kmeans2(chosen, count, minit="++", seed=rng)
    sizes = np.sqrt(np.bincount(labels, minlength=count))
    return _Stage(centres[sizes > 0], sizes[sizes > 0] / sizes.sum(), 1.0, _POINTS)
