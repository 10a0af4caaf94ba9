"""What a sampler needs of a likelihood, and the arrays that pass between them.

Methods that take `xp` are written once for NumPy and JAX. The others are NumPy's alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from bnnmix.model.arrays import Tensor
from bnnmix.model.network import Network
from bnnmix.model.noise import NoiseLimits
from bnnmix.model.readout import Readout
from bnnmix.model.selection import TermPrior
from bnnmix.runtime.checks import Array

# What the Gibbs step samples. It stays fixed while the weights move.
Latent: TypeAlias = dict[str, Array]
# log N(Y; 0, AAᵀ + I) + Y.size · ½ log 2π, from A's features, row weights and column scales, and Y.
Collapse: TypeAlias = Callable[..., Tensor]


class Observations(NamedTuple):
    """The training rows. Compiled code takes them as arguments, so other values can reuse it."""

    X: Array  # (rows, inputs)
    Y: Array  # (outputs, rows): 0 in a gap, and any point inside an interval
    seen: Array  # (outputs, rows), 0 in a gap and otherwise 1
    row_noise: Array  # (1 or outputs, rows), the variance known for that row alone
    constant_noise: Array  # (1 or outputs,)
    noise_limits: NoiseLimits
    temperature: Array
    ends: Array | None = None  # (2, outputs, rows), of each row's interval
    batch: Array | None = None  # (rows,), numbered from 0
    levels: Array | None = None  # (groupings, rows), numbered on from one grouping to the next
    term_prior: TermPrior | None = None  # if the candidates choose their terms


class View(NamedTuple):
    """One candidate at the training rows."""

    hidden: Array  # (rows, width)
    features: Array  # (rows, q)
    scales: Array  # (readouts, q), which multiply the features
    normals: Array  # the likelihood's own part of the position


class Conditioned(NamedTuple):
    """What one draw predicts with, and what diagnostics need of it."""

    readout: Readout
    parts: dict[str, Array]  # the further arrays that a `Fitted` has for each candidate
    log_l: float
    left_out: Array  # (rows,), each row's log density given the others
    prediction: Array  # (outputs, probes)
    prediction_var: Array
    survey: Array | None = None  # of any optional terms, on request


@dataclass(frozen=True)
class Likelihood(ABC):
    """Its fields are the structure that decides what JAX compiles; numbers are `Observations`."""

    # The module of `kernel.chain` that holds its compiled twin. Without one, it runs in JAX.
    twin: ClassVar[str | None] = None
    gives_logits: ClassVar[bool] = False

    network: Network
    outputs: int
    # For each grouping whose levels shift the function, how many it has.
    levels: tuple[int, ...] = field(default=(), kw_only=True)
    # Whether a row may stand for many units, and so pin the function down far more tightly.
    counted: bool = field(default=False, kw_only=True)

    @property
    def readouts(self) -> int:
        """How many readouts have a scale, and a factorisation, of their own."""
        return 1

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of its own parameters, whose prior is N(0, I)."""

    @abstractmethod
    def log_l(
        self, view: View, data: Observations, latent: Latent, xp: ModuleType, collapse: Collapse
    ) -> Array:
        """Its term of the log posterior, tempered, jointly with the latent state."""

    @abstractmethod
    def condition(
        self, view: View, data: Observations, latent: Latent, probes: Array, surveyed: bool = False
    ) -> Conditioned:
        """The predictive of one draw. `probes` are the rows at which chains are compared."""

    @property
    def explicit_size(self) -> int:
        """How many more normals `explicit_log_l` takes; 0 if nothing is latent."""
        return 0

    def first_latent(self, data: Observations) -> Latent:
        return {}

    def gibbs(
        self, view: View, data: Observations, latent: Latent, rng: np.random.Generator
    ) -> Latent:
        """Draw the latent state afresh, leaving its posterior given the weights unchanged."""
        return latent

    def explicit_log_l(self, view: View, data: Observations, extra: Array, xp: ModuleType) -> Array:
        """For samplers with no Gibbs step: log L with the latent state summed out or in `extra`."""
        raise NotImplementedError

    def latent_given(
        self, view: View, data: Observations, extra: Array, rng: np.random.Generator
    ) -> Latent:
        """A draw of the latent state, given the arguments of `explicit_log_l`."""
        return self.first_latent(data)
