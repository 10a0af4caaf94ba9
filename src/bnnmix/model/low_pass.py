"""Networks on a one-dimensional grid, with the high frequencies of their features removed."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.arrays import Tensor
from bnnmix.model.network import Network
from bnnmix.model.priors import restore_prior
from bnnmix.model.terms import Linear
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


def check_level(level: float) -> float:
    if checks.number("level", level, zero=True) > 1:
        raise ValueError(f"level is the share of frequencies kept, so at most 1, not {level}.")
    return float(level)


@functools.lru_cache(maxsize=16)
def kept_cosines(points: int, level: float) -> Array:
    """The rows of the orthonormal DCT-II up to index `level · points`. The filter is TᵀT."""
    from scipy import fft

    kept = min(points, int(level * points + 1e-9) + 1)
    return fft.idct(np.eye(kept, points), norm="ortho")


@dataclass(frozen=True, init=False)
class LowPassNetwork(Network):
    """A network of one input, whose functions on an even grid are low-pass filtered.

    `exact`, `sample` and `infinite_width` take it like any `Network`. Its training and test inputs
    must be points of the grid.

    Args:
        network: The network before filtering.
        grid: Evenly spaced, increasing points.
        level: Cosines with an index above `level · len(grid)` are removed.
    """

    mixes_rows: ClassVar[bool] = True

    low: float
    high: float
    points: int
    level: float

    def __init__(self, network: Network, grid: ArrayLike, level: float) -> None:
        checks.instance("network", network, Network)
        if network.inputs != 1 or network.mixes_rows or network.terms:
            raise ValueError(
                "network must have one input and no terms, and not be filtered already."
            )
        x = checks.finite("grid", grid).ravel()
        steps = np.diff(x)
        if len(x) < 2 or steps.min() <= 0 or np.ptp(steps) > 1e-4 * steps.mean():
            raise ValueError("grid must be evenly spaced and increasing. Make it with np.linspace.")
        grid_fields = {"low": float(x[0]), "high": float(x[-1]), "points": len(x)}
        vars(self).update(vars(network), **grid_fields, level=check_level(level))

    @property
    def grid(self) -> Array:
        """Shape (points, 1)."""
        return np.linspace(self.low, self.high, self.points)[:, None]

    def _positions(self, X: Tensor, xp: ModuleType) -> Tensor:
        places = (X[:, 0] - self.low) / (self.high - self.low) * (self.points - 1)
        return xp.clip(xp.round(places), 0, self.points - 1).astype(int)

    def check_inputs(self, X: ArrayLike, name: str = "X") -> Array:
        X = super().check_inputs(X, name)
        miss = np.abs(X - self.grid[self._positions(X, np)]) * self.points / (self.high - self.low)
        checks.require(name, X, miss < 1e-3, "on the filter's grid", "Use network.grid[rows].")
        return X

    def at_rows(self, forward: Callable[[Tensor], Tensor], X: Tensor, xp: ModuleType) -> Tensor:
        cosines = xp.asarray(kept_cosines(self.points, self.level), X.dtype)
        on_grid = forward(xp.asarray(self.grid, X.dtype))
        return cosines.T[self._positions(X, xp)] @ (cosines @ on_grid)

    def to_state(self) -> State:
        grid = {"low": self.low, "high": self.high, "points": self.points}
        return super().to_state() | {"filter": {"kind": "low-pass", **grid, "level": self.level}}


def restore_network(state: State) -> Network:
    """Undo `to_state`."""
    network = Network(
        state["inputs"],
        state["hidden"],
        state["activation"],
        state["weight_var"],
        state["bias_var"],
        state["readout_var"],
        state["readout_bias_var"],
        restore_prior(state["weight_prior"]),
        [Linear(**term) for term in state["terms"]],
        state["optional_terms"],
    )
    if (low_pass := state["filter"]) is None:
        return network
    grid = np.linspace(low_pass["low"], low_pass["high"], low_pass["points"])
    return LowPassNetwork(network, grid, low_pass["level"])
