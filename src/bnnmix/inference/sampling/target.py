"""The model's log density in JAX, with the readout integrated out. It needs 64-bit mode."""

import functools

import jax
import jax.numpy as jnp

from bnnmix.inference.sampling.collapsed import collapsed
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.model.likelihoods.base import Latent
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array


def log_likelihood(model: Structure, arrays: Arrays, latent: Latent, position: Array) -> Array:
    """log L, tempered, together with the probability of the latent state."""
    view = model.view(position.astype(arrays.data.X.dtype), arrays, jnp)
    return model.likelihood.log_l(view, arrays.data, latent, jnp, collapsed)


def log_prior(arrays: Arrays, position: Array) -> Array:
    return -(position @ position + len(position) * LOG_2PI) / (2 * arrays.data.temperature)


def log_posterior(model: Structure, arrays: Arrays, latent: Latent, position: Array) -> Array:
    return log_prior(arrays, position) + log_likelihood(model, arrays, latent, position)


def explicit_log_posterior(model: Structure, arrays: Arrays, position: Array) -> Array:
    """Of a position that goes on with the likelihood's `explicit_size` normals."""
    view, extra = model.view(position[: model.dimension], arrays, jnp), position[model.dimension :]
    log_l = model.likelihood.explicit_log_l(view, arrays.data, extra, jnp)
    return log_prior(arrays, position) + log_l


# Samplers call this from compiled code too, where its trace is then made only once.
value_and_gradient = jax.jit(jax.value_and_grad(log_posterior, argnums=3), static_argnums=0)
explicit_value_and_gradient = jax.jit(
    jax.value_and_grad(explicit_log_posterior, argnums=2), static_argnums=0
)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def traced_once(model: Structure, arrays: Arrays, latent: Latent, position: Array) -> Array:
    """`log_posterior`, for BlackJAX to differentiate."""
    return value_and_gradient(model, arrays, latent, position)[0]


traced_once.defvjp(value_and_gradient, lambda _, gradient, up: (None, None, up * gradient))
