"""Class labels. The readout has no closed form here, so it is sampled with the inner weights."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from bnnmix.model.likelihoods.base import (
    Collapse,
    Conditioned,
    Latent,
    Likelihood,
    Observations,
    View,
)
from bnnmix.model.network import feature_count
from bnnmix.model.readout import Readout
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Softmax(Likelihood):
    """Y is one-hot."""

    twin = "softmax"
    gives_logits = True

    @property
    def shape(self) -> tuple[int, int]:
        return feature_count(self.network), self.outputs

    def _log_probabilities(self, view: View, xp: ModuleType) -> Array:
        logits = (view.normals * view.scales.T).T @ view.features.T
        logits = logits - logits.max(axis=0, keepdims=True)
        return logits - xp.log(xp.exp(logits).sum(axis=0, keepdims=True))

    def log_l(
        self, view: View, data: Observations, latent: Latent, xp: ModuleType, collapse: Collapse
    ) -> Array:
        return (data.Y * self._log_probabilities(view, xp)).sum(dtype=float) / data.temperature

    def condition(
        self, view: View, data: Observations, latent: Latent, probes: Array, surveyed: bool = False
    ) -> Conditioned:
        log_probabilities = self._log_probabilities(view, np)
        each_row = (data.Y * log_probabilities).sum(axis=0)
        features = view.features.shape[1]
        known = Readout(
            view.normals.T * view.scales, np.zeros((1, 0, features)), np.zeros((1, features))
        )
        chances = np.exp(log_probabilities[:, probes])
        variances = chances * (1 - chances) + 1e-3  # so that near-certain rows count as agreed
        parts = {"noise_var": np.zeros(1)}
        return Conditioned(known, parts, each_row.sum(), each_row, chances, variances)
