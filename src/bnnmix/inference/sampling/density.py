"""The samplers' target, for anyone else's sampler."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.inference.sampling.arguments import Outcome, build_measured
from bnnmix.inference.sampling.draws import Draws, at_position
from bnnmix.inference.sampling.job import Job
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.posterior import SampledPosterior, with_restart_check
from bnnmix.inference.sampling.run import Provenance
from bnnmix.model.network import Network
from bnnmix.model.noise import Noise
from bnnmix.model.scales import Scales
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import jax_device
from bnnmix.runtime.notices import announce

if TYPE_CHECKING:
    import jax


class LogDensity:
    """log p(Θ) + log L(Θ) as a JAX function of one flat position, whose prior is N(0, I).

    It can be differentiated, compiled and vectorised. It computes in float64 even where JAX is in
    32-bit mode, and returns the position's own precision.

    Where `sample` would take Gibbs steps (noise of several components, intervals, batches), the
    position also holds the readout and the batches' effects, and the rest is summed out.

    Attributes:
        dimension: The length of a position.
    """

    def __init__(self, model: Structure, arrays: Arrays, outcome: Outcome) -> None:
        self._device = jax_device("cpu")
        import jax

        from bnnmix.inference.sampling import target

        self._model, self._arrays, self._outcome = model, arrays, outcome
        self.dimension = model.dimension + model.likelihood.explicit_size
        latent = model.likelihood.first_latent(arrays.data)

        def both(position: jax.Array) -> tuple[jax.Array, jax.Array]:
            with jax.enable_x64():
                precise = position.astype(float)
                if model.likelihood.explicit_size:
                    value, gradient = target.explicit_value_and_gradient(model, arrays, precise)
                else:
                    value, gradient = target.value_and_gradient(model, arrays, latent, precise)
                return value.astype(position.dtype), gradient.astype(position.dtype)

        def forward(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
            value, gradient = both(*primals)
            return value, gradient @ tangents[0]

        self._function = jax.custom_jvp(lambda position: both(position)[0])
        self._function.defjvp(forward)

    def __call__(self, position: "ArrayLike | jax.Array") -> "jax.Array":
        import jax

        if np.shape(position) != (self.dimension,):
            raise ValueError(
                f"position must have shape ({self.dimension},), not {np.shape(position)}. "
                "For a batch, use jax.vmap."
            )
        # A position that the caller has put on a device stays there.
        with jax.default_device(self._device):
            return self._function(jax.numpy.asarray(position) * 1.0)

    def initial_position(self, seed: int = 0) -> Array:
        """A draw from the prior."""
        return np.random.default_rng(seed).standard_normal(self.dimension)

    def _checked(self, positions: ArrayLike) -> Array:
        array = checks.finite("positions", positions)
        if array.shape[-1:] != (self.dimension,) or not array.size:
            raise ValueError(
                f"positions must have shape (draws, {self.dimension}), not {array.shape}."
            )
        return array

    def candidates(self, positions: ArrayLike) -> Candidates:
        """The weights at (draws, dimension) or (chains, draws, dimension), for `from_draws`."""
        rows = self._checked(positions).reshape(-1, self.dimension)
        parts = zip(*(self._model.weights(row, self._arrays, np) for row in rows), strict=True)
        layers, biases = (list(map(np.array, zip(*part, strict=True))) for part in parts)
        return Candidates(self._model.network, layers, biases, trained=True)

    def posterior(self, positions: ArrayLike, seed: int = 0) -> SampledPosterior:
        """What `sample` would return, from (draws, dimension) or (chains, draws, dimension)."""
        model, arrays, array = self._model, self._arrays, self._checked(positions)
        rng = np.random.default_rng(checks.integer("seed", seed, 0))

        def one(row: Array) -> Draws:
            position, extra = np.split(row, [model.dimension])
            view = model.view(position, arrays, np)
            latent = model.likelihood.latent_given(view, arrays.data, extra, rng)
            return at_position(model, arrays, position, latent)

        draws = Draws.join([one(row) for row in array.reshape(-1, self.dimension)])
        chains = len(array) if array.ndim == 3 else 1
        posterior = SampledPosterior(
            draws, Provenance.of(model, arrays, "given", chains), self._outcome
        )
        posterior = with_restart_check(
            posterior, Job("given", model, arrays, 0, len(draws.fitted) // chains, 0)
        )
        announce(posterior.doubts if chains > 1 else ())
        return posterior


def log_density(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None = None,
    *,
    temperature: float = 1.0,
    noise: Noise | None = None,
    scales: Scales | None = None,
    likelihood: str = "gaussian",
    censored: ArrayLike | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    step: float | None = None,
    upper: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> LogDensity:
    """The posterior that `sample` explores when it is given the same arguments."""
    given = (network, X, y, noise_var, noise, scales, temperature, likelihood)
    return LogDensity(*build_measured(*given, censored, bounds, step, upper, groups))
