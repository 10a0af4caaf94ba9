"""Numbers or intervals, in rows that each stand for many units. `seen` holds the counts.

The Gaussian likelihood keeps a latent value and component for every unit. Here both are summed
out, so the cost follows the rows. The price is that the readout must be sampled.
"""

from dataclasses import dataclass, field
from types import ModuleType

import numpy as np

from bnnmix.model.likelihoods.base import Collapse, Conditioned, Latent, Observations, View
from bnnmix.model.likelihoods.explicit import ExplicitReadout, known_readout
from bnnmix.model.likelihoods.intervals import interval_terms
from bnnmix.model.network import last_term_stds
from bnnmix.model.noise import Noise, noise_components, noise_head
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class CountedIntervals(ExplicitReadout):
    """Its `extra_rows` are the biases of the noise, which is the same at every row."""

    twin = "counted"

    noise: Noise = field(default_factory=Noise)
    groupings: int = 0  # how many of the last terms are groupings

    @property
    def extra_rows(self) -> int:
        return 3 * self.noise.components - 2

    def _head(self, view: View, data: Observations, xp: ModuleType) -> Array:
        normals, width = view.normals[: self.extra_rows].T[None], self.network.hidden[-1]
        return noise_head(self.noise, normals, width, data.noise_limits.scale, xp)

    def _noise(self, view: View, data: Observations, xp: ModuleType) -> tuple[Array, Array, Array]:
        head = self._head(view, data, xp)
        log_weights, offsets, variances = noise_components(head, view.hidden, data.noise_limits, xp)
        known = (data.row_noise + data.constant_noise[:, None])[:, None]
        return log_weights, offsets, variances + known

    def _each_row(self, view: View, data: Observations, xp: ModuleType) -> Array:
        log_weights, offsets, variances = self._noise(view, data, xp)
        means = self.values(view, data, xp)[:, None] + offsets
        scores = log_weights + interval_terms(data, means, variances, xp)
        top = scores.max(axis=1)
        return top + xp.log(xp.exp(scores - top[:, None]).sum(axis=1))

    def log_l(
        self, view: View, data: Observations, latent: Latent, xp: ModuleType, collapse: Collapse
    ) -> Array:
        sizes = data.noise_limits.scale * xp.exp(self.noise.spread * view.normals[0])
        tilt = self.noise.tilt * xp.log(sizes / (1 + sizes)).sum()
        return (data.seen * self._each_row(view, data, xp)).sum() + tilt

    def condition(
        self, view: View, data: Observations, latent: Latent, probes: Array, surveyed: bool = False
    ) -> Conditioned:
        each_row = data.seen * self._each_row(view, data, np)
        log_weights, offsets, variances = (
            part[..., probes] for part in self._noise(view, data, np)
        )
        shift = (np.exp(log_weights) * offsets).sum(axis=1)
        scatter = (np.exp(log_weights) * (variances + (offsets - shift[:, None]) ** 2)).sum(axis=1)
        parts = {"noise_var": data.constant_noise, "noise_head": self._head(view, data, np)}
        if self.groupings:
            parts["level_stds"] = last_term_stds(self.network, view.scales, self.groupings)
        return Conditioned(
            known_readout(self.weights(view)),
            parts,
            each_row.sum(),
            each_row.sum(axis=0) / data.seen.mean(),
            self.values(view, data, np)[:, probes] + shift,
            scatter,
        )
