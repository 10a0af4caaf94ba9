"""A regression problem over one flat vector: the inner weights, then the readout.

Every entry has a standard normal prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.inference.data import Data
from bnnmix.model.arrays import Tensor
from bnnmix.model.network import (
    Network,
    feature_count,
    features_at,
    layer_sizes,
    unpack,
    weight_count,
)
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


class Mode(NamedTuple):
    loss: float
    vector: Array
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class OptimisationProblem:
    network: Network
    data: Data
    seed: int
    doubts: list[str] = field(default_factory=list)  # gathered from each fit that a method uses

    @staticmethod
    def check(
        network: Network, X: ArrayLike, y: ArrayLike, noise_var: ArrayLike, seed: int
    ) -> "OptimisationProblem":
        checks.instance("network", network, Network)
        data = Data.check(network, X, y, noise_var)
        if data.Y.shape[1] > 1 or network.mixes_rows:
            raise ValueError("The approximations take one target, and a network with no filter.")
        return OptimisationProblem(network, data, checks.integer("seed", seed, 0))

    @property
    def noise_var(self) -> Array | float:
        """As it was given: one number, or one a row."""
        return self.data.row_noise if self.data.row_noise.any() else float(self.data.levels[0])

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """X, y, and each row's noise deviation."""
        return self.data.X, self.data.Y[:, 0], np.sqrt(self.data.row_noise + self.data.levels[0])

    def mask(self, layers: Sequence[int] | None) -> Array:
        """Which entries belong to the readout or to these hidden layers; None means all."""
        network, depth = self.network, len(self.network.hidden)
        chosen = range(depth) if layers is None else np.atleast_1d(layers).tolist()
        for layer in chosen:
            checks.choice("each of layers", layer, range(depth))
        flags = [layer in chosen for layer in range(depth)]
        return np.repeat([*flags, True], [*layer_sizes(network), feature_count(network)])


def features(network: Network, vector: Tensor, X: Tensor, xp: ModuleType = np) -> Tensor:
    weights = unpack(network, vector[..., : weight_count(network)], xp)
    return features_at(network, *weights, X, xp)


def output(network: Network, vector: Tensor, X: Tensor, xp: ModuleType = np) -> Tensor:
    return features(network, vector, X, xp) @ vector[weight_count(network) :]
