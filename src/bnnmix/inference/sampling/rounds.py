"""Run MCLMC chains in ever longer rounds, until one predicts as the one before it did.

Every decision rests on the draws alone, so the result depends on the seed, and on nothing else.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bnnmix.inference.sampling.draws import Draws
from bnnmix.inference.sampling.job import Job, keeping
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.pruning import inputs_in_use, with_inputs
from bnnmix.inference.sampling.sample import run_job
from bnnmix.inference.sampling.subset import on_all_rows, some_rows
from bnnmix.model.lookups import Encodings, plan_lookups
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.progress import progress_bar
from bnnmix.runtime.storage import State

# For four chains at effort 1. The first round is warm-up, after which unused inputs are dropped.
_STEPS = (400, 300, 500, 900, 1350, 2000)
_FIRST_WARM_UP, _LATER_WARM_UP = 0.8, 0.13
# The share of the first round that is still needed after a warm-up on some of the rows.
_AFTER_SOME_ROWS = 0.4
# Less effort than this buys one round, of this many steps at effort 1.
_LEAST_EFFORT, _ONE_ROUND = 0.15, 3000
# A chain's draws are so alike that more would slow prediction, and barely improve it.
_FEWEST_DRAWS, _MOST_DRAWS, _STEPS_A_DRAW = 8, 16, 40
# The most `change` that counts as settled at effort 1, and the least that is harmful. Classes are
# all but certain at their own training rows, so little change shows there.
_SETTLED, _SETTLED_CLASSES, _HARMFUL = 0.025, 0.003, 0.4
# A chain is trapped if it is this many times less sure of some row than another chain is, and its
# rows' scores add up to this much less.
_GIVEN_UP, _LOST_NATS = 8.0, 5.0
_TOO_SHORT = (
    "The run was too short for the chains to settle, so predictions may be poor or too sure. "
    "Raise effort."
)


class Budget(NamedTuple):
    chains: int
    effort: float
    share: float  # of the usual steps, which is less for a long table

    def rounds(self) -> list[int]:
        """The steps of each."""
        unit = self.share * 4 / self.chains
        if self.effort < _LEAST_EFFORT:
            return [math.ceil(_ONE_ROUND * self.effort * unit)]
        steps = [math.ceil(steps * unit**0.75 * self.effort**0.5) for steps in _STEPS]
        while sum(steps) < (ceiling := sum(_STEPS) * unit * self.effort):
            steps.append(steps[-1] * 3 // 2)
        return steps[: max(3, int(np.searchsorted(np.cumsum(steps), 1.1 * ceiling)))]


class RoundsResult(NamedTuple):
    posterior: SampledPosterior
    kept: Array  # which inputs its network has
    doubts: list[str]


def change(before: Draws, after: Draws, chains: int) -> float:
    """How much two rounds differ at the training rows. It is the larger of two measures.

    One is the gain or loss in nats a row, each left out of the readout. The other is the mean
    squared move of the predictions, over their variance. Each counts only beyond its error over the
    chains.
    """
    old, new = (
        draws.trace["left_out"].reshape(chains, -1).mean(axis=1) for draws in (before, after)
    )
    gain = abs(np.mean(new - old)) - np.std(new - old, ddof=1) / math.sqrt(chains)
    means, variances = after.trace["prediction"], after.trace["prediction_var"]
    old, new = (
        draws.trace["prediction"].reshape(chains, -1, means.shape[1]).mean(axis=1)
        for draws in (before, after)
    )
    squares = np.mean(new - old, axis=0) ** 2 - np.var(new - old, axis=0, ddof=1) / chains
    return float(max(gain, np.mean(squares / (means.var(axis=0) + variances.mean(axis=0)))))


def leaders(draws: Draws, chains: int) -> Array:
    """For each chain, the one from whose state it should go on: itself, unless it is trapped.

    A chain can give a few rows up as noise. They then pull on its network no more, so it stays so
    in every round, and `change` sees nothing. Only the other chains show that the rows can be
    fitted. The yardstick is the second best of them, since the best may have memorised the noise.
    """
    scores = draws.trace["left_out"].reshape(chains, -1, draws.trace["left_out"].shape[1])
    totals = scores.mean(axis=1).sum(axis=1)
    means, variances = (
        draws.trace[name].reshape(chains, scores.shape[1], -1)
        for name in ("prediction", "prediction_var")
    )
    # Medians, so that a state which every chain visits now and then does not count.
    yardstick = int(np.argsort(totals)[-min(2, chains)])
    squares = np.median((means - np.median(means[yardstick], axis=0)) ** 2 + variances, axis=1)
    given_up = (squares > _GIVEN_UP**2 * squares[yardstick]).any(axis=1)
    return np.where(given_up & (totals < totals[yardstick] - _LOST_NATS), yardstick, range(chains))


def run_rounds(
    model: Structure,
    arrays: Arrays,
    seed: int,
    budget: Budget,
    how: Execution,
    optional: Array,
    encodings: Encodings,
) -> RoundsResult:
    """`optional` groups the inputs that may be dropped, with −1 for the others."""
    chains, rounds, kept = budget.chains, budget.rounds(), np.ones(len(optional), bool)
    tolerance = _SETTLED_CLASSES if model.likelihood.gives_logits else _SETTLED

    def run(job: Job) -> tuple[SampledPosterior, list[State]]:
        folder = how.checkpoint and Path(how.checkpoint) / f"round-{job.round}"
        done, share = sum(rounds[: max(job.round, 0)]), (job.round >= 0) * job.steps / chains
        return run_job(
            job,
            chains,
            replace(how, checkpoint=folder),
            lambda fraction: advance(done + fraction * share),
        )

    def with_lookups(arrays: Arrays) -> Arrays:
        in_use = Encodings(*(part[kept] for part in encodings))
        return arrays._replace(lookups=plan_lookups(arrays.data.X, int(kept.sum()), in_use))

    def draws(steps: int) -> int:
        return int(np.clip(steps // _STEPS_A_DRAW, _FEWEST_DRAWS, _MOST_DRAWS))

    with progress_bar("Sampling", sum(rounds), how.progress) as advance:
        job = Job("mclmc", model, arrays, rounds[0], draws(rounds[0]), seed, compact=True)
        if len(rounds) == 1:
            return RoundsResult(
                run(replace(job, arrays=with_lookups(arrays)))[0], kept, [_TOO_SHORT]
            )
        job = replace(job, draws=_FEWEST_DRAWS // 2, warm_up=_FIRST_WARM_UP, survey=False)
        if some := some_rows(arrays):
            early = replace(job, arrays=with_lookups(some), steps=_STEPS[0], draws=1, round=-1)
            starts = on_all_rows(model, some, arrays, run(early)[1])
            job = replace(job, steps=math.ceil(_AFTER_SOME_ROWS * job.steps), starts=starts)
        posterior, starts = run(replace(job, arrays=with_lookups(arrays)))
        kept = inputs_in_use(posterior.draws.fitted, arrays.data.X, optional)
        model, arrays, starts = with_inputs(model, arrays, starts, kept)
        arrays = with_lookups(arrays)
        job, before = (
            replace(job, model=model, arrays=arrays, warm_up=_LATER_WARM_UP, survey=True),
            None,
        )
        for number, steps in enumerate(rounds[1:], 1):
            job = replace(job, steps=steps, draws=draws(steps), round=number, starts=starts)
            posterior, starts = run(job)
            moved = change(before, posterior.draws, chains) if before else math.inf
            # Classes have no noise to give a row up to, and their chains rightly differ at a few.
            followed = leaders(posterior.draws, chains)
            if (
                not model.likelihood.gives_logits and (followed != range(chains)).any()
            ):  # nothing of this round may be kept
                starts, before, moved = [starts[k] for k in followed], None, math.inf
                continue
            if before and moved < tolerance / (budget.effort * budget.share):
                posterior = posterior.with_draws(_pooled(before, posterior.draws, chains))
                break
            before = posterior.draws
    return RoundsResult(posterior, kept, [_TOO_SHORT] * (moved > _HARMFUL))


def _pooled(before: Draws, after: Draws, chains: int) -> Draws:
    """Each chain's draws, spread evenly over both rounds."""
    places = np.split(np.arange(len(before.fitted) + len(after.fitted)), [len(before.fitted)])
    by_chain = np.hstack([place.reshape(chains, -1) for place in places])
    count = by_chain.shape[1]
    return Draws.join([before, after])[
        by_chain[:, keeping(min(_MOST_DRAWS, count), count) > 0].ravel()
    ]
