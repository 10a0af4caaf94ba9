"""True functions of coded inputs, in units of the noise, and the noises that are put on them.

None is drawn from bnnmix's prior: effects have a least size, and curves are no polynomials.
"""

import itertools
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special, stats

Function = Callable[[pd.DataFrame], np.ndarray]

_LEVEL_CODES = {"red": -1.0, "green": 0.8, "blue": 0.2}


def numbers(rows: pd.DataFrame) -> np.ndarray:
    """A category's levels become fixed codes, so that any input can carry an effect."""
    return np.column_stack(
        [x if x.dtype.kind == "f" else x.map(_LEVEL_CODES) for _, x in rows.items()]
    ).astype(float)


def _signed(low: float, high: float, rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.uniform(low, high, count) * rng.choice([-1, 1], count)


def nothing(inputs: int, rng: np.random.Generator) -> Function:
    return lambda rows: np.zeros(len(rows))


def sparse(inputs: int, rng: np.random.Generator) -> Function:
    """Two main effects of 2.5 to 5. An effect is twice a coefficient."""
    active = rng.permutation(inputs)[:2]
    coefficients = _signed(1.25, 2.5, rng, len(active))
    return lambda rows: numbers(rows)[:, active] @ coefficients


def dense(inputs: int, rng: np.random.Generator) -> Function:
    """Every main effect is 0.5 to 4, and every product 0 to 1.5, less where there are many."""
    mains, pairs = _signed(0.25, 2, rng, inputs), list(itertools.combinations(range(inputs), 2))
    products = _signed(0, 0.75, rng, len(pairs)) * min(1, 4 / inputs)

    def function(rows: pd.DataFrame) -> np.ndarray:
        x = numbers(rows)
        return x @ mains + sum(
            size * x[:, i] * x[:, j] for size, (i, j) in zip(products, pairs, strict=True)
        )

    return function


def curved(inputs: int, rng: np.random.Generator) -> Function:
    """A rise that levels off along one input; along another, a peak that grows with the first."""
    first, second = np.resize(rng.permutation(inputs), 2)
    (rise, height), rate = _signed(3, 6, rng, 2), rng.uniform(0.7, 1.5)
    top = rng.uniform(-0.6, 0.6)

    def function(rows: pd.DataFrame) -> np.ndarray:
        x = numbers(rows)
        share = np.expm1(-rate * (x[:, first] + 1)) / np.expm1(-2 * rate)
        peak = np.exp(-((x[:, second] - top) ** 2)) * (0.5 + share / 2)
        return rise * share + height * peak * (inputs > 1)

    return function


def step(inputs: int, rng: np.random.Generator) -> Function:
    """A jump of 3 to 6 along one input, and a slope along another."""
    first, second = np.resize(rng.permutation(inputs), 2)
    jump, edge = _signed(3, 6, rng, 1)[0], rng.uniform(-0.6, 0.6)
    slope = np.sign(jump) * rng.uniform(1, 2)
    return lambda rows: jump * (numbers(rows)[:, first] > edge) + slope * numbers(rows)[:, second]


TRUTHS = {own.__name__: own for own in (nothing, sparse, dense, curved, step)}

_T_FREEDOM = 3


def normal(mean: np.ndarray, typical: float):
    """Each noise is the results' distribution about `mean`. Its size is 1 at a `typical` mean."""
    return stats.norm(mean)


def heavy(mean: np.ndarray, typical: float):
    return stats.t(_T_FREEDOM, mean, 0.8)


def proportional(mean: np.ndarray, typical: float):
    spread = 1 / typical
    return stats.lognorm(spread, scale=mean * np.exp(-(spread**2) / 2))


def weibull(mean: np.ndarray, typical: float):
    shape = 1.2 * typical  # a Weibull's deviation is about 1.2 / shape of its mean
    return stats.weibull_min(shape, scale=mean / special.gamma(1 + 1 / shape))


NOISES = {own.__name__: own for own in (normal, heavy, proportional, weibull)}
