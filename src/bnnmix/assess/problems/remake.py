"""Remake the problems' files.

python -m bnnmix.assess.problems.remake [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np

from bnnmix.assess.problems.recipes import RECIPES
from bnnmix.assess.problems.stored import FOLDER
from bnnmix.inference.reference import NAMES, reference
from bnnmix.inference.sampling.agreement import Forecasts
from bnnmix.runtime import checks, storage


def remake(name: str, folder: Path = FOLDER) -> storage.State:
    """Write the problem's file, if two methods agree on it. Returns the record of its accuracy."""
    recipe = RECIPES[checks.choice("name", name, RECIPES)]
    X, y, X_test = recipe.rows()
    posterior = reference(recipe.network, X, y, recipe.noise_var, at=X_test)
    found = posterior.diagnostics
    if not found.converged:
        raise ValueError(f"{name} has no reference. {' '.join(found.problems)}")
    record = {
        "error": Forecasts.of(posterior.draws.fitted, X_test, False).error(found.chains),
        "methods": [NAMES[posterior.method], found.checked_against],
        "gap": found.gap,
        "log_evidence": posterior.log_evidence,
        "log_evidence_error": posterior.log_evidence_error,
    }
    latent = posterior.predict(X_test, noise=False)
    # Half precision rounds by far less than the noise's deviation.
    arrays = {"means": latent.means, "latent_stds": latent.stds}
    state = {part: array.astype(np.float16) for part, array in arrays.items()}
    rest = {
        "X": X,
        "y": y,
        "X_test": X_test,
        "sampler": [posterior.method, found.chains],
        "record": record,
    }
    storage.write(folder / f"{name}.safetensors", state | rest)
    return record


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECIPES:
        print(chosen, remake(chosen), flush=True)
