"""The prior over a polynomial's terms, on a standardised target.

It is Box and Meyer's, with Chipman's heredity, except that how many terms are in, and how large
they are, is inferred too. So a few large effects and many small ones are both within reach.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import special

from bnnmix.fitting.inputs.variables import Input
from bnnmix.fitting.terms.polynomial import Polynomial
from bnnmix.model.selection import TermPrior
from bnnmix.runtime.checks import Array

_DEVIATIONS = np.r_[0.0, np.geomspace(0.004, 3.0, 10)]
# Each hyperparameter's values, with their prior weights.
_MAIN_CHANCES = {0.1: 0.25, 0.3: 0.4, 0.6: 0.2, 0.9: 0.15}
_MAIN_SIZES = {0.2: 0.15, 0.4: 0.35, 0.8: 0.5}
# A product's or a square's chance, by how many of its parents are in; and its size over theirs.
_SECOND_CHANCES = {(0.002, 0.02, 0.08): 0.3, (0.01, 0.08, 0.3): 0.4, (0.3, 0.6, 0.9): 0.3}
_SECOND_SIZES = {0.15: 0.35, 0.5: 0.65}
# Sizes follow a Student-t in logarithms, so that one small effect can stand beside large ones.
_SIZE_SPREAD, _SIZE_FREEDOM = 0.6, 4.0
# Beyond these counts, more terms on offer do not mean that more are expected to be in.
_USUAL_MAINS, _USUAL_SECONDS = 8, 30

# The kinds of term, each with a factor on its chance. What a trend's inputs do is the trend's to
# say, unless the data insists.
_MAIN, _MAIN_BESIDE_TREND, _SECOND, _SECOND_BESIDE_TREND = range(4)
_FACTORS = np.array([1.0, 0.03, 1.0, 0.03])

# The linear part's chance among collinear inputs, and among orthogonal ones, which single terms
# serve as well. Then its whole deviation. Its components' variances are the inputs' own to a power:
# 1 is ridge regression, and 0 is Zellner's prior, which no collinearity weakens.
_LINEAR_CHANCES = (0.75, 0.25)
_LINEAR_SIZES, _LINEAR_POWERS = (0.15, 0.3, 0.5, 0.8, 1.2), (0.0, 0.5, 1.0)
_NETWORK_CHANCE = 0.7
_MOST_LEVELS, _MOST_SOURCES = 8, 24
_VARIATIONS = {0.0: 0.75, 0.1: 0.07, 0.3: 0.1, 1.0: 0.08}


def term_prior(polynomial: Polynomial, owners: Array, in_trend: Array) -> TermPrior:
    """`owners` gives the input behind each place, and `in_trend` whether the trend reads it."""
    first, second = polynomial.factors.T
    main = second < 0
    beside_trend = in_trend[first] & (main | in_trend[second])
    kinds = np.where(main, _MAIN, _SECOND) + beside_trend
    inputs = np.c_[owners[first], np.where(main, -1, owners[second])]
    block_stds, block_chances = _linear_part(polynomial.variances, polynomial.versions)
    return TermPrior(
        _DEVIATIONS,
        *_settings(len(owners), int(np.sum(~main))),
        kinds,
        inputs,
        block_stds,
        block_chances.cumsum(),
        _NETWORK_CHANCE,
        np.array(list(_VARIATIONS)),
        np.cumsum(list(_VARIATIONS.values())),
    )


def noise_sources(inputs: Sequence[Input]) -> Array:
    """The levels of the categories that have few, such as "simulated" and "tested"."""
    sources: list[tuple[int, int]] = []
    for category in sorted(inputs, key=lambda input_: len(input_.levels)):
        count = len(category.levels)
        if 2 <= count <= _MOST_LEVELS and len(sources) + count <= _MOST_SOURCES:
            # Two levels share one column.
            each = [(category.start + k, 1) for k in range(count)]
            sources += [(category.start, -1), each[0]] if count == 2 else each
    return np.array(sources, int).reshape(-1, 2)


def _settings(mains: int, seconds: int) -> tuple[Array, Array]:
    """`TermPrior.log_chances` and `log_weights`."""
    hyperparameters = _MAIN_CHANCES, _MAIN_SIZES, _SECOND_CHANCES, _SECOND_SIZES
    combinations = list(itertools.product(*(choices.items() for choices in hyperparameters)))
    main_chance, main_size, second_chances, ratio = (
        np.array([combination[k][0] for combination in combinations]) for k in range(4)
    )
    weights = [np.prod([weight for _, weight in combination]) for combination in combinations]
    main_chances = np.outer(main_chance * min(1, _USUAL_MAINS / mains), np.ones(3))
    second_chances[:, :2] *= min(1, _USUAL_SECONDS / max(seconds, 1))
    is_main = np.arange(len(_FACTORS)) < _SECOND
    chances = np.where(is_main[:, None], main_chances[:, None], second_chances[:, None])
    chances = (chances * _FACTORS[:, None])[..., None]
    centres = main_size[:, None] * np.where(is_main, 1, ratio[:, None])
    gaps = np.log(_DEVIATIONS[1:] / centres[..., None, None]) / _SIZE_SPREAD
    sizes = special.log_softmax(-(_SIZE_FREEDOM + 1) / 2 * np.log1p(gaps**2 / _SIZE_FREEDOM), -1)
    return np.concatenate([np.log1p(-chances), np.log(chances) + sizes], -1), np.log(weights)


def _linear_part(variances: Array, versions: Array) -> tuple[Array, Array]:
    """Each choice's deviations, and its chance."""
    if not len(variances):
        return np.zeros((1, 0)), np.ones(1)
    weights = [
        variances**power * (versions == k) for k in set(versions) for power in _LINEAR_POWERS
    ]
    choices = [
        size * np.sqrt(weight / weight.sum()) for weight in weights for size in _LINEAR_SIZES
    ]
    # The ratio of the geometric mean to the mean is 1 for orthogonal inputs, and falls towards 0.
    first = variances[versions == 0]
    chance = np.interp(np.exp(np.log(first).mean()) / first.mean(), [0.5, 1], _LINEAR_CHANCES)
    chances = np.r_[1 - chance, np.full(len(choices), chance / len(choices))]
    return np.array([0 * variances, *choices]), chances
