"""A starting point for a chain: a prior draw, moved uphill by Adam."""

from collections.abc import Callable

import numpy as np

from bnnmix.inference.sampling.engine import Engine
from bnnmix.inference.sampling.job import Job
from bnnmix.model.likelihoods.base import Latent
from bnnmix.model.network import weight_count
from bnnmix.runtime.checks import Array

_RATE = 0.03
_GIBBS_EVERY = 10
# Climbing ends in a network that has memorised the noise, which a chain is slow to forget. So it
# stops after these steps, unless the signal is by then this many times the noise or rows are many.
_FIRST_STEPS, _STRONG_SIGNAL, _MANY_ROWS = 40, 10.0, 20_000


def share_of_gradients(job: Job, later: int) -> float:
    """The start's share of a run that takes about `later` gradients after it."""
    return min(job.climb, job.steps) / (min(job.climb, job.steps) + later)


def start(
    job: Job, engine: Engine, rng: np.random.Generator, tell: Callable[[float], None]
) -> tuple[Array, Latent]:
    """Scales and noise begin at their prior medians."""
    model, inner = job.model, weight_count(job.model.network)
    position, mean, squares = np.zeros((3, model.dimension))
    position[:inner] = rng.standard_normal(inner) if job.initial is None else job.initial
    rows = len(job.arrays.data.X)
    latent, steps = model.likelihood.first_latent(job.arrays.data), min(job.climb, job.steps)
    for step in range(1, steps + 1):
        if step % _GIBBS_EVERY == 1:
            position, latent = engine.gibbs(latent, position, rng, choose=False)
            tell(step / steps)
        gradient = engine.value_and_gradient(latent, position)[1]
        if not np.isfinite(gradient @ gradient):
            gradient = np.zeros_like(gradient)
        # Adam is written out because optax would load JAX, which takes longer than a small fit.
        mean += 0.1 * (gradient - mean)
        squares += 0.001 * (gradient**2 - squares)
        rate = _RATE * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        position += rate * mean / (np.sqrt(squares) + 1e-8)
        if step == _FIRST_STEPS and rows < _MANY_ROWS and _is_noisy(engine, latent, position):
            break
    if not np.isfinite(engine.value_and_gradient(latent, position)[0]):
        raise ValueError(
            "The likelihood cannot be computed: its factorisation fails or overflows. "
            "Scale X and y to about unit size, or raise noise_var."
        )
    return position, latent


def _is_noisy(engine: Engine, latent: Latent, position: Array) -> bool:
    data = engine.arrays.data
    given = engine.model.likelihood.condition(
        engine.view(position), data, latent, np.arange(len(data.X))
    )
    seen = data.seen > 0
    signal, noise = (
        np.var(a, axis=1, where=seen).sum() for a in (given.prediction, data.Y - given.prediction)
    )
    return bool(signal < _STRONG_SIGNAL * noise)


def new_key(rng: np.random.Generator) -> Array:
    """A raw JAX key, made without compiling anything."""
    return rng.integers(2**32, size=2, dtype=np.uint32)
