"""The model that the samplers explore, as a function of one vector of standard normals.

It is written over an array namespace: JAX differentiates it, and NumPy turns its draws into a
posterior.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.network import (
    Network,
    feature_count,
    last_hidden,
    readout_features,
    unpack,
    weight_count,
)
from bnnmix.model.noise import Noise, noise_components
from bnnmix.model.scales import Scales
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# The noise's further components start rare: this is the prior mean of their logits.
_EXTRA_LOGIT = -2.0
# A table of at least this many blocks is taken one block at a time.
BLOCK_ROWS, _FEWEST_BLOCKS = 1024, 12


class Arrays(NamedTuple):
    """The model's numbers. Compiled code takes them as arguments, so any values can reuse it."""

    X: Array  # (rows, inputs)
    Y: Array  # (outputs, rows), with 0 in the gaps
    seen: Array  # (outputs, rows), 1 where Y was measured
    row_noise: Array  # (1 or outputs, rows), known for that row alone
    constant_noise: Array  # (1 or outputs,)
    noise_scale: Array
    temperature: Array
    scales: tuple[Array, ...]  # see `Scales.arrays`; empty for none
    frozen: tuple[Array, ...] = ()  # a mask over the inner weights, and the values that they keep

    @property
    def in_blocks(self) -> bool:
        return len(self.X) >= BLOCK_ROWS * _FEWEST_BLOCKS and len(self.X) % BLOCK_ROWS == 0

    def padded(self) -> "Arrays":
        """Add up to 3 % of unseen rows, so that tables of similar length share compiled code."""
        rows = len(self.X)
        step = BLOCK_ROWS if rows >= BLOCK_ROWS * _FEWEST_BLOCKS else 2 ** (rows.bit_length() - 6)
        extra = -rows % max(8, step)
        after = ((0, 0), (0, extra))
        return self._replace(
            X=np.pad(self.X, after[::-1]),
            Y=np.pad(self.Y, after),
            seen=np.pad(self.seen, after),
            row_noise=np.pad(self.row_noise, after, constant_values=1.0),
        )


class Parameters(NamedTuple):
    """One candidate. The input scales are already part of the first layer."""

    layers: list[Any]
    biases: list[Any]
    input_scales: Any  # (inputs,), or None
    feature_scales: Any  # (1 or outputs, q)
    noise_head: Any  # (1 or outputs, 3M, width + 1), or None
    readout: Any  # (outputs, q) for the softmax likelihood, or None


class Rows(NamedTuple):
    """A candidate at the training rows. The noise has shape (1 or outputs, M, rows)."""

    features: Any  # (rows, q)
    log_weights: Any
    offsets: Any
    variances: Any

    def labelled(self, labels: Any) -> tuple[Any, Any, Any]:
        """The log weight, offset and variance of each row's own component, given one-hot."""
        log_weight, offset, variance = ((part * labels).sum(axis=-2) for part in self[1:])
        return log_weight, offset, variance


