"""The setting of Yao et al.: one layer, all variances 2, and data from an RBF process.

The poster gives no sizes, so the grid, the 20 training points and the noise are ours.
"""

import numpy as np

import bnnmix as bm
from bnnmix import functions
from bnnmix.runtime.checks import Array

GRID = np.linspace(-3, 3, 100)[:, None]
NOISE_VAR = 0.01
ROWS = 20
LEVELS = (0.03, 0.05, 0.1)
ACTIVATIONS = {"erf": "erf", "relu": "ReLU"}


def network(width: float, activation: str = "erf") -> bm.Network:
    """The limit ignores its width, so an infinite one is stood in for by 1."""
    return bm.Network(1, (int(width) if np.isfinite(width) else 1,), activation, 2.0, 2.0, 2.0, 2.0)


def data_set(seed: int, rows: int = ROWS, level: float = 1.0) -> tuple[Array, Array, Array]:
    """Training X and y at random points of the grid, and test targets on all of it.

    A longer set begins with a shorter one. Once every point is used, each is measured again.
    """
    rng = np.random.default_rng([seed, 1])
    f = functions.low_pass(functions.draw_gaussian(functions.rbf_kernel(GRID), 1, seed)[0], level)
    seen, unseen = f + np.sqrt(NOISE_VAR) * rng.standard_normal((2, len(GRID)))
    order = rng.permutation(len(GRID))
    again = np.resize(order, max(rows - len(GRID), 0))
    y = np.r_[seen[order], f[again] + np.sqrt(NOISE_VAR) * rng.standard_normal(len(again))]
    return GRID[np.r_[order, again][:rows]], y[:rows], unseen


def scores(dist: bm.Mixture, y_test: Array) -> dict[str, float]:
    return {"nll": -dist.logpdf(y_test).mean(), "mse": np.mean((dist.mean() - y_test) ** 2)}


def label(width: float) -> str:
    return f"H = {width:.0f}" if np.isfinite(width) else "infinite"
