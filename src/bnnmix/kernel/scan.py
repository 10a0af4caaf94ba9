"""log L of many candidates: the compiled twin of `network.py` followed by `readout.py`.

With n rows and q features, work is "by rows" when n < q: the features are laid out (q, n) and the
n × n matrix AAᵀ + noise is factored. Otherwise they are laid out (n, q), with the targets as more
columns, and I + AᵀA/noise is factored. The targets always ride along in the factorisation.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bnnmix.kernel.activations import ACTIVATIONS, activate
from bnnmix.kernel.algebra import factor, multiply, padded
from bnnmix.kernel.generator import RUN, fill
from bnnmix.kernel.simd import compiled
from bnnmix.model.network import Network, feature_count, prior_stds
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array


class _Problem(NamedTuple):
    inputs: Array  # Xᵀ with a constant row for the biases, flat
    Y: Array  # (n, outputs)
    noise: Array  # (levels, n) variances
    by_rows: bool
    prefixes: Array  # how many leading rows each output is scored on alone; empty to add them up
    even_noise: bool  # every row has the same noise
    layers: Array  # (depth, 2): the weights' rows, the biases' row included, and their columns
    gains: Array  # (depth,) multiplies a layer's product
    constants: Array  # (depth,) the value that follows a layer's units, for the next bias
    activation: int
    features: int
    feature_var: float  # the features are stored divided by the root of this
    row_stride: int  # of a buffer with a column for each data row
    stride: int  # of the features and of the Gram matrix


class _Buffers(NamedTuple):
    weights: Array
    features: Array
    spare: Array
    gram: Array
    factor: Array
    readout: Array


@compiled()
def _forward(p: _Problem, work: _Buffers) -> None:
    n, outputs = p.Y.shape
    W, depth, ld = work.weights, len(p.layers), p.row_stride
    source, start = p.inputs, 0
    for layer in range(depth):
        fan_in, width, gain = p.layers[layer, 0], p.layers[layer, 1], p.gains[layer]
        H = work.features if (depth - layer) % 2 else work.spare
        if layer < depth - 1 or p.by_rows:
            multiply(W, start, width, source, 0, ld, H, ld, 0, width, n, fan_in, gain, 0.0, False)
            activate(H, width * ld, p.activation)
            for i in range(n):
                H[np.uint64(width * ld + i)] = p.constants[layer]
        else:
            multiply(
                source, 0, ld, W, start, width, H, p.stride, 0, n, width, fan_in, gain, 0.0, False
            )
            activate(H, n * p.stride, p.activation)
            for i in range(n):
                H[i * p.stride + width] = p.constants[layer]
                for output in range(outputs):
                    H[i * p.stride + p.features + output] = p.Y[i, output]
        source, start = H, start + fan_in * width


@compiled(fastmath={"contract", "reassoc"})
def _score_by_rows(p: _Problem, work: _Buffers, out: Array) -> None:
    n, outputs = p.Y.shape
    A, ld, levels = work.features, p.stride, len(p.noise)
    multiply(A, 0, ld, A, 0, ld, work.gram, ld, 0, n, n, p.features, p.feature_var, 0.0, True)
    U = work.factor if levels > 1 else work.gram
    for level in range(levels):
        if levels > 1:
            for i in range(n * ld):
                U[i] = work.gram[i]
        for i in range(n):
            U[i * ld + i] += p.noise[level, i]
            for output in range(outputs):
                U[i * ld + n + output] = p.Y[i, output]
        total = outputs * factor(U, ld, n, n + outputs)
        if len(p.prefixes):
            # The leading part of a Cholesky factor is the factor of the leading rows.
            for output in range(outputs):
                partial = 0.0 * total  # which passes on a failure's NaN
                for i in range(p.prefixes[output]):
                    partial += U[i * ld + n + output] ** 2 / 2 + np.log(U[i * ld + i])
                out[level * outputs + output] = -partial
            continue
        for i in range(n):
            for output in range(outputs):
                total += np.float64(U[i * ld + n + output]) ** 2
        out[level] = -total / 2


@compiled(forceinline=True, fastmath={"contract", "reassoc"})
def _dot(matrix: Array, start: int, vector: Array, count: int) -> Any:
    total = vector.dtype.type(0)
    for j in range(count):
        total += matrix[np.uint64(start + j)] * vector[j]
    return total


@compiled(fastmath={"contract", "reassoc"})
def _score_by_features(p: _Problem, work: _Buffers, out: Array) -> None:
    n, outputs = p.Y.shape
    A, U, m, ld, q = work.features, work.factor, work.readout, p.stride, p.features
    for level in range(len(p.noise)):
        if level == 0 or not p.even_noise:
            B = A if p.even_noise else work.spare
            if not p.even_noise:
                for i in range(n):
                    scale = 1 / np.sqrt(p.noise[level, i])
                    for j in range(ld):
                        B[np.uint64(i * ld + j)] = A[np.uint64(i * ld + j)] * scale
            multiply(B, 0, ld, B, 0, ld, work.gram, ld, 0, q, q + outputs, n, 1.0, 0.0, True)
        gain = U.dtype.type(p.feature_var / (p.noise[level, 0] if p.even_noise else 1.0))
        for i in range(q * ld):
            U[i] = gain * work.gram[i]
        for i in range(q):
            U[i * ld + i] += 1
        total = outputs * factor(U, ld, q, q + outputs)
        # |e|² + |m|², as a sum of squares: the shorter difference of two norms loses digits.
        for output in range(outputs):
            for j in range(ld):
                m[j] = 0
            for i in range(q - 1, -1, -1):
                for j in range(i):  # left of the diagonal the factor holds leftovers
                    U[np.uint64(i * ld + j)] = 0
                m[i] = (U[i * ld + q + output] - _dot(U, i * ld, m, ld)) / U[i * ld + i]
                total += np.float64(m[i]) ** 2 / p.feature_var
            for i in range(n):
                total += (p.Y[i, output] - _dot(A, i * ld, m, ld)) ** 2 / p.noise[level, i]
        out[level] = -total / 2


@compiled()
def _scan(p: _Problem, work: _Buffers, seed: Any, indices: Array, given: Array, out: Array) -> None:
    for row in range(len(out)):
        if len(given):
            for i in range(given.shape[1]):
                work.weights[i] = given[row, i]
        else:
            fill(work.weights, given.shape[1], seed, indices[row])
        _forward(p, work)
        if p.by_rows:
            _score_by_rows(p, work, out[row])
        else:
            _score_by_features(p, work, out[row])


def _aligned(size: int, dtype: Any) -> Array:
    raw = np.zeros(size + 16, dtype)
    start = -raw.ctypes.data % 64 // raw.itemsize
    return raw[start : start + size]


class Scanner:
    """Scores candidates on one data set. Threads may share it: each call has its own buffers.

    Args:
        Y: Targets of shape (n, outputs).
        noise: Variances of shape (levels, n).
        drawn: Whether candidates come from the generator, or are given.
        prefixes: For each output, how many leading rows to score it on. Each noise level then
            gives a score for each output.
    """

    def __init__(
        self,
        network: Network,
        X: Array,
        Y: Array,
        noise: Array,
        dtype: Any,
        drawn: bool,
        prefixes: tuple[int, ...] = (),
    ) -> None:
        (n, outputs), q = Y.shape, feature_count(network)
        itemsize = np.dtype(dtype).itemsize
        by_rows = n < q or bool(prefixes)
        stride = padded((n if by_rows else q) + outputs, itemsize)
        row_stride = stride if by_rows else padded(n, itemsize)
        feature_var = network.readout_var / network.hidden[-1]
        stds = prior_stds(network) if drawn else [(1.0, 1.0)] * len(network.hidden)
        constants = [bias / weight for weight, bias in stds]
        constants.append(math.sqrt(network.readout_bias_var / feature_var))
        layers = np.array(network.shapes, dtype=np.int64)
        layers[:, 0] += [bias > 0 for _, bias in stds]
        inputs = _aligned((network.inputs + 1) * row_stride, dtype)
        inputs.reshape(-1, row_stride)[:, :n] = np.vstack([X.T, np.full(n, constants[0])])
        self._problem = _Problem(
            inputs=inputs,
            Y=np.array(Y, dtype=np.float64, order="C"),
            noise=np.array(noise, dtype=np.float64, order="C"),
            by_rows=by_rows,
            prefixes=np.array(prefixes, dtype=np.int64),
            even_noise=bool(np.all(noise == noise[:, :1])),
            layers=layers,
            gains=np.array([weight for weight, _ in stds]),
            constants=np.array(constants[1:]),
            activation=list(ACTIVATIONS).index(network.activation),
            features=q,
            feature_var=feature_var,
            row_stride=row_stride,
            stride=stride,
        )
        self.weights_at = int(layers.prod(axis=1).sum())
        activity = row_stride * padded(max(network.hidden) + 1 + outputs, itemsize)
        self._sizes = (self.weights_at + 2 * RUN, activity, activity, stride**2, stride**2, stride)
        log_noise = np.zeros(len(noise)) if by_rows else np.log(noise).sum(axis=1)
        self._constant = -outputs * (n * LOG_2PI + log_noise) / 2
        if prefixes:
            self._constant = -np.tile(prefixes, len(noise)) * LOG_2PI / 2

    def drawn(self, seed: int, indices: Array) -> Array:
        """log L of the prior draws `indices`, (candidates, levels); NaN where factoring failed."""
        return self._run(seed, np.array(indices, dtype=np.int64), np.empty((0, self.weights_at)))

    def given(self, layers: tuple[Array, ...], biases: tuple[Array, ...]) -> Array:
        """The same for candidates that are in memory."""
        count = len(layers[0])
        parts = [
            part.reshape(count, -1) for pair in zip(layers, biases, strict=True) for part in pair
        ]
        return self._run(0, np.arange(count, dtype=np.int64), np.concatenate(parts, axis=1))

    def _run(self, seed: int, indices: Array, given: Array) -> Array:
        work = _Buffers(*(_aligned(size, self._problem.inputs.dtype) for size in self._sizes))
        out = np.empty((len(indices), len(self._constant)))
        _scan(self._problem, work, np.uint64(seed), indices, given, out)
        return out + self._constant
