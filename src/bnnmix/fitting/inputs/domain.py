"""The region that the training rows cover, to flag rows outside it."""

from dataclasses import dataclass

import numpy as np

from bnnmix.fitting.inputs.extremes import wild_values
from bnnmix.fitting.inputs.relations import linear_relations
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans
from bnnmix.runtime.storage import State

_LANDMARKS = 400
# As a share of a column's range. For one that matters it shrinks, as more rows show its true ends.
_RANGE_MARGIN, _MARGIN_ROWS = 0.1, 2.0
# The share of the rows that lie within the radius of another. Few rows get a wider one.
_ORDINARY, _FEW_ROWS = 0.965, 3.0
# A column matters if it has this share of the largest's part.
_LEADING = 0.25


@dataclass(frozen=True)
class TrainingDomain:
    """A row is outside if a column leaves its range, if no landmark is within `radius`, if it is
    well further from their centre than any of them, or if it breaks a linear relation: `row @
    normals` is further than `slack` from `levels`.

    A squared distance counts each column by its share of the `weights`. Relations and wild values
    are sought in `encoded`, the rows before scaling, because scaling may bend a column. Its columns
    are the first of `places`. Pass it to both methods, or to neither.
    """

    low: Array
    high: Array
    landmarks: Array
    radius: float
    weights: Array
    normals: Array | None = None
    levels: Array | None = None
    slack: Array | None = None
    members: Array | None = None  # (columns, relations): those that have a real part in each

    @staticmethod
    def fit(
        places: Array, encoded: Array | None = None, weights: Array | None = None
    ) -> "TrainingDomain":
        encoded = places if encoded is None else encoded
        weights = np.ones(places.shape[1]) if weights is None else weights
        tame = ~np.any([wild_values(column) for column in encoded.T], axis=0)
        tame |= tame.mean() < 0.5  # what most rows have is not wild
        rows = np.unique(places[tame], axis=0)
        close = min(_RANGE_MARGIN, _MARGIN_ROWS / len(rows))
        share = np.where(weights >= _LEADING * weights.max(), close, _RANGE_MARGIN)
        margin = share * np.ptp(rows, axis=0) + 1e-9
        chosen = np.random.default_rng(0).permutation(len(rows))[:_LANDMARKS]
        landmarks = rows[np.sort(chosen)]
        radius = np.inf
        if len(rows) > 2:
            # A landmark is its own nearest, so its distance is to the second.
            nearest = _nearest_two(rows, landmarks, weights)
            usual = nearest[:, 0]
            usual[chosen] = nearest[chosen, 1]
            radius = (1 + _FEW_ROWS / len(rows)) * np.quantile(usual, _ORDINARY)
            # A setting half way between a grid's levels is within it.
            binary = np.r_[np.isin(encoded, (0, 1)).all(axis=0), [False] * len(weights)]
            steps = [np.diff(np.unique(column)) for column in landmarks.T]
            gaps = [np.median(step) if len(step) else 0.0 for step in steps] * ~binary[: len(steps)]
            radius = max(radius, 1.05 * np.sqrt(weights @ gaps**2) / 2)
        bounds = rows.min(axis=0) - margin, rows.max(axis=0) + margin
        relations: tuple[Array, ...] = linear_relations(encoded[tame]) or ()
        if relations:
            sizes = np.abs(relations[0]) * np.ptp(encoded[tame], axis=0)[:, None]
            relations = *relations, sizes >= _LEADING**2 * sizes.max(axis=0)
        return TrainingDomain(*bounds, landmarks, float(min(radius, 1e300)), weights, *relations)

    def faults(self, places: Array, encoded: Array | None = None, fewest: bool = True) -> Array:
        """(rows, columns): those that put a row outside.

        For a row that is far from the rest, they are the fewest that would bring it back. Without
        `fewest` they are all of them, which is quicker.
        """
        faults = np.asarray((places < self.low) | (places > self.high))
        if self.normals is not None and self.members is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                sums = (places if encoded is None else encoded) @ self.normals
            broken = np.abs(sums - self.levels) > self.slack
            faults[:, : len(self.normals)] |= broken @ self.members.T
        if len(self.landmarks) <= 2:
            return faults
        far = _nearest_two(places, self.landmarks, self.weights)[:, 0] > self.radius
        centre, reach = self._sphere()
        out = ((places - centre) ** 2 @ self.weights > reach**2) & ~far
        if not fewest:
            return np.asarray(faults | (far | out)[:, None])
        for chosen, homes, radius in (
            (far, self.landmarks, self.radius),
            (out, centre[None], reach),
        ):
            for row in np.flatnonzero(chosen):
                faults[row, _way_back(self.weights * (places[row] - homes) ** 2, radius)] = True
        return faults

    def _sphere(self) -> tuple[Array, float]:
        """The centre and radius of one around the landmarks. A design's corners may be outside."""
        if len(self.landmarks) <= 2:
            return self.low, 1e150
        centre, margin = (
            self.landmarks.mean(axis=0),
            max(2 * _RANGE_MARGIN, _FEW_ROWS / len(self.landmarks)),
        )
        return centre, (1 + margin) * np.sqrt(np.max((self.landmarks - centre) ** 2 @ self.weights))

    def exported(self) -> State:
        """For the report's script."""
        related: tuple[Array | None, ...] = ()
        if self.normals is not None and self.members is not None:
            related = self.normals.T, self.levels, self.slack, self.members.T
        exported: State = {"low": self.low, "high": self.high, "landmarks": self.landmarks.round(3)}
        exported |= {"sphere": self._sphere(), "radius": self.radius, "weights": self.weights}
        return exported | {"relations": list(zip(*related, strict=True))}


def _way_back(parts: Array, radius: float) -> Array:
    """The fewest columns to change, given each one's part of the squared distance to each home."""
    left = np.sort(parts).cumsum(axis=1)
    kept = min((left <= radius**2).sum(axis=1).max(), parts.shape[1] - 1)
    home = left[:, max(kept - 1, 0)].argmin()
    return np.argsort(parts[home], kind="stable")[kept:]


def _nearest_two(rows: Array, landmarks: Array, weights: Array) -> Array:
    """Each row's distances to its two nearest landmarks."""
    norms, squares = landmarks**2 @ weights, np.empty((len(rows), 2))
    for block in spans(len(rows), 512):
        squares[block] = np.partition(norms - 2 * (rows[block] * weights) @ landmarks.T, 1, 1)[
            :, :2
        ]
    return np.asarray(np.sqrt(np.maximum(squares + (rows**2 @ weights)[:, None], 0.0)))
