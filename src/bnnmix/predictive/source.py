"""Where a mixture's components come from, so that they need never all be in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime.checks import Array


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


Load = Callable[[Array, slice], Components]


@dataclass(frozen=True)
class Rescaled:
    """Components in other units."""

    original: Load
    scale: float
    shift: float

    def __call__(self, rows: Array, members: slice) -> Components:
        scaled = Components(*(array.astype(float) for array in self.original(rows, members)))
        for array, power in zip(scaled[1:], (1, 2, 1, 2), strict=True):
            array *= self.scale**power
        scaled.means[:] += self.shift
        return scaled


@dataclass(frozen=True)
class Source:
    """`load(rows, members)` gives the components that a slice of members has at those rows."""

    rows: int
    members: int
    per_member: int
    load: Load
    # For a sampled posterior: its method, and how many chains the members hold, one after another.
    sampler: tuple[str, int] | None = None

    @property
    def size(self) -> int:
        return self.members * self.per_member

    @staticmethod
    def holding(held: Components) -> "Source":
        rows, count = held.means.shape
        return Source(rows, count, 1, lambda rows, members: held).held_as(held)

    def held_as(self, held: Components) -> "Source":
        """This source, answered from all its components in memory."""
        step = self.per_member

        def load(rows: Array, members: slice) -> Components:
            return Components(*(a[rows, members.start * step : members.stop * step] for a in held))

        return replace(self, load=load)

    def select(self, chosen: Array) -> "Source":
        def load(rows: Array, members: slice) -> Components:
            return self.load(chosen[rows], members)

        return replace(self, rows=len(chosen), load=load)

    def take(self, rows: Array, members: Array) -> Components:
        """New arrays, for any members in any order. Each unbroken run of them is loaded once."""
        distinct, places = np.unique(members, return_inverse=True)
        runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
        parts = [self.load(rows, slice(int(run[0]), int(run[-1]) + 1)) for run in runs]
        columns = (self.per_member * places[:, None] + np.arange(self.per_member)).ravel()
        return Components(*(array.take(columns, axis=1) for array in Components.join(parts, 1)))

    def halves(self) -> tuple["Source", "Source"]:
        """Two equal sets of whole chains, each with weights that sum to 1 again."""
        chains = self.sampler[1] if self.sampler else 2
        size = chains // 2 * (self.members // chains)

        def half(start: int) -> "Source":
            def load(rows: Array, members: slice) -> Components:
                part = self.load(rows, slice(start + members.start, start + members.stop))
                return part._replace(weights=part.weights * self.members / size)

            return Source(self.rows, size, self.per_member, load)

        return half(0), half(size)

    def rescale(self, scale: float, shift: float) -> "Source":
        return replace(self, load=Rescaled(self.load, scale, shift))
