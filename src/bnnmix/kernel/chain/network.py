"""The network's forward and backward pass in float32, from and to a position of standard normals.

After the hidden layers comes a linear head, which belongs to the likelihood.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import extending, types

from bnnmix.kernel.chain.vectors import (
    ACTIVATIONS,
    activate,
    aligned,
    chain_rule,
    dot,
    mix,
    padded,
    product,
)
from bnnmix.kernel.linking import Separately
from bnnmix.kernel.simd import OPTIONS, callee, compiled
from bnnmix.model.network import Network, prior_stds, weight_count
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array

# Rows go through all the layers this many at a time, while they are in the first cache.
BLOCK = 32
# The columns of `Net.layers`: the inputs, their stride and offset; then the outputs' stride and
# offset; and the offset of the weights, whose biases follow them as one more row.
FAN_IN, LD_IN, IN, LD_OUT, OUT, WEIGHTS = range(6)


class Head(NamedTuple):
    """A linear map of the last hidden layer. Its normals are the last of the position."""

    maps: int
    weight_std: float  # 0 for no weights
    bias_std: float  # 0 for no biases
    scaled: bool  # whether its weights have the first readout's scale
    skipped: int = 0  # normals between its weights and its biases, which the likelihood applies


class Net(NamedTuple):
    """Each row of weights is a run of the position, times one scale of the table."""

    rows: int
    padded_rows: int
    activation: int
    layers: Array
    runs: Array  # (weight rows, 6): start in the position, in `weights`, length, and 3 drivers
    run_scales: Array  # (weight rows, 5): log median, 3 loads, and the latest scale
    weights: Array
    weight_slopes: Array
    transposed: Array
    inputs: Array
    values: Array  # a block of scratch, each layer's outputs, then the head's
    slopes: Array  # laid out as `values`
    direct: Array  # the likelihood's own slope in the last hidden layer


def pack(network: Network, table: ScaleTable, head_start: int, head: Head, X: Array) -> Net:
    """The position holds the weights, the table's normals, and from `head_start` on the head's."""
    rows, layers, runs, run_scales = padded(len(X)), [], [], []
    shapes = [*network.shapes, (network.hidden[-1], head.maps)]
    stds = [*prior_stds(network), (head.weight_std, head.bias_std)]
    inner = weight_count(network)
    start = value = weight = scale = 0
    for layer, ((fan_in, width), (weight_std, bias_std)) in enumerate(
        zip(shapes, stds, strict=True)
    ):
        ld_in, ld_out, is_head = padded(fan_in), padded(width), layer == len(network.hidden)
        out = value + rows * ld_in if layer else BLOCK * padded(max(network.hidden))
        layers.append((fan_in, ld_in, value, ld_out, out, weight))
        start = head_start if is_head else start
        entries = [(row, weight_std) for row in range(fan_in)] + [(ld_in, bias_std)]
        for row, std in entries if width else ():
            if not std:
                continue
            start += head.skipped * (is_head and row == ld_in)
            k = scale if is_head else scale + row
            scaled = row < fan_in and (head.scaled or not is_head)
            drivers, loads = (table.drivers[k], table.loads[k]) if scaled else (np.zeros(3),) * 2
            runs.append((start, weight + row * ld_out, width, *np.where(loads, inner + drivers, 0)))
            run_scales.append((math.log(std) + (table.log_median[k] if scaled else 0), *loads, 0))
            start += width
        value, weight, scale = out, weight + (ld_in + 1) * ld_out, scale + fan_in
    size = value + rows * padded(head.maps)
    inputs = aligned(rows * layers[0][LD_IN], np.float32)
    inputs.reshape(rows, -1)[: len(X), : network.inputs] = X[:, : network.inputs]
    return Net(
        len(X),
        rows,
        list(ACTIVATIONS).index(network.activation),
        np.array(layers, np.int64),
        np.array(runs, np.int64),
        np.array(run_scales, float),
        aligned(weight, np.float32),
        aligned(weight, np.float32),
        aligned(weight, np.float32),
        inputs,
        aligned(size, np.float32),
        aligned(size, np.float32),
        aligned(rows * layers[-1][LD_IN], np.float32),
    )


def last_hidden(net: Net) -> Array:
    """(rows, width), as the latest forward pass left it."""
    width, stride, start = net.layers[-1, [FAN_IN, LD_IN, IN]]
    return net.values[start : start + net.rows * stride].reshape(net.rows, -1)[:, :width]


def add_log_l(work: NamedTuple, net: Net, position: Array, gradient: Array) -> float:
    """A likelihood's log L, after `forward`. Each registers its own code with `implements`.

    It writes its slopes in the head's outputs to `net.slopes` and in the last hidden layer to
    `net.direct`, and adds any others to `gradient`.
    """
    raise NotImplementedError


def implements(kind: type) -> Callable[[Callable[..., float]], Callable[..., float]]:
    def register(code: Callable[..., float]) -> Callable[..., float]:
        options = OPTIONS | {"pipeline_class": Separately}

        @extending.overload(add_log_l, jit_options=options, strict=False)  # type: ignore[arg-type]
        def choose(work: types.BaseNamedTuple, *_: types.Type) -> Callable[..., float] | None:
            return code if getattr(work, "instance_class", None) is kind else None

        return code

    return register


@compiled()
def forward(net: Net, position: Array) -> None:
    run_forward(net, position)


@callee()
def run_forward(net: Net, position: Array) -> None:
    layers, runs, scales, W, H = net.layers, net.runs, net.run_scales, net.weights, net.values
    for r in range(len(runs)):
        log_scale = scales[r, 0]
        for k in range(3):
            log_scale += scales[r, 1 + k] * position[runs[r, 3 + k]]
        scales[r, 4] = math.exp(log_scale)
        start = runs[r, 0]
        mix(W, runs[r, 1], scales[r, 4], position, start, 0.0, position, start, runs[r, 2])
    for top in range(0, net.rows, BLOCK):
        rows = min(BLOCK, net.padded_rows - top)
        for n in range(len(layers)):
            ld_in, ld, w = layers[n, LD_IN], layers[n, LD_OUT], layers[n, WEIGHTS]
            source, out = layers[n, IN] + top * ld_in, layers[n, OUT] + top * ld
            bias, depth = w + ld_in * ld, layers[n, FAN_IN]
            below = H if n else net.inputs
            product(H, out, ld, W, bias, 0, below, source, ld_in, 1, W, w, ld, rows, ld, depth)
            if n < len(layers) - 1:
                activate(H, out, net.slopes, out, rows * ld, net.activation)


@callee()
def backward(net: Net, gradient: Array) -> None:
    """Add the slopes that `add_log_l` left to `gradient`."""
    layers, runs, scales, H, D = net.layers, net.runs, net.run_scales, net.values, net.slopes
    W, G, T, head = net.weights, net.weight_slopes, net.transposed, len(net.layers) - 1
    for i in range(len(G)):
        G[i] = 0
    for n in range(1, head + 1):
        ld_in, ld, w = layers[n, LD_IN], layers[n, LD_OUT], layers[n, WEIGHTS]
        for i in range(ld_in):
            for j in range(ld):
                T[np.uint64(w + j * ld_in + i)] = W[np.uint64(w + i * ld + j)]
    # The biases' place in `transposed` is never written, and serves as a row of zeros.
    for top in range(0, net.rows, BLOCK):
        rows = min(BLOCK, net.padded_rows - top)
        for n in range(head, -1, -1):
            ld_in, ld, w = layers[n, LD_IN], layers[n, LD_OUT], layers[n, WEIGHTS]
            source, out = layers[n, IN] + top * ld_in, layers[n, OUT] + top * ld
            below, fan_in = H if n else net.inputs, layers[n, FAN_IN]
            product(G, w, ld, G, w, ld, below, source, 1, ld_in, D, out, ld, fan_in, ld, rows)
            start, first, stride = T, w - ld_in, 0
            if n == head:
                start, first, stride, bias = net.direct, top * ld_in, ld_in, w + ld_in * ld
                for i in range(rows):
                    mix(G, bias, 1.0, G, bias, 1.0, D, out + i * ld, ld)
            if n:
                product(
                    H, 0, ld_in, start, first, stride, D, out, ld, 1, T, w, ld_in, rows, ld_in, ld
                )
                chain_rule(D, source, H, 0, G, w - ld_in, rows, ld_in)
    for r in range(len(runs)):
        at, place, count = runs[r, 0], runs[r, 1], runs[r, 2]
        mix(gradient, at, 1.0, gradient, at, scales[r, 4], G, place, count)
        along = dot(G, place, W, place, count)
        for k in range(3):
            gradient[runs[r, 3 + k]] += scales[r, 1 + k] * along
