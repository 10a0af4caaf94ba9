"""The network's forward and backward pass in float32, from and to a position of standard normals.

After the hidden layers comes a linear head, which belongs to the likelihood.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numba import extending, types

from bnnmix.kernel import shortcuts
from bnnmix.kernel.chain.vectors import (
    ACTIVATIONS,
    activate,
    add_scaled,
    aligned,
    chain_rule,
    dot,
    mix,
    padded,
    product,
)
from bnnmix.kernel.simd import OPTIONS, callee, compiled
from bnnmix.model.lookups import Lookups
from bnnmix.model.network import Network, prior_stds, weight_count
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array

# Rows go through all the layers this many at a time, while they are in the first cache.
BLOCK = 32
# The columns of `Net.layers`: the inputs, their stride and offset; then the outputs' stride and
# offset; and the offset of the weights, whose biases follow them as one more row.
FAN_IN, LD_IN, IN, LD_OUT, OUT, WEIGHTS = range(6)
# The columns of `Net.tables` are the counts of a table's entries and columns, and its values'
# stride; then where it starts among the values, the weights and, last, the sums.


class Head(NamedTuple):
    """A linear map of the last hidden layer. Its normals are the last of the position."""

    maps: int
    weight_std: float  # 0 for no weights
    bias_std: float  # 0 for no biases
    scaled: bool  # whether its weights have the first readout's scale
    skipped: int = 0  # normals between its weights and its biases, which the likelihood applies
    leading: int = 0  # likewise, before its weights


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
    tables: Array  # see `model/lookups.py`. The first layer's own inputs are the dense ones.
    table_values: Array
    sums: Array  # the first layer's, at each table's entries; `backward` leaves their slopes here
    lookups: Array  # (rows, lookups), offsets into `sums`
    shares: Array


def pack(
    network: Network, table: ScaleTable, head_start: int, head: Head, X: Array, lookups: Lookups
) -> Net:
    """The position holds the weights, the table's normals, and from `head_start` on the head's."""
    rows, widths = padded(len(X)), [*network.hidden, head.maps]
    layers: list[tuple[int, ...]] = []
    value = weight = 0
    for fan_in, width in zip([len(lookups.dense), *network.hidden], widths, strict=True):
        ld_in, ld_out = padded(fan_in), padded(width)
        out = value + rows * ld_in if layers else BLOCK * padded(max(network.hidden))
        layers.append((fan_in, ld_in, value, ld_out, out, weight))
        value, weight = out, weight + (ld_in + 1) * ld_out
    size, ld = value + rows * padded(head.maps), layers[0][LD_OUT]

    first_places = np.zeros(network.inputs, int)
    first_places[lookups.dense] = ld * np.arange(len(lookups.dense))
    tables, values, sums = np.zeros((len(lookups.tables), 6), np.int64), [np.zeros(0)], 0
    for row, columns, entries in zip(tables, lookups.columns, lookups.tables, strict=True):
        whole = np.zeros([padded(count, 1) for count in entries.shape])
        whole[: len(entries), : len(columns)] = entries
        row[:] = *entries.shape, whole.shape[1], sum(map(len, values)), weight, sums
        first_places[columns] = weight + ld * np.arange(len(columns))
        weight, sums = weight + ld * whole.shape[1], sums + ld * len(whole)
        values.append(whole.ravel())

    inputs = aligned(rows * layers[0][LD_IN], np.float32)
    inputs.reshape(rows, layers[0][LD_IN])[: len(X), : len(lookups.dense)] = X[:, lookups.dense]
    return Net(
        len(X),
        rows,
        list(ACTIVATIONS).index(network.activation),
        np.array(layers, np.int64),
        *_runs(network, table, head_start, head, layers, first_places),
        aligned(weight, np.float32),
        aligned(weight, np.float32),
        aligned(weight, np.float32),
        inputs,
        aligned(size, np.float32),
        aligned(size, np.float32),
        aligned(rows * layers[-1][LD_IN], np.float32),
        tables,
        np.concatenate(values, dtype=np.float32),
        aligned(sums, np.float32),
        np.ascontiguousarray(lookups.entries * ld + tables[lookups.table_of, -1], np.uint32),
        np.ascontiguousarray(lookups.shares),
    )


def _runs(
    network: Network,
    table: ScaleTable,
    head_start: int,
    head: Head,
    layers: Sequence[tuple[int, ...]],
    first_places: Array,
) -> tuple[Array, Array]:
    """`Net.runs` and `Net.run_scales`. `first_places` are those of the first layer's rows."""
    shapes = [*network.shapes, (network.hidden[-1], head.maps)]
    stds = [*prior_stds(network), (head.weight_std, head.bias_std)]
    runs, run_scales, start, scale = [], [], 0, 0
    for depth, ((fan_in, width), (weight_std, bias_std)) in enumerate(
        zip(shapes, stds, strict=True)
    ):
        _, ld_in, _, ld_out, _, weight = layers[depth]
        is_head, rows = depth == len(network.hidden), np.arange(fan_in)
        start = head_start + head.leading if is_head else start
        if weight_std and width:
            scales = scale + rows * (not is_head)
            log_medians, drivers, loads = (a[scales] * (head.scaled or not is_head) for a in table)
            places = weight + rows * ld_out if depth else first_places
            drivers = np.where(loads, weight_count(network) + drivers, 0)
            runs.append(np.c_[start + rows * width, places, np.full(fan_in, width), drivers])
            run_scales.append(np.c_[math.log(weight_std) + log_medians, loads, np.zeros(fan_in)])
            start += fan_in * width
        if bias_std and width:
            start += head.skipped * is_head
            runs.append(np.array([[start, weight + ld_in * ld_out, width, 0, 0, 0]]))
            run_scales.append(np.array([[math.log(bias_std), 0, 0, 0, 0]]))
            start += width
        scale += fan_in
    return np.vstack(runs).astype(np.int64, order="C"), np.vstack(run_scales).copy(order="C")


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
        options = OPTIONS | shortcuts.pipeline()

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
    # The first layer's place in `transposed` is never written, and serves as a row of zeros.
    zeros, ld, first = net.transposed, layers[0, LD_OUT], layers[0, OUT]
    lookups, shares, sums = net.lookups, net.shares, net.sums
    for t in range(len(net.tables)):
        entries, columns, stride, at, w, out = net.tables[t]
        E = net.table_values
        product(sums, out, ld, zeros, 0, 0, E, at, stride, 1, W, w, ld, entries, ld, columns)
    for top in range(0, net.rows, BLOCK):
        rows = min(BLOCK, net.padded_rows - top)
        for n in range(len(layers)):
            ld_in, ld, w = layers[n, LD_IN], layers[n, LD_OUT], layers[n, WEIGHTS]
            source, out = layers[n, IN] + top * ld_in, layers[n, OUT] + top * ld
            bias, depth = w + ld_in * ld, layers[n, FAN_IN]
            below = H if n else net.inputs
            product(H, out, ld, W, bias, 0, below, source, ld_in, 1, W, w, ld, rows, ld, depth)
            # Rows come innermost, so that no sum waits for the one before it.
            for k in range(lookups.shape[1] if n == 0 else 0):
                for i in range(top, min(top + rows, net.rows)):
                    cell = np.uint64(i), np.uint64(k)
                    add_scaled(H, first + i * ld, shares[cell], sums, lookups[cell], ld)
            if n < len(layers) - 1:
                activate(H, out, net.slopes, out, rows * ld, net.activation)


