"""How far one set of function draws is from another, at single rows and over batches of rows.

Draws have no density, so both sets are blurred by one Gaussian kernel, which is shaped like the
reference's covariance. The divergence between the blurred sets is at most the true one.
"""

import numpy as np
from scipy.spatial.distance import cdist

from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.runtime.checks import Array

BATCH = 4
# The kernel's deviation over the reference's, for one row and for a batch.
_WIDTHS = {1: 0.15, BATCH: 0.4}
_BATCHES, _POINTS = 12, 600
# So that one stray point cannot decide, each set also has a Gaussian of this many times its own
# deviation, with this weight. A set that has collapsed gains nothing from it.
_BROAD, _BROAD_WEIGHT = 2.0, 0.002
# Each set also gets this trace of the reference itself, which caps one point's cost at 18 nats.
# Without it the reference's few farthest draws would decide the score (Lee's skew divergence).
_TRACE = 1e-8


class Scorer:
    """For (draws, places) values of the reference."""

    def __init__(self, truth: Array, rows: Array) -> None:
        """`rows` numbers each place's test row. A batch has no two places of one row."""
        rng, count = np.random.default_rng(0), truth.shape[1]
        likeness, batches = np.abs(np.atleast_2d(np.corrcoef(truth.T))), []
        for number, first in enumerate(np.resize(rng.permutation(count), _BATCHES)):
            # Every other batch is of rows that move together, where a missing link shows most.
            order = rng.permutation(count) if number % 2 else np.argsort(-likeness[first])
            order = np.r_[first, order]
            batches.append(order[np.sort(np.unique(rows[order], return_index=True)[1])[:BATCH]])
        self._singles = [_Batch(truth, np.array([place]), rng) for place in range(count)]
        self._batches = [_Batch(truth, places, rng) for places in batches]

    def __call__(self, draws: Array) -> tuple[float, float]:
        """The mean KL from the reference in nats, at one row and over a batch."""
        single, joint = (
            [divergence.kl(draws) for divergence in kind] for kind in (self._singles, self._batches)
        )
        return float(np.mean(single)), float(np.mean(joint))


class _Batch:
    def __init__(self, truth: Array, places: Array, rng: np.random.Generator) -> None:
        self._places = places
        self._width = np.interp(len(places), list(_WIDTHS), list(_WIDTHS.values()))
        self._centre = truth[:, places].mean(axis=0)
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(truth[:, places].T)))
        self._whiten = vectors / np.sqrt(np.maximum(values, 1e-6 * values.max()))
        white = self._white(truth)
        chosen = white[rng.permutation(len(white))[:_POINTS]]
        self._points = chosen + self._width * rng.standard_normal(chosen.shape)
        self._log_density = self._at_points(white)

    def kl(self, draws: Array) -> float:
        log_ratios = self._at_points(self._white(draws)) - self._log_density
        # The usual control variate, ratio − 1, is left out. Its variance is unbounded here, so one
        # draw that lands on a lonely point could fail a perfect method.
        return -float(np.mean(np.logaddexp(log_ratios, np.log(_TRACE))))

    def _white(self, draws: Array) -> Array:
        return np.asarray((draws[:, self._places] - self._centre) @ self._whiten)

    def _at_points(self, white: Array) -> Array:
        size, squares = white.shape[1], cdist(self._points, white, "sqeuclidean")
        near = log_sum_exp(-squares / (2 * self._width**2)) - np.log(len(white) * self._width**size)
        spread = _BROAD**2 * np.atleast_2d(np.cov(white.T, ddof=0))
        variances, axes = np.linalg.eigh(spread)
        variances = variances.clip(0) + self._width**2
        broad = -(((self._points - white.mean(axis=0)) @ axes) ** 2 / variances + np.log(variances))
        return np.asarray(np.logaddexp(near, broad.sum(axis=1) / 2 + np.log(_BROAD_WEIGHT)))
