"""What a design has to work with: the inputs that vary, their levels, and their polynomial."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bnnmix.decide.search.axes import Axis
from bnnmix.decide.search.space import SearchSpace
from bnnmix.fitting.inputs.factors import (
    Factor,
    Term,
    factors_of,
    is_square,
    model_matrix,
    polynomial,
)
from bnnmix.runtime.checks import Array

MODELS = ("quadratic", "interactions", "linear")


@dataclass(frozen=True)
class Layout:
    """Points are the space's: a number for each axis, whether it varies or not."""

    space: SearchSpace

    @cached_property
    def varying(self) -> list[int]:
        return [k for k, axis in enumerate(self.space.axes) if axis.low < axis.high]

    @cached_property
    def levels(self) -> list[Array]:
        """For each axis that varies: every category, or else its ends and any middle."""
        return [_levels(self.space.axes[k]) for k in self.varying]

    @cached_property
    def categories(self) -> list[bool]:
        """Which of those have no middle."""
        axes = (self.space.axes[k] for k in self.varying)
        pairs = zip(axes, self.levels, strict=True)
        return [axis.labels is not None or len(levels) == 2 for axis, levels in pairs]

    @cached_property
    def mixture(self) -> tuple[list[int], float] | None:
        """The axes that a constraint makes add up, and their sum."""
        names = [axis.name for axis in self.space.axes]
        for weights, low, high in (p for c in self.space.constraints for p in c.linear_parts()):
            if low == high and len(weights) > 1 and len(set(weights.values())) == 1:
                return sorted(map(names.index, weights)), low / next(iter(weights.values()))
        return None

    def points(self, coded: Array) -> Array:
        """From −1, 0 and 1, or a category's position, for each axis that varies."""
        points = np.tile([float(axis.low) for axis in self.space.axes], (len(coded), 1))
        for k, levels, column in zip(self.varying, self.levels, coded.T.astype(int), strict=True):
            many = self.space.axes[k].labels is not None and len(levels) > 2
            points[:, k] = levels[column if many else (column + 1) * (len(levels) - 1) // 2]
        return points

    def frame(self, points: Array) -> pd.DataFrame:
        """With each input on the scale on which its levels are even."""
        columns = {}
        for k in self.varying:
            axis, values = self.space.axes[k], points[:, k]
            if axis.labels is not None:
                names = [f"{label}" for label in axis.labels]
                columns[axis.name] = pd.Categorical.from_codes(values.astype(int), names)
            else:
                columns[axis.name] = np.log(values) if axis.geometric else values
        return pd.DataFrame(columns)

    @cached_property
    def factors(self) -> list[Factor]:
        """A number that has only two values has no square."""
        most = max(map(len, self.levels))
        points = np.zeros((most, len(self.space.axes)))
        points[:, self.varying] = np.transpose([np.resize(levels, most) for levels in self.levels])
        frame = self.frame(points)
        return [
            replace(factor, low=frame[factor.input].min(), high=frame[factor.input].max())
            if factor.level is None
            else factor
            for factor in factors_of(frame)
        ]

    def terms(self, model: str) -> list[Term]:
        members = self.mixture[0] if self.mixture else []
        every = polynomial(self.factors, [self.space.axes[k].name for k in members])
        if model == "linear":
            return [term for term in every if len(term) == 1]
        return [term for term in every if model == "quadratic" or not is_square(term)]

    def matrix(self, terms: list[Term], points: Array) -> Array:
        """With the constant first."""
        return np.c_[np.ones(len(points)), model_matrix(terms, self.frame(points))]


def _levels(axis: Axis) -> Array:
    if axis.labels is not None:
        return np.arange(len(axis.labels), dtype=float)
    middle = np.sqrt(axis.low * axis.high) if axis.geometric else axis.low / 2 + axis.high / 2
    exact = axis.continuous and not axis.geometric
    middle = float(f"{middle:.12g}") if exact else axis.snap(np.array([middle]))[0]
    return np.unique([axis.low, middle, axis.high])
