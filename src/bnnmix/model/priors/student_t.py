"""Weights with tails that fall as a power."""

import functools
import math
from dataclasses import dataclass, field
from types import ModuleType
from typing import Self

import numpy as np

from bnnmix.model.arrays import Tensor, special
from bnnmix.model.priors.base import WeightPrior
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# Below this, one draw in a million is beyond 10¹¹, and the squares of weights soon overflow.
_LEAST_DOF = 0.5
# The series holds for normals up to this size. Beyond it lies a probability of 10⁻²³.
_REACH = 10.0
_DEGREE = 32


@dataclass(frozen=True)
class StudentT(WeightPrior):
    """Independent Student-t weights, whose squared scale is `weight_var / fan_in`.

    Args:
        dof: The degrees of freedom, 0.5 or more. 1 is the Cauchy distribution. The variance is
            `dof / (dof − 2)` times the squared scale, and infinite up to 2.

    Example:
        >>> StudentT(dof=3).weights(np.array([-2.0, 1.0, 3.0])).round(2)
        array([-3.31,  1.2 ,  9.22])
    """

    kind: str = field(default="student-t", init=False, repr=False)
    dof: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "dof", checks.number("dof", self.dof))
        if self.dof < _LEAST_DOF:
            raise ValueError(
                f"dof={self.dof:g} gives weights so large that they overflow. "
                f"Use {_LEAST_DOF} or more."
            )

    def weights(self, normals: Tensor, xp: ModuleType = np) -> Tensor:
        squares = normals**2
        x = 2 * xp.log1p(xp.minimum(squares, _REACH**2)) / math.log1p(_REACH**2) - 1
        first, *rest = _series(self.dof)
        b, before = xp.zeros_like(x), xp.zeros_like(x)
        for coefficient in reversed(rest):  # Clenshaw's recurrence
            b, before = coefficient + 2 * x * b - before, b
        return normals * xp.exp(squares / (2 * self.dof) + first + x * b - before)

    @property
    def variance(self) -> float:
        return self.dof / (self.dof - 2) if self.dof > 2 else math.inf

    def squared_scales(self, count: int) -> Array:
        # 1/s² is gamma distributed, and weighing by s² lowers its shape by one.
        edges = special(np).gammaincinv(self.dof / 2, np.linspace(0, 1, count + 1))
        return count * self.variance * np.diff(special(np).gammainc(self.dof / 2 - 1, edges))

    def to_state(self) -> State:
        return {"kind": self.kind, "dof": self.dof}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["dof"])


@functools.lru_cache(maxsize=64)
def _series(dof: float) -> tuple[float, ...]:
    """A Chebyshev series in log(1 + z²) for log(t / z) − z² / 2 dof, where t has z's quantile.

    JAX has no Student-t quantile, and a series gives every back end the same function.
    """
    from scipy.special import betainccinv, betaincinv, erfc

    def remainder(x: Array) -> Array:
        squares = np.expm1((x + 1) / 2 * math.log1p(_REACH**2))
        outside = erfc(np.sqrt(squares / 2))
        ratio = betainccinv(0.5, dof / 2, outside) / betaincinv(dof / 2, 0.5, outside)
        return (np.log(dof * ratio / squares) - squares / dof) / 2

    return tuple(np.polynomial.Chebyshev.interpolate(remainder, _DEGREE).coef.real.tolist())
