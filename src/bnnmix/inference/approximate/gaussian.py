"""Approximations that are Gaussian in the weights."""

from collections.abc import Sequence

import numpy as np

from bnnmix.inference.approximate.modes import best_mode
from bnnmix.inference.approximate.posteriors import FixedPosterior, LaplacePosterior
from bnnmix.inference.approximate.problem import OptimisationProblem
from bnnmix.model.network import weight_count
from bnnmix.posterior.base import Posterior

_PAIRS_OF_DRAWS = 250


def laplace(problem: OptimisationProblem, layers: Sequence[int] | None = None) -> Posterior:
    mask = problem.mask(layers)
    return LaplacePosterior(problem.network, problem.data, best_mode(problem), mask)


def mean_field(problem: OptimisationProblem, layers: Sequence[int] | None = None) -> Posterior:
    from bnnmix.inference.approximate.optimisers import fit_factorised

    mask, inner = problem.mask(layers), weight_count(problem.network)
    mean, stds = fit_factorised(problem, best_mode(problem), mask)
    normals = np.random.default_rng(problem.seed).standard_normal((_PAIRS_OF_DRAWS, len(mean)))
    normals[:, inner:] = 0  # the readout stays a distribution
    return FixedPosterior.of(problem, mean + stds * np.vstack([normals, -normals]), stds[inner:])
