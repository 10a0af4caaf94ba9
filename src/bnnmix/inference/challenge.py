"""Chains from starts that the user names, set against a reference that may have missed them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnnmix.candidates.given import Candidates
from bnnmix.inference.sampling.agreement import Forecasts, Gap
from bnnmix.inference.sampling.job import Job
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.restart_check import least_log_l, strays
from bnnmix.inference.sampling.runner import run_chain
from bnnmix.model.network import Network, pack
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads

_STEPS, _DRAWS, _MOST = 3000, 10, 200
# A chain fits better than the reference if its log L is this many deviations above theirs.
_AHEAD = 5.0


class Challenge(NamedTuple):
    """`winner` is a start that fits so much better that the reference's own mode has no mass."""

    problems: tuple[str, ...]
    winner: Array | None


def starts_of(challengers: Candidates, network: Network) -> Array:
    checks.instance("challengers", challengers, Candidates)
    if (challengers.network.shapes, challengers.network.activation) != (
        network.shapes,
        network.activation,
    ):
        raise ValueError("challengers must be weights of the same architecture as network.")
    if len(challengers) > _MOST:
        raise ValueError(f"Give at most {_MOST} challengers, not {len(challengers):,}.")
    return pack(network, challengers.layers, challengers.biases)


def challenge(
    draws: SampledPosterior, starts: Array, job: Job, probes: Array, n_jobs: int | None
) -> Challenge:
    """`job` has the model, its arrays and a seed."""
    method, steps = ("mclmc", _STEPS) if job.model.dimension > 1 else ("nuts", 100)
    job = replace(job, method=method, steps=steps, draws=_DRAWS)

    def run(number: int) -> tuple[float, Forecasts]:
        restarted = run_chain(replace(job, initial=starts[number]), number)[1]
        return restarted.trace["log_l"].mean(), Forecasts.of(
            restarted.fitted, probes, draws.gives_logits
        )

    ends = list(map_threads(run, range(len(starts)), n_jobs))
    log_l, ours = (
        draws.log_likelihoods,
        Forecasts.of(draws.draws.fitted, probes, draws.gives_logits),
    )
    problems = []
    for number in sorted(range(len(ends)), key=lambda k: -ends[k][0]):
        (score, theirs), gain = ends[number], ends[number][0] - log_l.mean()
        better = gain > _AHEAD * max(log_l.std(), 1.0)
        if better or (score > least_log_l(log_l) and strays(ours, theirs.means[None])):
            where = Gap.between(ours, theirs).in_words(probes)
            problems.append(
                f"A chain from challenger {number} stays in a mode that both methods missed. Its "
                f"log L is {gain:+.3g} from theirs, and {where}."
            )
    best = int(np.argmax([score for score, _ in ends]))
    # By Schwarz's criterion, no smaller volume could make up for this gain.
    decisive = job.model.dimension / 2 * math.log(max(job.arrays.data.Y.size, 10))
    won = problems and ends[best][0] - log_l.max() > decisive
    return Challenge(tuple(problems[:1]), starts[best] if won else None)
