"""Choose the infinite-width limit's variances, input scales and noise by their evidence."""

import functools
import itertools
from contextlib import nullcontext
from dataclasses import dataclass
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from scipy import linalg, optimize

from bnnmix.inference.infinite.limit_kernel import Variances, limit_covariance
from bnnmix.inference.infinite.posterior import factor_with_noise, require_room
from bnnmix.inference.on_cpu import float64_on_cpu
from bnnmix.model.arrays import Tensor
from bnnmix.model.network import Network, refuse_terms
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, one_blas_thread, spans
from bnnmix.runtime.progress import progress_bar

_BLOCK_ROWS = 160
# On fewer rows, BLAS's threads cost more by spinning between calls than they save.
_THREADED_ROWS = 2000
_LOG_RANGE = 9.0
# A normal prior of this deviation on each logarithm keeps a short table from overfitting them.
_LOG_SPREAD = 3.0


@dataclass(frozen=True)
class EvidenceFit:
    network: Network
    input_scales: Array
    noise_var: float


def _split(logs: Tensor, depth: int, xp: ModuleType) -> tuple[Variances, Tensor]:
    """The first layer's weight variance stays at 2, since the input scales do its job."""
    values: Tensor = xp.exp(logs)
    weight_var = [2.0, *(2 * values[depth + 2 : 2 * depth + 1])]
    prior = Variances(weight_var, values[:depth], values[depth], values[depth + 1])
    return prior, values[2 * depth + 1 :]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _block(
    activation: str, depth: int, logs: jax.Array, rows: jax.Array, columns: jax.Array
) -> jax.Array:
    prior, scales = _split(logs, depth, jnp)
    return limit_covariance(activation, prior, rows * scales[None], columns * scales[None], jnp)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _block_gradient(
    activation: str, depth: int, logs: jax.Array, slope: jax.Array, *inputs: jax.Array
) -> jax.Array:
    return jax.grad(lambda logs: (_block(activation, depth, logs, *inputs) * slope).sum())(logs)


class _Kernel:
    """The training rows' kernel. It is symmetric, so only half its blocks are computed."""

    def __init__(self, network: Network, X: Array) -> None:
        self._structure, self._rows = (network.activation, len(network.hidden)), len(X)
        # Blocks of equal size share their compiled code, so the last is filled up with zeros.
        size = -(-len(X) // len(spans(len(X), _BLOCK_ROWS)))
        self._X = np.pad(X, ((0, -len(X) % size), (0, 0)))
        self._blocks = list(itertools.combinations_with_replacement(spans(len(self._X), size), 2))

    def matrix(self, logs: Array) -> Array:
        whole = np.empty((len(self._X),) * 2)

        def fill(block: tuple[slice, slice]) -> None:
            with float64_on_cpu():
                whole[block] = _block(*self._structure, logs, *(self._X[part] for part in block))
            whole[block[::-1]] = whole[block].T

        list(map_threads(fill, self._blocks))
        return whole[: self._rows, : self._rows]

    def gradient(self, logs: Array, slope: Array) -> Array:
        """Of a loss whose gradient in the matrix is the symmetric `slope`."""
        padded = np.pad(slope, (0, len(self._X) - self._rows))

        def share(block: tuple[slice, slice]) -> Array:
            inputs = (self._X[part] for part in block)
            with float64_on_cpu():
                found = _block_gradient(*self._structure, logs, padded[block], *inputs)
            return np.asarray(found) * (1 if block[0] == block[1] else 2)

        return np.sum(list(map_threads(share, self._blocks)), axis=0)


def fit_by_evidence(
    network: Network, X: Array, Y: Array, known: Array, floor: float, steps: int, progress: bool
) -> EvidenceFit:
    """`known` is each row's own noise variance. The fitted noise adds to it, from `floor` up."""
    refuse_terms(network, "The infinite limit")
    rows, outputs = Y.shape
    require_room(rows, matrices=5)
    kernel = _Kernel(network, X)

    def loss(position: Array) -> tuple[float, Array]:
        logs, free_noise = position[:-1], np.exp(position[-1])
        lower, _ = factor_with_noise(kernel.matrix(logs), known + floor + free_noise)
        solved = linalg.cho_solve((lower, True), Y, check_finite=False)
        value = (Y * solved).sum() / 2 + outputs * np.log(np.diagonal(lower)).sum()
        inverse = linalg.lapack.dpotri(lower, lower=True, overwrite_c=True)[0]
        inverse += np.tril(inverse, -1).T
        slope = (outputs * inverse - solved @ solved.T) / 2  # of the loss, in the kernel
        gradient = kernel.gradient(logs, slope)
        value += logs @ logs / (2 * _LOG_SPREAD**2)
        gradient = np.r_[gradient + logs / _LOG_SPREAD**2, free_noise * np.trace(slope)]
        return value / rows, gradient / rows

    start = np.r_[np.zeros(2 * len(network.hidden) + 1 + X.shape[1]), np.log(0.1)]
    bounds = [(-_LOG_RANGE, _LOG_RANGE)] * (len(start) - 1) + [(np.log(floor) - 3, 2.0)]
    blas = one_blas_thread() if rows < _THREADED_ROWS else nullcontext()
    with blas, progress_bar("Fitting the kernel", steps, progress) as advance:
        taken = iter(range(1, steps + 2))
        best = optimize.minimize(
            loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=lambda _: advance(next(taken)),
            options={"maxiter": steps, "ftol": 2e-5, "maxcor": 30},
        ).x
    prior, scales = _split(best[:-1], len(network.hidden), np)
    fitted = Network(network.inputs, network.hidden, network.activation, *prior)
    return EvidenceFit(fitted, scales, floor + float(np.exp(best[-1])))
