"""How much each column matters to a fit, as its first layer shows."""

import numpy as np

from bnnmix.fitting.inputs.features import InputMap
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.posterior.base import Posterior
from bnnmix.runtime.checks import Array

_ROWS = 2000


def relevance(input_map: InputMap, posterior: Posterior, encoded: Array) -> Array:
    """Each of the map's `places`' share of the variance of the first layer's sums."""
    count = len(input_map.sources)
    weights = np.ones(count) * input_map.gains**2
    # A design's own terms carry its effects, and all its factors were meant to matter.
    if isinstance(posterior, SampledPosterior) and not input_map.surface:
        first = posterior.draws.fitted.layers[0].astype(float)
        inputs = input_map.apply(encoded[:: len(encoded) // _ROWS + 1])[:, : input_map.width]
        # A column's own variance is left out, or a rare category would count for nothing.
        variances = np.vecdot(first, first) * np.r_[np.ones(count), inputs[:, count:].var(axis=0)]
        shares = (variances / (variances.sum(axis=1, keepdims=True) + 1e-300)).mean(axis=0)
        fourier = input_map.fourier_columns
        weights = np.bincount(np.r_[:count, fourier, fourier, input_map.piece_columns], shares)
    if input_map.trend:
        weights[input_map.trend.columns] = weights.max()
    return np.asarray(weights / weights.sum())
