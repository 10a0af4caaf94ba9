"""Effects of terms that some draws leave out.

Such a draw says that an effect is exactly 0. That gives the term's chance of being in, but an
interval made of zeros would claim that the runs had ruled out even the smallest effect. So each
term in turn is let into the draws that lack it, and the interval says how large it is if it is in.
"""

from typing import NamedTuple

import numpy as np

from bnnmix.decide.effects.contrasts import Contrasts
from bnnmix.fitting.draws import Functions
from bnnmix.runtime.checks import Array

# One of the model's terms carries an effect if it moves it by this share of what its own term does.
_CARRIES = 0.4
# The network or the linear part carries an effect where they make it this many of its deviations.
_EVIDENT = 2.0
# Between these shares of draws that have a term, they come to stand for all of them.
_ENOUGH_INCLUDED = (0.2, 0.6)
_SLOPE_DRAWS, _SLOPE_STEP = 32, 1e-3


class Drawn(NamedTuple):
    """
    Attributes:
        effects: (draws, terms, outputs), each with its term let in.
        chances: (terms, outputs), that the term is in.
        judged: (terms, outputs): False where the model had no such term, and so may hold it at 0.
    """

    effects: Array
    chances: Array
    judged: Array


def drawn_effects(contrasts: Contrasts, functions: Functions) -> Drawn:
    latent = functions.latent(contrasts.rows)
    values = np.clip(functions.as_values(latent), -1e200, 1e200)
    plain = contrasts.weights @ values
    effects, chances = plain.copy(), np.zeros(plain.shape)
    judged = np.ones(plain.shape[1:], bool)
    if offered := functions.optional_terms():
        steps = _SLOPE_STEP * functions.scales
        moved = np.clip(functions.as_values(latent[:_SLOPE_DRAWS] + steps), -1e200, 1e200)
        slopes = np.median(moved - values[:_SLOPE_DRAWS], axis=0) / steps
        columns = offered.columns(contrasts.rows)
        sizes = np.abs(contrasts.weights @ columns)
        for k, term in enumerate(contrasts.terms):
            inputs = sorted(factor.input for factor in term)
            matches = sizes[k] * [names == inputs for names in offered.inputs]
            if not matches.any():
                judged[k] = np.mean(np.abs(plain[:, k]) < 1e-9 * values.std(axis=1), axis=0) < 0.05
                continue
            best, carriers = matches.argmax(), sizes[k] >= _CARRIES * matches.max()
            lacking = offered.included[..., carriers].sum(axis=-1) == 0
            unit = (contrasts.weights[k] * columns[:, best]) @ slopes
            effects[:, k] += lacking * offered.omitted[..., best] * unit
            for output, lacks in enumerate(lacking.T):
                effects[:, k, output] = _mostly_included(effects[:, k, output], lacks)
            chances[:, k] = np.minimum(offered.chances[..., carriers].sum(axis=-1), 1)
    spread = np.subtract(*np.quantile(effects, [0.84, 0.16], axis=0)) / 2
    return Drawn(
        effects, np.maximum(chances, np.abs(plain) > _EVIDENT * spread).mean(axis=0), judged
    )


def _mostly_included(effects: Array, lacking: Array) -> Array:
    """Where many draws have the term, they take the place of those that lack it.

    A draw without a real term has taken it for noise, and so overstates the doubt about its size.
    """
    share = np.interp(1 - lacking.mean(), _ENOUGH_INCLUDED, [0, 1])
    replaced = np.flatnonzero(lacking)[: int(share * lacking.sum())]
    result = effects.copy()
    result[replaced] = np.resize(effects[~lacking], len(replaced))
    return result
