"""The default prior."""

from dataclasses import dataclass, field
from types import ModuleType

import numpy as np

from bnnmix.model.arrays import Tensor
from bnnmix.model.priors.base import WeightPrior
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Gaussian(WeightPrior):
    """Independent normal weights, with variance `weight_var / fan_in`."""

    kind: str = field(default="gaussian", init=False, repr=False)

    def weights(self, normals: Tensor, xp: ModuleType = np) -> Tensor:
        return normals

    @property
    def variance(self) -> float:
        return 1.0

    def squared_scales(self, count: int) -> Array:
        return np.ones(1)
