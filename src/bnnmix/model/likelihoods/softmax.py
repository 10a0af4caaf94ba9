"""Classes, in no order or as grades. Y holds how many units of each class a row stands for."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from bnnmix.model.likelihoods.base import Collapse, Conditioned, Latent, Observations, View
from bnnmix.model.likelihoods.explicit import ExplicitReadout, known_readout
from bnnmix.model.network import feature_units
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Softmax(ExplicitReadout):
    """Each class's logit is a function of its own."""

    twin = "softmax"
    gives_logits = True

    @property
    def loadings(self) -> Array:
        """(classes, functions): how much of each function goes into each logit."""
        return np.eye(self.outputs)

    @property
    def intercept_std(self) -> float:
        """If it is above 0, the `extra_rows` give each class an intercept."""
        return 0.0

    def _intercepts(self, view: View) -> Array | float:
        return self.intercept_std * view.normals[: self.extra_rows] if self.extra_rows else 0.0

    def _log_probabilities(self, view: View, data: Observations, xp: ModuleType) -> Array:
        values = self.values(view, data, xp)
        logits = self.loadings.astype(values.dtype) @ values + self._intercepts(view)
        logits = logits - logits.max(axis=0, keepdims=True)
        return logits - xp.log(xp.exp(logits).sum(axis=0, keepdims=True))

    def log_l(
        self, view: View, data: Observations, latent: Latent, xp: ModuleType, collapse: Collapse
    ) -> Array:
        each_cell = data.Y * self._log_probabilities(view, data, xp)
        return each_cell.sum(dtype=float) / data.temperature

    def condition(
        self, view: View, data: Observations, latent: Latent, probes: Array, surveyed: bool = False
    ) -> Conditioned:
        log_probabilities = self._log_probabilities(view, data, np)
        each_row = (data.Y * log_probabilities).sum(axis=0)
        weights = self.loadings @ self.weights(view)
        weights[:, -1:] += self._intercepts(view) / feature_units(self.network)[-1]
        chances = np.exp(log_probabilities[:, probes])
        variances = chances * (1 - chances) + 1e-3  # so that near-certain rows count as agreed
        parts = {"noise_var": np.zeros(1)}
        if self.levels:
            stds, shifts = self.shifts(view, np)
            shifts = (self.loadings @ shifts.T).astype(np.float32)
            parts |= {"level_stds": stds[None], "level_shifts": shifts}
        for_one_unit = each_row / data.Y.sum(axis=0)
        return Conditioned(
            known_readout(weights), parts, each_row.sum(), for_one_unit, chances, variances
        )


@dataclass(frozen=True)
class Ordinal(Softmax):
    """One function moves the odds of every grade over the one below it by the same amount.

    This is Agresti's adjacent-categories model. Unlike the cumulative one it is a softmax, so all
    that reads logits serves it too.
    """

    @property
    def functions(self) -> int:
        return 1

    @property
    def extra_rows(self) -> int:
        return self.outputs

    @property
    def loadings(self) -> Array:
        return np.linspace(-1, 1, self.outputs)[:, None] * self.outputs / 3

    @property
    def intercept_std(self) -> float:
        return 4.0
