"""Open a model file, whatever was saved in it."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bnnmix.files.upgrades import upgrade
from bnnmix.inference.stored import restore_posterior
from bnnmix.runtime import storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.storage import State

if TYPE_CHECKING:
    from bnnmix.fitting.model import FittedModel

# By name, so that only those who want one wait for scikit-learn.
_ESTIMATORS = {"regressor": "BNNRegressor", "classifier": "BNNClassifier"}


def read_state(path: PathLike | storage.Pickled) -> State:
    """What a file of any released format holds, in today's."""
    return upgrade(*(path if isinstance(path, tuple) else storage.read_versioned(path)))


def load(path: PathLike) -> Any:
    """Read the estimator or `Posterior` that `save` wrote. No code in the file is run."""

    def restore(state: State) -> Any:
        if (kind := state["kind"]) not in _ESTIMATORS:
            return restore_posterior(state)
        module = importlib.import_module(f"bnnmix.estimators.{kind}")
        return getattr(module, _ESTIMATORS[kind]).of(_fitted_model(state))

    return _restored(path, restore)


def load_model(path: PathLike) -> "FittedModel":
    """For the commands, which need a model of a table."""
    model = _restored(path, lambda state: state["kind"] in _ESTIMATORS and _fitted_model(state))
    if not model:
        raise ValueError(
            f"{path} holds a bare posterior, which knows no columns. Open it in Python with "
            "bnnmix.load, or use a model from bnnmix fit."
        )
    return model


def _fitted_model(state: State) -> "FittedModel":
    from bnnmix.fitting.model import FittedModel

    return FittedModel.from_state(state)


def _restored(path: PathLike, restore: Callable[[State], Any]) -> Any:
    try:
        return restore(read_state(path))
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        name = "The pickle" if isinstance(path, tuple) else path
        raise ValueError(
            f"{name} holds a model that this bnnmix does not know ({error!r}). "
            "Upgrade bnnmix, or refit."
        ) from None
