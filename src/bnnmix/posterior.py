"""The result of every inference method, and the common case of weighted candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bnnmix import checks, storage
from bnnmix.checks import Array
from bnnmix.fitted import Fitted, batch_size
from bnnmix.mixture import Mixture
from bnnmix.mixture.source import Components, Source
from bnnmix.network import Network
from bnnmix.parallel import map_threads, spans
from bnnmix.resources import require_memory
from bnnmix.storage import PathLike, State

# Fisher and Marzouk call a component significant above this weight.
SIGNIFICANT_WEIGHT = 1e-6


@dataclass(frozen=True)
class LeaveOneOut:
    """How well each training row is predicted from all the others.

    Attributes:
        log_densities: log p(yᵢ | the other rows), of shape (rows,).
        pareto_k: For sampled posteriors, the tail shape of each row's importance weights. Above
            0.7 the row's score is unreliable, and usually too good. None where scores are exact.
    """

    log_densities: Array
    pareto_k: Array | None = None

    @property
    def mean(self) -> float:
        return float(self.log_densities.mean())

    @property
    def standard_error(self) -> float:
        rows = len(self.log_densities)
        return float(self.log_densities.std(ddof=1) / np.sqrt(rows)) if rows > 1 else np.inf


class Posterior(ABC):
    """A posterior over networks, whose predictions are Gaussian mixtures.

    Attributes:
        network: The architecture and its priors.
        outputs: The number of targets.
        weights: The probability of each candidate, in order.
        log_evidence: log p(y | X), or None where the method gives none.
    """

    _kind: ClassVar[str]  # names the class in a file

    network: Network
    outputs: int
    weights: Array
    log_evidence: float | None = None
    # True when each training row came with its own noise, which a new row cannot inherit.
    _noise_by_row: bool = False
    # True when the outputs are logits that were sampled under the softmax likelihood.
    _softmax: bool = False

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
        inputs = self.network._check_inputs(X)
        known = self._known_noise(len(inputs), noise, noise_var)
        mixtures = self._mixtures(inputs, noise, known)
        return mixtures if self.outputs > 1 else mixtures[0]

    def covariance(
        self, X: ArrayLike, noise: bool = False, *, noise_var: ArrayLike | None = None
    ) -> Array:
        """The covariance over the rows of X: (rows, rows), or (outputs, rows, rows).

        It is the latent function's, unless `noise` is true.
        """
        inputs = self.network._check_inputs(X)
        rows = len(inputs)
        known = self._known_noise(rows, noise, noise_var)
        require_memory(64 * self.outputs * rows**2, f"A covariance of {rows:,} rows", "Pass fewer.")
        matrices = np.array([self._moments(inputs, output)[1] for output in range(self.outputs)])
        if noise:
            for matrix, mixture in zip(matrices, self._mixtures(inputs, True, known), strict=True):
                matrix[np.diag_indices(rows)] += mixture.variance_split().noise
        return matrices if self.outputs > 1 else matrices[0]

    def sample_functions(self, count: int, seed: int = 0) -> Callable[[ArrayLike], Array]:
        """Draw whole latent functions.

        Returns:
            A function from X to (count, rows) values, or (count, rows, outputs). It evaluates
            the same draws at every call.
        """
        rng = np.random.default_rng(checks.integer("seed", seed, 0))
        draws = self._draw_functions(checks.integer("count", count), rng)

        def functions(X: ArrayLike) -> Array:
            values = draws(self.network._check_inputs(X))
            return values if self.outputs > 1 else values[..., 0]

        return functions

    def save(self, path: PathLike) -> None:
        """Write a file that `bnnmix.load` reads."""
        storage.write(path, self._tagged_state())

    def _tagged_state(self) -> State:
        return {"kind": self._kind, **self._to_state()}

    def _known_noise(self, rows: int, noise: bool, noise_var: ArrayLike | None) -> Array:
        if noise_var is None:
            if noise and self._noise_by_row:
                raise ValueError(
                    "Each training row had its own noise_var, so the new rows' noise is unknown. "
                    "Pass noise_var= for them, or noise=False for the latent function."
                )
            return np.zeros((rows, 1))
        if not (noise and self._noise_by_row):
            raise ValueError(
                "noise_var applies only with noise=True, and when the training rows had one each. "
                "Leave it out."
            )
        return checks.per_row("noise_var", noise_var, rows, zero=True)[:, None]

    def _mixtures(self, X: Array, noise: bool, known_noise: Array) -> list[Mixture]:
        """One for each output. `known_noise` has a column for each, or one for all."""
        known = np.broadcast_to(known_noise, (len(X), self.outputs))
        sources = (self._source(X, i, noise, known[:, i]) for i in range(self.outputs))
        return [Mixture._from_source(source) for source in sources]

    @abstractmethod
    def _source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        """Each component's weight, mean, latent variance and noise at these rows."""

    @abstractmethod
    def _moments(self, X: Array, output: int) -> tuple[Array, Array]:
        """The latent function's mean and covariance."""

    @abstractmethod
    def _draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        """A function from X to (count, rows, outputs) values."""

    @abstractmethod
    def _to_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def _from_state(cls, state: State) -> Self: ...


