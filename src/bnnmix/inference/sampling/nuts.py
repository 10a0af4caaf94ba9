"""The No-U-Turn sampler: slow and unbiased, so the reference for the others."""

import functools
from collections.abc import Callable

import jax
import numpy as np
from blackjax.adaptation.step_size import DualAveragingAdaptationState, dual_averaging_adaptation
from blackjax.adaptation.window_adaptation import build_schedule
from blackjax.mcmc import hmc, nuts

from bnnmix.inference.sampling.job import Chain, Job, keeping
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.start import new_key, share_of_gradients, start
from bnnmix.inference.sampling.target import traced_once
from bnnmix.inference.sampling.traced import TracedEngine
from bnnmix.model.likelihoods.base import Latent
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_begin_tuning, _tune, _end_tuning = map(jax.jit, dual_averaging_adaptation(target=0.8))


@functools.partial(jax.jit, static_argnums=0)
def _transition(
    model: Structure,
    arrays: Arrays,
    latent: Latent,
    state: hmc.HMCState,
    key: Array,
    step_size: float,
    metric: Array,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    density = functools.partial(traced_once, model, arrays, latent)
    state, info = nuts.build_kernel()(key, state, density, step_size, metric)
    return state.position, info.acceptance_rate, info.is_divergent


def start_share(job: Job) -> float:
    return share_of_gradients(job, 200 * job.steps)


def begin(
    job: Job, engine: TracedEngine, rng: np.random.Generator, tell: Callable[[float], None]
) -> State:
    position, latent = start(job, engine, rng, tell)
    state = {"position": position, "latent": latent, "metric": np.ones(job.model.dimension)}
    return state | _fresh_tuning(0.02)


def _fresh_tuning(step_size: float) -> State:
    return {
        "step_size": step_size,
        "tuning": jax.device_get(_begin_tuning(np.float64(step_size))),
        "window": [],
    }


@functools.cache
def _schedule(steps: int) -> Array:
    return np.asarray(build_schedule(max(steps // 2, 1)))


def advance(job: Job, engine: TracedEngine, chain: Chain, rng: np.random.Generator) -> float:
    model, arrays, state, step = job.model, engine.on_device, chain.state, chain.rounds
    schedule = _schedule(job.steps)
    keep = keeping(job.draws, max(job.steps - len(schedule), job.draws))
    position, step_size = state["position"], np.float64(state["step_size"])
    position, latent = engine.gibbs(state["latent"], position, rng)
    point = hmc.HMCState(position, *engine.value_and_gradient(latent, position))
    position, accepted, diverged = jax.device_get(
        _transition(model, arrays, latent, point, new_key(rng), step_size, state["metric"])
    )
    state.update(position=position, latent=latent)
    if step >= len(schedule):
        chain.transitions += 1
        chain.failures += int(diverged)
        chain.keep(position, latent, keep[step - len(schedule)])
        return (step + 1) / (len(schedule) + len(keep))

    tuning = jax.device_get(_tune(DualAveragingAdaptationState(*state["tuning"]), accepted))
    state.update(tuning=tuning, step_size=float(np.exp(tuning.log_step_size)))
    in_window, window_ends = schedule[step]
    if in_window:
        state["window"].append(position)
    if window_ends:  # Stan's estimate, shrunk a little towards a small value
        count = len(state["window"])
        state["metric"] = (count * np.var(state["window"], axis=0) + 5e-3) / (count + 5)
        state.update(_fresh_tuning(state["step_size"]))
    elif step == len(schedule) - 1:
        state["step_size"] = float(_end_tuning(tuning))
    return (step + 1) / (len(schedule) + len(keep))
