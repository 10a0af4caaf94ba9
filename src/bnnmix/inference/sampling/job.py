"""What a sampler is asked for, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Model
from bnnmix.runtime.checkpoints import Checkpoint
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Job:
    method: str
    model: Model
    arrays: Arrays
    steps: int
    draws: int
    seed: int
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    device: str = "cpu"


@dataclass
class Chain:
    """All that a chain has gathered, and all that it needs to go on."""

    state: dict[str, Any] = field(default_factory=dict)  # the sampler's own: arrays and numbers
    rounds: int = 0  # calls of `advance` so far
    share_done: float = 0.0
    positions: list[Array] = field(default_factory=list)
    labels: list[Array] = field(default_factory=list)  # each row's noise component, by number
    transitions: int = 0  # after warm-up
    failures: int = 0  # of those, how many diverged or were undone
    log_evidence: float | None = None

    def keep(self, position: Array, labels: Array, copies: int = 1) -> None:
        for _ in range(copies):
            self.positions.append(np.array(position))
            self.labels.append(np.argmax(np.asarray(labels), axis=1).astype(np.uint8))


def keeping(draws: int, occasions: int) -> Array:
    """How many draws to keep on each occasion, spread evenly and ending on the last."""
    return np.diff(np.arange(occasions + 1) * draws // occasions)
