"""Whether a difference is more than sampling noise.

Draws are cut into runs of neighbours, and each run gives its own estimate of the difference. If
there is none, each estimate is as likely to have either sign, so flipping signs at random shows
what noise alone can do. A run keeps its draws whole and in order, which allows for correlation
between rows and along a chain.
"""

from collections.abc import Iterable

import numpy as np

from bnnmix.runtime.checks import Array

# The chance that noise alone makes any measure of an audit "resolved".
LEVEL = 0.05
_RUNS, _FLIPS = 32, 999


def run_count(draws: Iterable[int]) -> int:
    """For sides with these numbers of draws, of which 0 means exact; 0 if all are exact."""
    return min((min(count, _RUNS) for count in draws if count), default=0)


def run_edges(draws: int, runs: int) -> Array:
    return np.arange(runs + 1) * draws // runs


def products(differences: Array) -> Array:
    """The inner products between runs, of (runs, ...) differences."""
    flat = differences.reshape(len(differences), -1)
    return np.asarray(flat @ flat.T)


def standard_errors(differences: Array) -> Array:
    return np.asarray(differences.std(axis=0, ddof=1) / np.sqrt(len(differences)))


def typical_size(differences: Array) -> Array:
    """The mean absolute value that noise alone gives to the runs' average."""
    return np.asarray(np.sqrt(2 / np.pi) * standard_errors(differences))


def p_values(tests: dict[str, Array]) -> dict[str, float]:
    """For each matrix of `products`, with allowance for making all the tests at once."""
    runs = len(next(iter(tests.values())))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_FLIPS + 1, runs))
    signs[0] = 1.0
    ranks = {}
    for name, matrix in tests.items():
        sizes = np.vecdot(signs @ matrix, signs)
        # The margin makes ties of sizes that differ only by rounding.
        ranks[name] = np.searchsorted(np.sort(-sizes), 1e-9 * np.abs(sizes) - sizes, "right")
    least = np.min(list(ranks.values()), axis=0)
    return {name: float(np.mean(least <= rank[0])) for name, rank in ranks.items()}
