"""Weights with a sharp peak and exponential tails."""

import math
from dataclasses import dataclass, field
from types import ModuleType

import numpy as np

from bnnmix.model.arrays import Tensor, special
from bnnmix.model.priors.base import WeightPrior
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Laplace(WeightPrior):
    """Independent Laplace weights, whose squared scale is `weight_var / fan_in`.

    Their variance is twice that.

    Example:
        >>> Laplace().weights(np.array([-2.0, 1.0, 3.0])).round(2)
        array([-3.09,  1.15,  5.91])
    """

    kind: str = field(default="laplace", init=False, repr=False)

    def weights(self, normals: Tensor, xp: ModuleType = np) -> Tensor:
        # sign and abs would make the slope vanish at zero.
        side = xp.where(normals < 0, -1, 1).astype(normals.dtype)
        return -side * (special(xp).log_ndtr(-side * normals) + math.log(2))

    @property
    def variance(self) -> float:
        return 2.0

    def squared_scales(self, count: int) -> Array:
        # s² is exponential with mean 2. Its top share p holds 2p(1 − log p) of that mean.
        top = np.linspace(1, 0, count + 1)
        return -count * np.diff(2 * (top - special(np).xlogy(top, top)))
