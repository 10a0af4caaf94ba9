"""The likelihood of a long table, accumulated over blocks of rows that stay in the cache.

The readout needs only AᵀA and Aᵀy, which a first pass adds up. Given the readout's mean m and
covariance B⁻¹, the gradient is a sum over rows, which a second pass adds up.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient

from bnnmix.inference.sampling.collapsed import inverse_factor, softmax_term, whitened
from bnnmix.inference.sampling.model import BLOCK_ROWS, Arrays, Model, Parameters


def _add_up(function: Any, arrays: Arrays, labels: Any) -> Any:
    """The sum of `function(block's arrays, block's labels)`, in float64."""

    def on_block(number: Any) -> Any:
        def cut(array: Any, axis: int = -1) -> Any:
            return jax.lax.dynamic_slice_in_dim(
                array, number * BLOCK_ROWS, BLOCK_ROWS, axis % array.ndim
            )

        rows = {name: cut(getattr(arrays, name)) for name in ("Y", "seen", "row_noise")}
        return function(arrays._replace(X=cut(arrays.X, 0), **rows), cut(labels))

    zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape), jax.eval_shape(on_block, 0))
    blocks = len(arrays.X) // BLOCK_ROWS
    return jax.lax.fori_loop(
        0, blocks, lambda i, total: jax.tree.map(jnp.add, total, on_block(i)), zeros
    )


def _systems(model: Model, parameters: Parameters, arrays: Arrays, labels: Any) -> Any:
    """For each factorisation the pair (A, targets), and the sum of the rows' own terms."""
    rows = model.at_rows(parameters, arrays, jnp)
    weights, targets, own = whitened(model, arrays, rows, labels)
    scales = parameters.feature_scales
    return [
        (rows.features * weights[i, :, None] * scales[i], targets[i]) for i in range(model.separate)
    ], own


def _readouts(model: Model, parameters: Parameters, arrays: Arrays, labels: Any) -> tuple[Any, Any]:
    """Each factorisation's mean and covariance, and the part of log L that no row owns."""

    def moments(*block: Any) -> Any:
        pairs = jax.tree.map(
            lambda a: a.astype(jnp.float64), _systems(model, parameters, *block)[0]
        )
        return [(A.T @ A, targets @ A) for A, targets in pairs]

    readouts, value = [], 0.0
    for gram, products in _add_up(moments, arrays, labels):
        inverse, half_log_det = inverse_factor(gram)
        mean = products @ inverse.T @ inverse
        readouts.append((mean, inverse.T @ inverse))
        value -= (mean**2).sum() / 2 + len(mean) * half_log_det
    return readouts, value


def _value_and_gradient(model: Model, arrays: Arrays, labels: Any, position: Any) -> Any:
    parameters, pull_back = jax.vjp(
        lambda x: model.parameters(x.astype(arrays.X.dtype), arrays, jnp), position
    )
    readouts, shared = ([], 0.0) if model.softmax else _readouts(model, parameters, arrays, labels)

    def share(parameters: Parameters, block: Arrays, labels: Any) -> Any:
        """A sum with this block's gradient, and beside it the block's value."""
        if model.softmax:
            value = softmax_term(block, parameters, model.at_rows(parameters, block, jnp))
            return value, value
        pairs, value = _systems(model, parameters, block, labels)
        linear = value
        for (A, targets), (mean, covariance) in zip(pairs, readouts, strict=True):
            precise = stop_gradient(A).astype(jnp.float64)
            residuals = stop_gradient(targets) - mean @ precise.T
            outer = residuals[0, :, None] * mean[0] if len(mean) == 1 else residuals.T @ mean
            slope = outer - len(mean) * (precise @ covariance)  # ∂/∂A = e mᵀ − A B⁻¹
            linear += (slope.astype(A.dtype) * A).sum() - (residuals * targets).sum()
            value -= (residuals**2).sum() / 2
        return linear, value

    gradient, value = _add_up(
        functools.partial(jax.grad(share, has_aux=True), parameters), arrays, labels
    )
    gradient = jax.tree.map(lambda g, p: g.astype(p.dtype), gradient, parameters)
    return value + shared, pull_back(gradient)[0]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def blocked_log_likelihood(model: Model, arrays: Arrays, labels: Any, position: Any) -> Any:
    return _value_and_gradient(model, arrays, labels, position)[0]


blocked_log_likelihood.defvjp(_value_and_gradient, lambda _, slope, up: (None, None, up * slope))
