"""Training rows with noise that is given, and what a batch of candidates makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.model.network import Network, features_at, refuse_terms
from bnnmix.model.readout import Regression
from bnnmix.posterior.fitted import Fitted
from bnnmix.predictive.gaussians import normal_logpdf
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


@dataclass(frozen=True)
class Data:
    """Row i has noise variance `row_noise[i] + level`, for one of the `levels`."""

    X: Array
    Y: Array  # (rows, outputs)
    row_noise: Array
    levels: Array

    @staticmethod
    def check(
        network: Network,
        X: ArrayLike,
        y: ArrayLike,
        noise_var: ArrayLike | None,
        noise_grid: ArrayLike | None = None,
    ) -> "Data":
        refuse_terms(network, "The exact scan, the infinite limit and the approximations")
        inputs = network.check_inputs(X)
        rows = len(inputs)
        targets = checks.targets(y, rows)
        return Data(inputs, targets, *read_noise(rows, noise_var, noise_grid))

    def to_state(self) -> State:
        return {"X": self.X, "Y": self.Y, "row_noise": self.row_noise, "levels": self.levels}

    @staticmethod
    def from_state(state: State) -> "Data":
        return Data(state["X"], state["Y"], state["row_noise"], state["levels"])


def read_noise(
    rows: int, noise_var: ArrayLike | None, noise_grid: ArrayLike | None
) -> tuple[Array, Array]:
    """Each row's known variance, and the levels of which one is added to them all."""
    levels, known = np.zeros(1), np.zeros(rows)
    if noise_grid is not None:
        levels = checks.finite("noise_grid", noise_grid)
        if levels.ndim != 1 or not levels.size:
            raise ValueError(f"noise_grid must list variances, but has shape {levels.shape}.")
        checks.require("noise_grid", levels, levels > 0, "positive", "Correct that value.")
    if noise_var is not None or noise_grid is None:
        known = checks.per_row("noise_var", noise_var, rows, zero=noise_grid is not None)
    if np.ndim(noise_var) == 0:  # type: ignore[arg-type]
        levels, known = levels + known[0], np.zeros(rows)
    return np.array(known), levels


class ConditionedCandidates:
    """A batch of candidates, each at its own noise level, given the training rows."""

    def __init__(
        self,
        network: Network,
        layers: Sequence[Array],
        biases: Sequence[Array],
        data: Data,
        levels: Array,
    ) -> None:
        self._candidates, self._levels = (network, layers, biases), levels
        self._stds = np.sqrt(data.row_noise + levels[:, None])[..., None]
        with np.errstate(over="ignore", invalid="ignore"):  # the regression reports it
            features = features_at(network, layers, biases, data.X)
            self._regression = Regression(features / self._stds, data.Y / self._stds)
        self._log_stds = data.Y.shape[1] * np.log(self._stds[..., 0])

    def log_likelihoods(self) -> Array:
        return self._regression.log_likelihood() - self._log_stds.sum(axis=-1)

    def left_out_log_densities(self) -> Array:
        """log p(yᵢ | the other rows, the candidate), of shape (candidates, rows)."""
        return normal_logpdf(*self._regression.leave_one_out()).sum(axis=-1) - self._log_stds

    def fitted(self) -> Fitted:
        return Fitted(*self._candidates, self._regression.readout(), self._levels[:, None])
