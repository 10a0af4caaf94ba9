"""Posteriors that are weighted candidates."""

import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bnnmix.posterior.base import Posterior
from bnnmix.posterior.fitted import Fitted, batch_size
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, spans

_SHARED_BYTES = 2**27


class _SharedLayers:
    """Keeps a block's last hidden layer until each of the outputs has used it."""

    def __init__(self, outputs: int) -> None:
        self._outputs, self._bytes, self._lock = outputs, 0, threading.Lock()
        self._kept: dict[object, tuple[Array, int]] = {}

    def hidden(self, members: Fitted, batch: slice, X: Array) -> Array:
        if self._outputs == 1:
            return members.hidden(X)
        key = batch.start, batch.stop, X.tobytes()
        with self._lock:
            hidden, uses = self._kept.pop(key, (None, self._outputs))
            self._bytes -= 0 if hidden is None else hidden.nbytes + X.nbytes
        hidden = members.hidden(X) if hidden is None else hidden
        with self._lock:
            if uses > 1 and self._bytes + hidden.nbytes + X.nbytes <= _SHARED_BYTES:
                self._kept[key] = hidden, uses - 1
                self._bytes += hidden.nbytes + X.nbytes
        return hidden


# By the identities of a posterior and its X. The sources hold all three, so neither is reused.
_shared: weakref.WeakValueDictionary[tuple[int, int], _SharedLayers] = weakref.WeakValueDictionary()


class CandidatePosterior(Posterior):
    """Weighted candidates with their readouts, fetched a batch at a time."""

    shares: Array  # the probability of each member that prediction uses

    @abstractmethod
    def members(self, index: Array | slice) -> Fitted: ...

    def _batches(self, members: slice, rows: int) -> list[slice]:
        size = batch_size(self.network, rows)
        starts = range(members.start, members.stop, size)
        return [slice(start, min(start + size, members.stop)) for start in starts]

    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        return self._source(X, output, noise, known_noise, None)

    def _source(
        self, X: Array, output: int, noise: bool, known_noise: Array, groups: Array | None
    ) -> Source:
        shared = _shared.setdefault((id(self), id(X)), _SharedLayers(self.outputs))

        def load(rows: Array, members: slice) -> Components:
            inputs, row_groups = X[rows], None if groups is None else groups[rows]

            def run(batch: slice) -> Components:
                fitted = self.members(batch)
                hidden = shared.hidden(fitted, batch, inputs)
                return fitted.components(
                    inputs, output, self.shares[batch], noise, row_groups, hidden
                )

            block = self._joined(run, members, len(rows))
            return block._replace(noise_var=block.noise_var + known_noise[rows, None])

        per_member = self.members(slice(0, 1)).noise_components if noise else 1
        return Source(len(X), len(self.shares), per_member, load)

    def logits(self, X: Array, noise: bool) -> Source:
        first = self.members(slice(0, 1))
        varies = first.noise_head is not None or first.batch_stds is not None
        has_own_route = type(self).source is not CandidatePosterior.source
        if has_own_route or (noise and varies):
            return super().logits(X, noise)

        def load(rows: Array, members: slice) -> Components:
            def run(batch: slice) -> Components:
                return self.members(batch).logits(X[rows], self.shares[batch], noise)

            return self._joined(run, members, len(rows))

        return replace(self.source(X, 0, noise, np.zeros(len(X))), load=load)

    def _joined(self, run: Callable[[slice], Components], members: slice, rows: int) -> Components:
        block = Components.join(list(map_threads(run, self._batches(members, rows))), axis=1)
        if not np.isfinite(block.latent_var).all():
            raise ValueError("X is so large that the prediction overflows. Check its units.")
        return block

    def latent_moments(self, X: Array, output: int) -> tuple[Array, Array]:
        mean = Mixture.from_source(self.source(X, output, False, np.zeros(len(X)))).mean()

        def run(batch: slice) -> Array:
            members, shares = self.members(batch), self.shares[batch]
            features, means, _ = members.evaluate(X, output)
            roots = members.readout_of(output).root_product(features)
            roots = roots * members.damping(features, output)[..., None]
            roots = np.concatenate([roots, (means - mean)[..., None]], axis=-1)
            return np.tensordot(roots * shares[:, None, None], roots, axes=([0, 2], [0, 2]))

        batches = self._batches(slice(0, len(self.shares)), len(X))
        return mean, sum(map_threads(run, batches), np.zeros((len(X), len(X))))

    def members_drawn(self, count: int, seed: int) -> Array:
        return self._choose(count, np.random.default_rng(seed))

    def _choose(self, count: int, rng: np.random.Generator) -> Array:
        return rng.choice(len(self.shares), count, p=self.shares)

    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        chosen = self._choose(count, rng)  # first, so that `members_drawn` repeats it
        drawn, parts = [], []
        for batch in spans(count, batch_size(self.network, max(self.network.hidden))):
            members = self.members(chosen[batch])
            readout = members.readout
            normals = rng.standard_normal(readout.mean.shape)
            parts.append(readout.deviations(normals[..., None, :]).mT)
            if members.most_latent_var is None:  # then the factor, which is large, is not needed
                readout = readout._replace(factor=readout.factor[..., :0, :])
            drawn.append(replace(members, readout=readout))
        networks, deviations = Fitted.join(drawn), np.concatenate(parts)

        def evaluate(X: Array) -> Array:
            values = np.empty((count, len(X), self.outputs))
            for rows in spans(len(X), 4096):
                for batch in spans(count, batch_size(self.network, len(X[rows]))):
                    members = networks[batch]
                    features, means = members.evaluate_all(X[rows])
                    away = features @ deviations[batch, :, :, 0].mT
                    for output in range(self.outputs if members.most_latent_var is not None else 0):
                        away[..., output] *= members.damping(features, output)
                    values[batch, rows] = means + away
            return values

        return evaluate
