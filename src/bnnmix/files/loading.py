"""Open a model file, whatever was saved in it."""

import importlib
from typing import Any

from bnnmix.files.upgrades import upgrade
from bnnmix.inference.stored import restore_posterior
from bnnmix.runtime import storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.storage import State

# By name, so that opening a bare posterior does not wait for scikit-learn.
_ESTIMATORS = {"regressor": "BNNRegressor", "classifier": "BNNClassifier"}


def read_state(path: PathLike | storage.Pickled) -> State:
    """What a file of any released format holds, in today's."""
    return upgrade(*(path if isinstance(path, tuple) else storage.read_versioned(path)))


def load(path: PathLike) -> Any:
    """Read the estimator or `Posterior` that `save` wrote. No code in the file is run."""
    try:
        state = read_state(path)
        if (kind := state["kind"]) in _ESTIMATORS:
            module = importlib.import_module(f"bnnmix.estimators.{kind}")
            return getattr(module, _ESTIMATORS[kind]).from_state(state)
        return restore_posterior(state)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        name = "The pickle" if isinstance(path, tuple) else path
        raise ValueError(
            f"{name} holds a model that this bnnmix does not know ({error!r}). "
            "Upgrade bnnmix, or refit."
        ) from None
