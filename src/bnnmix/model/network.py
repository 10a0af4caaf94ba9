"""The architecture, its Gaussian priors and the forward pass."""

import importlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bnnmix.runtime import checks


def _special(xp: Any) -> Any:
    return importlib.import_module("scipy.special" if xp is np else "jax.scipy.special")


def _silu(xp: Any, z: Any) -> Any:
    half = z / 2  # z·sigmoid(z) through tanh, which is vectorised and cannot overflow
    return half * xp.tanh(half) + half


ACTIVATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "relu": lambda xp, z: xp.maximum(z, 0),
    "erf": lambda xp, z: _special(xp).erf(z),
    "tanh": lambda xp, z: xp.tanh(z),
    "silu": _silu,
    "gelu": lambda xp, z: z * _special(xp).ndtr(z),
}


@dataclass(frozen=True, init=False)
class Network:
    """A fully connected network with independent Gaussian priors on its weights.

    Args:
        inputs: The number of input columns.
        hidden: The width of each hidden layer.
        activation: "relu", "erf", "tanh", "silu" or "gelu".
        weight_var: A layer's weights have variance `weight_var / fan_in`. One number, or one
            a layer.
        bias_var: The variance of a layer's biases; 0 for none. One number, or one a layer.
        readout_var: The readout's weights have variance `readout_var / hidden[-1]`.
        readout_bias_var: The variance of the readout's bias; 0 for none.

    Example:
        >>> Network(inputs=3, hidden=(8, 4), activation="tanh").shapes
        ((3, 8), (8, 4))
    """

    # True for a subclass whose features at one row depend on other rows too.
    mixes_rows: ClassVar[bool] = False

    inputs: int
    hidden: tuple[int, ...]
    activation: str
    weight_var: tuple[float, ...]
    bias_var: tuple[float, ...]
    readout_var: float
    readout_bias_var: float

    def __init__(
        self,
        inputs: int,
        hidden: int | Sequence[int],
        activation: str = "relu",
        weight_var: float | Sequence[float] = 2.0,
        bias_var: float | Sequence[float] = 0.0,
        readout_var: float = 1.0,
        readout_bias_var: float = 0.0,
    ) -> None:
        widths = tuple(checks.integer("hidden", width) for width in _listed(hidden, 1))
        if not widths:
            raise ValueError("hidden is empty. Give at least one width, such as hidden=(32,).")
        vars(self).update(
            inputs=checks.integer("inputs", inputs),
            hidden=widths,
            activation=checks.choice("activation", activation, ACTIVATIONS),
            weight_var=_per_layer("weight_var", weight_var, len(widths), zero=False),
            bias_var=_per_layer("bias_var", bias_var, len(widths), zero=True),
            readout_var=checks.number("readout_var", readout_var),
            readout_bias_var=checks.number("readout_bias_var", readout_bias_var, zero=True),
        )

    @property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """(fan_in, width) of each hidden layer."""
        return tuple(zip((self.inputs, *self.hidden), self.hidden, strict=False))

    def check_inputs(self, X: Any) -> Any:
        return checks.inputs(X, self.inputs)

    def at_rows(self, forward: Callable[[Any], Any], X: Any, xp: Any) -> Any:
        return forward(X)


def _listed(value: Any, copies: int) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value] * copies


def _per_layer(name: str, value: Any, depth: int, zero: bool) -> tuple[float, ...]:
    values = _listed(value, depth)
    if len(values) != depth:
        raise ValueError(
            f"{name} has {len(values)} entries for {depth} hidden layers. "
            "Give one number, or one a layer."
        )
    return tuple(checks.number(name, entry, zero=zero) for entry in values)


def prior_stds(network: Network) -> list[tuple[float, float]]:
    """The prior deviation of each layer's weights and of its biases."""
    layers = zip(network.shapes, network.weight_var, network.bias_var, strict=True)
    return [(math.sqrt(weight / shape[0]), math.sqrt(bias)) for shape, weight, bias in layers]


def weight_count(network: Network) -> int:
    """The number of inner weights, with the biases that the prior does not fix at zero."""
    layers = zip(network.shapes, network.bias_var, strict=True)
    return sum((fan_in + (bias > 0)) * width for (fan_in, width), bias in layers)


def feature_count(network: Network) -> int:
    return network.hidden[-1] + (network.readout_bias_var > 0)


def unpack(network: Network, normals: Any, xp: Any = np) -> tuple[list[Any], list[Any]]:
    """Scale standard normals of shape (..., weight_count) into layers and biases.

    The order is each layer's weights, row by row, and then its biases if it has any.
    """
    batch, start = normals.shape[:-1], 0
    layers, biases = [], []
    for (fan_in, width), (weight_std, bias_std) in zip(
        network.shapes, prior_stds(network), strict=True
    ):
        stop = start + fan_in * width
        layers.append(normals[..., start:stop].reshape(*batch, fan_in, width) * weight_std)
        if bias_std:
            biases.append(normals[..., stop : stop + width] * bias_std)
            stop += width
        else:
            biases.append(xp.zeros((*batch, width), dtype=normals.dtype))
        start = stop
    return layers, biases


def last_hidden(
    network: Network, layers: Sequence[Any], biases: Sequence[Any], X: Any, xp: Any = np
) -> Any:
    """φ(X), of shape (..., rows, width), for one candidate or a batch."""
    activate = ACTIVATIONS[network.activation]

    def forward(hidden: Any) -> Any:
        for weights, bias in zip(layers, biases, strict=True):
            hidden = activate(xp, hidden @ weights + bias[..., None, :])
        return hidden

    return network.at_rows(forward, X, xp)


def readout_features(network: Network, hidden: Any, xp: Any = np) -> Any:
    """Scale φ, and add the bias's column, so that the readout's prior is N(0, I)."""
    scaled = hidden * math.sqrt(network.readout_var / network.hidden[-1])
    if not network.readout_bias_var:
        return scaled
    bias = xp.full((*hidden.shape[:-1], 1), math.sqrt(network.readout_bias_var), hidden.dtype)
    return xp.concatenate([scaled, bias], axis=-1)
