"""What a model believes: whole functions drawn from it, the same ones at every call."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.validation import check_is_fitted

from bnnmix.estimators.classifier import BNNClassifier
from bnnmix.estimators.regressor import BNNRegressor
from bnnmix.estimators.unknowns import Unknowns
from bnnmix.predictive.classes import squash
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted
from bnnmix.runtime.parallel import map_threads, spans
from bnnmix.tables.categories import level_finder
from bnnmix.tables.names import find
from bnnmix.tables.origin import listed

Model: TypeAlias = BNNRegressor | BNNClassifier
Rows: TypeAlias = pd.DataFrame | ArrayLike

_BLOCK = 1024
_GROUPS = 16


def check_model(model: Model) -> None:
    checks.instance("model", model, BNNRegressor, BNNClassifier)
    check_is_fitted(model)


def output_names(model: Model) -> list[str]:
    """A regressor's targets, or a classifier's classes."""
    return (
        list(map(str, model.classes_)) if isinstance(model, BNNClassifier) else model.target_names_
    )


def find_output(model: Model, wanted: Hashable | None) -> int:
    """The position of a target or class. None is the only target, or the second of two classes."""
    names, classes = output_names(model), isinstance(model, BNNClassifier)
    if wanted is None:
        if len(names) > 1 + classes:
            what = "classes" if classes else "targets"
            raise ValueError(f"The model has the {what} {listed(names)}. Name one as the target.")
        return len(names) - 1
    if not classes:
        return names.index(find(str(wanted), names, "The model's list of targets"))
    position = (
        names.index(str(wanted)) if str(wanted) in names else level_finder(names)(str(wanted))
    )
    if position is None:
        raise ValueError(f"The model has no class {wanted!r}. Name one of {listed(names, 20)}.")
    return position


def output_label(model: Model, output: int) -> str:
    name = output_names(model)[output]
    classes = isinstance(model, BNNClassifier)
    return f"chance that {model.target_names_[0]} is {name}" if classes else name


def find_input(model: Model, wanted: Hashable) -> str:
    """A column that `fit` saw, by name or by position."""
    names = model.encoder_.source_names
    if isinstance(wanted, int) and str(wanted) not in names and 0 <= wanted < len(names):
        return names[wanted]
    return find(str(wanted), names, "The model")


def mixtures(model: BNNRegressor, rows: pd.DataFrame, noise: bool = True) -> list[Mixture]:
    with muted():
        predicted = model.predict_dist(rows, noise)
    return predicted if isinstance(predicted, list) else [predicted]


def expected(model: Model, rows: pd.DataFrame) -> Array:
    """(rows, outputs) mean predictions, or probabilities."""
    if isinstance(model, BNNRegressor):
        return np.column_stack([mixture.mean() for mixture in mixtures(model, rows)])
    with muted():
        return model.predict_proba(rows)


class Beliefs:
    """A function from typed rows to (draws, rows, outputs) values or probabilities."""

    def __init__(self, model: Model, count: int, seed: int) -> None:
        self.model, self.count, self._seed = model, count, seed
        # A decision allows for an unseen category even if the model's file is too old to.
        self._encoder = replace(model.encoder_, stand_ins=True)
        rng, groups = np.random.default_rng(seed), spans(count, -(-count // _GROUPS))
        seeds = rng.integers(2**31, size=len(groups)).tolist()
        draws = [(g.stop - g.start, own) for g, own in zip(groups, seeds, strict=True)]
        self._functions = [model.posterior_.sample_functions(*group) for group in draws]
        self.members = np.concatenate([model.posterior_.members_drawn(*group) for group in draws])

    def __call__(self, rows: pd.DataFrame) -> Array:
        return self.as_values(self.latent(rows))

    def latent(self, rows: pd.DataFrame) -> Array:
        """Targets on their transform's scale and not yet clipped, or logits."""
        values = np.empty((self.count, len(rows), self.model.posterior_.outputs))
        blocks = spans(len(rows), _BLOCK)
        for block, part in zip(
            blocks, map_threads(lambda b: self._block(rows[b]), blocks), strict=True
        ):
            values[:, block] = part
        if isinstance(self.model, BNNRegressor):
            return values * self.model.target_map_.scale + self.model.target_map_.centre
        return values

    def as_values(self, latent: Array) -> Array:
        model = self.model
        if isinstance(model, BNNRegressor):
            pairs = zip(model.supports_, np.moveaxis(latent, -1, 0), strict=True)
            return np.stack([np.clip(s.warp.to_y(z), s.low, s.high) for s, z in pairs], axis=-1)
        scale = model.logit_scale_
        if scale is None:
            return np.asarray(special.softmax(latent, axis=-1))
        return np.array([squash(scale * draw, np.zeros_like(draw)) for draw in latent])

    def _block(self, rows: pd.DataFrame) -> Array:
        with muted():
            unknowns = Unknowns(self._encoder, self.model.input_map_, rows)
        parts = [
            unknowns.draws(function, self._seed, group, len(self._functions))
            for group, function in enumerate(self._functions)
        ]
        return np.concatenate(parts).reshape(self.count, len(rows), -1)
