"""A starting point for a chain: a prior draw, moved uphill by Adam."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from bnnmix.inference.sampling.job import Job
from bnnmix.inference.sampling.target import relabel, value_and_gradient
from bnnmix.model.network import weight_count

ADAM_STEPS = 300
_RELABEL_EVERY = 10
_adam = optax.adam(0.03)


@jax.jit
def _climb(position: Any, state: Any, gradient: Any) -> tuple[Any, Any]:
    update, state = _adam.update(-jnp.where(jnp.isfinite(gradient), gradient, 0.0), state)
    return position + update, state


def share_of_gradients(job: Job, later: int) -> float:
    """The start's share of a run that takes about `later` gradients after it."""
    return min(ADAM_STEPS, job.steps) / (min(ADAM_STEPS, job.steps) + later)


def start(job: Job, rng: np.random.Generator, tell: Callable[[float], None]) -> tuple[Any, Any]:
    """A position and noise labels. Scales and noise begin at their prior medians."""
    model, arrays = job.model, job.arrays
    position = np.zeros(model.dimension)
    position[: weight_count(model.network)] = rng.standard_normal(weight_count(model.network))
    labels, state = model.first_labels(len(arrays.X)), jax.jit(_adam.init)(position)
    steps = min(ADAM_STEPS, job.steps)
    for step in range(steps):
        if step % _RELABEL_EVERY == 0:
            labels = relabel(model, arrays, labels, position, rng)
            tell(step / steps)
        gradient = value_and_gradient(model, arrays, labels, position)[1]
        position, state = _climb(position, state, gradient)
    if not np.isfinite(value_and_gradient(model, arrays, labels, position)[0]):
        raise ValueError(
            "The likelihood cannot be computed: its factorisation fails or overflows. "
            "Scale X and y to about unit size, or raise noise_var."
        )
    return position, labels


def new_key(rng: np.random.Generator) -> Any:
    """A raw JAX key, made without compiling anything."""
    return rng.integers(2**32, size=2, dtype=np.uint32)
