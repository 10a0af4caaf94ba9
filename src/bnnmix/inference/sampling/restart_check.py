"""The restart check: look for a mode that every chain has missed.

Chains that share one mode pass any test of mixing. So once they have passed, many short chains
start afresh from the prior, and must end up predicting the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bnnmix.inference.sampling.agreement import Forecasts, Gap, probe_rows, row_in_words
from bnnmix.inference.sampling.diagnostics import (
    CONVERGED_RHAT,
    HARMFUL_DISAGREEMENT,
    CrossCheck,
    Diagnostics,
    has_mixed,
    mixing_by_place,
)
from bnnmix.inference.sampling.draws import Draws
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.inference.sampling.runner import run_chain
from bnnmix.runtime.checkpoints import Checkpoint
from bnnmix.runtime.checks import Array

RunAll = Callable[[Job, int], Sequence[tuple[Chain, Draws]]]

_RESTARTS, _DRAWS, _FEWEST_STEPS = 40, 6, 600
# A restart counts unless its log L is this far below the chains', in nats and in deviations.
_BEHIND, _BEHIND_DEVIATIONS, _FEWEST_ARRIVED = 3.0, 2.0, 8
# This many restarts beyond the same tail of the prediction show another mode.
_STRAYS, _TAIL = 3, 5e-4
# So does a gap in probability of this size, if it is this many standard errors.
_GAP, _ERRORS = 0.15, 3.5
_REMEDY = "Use bnnmix.reference, which crosses between modes."


def run_here(job: Job, count: int) -> list[tuple[Chain, Draws]]:
    return [run_chain(job, number) for number in range(count)]


def restart_check(draws: Draws, found: Diagnostics, job: Job, run_all: RunAll) -> CrossCheck | None:
    """Check the draws that `job` gave. None if they can be neither confirmed nor faulted."""
    if found.problems or (found.rhat_log_l or np.inf) >= CONVERGED_RHAT:
        return None
    probes, logits = probe_rows(job.arrays.data.X), job.model.likelihood.gives_logits
    ours = Forecasts.of(draws.fitted, probes, logits)
    places = mixing_by_place(*ours.by_chain(found.chains))
    if not (places.mixed.all() and has_mixed(found)):
        worst = int(np.argmax(places.disagreement * ~places.mixed))
        if places.mixed[worst] or places.disagreement[worst] < HARMFUL_DISAGREEMENT:
            return None
        problem = (
            f"The chains fit equally well, but disagree at {row_in_words(probes, worst)} "
            f"(R-hat {places.rhat[worst]:.2f}), so they may lie in different modes. {_REMEDY}"
        )
        return CrossCheck(None, None, (problem,))

    method = "mclmc" if job.model.dimension > 1 else "nuts"
    steps = max(_FEWEST_STEPS, job.steps // 10) if method == "mclmc" else 60
    # Far from any seed that a user picks, so that no restart starts where a chain did.
    short = replace(job, method=method, steps=steps, draws=_DRAWS, seed=job.seed + 2**70)
    least = least_log_l(draws.trace["log_l"])
    ends = run_all(replace(short, checkpoint=Checkpoint()), _RESTARTS)
    arrived = [draws for _, draws in ends if draws.trace["log_l"].mean() > least]
    if len(arrived) < _FEWEST_ARRIVED:
        return None
    theirs = Forecasts.of(Draws.join(arrived).fitted, probes, logits)
    gap, against = Gap.between(ours, theirs), f"{len(arrived)} short chains"
    apart = gap.size > max(_GAP, _ERRORS * theirs.error(len(arrived)))
    if not (apart or strays(ours, theirs.by_chain(len(arrived))[0]) >= _STRAYS):
        return CrossCheck(against, gap.size, (), "tempered" if job.method == "smc" else "local")
    problem = (
        f"The chains agree with each other, but not with {against} from other starts: "
        f"{gap.in_words(probes)}. They have probably missed a mode. "
        f"{_REMEDY}"
    )
    return CrossCheck(against, gap.size, (problem,))


def least_log_l(log_l: Array) -> float:
    """Below this, a chain fits too much worse than these draws to count against them."""
    return float(log_l.mean() - max(_BEHIND, _BEHIND_DEVIATIONS * log_l.std()))


def strays(ours: Forecasts, means: Array) -> int:
    """The most restarts that lie beyond one tail of ours. `means` is (restarts, draws, places)."""
    pooled = ours.pooled()
    levels = np.array([pooled.tail(middle) for middle in np.median(means, axis=1)])
    return int(max((levels < _TAIL).sum(axis=0).max(), (levels > 1 - _TAIL).sum(axis=0).max()))
