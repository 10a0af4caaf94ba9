"""The architecture, its priors and the forward pass."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from types import ModuleType
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.arrays import Tensor, special
from bnnmix.model.priors import Gaussian
from bnnmix.model.priors.base import WeightPrior
from bnnmix.model.terms import Linear
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


def _silu(xp: ModuleType, z: Tensor) -> Tensor:
    if xp is not np:  # tanh cannot overflow, which would spoil a gradient
        return z / 2 * (xp.tanh(z / 2) + 1)
    divisor = np.asarray(-z)
    with np.errstate(over="ignore"):
        np.exp(divisor, out=divisor)
    divisor += 1
    return np.divide(z, divisor, out=divisor)


ACTIVATIONS: dict[str, Callable] = {
    "relu": lambda xp, z: xp.maximum(z, 0),
    "erf": lambda xp, z: special(xp).erf(z),
    "tanh": lambda xp, z: xp.tanh(z),
    "silu": _silu,
    "gelu": lambda xp, z: z * special(xp).ndtr(z),
}


@dataclass(frozen=True, init=False)
class Network:
    """A fully connected network with independent priors on its weights.

    Args:
        inputs: The number of input columns. Any that only `terms` use come after these.
        hidden: The width of each hidden layer.
        activation: "relu", "erf", "tanh", "silu" or "gelu".
        weight_var: A layer's weights have variance `weight_var / fan_in`. One number, or one
            a layer.
        bias_var: The variance of a layer's biases; 0 for none. One number, or one a layer.
        readout_var: The readout's weights have variance `readout_var / hidden[-1]`.
        readout_bias_var: The variance of the readout's bias; 0 for none.
        weight_prior: One of `bnnmix.priors`, for the hidden layers' weights; None is Gaussian.
            `weight_var / fan_in` is then its squared scale. Biases and the readout stay Gaussian.
        terms: `Linear` terms, which are added to the network's output. Only the samplers take them.
        optional_terms: How many more columns X has at its end, of which each candidate chooses
            some for its readout. `BNNRegressor` sets this, and the prior that goes with it.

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
    weight_prior: WeightPrior = field(default=Gaussian(), kw_only=True)
    terms: tuple[Linear, ...] = field(default=(), kw_only=True)
    optional_terms: int = field(default=0, kw_only=True)

    def __init__(
        self,
        inputs: int,
        hidden: int | Sequence[int],
        activation: str = "relu",
        weight_var: float | Sequence[float] = 2.0,
        bias_var: float | Sequence[float] = 0.0,
        readout_var: float = 1.0,
        readout_bias_var: float = 0.0,
        weight_prior: WeightPrior | None = None,
        terms: Sequence[Linear] = (),
        optional_terms: int = 0,
    ) -> None:
        widths = tuple(checks.integer("hidden", width) for width in _listed(hidden, 1))
        if not widths:
            raise ValueError("hidden is empty. Give at least one width, such as hidden=(32,).")
        if not isinstance(weight_prior, WeightPrior | None):
            raise ValueError(
                f"weight_prior cannot be {weight_prior!r}. Pass one of bnnmix.priors, such as "
                "priors.Laplace() or priors.StudentT(dof=3)."
            )
        if not (isinstance(terms, Sequence) and all(isinstance(term, Linear) for term in terms)):
            raise ValueError(f"terms cannot be {terms!r}. Pass a list, such as [bnnmix.Linear(0)].")
        for position, parents in enumerate(term.parents for term in terms):
            if len(parents) > 2 or any(k >= position or terms[k].parents for k in parents):
                raise ValueError("A term's parents are one or two earlier terms that have none.")
        vars(self).update(
            inputs=checks.integer("inputs", inputs),
            hidden=widths,
            activation=checks.choice("activation", activation, ACTIVATIONS),
            weight_var=_per_layer("weight_var", weight_var, len(widths), zero=False),
            bias_var=_per_layer("bias_var", bias_var, len(widths), zero=True),
            readout_var=checks.number("readout_var", readout_var),
            readout_bias_var=checks.number("readout_bias_var", readout_bias_var, zero=True),
            weight_prior=weight_prior or Gaussian(),
            terms=tuple(terms),
            optional_terms=checks.integer("optional_terms", optional_terms, 0),
        )

    @property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """(fan_in, width) of each hidden layer."""
        return tuple(zip((self.inputs, *self.hidden), self.hidden, strict=False))

    @property
    def term_columns(self) -> Array:
        """The position in X of each of the terms' columns, term after term."""
        return np.array([column for term in self.terms for column in term.columns], int)

    @property
    def columns(self) -> int:
        """How many X has."""
        return max(self.inputs, int(self.term_columns.max(initial=0)) + 1) + self.optional_terms

    def check_inputs(self, X: ArrayLike, name: str = "X") -> Array:
        return checks.inputs(X, self.columns, name)

    def at_rows(self, forward: Callable[[Tensor], Tensor], X: Tensor, xp: ModuleType) -> Tensor:
        return forward(X)

    def to_state(self) -> State:
        """What `low_pass.restore_network` reads."""
        return {
            "inputs": self.inputs,
            "hidden": self.hidden,
            "activation": self.activation,
            "weight_var": self.weight_var,
            "bias_var": self.bias_var,
            "readout_var": self.readout_var,
            "readout_bias_var": self.readout_bias_var,
            "weight_prior": self.weight_prior.to_state(),
            "terms": [asdict(term) for term in self.terms],
            "optional_terms": self.optional_terms,
            "filter": None,
        }


