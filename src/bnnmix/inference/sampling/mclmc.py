"""Microcanonical Langevin Monte Carlo. It has no accept step, so it is fast and slightly biased."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import integrators

from bnnmix.inference.sampling.job import Chain, Job, keeping
from bnnmix.inference.sampling.model import Arrays, Model
from bnnmix.inference.sampling.start import share_of_gradients, start
from bnnmix.inference.sampling.target import relabel, traced_once, value_and_gradient

# The step size is tuned to this variance of the energy error, a dimension. It sets the bias.
_ENERGY_VARIANCE = 3e-4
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


def start_share(job: Job) -> float:
    return share_of_gradients(job, 2 * job.steps)


def begin(job: Job, rng: np.random.Generator, tell: Callable[[float], None]) -> dict[str, Any]:
    dimension = job.model.dimension
    if dimension < 2:
        raise ValueError("mclmc needs at least two parameters. Use method='nuts'.")
    position, labels = start(job, rng, tell)
    momentum = rng.standard_normal(dimension)
    return {
        "position": position,
        "labels": labels,
        "momentum": momentum / np.linalg.norm(momentum),
        "step_size": 0.02,
        "log_curvature": None,
    }


def advance(job: Job, chain: Chain, rng: np.random.Generator) -> float:
    model, arrays, state = job.model, job.arrays, chain.state
    warm_up = math.ceil(job.steps / 3 / _BLOCK)
    keep = keeping(job.draws, max(job.steps // _BLOCK - warm_up, job.draws))
    position, log_curvature = state["position"], state["log_curvature"]
    metric = np.ones(model.dimension)
    if log_curvature is not None:
        metric = np.exp(log_curvature.mean() - log_curvature)

    labels = relabel(model, arrays, state["labels"], position, rng)
    point = integrators.IntegratorState(
        position, state["momentum"], *value_and_gradient(model, arrays, labels, position)
    )
    kicks = rng.standard_normal((_BLOCK, model.dimension), dtype=np.float32)
    point, excess, undone, squares = jax.device_get(
        _glide(model, arrays, labels, point, kicks, np.float64(state["step_size"]), metric)
    )
    state.update(position=point.position, momentum=point.momentum, labels=labels)

    # The error grows as the step's sixth power. The step keeps adapting after warm-up, slowly,
    # because the posterior stiffens as inferred noise shrinks.
    warming = chain.rounds < warm_up
    gain = 0.5 if warming else 0.1
    state["step_size"] *= float(np.clip((excess + 1e-9) ** (-gain / 6), 0.6, 1.6))
    if not warming:
        chain.transitions += _BLOCK
        chain.failures += int(undone)
        chain.keep(point.position, labels, keep[chain.rounds - warm_up])
    elif np.isfinite(squares).all():
        # The mean squared gradient is the mean curvature. Scales and noise are far stiffer than
        # weights, and would otherwise set the step for all.
        latest = np.log(squares + 1 / float(arrays.temperature))
        earlier = latest if log_curvature is None else log_curvature
        state["log_curvature"] = 0.85 * earlier + 0.15 * latest
    return (chain.rounds + 1) / (warm_up + len(keep))
