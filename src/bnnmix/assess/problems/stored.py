"""A problem and its reference, to and from a file."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bnnmix.assess.problems.recipes import RECIPES, Recipe
from bnnmix.model.network import Network
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime import checks, storage
from bnnmix.runtime.checks import Array

FOLDER = Path(__file__).parent / "data"
# The default of `predict_classes`.
_LOGIT_SCALE = 4.0


@dataclass(frozen=True, repr=False)
class Problem:
    """A model, its data, and the right prediction at some test rows.

    Attributes:
        y: The targets. For classes they are coded as ±1, as by `code_labels`.
        noise_var: The known variance of the Gaussian noise.
        reference: The predictive at `X_test`, noise included, as a `Mixture`; or for classes, what
            `predict_classes` gives. An audit allows for its sampling noise.
        error: The largest standard error of any probability P(y ≤ t) that the reference gives.
        methods: The one that made the reference, and the one that agrees with it.
        gap: The most by which such a probability differs between the two.
        log_evidence: log p(y | X), with its standard error `log_evidence_error`.
    """

    name: str
    description: str
    network: Network
    X: Array
    y: Array
    noise_var: float
    X_test: Array
    reference: Mixture | ClassPrediction
    error: float
    methods: list[str]
    gap: float
    log_evidence: float
    log_evidence_error: float

    def __repr__(self) -> str:
        return f"Problem({self.name!r}: {self.description})"


def names() -> list[str]:
    """What `load` accepts."""
    return list(RECIPES)


def load(name: str) -> Problem:
    """One of the problems that `names` lists."""
    recipe: Recipe = RECIPES[checks.choice("name", name, RECIPES)]
    state = storage.read(FOLDER / f"{name}.safetensors")
    means, stds = (state[part].astype(float) for part in ("means", "latent_stds"))
    parts = np.broadcast_arrays(1 / means.shape[1], means, stds**2, 0.0, recipe.noise_var)
    source = replace(Source.holding(Components(*parts)), sampler=tuple(state["sampler"]))
    return Problem(
        name,
        recipe.description,
        recipe.network,
        state["X"],
        state["y"],
        recipe.noise_var,
        state["X_test"],
        ClassPrediction([source], _LOGIT_SCALE) if recipe.classes else Mixture.from_source(source),
        **state["record"],
    )
