"""Open a model file, whatever was saved in it."""

from typing import Any

import bnnmix
from bnnmix.inference.stored import restore_posterior
from bnnmix.runtime import atomic, storage

_ESTIMATORS = {"regressor": "BNNRegressor", "classifier": "BNNClassifier"}


def load(path: atomic.PathLike) -> Any:
    """Read the estimator or `Posterior` that `save` wrote. No code in the file is run."""
    state = storage.read(path)
    try:
        if state["kind"] in _ESTIMATORS:
            return getattr(bnnmix, _ESTIMATORS[state["kind"]]).from_state(state)
        return restore_posterior(state)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise ValueError(
            f"{path} holds a model that this bnnmix does not know ({error!r}). "
            "Upgrade bnnmix, or refit."
        ) from None
