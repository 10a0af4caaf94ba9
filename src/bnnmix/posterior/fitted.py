"""A batch of candidates with their readouts and noise: all that prediction needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import (
    Network,
    feature_units,
    fixed_features,
    last_hidden,
    readout_features,
    weight_count,
)
from bnnmix.model.noise import NoiseLimits, noise_components
from bnnmix.model.readout import Readout
from bnnmix.model.selection import of_sources
from bnnmix.predictive.source import Components
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# Batches of candidates are sized so that their largest array has about this many entries.
_BATCH_ENTRIES = 2**18


def batch_size(network: Network, rows: int) -> int:
    rows = max(rows, getattr(network, "points", 0))  # a filtered network runs on its whole grid
    width = max(network.hidden) + len(network.term_columns)
    return max(1, _BATCH_ENTRIES // max(rows * width, weight_count(network)))


def _stacked(*arrays: Array) -> Array:
    """Along the first axis. Candidates that chose fewer terms are filled up with zeros."""
    shape = np.max([array.shape[1:] for array in arrays], axis=0)
    whole, start = np.zeros((sum(map(len, arrays)), *shape), np.result_type(*arrays)), 0
    for array in arrays:
        whole[start : start + len(array), *map(slice, array.shape[1:])] = array
        start += len(array)
    return whole


@dataclass(frozen=True)
class Fitted:
    """Every array has a leading axis over C candidates; `outputs` may be 1 where they share.

    X may have one more column for each grouping, with each row's level, or −1 for a new one. Levels
    are numbered on from one grouping to the next. For classes they have `level_shifts`. For numbers
    the groupings are the network's last terms, with a column for each level.
    """

    network: Network
    layers: Sequence[Array]
    biases: Sequence[Array]
    readout: Readout  # batch axes (C, outputs)
    noise_var: Array  # (C, outputs), the part that is the same at every row
    noise_head: Array | None = None  # (C, outputs, 3M, width + 1); see `noise_components`
    noise_limits: NoiseLimits = NoiseLimits()  # noqa: RUF009
    batch_effects: Array | None = None  # (C, outputs, batches, q), of the training rows' batches
    batch_stds: Array | None = None  # (C, outputs, q), of a new batch's effect
    most_latent_var: Array | None = None  # (outputs,); see `damping`
    chosen: Array | None = None  # (C, a), the columns of X that each has after its other features
    level_shifts: Array | None = None  # (C, outputs, the levels of all the groupings)
    level_stds: Array | None = None  # (C, outputs, groupings)
    sources: Array | None = None  # (C, sources, 2), the same for all; see `of_sources`
    source_stds: Array | None = None  # (C, outputs, sources), of their further noise

    def __len__(self) -> int:
        return len(self.noise_var)

    @property
    def noise_components(self) -> int:
        return 1 if self.noise_head is None else self.noise_head.shape[2] // 3

    def map_arrays(self, function: Callable[..., Array], *others: "Fitted") -> "Fitted":
        def apply(field: str) -> list[Array]:
            groups = zip(*(getattr(batch, field) for batch in (self, *others)), strict=True)
            return [function(*group) for group in groups]

        def apply_once(field: str) -> Array | None:
            arrays = [getattr(batch, field) for batch in (self, *others)]
            return None if arrays[0] is None else function(*arrays)

        return Fitted(
            self.network,
            apply("layers"),
            apply("biases"),
            Readout(*apply("readout")),
            function(*(batch.noise_var for batch in (self, *others))),
            apply_once("noise_head"),
            self.noise_limits,
            apply_once("batch_effects"),
            apply_once("batch_stds"),
            self.most_latent_var,
            apply_once("chosen"),
            apply_once("level_shifts"),
            apply_once("level_stds"),
            apply_once("sources"),
            apply_once("source_stds"),
        )

    def __getitem__(self, index: Array | slice) -> "Fitted":
        return self.map_arrays(lambda array: array[index])

    @staticmethod
    def join(batches: Sequence["Fitted"]) -> "Fitted":
        return batches[0].map_arrays(_stacked, *batches[1:])

    def readout_of(self, output: int) -> Readout:
        return Readout(*(array[:, output % array.shape[1]] for array in self.readout))

    def hidden(self, X: Array) -> Array:
        """The last hidden layer, (C, rows, width), which all the outputs share."""
        layers, biases = (
            [array.astype(float, copy=False) for array in part]
            for part in (self.layers, self.biases)
        )
        return last_hidden(self.network, layers, biases, X)

    def _levels(self, X: Array) -> Array:
        """(rows, groupings)"""
        given = X[:, self.network.columns :].astype(int)
        count = 0 if self.level_stds is None else self.level_stds.shape[2]
        return given if given.size else np.full((len(X), count), -1)

    def _features(self, hidden: Array, X: Array) -> Array:
        if self.level_shifts is None and self.level_stds is not None:
            levels, X = self._levels(X), X.copy()
            columns = np.concatenate([t.columns for t in self.network.terms[-levels.shape[1] :]])
            X[np.nonzero(levels >= 0)[0], columns[levels[levels >= 0]]] = 1
        features = readout_features(self.network, hidden, X)
        if self.chosen is None:
            return features
        return np.concatenate([features, X[:, self.chosen].swapaxes(0, 1)], axis=-1)

    @property
    def units(self) -> Array:
        """What each feature has been multiplied by."""
        units = feature_units(self.network)
        return np.r_[units, np.ones(self.readout.mean.shape[-1] - len(units))]

    def evaluate(
        self, X: Array, output: int, hidden: Array | None = None
    ) -> tuple[Array, Array, tuple[Array, Array, Array]]:
        """Features (C, rows, q), means (C, rows), and the noise's weights, offsets and variances.

        The noise, (C, M, rows), is centred: what it would add to the mean is part of the mean.
        """
        hidden = self.hidden(X) if hidden is None else hidden
        features = self._features(hidden, X)
        means = (features @ self.readout_of(output).mean[..., None])[..., 0]
        shift, noise = self._noise(hidden, output)
        if self.sources is not None and self.source_stds is not None:
            further = self.source_stds[:, output] ** 2 @ of_sources(self.sources[0], X)
            noise = *noise[:2], noise[2] + further[:, None]
        return features, self._with_levels((means + shift)[..., None], X, [output])[..., 0], noise

    def evaluate_all(self, X: Array) -> tuple[Array, Array]:
        """Features, and every output's means, (C, rows, outputs)."""
        hidden = self.hidden(X)
        features = self._features(hidden, X)
        means = features @ self.readout.mean.mT
        for output in range(means.shape[2] if self.noise_head is not None else 0):
            means[..., output] += self._noise(hidden, output)[0]
        return features, self._with_levels(means, X, range(means.shape[2]))

    def _with_levels(self, means: Array, X: Array, outputs: Sequence[int]) -> Array:
        """(C, rows, outputs) logits, shifted by each row's levels.

        A new level's shift is unknown. Averaging over it flattens the logits, as in the probit's
        approximation to the logistic.
        """
        if self.level_shifts is None or self.level_stds is None:
            return means
        levels = self._levels(X)
        # The zero at the end is what −1 finds.
        shifts = np.pad(self.level_shifts[:, outputs], [(0, 0), (0, 0), (0, 1)])
        unknown = (levels < 0) @ self.level_stds.mT**2
        return np.asarray(
            (means + shifts[..., levels].sum(axis=-1).mT) / np.sqrt(1 + np.pi / 4 * unknown)
        )

    def _noise(self, hidden: Array, output: int) -> tuple[Array, tuple[Array, Array, Array]]:
        """What the noise would add to the mean, and the noise without that."""
        constant = self.noise_var[:, output % self.noise_var.shape[1], None, None]
        if self.noise_head is None:
            return np.zeros(1), (np.ones((1, 1, 1)), np.zeros((1, 1, 1)), constant)
        head, limits = self.noise_head[:, output % self.noise_head.shape[1]], self.noise_limits
        log_weights, offsets, variances = noise_components(head, hidden, limits.of(output), np)
        weights = np.exp(log_weights)
        shift = (weights * offsets).sum(axis=1)
        return shift, (weights, offsets - shift[:, None], variances + constant)

    def variances(self, X: Array, output: int) -> Array:
        """(C, rows, parts): of each grouping's new level, of any new batch, and of the noise."""
        features, _, (weights, offsets, noise_var) = self.evaluate(X, output)
        parts = []
        if (stds := self.level_stds) is not None:
            parts += list(stds[:, output % stds.shape[1], :, None].swapaxes(0, 1) ** 2)
        if (stds := self.batch_stds) is not None:
            parts.append(
                np.vecdot(features[..., : stds.shape[-1]] ** 2, stds[:, output, None] ** 2)
            )
        parts.append((weights * (offsets**2 + noise_var)).sum(axis=1))
        return np.stack([np.broadcast_to(part, features.shape[:2]) for part in parts], axis=-1)

    def damping(self, features: Array, output: int) -> Array:
        """(C, rows) factors on the readout's deviations, which hold their variance to the limit.

        Far from the data the features grow without bound. On a log scale, the one candidate whose
        readout is least certain there would otherwise set the mean.
        """
        if self.most_latent_var is None:
            return np.ones(features.shape[:-1])
        most = self._most_var(features, output)
        return np.sqrt(most / np.maximum(self.readout_of(output).variances(features), most))

    def _most_var(self, features: Array, output: int) -> Array:
        """A term with a fixed scale is the user's own law, so its variance counts in full."""
        assert self.most_latent_var is not None
        if not (fixed := fixed_features(self.network)).any():
            return self.most_latent_var[output]
        terms = features * np.r_[fixed, np.zeros(features.shape[-1] - len(fixed))]
        return self.most_latent_var[output] + self.readout_of(output).variances(terms)

    def components(
        self,
        X: Array,
        output: int,
        shares: Array,
        noise: bool,
        batch: Array | None = None,
        hidden: Array | None = None,
    ) -> Components:
        """`batch` numbers each row's batch, with −1 for a new one; None makes them all new."""
        features, means, (weights, offsets, noise_var) = self.evaluate(X, output, hidden)
        if self.batch_effects is not None and self.batch_stds is not None:
            varying = features[..., : self.batch_stds.shape[-1]]
            new = (varying**2 @ self.batch_stds[:, output, :, None] ** 2).mT
            if batch is not None:
                means = means + (batch >= 0) * np.vecdot(
                    varying, self.batch_effects[:, output, batch]
                )
                new = new * (batch < 0)
            noise_var = noise_var + new
        if self.level_shifts is None and self.level_stds is not None:
            variances = self.level_stds[:, output % self.level_stds.shape[1]] ** 2
            noise_var = noise_var + (variances @ (self._levels(X) < 0).T)[:, None]
        if not noise:
            weights, offsets, noise_var = np.ones(1), np.zeros(1), np.zeros(1)
        latent_var = self.readout_of(output).variances(features)
        if self.most_latent_var is not None:
            latent_var = np.minimum(latent_var, self._most_var(features, output))
        arrays = np.broadcast_arrays(
            shares[:, None, None] * weights, means[:, None], latent_var[:, None], offsets, noise_var
        )
        return Components(*(np.ascontiguousarray(array.reshape(-1, len(X)).T) for array in arrays))

    def logits(self, X: Array, shares: Array, noise: bool) -> Components:
        """Every output's `components`, along a last axis, for noise that does not vary."""
        features, means = self.evaluate_all(X)
        distinct = range(max(self.readout.factor.shape[1], self.readout.scale.shape[1]))
        latent_var = np.stack([self.readout_of(k).variances(features) for k in distinct], -1)
        if self.most_latent_var is not None:
            latent_var = np.minimum(latent_var, self.most_latent_var)
        noise_var = self.noise_var[:, None] if noise else np.zeros(1)
        arrays = np.broadcast_arrays(shares[:, None, None], means, latent_var, 0.0, noise_var)
        return Components(*(array.swapaxes(0, 1) for array in arrays))

    def to_state(self) -> State:
        mean, factor, scale = self.readout
        return {
            "network": self.network.to_state(),
            "layers": list(self.layers),
            "biases": list(self.biases),
            "readout": {"mean": mean, "factor": factor, "scale": scale},
            "noise_var": self.noise_var,
            "noise_head": self.noise_head,
            "noise_limits": self.noise_limits._asdict(),
            "batch_effects": self.batch_effects,
            "batch_stds": self.batch_stds,
            "most_latent_var": self.most_latent_var,
            "chosen": self.chosen,
            "level_shifts": self.level_shifts,
            "level_stds": self.level_stds,
            "sources": self.sources,
            "source_stds": self.source_stds,
        }

    @staticmethod
    def from_state(state: State) -> "Fitted":
        readout = state["readout"]
        return Fitted(
            restore_network(state["network"]),
            state["layers"],
            state["biases"],
            Readout(readout["mean"], readout["factor"], readout["scale"]),
            state["noise_var"],
            state["noise_head"],
            NoiseLimits(**state["noise_limits"]),
            state["batch_effects"],
            state["batch_stds"],
            state["most_latent_var"],
            state["chosen"],
            state["level_shifts"],
            state["level_stds"],
            state["sources"],
            state["source_stds"],
        )
