"""Remake the problems' files.

python -m bnnmix.assess.problems.remake [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np

from bnnmix.assess.problems.density import Model
from bnnmix.assess.problems.recipes import RECIPES
from bnnmix.assess.problems.stored import FOLDER
from bnnmix.inference.reference import NAMES, confirmed_chains, reference
from bnnmix.inference.sampling.agreement import Forecasts
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.model.network import pack
from bnnmix.runtime import checks, storage
from bnnmix.runtime.checks import Array

_DRAWS, _FEWER_DRAWS, _MANY_WEIGHTS = 4096, 2048, 30


def remake(name: str, folder: Path = FOLDER) -> storage.State:
    """Write the problem's file, if two methods agree on it. Returns the record of its accuracy."""
    recipe = RECIPES[checks.choice("name", name, RECIPES)]
    X, y, X_test = recipe.rows()
    model = Model(recipe.network, X, y, recipe.noise_var, X_test, recipe.likelihood)
    count = _DRAWS if model.dimension < _MANY_WEIGHTS else _FEWER_DRAWS
    if len(X) < 100:
        posterior = witness = reference(**model.arguments, at=X_test)
    else:
        start = recipe.planted and recipe.planted()
        posterior, witness = confirmed_chains(model.arguments, X_test, count, start)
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
    # Half precision rounds by far less than the posterior's deviation.
    arrays = {"positions": _positions(posterior, model)}
    if recipe.noise_var is not None:
        latent = posterior.predict(X_test, noise=False)
        arrays |= {"means": latent.means, "latent_stds": latent.stds}
    state = {part: array.astype(np.float16) for part, array in arrays.items()}
    rest = {"X": X, "y": y, "X_test": X_test, "sampler": [posterior.method, found.chains]}
    storage.write(folder / f"{name}.safetensors", state | rest | {"record": record})
    return record


def _positions(posterior: SampledPosterior, model: Model) -> Array:
    fitted, rng = posterior.draws.fitted, np.random.default_rng(0)
    normals = rng.standard_normal(fitted.readout.mean.shape)[..., None, :]
    readouts = (fitted.readout.mean + fitted.readout.deviations(normals)[..., 0, :]).mT
    if model.likelihood == "bernoulli":
        readouts = np.diff(readouts) / np.sqrt(2)
    inner = pack(model.network, fitted.layers, fitted.biases)
    return np.hstack([inner, readouts.reshape(len(inner), -1)])


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECIPES:
        print(chosen, remake(chosen), flush=True)
