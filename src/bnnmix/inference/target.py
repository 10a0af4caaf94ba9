"""The model's log density in JAX, with the readout integrated out. It needs 64-bit mode."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular

from bnnmix.inference.model import Arrays, Model, Rows
from bnnmix.readout import LOG_2PI


def _inverse_factor(gram: Any) -> tuple[Any, Any]:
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
        inverse, half_log_det = _inverse_factor(A @ A.T)
        precision = inverse.T @ inverse
        residuals = Y @ precision
        mean, solved = residuals @ A, precision @ A
    else:
        inverse, half_log_det = _inverse_factor(A.T @ A)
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
def _collapsed(features: Any, weights: Any, scales: Any, Y: Any) -> Any:
    return _collapse(features, weights, scales, Y)[0]


_collapsed.defvjp(_collapse, lambda slopes, up: tuple(up.astype(s.dtype) * s for s in slopes))


def _evaluate(model: Model, arrays: Arrays, position: Any) -> tuple[Any, Rows]:
    parameters = model.parameters(position.astype(arrays.X.dtype), arrays, jnp)
    return parameters, model.at_rows(parameters, arrays, jnp)


def log_likelihood(model: Model, arrays: Arrays, labels: Any, position: Any) -> Any:
    """log L, tempered, together with the probability of the rows' noise labels."""
    parameters, rows = _evaluate(model, arrays, position)
    temperature = arrays.temperature
    if model.softmax:
        logits = (parameters.readout * parameters.feature_scales) @ rows.features.T
        return (arrays.Y * jax.nn.log_softmax(logits, axis=0)).sum(dtype=jnp.float64) / temperature
    log_weight, offset, variance = rows.labelled(labels)
    weights = arrays.seen * jax.lax.rsqrt(variance)
    # Tempering divides Q by T and leaves log|B| alone, which is the same as dividing y by √T.
    targets = (arrays.Y - offset) * weights * jax.lax.rsqrt(temperature)
    blocks = targets.reshape(model.separate, -1, targets.shape[-1])
    collapsed = sum(
        _collapsed(rows.features, weights[i], parameters.feature_scales[i], blocks[i])
        for i in range(model.separate)
    )
    each_row = arrays.seen * (log_weight - (jnp.log(variance) + LOG_2PI) / 2)
    return collapsed + each_row.sum(dtype=jnp.float64) / temperature


def log_prior(arrays: Arrays, position: Any) -> Any:
    return -(position @ position + len(position) * LOG_2PI) / (2 * arrays.temperature)


def log_posterior(model: Model, arrays: Arrays, labels: Any, position: Any) -> Any:
    return log_prior(arrays, position) + log_likelihood(model, arrays, labels, position)


# Samplers call this from compiled code too, where its trace is then made only once.
value_and_gradient = jax.jit(jax.value_and_grad(log_posterior, argnums=3), static_argnums=0)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def traced_once(model: Model, arrays: Arrays, labels: Any, position: Any) -> Any:
    """`log_posterior`, for BlackJAX to differentiate."""
    return value_and_gradient(model, arrays, labels, position)[0]


traced_once.defvjp(value_and_gradient, lambda _, gradient, up: (None, None, up * gradient))


@functools.partial(jax.jit, static_argnums=0)
def _draw_labels(
    model: Model, arrays: Arrays, labels: Any, position: Any, normals: Any, uniforms: Any
) -> Any:
    parameters, rows = _evaluate(model, arrays, position)
    _, offset, variance = rows.labelled(labels)
    weights = arrays.seen * jax.lax.rsqrt(variance)
    functions = []
    for i, scales in enumerate(parameters.feature_scales):
        features = rows.features.astype(jnp.float64) * scales
        A = features * weights[i, :, None]
        inverse, _ = _inverse_factor(A.T @ A)
        white = inverse @ (((arrays.Y[i] - offset[i]) * weights[i]) @ A)
        functions.append(features @ ((white + jnp.sqrt(arrays.temperature) * normals[i]) @ inverse))
    errors = (arrays.Y - jnp.stack(functions)).astype(labels.dtype)[:, None] - rows.offsets
    scores = rows.log_weights - (errors**2 / rows.variances + jnp.log(rows.variances)) / 2
    gumbel = -jnp.log(-jnp.log(uniforms))
    chosen = jnp.argmax(scores / arrays.temperature + gumbel, axis=1)
    return jax.nn.one_hot(chosen, model.components, dtype=labels.dtype, axis=1)


def relabel(model: Model, arrays: Arrays, labels: Any, position: Any, rng: Any) -> Any:
    """A Gibbs step: draw the readout given the labels, then each row's label given the readout."""
    if model.components == 1:
        return labels
    normals = rng.standard_normal((model.outputs, model.features))
    uniforms = rng.random(labels.shape, dtype="float32")
    return _draw_labels(model, arrays, labels, position, normals, uniforms)
