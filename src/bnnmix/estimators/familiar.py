"""The region that the training rows cover, to flag rows outside it."""

from dataclasses import dataclass

import numpy as np

from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_LANDMARKS = 400
_RANGE_MARGIN = 0.1


@dataclass(frozen=True)
class Territory:
    """A row is outside if a column leaves its range, or if no landmark is within `radius`."""

    low: Array
    high: Array
    landmarks: Array
    radius: float

    @staticmethod
    def fit(standard: Array) -> "Territory":
        rows = np.unique(standard, axis=0)
        margin = _RANGE_MARGIN * np.ptp(rows, axis=0) + 1e-9
        chosen = np.random.default_rng(0).permutation(len(rows))[:_LANDMARKS]
        landmarks = rows[np.sort(chosen)]
        radius = np.inf
        if len(rows) > 2:
            # A landmark is its own nearest, so its distance is to the second.
            nearest = _nearest_two(rows, landmarks)
            usual = nearest[:, 0]
            usual[chosen] = nearest[chosen, 1]
            radius = 1.5 * np.quantile(usual, 0.99)
        bounds = rows.min(axis=0) - margin, rows.max(axis=0) + margin
        return Territory(*bounds, landmarks, float(min(radius, 1e300)))

    def outside(self, standard: Array) -> Array:
        beyond = np.asarray(((standard < self.low) | (standard > self.high)).any(axis=1))
        if len(self.landmarks) <= 2:
            return beyond
        return beyond | (_nearest_two(standard, self.landmarks)[:, 0] > self.radius)


def _nearest_two(rows: Array, landmarks: Array) -> Array:
    """Each row's distances to its two nearest landmarks."""
    norms, squares = np.vecdot(landmarks, landmarks), np.empty((len(rows), 2))
    for block in spans(len(rows), 512):
        relative = norms - 2 * rows[block] @ landmarks.T
        squares[block] = np.partition(relative, 1, axis=1)[:, :2]
    return np.sqrt(np.maximum(squares + np.vecdot(rows, rows)[:, None], 0.0))
