"""The kinds of posterior that approximations give."""

from collections.abc import Callable
from typing import Self, TypeVar

import numpy as np

from bnnmix.candidates.given import Candidates
from bnnmix.inference.approximate.problem import OptimisationProblem, output
from bnnmix.inference.data import Data
from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import Network, feature_count, feature_units, unpack, weight_count
from bnnmix.model.readout import Readout, Regression
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.fitted import Fitted
from bnnmix.posterior.gaussian import GaussianPosterior
from bnnmix.posterior.weighted import CandidatePosterior
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans
from bnnmix.runtime.resources import require_memory
from bnnmix.runtime.storage import State

# A moment-matched function is a random combination of this many of the reference's.
_BASIS_DRAWS = 1000
_Restored = TypeVar("_Restored", bound=Posterior)


def _with_doubts(posterior: _Restored, state: State) -> _Restored:
    posterior.doubts = tuple(state["doubts"]) or posterior.doubts
    return posterior


class FixedPosterior(CandidatePosterior):
    """Equally weighted networks, each with whatever readout the method gave it."""

    kind = "fixed"

    def __init__(self, fitted: Fitted, noise_by_row: bool) -> None:
        self._fitted, self.noise_by_row = fitted, noise_by_row
        self.network, self.outputs = fitted.network, 1
        self.weights = self.shares = np.full(len(fitted), 1 / len(fitted))

    @staticmethod
    def of(
        problem: OptimisationProblem, vectors: Array, readout_stds: Array | float = 0.0
    ) -> "FixedPosterior":
        count = len(vectors)
        inner, q = weight_count(problem.network), feature_count(problem.network)
        factor = np.broadcast_to(np.eye(q), (count, 1, q, q))
        readout = Readout(vectors[:, None, inner:], factor, np.full((count, 1, q), readout_stds))
        noise = np.full((count, 1), problem.data.levels[0])
        fitted = Fitted(problem.network, *unpack(problem.network, vectors), readout, noise)
        return FixedPosterior(fitted, bool(problem.data.row_noise.any()))

    @property
    def candidates(self) -> Candidates:
        return Candidates(self.network, self._fitted.layers, self._fitted.biases)

    def members(self, index: Array | slice) -> Fitted:
        return self._fitted[index]

    def to_state(self) -> State:
        return {
            "fitted": self._fitted.to_state(),
            "noise_by_row": self.noise_by_row,
            "doubts": self.doubts,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return _with_doubts(cls(Fitted.from_state(state["fitted"]), state["noise_by_row"]), state)


class LaplacePosterior(GaussianPosterior):
    """The network made linear in its weights at the mode, with the Gauss–Newton covariance."""

    kind = "laplace"

    def __init__(self, network: Network, data: Data, mode: Array, mask: Array) -> None:
        self.network, self.outputs = network, 1
        self._data, self._mode, self._mask = data, mode, mask
        self.noise_by_row = bool(data.row_noise.any())
        work = f"Laplace's method over {len(mode):,} weights"
        require_memory(48 * len(data.X) * len(mode), work, "Use fewer rows or a narrower network.")
        stds = np.sqrt(data.row_noise + data.levels[0])[:, None]
        linear = Regression(self._slopes(data.X) / stds, data.Y / stds).readout()
        self._spread = Readout(*(array[0] for array in linear))

    @property
    def candidates(self) -> Candidates:
        """The inner weights at the mode."""
        return Candidates(self.network, *unpack(self.network, self._mode[None]))

    @property
    def readout(self) -> Array:
        """The last layer's weights at the mode, then its bias if it has one."""
        return self._mode[weight_count(self.network) :] * feature_units(self.network)

    def _slopes(self, X: Array) -> Array:
        from bnnmix.inference.approximate.optimisers import jacobian

        blocks = (jacobian(self.network, self._mode, X[rows]) for rows in spans(len(X), 256))
        return np.vstack([block[:, self._mask] for block in blocks])

    def _marginals(self, X: Array, _: int, noise: bool) -> tuple[Array, Array, float]:
        blocks = [self._spread.variances(self._slopes(X[rows])) for rows in spans(len(X), 256)]
        mean = output(self.network, self._mode, X)
        return mean, np.concatenate(blocks), noise * self._data.levels[0]

    def latent_moments(self, X: Array, _: int) -> tuple[Array, Array]:
        root = self._spread.root_product(self._slopes(X))
        return output(self.network, self._mode, X), root @ root.T

    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        steps = self._spread.deviations(rng.standard_normal((count, self._mask.sum())))
        return lambda X: (output(self.network, self._mode, X) + steps @ self._slopes(X).T)[
            ..., None
        ]

    def to_state(self) -> State:
        return {
            "network": self.network.to_state(),
            "data": self._data.to_state(),
            "mode": self._mode,
            "mask": self._mask,
            "doubts": self.doubts,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        network, data = restore_network(state["network"]), Data.from_state(state["data"])
        return _with_doubts(cls(network, data, state["mode"], state["mask"]), state)


class MatchedPosterior(GaussianPosterior):
    """The Gaussian process with another posterior's mean and covariance."""

    kind = "matched"

    def __init__(self, reference: Posterior) -> None:
        self._reference, self.noise_by_row = reference, reference.noise_by_row
        self.network, self.outputs = reference.network, reference.outputs
        self.doubts = reference.doubts

    def _marginals(self, X: Array, output: int, noise: bool) -> tuple[Array, Array, Array]:
        dist = Mixture.from_source(self._reference.source(X, output, noise, np.zeros(len(X))))
        split = dist.variance_split()
        return dist.mean(), split.readout + split.between, split.noise

    def latent_moments(self, X: Array, output: int) -> tuple[Array, Array]:
        return self._reference.latent_moments(X, output)

    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        basis = self._reference.draw_functions(_BASIS_DRAWS, rng)
        mixing = rng.standard_normal((count, _BASIS_DRAWS)) / np.sqrt(_BASIS_DRAWS)

        def evaluate(X: Array) -> Array:
            mean = np.column_stack([self._marginals(X, i, False)[0] for i in range(self.outputs)])
            return mean + np.tensordot(mixing, basis(X) - mean, 1)

        return evaluate

    def to_state(self) -> State:
        return {"reference": self._reference.tagged_state(), "doubts": self.doubts}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return _with_doubts(cls(state["reference"]), state)
