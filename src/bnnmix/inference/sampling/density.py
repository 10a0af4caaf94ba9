"""The samplers' target, for anyone else's sampler."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates
from bnnmix.inference.sampling.model import Arrays, Model, build_model
from bnnmix.model.network import Network, unpack
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


class LogDensity:
    """log p(Θ) + log L(Θ) as a JAX function of one flat position, whose prior is N(0, I).

    It can be differentiated, compiled and vectorised. It computes in float64 even where JAX is in
    32-bit mode, and returns the position's own precision.

    Attributes:
        dimension: The length of a position.
    """

    def __init__(self, model: Model, arrays: Arrays) -> None:
        import jax

        from bnnmix.inference.sampling.target import value_and_gradient

        self._network, self.dimension = model.network, model.dimension
        labels = model.first_labels(len(arrays.X))

        def both(position: Any) -> tuple[Any, Any]:
            with jax.enable_x64():
                value, gradient = value_and_gradient(model, arrays, labels, position.astype(float))
                return value.astype(position.dtype), gradient.astype(position.dtype)

        def forward(primals: Any, tangents: Any) -> tuple[Any, Any]:
            value, gradient = both(*primals)
            return value, gradient @ tangents[0]

        self._function = jax.custom_jvp(lambda position: both(position)[0])
        self._function.defjvp(forward)

    def __call__(self, position: Any) -> Any:
        import jax.numpy as jnp

        if np.shape(position) != (self.dimension,):
            raise ValueError(
                f"position must have shape ({self.dimension},), not {np.shape(position)}. "
                "For a batch, use jax.vmap."
            )
        return self._function(jnp.asarray(position) * 1.0)

    def initial_position(self, seed: int = 0) -> Array:
        """A draw from the prior."""
        return np.random.default_rng(seed).standard_normal(self.dimension)

    def candidates(self, positions: ArrayLike) -> Candidates:
        """The weights at (draws, dimension) or (chains, draws, dimension), for `from_draws`."""
        array = checks.finite("positions", positions)
        if array.shape[-1:] != (self.dimension,):
            raise ValueError(
                f"positions must have shape (draws, {self.dimension}), not {array.shape}."
            )
        return Candidates(self._network, *unpack(self._network, array.reshape(-1, self.dimension)))


def log_density(
    network: Network, X: ArrayLike, y: ArrayLike, noise_var: ArrayLike, *, temperature: float = 1.0
) -> LogDensity:
    """The function that `sample` explores when it is given the same arguments."""
    checks.floats("noise_var", noise_var)
    return LogDensity(*build_model(network, X, y, noise_var, temperature=temperature))
