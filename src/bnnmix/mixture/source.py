"""Where a mixture's components come from, so that they need never all be in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnnmix.checks import Array
from bnnmix.mixture.gaussians import Gaussians


class Components(NamedTuple):
    """Arrays of shape (rows, K). Component k is N(means + offsets, latent_var + noise_var)."""

    weights: Array
    means: Array
    latent_var: Array
    offsets: Array  # of noise with several components; they average to zero for each candidate
    noise_var: Array

    def gaussians(self) -> Gaussians:
        stds = np.sqrt(self.latent_var + self.noise_var)
        return Gaussians(self.weights, self.means + self.offsets, stds)

    @staticmethod
    def join(parts: Sequence["Components"], axis: int) -> "Components":
        if len(parts) == 1:
            return parts[0]
        return Components(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Source:
    """`load(rows, members)` gives the components that a slice of members has at those rows."""

    rows: int
    members: int
    per_member: int
    load: Callable[[Array, slice], Components]

    @property
    def size(self) -> int:
        return self.members * self.per_member

    @staticmethod
    def holding(held: Components) -> "Source":
        return Source(
            len(held.means),
            held.means.shape[1],
            1,
            lambda rows, members: Components(*(array[rows, members] for array in held)),
        )

    def select(self, chosen: Array) -> "Source":
        def load(rows: Array, members: slice) -> Components:
            return self.load(chosen[rows], members)

        return Source(len(chosen), self.members, self.per_member, load)

    def rescale(self, scale: float, shift: float) -> "Source":
        def load(rows: Array, members: slice) -> Components:
            weights, means, latent_var, offsets, noise_var = self.load(rows, members)
            return Components(
                weights,
                means * scale + shift,
                latent_var * scale**2,
                offsets * scale,
                noise_var * scale**2,
            )

        return Source(self.rows, self.members, self.per_member, load)

    @staticmethod
    def pool(sources: Sequence["Source"], shares: Sequence[float]) -> "Source":
        """One mixture of several, each scaled to its share of the probability."""
        starts = np.cumsum([0] + [source.members for source in sources])

        def load(rows: Array, members: slice) -> Components:
            parts = []
            for source, share, start in zip(sources, shares, starts, strict=False):
                own = slice(
                    max(members.start - start, 0), min(members.stop - start, source.members)
                )
                if own.start < own.stop:
                    part = source.load(rows, own)
                    parts.append(part._replace(weights=part.weights * share))
            return Components.join(parts, axis=1)

        per_member = max(source.per_member for source in sources)
        return Source(sources[0].rows, int(starts[-1]), per_member, load)
