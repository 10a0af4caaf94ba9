"""Run one chain in this thread, from its start or its checkpoint to its draws."""

import importlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy.random import SeedSequence

from bnnmix.inference.sampling.draws import Draws, at_position
from bnnmix.inference.sampling.engine import Engine
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.model import priors
from bnnmix.model.network import feature_count
from bnnmix.runtime.checkpoints import seconds_between_saves
from bnnmix.runtime.execution import jax_device, require_jax

# Compiled code always factors by features. With many more of those than rows, JAX is quicker.
_ALWAYS_COMPILED = 80


def runs_compiled(job: Job) -> bool:
    network, rows = job.model.network, len(job.arrays.data.X)
    return bool(
        (job.method, job.device) == ("mclmc", "cpu")
        and job.model.likelihood.twin
        and network.weight_prior == priors.Gaussian()
        and not (network.mixes_rows or job.arrays.frozen)
        and feature_count(network) <= max(_ALWAYS_COMPILED, 2 * rows)
    )


@contextmanager
def _engine(job: Job) -> Iterator[Engine]:
    if runs_compiled(job):
        from bnnmix.inference.sampling.compiled import CompiledEngine

        yield CompiledEngine(job.model, job.arrays)
        return
    device = jax_device(job.device)
    import jax

    from bnnmix.inference.sampling.traced import TracedEngine

    # Without "highest", a GPU multiplies float32 with ten bits of mantissa.
    with jax.enable_x64(), jax.default_device(device), jax.default_matmul_precision("highest"):
        # MCLMC tolerates the network's rounding in float32.
        dtype = np.float32 if job.method == "mclmc" else np.float64
        yield TracedEngine(job.model, job.arrays, dtype)


def run_chain(
    job: Job, number: int, tell: Callable[[float], None] = lambda share: None
) -> tuple[Chain, Draws]:
    """`tell` hears the share of the work that is done, and may raise to stop it."""
    with _engine(job) as engine:
        chain, parts = _run_to_end(job, engine, number, tell), []
        compact = engine if job.compact else None
        for position, latent in zip(chain.positions, chain.latents, strict=True):
            parts.append(at_position(job.model, job.arrays, position, latent, compact, job.survey))
            tell(1.0)
    draws = Draws.join(parts)
    failed = chain.failures / max(chain.transitions, 1)
    for name, value in (("step_size", chain.state["step_size"]), ("failed_share", failed)):
        draws.trace[name] = np.full(len(parts), value)
    return replace(chain, positions=[], latents=[]), draws


def chain_generator(job: Job, number: int) -> np.random.Generator:
    return np.random.default_rng(
        SeedSequence(job.seed, spawn_key=(number, job.round % 2**16)[: 1 + bool(job.round)])
    )


def _run_to_end(job: Job, engine: Engine, number: int, tell: Callable[[float], None]) -> Chain:
    if job.method != "mclmc":
        require_jax()
    sampler = importlib.import_module(f"bnnmix.inference.sampling.{job.method}")
    rng = chain_generator(job, number)
    name, starting = f"chain-{number}", 0.0 if job.starts else sampler.start_share(job)
    if saved := job.checkpoint.load(name):
        chain, rng.bit_generator.state = Chain(**saved["chain"]), saved["rng"]
    elif job.starts:
        chain = Chain(dict(job.starts[number]))
    else:
        chain = Chain(sampler.begin(job, engine, rng, lambda share: tell(starting * share)))
    saved_at, interval = time.monotonic(), seconds_between_saves()
    while chain.share_done < 1:
        chain.share_done = sampler.advance(job, engine, chain, rng)
        chain.rounds += 1
        tell(starting + (1 - starting) * chain.share_done)
        due = chain.share_done == 1 or time.monotonic() - saved_at > interval
        if due and job.checkpoint.folder:
            job.checkpoint.save(name, {"chain": vars(chain), "rng": rng.bit_generator.state})
            saved_at = time.monotonic()
    return chain
