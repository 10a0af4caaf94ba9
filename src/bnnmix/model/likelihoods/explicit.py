"""The base of likelihoods under which the readout has no closed form, and so is sampled."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from bnnmix.model.likelihoods.base import Likelihood, Observations, View
from bnnmix.model.network import feature_count
from bnnmix.model.readout import Readout
from bnnmix.runtime.checks import Array

# The prior median of a grouping's deviation, in logits, and the deviation of its logarithm.
LEVEL_STD, LEVEL_SPREAD = 0.25, 1.5


@dataclass(frozen=True)
class ExplicitReadout(Likelihood):
    """Its normals have a column for each function.

    Their rows are the subclass's own `extra_rows`; one for each grouping, whose first entry sets
    its deviation; one for each level; and then one for each feature.
    """

    @property
    def functions(self) -> int:
        return self.outputs

    @property
    def extra_rows(self) -> int:
        return 0

    @property
    def leading_rows(self) -> int:
        return self.extra_rows + len(self.levels) + sum(self.levels)

    @property
    def shape(self) -> tuple[int, int]:
        return self.leading_rows + feature_count(self.network), self.functions

    def shifts(self, view: View, xp: ModuleType) -> tuple[Array, Array]:
        """Each grouping's deviation, and the (levels, functions) shifts."""
        normals, groupings = view.normals[self.extra_rows : self.leading_rows], len(self.levels)
        stds = LEVEL_STD * xp.exp(LEVEL_SPREAD * normals[:groupings, 0])
        owners = np.repeat(np.arange(groupings), self.levels)
        return stds, stds[owners, None] * normals[groupings:]

    def weights(self, view: View) -> Array:
        """(functions, features)"""
        return view.normals[self.leading_rows :].T * view.scales

    def values(self, view: View, data: Observations, xp: ModuleType) -> Array:
        """(functions, rows)"""
        values = self.weights(view) @ view.features.T
        return (
            values + self.shifts(view, xp)[1][data.levels].sum(axis=0).T if self.levels else values
        )


def known_readout(weights: Array) -> Readout:
    """One that has no variance left."""
    features = weights.shape[1]
    return Readout(weights, np.zeros((1, 0, features)), np.zeros((1, features)))
