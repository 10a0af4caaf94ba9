"""Approximations that summarise a fuller posterior."""

import numpy as np

from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.approximate.modes import with_exact_readout
from bnnmix.inference.approximate.posteriors import MatchedPosterior
from bnnmix.inference.approximate.problem import OptimisationProblem
from bnnmix.inference.exact.posterior import ExactPosterior, exact
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import sample
from bnnmix.posterior.base import Posterior
from bnnmix.runtime import checks

_PRIOR_DRAWS = 100_000


def _check(problem: OptimisationProblem, reference: Posterior, *kinds: type) -> None:
    checks.instance("reference", reference, *kinds)
    if reference.network != problem.network or reference.outputs > 1:
        raise ValueError("reference must be a posterior of the same network, for one target.")


def best_candidate(problem: OptimisationProblem, reference: Posterior | None = None) -> Posterior:
    if reference is None:
        draws = PriorDraws(problem.network, _PRIOR_DRAWS, problem.seed)
        reference = exact(draws, problem.data.X, problem.data.Y, problem.noise_var)
    _check(problem, reference, ExactPosterior, SampledPosterior)
    assert isinstance(reference, ExactPosterior | SampledPosterior)
    scores = (
        reference.shares if isinstance(reference, ExactPosterior) else reference.log_likelihoods
    )
    best = reference.members(np.argmax(scores, keepdims=True))
    return with_exact_readout(problem, list(best.layers), list(best.biases))


def moment_matched(problem: OptimisationProblem, reference: Posterior | None = None) -> Posterior:
    if reference is None:
        data = problem.data
        reference = sample(problem.network, data.X, data.Y, problem.noise_var, "nuts", problem.seed)
    _check(problem, reference, Posterior)
    return MatchedPosterior(reference)
