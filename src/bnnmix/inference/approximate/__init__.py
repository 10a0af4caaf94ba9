"""The usual approximations of a network's posterior. Each returns a `Posterior`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.inference.approximate import from_reference, gaussian, modes, sampling
from bnnmix.inference.approximate.problem import OptimisationProblem
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.model.network import Network
from bnnmix.posterior.base import Posterior
from bnnmix.runtime import checks
from bnnmix.runtime.execution import require_jax
from bnnmix.runtime.notices import TrustWarning, announce, muted

# Each method's function, and the options that it takes.
METHODS: dict[str, tuple[Callable[..., Posterior], tuple[str, ...]]] = {
    "map": (modes.map_estimate, ()),
    "best_candidate": (from_reference.best_candidate, ("reference",)),
    "moment_matched": (from_reference.moment_matched, ("reference",)),
    "laplace": (gaussian.laplace, ("layers",)),
    "last_layer": (modes.last_layer, ()),
    "mean_field": (gaussian.mean_field, ("layers",)),
    "ensemble": (modes.ensemble, ("members",)),
    "partial": (sampling.partial, ("layers",)),
    "cold": (sampling.cold, ("temperature",)),
}


def approximate(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike,
    method: str,
    seed: int = 0,
    *,
    layers: Sequence[int] | None = None,
    reference: Posterior | None = None,
    members: int | None = None,
    temperature: float | None = None,
) -> Posterior:
    """Approximate the posterior that `sample` draws from, for one target.

    It runs on the CPU. Reasons to doubt the result are warnings, and stay in its `doubts`.

    Args:
        method: "map", "best_candidate", "moment_matched", "laplace", "last_layer", "mean_field",
            "ensemble", "partial" or "cold".
        layers: The hidden layers, numbered from 0, that are random along with the readout. The
            others keep their MAP values. The default is all for "laplace" and "mean_field", and
            the first for "partial".
        reference: The posterior whose moments are matched, or whose most likely candidate is
            taken. The defaults are a run of NUTS, and a scan of 100,000 prior draws.
        members: The size of the ensemble (10).
        temperature: For "cold" (0.1).
    """
    fit, accepted = METHODS[checks.choice("method", method, METHODS)]
    given = {
        "layers": layers,
        "reference": reference,
        "members": members,
        "temperature": temperature,
    }
    options = {name: value for name, value in given.items() if value is not None}
    if extra := sorted(set(options) - set(accepted)):
        raise ValueError(f"{extra[0]} does not apply to method={method!r}. Leave it out.")
    require_jax()
    problem = OptimisationProblem.check(network, X, y, noise_var, seed)
    with muted(TrustWarning):
        posterior = fit(problem, **options)
    # With no random layer nothing can move, which looks like stuck chains.
    motionless = method == "partial" and layers is not None and not np.size(layers)
    doubts = (*problem.doubts, *(() if motionless else posterior.doubts))
    if isinstance(posterior, SampledPosterior):
        posterior.diagnostics = replace(posterior.diagnostics, problems=doubts)
    else:
        posterior.doubts = doubts
    announce(doubts)
    return posterior
