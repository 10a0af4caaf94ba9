"""The readout's closed form in JAX. It needs 64-bit mode."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

# Up to this size a factor is found without LAPACK, whose batches can hang when two threads
# factor at once. Larger matrices must not be batched.
LARGEST_BATCHED = 16


def inverse_factor(gram: Array) -> tuple[Array, Array]:
    """L⁻¹ and log|L|, for L Lᵀ = I + gram."""
    size = len(gram)
    identity = jnp.eye(size)
    if size > LARGEST_BATCHED:
        lower = jax.lax.linalg.cholesky(gram + identity, symmetrize_input=False)
        return solve_triangular(lower, identity, lower=True), jnp.log(jnp.diagonal(lower)).sum()

    def eliminate(i: int, rows: Array) -> Array:
        row = rows[i] * jax.lax.rsqrt(rows[i, i])
        below = jnp.where(jnp.arange(size) > i, row[:size], 0.0)
        return jnp.where((jnp.arange(size) == i)[:, None], row[None], rows - jnp.outer(below, row))

    rows = jax.lax.fori_loop(0, size, eliminate, jnp.hstack([gram + identity, identity]))
    return rows[:, size:], jnp.log(jnp.diagonal(rows)).sum()


def _collapse(
    features: Array, weights: Array, scales: Array, Y: Array
) -> tuple[Array, tuple[Array, ...]]:
    """log N(Y; 0, AAᵀ + I) without its constant, and its gradient in each argument.

    A = weights[:, None] · features · scales, and Y is (outputs, rows). The gradient is written
    by hand, since differentiating through the factorisation costs several times as much.
    """
    dtype, outputs = features.dtype, len(Y)
    weights, scales, Y = (array.astype(jnp.float64) for array in (weights, scales, Y))
    A = features.astype(jnp.float64) * weights[:, None] * scales[None]
    if A.shape[0] < A.shape[1]:
        inverse, half_log_det = inverse_factor(A @ A.T)
        precision = inverse.T @ inverse
        residuals = Y @ precision
        mean, solved = residuals @ A, precision @ A
    else:
        inverse, half_log_det = inverse_factor(A.T @ A)
        covariance = inverse.T @ inverse
        mean = (Y @ A) @ inverse.T @ inverse
        residuals, solved = Y - mean @ A.T, A @ covariance
    value = -((residuals**2).sum() + (mean**2).sum()) / 2 - outputs * half_log_det
    outer = residuals.T * mean if outputs == 1 else residuals.T @ mean
    slope = (outer - outputs * solved).astype(dtype)  # ∂/∂A = e mᵀ − A B⁻¹
    weights, scales = weights.astype(dtype), scales.astype(dtype)
    weighted = slope * features
    gradients = (slope * weights[:, None] * scales[None], weighted @ scales, weights @ weighted)
    return value, (*gradients, -residuals.astype(dtype))


@jax.custom_vjp
def collapsed(features: Array, weights: Array, scales: Array, Y: Array) -> Array:
    return _collapse(features, weights, scales, Y)[0]


collapsed.defvjp(_collapse, lambda slopes, up: tuple(up.astype(s.dtype) * s for s in slopes))
