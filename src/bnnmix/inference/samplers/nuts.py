"""The No-U-Turn sampler: slow and unbiased, so the reference for the others."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.adaptation.window_adaptation import build_schedule
from blackjax.mcmc import hmc, nuts

from bnnmix.inference.model import Arrays, Model
from bnnmix.inference.samplers.job import Chain, Job, keeping
from bnnmix.inference.samplers.start import new_key, start
from bnnmix.inference.target import relabel, traced_once, value_and_gradient

_begin_tuning, _tune, _end_tuning = map(jax.jit, dual_averaging_adaptation(target=0.8))


@functools.partial(jax.jit, static_argnums=0)
def _transition(
    model: Model, arrays: Arrays, labels: Any, state: Any, key: Any, step_size: Any, metric: Any
) -> Any:
    density = functools.partial(traced_once, model, arrays, labels)
    state, info = nuts.build_kernel()(key, state, density, step_size, metric)
    return state.position, info.acceptance_rate, info.is_divergent


def run(job: Job, tell: Callable[[float], None]) -> Chain:
    model, arrays, rng = job.model, job.arrays, np.random.default_rng(job.seed)
    position, labels = start(job, rng, lambda share: None)
    schedule = np.asarray(build_schedule(max(job.steps // 2, 1)))
    keep = keeping(job.draws, max(job.steps - len(schedule), job.draws))
    chain = Chain(transitions=len(keep))
    step_size, metric = np.float64(0.02), np.ones(model.dimension)
    tuning, window = _begin_tuning(step_size), []
    for step in range(len(schedule) + len(keep)):
        labels = relabel(model, arrays, labels, position, rng)
        state = hmc.HMCState(position, *value_and_gradient(model, arrays, labels, position))
        position, accepted, diverged = jax.device_get(
            _transition(model, arrays, labels, state, new_key(rng), step_size, metric)
        )
        if step < len(schedule):
            tuning = _tune(tuning, accepted)
            step_size = np.exp(np.float64(tuning.log_step_size))
            in_window, window_ends = schedule[step]
            if in_window:
                window.append(position)
            if window_ends:  # Stan's estimate, shrunk a little towards a small value
                metric = (len(window) * np.var(window, axis=0) + 5e-3) / (len(window) + 5)
                tuning, window = _begin_tuning(step_size), []
            elif step == len(schedule) - 1:
                step_size = np.float64(_end_tuning(tuning))
        else:
            chain.failures += int(diverged)
            chain.keep(position, labels, keep[step - len(schedule)])
        tell(step / (len(schedule) + len(keep)))
    chain.step_size = float(step_size)
    return chain
