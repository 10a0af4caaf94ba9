"""The engine that runs in numba's code, which is compiled once for a machine."""

import functools
import importlib

import numpy as np

from bnnmix.inference.sampling.engine import Engine, Integrated, Integration
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.selecting import TermSampler
from bnnmix.kernel.chain import integrator, network
from bnnmix.model.likelihoods.base import Latent, View
from bnnmix.model.lookups import plan_lookups
from bnnmix.runtime.checks import Array


class CompiledEngine(Engine):
    def __init__(self, model: Structure, arrays: Arrays) -> None:
        super().__init__(model, arrays)
        likelihood, data, table = model.likelihood, arrays.data, arrays.table
        lookups = arrays.lookups or plan_lookups(data.X, model.network.inputs, None)
        self._twin = importlib.import_module(f"bnnmix.kernel.chain.{likelihood.twin}")
        head = self._twin.head(likelihood)
        self._net = network.pack(
            model.network, table, model.likelihood_start, head, data.X, lookups
        )
        self._work = self._twin.pack(likelihood, data, table)
        self._state = np.zeros((integrator.STATE_ROWS, model.dimension))
        self._no_kicks = np.zeros((1, 1), np.float32)

    def _run(self, position: Array, *plan: Array | float) -> tuple[float, float, int]:
        self._state[integrator.POSITION] = position
        temperature = float(self.arrays.data.temperature)
        plan = plan or (self._no_kicks, 0, 0.0, 0.0, 0.0)
        return integrator.integrate(self._net, self._work, temperature, self._state, *plan)

    def value_and_gradient(self, latent: Latent, position: Array) -> tuple[float, Array]:
        self._work = self._twin.given(self._work, self.model.likelihood, self.arrays.data, latent)
        return self._run(position)[0], self._state[integrator.GRADIENT].copy()

    def integrate(
        self, latent: Latent, position: Array, momentum: Array, plan: Integration
    ) -> Integrated:
        self._work, state = (
            self._twin.given(self._work, self.model.likelihood, self.arrays.data, latent),
            self._state,
        )
        state[integrator.MOMENTUM], state[integrator.ROOT_METRIC] = momentum, plan.root_metric
        state[integrator.SQUARES] = 0
        _, errors, undone = self._run(
            position, plan.kicks, plan.steps, plan.step_size, plan.kick_size, plan.undo_above
        )
        position, momentum = state[[integrator.POSITION, integrator.MOMENTUM]]
        squares = state[integrator.SQUARES] / plan.steps
        return Integrated(position, momentum, errors / plan.steps, undone, squares)

    def view(self, position: Array) -> View:
        network.forward(self._net, position)
        hidden = network.last_hidden(self._net).astype(float)
        return self.model.view(position, self.arrays, np, hidden)

    @functools.cached_property
    def term_sampler(self) -> TermSampler:
        return TermSampler(self.model, self.arrays, self._net, self._work)
