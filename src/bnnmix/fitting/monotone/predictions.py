"""Predictions and drawn functions that obey the directions exactly."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.inputs.unknowns import Unknowns
from bnnmix.fitting.monotone.directions import Direction, Paths, pass_count
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_PLACES_AT_ONCE = 2048


class Monotone(Unknowns):
    """Some rows, as a model with directions sees them. A gap has no place in an order."""

    def __init__(
        self,
        encoder: Encoder,
        input_map: InputMap,
        typed: pd.DataFrame,
        directions: Sequence[Direction],
    ) -> None:
        super().__init__(encoder, input_map, typed)
        self._directions, self._passes = directions, pass_count(directions)
        self._gaps = typed[[direction.name for direction in directions]].isna().to_numpy()

    def _blocks(self) -> Iterator[tuple[Array, Paths, Unknowns]]:
        """The row behind each place, the paths, and the places."""
        columns = [direction.column for direction in self._directions]
        for block in spans(len(self.encoded), max(1, _PLACES_AT_ONCE // self._passes)):
            paths = Paths(self._directions, self.encoded[block, columns])
            rows = np.arange(block.start, block.stop).repeat(self._passes)
            encoded = self.encoded[rows]
            encoded[:, columns] = np.where(self._gaps[rows], encoded[:, columns], paths.places)
            yield rows, paths, self.moved(rows, encoded)

    def mixtures(
        self, posterior: Posterior, noise: bool, known: Array, *batch: Array
    ) -> list[Mixture]:
        """Each network's mean is projected. So is the median, which the noise could still bend."""
        plain = [mixture.source for mixture in super().mixtures(posterior, noise, known, *batch)]
        step, blocks = plain[0].per_member, list[list[Array]]()
        for rows, paths, places in self._blocks():
            blocks.append([])
            for mixture_at in places.mixtures(
                posterior, noise, known[rows], *(b[rows] for b in batch)
            ):
                parts = mixture_at.source.load(
                    np.arange(len(rows)), slice(0, mixture_at.source.members)
                )
                means = paths.clipped(parts.means[:, ::step])
                medians = paths.clipped(_medians(parts, means))
                blocks[-1].append(paths.at_rows(np.c_[medians, means]))
        found = []
        for source, pieces in zip(plain, zip(*blocks, strict=True), strict=True):
            medians, means = np.hsplit(np.concatenate(pieces), [1])
            for block in spans(source.rows, _PLACES_AT_ONCE):
                parts = source.load(np.arange(source.rows)[block], slice(0, source.members))
                means[block] += medians[block] - _medians(parts, means[block])[:, None]
            found.append(Mixture.from_source(_with_means(source, means)))
        return found

    def logits(self, posterior: Posterior) -> Source:
        blocks = []
        for rows, paths, places in self._blocks():
            source = places.logits(posterior)
            logits = source.load(np.arange(len(rows)), slice(0, source.members)).means
            blocks.append(paths.at_rows(paths.clipped(logits - logits[..., :1])))
        return _with_means(super().logits(posterior), np.concatenate(blocks))

    def draws(
        self, functions: Callable[[Array], Array], seed: int, part: int = 0, parts: int = 1
    ) -> Array:
        blocks = []
        for _, paths, places in self._blocks():
            values = places.draws(functions, seed, part, parts).swapaxes(0, 1)
            blocks.append(paths.at_rows(paths.clipped(values)))
        return np.concatenate(blocks).swapaxes(0, 1)


def _medians(parts: Components, means: Array) -> Array:
    shifted = parts._replace(means=means.repeat(parts.means.shape[1] // means.shape[1], axis=1))
    return shifted.gaussians().ppf(np.full(len(means), 0.5))


def _with_means(source: Source, means: Array) -> Source:
    def load(rows: Array, members: slice) -> Components:
        moved_means = means[rows, members].repeat(source.per_member, axis=1)
        return source.load(rows, members)._replace(means=moved_means)

    return replace(source, load=load)
