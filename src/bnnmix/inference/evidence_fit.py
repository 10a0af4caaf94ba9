"""Choose the infinite-width limit's variances, input scales and noise by their evidence."""

import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import linalg, optimize

from bnnmix.checks import Array
from bnnmix.inference.infinite import factor_with_noise, require_room
from bnnmix.inference.limit_kernel import Variances, limit_covariance
from bnnmix.network import Network
from bnnmix.parallel import spans
from bnnmix.progress import progress_bar

_BLOCK_ENTRIES = 2**17
_LOG_RANGE = 9.0
# A normal prior of this deviation on each logarithm keeps a short table from overfitting them.
_LOG_SPREAD = 3.0


@dataclass(frozen=True)
class EvidenceFit:
    network: Network
    input_scales: Array
    noise_var: float


def _split(logs: Any, depth: int, xp: Any) -> tuple[Variances, Any]:
    """The first layer's weight variance stays at 2, since the input scales do its job."""
    values = xp.exp(logs)
    weight_var = [2.0, *(2 * values[depth + 2 : 2 * depth + 1])]
    return Variances(weight_var, values[:depth], *values[depth : depth + 2]), values[
        2 * depth + 1 :
    ]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _block(activation: str, depth: int, logs: Any, rows: Any, X: Any) -> Any:
    prior, scales = _split(logs, depth, jnp)
    return limit_covariance(activation, prior, rows * scales, X * scales, jnp)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _block_gradient(activation: str, depth: int, logs: Any, rows: Any, X: Any, slope: Any) -> Any:
    return jax.grad(lambda logs: (_block(activation, depth, logs, rows, X) * slope).sum())(logs)


def fit_by_evidence(
    network: Network, X: Array, Y: Array, known: Array, floor: float, steps: int, progress: bool
) -> EvidenceFit:
    """`known` is each row's own noise variance. The fitted noise adds to it, from `floor` up."""
    rows, outputs = Y.shape
    require_room(rows, matrices=5)
    structure = (network.activation, len(network.hidden))
    # Blocks of equal size share their compiled code, so the last is filled up with zeros.
    size = -(-rows // len(spans(rows, _BLOCK_ENTRIES // rows)))
    extra = ((0, -rows % size), (0, 0))
    blocks = np.pad(X, extra).reshape(-1, size, X.shape[1])

    def loss(position: Array) -> tuple[float, Array]:
        logs, free_noise = position[:-1], np.exp(position[-1])
        matrix = np.concatenate([_block(*structure, logs, block, X) for block in blocks])[:rows]
        lower, _ = factor_with_noise(matrix, known + floor + free_noise)
        solved = linalg.cho_solve((lower, True), Y, check_finite=False)
        value = (Y * solved).sum() / 2 + outputs * np.log(np.diagonal(lower)).sum()
        inverse = linalg.lapack.dpotri(lower, lower=True, overwrite_c=True)[0]
        inverse += np.tril(inverse, -1).T
        slope = (outputs * inverse - solved @ solved.T) / 2  # of the loss, in the kernel
        slopes = np.pad(slope, extra).reshape(-1, size, rows)
        pairs = zip(blocks, slopes, strict=True)
        gradient = np.sum([_block_gradient(*structure, logs, b, X, s) for b, s in pairs], axis=0)
        value += logs @ logs / (2 * _LOG_SPREAD**2)
        gradient = np.r_[gradient + logs / _LOG_SPREAD**2, free_noise * np.trace(slope)]
        return value / rows, gradient / rows

    start = np.r_[np.zeros(2 * len(network.hidden) + 1 + X.shape[1]), np.log(0.1)]
    bounds = [(-_LOG_RANGE, _LOG_RANGE)] * (len(start) - 1) + [(np.log(floor) - 3, 2.0)]
    with jax.enable_x64(), progress_bar("Fitting the kernel", steps, progress) as advance:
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
