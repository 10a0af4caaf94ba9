"""The model that the samplers explore, as a function of one vector of standard normals.

The vector holds the inner weights, then the scales, then the likelihood's own parameters.
"""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np

from bnnmix.model.likelihoods.base import Likelihood, Observations, View
from bnnmix.model.lookups import Lookups
from bnnmix.model.network import (
    Network,
    feature_blocks,
    last_hidden,
    readout_features,
    unpack,
    weight_count,
)
from bnnmix.model.scales import ScaleTable, of_blocks
from bnnmix.runtime.checks import Array


class Arrays(NamedTuple):
    """The model's numbers."""

    data: Observations
    table: ScaleTable
    frozen: tuple[Array, ...] = ()  # a mask over the inner weights, and the values that they keep
    lookups: Lookups | None = None  # for the compiled first layer, if they have been planned


@dataclass(frozen=True)
class Structure:
    """The model's structure, which decides what code JAX compiles."""

    likelihood: Likelihood
    scale_count: int = 0

    @property
    def network(self) -> Network:
        return self.likelihood.network

    @property
    def likelihood_start(self) -> int:
        return weight_count(self.network) + self.scale_count

    @property
    def dimension(self) -> int:
        return self.likelihood_start + math.prod(self.likelihood.shape)

    def scales(self, position: Array, arrays: Arrays, xp: ModuleType) -> Array:
        # With one more, since an empty array cannot be indexed even with no load.
        start = weight_count(self.network)
        return arrays.table.at(xp.concatenate([position[start:], position[:1]]), xp)

    def weights(
        self, position: Array, arrays: Arrays, xp: ModuleType
    ) -> tuple[list[Array], list[Array]]:
        """The layers, with their scales applied, and the biases."""
        normals = position[: weight_count(self.network)]
        if arrays.frozen:
            normals = xp.where(*arrays.frozen, normals)
        layers, biases = unpack(self.network, normals, xp)
        ends = np.cumsum([fan_in for fan_in, _ in self.network.shapes])
        scales = xp.split(self.scales(position, arrays, xp), ends)
        return [
            layer * scale[:, None] for layer, scale in zip(layers, scales, strict=False)
        ], biases

    def view(
        self, position: Array, arrays: Arrays, xp: ModuleType, hidden: Array | None = None
    ) -> View:
        network, likelihood = self.network, self.likelihood
        if hidden is None:
            hidden = last_hidden(network, *self.weights(position, arrays, xp), arrays.data.X, xp)
        scales = of_blocks(self.scales(position, arrays, xp), network, likelihood.readouts)
        blocks = feature_blocks(network)
        return View(
            hidden,
            readout_features(network, hidden, arrays.data.X, xp),
            xp.where(blocks[None] >= 0, xp.take(scales, blocks, axis=1), 1.0),
            position[self.likelihood_start :].reshape(likelihood.shape),
        )
