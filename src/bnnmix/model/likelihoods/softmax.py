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

# The prior median of a grouping's deviation, in logits, and the deviation of its logarithm.
LEVEL_STD, LEVEL_SPREAD = 0.5, 1.5


@dataclass(frozen=True)
class Softmax(Likelihood):
    """Y is one-hot.

    Its normals have a column for each class. Their rows are one for each grouping, whose first
    entry sets its deviation; one for each level; and then one for each feature.
    """

    twin = "softmax"
    gives_logits = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.level_rows + feature_count(self.network), self.outputs

    @property
    def level_rows(self) -> int:
        return len(self.levels) + sum(self.levels)

    def _shifts(self, view: View, xp: ModuleType) -> tuple[Array, Array]:
        """Each grouping's deviation, and the (levels, classes) shifts."""
        groupings = len(self.levels)
        stds = LEVEL_STD * xp.exp(LEVEL_SPREAD * view.normals[:groupings, 0])
        owners = np.repeat(np.arange(groupings), self.levels)
        return stds, stds[owners, None] * view.normals[groupings : self.level_rows]

    def _log_probabilities(self, view: View, data: Observations, xp: ModuleType) -> Array:
        logits = (view.normals[self.level_rows :] * view.scales.T).T @ view.features.T
        if self.levels:
            logits = logits + self._shifts(view, xp)[1][data.levels].sum(axis=0).T
        logits = logits - logits.max(axis=0, keepdims=True)
        return logits - xp.log(xp.exp(logits).sum(axis=0, keepdims=True))

    def log_l(
        self, view: View, data: Observations, latent: Latent, xp: ModuleType, collapse: Collapse
    ) -> Array:
        return (data.Y * self._log_probabilities(view, data, xp)).sum(
            dtype=float
        ) / data.temperature

    def condition(
        self, view: View, data: Observations, latent: Latent, probes: Array, surveyed: bool = False
    ) -> Conditioned:
        log_probabilities = self._log_probabilities(view, data, np)
        each_row = (data.Y * log_probabilities).sum(axis=0)
        features = view.features.shape[1]
        known = Readout(
            view.normals[self.level_rows :].T * view.scales,
            np.zeros((1, 0, features)),
            np.zeros((1, features)),
        )
        chances = np.exp(log_probabilities[:, probes])
        variances = chances * (1 - chances) + 1e-3  # so that near-certain rows count as agreed
        parts = {"noise_var": np.zeros(1)}
        if self.levels:
            stds, shifts = self._shifts(view, np)
            parts |= {"level_stds": stds[None], "level_shifts": shifts.T.astype(np.float32)}
        return Conditioned(known, parts, each_row.sum(), each_row, chances, variances)
