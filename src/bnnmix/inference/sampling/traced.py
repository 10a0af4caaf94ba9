"""The engine that runs in JAX: for any prior and likelihood, on any device."""

import functools
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.integrators import IntegratorState, isokinetic_mclachlan

from bnnmix.inference.sampling.engine import Engine, Integrated, Integration
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.target import traced_once, value_and_gradient
from bnnmix.model.likelihoods.base import Latent
from bnnmix.runtime.checks import Array

if TYPE_CHECKING:
    from bnnmix.inference.sampling.selecting import TermSampler


@functools.partial(jax.jit, static_argnums=0)
def _integrate(
    model: Structure, arrays: Arrays, latent: Latent, state: IntegratorState, plan: Integration
) -> tuple[IntegratorState, jax.Array, jax.Array, jax.Array]:
    """BlackJAX's kernel around its integrator, with one step for each kick.

    The random vectors are given, since XLA takes as long to draw one as to compute a gradient.
    """
    density = functools.partial(traced_once, model, arrays, latent)
    integrate = isokinetic_mclachlan(density, plan.root_metric**2)

    def step(state: IntegratorState, both: tuple) -> tuple[IntegratorState, tuple]:
        kick, size = both
        momentum = state.momentum + size * kick
        state = state._replace(momentum=momentum / jnp.linalg.norm(momentum))
        moved, kinetic_change = integrate(state, plan.step_size)
        error = (kinetic_change - moved.logdensity + state.logdensity) ** 2
        sound = error < plan.undo_above  # false for NaN too
        turned = state._replace(momentum=kick / jnp.linalg.norm(kick))
        state = jax.tree.map(lambda new, old: jnp.where(sound, new, old), moved, turned)
        return state, (jnp.where(sound, error, plan.undo_above), ~sound, state.logdensity_grad**2)

    state, each_step = jax.lax.scan(step, state, (plan.kicks, plan.kick_size))
    errors, undone, squares = each_step
    return state, errors.mean(), undone.sum(), squares.mean(axis=0)


class TracedEngine(Engine):
    """Make and use it in 64-bit mode, on its device. The readout is in float64 for any `dtype`."""

    def __init__(self, model: Structure, arrays: Arrays, dtype: type[np.floating]) -> None:
        super().__init__(model, arrays)
        self._dtype = dtype
        self.on_device = jax.device_put(
            self._cast(arrays._replace(data=arrays.data._replace(term_prior=None), lookups=None))
        )

    @functools.cached_property
    def term_sampler(self) -> "TermSampler":
        from bnnmix.inference.sampling.compiled import CompiledEngine  # which loads numba

        return CompiledEngine(self.model, self.arrays).term_sampler

    def _cast(self, tree: object) -> Arrays:
        def cast(leaf: Array | float) -> Array:
            array = np.asarray(leaf)
            return array.astype(self._dtype, copy=False) if array.dtype.kind == "f" else array

        return jax.tree.map(cast, tree)

    def value_and_gradient(self, latent: Latent, position: Array) -> tuple[float, Array]:
        found = value_and_gradient(self.model, self.on_device, self._cast(latent), position)
        return jax.device_get(found)

    def integrate(
        self, latent: Latent, position: Array, momentum: Array, plan: Integration
    ) -> Integrated:
        start = IntegratorState(position, momentum, *self.value_and_gradient(latent, position))
        # One kick may serve several steps, and each that is undone must turn a different way.
        every = plan.steps // len(plan.kicks)
        kicks = np.array([np.roll(plan.kicks[i // every], i % every) for i in range(plan.steps)])
        sizes = plan.kick_size * (np.arange(plan.steps) % every == 0)
        plan = plan._replace(kicks=kicks, kick_size=sizes)
        end, error, undone, squares = jax.device_get(
            _integrate(self.model, self.on_device, self._cast(latent), start, plan)
        )
        return Integrated(end.position, end.momentum, float(error), int(undone), squares)
