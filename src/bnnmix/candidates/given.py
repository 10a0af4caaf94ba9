"""Candidates whose weights are in memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.network import Network, last_hidden
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


class Candidates:
    """J values for the inner weights of a network, each with a prior probability.

    Args:
        network: The architecture, and the readout's prior.
        layers: One (J, fan_in, width) array a hidden layer.
        biases: One (J, width) array a hidden layer; None for zeros.
        prior: J probabilities, which are scaled to sum to 1; None for equal ones.
        trained: Whether they were fitted to the very data that `exact` will get. If so it keeps
            their `prior` as their weights, since their likelihood would count that data twice.

    Example:
        >>> mine = Candidates(Network(inputs=2, hidden=(3,)), [np.ones((5, 2, 3))])
        >>> mine[:2].features([[1.0, 2.0]]).shape
        (2, 1, 3)
    """

    def __init__(
        self,
        network: Network,
        layers: Sequence[ArrayLike],
        biases: Sequence[ArrayLike] | None = None,
        prior: ArrayLike | None = None,
        *,
        trained: bool = False,
    ) -> None:
        checks.instance("network", network, Network)
        self.network, self.trained = network, bool(trained)
        self.layers = _one_a_layer("layers", layers, network.shapes, None)
        count = len(self.layers[0])
        if biases is None:
            biases = [np.zeros((count, width)) for width in network.hidden]
        self.biases = _one_a_layer("biases", biases, [(w,) for w in network.hidden], count)
        self.prior = checks.probabilities("prior", np.ones(count) if prior is None else prior)
        if self.prior.shape != (count,):
            raise ValueError(
                f"prior must have shape ({count},), a probability for each candidate, "
                f"but has shape {self.prior.shape}."
            )

    def __len__(self) -> int:
        return len(self.prior)

    def __repr__(self) -> str:
        return f"Candidates(count={len(self)}, shapes={self.network.shapes})"

    def __getitem__(self, index: ArrayLike | slice) -> "Candidates":
        """The chosen candidates, with their prior probabilities scaled to sum to 1."""
        chosen = positions(index, len(self))
        return Candidates(
            self.network, *self.weights_at(chosen), self.prior[chosen], trained=self.trained
        )

    def features(self, X: ArrayLike) -> Array:
        """The last hidden layer φ(X) of each candidate, with shape (J, rows, width)."""
        inputs = self.network.check_inputs(X)
        return last_hidden(self.network, self.layers, self.biases, inputs)

    def weights_at(self, chosen: Array) -> tuple[list[Array], list[Array]]:
        return [layer[chosen] for layer in self.layers], [bias[chosen] for bias in self.biases]


def positions(index: ArrayLike | slice, count: int) -> Array:
    """What `np.arange(count)[index]` would hold, without building that range."""
    if isinstance(index, slice):
        chosen = np.arange(*index.indices(count))
    else:
        chosen = np.atleast_1d(index)
        if chosen.shape == (count,) and chosen.dtype == bool:
            chosen = np.flatnonzero(chosen)
    if chosen.ndim != 1 or not chosen.size or chosen.dtype.kind not in "iu":
        raise ValueError("index must choose at least one candidate: by number, slice or mask.")
    if chosen.max() >= count or chosen.min() < -count:
        raise IndexError(f"index is out of range for {count} candidates.")
    return chosen.astype(np.int64) % count


def _one_a_layer(
    name: str, arrays: object, shapes: Sequence[tuple[int, ...]], count: int | None
) -> tuple[Array, ...]:
    if not isinstance(arrays, list | tuple) or len(arrays) != len(shapes):
        raise ValueError(f"{name} must be a list of {len(shapes)} array(s), one a hidden layer.")
    checked = [checks.finite(f"{name}[{i}]", array) for i, array in enumerate(arrays)]
    for i, (array, shape) in enumerate(zip(checked, shapes, strict=True)):
        if array.shape[1:] != shape or not len(array) or len(array) != (count or len(array)):
            raise ValueError(
                f"{name}[{i}] must have shape ({count or 'J'}, {', '.join(map(str, shape))}), "
                f"with candidates along the first axis, but has shape {array.shape}."
            )
        count = len(array)
    return tuple(checked)
