"""The region that the training rows cover, to flag rows outside it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.extremes import wild_values
from bnnmix.fitting.inputs.relations import linear_relations
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans
from bnnmix.runtime.storage import State

_LANDMARKS = 400
_RANGE_MARGIN = 0.1


@dataclass(frozen=True)
class TrainingDomain:
    """A row is outside if a column leaves its range, if no landmark is within `radius`, or if it
    breaks a linear relation: `row @ normals` is further than `slack` from `levels`.

    Relations and wild values are sought in `encoded`, the rows before scaling, because scaling
    may bend a column. Pass it to both methods, or to neither.
    """

    low: Array
    high: Array
    landmarks: Array
    radius: float
    normals: Array | None = None
    levels: Array | None = None
    slack: Array | None = None

    @staticmethod
    def fit(standard: Array, encoded: Array | None = None) -> "TrainingDomain":
        encoded = standard if encoded is None else encoded
        tame = ~np.any([wild_values(column) for column in encoded.T], axis=0)
        tame |= tame.mean() < 0.5  # what most rows have is not wild
        rows = np.unique(standard[tame], axis=0)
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
        relations = linear_relations(encoded[tame]) or ()
        return TrainingDomain(*bounds, landmarks, float(min(radius, 1e300)), *relations)

    def outside(self, standard: Array, encoded: Array | None = None) -> Array:
        beyond = np.asarray(((standard < self.low) | (standard > self.high)).any(axis=1))
        if self.normals is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                sums = (standard if encoded is None else encoded) @ self.normals
            beyond |= (np.abs(sums - self.levels) > self.slack).any(axis=1)
        if len(self.landmarks) <= 2:
            return beyond
        return beyond | (_nearest_two(standard, self.landmarks)[:, 0] > self.radius)

    def exported(self) -> State:
        """For the report's script."""
        related = () if self.normals is None else (self.normals.T, self.levels, self.slack)
        own = {"low": self.low, "high": self.high, "landmarks": self.landmarks.round(3)}
        return own | {"radius": self.radius, "relations": list(zip(*related, strict=True))}


def fixed_sums(X: pd.DataFrame) -> list[tuple[list[str], float]]:
    """The sets of numeric columns that add up to a constant, each with its constant.

    The rows may miss it by their rounding. Rows with gaps are not counted.

    >>> X = pd.DataFrame({"sand": [70, 55, 20, 35, 90], "hours": [1, 2, 4, 8, 3]})
    >>> fixed_sums(X.assign(clay=100 - X["sand"]))
    [(['sand', 'clay'], 100.0)]
    """
    numbers = X.select_dtypes(["integer", "floating"]).astype(float)
    numbers = numbers.loc[:, numbers.notna().mean() > 0.5].dropna()
    values = numbers.to_numpy()
    relations = linear_relations(values, spare_rows=2) if values.size else None
    sums = []
    for normal in () if relations is None else relations.normals.T:
        members = _summands(values, normal)
        totals = values[:, members].sum(axis=1)
        if members.sum() > 1 and _is_constant(totals, values[:, members]):
            sums.append((list(numbers.columns[members]), _roundest(totals)))
    return sums


def _summands(values: Array, normal: Array) -> Array:
    """The columns whose coefficients are about that of the relation's largest term."""
    ratios = normal / normal[np.argmax(np.abs(normal) * np.ptp(values, axis=0))]
    members = np.abs(ratios - 1) < 0.5
    # A column that varies less than the others' rounding has a coefficient of chance.
    total = values[:, members].sum(axis=1)
    for column in np.flatnonzero(np.ptp(values, axis=0) > 0):
        other = total + values[:, column] * (-1 if members[column] else 1)
        if other.std() < total.std() * 0.95:
            total, members[column] = other, not members[column]
    return members


def _is_constant(totals: Array, parts: Array) -> bool:
    return bool(totals.std() <= 0.1 * np.linalg.norm(parts.std(axis=0)))


def _roundest(totals: Array) -> float:
    """The number of fewest digits that is as near the totals' median as they typically are."""
    centre = float(np.median(totals))
    if abs(centre) <= totals.std() + 1e-12:
        return 0.0
    roundings = (float(f"{centre:.{digits}g}") for digits in range(1, 18))
    reach = totals.std() + 1e-9 * abs(centre)
    return next(value for value in roundings if abs(value - centre) <= reach)


def _nearest_two(rows: Array, landmarks: Array) -> Array:
    """Each row's distances to its two nearest landmarks."""
    norms, squares = np.vecdot(landmarks, landmarks), np.empty((len(rows), 2))
    for block in spans(len(rows), 512):
        relative = norms - 2 * rows[block] @ landmarks.T
        squares[block] = np.partition(relative, 1, axis=1)[:, :2]
    return np.sqrt(np.maximum(squares + np.vecdot(rows, rows)[:, None], 0.0))