class CandidatePosterior(Posterior):
    """Weighted candidates with their readouts, fetched a batch at a time."""

    _shares: Array  # the probability of each member that prediction uses

    @abstractmethod
    def _members(self, index: Array | slice) -> Fitted: ...

    def _batches(self, members: slice, rows: int) -> list[slice]:
        size = batch_size(self.network, rows)
        starts = range(members.start, members.stop, size)
        return [slice(start, min(start + size, members.stop)) for start in starts]

    def _source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        def load(rows: Array, members: slice) -> Components:
            def run(batch: slice) -> Components:
                return self._members(batch).components(X[rows], output, self._shares[batch], noise)

            batches = map_threads(run, self._batches(members, len(rows)))
            block = Components.join(list(batches), axis=1)
            if not np.isfinite(block.latent_var).all():
                raise ValueError("X is so large that the prediction overflows. Check its units.")
            return block._replace(noise_var=block.noise_var + known_noise[rows, None])

        per_member = self._members(slice(0, 1)).noise_components if noise else 1
        return Source(len(X), len(self._shares), per_member, load)

    def _moments(self, X: Array, output: int) -> tuple[Array, Array]:
        mean = Mixture._from_source(self._source(X, output, False, np.zeros(len(X)))).mean()

        def run(batch: slice) -> Array:
            members, shares = self._members(batch), self._shares[batch]
            features, means, _ = members.evaluate(X, output)
            roots = members.readout_of(output).root_product(features)
            roots = np.concatenate([roots, (means - mean)[..., None]], axis=-1)
            return np.tensordot(roots * shares[:, None, None], roots, axes=([0, 2], [0, 2]))

        batches = self._batches(slice(0, len(self._shares)), len(X))
        return mean, sum(map_threads(run, batches), np.zeros((len(X), len(X))))

    def _draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        chosen = rng.choice(len(self._shares), count, p=self._shares)
        drawn = []
        for batch in spans(count, batch_size(self.network, max(self.network.hidden))):
            members = self._members(chosen[batch])
            readout = members.readout
            normals = rng.standard_normal(readout.mean.shape)
            mean = readout.mean + readout.deviations(normals[..., None, :])[..., 0, :]
            exact = readout._replace(mean=mean, factor=readout.factor[..., :0, :])
            drawn.append(replace(members, readout=exact))
        networks = Fitted.join(drawn)

        def evaluate(X: Array) -> Array:
            values = np.empty((count, len(X), self.outputs))
            for rows in spans(len(X), 4096):
                for batch in spans(count, batch_size(self.network, len(X[rows]))):
                    for output in range(self.outputs):
                        values[batch, rows, output] = networks[batch].evaluate(X[rows], output)[1]
            return values

        return evaluate