@dataclass(frozen=True)
class Model:
    """The model's structure, which decides what code is compiled."""

    network: Network
    outputs: int
    noise: Noise | None = None  # its scale and floor are in `Arrays`
    scaled: bool = False
    softmax: bool = False

    @property
    def components(self) -> int:
        return self.noise.components if self.noise else 1

    @property
    def features(self) -> int:
        return feature_count(self.network)

    @property
    def separate(self) -> int:
        """How many factorisations there are: outputs with the same noise share one."""
        return self.outputs if self.noise and not self.noise.shared else 1

    @property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        network = self.network
        shapes: dict[str, tuple[int, ...]] = {"weights": (weight_count(network),)}
        if self.scaled:
            shapes |= {"inputs": (network.inputs,), "shared": (), "scale": (self.separate, 1)}
        if self.noise:
            columns = network.hidden[-1] + 1 if self.noise.varies else 1
            shapes["noise"] = (self.separate, 3 * self.components - 2, columns)
        if self.softmax:
            shapes["readout"] = (self.outputs, self.features)
        return shapes

    @property
    def dimension(self) -> int:
        return sum(map(math.prod, self._shapes.values()))

    def first_labels(self, rows: int) -> Array:
        """Every row in the noise's main component, one-hot."""
        labels = np.zeros((self.separate, self.components, rows), np.float32)
        labels[:, 0] = 1
        return labels

    def parameters(self, position: Any, arrays: Arrays, xp: Any) -> Parameters:
        network, parts, start = self.network, {}, 0
        for name, shape in self._shapes.items():
            parts[name] = position[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        if arrays.frozen:
            mask, values = arrays.frozen
            parts["weights"] = xp.where(mask, values, parts["weights"])
        layers, biases = unpack(network, parts["weights"], xp)
        input_scales = None
        feature_scales = xp.ones((self.separate, self.features), position.dtype)
        if self.scaled:
            median, spread, shared, groups, readout_spread = arrays.scales
            input_scales = median * xp.exp(
                spread * parts["inputs"][groups] + shared * parts["shared"]
            )
            layers[0] = layers[0] * input_scales[:, None]
            is_weight = np.arange(self.features) < network.hidden[-1]
            feature_scales = xp.where(is_weight, xp.exp(readout_spread * parts["scale"]), 1.0)
        head = self._noise_head(parts["noise"], arrays.noise_scale, xp) if self.noise else None
        return Parameters(layers, biases, input_scales, feature_scales, head, parts.get("readout"))

    def _noise_head(self, normals: Any, scale: Any, xp: Any) -> Any:
        """The main component sets the size; the others' deviations and offsets are relative."""
        assert self.noise is not None
        width = self.network.hidden[-1]
        bias = np.eye(width + 1, dtype=normals.dtype)[-1]
        maps = normals * (bias + (1 - bias) / math.sqrt(width) if self.noise.varies else bias)
        main = maps[:, :1] * (1 + (self.noise.spread - 1) * bias)
        logits, offsets, log_stds = xp.split(maps[:, 1:], 3, axis=1)
        size, zero = scale * xp.exp(main[..., -1:]), xp.zeros_like(main)
        rows = [zero, logits + _EXTRA_LOGIT * bias, zero, offsets * size, main, main + log_stds]
        return xp.concatenate(rows, axis=1)

    def at_rows(self, parameters: Parameters, arrays: Arrays, xp: Any) -> Rows:
        hidden = last_hidden(self.network, parameters.layers, parameters.biases, arrays.X, xp)
        features = readout_features(self.network, hidden, xp)
        known = (arrays.row_noise + arrays.constant_noise[:, None])[:, None]
        if parameters.noise_head is None:
            return Rows(features, xp.zeros_like(known), xp.zeros_like(known), known)
        log_weights, offsets, variances = noise_components(
            parameters.noise_head, hidden, arrays.noise_scale, xp
        )
        return Rows(features, log_weights, offsets, variances + known)


def build_model(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None,
    noise: Noise | None = None,
    scales: Scales | None = None,
    temperature: float = 1.0,
    likelihood: str = "gaussian",
) -> tuple[Model, Arrays]:
    """Check the arguments that `sample`, `log_density` and `from_draws` share."""
    checks.instance("network", network, Network)
    for name, value, kind in (("noise", noise, Noise), ("scales", scales, Scales)):
        if value is not None:
            checks.instance(name, value, kind)
    softmax = checks.choice("likelihood", likelihood, ("gaussian", "softmax")) == "softmax"
    inferred = not softmax and (noise is not None or noise_var is None)
    separate = inferred and not (noise and noise.shared)
    inputs = network.check_inputs(X)
    Y = checks.targets(y, len(inputs), gaps=separate).T
    outputs, rows = Y.shape
    if softmax:
        if noise is not None or noise_var is not None:
            raise ValueError("The softmax likelihood has no noise. Leave out noise_var and noise.")
        if outputs < 2 or not (np.isin(Y, (0, 1)).all() and (Y.sum(axis=0) == 1).all()):
            raise ValueError("For the softmax, y must be one-hot: np.eye(classes)[labels].")
    if inferred and noise is None:
        size = float(np.nanstd(Y) or np.nanmax(np.abs(Y)) or 1.0)
        noise = Noise(scale=Noise.scale * size, floor=1e-4 * size)

    row_noise, constant = np.zeros((1, rows)), np.zeros(1)
    if noise_var is not None:
        each_output = separate and np.shape(noise_var) == (rows, outputs)
        columns = checks.floats("noise_var", noise_var).T if each_output else [noise_var]
        known = np.array([checks.per_row("noise_var", c, rows, zero=inferred) for c in columns])
        row_noise, constant = (known, constant) if np.ndim(noise_var) else (row_noise, known[:, 0])
    if noise:
        if np.size(noise.floor) not in (1, outputs):
            raise ValueError(f"floor must be one number, or one for each of {outputs} outputs.")
        constant = constant + np.full(outputs if separate else 1, noise.floor) ** 2
    arrays = Arrays(
        X=inputs,
        Y=np.nan_to_num(Y),
        seen=1.0 * ~np.isnan(Y),
        row_noise=row_noise,
        constant_noise=constant,
        noise_scale=np.array(noise.scale if noise else 1.0),
        temperature=np.array(checks.number("temperature", temperature)),
        scales=scales.arrays(network.inputs) if scales else (),
    )
    structure = replace(noise, scale=1.0, floor=0.0) if noise else None
    return Model(network, outputs, structure, scales is not None, softmax), arrays