def refuse_terms(network: Network, method: str) -> None:
    if network.terms or network.optional_terms:
        raise ValueError(f"{method} cannot take terms. Use bnnmix.sample, or leave the terms out.")


def _listed(value: object, copies: int) -> list[object]:
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value] * copies


def _per_layer(name: str, value: object, depth: int, zero: bool) -> tuple[float, ...]:
    values = _listed(value, depth)
    if len(values) != depth:
        raise ValueError(
            f"{name} has {len(values)} entries for {depth} hidden layers. "
            "Give one number, or one a layer."
        )
    return tuple(checks.number(name, entry, zero=zero) for entry in values)


def prior_stds(network: Network) -> list[tuple[float, float]]:
    """The prior scale of each layer's weights, and the deviation of its biases."""
    layers = zip(network.shapes, network.weight_var, network.bias_var, strict=True)
    return [(math.sqrt(weight / shape[0]), math.sqrt(bias)) for shape, weight, bias in layers]


def layer_sizes(network: Network) -> list[int]:
    """How many standard normals make each layer: its weights, and any biases and gates."""
    gated = network.weight_prior.gate_corner is not None
    layers = zip(network.shapes, network.bias_var, strict=True)
    return [(fan_in + (bias > 0) + gated) * width for (fan_in, width), bias in layers]


@functools.lru_cache
def weight_count(network: Network) -> int:
    """How many standard normals make one candidate."""
    return sum(layer_sizes(network))


