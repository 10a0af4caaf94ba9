"""The scan in JAX, for a GPU: the same candidates as the compiled kernel's, bit for bit."""

import functools
from collections.abc import Callable, Sequence
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular
from numpy.typing import DTypeLike

from bnnmix.kernel import generator
from bnnmix.kernel.simd import Lanes
from bnnmix.model.network import (
    Network,
    feature_count,
    features_at,
    unpack,
    weight_count,
)
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import jax_device
from bnnmix.runtime.parallel import spans

_HOST_BATCH_BYTES = 2**25
_DEVICE_MEMORY_SHARE = 0.25
_Weights = tuple[Sequence[jax.Array], Sequence[jax.Array]]


def _operator(
    function: Callable[[jax.Array, jax.Array], jax.Array], swap: bool = False
) -> Callable[..., "_Lanes"]:
    def apply(self: "_Lanes", other: "_Lanes | float") -> "_Lanes":
        operands = [self.value, self.like(other).value]
        return _Lanes(function(*(operands[::-1] if swap else operands)))

    return apply


class _Lanes:
    """Runs the generator's formulas on JAX arrays, as `simd.Lanes` runs them on registers.

    XLA fuses float32 products and sums, which changes their last bit. So each step is taken in
    float64 and rounded to float32's precision, which gives exactly the unfused result.
    """

    def __init__(self, value: jax.Array) -> None:
        self.value = value if value.dtype == jnp.uint32 else lax.reduce_precision(value, 8, 23)

    __add__ = __radd__ = _operator(jnp.add)
    __mul__ = __rmul__ = _operator(jnp.multiply)
    __sub__, __rsub__ = _operator(jnp.subtract), _operator(jnp.subtract, swap=True)
    __truediv__ = _operator(jnp.divide)
    __and__, __or__ = _operator(jnp.bitwise_and), _operator(jnp.bitwise_or)
    __xor__ = _operator(jnp.bitwise_xor)
    __lshift__, __rshift__ = _operator(jnp.left_shift), _operator(jnp.right_shift)

    def like(self, other: "_Lanes | float") -> "_Lanes":
        return other if isinstance(other, _Lanes) else _Lanes(jnp.array(other, self.value.dtype))

    def call(self, name: str, *others: "_Lanes | int") -> "_Lanes":
        if name == "sqrt":
            return _Lanes(jnp.sqrt(self.value))
        low, turn = map(self.like, others)  # fshl
        return self << turn | low >> (32 - turn)

    def convert(self, instruction: str, _: object) -> "_Lanes":
        value = self.value
        if instruction == "sitofp":
            value = lax.bitcast_convert_type(value, jnp.int32)
        elif instruction == "bitcast" and value.dtype == jnp.uint32:
            value = lax.bitcast_convert_type(value, jnp.float32)
        elif instruction == "bitcast":
            return _Lanes(lax.bitcast_convert_type(value.astype(jnp.float32), jnp.uint32))
        return _Lanes(value.astype(jnp.float64))

    def where(self, _: str, bound: int, then: "_Lanes", otherwise: "_Lanes") -> "_Lanes":
        """The generator only compares with !=."""
        return _Lanes(jnp.where(self.value != bound, then.value, otherwise.value))


def _as_lanes(values: jax.Array) -> Lanes:
    return cast(Lanes, _Lanes(values))


def _words(values: jax.Array) -> tuple[Lanes, Lanes]:
    values = values.astype(jnp.uint64)
    return _as_lanes(values.astype(jnp.uint32)), _as_lanes((values >> 32).astype(jnp.uint32))


