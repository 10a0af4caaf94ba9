"""Run the method that the settings name, for as long as their effort allows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bnnmix.fitting.plan import Plan
from bnnmix.fitting.settings import Settings
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.rounds import Budget, run_rounds
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.posterior.base import Posterior
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution, require_jax
from bnnmix.runtime.notices import muted
from bnnmix.runtime.storage import State

_CHAINS, _DRAWS = 4, 32
# At effort 1: steps a chain for the samplers, candidates for the scan, and optimiser steps.
_WORK = {"nuts": 400, "smc": 3, "exact": 20_000, "infinite": 100}
# Longer tables get fewer steps, down to a third, since each step learns more from them.
_FULL_WORK_ROWS = 2000
_COUNTED_ROWS, _MOST_LONGER = 400, 10


def _work(settings: Settings, rows: int) -> float:
    return settings.effort * float(np.clip(math.sqrt(_FULL_WORK_ROWS / rows), 1 / 3, 1))


def closed_form(
    plan: Plan, how: Execution, inputs: Array, Y: Array, known: Array | None, noise_grid: Array
) -> tuple[Plan, Posterior]:
    """The scan or the limit, with the noise inferred within the range of `noise_grid`."""
    from bnnmix.candidates.prior import PriorDraws
    from bnnmix.inference.data import Data
    from bnnmix.inference.exact.posterior import exact
    from bnnmix.inference.infinite.posterior import InfinitePosterior

    network = plan.network()
    work = math.ceil(_WORK[plan.settings.method] * _work(plan.settings, len(inputs)))
    if plan.settings.method == "exact":
        draws = PriorDraws(network, work, plan.settings.random_state)
        with muted():
            options: State = {"noise_grid": noise_grid, "tolerance": 1e-4, **vars(how)}
            return plan, exact(draws, inputs, Y, known, **options)
    require_jax()
    from bnnmix.inference.infinite.evidence_fit import fit_by_evidence

    row_noise = np.zeros(len(Y)) if known is None else known[:, 0]
    best = fit_by_evidence(network, inputs, Y, row_noise, noise_grid[0], work, how.progress)
    data = Data(inputs * best.input_scales, Y, row_noise, np.array([best.noise_var]))
    plan = replace(plan, input_map=replace(plan.input_map, gains=best.input_scales))
    return plan, InfinitePosterior(best.network, data, None)


def sampled(
    plan: Plan, how: Execution, inputs: Array, Y: Array, known: Array | None = None, **model: Any
) -> tuple[Plan, SampledPosterior]:
    settings, work = plan.settings, _work(plan.settings, len(inputs))
    built, arrays = build_model(plan.network(), inputs, Y, known, scales=plan.scales(), **model)
    arrays = arrays._replace(data=arrays.data._replace(X=np.ascontiguousarray(inputs)))  # no copy
    if settings.method != "mclmc":
        run = (settings.random_state, _CHAINS, math.ceil(_WORK[settings.method] * work), _DRAWS)
        return plan, run_chains(built, arrays, settings.method, *run, how, compact=True)
    # More chains foresee a classifier's rare mistakes better than longer ones.
    chains = _CHAINS * (2 if plan.classes is not None and work >= 1 else 1)
    # Rows of many units make the steps short. If they are few, the steps are cheap too.
    longer = (
        np.clip(_COUNTED_ROWS / len(inputs), 1, _MOST_LONGER) if built.likelihood.counted else 1
    )
    budget = Budget(chains, settings.effort, float(longer * work / settings.effort))
    inputs_are = plan.input_map.optional, plan.input_map.encodings(plan.encoder)
    posterior, kept, doubts = run_rounds(
        built, arrays, settings.random_state, budget, how, *inputs_are
    )
    input_map = plan.input_map.only(kept)
    return replace(plan, input_map=input_map, doubts=[*plan.doubts, *doubts]), posterior
