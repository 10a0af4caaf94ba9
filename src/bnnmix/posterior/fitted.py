"""A batch of candidates with their readouts and noise: all that prediction needs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import Network, last_hidden, readout_features, weight_count
from bnnmix.model.noise import noise_components
from bnnmix.model.readout import Readout
from bnnmix.predictive.source import Components
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# Batches of candidates are sized so that their largest array has about this many entries.
_BATCH_ENTRIES = 2**18


def batch_size(network: Network, rows: int) -> int:
    rows = max(rows, getattr(network, "points", 0))  # a filtered network runs on its whole grid
    return max(1, _BATCH_ENTRIES // max(rows * max(network.hidden), weight_count(network)))


@dataclass(frozen=True)
class Fitted:
    """Every array has a leading axis over C candidates; `outputs` may be 1 where they share."""

    network: Network
    layers: Sequence[Array]
    biases: Sequence[Array]
    readout: Readout  # batch axes (C, outputs)
    noise_var: Array  # (C, outputs), the part that is the same at every row
    noise_head: Array | None = None  # (C, outputs, 3M, width + 1); see `noise_components`
    noise_scale: float = 1.0

    def __len__(self) -> int:
        return len(self.noise_var)

    @property
    def noise_components(self) -> int:
        return 1 if self.noise_head is None else self.noise_head.shape[2] // 3

    def map_arrays(self, function: Callable[..., Array], *others: "Fitted") -> "Fitted":
        def apply(field: str) -> list[Array]:
            groups = zip(*(getattr(batch, field) for batch in (self, *others)), strict=True)
            return [function(*group) for group in groups]

        heads = [batch.noise_head for batch in (self, *others)]
        return Fitted(
            self.network,
            apply("layers"),
            apply("biases"),
            Readout(*apply("readout")),
            function(*(batch.noise_var for batch in (self, *others))),
            None if self.noise_head is None else function(*heads),
            self.noise_scale,
        )

    def __getitem__(self, index: Array | slice) -> "Fitted":
        return self.map_arrays(lambda array: array[index])

    @staticmethod
    def join(batches: Sequence["Fitted"]) -> "Fitted":
        return batches[0].map_arrays(lambda *arrays: np.concatenate(arrays), *batches[1:])

    def readout_of(self, output: int) -> Readout:
        return Readout(*(array[:, output % array.shape[1]] for array in self.readout))

    def evaluate(self, X: Array, output: int) -> tuple[Array, Array, tuple[Array, Array, Array]]:
        """Features (C, rows, q), means (C, rows), and the noise's weights, offsets and variances.

        The noise, (C, M, rows), is centred: what it would add to the mean is part of the mean.
        """
        hidden = last_hidden(self.network, self.layers, self.biases, X)
        features = readout_features(self.network, hidden)
        means = (features @ self.readout_of(output).mean[..., None])[..., 0]
        constant = self.noise_var[:, output % self.noise_var.shape[1], None, None]
        if self.noise_head is None:
            return features, means, (np.ones((1, 1, 1)), np.zeros((1, 1, 1)), constant)
        log_weights, offsets, variances = noise_components(
            self.noise_head[:, output % self.noise_head.shape[1]], hidden, self.noise_scale, np
        )
        weights = np.exp(log_weights)
        shift = (weights * offsets).sum(axis=1)
        return features, means + shift, (weights, offsets - shift[:, None], variances + constant)

    def components(self, X: Array, output: int, shares: Array, noise: bool) -> Components:
        features, means, (weights, offsets, noise_var) = self.evaluate(X, output)
        if not noise:
            weights, offsets, noise_var = np.ones(1), np.zeros(1), np.zeros(1)
        latent_var = self.readout_of(output).variances(features)
        arrays = np.broadcast_arrays(
            shares[:, None, None] * weights, means[:, None], latent_var[:, None], offsets, noise_var
        )
        return Components(*(np.ascontiguousarray(array.reshape(-1, len(X)).T) for array in arrays))

    def to_state(self) -> State:
        return {**vars(self), "network": asdict(self.network), "readout": self.readout._asdict()}

    @staticmethod
    def from_state(state: State) -> "Fitted":
        rebuilt: dict[str, Any] = {
            "network": restore_network(state["network"]),
            "readout": Readout(**state["readout"]),
        }
        return Fitted(**{**state, **rebuilt})
