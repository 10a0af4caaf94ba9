"""What a sampler is asked for, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.model.likelihoods.base import Latent
from bnnmix.runtime.checkpoints import Checkpoint
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State


@dataclass(frozen=True)
class Job:
    method: str
    model: Structure
    arrays: Arrays
    steps: int
    draws: int
    seed: int
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    device: str = "cpu"
    compact: bool = False  # whether to keep the draws in float32
    survey: bool = True  # whether the draws will be asked for effects
    climb: int = 200  # the most steps that Adam takes towards a start
    warm_up: float = 1 / 3  # MCLMC's share of the steps
    round: int = 0  # each has its own random numbers; −1 is a warm-up on some of the rows
    initial: Array | None = None  # normals of the inner weights, in place of a prior draw
    starts: Sequence[State] = ()  # where an earlier round left each chain


@dataclass
class Chain:
    """All that a chain has gathered, and all that it needs to go on."""

    state: State = field(default_factory=dict)  # the sampler's own: arrays and numbers
    rounds: int = 0  # calls of `advance` so far
    share_done: float = 0.0
    positions: list[Array] = field(default_factory=list)
    latents: list[Latent] = field(default_factory=list)
    transitions: int = 0  # after warm-up
    failures: int = 0  # of those, how many diverged or were undone
    log_evidence: float | None = None

    def keep(self, position: Array, latent: Latent, copies: int = 1) -> None:
        for _ in range(copies):
            self.positions.append(np.array(position))
            self.latents.append(latent)


def keeping(draws: int, occasions: int) -> Array:
    """How many draws to keep on each occasion, spread evenly and ending on the last."""
    return np.diff(np.arange(occasions + 1) * draws // occasions)