@callee()
def backward(net: Net, gradient: Array) -> None:
    """Add the slopes that `add_log_l` left to `gradient`."""
    layers, runs, scales, H, D = net.layers, net.runs, net.run_scales, net.values, net.slopes
    W, G, T, head = net.weights, net.weight_slopes, net.transposed, len(net.layers) - 1
    for i in range(len(G)):
        G[i] = 0
    lookups, shares, sums = net.lookups, net.shares, net.sums
    for i in range(len(sums)):
        sums[i] = 0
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
            for i in range(top, min(top + rows, net.rows) if n == 0 else 0):
                for k in range(lookups.shape[1]):
                    cell = np.uint64(i), np.uint64(k)
                    add_scaled(sums, lookups[cell], shares[cell], D, out + (i - top) * ld, ld)
    for t in range(len(net.tables)):
        entries, columns, stride, at, w, out = net.tables[t]
        E, ld = net.table_values, layers[0, LD_OUT]
        product(G, w, ld, G, w, ld, E, at, 1, stride, sums, out, ld, columns, ld, entries)
    for r in range(len(runs)):
        at, place, count = runs[r, 0], runs[r, 1], runs[r, 2]
        mix(gradient, at, 1.0, gradient, at, scales[r, 4], G, place, count)
        along = dot(G, place, W, place, count)
        for k in range(3):
            gradient[runs[r, 3 + k]] += scales[r, 1 + k] * along
