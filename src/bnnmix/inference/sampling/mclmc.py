"""Microcanonical Langevin Monte Carlo. It has no accept step, so it is fast and slightly biased."""

import math
from collections.abc import Callable

import numpy as np

from bnnmix.inference.sampling.engine import Engine, Integration
from bnnmix.inference.sampling.job import Chain, Job, keeping
from bnnmix.inference.sampling.start import share_of_gradients, start
from bnnmix.model.likelihoods.base import Latent
from bnnmix.model.selection import NETWORK, VARIATION
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# The step size is tuned to this variance of the energy error, a dimension. It sets the bias.
_ENERGY_VARIANCE = 3e-4
# Terms can leave the network idle. Its weights then make no error, and the whole allowance would
# fall on a few scales and the noise, so it is cut by this factor. The same holds for a few rows
# that each stand for many units.
_BESIDE_TERMS = 30.0
# A network that may be switched off makes so little error meanwhile that its step would grow until
# it failed on coming back. So it moves each coordinate by at most this many deviations.
_LONGEST_STEP = 0.2
# A step whose squared error is this many times too large is undone.
_UNDO_RATIO = 1000.0
# Steps between two updates of the latent state and of the tuning.
_BLOCK = 20
# From this dimension the direction changes so slowly that two kicks a block are enough.
_FEW_KICKS = 1000
# Warm-up begins with this many times that variance, to travel far and shake off the start.
_BOLD = 100.0
# At first no term comes in, and nothing is switched off. That lasts for the rows over this number
# of the first warm-up, within these limits: a long table's network needs time to show what it can
# do, and terms that took its place meanwhile would be slow to leave.
_ROWS_BEFORE_CHOOSING, _BEFORE_CHOOSING = 400, (0.25, 2.0)
# Rows that have just joined get this many Gibbs sweeps before the weights move.
_NEW_ROW_SWEEPS = 2


def start_share(job: Job) -> float:
    return share_of_gradients(job, 2 * job.steps)


def begin(
    job: Job, engine: Engine, rng: np.random.Generator, tell: Callable[[float], None]
) -> State:
    dimension = job.model.dimension
    if dimension < 2:
        raise ValueError("mclmc needs at least two parameters. Use method='nuts'.")
    position, latent = start(job, engine, rng, tell)
    momentum = rng.standard_normal(dimension)
    return {
        "position": position,
        "latent": latent,
        "momentum": momentum / np.linalg.norm(momentum),
        "step_size": 0.02,
        "log_curvature": None,
    }


def _plan(
    dimension: int, allowed: tuple[float, float], state: State, rng: np.random.Generator
) -> Integration:
    """`allowed` is the squared error in energy that is aimed at, finally and for now."""
    step_size, log_curvature = state["step_size"], state["log_curvature"]
    root_metric = np.ones(dimension)
    if log_curvature is not None:
        root_metric = np.exp((log_curvature.mean() - log_curvature) / 2)
    count = _BLOCK if dimension < _FEW_KICKS else 2
    kicks = rng.standard_normal((count, dimension), dtype=np.float32)
    # The direction is forgotten over a distance of √dimension.
    distance = _BLOCK / count * step_size / math.sqrt(dimension)
    kick_size = math.sqrt(math.expm1(2 * min(distance, 10)) / dimension)
    undo_above = max(_UNDO_RATIO * allowed[0], 30 * allowed[1])
    return Integration(_BLOCK, step_size, root_metric, kicks, kick_size, undo_above)


def _is_idle(job: Job, latent: Latent) -> bool:
    """Whether the network has no part in the function, the noise or any batch."""
    switches = latent.get("switches", np.ones((1, 3)))
    shaped = "batch_stds" in latent and latent["batch_stds"][:, 0].any()
    scaled = any(term.spread for term in job.model.network.terms)
    return not (shaped or scaled or switches[:, [NETWORK, VARIATION]].any())


def advance(job: Job, engine: Engine, chain: Chain, rng: np.random.Generator) -> float:
    state, warm_up = chain.state, math.ceil(job.steps * job.warm_up / _BLOCK)
    keep = keeping(job.draws, max(job.steps // _BLOCK - warm_up, job.draws))
    for _ in range(_NEW_ROW_SWEEPS * state.pop("new_rows", False)):
        state["latent"] = engine.gibbs(state["latent"], state["position"], rng, False)[1]
    warming, position = chain.rounds < warm_up, state["position"]
    if _is_idle(job, state["latent"]):
        # Its posterior is then its prior, so a fresh draw is exact. Only the noise's biases stay.
        biases = math.prod(job.model.likelihood.shape[1:])
        position = np.r_[rng.standard_normal(len(position) - biases), position[-biases:]]
    else:
        boldness = _BOLD ** min(1, max(0, 2 - 2 * chain.rounds / warm_up))
        position = _integrate(job, engine, chain, boldness, warming, rng)
    alone = np.clip(len(job.arrays.data.X) / _ROWS_BEFORE_CHOOSING, *_BEFORE_CHOOSING)
    choose = bool(job.round > 0 or chain.rounds >= alone * warm_up)
    state["position"], state["latent"] = engine.gibbs(state["latent"], position, rng, choose)
    if not warming:
        chain.keep(state["position"], state["latent"], keep[chain.rounds - warm_up])
    return (chain.rounds + 1) / (warm_up + len(keep))


def _integrate(
    job: Job, engine: Engine, chain: Chain, boldness: float, warming: bool, rng: np.random.Generator
) -> Array:
    """One block of steps, after which their size is tuned. Returns the new position."""
    dimension, state = job.model.dimension, chain.state
    few_are_stiff = job.model.network.terms or job.model.likelihood.counted
    final = dimension * _ENERGY_VARIANCE / (_BESIDE_TERMS if few_are_stiff else 1)
    allowed = final, final * boldness
    plan = _plan(dimension, allowed, state, rng)
    moved = engine.integrate(state["latent"], state["position"], state["momentum"], plan)
    state["momentum"] = moved.momentum

    # The error grows as the step's sixth power. The step keeps adapting after warm-up, slowly,
    # because the posterior stiffens as inferred noise shrinks.
    gain, excess = 0.5 if warming else 0.1, moved.mean_error / allowed[1]
    state["step_size"] *= min(max((excess + 1e-9) ** (-gain / 6), 0.6), 1.6)
    if job.model.network.optional_terms:
        state["step_size"] = min(state["step_size"], _LONGEST_STEP * math.sqrt(dimension))
    if not warming:
        chain.transitions += _BLOCK
        chain.failures += moved.undone
    elif np.isfinite(moved.mean_squares).all():
        # The mean squared gradient is the mean curvature. Scales and noise are far stiffer than
        # weights, and would otherwise set the step for all.
        latest = np.log(moved.mean_squares + 1 / float(job.arrays.data.temperature))
        earlier = latest if state["log_curvature"] is None else state["log_curvature"]
        state["log_curvature"] = 0.85 * earlier + 0.15 * latest
    return moved.position
