"""Approximations that sample a changed posterior: some layers only, or at a low temperature."""

from collections.abc import Sequence

from bnnmix.inference.approximate.modes import best_mode
from bnnmix.inference.approximate.problem import OptimisationProblem
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.sample import run_chains, sample
from bnnmix.model.network import weight_count
from bnnmix.posterior.base import Posterior
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce

_CHAINS, _STEPS, _DRAWS = 4, 15_000, 125


def partial(problem: OptimisationProblem, layers: Sequence[int] = (0,)) -> Posterior:
    inner, data = weight_count(problem.network), problem.data
    frozen = (~problem.mask(layers)[:inner], best_mode(problem)[:inner])
    model, arrays = build_model(problem.network, data.X, data.Y, problem.noise_var)
    run = ("mclmc", problem.seed, _CHAINS, _STEPS, _DRAWS, Execution())
    posterior = run_chains(model, arrays._replace(frozen=frozen), *run)
    if not frozen[0].all():  # or nothing can move, which would look like stuck chains
        announce(posterior.doubts)
    return posterior


def cold(problem: OptimisationProblem, temperature: float = 0.1) -> Posterior:
    given = (problem.network, problem.data.X, problem.data.Y, problem.noise_var)
    run = {"chains": _CHAINS, "steps": _STEPS, "draws": _DRAWS}
    return sample(*given, seed=problem.seed, temperature=temperature, **run)  # type: ignore[arg-type]
