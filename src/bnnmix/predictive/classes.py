"""Class probabilities from Gaussian logits: Fisher and Marzouk's route, and the true softmax."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.predictive.gaussians import resample
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, spans

# Φ(z / √(8/π)) has the logistic function's slope at zero.
_LOGISTIC_VAR = 8 / np.pi
_DRAWS = 400


def squash(means: Array, variances: Array) -> Array:
    """Approximate E[softmax] of independent Gaussian logits along the last axis.

    One logit stands for two classes, and takes the probit formula. More take the mean-field one.
    """
    if means.shape[-1] == 1:
        z = means / np.sqrt(_LOGISTIC_VAR + variances)
        return special.ndtr(np.concatenate([-z, z], axis=-1))
    count = means.shape[-1]
    gaps = means[..., :, None] - means[..., None, :]
    spreads = np.sqrt(_LOGISTIC_VAR + variances[..., :, None] + variances[..., None, :])
    wins = special.ndtr(np.maximum(gaps / spreads, -35.0))
    # The sum includes each class against itself, which adds 2.
    unscaled = 1 / ((1 / wins).sum(axis=-1) - count)
    return unscaled / unscaled.sum(axis=-1, keepdims=True)


class UncertaintySplit(NamedTuple):
    """Two (rows,) arrays, in nats, that add up to the entropy of the predicted probabilities."""

    reducible: Array  # what more data could remove: the mutual information with the weights
    irreducible: Array  # the overlap of the classes at that row


class _Logits(NamedTuple):
    """Gaussian logits for a block of rows, with shape (rows, members, outputs)."""

    weights: Array  # (members,)
    means: Array
    latent_var: Array
    noise_var: Array


class ClassPrediction:
    """Class probabilities at some rows, with their own uncertainty. Classes are in sorted order."""

    def __init__(self, sources: Sequence[Source], scale: float | None, outputs: int = 0) -> None:
        """`scale` multiplies coded outputs; None means that they are sampled softmax logits.

        Each source is one output, or a single source has all the `outputs` along a last axis.
        """
        self.sources, self._scale, self._outputs = sources, scale, outputs or len(sources)

    def __len__(self) -> int:
        return self.sources[0].rows

    def probabilities(self) -> Array:
        """Shape (rows, classes); each row sums to 1."""

        def part(rows: Array, members: slice) -> Array:
            logits = self._load(rows, members)
            return logits.weights @ self._squash(logits.means, logits.latent_var + logits.noise_var)

        parts = spans(self.sources[0].members, 256)
        total = self.by_rows(lambda rows: np.sum([part(rows, source) for source in parts], axis=0))
        return total / total.sum(axis=1, keepdims=True)

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The ends of a central credible interval on each probability, each (rows, classes)."""
        outside = (1 - checks.level(level)) / 2

        def run(rows: Array) -> Array:
            return np.quantile(self.draws(rows), [outside, 1 - outside], axis=1).swapaxes(0, 1)

        low, high = self.by_rows(run).swapaxes(0, 1)
        return low, high

    def uncertainty(self) -> UncertaintySplit:
        """Split each row's entropy into what more data could remove and what it could not."""
        total = special.entr(self.probabilities()).sum(axis=1)
        within = self.by_rows(lambda rows: special.entr(self.draws(rows)).sum(axis=2).mean(axis=1))
        within = np.minimum(within, total)
        return UncertaintySplit(total - within, within)

    def by_rows(self, function: Callable[[Array], Array]) -> Array:
        entries = max(_DRAWS, self.sources[0].members) * self._outputs
        size = int(np.clip(2**20 / entries, 1, 128))
        blocks = [np.arange(block.start, block.stop) for block in spans(len(self), size)]
        return np.concatenate(list(map_threads(function, blocks)))

    def draws(self, rows: Array) -> Array:
        """(rows, draws, classes) probabilities. Every row uses the same random numbers."""
        logits = self._load(rows, slice(0, self.sources[0].members))
        levels = (np.arange(_DRAWS) + 0.5) / _DRAWS
        chosen = np.repeat(*resample(logits.weights, _DRAWS))
        stratified = np.tile(special.ndtri(levels)[:, None], self._outputs)
        normals = np.random.default_rng(0).permuted(stratified, axis=0)
        values = logits.means[:, chosen] + np.sqrt(logits.latent_var[:, chosen]) * normals
        return self._squash(values, logits.noise_var[:, chosen])

    def _load(self, rows: Array, members: slice) -> _Logits:
        blocks = [
            Components(*map(np.atleast_3d, pair.load(rows, members))) for pair in self.sources
        ]
        weights, means, latent_var, offsets, noise_var = Components.join(blocks, axis=2)
        scale = self._scale or 1.0
        return _Logits(
            weights[0, :, 0], scale * (means + offsets), scale**2 * latent_var, scale**2 * noise_var
        )

    def _squash(self, means: Array, variances: Array) -> Array:
        if self._scale is None:
            return special.softmax(means, axis=-1)
        # It compares each pair of classes, which takes more memory than the block.
        pieces = spans(len(means), 2**22 // (means[0].size * self._outputs))
        return np.concatenate([squash(means[rows], variances[rows]) for rows in pieces])
