"""The settings that a search may propose: ranges, cut down by constraints."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
from scipy.stats import qmc

from bnnmix.decide.search.axes import Axis
from bnnmix.decide.search.constraints import Constraint, level_numbers
from bnnmix.decide.search.polytope import Polytope
from bnnmix.fitting.inputs.booleans import as_numbers
from bnnmix.runtime.checks import Array

_MOST_ROUNDS, _MOST_WALKS = 60, 10
_CORNERS = 24


class SearchSpace:
    """A point has one number for each axis. All that are returned meet the constraints."""

    def __init__(self, axes: Sequence[Axis], constraints: Sequence[Constraint]) -> None:
        self.axes, self.constraints = axes, constraints
        self._polytope = Polytope.of(axes, constraints)
        switches = {pair for constraint in constraints for pair in constraint.switches()}
        self._optional = np.array([(axis.name, axis.low) in switches for axis in axes])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` distinct points, over the whole space. Many lie on faces, as optima do."""
        sobol = qmc.Sobol(len(self.axes), seed=rng)
        size = 2 ** int(np.ceil(np.log2(count)))
        corners, found = self.corners(rng), np.empty((0, len(self.axes)))
        for attempt in range(_MOST_ROUNDS):
            points = self._from_unit(sobol.random(size))
            if len(corners):
                points = self._within(points, corners, rng)
            before, found = len(found), distinct(np.vstack([found, self.settled(points, rng)]))
            if len(found) >= count or (attempt > 4 and 0 < before == len(found)):
                break
        if not len(found):
            texts = ", ".join(repr(constraint.text) for constraint in self.constraints)
            raise ValueError(
                f"None of {size * _MOST_ROUNDS:,} settings within the ranges meets {texts}, which "
                "seems impossible. Widen a range or relax a constraint. An equality must be linear."
            )
        return found[:count]

    def fill(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` distinct points, as dense in one part of the space as in another."""
        starts, involved = self.sample(count, rng), self._polytope.involved
        if not involved.any():
            return starts
        found = starts[:0]
        for points in islice(
            self._polytope.walks(np.resize(starts, (count, len(involved))), rng), _MOST_WALKS
        ):
            points = np.where(involved, points, self._from_unit(rng.random(points.shape)))
            found = distinct(np.vstack([found, self.settled(points, rng)]))
            if len(found) >= count:
                return found[:count]
        # Where whole numbers leave few solutions, a walk misses some.
        return distinct(np.vstack([found, starts]))[: max(len(found), len(starts))]

    def near(self, points: Array, reach: float, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` points that differ from these in some inputs, by `reach` of a range."""
        width = len(self.axes)
        unit = np.column_stack(
            [axis.to_unit(x) for axis, x in zip(self.axes, points.T, strict=True)]
        )
        unit = unit[rng.integers(len(unit), size=count)]
        moved = rng.random(unit.shape) < rng.uniform(min(1.5 / width, 1), 1, (count, 1))
        unit += moved * reach * rng.standard_normal(unit.shape)
        # A small step would never leave a category, or one of a few values.
        coarse = [not axis.continuous for axis in self.axes]
        redrawn = (rng.random(unit.shape) < min(1 / width, 0.3)) & coarse
        unit = np.where(redrawn, rng.random(unit.shape), np.clip(unit, 0, 1))
        return distinct(self.settled(self._polytope.pull_in(self._from_unit(unit)), rng))

    def frame(self, points: Array) -> pd.DataFrame:
        pairs = zip(self.axes, points.T, strict=True)
        return pd.DataFrame({axis.name: axis.column(values) for axis, values in pairs})

    def points(self, frame: pd.DataFrame) -> Array:
        """A point near each row. What a row lacks, or the ranges do, is taken from the middle."""
        columns = []
        for axis in self.axes:
            values = frame.get(axis.name, pd.Series(np.nan, frame.index))
            if axis.labels is not None:
                values = pd.Series(level_numbers(values, axis.labels))
            elif axis.boolean:
                values = pd.Series(as_numbers(values))
            columns.append(values.astype(float).fillna((axis.low + axis.high) / 2))
        return np.column_stack(columns)

    def _from_unit(self, unit: Array) -> Array:
        return np.column_stack(
            [axis.from_unit(u) for axis, u in zip(self.axes, unit.T, strict=True)]
        )

    def corners(self, rng: np.random.Generator, count: int = _CORNERS) -> Array:
        """Of the linear constraints, if there are any. They may break the other constraints."""
        count *= bool(self._polytope.involved.any())
        found = map(self._polytope.corner, rng.standard_normal((count, len(self.axes))))
        return np.array([corner for corner in found if corner is not None])

    def _within(self, points: Array, corners: Array, rng: np.random.Generator) -> Array:
        """Points from outside move to a face, and most then on towards a blend of corners."""
        polytope, count = self._polytope, len(points)
        pulled = polytope.pull_in(points)
        blends = rng.dirichlet(np.full(len(corners), 0.3), count) @ corners
        share = np.clip(rng.uniform(-0.4, 1.1, (count, 1)), 0, 1)
        sums = points @ polytope.normals.T
        outside = ((sums < polytope.low) | (sums > polytope.high)).any(axis=1, keepdims=True)
        inward = pulled + share * outside * polytope.involved * (blends - pulled)
        # Where whole numbers leave few solutions, the corners may be the only ones found.
        at_corners = np.where(polytope.involved, corners, points[np.arange(len(corners)) % count])
        return np.vstack([inward, at_corners])

    def settled(self, points: Array, rng: np.random.Generator) -> Array:
        """Rounded to values that could be set, and without those that then break a constraint."""
        points = self._polytope.settle(points, rng)
        for _ in range(self._optional.sum()):
            failing = ~self.holds(points)
            points[failing] = self._with_one_fewer(points[failing])
        return points[self.holds(points)]

    def _with_one_fewer(self, points: Array) -> Array:
        """Each point without the least of its optional ingredients. Chance alone never gives 0."""
        low, high = np.transpose([(axis.low, axis.high) for axis in self.axes]).astype(float)
        shares = np.where(
            self._optional & (points > low), (points - low) / (high - low + 1e-300), 2
        )
        least = (shares == shares.min(axis=1, keepdims=True)) & (shares < 2)
        return self._polytope.refilled(np.where(least & (least.cumsum(axis=1) == 1), low, points))

    def holds(self, points: Array) -> Array:
        columns = {axis.name: values for axis, values in zip(self.axes, points.T, strict=True)}
        missed = sum((c.violation(columns) for c in self.constraints), np.zeros(len(points)))
        low, high = np.transpose([(axis.low, axis.high) for axis in self.axes])
        return np.asarray((missed == 0) & ((points >= low) & (points <= high)).all(axis=1))


def distinct(points: Array) -> Array:
    """The first of each, in their order."""
    return points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
