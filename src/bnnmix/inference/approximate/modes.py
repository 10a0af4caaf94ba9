"""Approximations that rest on modes of the posterior: MAP, last layer only, and ensembles."""

import numpy as np

from bnnmix.inference.approximate.posteriors import FixedPosterior
from bnnmix.inference.approximate.problem import Mode, OptimisationProblem
from bnnmix.inference.data import ConditionedCandidates
from bnnmix.model.network import unpack
from bnnmix.posterior.base import Posterior
from bnnmix.runtime import checks, storage
from bnnmix.runtime.checks import Array

_RESTARTS = 3
# The latest problem's modes, since several methods start from the same ones.
_found: dict[str, list[Mode]] = {}


def local_modes(problem: OptimisationProblem, count: int) -> list[Mode]:
    """A mode from each of `count` random starts."""
    from bnnmix.inference.approximate.optimisers import find_mode

    key = storage.fingerprint({"problem": [repr(problem.network), problem.seed, problem.arrays]})
    found = list(_found.get(key, []))
    for number in range(len(found), count):
        found.append(find_mode(problem, np.random.default_rng([problem.seed, number])))
    _found.clear()
    _found[key] = found
    return found[:count]


def best_mode(problem: OptimisationProblem) -> Array:
    best = min(local_modes(problem, _RESTARTS), key=lambda mode: mode.loss)
    problem.doubts.extend(best.doubts)
    return best.vector


def with_exact_readout(
    problem: OptimisationProblem, layers: list[Array], biases: list[Array]
) -> Posterior:
    fit = ConditionedCandidates(problem.network, layers, biases, problem.data, problem.data.levels)
    return FixedPosterior(fit.fitted(), bool(problem.data.row_noise.any()))


def map_estimate(problem: OptimisationProblem) -> Posterior:
    return FixedPosterior.of(problem, best_mode(problem)[None])


def last_layer(problem: OptimisationProblem) -> Posterior:
    return with_exact_readout(problem, *unpack(problem.network, best_mode(problem)[None]))


def ensemble(problem: OptimisationProblem, members: int = 10) -> Posterior:
    found = local_modes(problem, checks.integer("members", members))
    if doubts := [doubt for mode in found for doubt in mode.doubts]:
        problem.doubts.append(f"{len(doubts)} of {len(found)} members did not settle. {doubts[0]}")
    return FixedPosterior.of(problem, np.array([mode.vector for mode in found]))
