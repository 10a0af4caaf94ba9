"""Open a model file, whatever was saved in it."""

from typing import Any

import bnnmix
from bnnmix import storage
from bnnmix.inference.stored import restore_posterior

_ESTIMATORS = {"regressor": "BNNRegressor", "classifier": "BNNClassifier"}


def load(path: storage.PathLike) -> Any:
    """Read the estimator or `Posterior` that `save` wrote. No code in the file is run."""
    state = storage.read(path)
    try:
        if state["kind"] in _ESTIMATORS:
            return getattr(bnnmix, _ESTIMATORS[state["kind"]])._from_state(state)
        return restore_posterior(state)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise ValueError(
            f"{path} holds a model that this bnnmix does not know ({error!r}). "
            "Upgrade bnnmix, or refit."
        ) from None
