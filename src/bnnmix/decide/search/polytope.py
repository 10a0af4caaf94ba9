"""Linear constraints: whether they can all hold, and how to move points inside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from bnnmix.decide.search.axes import Axis
from bnnmix.decide.search.constraints import Constraint
from bnnmix.runtime.checks import Array

_SWEEPS, _STEPS_AN_INPUT = 40, 20


@dataclass(frozen=True)
class Polytope:
    """Points with low ≤ point @ normals.T ≤ high, in the box of `axes`."""

    axes: Sequence[Axis]
    normals: Array
    low: Array
    high: Array

    @staticmethod
    def of(axes: Sequence[Axis], constraints: Sequence[Constraint]) -> "Polytope":
        parts = [part for constraint in constraints for part in constraint.linear_parts()]
        normals = [[part.weights.get(axis.name, 0.0) for axis in axes] for part in parts]
        low, high = np.reshape([(part.low, part.high) for part in parts], (-1, 2)).T
        return Polytope(axes, np.reshape(normals, (len(parts), len(axes))), low, high)

    @property
    def involved(self) -> Array:
        return np.asarray((self.normals != 0).any(axis=0))

    def corner(self, direction: Array) -> Array | None:
        """The point that lies furthest against `direction`, or None if there is no point."""
        whole = np.array([axis.whole for axis in self.axes])
        # The solver's tolerances are absolute, so all is put on a scale of about 1.
        units = np.where(whole | ~np.isfinite(self._widths) | (self._widths == 0), 1, self._widths)
        sizes = np.abs(self.normals * units).max(axis=1)
        normals = self.normals * units / sizes[:, None]
        found = optimize.milp(
            direction,
            integrality=whole,
            bounds=optimize.Bounds(*(self._box / units)),
            constraints=optimize.LinearConstraint(normals, self.low / sizes, self.high / sizes),
        )
        return None if found.x is None else found.x * units

    def pull_in(self, points: Array) -> Array:
        """Project on each constraint in turn. Points from outside end on faces, as optima do."""
        metric = self.normals * self._widths**2
        lengths = np.vecdot(metric, self.normals)
        for _ in range(_SWEEPS):
            for i in np.flatnonzero(lengths):
                sums = points @ self.normals[i]
                excess = sums - np.clip(sums, self.low[i], self.high[i])
                points = points - np.outer(excess / lengths[i], metric[i])
            points = np.clip(points, *self._box)
        return points

    def walks(self, starts: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Sets of points that are even inside it, by hit-and-run from points that are in it.

        Steps along the line between two starts suit a thin shape. Every other step takes any
        direction that keeps the equalities, since the starts may all lie on one face. Only the
        columns that are involved move.
        """
        count, loose = len(starts), self.low < self.high
        normals = np.vstack([self.normals[loose], np.eye(len(self.axes))[self.involved]])
        reach = np.array([0.5 * axis.whole for axis in self.axes])
        low = np.r_[self.low[loose], (self._box[0] - reach)[self.involved]]
        high = np.r_[self.high[loose], (self._box[1] + reach)[self.involved]]
        geometric = self.involved & [axis.geometric for axis in self.axes]
        offsets = np.array([axis.log_offset or 0.0 for axis in self.axes])
        spans = np.ptp(starts, axis=0) * self.involved
        free = linalg.null_space(np.vstack([self.normals[~loose] * spans, 0 * spans])).T * spans
        points = (starts + starts.mean(axis=0)) / 2  # a corner is slow to leave
        while True:
            for step in range(_STEPS_AN_INPUT * int(self.involved.sum())):
                if step % 2:
                    lines = (starts - starts[rng.permutation(count)]) * self.involved
                else:
                    lines = rng.standard_normal((count, len(free))) @ free
                sums, rates = points @ normals.T, lines @ normals.T
                still = np.abs(rates) <= 1e-9 * (np.abs(lines) @ np.abs(normals.T))
                rates[still] = 1
                a, b = np.minimum(low - sums, 0) / rates, np.maximum(high - sums, 0) / rates
                back = np.where(still, -np.inf, np.minimum(a, b)).max(axis=1)
                forth = np.where(still, np.inf, np.maximum(a, b)).min(axis=1)
                back, forth = np.nan_to_num([back, forth], posinf=0, neginf=0)
                moved = points + (back + rng.random(count) * (forth - back))[:, None] * lines
                # Refusing some steps up makes an input even on its log scale.
                odds = ((points + offsets)[:, geometric] / (moved + offsets)[:, geometric]).prod(
                    axis=1
                )
                points = np.where((rng.random(count) < odds)[:, None], moved, points)
            yield points

    def settle(self, points: Array, rng: np.random.Generator) -> Array:
        """Round the points, then solve the equalities exactly for some of their columns."""
        points = np.column_stack(
            [axis.snap(x) for axis, x in zip(self.axes, points.T, strict=True)]
        )
        equal = self.low == self.high
        for block in np.array_split(rng.permutation(len(points)), 8) if equal.any() else ():
            points[block] = self._solved(points[block], self.normals[equal], self.low[equal], rng)
        return points

    def refilled(self, points: Array) -> Array:
        """The equalities restored by the columns that are above their lower ends, in proportion."""
        low, equal = self._box[0], self.low == self.high
        for normal, total in zip(self.normals[equal], self.low[equal], strict=True):
            weights = (points - low) * np.sign(normal)
            steps = (total - points @ normal) / np.maximum(weights @ normal, 1e-300)
            moved = points + np.clip(steps, -1e9, 1e9)[:, None] * weights
            points = np.column_stack(
                [axis.snap(x) for axis, x in zip(self.axes, moved.T, strict=True)]
            )
            # The largest part takes up what rounding leaves.
            at = np.arange(len(points)), np.abs(weights * normal).argmax(axis=1)
            rest = (total - points @ normal) / np.where(normal[at[1]], normal[at[1]], np.inf)
            points[at] = (points[at] + rest).round(12)
        return points

    def _solved(
        self, points: Array, normals: Array, totals: Array, rng: np.random.Generator
    ) -> Array:
        ease = np.array([1.0 if axis.continuous else 1e-3 for axis in self.axes])
        ease *= self._widths * rng.uniform(0.2, 1, len(ease))
        rank = np.linalg.matrix_rank(normals * ease)
        free = linalg.qr(normals * ease, pivoting=True)[2][:rank]
        points[:, free] += (totals - points @ normals.T) @ np.linalg.pinv(normals[:, free]).T
        for i in free:
            axis = self.axes[i]
            digits = 13 - int(np.ceil(np.log10(max(abs(axis.low), abs(axis.high)))))
            tidy = np.clip(points[:, i].round(digits), axis.low, axis.high) + 0.0
            points[:, i] = tidy if axis.continuous else axis.snap(points[:, i])
        return points

    @property
    def _box(self) -> Array:
        return np.transpose([(axis.low, axis.high) for axis in self.axes]).astype(float)

    @property
    def _widths(self) -> Array:
        return self._box[1] - self._box[0]


def require_possible(axes: Sequence[Axis], constraints: Sequence[Constraint]) -> None:
    """Name the first linear constraint that the ranges and the earlier ones rule out."""
    for count, constraint in enumerate(constraints, 1):
        polytope = Polytope.of(axes, constraints[:count])
        if len(polytope.normals) and polytope.corner(np.zeros(len(axes))) is None:
            earlier = [c.text for c in constraints[: count - 1] if c.names & constraint.names]
            ranges = [
                f"{axis.name} from {axis.low:g} to {axis.high:g}" + " in whole numbers" * axis.whole
                for axis in axes
                if axis.name in constraint.names and np.isfinite([axis.low, axis.high]).any()
            ]
            given = ", ".join([*map(repr, earlier), *ranges]) or "the other constraints"
            raise ValueError(
                f"The constraint {constraint.text!r} is impossible, given {given}. "
                "Widen a range, or relax a constraint."
            )