def unpack(
    network: Network, normals: Tensor, xp: ModuleType = np
) -> tuple[list[Tensor], list[Tensor]]:
    """Turn standard normals of shape (..., weight_count) into layers and biases.

    The order is each layer's weights, row by row, then any biases, and then any gates.
    """
    prior, batch, start = network.weight_prior, normals.shape[:-1], 0
    layers, biases = [], []
    for (fan_in, width), (weight_std, bias_std), size in zip(
        network.shapes, prior_stds(network), layer_sizes(network), strict=True
    ):
        rows = normals[..., start : start + size].reshape(*batch, size // width, width)
        layer = prior.weights(rows[..., :fan_in, :], xp) * weight_std
        bias = rows[..., fan_in, :] * bias_std if bias_std else xp.zeros_like(rows[..., 0, :])
        if prior.gate_corner is not None:
            gates = prior.gates(rows[..., -1, :], xp)
            layer, bias = layer * gates[..., None, :], bias * gates
        layers.append(layer)
        biases.append(bias)
        start += size
    return layers, biases


def pack(network: Network, layers: Sequence[Array], biases: Sequence[Array]) -> Array:
    """The (J, weight_count) normals from which `unpack` makes these, with any gates open."""
    prior, grid, parts = network.weight_prior, np.linspace(-8, 8, 16_001), []
    for layer, bias, (weight_std, bias_std) in zip(
        layers, biases, prior_stds(network), strict=True
    ):
        scaled = np.reshape(layer, (len(layer), -1)) / weight_std
        parts.append(
            scaled if prior == Gaussian() else np.interp(scaled, prior.weights(grid), grid)
        )
        parts += [bias / bias_std] if bias_std else []
        parts += [] if prior.gate_corner is None else [np.full(bias.shape, prior.gate_corner + 1)]
    return np.hstack(parts)


def last_hidden(
    network: Network,
    layers: Sequence[Tensor],
    biases: Sequence[Tensor],
    X: Tensor,
    xp: ModuleType = np,
) -> Tensor:
    """φ(X), of shape (..., rows, width), for one candidate or a batch."""
    activate = ACTIVATIONS[network.activation]

    def forward(hidden: Tensor) -> Tensor:
        for weights, bias in zip(layers, biases, strict=True):
            if xp is np and (hidden.ndim, weights.ndim) == (2, 3):  # one large product is quicker
                sums = xp.tensordot(hidden, weights, (1, 1)).swapaxes(0, 1)
            else:
                sums = hidden @ weights
            sums += bias[..., None, :]
            hidden = activate(xp, sums)
        return hidden

    return network.at_rows(forward, X[..., : network.inputs], xp)


@functools.lru_cache
def feature_blocks(network: Network) -> Array:
    """The block of each feature: 0 for the last hidden layer, then 1, 2, … for the terms.

    The features of a block share an inferred scale. Any bias comes last, as −1, and has none.
    """
    sizes = [network.hidden[-1], *(len(term.columns) for term in network.terms)]
    return np.repeat([*range(len(sizes)), -1], [*sizes, int(network.readout_bias_var > 0)])


def fixed_features(network: Network) -> Array:
    """Which features belong to a term whose scale is not inferred."""
    fixed = [False, *(not (term.spread or term.parents) for term in network.terms), False]
    return np.array(fixed)[feature_blocks(network)]


def feature_count(network: Network) -> int:
    return len(feature_blocks(network))


@functools.lru_cache
def feature_units(network: Network) -> Array:
    """The prior deviation of each feature's coefficient, at a scale of 1."""
    unit_var, bias = network.readout_var / network.hidden[-1], network.readout_bias_var
    stds = [math.sqrt(unit_var), *(term.std for term in network.terms), math.sqrt(bias)]
    return np.array(stds)[feature_blocks(network)]


def last_term_stds(network: Network, scales: Array, count: int) -> Array:
    """From the features' (readouts, q) scales, the deviation of each of the last few terms."""
    blocks = feature_blocks(network).tolist()
    firsts = [blocks.index(len(network.terms) - k) for k in reversed(range(count))]
    return np.asarray((scales * feature_units(network))[:, firsts])


def readout_features(network: Network, hidden: Tensor, X: Tensor, xp: ModuleType = np) -> Tensor:
    """φ, the terms' columns and any constant, scaled so that the readout's prior is N(0, I)."""
    rows: tuple[int, ...] = hidden.shape[:-1]
    units = feature_units(network).astype(hidden.dtype)
    parts = [hidden]
    if network.terms:
        columns = X[:, network.term_columns].astype(hidden.dtype)
        parts.append(xp.broadcast_to(columns, (*rows, columns.shape[1])))
    if network.readout_bias_var:
        parts.append(xp.ones((*rows, 1), hidden.dtype))
    features = xp.concatenate(parts, axis=-1)
    features *= units.reshape((1,) * len(rows) + (-1,))
    return features


def features_at(
    network: Network,
    layers: Sequence[Tensor],
    biases: Sequence[Tensor],
    X: Tensor,
    xp: ModuleType = np,
) -> Tensor:
    """The readout's features, of shape (..., rows, q), for one candidate or a batch."""
    return readout_features(network, last_hidden(network, layers, biases, X, xp), X, xp)
