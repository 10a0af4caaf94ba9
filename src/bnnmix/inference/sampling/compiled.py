"""The engine that runs in numba's code, which is compiled once for a machine."""

import importlib

import numpy as np

from bnnmix.inference.sampling.engine import Engine, Glide, Glided
from bnnmix.inference.sampling.model import Arrays, Model
from bnnmix.kernel.chain import glide as steps
from bnnmix.kernel.chain import network
from bnnmix.model.likelihoods.base import Latent, View
from bnnmix.runtime.checks import Array


class CompiledEngine(Engine):
    def __init__(self, model: Model, arrays: Arrays) -> None:
        super().__init__(model, arrays)
        likelihood, (data, table, _) = model.likelihood, arrays
        self._twin = importlib.import_module(f"bnnmix.kernel.chain.{likelihood.twin}")
        head = self._twin.head(likelihood)
        self._net = network.pack(model.network, table, model.own_start, head, data.X)
        self._term = self._twin.pack(likelihood, data, table)
        self._state = np.zeros((steps.STATE_ROWS, model.dimension))
        self._no_kicks = np.zeros((1, 1), np.float32)

    def _run(self, position: Array, *plan: Array | float) -> tuple[float, float, int]:
        self._state[steps.POSITION] = position
        temperature = float(self.arrays.data.temperature)
        plan = plan or (self._no_kicks, 0, 0.0, 0.0, 0.0)
        return steps.glide(self._net, self._term, temperature, self._state, *plan)

    def value_and_gradient(self, latent: Latent, position: Array) -> tuple[float, Array]:
        self._term = self._twin.given(self._term, self.model.likelihood, latent)
        return self._run(position)[0], self._state[steps.GRADIENT].copy()

    def glide(self, latent: Latent, position: Array, momentum: Array, plan: Glide) -> Glided:
        self._term, state = self._twin.given(self._term, self.model.likelihood, latent), self._state
        state[steps.MOMENTUM], state[steps.ROOT_METRIC] = momentum, plan.root_metric
        state[steps.SQUARES] = 0
        _, errors, undone = self._run(
            position, plan.kicks, plan.steps, plan.step_size, plan.kick_size, plan.undo_above
        )
        position, momentum = state[[steps.POSITION, steps.MOMENTUM]]
        squares = state[steps.SQUARES] / plan.steps
        return Glided(position, momentum, errors / plan.steps, undone, squares)

    def view(self, position: Array) -> View:
        network.forward(self._net, position)
        hidden = network.last_hidden(self._net).astype(float)
        return self.model.view(position, self.arrays, np, hidden)

    def gibbs(self, latent: Latent, position: Array, rng: np.random.Generator) -> Latent:
        likelihood = self.model.likelihood
        if not likelihood.explicit_size:
            return latent
        network.forward(self._net, position)
        given = (self._term, self._net, likelihood, self.arrays.data, position, latent, rng)
        return self._twin.gibbs(*given) or super().gibbs(latent, position, rng)
