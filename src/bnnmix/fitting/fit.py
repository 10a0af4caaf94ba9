"""From rows and settings to a fitted model."""

import datetime
import math
from dataclasses import replace
from typing import Any

import numpy as np

from bnnmix.fitting.inputs.domain import TrainingDomain
from bnnmix.fitting.inputs.relevance import relevance
from bnnmix.fitting.knowledge import with_directions, with_law
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.plan import Plan, draft
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import CLOSED_FORM, GIBBS, Settings
from bnnmix.fitting.targets.evidence import piloted
from bnnmix.fitting.targets.readings import Targets
from bnnmix.fitting.terms.recurring import find_settings
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.rounds import Budget, run_rounds
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.model.noise import Noise
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.classes import code_labels
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce, muted
from bnnmix.runtime.parallel import Cluster
from bnnmix.runtime.storage import State
from bnnmix.tables.batches import batch_numbers

_CHAINS, _DRAWS = 4, 32
# At effort 1: steps a chain for the samplers, candidates for the scan, and optimiser steps.
_WORK = {"nuts": 400, "smc": 3, "exact": 20_000, "infinite": 100}
# Longer tables get fewer steps, down to a third, since each step learns more from them.
_FULL_WORK_ROWS = 2000
_MOST_NOISE, _NOISE_LEVELS = 2.0, 24
# Labels are exact, so without a floor the noise on their codes would collapse.
_CODE_NOISE_FLOOR = 0.1
_PROBES = 200


def fit(
    rows: Rows, settings: Settings, client: Cluster = None, checkpoint: PathLike | None = None
) -> FittedModel:
    """It warns of the plan's notes, and of every doubt."""
    how = Execution(settings.n_jobs, settings.progress, client, checkpoint, settings.device)
    if settings.method == "infinite" and (client or checkpoint or settings.device != "cpu"):
        raise ValueError("method='infinite' takes no cluster, checkpoint or device.")
    plan, encoded = draft(rows, settings)
    plan, posterior, parts = (_classes if rows.classify else _numbers)(plan, rows, encoded, how)
    weights = relevance(plan.input_map, posterior, encoded)
    domain = TrainingDomain.fit(plan.input_map.places(encoded), encoded, weights)
    doubts = [*plan.doubts, *posterior.doubts]
    notes, today = [*rows.notes, *plan.notes, *plan.choices], datetime.date.today().isoformat()
    schema = plan.encoder.columns.schema
    model = FittedModel(plan, posterior, domain, rows, schema, doubts, notes, today, **parts)
    model = with_law(with_directions(model, encoded))
    announce(model.doubts, plan.notes)
    return model


def _numbers(
    plan: Plan, rows: Rows, encoded: Array, how: Execution
) -> tuple[Plan, Posterior, State]:
    if plan.copies:
        kept = np.delete(np.arange(len(rows)), plan.copies)
        rows, encoded = rows.take(kept), encoded[kept]
    gibbs = plan.settings.method in GIBBS
    plan = piloted(plan, rows, encoded) if gibbs else plan
    targets, inputs = Targets.of(rows, plan.readings), plan.input_map.apply(encoded)
    known = targets.known_var
    batch = None
    if plan.batches and rows.groups is not None:
        batch = batch_numbers(rows.groups, plan.batches)
    if plan.settings.method in CLOSED_FORM:
        if known is not None and known.shape[1] > 1:
            raise ValueError(
                f"method={plan.settings.method!r} takes y_std for one target only. Use 'mclmc'."
            )
        grid = np.geomspace(np.clip(targets.floor.max(), 3e-3, 1.0), _MOST_NOISE, _NOISE_LEVELS)
        plan, posterior = _closed_form(plan, how, inputs, targets.points, known, grid**2)
    else:
        lower, upper = (targets.lower, targets.upper) if gibbs else (targets.points, None)
        priors = {
            "noise": targets.noise(plan.noise_components),
            "term_prior": plan.term_prior(),
        }
        plan, posterior = _sample(
            plan, how, inputs, lower, known, upper=upper, batch=batch, **priors
        )
        fitted = replace(posterior.draws.fitted, most_latent_var=targets.most_latent_var())
        posterior = posterior.with_draws(replace(posterior.draws, fitted=fitted))
    if known is None:
        return plan, posterior, {"target_map": targets.map}
    some = np.linspace(0, len(rows) - 1, min(len(rows), _PROBES)).astype(int)
    batches = () if batch is None else (batch[some],)
    functions = posterior.mixtures(
        plan.input_map.apply(encoded[some]), False, np.zeros(1), *batches
    )
    plan = replace(plan, notes=[*plan.notes, *targets.notes_on_bars(some, functions)[:1]])
    error_var = known.mean(axis=0, where=~np.isnan(targets.lower))
    return plan, posterior, {"target_map": targets.map, "error_var": error_var}


def _classes(
    plan: Plan, rows: Rows, encoded: Array, how: Execution
) -> tuple[Plan, Posterior, State]:
    inputs, labels = plan.input_map.apply(encoded), np.unique(rows.values, return_inverse=True)[1]
    labels = labels.ravel()
    if plan.softmax:
        settings, one_hot = plan.input_map.settings, np.eye(labels.max() + 1)[labels]
        levels = [] if settings is None else [find_settings(settings, encoded)]
        return *_sample(plan, how, inputs, one_hot, likelihood="softmax", levels=levels), {}
    from bnnmix.fitting.calibration import leave_one_out_scale

    codes = code_labels(labels)[1].reshape(len(labels), -1)
    if plan.settings.method in CLOSED_FORM:
        grid = np.geomspace(_CODE_NOISE_FLOOR, 1.5, 12) ** 2
        plan, posterior = _closed_form(plan, how, inputs, codes, None, grid)
    else:
        plan, posterior = _sample(
            plan, how, inputs, codes, noise=Noise(floor=_CODE_NOISE_FLOOR, shared=True)
        )
    scale = leave_one_out_scale(posterior, plan.input_map.apply(encoded), codes, labels)
    return plan, posterior, {"logit_scale": scale}


def _work(settings: Settings, rows: int) -> float:
    return settings.effort * float(np.clip(math.sqrt(_FULL_WORK_ROWS / rows), 1 / 3, 1))


def _closed_form(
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
    from bnnmix.inference.infinite.evidence_fit import fit_by_evidence

    row_noise = np.zeros(len(Y)) if known is None else known[:, 0]
    best = fit_by_evidence(network, inputs, Y, row_noise, noise_grid[0], work, how.progress)
    data = Data(inputs * best.input_scales, Y, row_noise, np.array([best.noise_var]))
    plan = replace(plan, input_map=replace(plan.input_map, gains=best.input_scales))
    return plan, InfinitePosterior(best.network, data, None)


def _sample(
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
    budget = Budget(chains, settings.effort, work / settings.effort)
    inputs_are = plan.input_map.optional, plan.input_map.encodings(plan.encoder)
    posterior, kept, doubts = run_rounds(
        built, arrays, settings.random_state, budget, how, *inputs_are
    )
    input_map = plan.input_map.only(kept)
    return replace(plan, input_map=input_map, doubts=[*plan.doubts, *doubts]), posterior
