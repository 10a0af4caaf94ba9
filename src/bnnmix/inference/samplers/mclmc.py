"""Microcanonical Langevin Monte Carlo. It has no accept step, so it is fast and slightly biased."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import integrators

from bnnmix.inference.model import Arrays, Model
from bnnmix.inference.samplers.job import Chain, Job, keeping
from bnnmix.inference.samplers.start import start
from bnnmix.inference.target import relabel, traced_once, value_and_gradient

# The step size is tuned to this variance of the energy error, a dimension. It sets the bias.
_ENERGY_VARIANCE = 1e-3
# A step whose squared error is this many times too large is undone.
_UNDO_RATIO = 1000.0
# Steps between two updates of the noise labels and of the tuning.
_BLOCK = 20


@functools.partial(jax.jit, static_argnums=0)
def _glide(
    model: Model, arrays: Arrays, labels: Any, state: Any, kicks: Any, step_size: Any, metric: Any
) -> Any:
    """One step for each row of standard normal `kicks`.

    This is BlackJAX's kernel around its integrator, less its four random vectors a step: XLA
    takes as long to draw those as to compute a gradient.
    """
    density = functools.partial(traced_once, model, arrays, labels)
    integrate = integrators.isokinetic_mclachlan(density, metric)
    dimension = model.dimension
    # The direction is forgotten over a distance of √dimension.
    kick_size = jnp.sqrt(jnp.expm1(2 * step_size / math.sqrt(dimension)) / dimension)

    def step(state: Any, kick: Any) -> Any:
        momentum = state.momentum + kick_size * kick
        state = state._replace(momentum=momentum / jnp.linalg.norm(momentum))
        moved, kinetic_change = integrate(state, step_size)
        error = (kinetic_change - moved.logdensity + state.logdensity) ** 2
        error /= dimension * _ENERGY_VARIANCE
        sound = error < _UNDO_RATIO  # false for NaN too
        turned = state._replace(momentum=kick / jnp.linalg.norm(kick))
        state = jax.tree.map(lambda new, old: jnp.where(sound, new, old), moved, turned)
        return state, (jnp.where(sound, error, _UNDO_RATIO), ~sound, state.logdensity_grad**2)

    state, (errors, undone, squares) = jax.lax.scan(step, state, kicks)
    return state, errors.mean(), undone.sum(), squares.mean(axis=0)


def run(job: Job, tell: Callable[[float], None]) -> Chain:
    model, arrays, rng = job.model, job.arrays, np.random.default_rng(job.seed)
    if model.dimension < 2:
        raise ValueError("mclmc needs at least two parameters. Use method='nuts'.")
    position, labels = start(job, rng, lambda share: tell(0.05 * share))
    momentum = rng.standard_normal(model.dimension)
    momentum /= np.linalg.norm(momentum)
    step_size, metric = np.float64(0.02), np.ones(model.dimension)
    log_curvature = None
    warm_up = math.ceil(job.steps / 3 / _BLOCK)
    keep = keeping(job.draws, max(job.steps // _BLOCK - warm_up, job.draws))
    chain = Chain(transitions=len(keep) * _BLOCK)
    for block in range(warm_up + len(keep)):
        labels = relabel(model, arrays, labels, position, rng)
        state = integrators.IntegratorState(
            position, momentum, *value_and_gradient(model, arrays, labels, position)
        )
        kicks = rng.standard_normal((_BLOCK, model.dimension), dtype=np.float32)
        state, excess, undone, squares = jax.device_get(
            _glide(model, arrays, labels, state, kicks, step_size, metric)
        )
        position, momentum = state.position, state.momentum
        # The error grows as the step's sixth power. The step keeps adapting after warm-up, slowly,
        # because the posterior stiffens as inferred noise shrinks.
        gain = 0.5 if block < warm_up else 0.1
        step_size *= np.clip((excess + 1e-9) ** (-gain / 6), 0.6, 1.6)
        if block < warm_up and np.isfinite(squares).all():
            # The mean squared gradient is the mean curvature. Scales and noise are far stiffer
            # than weights, and would otherwise set the step for all.
            latest = np.log(squares + 1 / float(arrays.temperature))
            log_curvature = (
                latest if log_curvature is None else 0.85 * log_curvature + 0.15 * latest
            )
            metric = np.exp(log_curvature.mean() - log_curvature)
        if block >= warm_up:
            chain.failures += int(undone)
            chain.keep(position, labels, keep[block - warm_up])
        tell(0.05 + 0.95 * block / (warm_up + len(keep)))
    chain.step_size = float(step_size)
    return chain
