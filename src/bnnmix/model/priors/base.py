"""What a prior on the inner weights must say."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from types import ModuleType
from typing import Self

import numpy as np

from bnnmix.model.arrays import Tensor
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


@dataclass(frozen=True)
class WeightPrior(ABC):
    """A map from independent standard normals to a layer's weights.

    A weight is `√(weight_var / fan_in) · weights(z)`. Under a prior with gates, each unit has one
    more normal, and `gates` of it multiplies the unit's incoming weights and its bias.
    """

    kind: str = field(init=False, repr=False)  # names the class in a file

    @abstractmethod
    def weights(self, normals: Tensor, xp: ModuleType = np) -> Tensor:
        """Entry by entry. It must be continuous, and smooth on each side of zero."""

    @property
    @abstractmethod
    def variance(self) -> float:
        """Of `weights`, and infinite if there is none."""

    @abstractmethod
    def squared_scales(self, count: int) -> Array:
        """With a weight written as s times a normal, the mean of s² in equally probable strata.

        There are `count` strata, or one if s is constant. The infinite-width limit needs them.
        """

    @property
    def gate_corner(self) -> float | None:
        """None without gates. Otherwise `gates` is smooth but at this plus whole numbers."""
        return None

    def gates(self, normals: Tensor, xp: ModuleType = np) -> Tensor:
        """Entry by entry, and continuous."""
        return xp.ones_like(normals)

    def gate_quadrature(self) -> list[tuple[float, float]]:
        """Gates and their probabilities, for the infinite-width limit. Zero may be left out."""
        return [(1.0, 1.0)]

    def to_state(self) -> State:
        return {"kind": self.kind}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls()
