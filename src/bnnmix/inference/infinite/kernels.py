"""The prior of an infinitely wide network: its kernel, and functions drawn from it."""

import functools

import numpy as np

from bnnmix.inference.infinite.limit_kernel import Variances, limit_covariance, limit_variance
from bnnmix.model.low_pass import LowPassNetwork, restore_network
from bnnmix.model.network import (
    Network,
    feature_count,
    features_at,
    unpack,
    weight_count,
)
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, spans

_BLOCK_ENTRIES = 2**15
# Whole functions are drawn from this many wide networks, then corrected by the exact kernel.
_STAND_INS, _STAND_IN_WIDTH = 8, 512


def kernel(network: Network, X: Array, other: Array) -> Array:
    if isinstance(network, LowPassNetwork):
        left, right = (network.at_rows(lambda g: np.eye(len(g)), x, np) for x in (X, other))
        return left @ _grid_kernel(network) @ right.T
    prior, matrix = Variances.of(network), np.empty((len(X), len(other)))

    def fill(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            matrix[rows] = limit_covariance(network.activation, prior, X[rows], other)

    list(map_threads(fill, spans(len(X), _BLOCK_ENTRIES // len(other))))
    if not np.isfinite(matrix).all():
        raise ValueError("The kernel overflows. Scale X to about unit size, or lower weight_var.")
    return matrix


@functools.lru_cache(maxsize=4)
def _grid_kernel(network: LowPassNetwork) -> Array:
    return limit_covariance(network.activation, Variances.of(network), network.grid, network.grid)


def prior_variances(network: Network, X: Array) -> Array:
    if network.mixes_rows:
        blocks = (X[rows] for rows in spans(len(X), 512))
        return np.concatenate([np.diagonal(kernel(network, block, block)) for block in blocks])
    return limit_variance(network.activation, Variances.of(network), X)


class WidePrior:
    """Functions from the prior of wide networks, as a (rows, count) array at any rows."""

    def __init__(self, network: Network, count: int, rng: np.random.Generator) -> None:
        self._network, self.count = widened(network, _STAND_IN_WIDTH), count
        self.weights_at = [
            unpack(self._network, rng.standard_normal(weight_count(self._network)))
            for _ in range(min(count, _STAND_INS))
        ]
        self._readouts = rng.standard_normal((feature_count(self._network), count))

    def __call__(self, X: Array) -> Array:
        values, step = np.empty((len(X), self.count)), len(self.weights_at)
        for first, weights in enumerate(self.weights_at):
            features = features_at(self._network, *weights, X)
            values[:, first::step] = features @ self._readouts[:, first::step]
        return values


def widened(network: Network, width: int) -> Network:
    """The same network with this width in every hidden layer."""
    return restore_network(network.to_state() | {"hidden": (width,) * len(network.hidden)})
