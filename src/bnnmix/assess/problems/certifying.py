"""Make a problem: sample its posterior, and have a second method confirm it."""

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.assess.problems.density import Model
from bnnmix.assess.problems.recipes import Recipe
from bnnmix.assess.problems.stored import Problem, from_state
from bnnmix.inference.sampling.agreement import Forecasts
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.model.network import Network, pack, refuse_terms
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted
from bnnmix.runtime.storage import State

# By the most weights, how many draws are kept.
_DRAWS = {30: 4096, 1000: 2048, np.inf: 1536}
_MANY_ROWS = 100


def create(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    noise_var: float | None = None,
    *,
    likelihood: str = "gaussian",
    name: str = "custom",
    description: str = "a problem of your own",
    effort: float = 1.0,
) -> Problem:
    """Your own problem, with reference draws that two methods agree on. `score` takes it.

    It raises an error if they do not agree. This takes from seconds to many minutes.

    Args:
        y: One number a row; or for classes, their numbers from 0.
        noise_var: The known variance of the noise, for the Gaussian likelihood.
        likelihood: "gaussian", "bernoulli" or "softmax".
        effort: Multiplies the work of both methods.
    """
    checks.instance("network", network, Network)
    refuse_terms(network, "Problems")
    gaussian = (
        checks.choice("likelihood", likelihood, ("gaussian", "bernoulli", "softmax")) == "gaussian"
    )
    if gaussian == (noise_var is None):
        raise ValueError("Give noise_var for the Gaussian likelihood, and for no other.")
    inputs = network.check_inputs(X)
    if (Y := checks.targets(y, len(inputs))).shape[1] > 1:
        raise ValueError("A problem has one target. Give y one number a row.")
    classes = np.arange(2 if likelihood == "bernoulli" else max(Y.max() + 1, 2))
    if not (gaussian or np.array_equal(np.unique(Y), classes)):
        raise ValueError(f"y must number the classes from 0 to {classes[-1]:g}, and have each.")
    rows = inputs, Y[:, 0], network.check_inputs(X_test, "X_test")
    noise_var = checks.number("noise_var", noise_var) if gaussian else None
    recipe = Recipe(description, network, noise_var, lambda: rows, likelihood, modes=None)
    return from_state(name, recipe, certified(name, recipe, checks.number("effort", effort)))


def certified(name: str, recipe: Recipe, effort: float = 1.0) -> State:
    """What a problem's file holds, if two methods agree on it."""
    from bnnmix.inference.reference import NAMES, confirmed_chains, reference

    X, y, X_test = recipe.rows()
    model = Model(recipe.network, X, y, recipe.noise_var, X_test, recipe.likelihood)
    count = next(draws for most, draws in _DRAWS.items() if model.dimension < most)
    if len(X) < _MANY_ROWS:
        with muted():
            posterior = witness = reference(**model.arguments, at=X_test, effort=effort)
    else:
        start = recipe.planted and recipe.planted()
        posterior, witness = confirmed_chains(model.arguments, X_test, count, start, effort)
    count = min(count, len(posterior.weights))
    found = posterior.diagnostics
    if found.certificate is None:
        raise ValueError(f"{name} has no reference. {' '.join(found.problems)}")
    kept = np.arange(count) * len(posterior.weights) // count
    posterior = posterior.with_draws(posterior.draws[kept])
    record = {
        "certificate": found.certificate,
        "error": Forecasts.of(posterior.draws.fitted, X_test, posterior.gives_logits).error(
            found.chains
        ),
        "methods": [NAMES[posterior.method], found.checked_against],
        "gap": found.gap,
        "log_evidence": witness.log_evidence,
        "log_evidence_error": witness.log_evidence_error,
    }
    arrays = {"positions": _positions(posterior, model)}
    if recipe.noise_var is not None:
        latent = posterior.predict(X_test, noise=False)
        arrays |= {"means": latent.means, "latent_stds": latent.stds}
    rest = {"X": X, "y": y, "X_test": X_test, "sampler": [posterior.method, found.chains]}
    return arrays | rest | {"record": record}


def _positions(posterior: SampledPosterior, model: Model) -> Array:
    fitted, rng = posterior.draws.fitted, np.random.default_rng(0)
    normals = rng.standard_normal(fitted.readout.mean.shape)[..., None, :]
    readouts = (fitted.readout.mean + fitted.readout.deviations(normals)[..., 0, :]).mT
    if model.likelihood == "bernoulli":
        readouts = np.diff(readouts) / np.sqrt(2)
    inner = pack(model.network, fitted.layers, fitted.biases)
    return np.hstack([inner, readouts.reshape(len(inner), -1)])
