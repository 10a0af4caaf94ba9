"""How much each column matters to a fit, as its first layer and its terms show."""

import numpy as np

from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.terms.polynomial import Polynomial
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.fitted import Fitted
from bnnmix.runtime.checks import Array

_ROWS, _ROWS_EVALUATED = 2000, 50
# Where the function is flat, no column matters more than another.
_LEAST_VARIANCE = 1e-3


def relevance(input_map: InputMap, posterior: Posterior, encoded: Array) -> Array:
    """Each of the map's `places`' share of the function's variance.

    The network's part is divided as the variance of the first layer's sums is.
    """
    count = len(input_map.sources)
    weights = np.ones(count) * input_map.gains**2
    if isinstance(posterior, SampledPosterior):
        fitted, rows = (
            posterior.draws.fitted,
            input_map.apply(encoded[:: len(encoded) // _ROWS + 1]),
        )
        first, inputs = fitted.layers[0].astype(float), rows[:, : input_map.width]
        # A column's own variance is left out, or a rare category would count for nothing.
        variances = np.vecdot(first, first) * np.r_[np.ones(count), inputs[:, count:].var(axis=0)]
        shares = variances / (variances.sum(axis=1, keepdims=True) + 1e-300)
        if input_map.polynomial:
            shares *= _network_variances(fitted, rows[:: len(rows) // _ROWS_EVALUATED + 1])[:, None]
        fourier = input_map.fourier_columns
        owners = np.r_[:count, fourier, fourier, input_map.piece_columns]
        weights = np.bincount(owners, shares.mean(axis=0))
        if input_map.polynomial:
            weights = weights + (
                _of_terms(input_map.polynomial, fitted, rows.shape[1]) + _LEAST_VARIANCE / count
            )
    if input_map.trend:
        weights[input_map.trend.columns] = weights.max()
    return np.asarray(weights / weights.sum())


def _network_variances(fitted: Fitted, rows: Array) -> Array:
    """For each draw, summed over the outputs."""
    width = fitted.network.hidden[-1]
    readouts = (fitted.readout.mean * fitted.units)[..., :width]
    return np.asarray((fitted.hidden(rows) @ readouts.mT).var(axis=1).sum(axis=-1))


def _of_terms(polynomial: Polynomial, fitted: Fitted, columns: int) -> Array:
    """For each place, the mean square of its coefficients. A product's is shared by its factors."""
    assert fitted.chosen is not None
    draws, outputs, features = fitted.readout.mean.shape
    coefficients = np.zeros((draws, columns, outputs))
    of_chosen = fitted.readout.mean[..., features - fitted.chosen.shape[1] :].mT
    np.add.at(coefficients, (np.arange(draws)[:, None], fitted.chosen), of_chosen)
    singles, block = np.split(
        coefficients[:, columns - polynomial.width :], [len(polynomial.factors)], 1
    )
    squares, (first, second) = (singles**2).mean(axis=0).sum(axis=-1), polynomial.factors.T
    found = ((polynomial.rotation @ block) ** 2).mean(axis=0).sum(axis=-1)
    np.add.at(found, np.r_[first, np.where(second < 0, first, second)], np.tile(squares / 2, 2))
    return np.asarray(found)