@functools.partial(jax.jit, static_argnums=2)
def normals(seed: jax.Array, candidates: jax.Array, count: int) -> jax.Array:
    """What `generator.normals` gives. It needs 64-bit mode."""
    key = generator.threefry(_words(seed), *_words(candidates[:, None, None]))
    runs = -(-count // generator.RUN)
    counters = _as_lanes(jnp.arange(runs * generator.RUN // 2, dtype="uint32").reshape(1, runs, -1))
    halves = [half.value for half in generator.normal_pair(key, counters)]
    return jnp.stack(halves, axis=2).reshape(len(candidates), -1)[:, :count]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _log_likelihoods(
    network: Network,
    prefixes: tuple[int, ...],
    weights: _Weights,
    X: jax.Array,
    Y: jax.Array,
    noise: jax.Array,
) -> jax.Array:
    features = features_at(network, weights[0], weights[1], X, jnp)
    (n, outputs), q = Y.shape, features.shape[-1]
    by_rows = n < q or bool(prefixes)

    def at_level(variances: jax.Array) -> jax.Array:
        stds, log_noise = jnp.sqrt(variances)[None, :, None], jnp.log(variances)[None]
        A, T = features / stds, Y[None] / stds
        gram = A @ A.mT if by_rows else A.mT @ A
        lower = lax.linalg.cholesky(gram + jnp.eye(gram.shape[-1], dtype=A.dtype)[None])
        right = jnp.broadcast_to(T, (len(A), n, outputs)) if by_rows else A.mT @ T
        white = solve_triangular(lower, right, lower=True)
        log_pivots = 2 * jnp.log(jnp.diagonal(lower, axis1=1, axis2=2))
        if prefixes:
            terms = white**2 + (log_pivots + log_noise + LOG_2PI)[..., None]
            return -(terms * (np.arange(n)[None, :, None] < np.array(prefixes))).sum(axis=1) / 2
        if not by_rows:  # as a sum of squares, which keeps its digits
            mean = solve_triangular(lower, white, lower=True, trans=1)
            white = jnp.concatenate([mean, T - A @ mean], axis=1)
        log_det = log_pivots.sum(axis=1) + log_noise.sum() + n * LOG_2PI
        return -((white**2).sum(axis=(1, 2)) + outputs * log_det) / 2

    return lax.map(at_level, noise).swapaxes(0, 1).reshape(len(features), -1)


class JaxScanner:
    """Has the methods of `scan.Scanner`, and works in batches that fit the device's memory."""

    def __init__(
        self,
        network: Network,
        X: Array,
        Y: Array,
        noise: Array,
        dtype: DTypeLike,
        device: str,
        prefixes: tuple[int, ...] = (),
    ) -> None:
        self._score = functools.partial(_log_likelihoods, network, prefixes)
        self._network, self._dtype, self._device = network, dtype, jax_device(device)
        with jax.enable_x64():
            self._data = jax.device_put([a.astype(dtype) for a in (X, Y, noise)], self._device)
        size = len(X) if prefixes else min(len(X), feature_count(network))
        each = 8 * (4 * weight_count(network) + 4 * len(X) * max(network.hidden) + 3 * size**2)
        limit = (self._device.memory_stats() or {}).get("bytes_limit")
        budget = _DEVICE_MEMORY_SHARE * limit if limit else _HOST_BATCH_BYTES
        self.batch_size = 2 ** int(np.clip(np.log2(budget / each), 0, 16))

    def drawn(self, seed: int, indices: Array) -> Array:
        def weights(batch: Array) -> _Weights:
            drawn = normals(np.uint64(seed), indices[batch], weight_count(self._network))
            return unpack(self._network, drawn.astype(self._dtype), jnp)

        return self._run(weights, len(indices))

    def given(self, layers: Sequence[Array], biases: Sequence[Array]) -> Array:
        def weights(batch: Array) -> _Weights:
            return jax.tree.map(lambda a: a[batch].astype(self._dtype), (layers, biases))

        return self._run(weights, len(layers[0]))

    def _run(self, weights: Callable[[Array], _Weights], count: int) -> Array:
        # Batches are padded to a power of two, so that few shapes are compiled.
        size = min(self.batch_size, 1 << (count - 1).bit_length())
        # Without "highest", a GPU multiplies float32 with ten bits of mantissa.
        precise = jax.default_matmul_precision("highest")
        with jax.enable_x64(), jax.default_device(self._device), precise:
            parts = []
            for span in spans(count, size):
                batch = np.minimum(span.start + np.arange(size), count - 1)
                parts.append(np.asarray(self._score(weights(batch), *self._data)))
        return np.concatenate(parts)[:count].astype(np.float64)
