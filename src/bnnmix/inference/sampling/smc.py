"""Sequential Monte Carlo from the prior to the posterior, which gives the evidence on the way."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import hmc
from blackjax.smc import ess, resampling, solver
from scipy.special import logsumexp

from bnnmix.inference.sampling.collapsed import LARGEST_BATCHED
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.start import new_key
from bnnmix.inference.sampling.target import log_likelihood, log_prior
from bnnmix.inference.sampling.traced import TracedEngine
from bnnmix.model.network import feature_count
from bnnmix.runtime.storage import State

_KEPT_SHARE = 0.7  # of the effective sample, at each stage
_LEAPFROG_STEPS = 12
_ACCEPTANCE = 0.7
_MAX_STAGES = 2000


def _over_particles(function: Any, model: Structure, arrays: Arrays, particles: Any) -> Any:
    # Batches help small problems; large ones would only leave the cache.
    rows, features = len(arrays.data.X), feature_count(model.network)
    batch = int(np.clip(2**14 // (rows * features), 1, 64))
    batch = batch if min(rows, features) <= LARGEST_BATCHED else 1
    count = len(jax.tree.leaves(particles)[0])
    while count % batch:  # a remainder would be compiled as a second copy
        batch -= 1
    return jax.lax.map(function, particles, batch_size=batch if batch > 1 else None)


@functools.partial(jax.jit, static_argnums=0)
def _reweigh(
    model: Structure, arrays: Arrays, latent: Any, particles: Any, power: Any, key: Any
) -> Any:
    """The next increase of the likelihood's power, its log weights, and who survives it."""
    score = functools.partial(log_likelihood, model, arrays, latent)
    scores = _over_particles(score, model, arrays, particles)
    # One NaN would spoil the evidence; a particle that cannot be scored gets no weight instead.
    scores = jnp.where(jnp.isfinite(scores), scores, -1e100)
    increase = ess.ess_solver(lambda _: scores, particles, _KEPT_SHARE, 1 - power, solver.dichotomy)
    log_weights = increase * scores
    survivors = resampling.systematic(key, jax.nn.softmax(log_weights), len(particles))
    return increase, log_weights, particles[survivors]


@functools.partial(jax.jit, static_argnums=0)
def _move(
    model: Structure,
    arrays: Arrays,
    latent: Any,
    particles: Any,
    power: Any,
    key: Any,
    step_size: Any,
) -> Any:
    def density(position: Any) -> Any:
        return log_prior(arrays, position) + power * log_likelihood(model, arrays, latent, position)

    def move(item: Any) -> Any:
        position, key, size = item
        state = hmc.init(position, density)
        metric = jnp.ones(model.dimension)
        state, info = hmc.build_kernel()(key, state, density, size, metric, _LEAPFROG_STEPS)
        return state.position, info.acceptance_rate

    # Particles lie in regions of different stiffness, so each tries its own step.
    move_key, size_key = jax.random.split(key)
    sizes = step_size * jnp.exp(
        jax.random.uniform(size_key, (len(particles),), minval=-1, maxval=1)
    )
    items = (particles, jax.random.split(move_key, len(particles)), sizes)
    particles, accepted = _over_particles(move, model, arrays, items)
    return particles, jnp.nan_to_num(accepted).mean()


def start_share(job: Job) -> float:
    return 0.0


def begin(
    job: Job, engine: TracedEngine, rng: np.random.Generator, tell: Callable[[float], None]
) -> State:
    spread = np.sqrt(float(job.arrays.data.temperature))
    particles = spread * rng.standard_normal((job.draws, job.model.dimension))
    return {"particles": particles, "power": 0.0, "step_size": 0.2, "log_evidence": 0.0}


def advance(job: Job, engine: TracedEngine, chain: Chain, rng: np.random.Generator) -> float:
    model, arrays, state = job.model, engine.on_device, chain.state
    latent = model.likelihood.first_latent(job.arrays.data)
    power, step_size = np.float64(state["power"]), np.float64(state["step_size"])
    increase, log_weights, particles = jax.device_get(
        _reweigh(model, arrays, latent, state["particles"], power, new_key(rng))
    )
    state["log_evidence"] += float(logsumexp(log_weights) - np.log(job.draws))
    if not increase > 0 or state["log_evidence"] < -1e90 or chain.rounds > _MAX_STAGES:
        raise ValueError(
            f"smc stalled with the likelihood at power {power:.2g}: it is too sharp, or cannot be "
            "computed. Scale X and y to about unit size, raise noise_var, or use method='mclmc'."
        )
    power = np.float64(1.0) if increase >= 1 - power else power + increase
    for _ in range(job.steps):
        particles, accepted = _move(
            model, arrays, latent, particles, power, new_key(rng), step_size
        )
        step_size = np.minimum(step_size * np.exp(float(accepted) - _ACCEPTANCE), 0.5)
    state.update(particles=np.asarray(particles), power=float(power), step_size=float(step_size))
    if power < 1:
        return float(np.clip(1 + np.log10(power) / 6, 0, 0.99))
    chain.transitions = job.steps * job.draws
    chain.log_evidence = state["log_evidence"] if job.arrays.data.temperature == 1 else None
    for particle in np.asarray(particles):
        chain.keep(particle, latent)
    return 1.0
