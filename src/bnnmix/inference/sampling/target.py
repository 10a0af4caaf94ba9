"""The model's log density in JAX, with the readout integrated out. It needs 64-bit mode."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from bnnmix.inference.sampling.blocked import blocked_log_likelihood
from bnnmix.inference.sampling.collapsed import collapsed, inverse_factor, softmax_term, whitened
from bnnmix.inference.sampling.model import Arrays, Model, Rows
from bnnmix.predictive.gaussians import LOG_2PI


def _evaluate(model: Model, arrays: Arrays, position: Any) -> tuple[Any, Rows]:
    parameters = model.parameters(position.astype(arrays.X.dtype), arrays, jnp)
    return parameters, model.at_rows(parameters, arrays, jnp)


def log_likelihood(model: Model, arrays: Arrays, labels: Any, position: Any) -> Any:
    """log L, tempered, together with the probability of the rows' noise labels."""
    if arrays.in_blocks and not model.network.mixes_rows:
        return blocked_log_likelihood(model, arrays, labels, position)
    parameters, rows = _evaluate(model, arrays, position)
    if model.softmax:
        return softmax_term(arrays, parameters, rows)
    weights, targets, own = whitened(model, arrays, rows, labels)
    return own + sum(
        collapsed(rows.features, weights[i], parameters.feature_scales[i], targets[i])
        for i in range(model.separate)
    )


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
        inverse, _ = inverse_factor(A.T @ A)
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
