"""What evaluates a model for a chain: compiled code, or JAX."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.model.likelihoods.base import Latent, View
from bnnmix.runtime.checks import Array

if TYPE_CHECKING:
    from bnnmix.inference.sampling.selecting import TermSampler


class Integration(NamedTuple):
    """A block of MCLMC's steps."""

    steps: int
    step_size: float
    root_metric: Array
    kicks: Array  # standard normal rows, spread evenly over the steps
    kick_size: float
    undo_above: float  # a step with a larger squared error in energy is undone


class Integrated(NamedTuple):
    position: Array
    momentum: Array
    mean_error: float  # squared, in energy
    undone: int
    mean_squares: Array  # of the gradient


class Engine(ABC):
    """Each chain has its own. `arrays` are the caller's, in NumPy."""

    def __init__(self, model: Structure, arrays: Arrays) -> None:
        self.model, self.arrays = model, arrays

    @abstractmethod
    def value_and_gradient(self, latent: Latent, position: Array) -> tuple[float, Array]: ...

    @abstractmethod
    def integrate(
        self, latent: Latent, position: Array, momentum: Array, plan: Integration
    ) -> Integrated: ...

    def view(self, position: Array) -> View:
        return self.model.view(position, self.arrays, np)

    @property
    @abstractmethod
    def term_sampler(self) -> "TermSampler": ...

    def gibbs(
        self, latent: Latent, position: Array, rng: np.random.Generator, choose: bool = True
    ) -> tuple[Array, Latent]:
        """Draw the latent state afresh. Only a model that may `choose` its terms moves too."""
        likelihood = self.model.likelihood
        if self.arrays.data.term_prior is not None:
            return self.term_sampler.step(latent, position, rng, choose)
        if likelihood.explicit_size:
            latent = likelihood.gibbs(self.view(position), self.arrays.data, latent, rng)
        return position, latent
