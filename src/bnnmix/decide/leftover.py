"""What a drawn function leaves unexplained, as bumps that a search may climb.

On a few dozen rows, a network explains one outstanding result as heavy-tailed noise. That
predicts well, but a search would never look near it. So a search also entertains that the
residuals are a short-range process, which is drawn here by random Fourier features.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import linalg

from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array

# With more results than this, the network has enough to find the bumps itself.
_MOST_ROWS = 512
_FEATURES = 512
# The length scale, over the rows' distance from their centre; the noise, over the bumps' variance.
_LENGTH, _NUGGET = 0.5, 0.3
_MATERN_DEGREES = 5

Draws = Callable[[pd.DataFrame], Array]


def draw_with_leftover(model: FittedModel, count: int, seed: int) -> Draws:
    """Plain draws where residuals have a known cause: classes, error bars or batches."""
    training = model.training_rows("suggest")
    explained = training.y_std is not None or training.groups is not None
    if model.classify or explained or len(training) > _MOST_ROWS:
        return model.draw(count, seed)
    return WithLeftover(model, count, seed)


class WithLeftover:
    def __init__(self, model: FittedModel, count: int, seed: int) -> None:
        self._functions, self._points = model.draw(count, seed), model.coordinates
        training, rng = model.training_rows("suggest"), np.random.default_rng([seed, 1])
        points = self._points(training.X)
        length = _LENGTH * (np.sqrt(points.var(axis=0).sum()) or 1)
        tails = np.sqrt(_MATERN_DEGREES / rng.chisquare(_MATERN_DEGREES, _FEATURES))
        self._frequencies = rng.standard_normal((points.shape[1], _FEATURES)) * tails / length
        self._phases = rng.uniform(0, 2 * np.pi, _FEATURES)

        fitted = self._functions(training.X)
        warps = (support.warp.to_z for support in model.supports)
        residuals = np.stack(
            [to_z(training.values[:, i]) - to_z(fitted[..., i]) for i, to_z in enumerate(warps)],
            axis=-1,
        )
        measured = np.isfinite(residuals)
        if training.censored is not None:
            measured &= training.censored == 0
        residuals = np.where(measured, residuals, 0)
        size = np.sqrt((residuals**2).mean(axis=1, keepdims=True))

        # A draw of the prior, corrected by what it misses (Wilson et al., 2020).
        features = self._features(points)
        prior = size * rng.standard_normal((count, _FEATURES, residuals.shape[2]))
        noise = size * np.sqrt(_NUGGET) * rng.standard_normal(residuals.shape)
        kernel = features @ features.T + _NUGGET * np.eye(len(points))
        gain = linalg.solve(kernel, features, assume_a="pos").T
        self._weights = prior + gain @ (residuals - features @ prior - noise)

    def __call__(self, rows: pd.DataFrame) -> Array:
        return self._functions.as_values(self.latent(rows))

    def latent(self, rows: pd.DataFrame) -> Array:
        values = self._functions.latent(rows)
        if len(rows):
            features = self._features(self._points(rows))
            values += np.tensordot(features, self._weights, (1, 1)).swapaxes(0, 1)
        return values

    def _features(self, points: Array) -> Array:
        angles = points @ self._frequencies + self._phases
        return np.asarray(np.sqrt(2 / _FEATURES) * np.cos(angles))
