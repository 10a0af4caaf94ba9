"""The infinite-width limit when the size of the signal is uncertain, and the noise is known."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import special

from bnnmix.inference.data import Data
from bnnmix.inference.infinite.kernels import WidePrior, kernel, prior_variances
from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import Network
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.predictive.gaussians import log_sum_exp, normal_logpdf
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# The scale is summed over this many nodes, placed where a coarse first pass finds its mass.
_NODES, _COARSE, _NATS = 128, np.linspace(-40, 60, 2001), 25


class SignalScalePosterior(Posterior):
    """What `infinite_width` returns for `scaled="signal"`: a mixture of Gaussian processes.

    Attributes:
        scales: What multiplies the kernel in each of them. `weights` are their probabilities.
    """

    kind = "signal scale"

    def __init__(self, network: Network, data: Data, dof: float) -> None:
        self.network, self.outputs, self.dof, self._data = network, data.Y.shape[1], dof, data
        self.noise_by_row = bool(data.row_noise.any())
        self._stds = np.sqrt(data.row_noise + data.levels[0])[:, None]
        # In this basis the noise is white and the kernel is diagonal, whatever the scale.
        values, vectors = np.linalg.eigh(
            kernel(network, data.X, data.X) / self._stds / self._stds.T
        )
        self._values, self._basis = np.maximum(values, 0), vectors / self._stds
        self._along = self._basis.T @ data.Y
        coarse = self._log_joint(_COARSE)
        held = _COARSE[coarse > coarse.max() - _NATS]
        logs, step = np.linspace(held[0] - 0.05, held[-1] + 0.05, _NODES, retstep=True)
        joint = self._log_joint(logs)
        self.scales, self.weights = np.exp(logs), special.softmax(joint)
        self.log_evidence = float(log_sum_exp(joint) + np.log(step))
        self._precisions = 1 / (np.outer(self.scales, self._values) + 1)
        self._gains = self.scales[:, None] * self._precisions

    def _log_joint(self, logs: Array) -> Array:
        """The density of y and the scale's logarithm."""
        half, variances = self.dof / 2, np.outer(np.exp(logs), self._values) + 1
        prior = half * (np.log(half) - logs - np.exp(-logs)) - special.gammaln(half)
        fit = normal_logpdf(self._along, variances[..., None]).sum(axis=(1, 2))
        return prior + fit - self.outputs * np.log(self._stds).sum()

    def leave_one_out(self) -> LeaveOneOut:
        """Exact scores for the training rows."""
        variances = 1 / (self._precisions @ (self._basis**2).T)[..., None]
        errors = self._basis @ (self._precisions[..., None] * self._along) * variances
        each = normal_logpdf(errors, variances).sum(axis=2).T
        return LeaveOneOut(-log_sum_exp(np.log(self.weights + 1e-300) - each))

    def _cross(self, X: Array) -> Array:
        return kernel(self.network, X, self._data.X) @ self._basis

    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        cross = self._cross(X)
        means = cross @ (self._gains * self._along[:, output]).T
        left = prior_variances(self.network, X)[:, None] - cross**2 @ self._gains.T
        noise_var = noise * self._data.levels[0] + known_noise[:, None]
        parts = self.weights, means, self.scales * np.maximum(left, 0), 0.0, noise_var
        return Source.holding(Components(*np.broadcast_arrays(*parts)))

    def latent_moments(self, X: Array, output: int) -> tuple[Array, Array]:
        cross, shares = self._cross(X), self.weights * self.scales
        means = self._gains * self._along[:, output] @ cross.T
        gaps = means - (mean := self.weights @ means)
        within = (
            shares.sum() * kernel(self.network, X, X) - cross * (shares @ self._gains) @ cross.T
        )
        return mean, within + gaps.T * self.weights @ gaps

    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        """Matheron's rule, at a scale drawn for each function."""
        drawn = np.repeat(rng.choice(_NODES, count, p=self.weights), self.outputs)
        prior, sizes = WidePrior(self.network, len(drawn), rng), np.sqrt(self.scales[drawn])
        noise = self._stds * rng.standard_normal((len(self._stds), len(drawn)))
        errors = np.tile(self._data.Y, count) - sizes * prior(self._data.X) - noise
        solved = self._gains[drawn].T * (self._basis.T @ errors)

        def evaluate(X: Array) -> Array:
            values = sizes * prior(X) + self._cross(X) @ solved
            return values.reshape(len(X), count, -1).swapaxes(0, 1)

        return evaluate

    def to_state(self) -> State:
        return {"network": self.network.to_state(), "data": self._data.to_state(), "dof": self.dof}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(restore_network(state["network"]), Data.from_state(state["data"]), state["dof"])
