"""The terms of the likelihood in JAX, with the readout integrated out. They need 64-bit mode."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular

from bnnmix.inference.sampling.model import Arrays, Model, Parameters, Rows
from bnnmix.predictive.gaussians import LOG_2PI


def whitened(model: Model, arrays: Arrays, rows: Rows, labels: Any) -> tuple[Any, Any, Any]:
    """Each row's weight, the weighted targets by factorisation, and the rows' own terms."""
    log_weight, offset, variance = rows.labelled(labels)
    weights = arrays.seen * jax.lax.rsqrt(variance)
    # Tempering divides Q by T and leaves log|B| alone, which is the same as dividing y by √T.
    targets = (arrays.Y - offset) * weights * jax.lax.rsqrt(arrays.temperature)
    each_row = arrays.seen * (log_weight - (jnp.log(variance) + LOG_2PI) / 2)
    own = each_row.sum(dtype=jnp.float64) / arrays.temperature
    return weights, targets.reshape(model.separate, -1, targets.shape[-1]), own


def softmax_term(arrays: Arrays, parameters: Parameters, rows: Rows) -> Any:
    logits = (parameters.readout * parameters.feature_scales) @ rows.features.T
    each_row = arrays.Y * jax.nn.log_softmax(logits, axis=0)
    return each_row.sum(dtype=jnp.float64) / arrays.temperature


def inverse_factor(gram: Any) -> tuple[Any, Any]:
    """L⁻¹ and log|L|, for L Lᵀ = I + gram."""
    identity = jnp.eye(len(gram))
    lower = jax.lax.linalg.cholesky(gram + identity, symmetrize_input=False)
    return solve_triangular(lower, identity, lower=True), jnp.log(jnp.diagonal(lower)).sum()


def _collapse(features: Any, weights: Any, scales: Any, Y: Any) -> tuple[Any, Any]:
    """log N(Y; 0, AAᵀ + I) without its constant, and its gradient in each argument.

    A = weights[:, None] · features · scales, and Y is (outputs, rows). The gradient is written
    by hand, since differentiating through the factorisation costs several times as much.
    """
    dtype, outputs = features.dtype, len(Y)
    weights, scales, Y = (array.astype(jnp.float64) for array in (weights, scales, Y))
    A = features.astype(jnp.float64) * weights[:, None] * scales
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
    outer = residuals[0, :, None] * mean[0] if outputs == 1 else residuals.T @ mean
    slope = (outer - outputs * solved).astype(dtype)  # ∂/∂A = e mᵀ − A B⁻¹
    weights, scales = weights.astype(dtype), scales.astype(dtype)
    weighted = slope * features
    gradients = (slope * weights[:, None] * scales, weighted @ scales, weights @ weighted)
    return value, (*gradients, -residuals.astype(dtype))


@jax.custom_vjp
def collapsed(features: Any, weights: Any, scales: Any, Y: Any) -> Any:
    return _collapse(features, weights, scales, Y)[0]


collapsed.defvjp(_collapse, lambda slopes, up: tuple(up.astype(s.dtype) * s for s in slopes))
