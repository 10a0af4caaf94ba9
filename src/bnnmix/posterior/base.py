"""The result of every inference method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.network import Network
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime import checks, storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.resources import require_memory
from bnnmix.runtime.storage import State

# Fisher and Marzouk call a component significant above this weight.
SIGNIFICANT_WEIGHT = 1e-6


class Posterior(ABC):
    """A posterior over networks, whose predictions are Gaussian mixtures.

    Attributes:
        network: The architecture and its priors.
        outputs: The number of targets.
        weights: The probability of each candidate, in order.
        log_evidence: log p(y | X), or None where the method gives none.
        doubts: In plain words, each reason not to rely on it. Fitting issues them as warnings.
    """

    kind: ClassVar[str]  # names the class in a file

    network: Network
    outputs: int
    weights: Array
    log_evidence: float | None = None
    doubts: tuple[str, ...] = ()
    # True when each training row came with its own noise, which a new row cannot inherit.
    noise_by_row: bool = False
    # True when the outputs are logits that were sampled under the softmax likelihood.
    gives_logits: bool = False

    @property
    def effective_components(self) -> float:
        """1 / Σ weight²: how many equally weighted candidates these are worth."""
        return float(1 / (self.weights @ self.weights))

    @property
    def significant_components(self) -> int:
        """How many candidates have a weight above 10⁻⁶."""
        return int(np.count_nonzero(self.weights > SIGNIFICANT_WEIGHT))

    def __repr__(self) -> str:
        evidence = "" if self.log_evidence is None else f", log_evidence={self.log_evidence:.6g}"
        return (
            f"{type(self).__name__}(candidates={len(self.weights)}, "
            f"effective_components={self.effective_components:.4g}{evidence})"
        )

    def predict(
        self, X: ArrayLike, noise: bool = True, *, noise_var: ArrayLike | None = None
    ) -> Any:
        """The predictive distribution at the rows of X.

        Args:
            X: Shape (rows, inputs).
            noise: False gives the latent function, without noise.
            noise_var: The new rows' known noise, when each training row had its own.

        Returns:
            A `Mixture`, or a list with one for each of several outputs.
        """
        inputs = self.check_inputs(X)
        known = self._known_noise(len(inputs), noise, noise_var)
        mixtures = self.mixtures(inputs, noise, known)
        return mixtures if self.outputs > 1 else mixtures[0]

    def covariance(
        self, X: ArrayLike, noise: bool = False, *, noise_var: ArrayLike | None = None
    ) -> Array:
        """The covariance over the rows of X: (rows, rows), or (outputs, rows, rows).

        It is the latent function's, unless `noise` is true.
        """
        inputs = self.check_inputs(X)
        rows = len(inputs)
        known = self._known_noise(rows, noise, noise_var)
        require_memory(64 * self.outputs * rows**2, f"A covariance of {rows:,} rows", "Pass fewer.")
        matrices = np.array(
            [self.latent_moments(inputs, output)[1] for output in range(self.outputs)]
        )
        if noise:
            for matrix, mixture in zip(matrices, self.mixtures(inputs, True, known), strict=True):
                matrix[np.diag_indices(rows)] += mixture.variance_split().noise
        return matrices if self.outputs > 1 else matrices[0]

    def sample_functions(self, count: int, seed: int = 0) -> Callable[[ArrayLike], Array]:
        """Draw whole latent functions.

        Returns:
            A function from X to (count, rows) values, or (count, rows, outputs). It evaluates
            the same draws at every call.
        """
        rng = np.random.default_rng(checks.integer("seed", seed, 0))
        draws = self.draw_functions(checks.integer("count", count), rng)

        def functions(X: ArrayLike) -> Array:
            values = draws(self.check_inputs(X))
            return values if self.outputs > 1 else values[..., 0]

        return functions

    def members_drawn(self, count: int, seed: int) -> Array:
        """For each of `sample_functions`' draws, the member of a `source` that holds its noise."""
        return np.zeros(count, int)

    def save(self, path: PathLike, data: bool = True) -> None:
        """Write a file that `bnnmix.load` reads. With `data=False` it holds no training row."""
        storage.write(path, self.tagged_state(data))

    def tagged_state(self, data: bool = True) -> State:
        state = {"kind": self.kind, **self.to_state()}
        return state if data else self.without_data(state)

    def without_data(self, state: State) -> State:
        """A kind that keeps training rows, but can predict without them, overrides this."""
        if "data" in state or "reference" in state:
            raise ValueError(
                f"This kind of model ({self.kind}) keeps its training rows, and cannot be saved "
                "without them. Save it with its data, or fit it with the method 'mclmc'."
            )
        return state

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        if type(self).__module__.startswith("bnnmix."):
            return storage.reduce(self.tagged_state())
        return super().__reduce_ex__(protocol)

    def check_inputs(self, X: ArrayLike) -> Array:
        return self.network.check_inputs(X)

    def _known_noise(self, rows: int, noise: bool, noise_var: ArrayLike | None) -> Array:
        if noise_var is None:
            if noise and self.noise_by_row:
                raise ValueError(
                    "Each training row had its own noise_var, so the new rows' noise is unknown. "
                    "Pass noise_var= for them, or noise=False for the latent function."
                )
            return np.zeros((rows, 1))
        if not (noise and self.noise_by_row):
            raise ValueError(
                "noise_var applies only with noise=True, and when the training rows had one each. "
                "Leave it out."
            )
        return checks.per_row("noise_var", noise_var, rows, zero=True)[:, None]

    def mixtures(self, X: Array, noise: bool, known_noise: Array) -> list[Mixture]:
        """One for each output. `known_noise` has a column for each, or one for all."""
        known = np.broadcast_to(known_noise, (len(X), self.outputs))
        sources = (self.source(X, i, noise, known[:, i]) for i in range(self.outputs))
        return [Mixture.from_source(source) for source in sources]

    def logits(self, X: Array, noise: bool) -> Source:
        """All the outputs in one source, whose arrays have a last axis over them."""
        sources = [self.source(X, i, noise, np.zeros(len(X))) for i in range(self.outputs)]

        def load(rows: Array, members: slice) -> Components:
            outputs = (source.load(rows, members) for source in sources)
            return Components(*(np.stack(arrays, -1) for arrays in zip(*outputs, strict=True)))

        return replace(sources[0], load=load)

    @abstractmethod
    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        """Each component's weight, mean, latent variance and noise at these rows."""

    @abstractmethod
    def latent_moments(self, X: Array, output: int) -> tuple[Array, Array]:
        """The latent function's mean and covariance."""

    @abstractmethod
    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        """A function from X to (count, rows, outputs) values."""

    @abstractmethod
    def to_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...
