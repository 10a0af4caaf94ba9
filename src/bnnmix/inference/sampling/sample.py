"""Draw candidates from the continuous posterior, with the readout integrated out."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.inference.sampling.draws import Draws
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.inference.sampling.model import Arrays, Model, build_model
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.worker import environment, run_chain
from bnnmix.model.network import Network
from bnnmix.model.noise import Noise
from bnnmix.model.scales import Scales
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checkpoints import Checkpoint
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import map_cluster, map_processes, worker_count
from bnnmix.runtime.progress import progress_bar
from bnnmix.runtime.resources import require_memory

# Each method's steps and draws a chain.
DEFAULTS = {"mclmc": (7500, 250), "nuts": (1000, 500), "smc": (5, 512)}


def sample(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None = None,
    method: str = "mclmc",
    seed: int = 0,
    *,
    noise: Noise | None = None,
    scales: Scales | None = None,
    likelihood: str = "gaussian",
    temperature: float = 1.0,
    chains: int = 4,
    steps: int | None = None,
    draws: int | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    client: Any = None,
    checkpoint: PathLike | None = None,
    device: str = "cpu",
) -> SampledPosterior:
    """Sample the posterior of a network's inner weights. It warns if the chains are doubtful.

    Args:
        network: The architecture and its priors.
        X: Shape (rows, inputs).
        y: Shape (rows,) or (rows, outputs). When the noise is inferred, NaN marks an output that
            was not measured.
        noise_var: The known noise variance: one number, or one a row. Without it, one noise level
            for each output is inferred.
        method: "mclmc" (fast, slightly biased), "nuts" (unbiased), or "smc" (with the evidence).
        seed: Fixes the result, whatever `n_jobs` is.
        noise: A prior for inferred noise, which is added to any `noise_var`.
        scales: A prior for inferred scales on the inputs and the readout.
        likelihood: "softmax" takes one-hot y, and samples the readout too.
        temperature: Below 1 gives a cold posterior.
        chains: Independent runs, each on one core.
        steps: For each chain: steps of mclmc, a third of them warm-up (default 7,500); transitions
            of nuts, half of them warm-up (1,000); or smc's moves at each stage (5). A chain runs
            longer if `draws` needs it.
        draws: Candidates kept from each chain (250, 500 and 512); smc's particles.
        n_jobs: The number of worker processes. None uses every core.
        progress: Whether to show a bar on a terminal.
        client: A Dask `Client`, or a scheduler's address, whose workers then do the work.
        checkpoint: A folder in which progress is kept. The same call continues from it.
        device: "cpu"; "gpu"; or "jax-cpu", which runs the GPU's code without one.
    """
    model, arrays = build_model(network, X, y, noise_var, noise, scales, temperature, likelihood)
    how = Execution(n_jobs, progress, client, checkpoint, device)
    posterior = run_chains(model, arrays, method, seed, chains, steps, draws, how)
    announce(posterior.doubts)
    return posterior


def run_chains(
    model: Model,
    arrays: Arrays,
    method: str,
    seed: int,
    chains: int,
    steps: int | None,
    draws: int | None,
    how: Execution,
) -> SampledPosterior:
    default_steps, default_draws = DEFAULTS[checks.choice("method", method, DEFAULTS)]
    steps = checks.integer("steps", default_steps if steps is None else steps)
    draws = checks.integer("draws", default_draws if draws is None else draws)
    chains = checks.integer("chains", chains)
    if method == "smc" and model.components > 1:
        raise ValueError("smc cannot temper noise of several components. Use mclmc or nuts.")
    workers = min(chains, worker_count(how.n_jobs)) if how.client is None else 0
    _check_memory(model, len(arrays.X), chains * draws, workers)
    settings = [method, checks.integer("seed", seed, 0), chains, steps, draws, how.device]
    run = {"model": asdict(model), "arrays": arrays._asdict(), "settings": settings}
    checkpoint = Checkpoint.open(how.checkpoint, run)
    job = Job(method, model, arrays, steps, draws, seed, checkpoint=checkpoint, device=how.device)
    with progress_bar("Sampling", chains, how.progress) as advance:
        runs, parts = zip(*_run_everywhere(job, chains, how, advance), strict=True)
    evidences = [run.log_evidence for run in runs]
    return SampledPosterior(
        Draws.join(parts),
        method,
        chains,
        bool(arrays.row_noise.any()),
        failed_steps=sum(run.failures for run in runs),
        total_steps=sum(run.transitions for run in runs),
        log_evidences=None if None in evidences else np.array(evidences),
        softmax=model.softmax,
    )


def _run_everywhere(
    job: Job, chains: int, how: Execution, advance: Callable[[float], None]
) -> list[tuple[Chain, Draws]]:
    if how.client is None:
        n_jobs = 1 if job.device == "gpu" else how.n_jobs
        return map_processes(
            run_chain, job, range(chains), n_jobs, environment(job.device), advance
        )
    results = []
    for result in map_cluster(_run_on_worker, job, range(chains), how.client):
        results.append(result)
        advance(len(results))
    return results


def _run_on_worker(job: Job, number: int) -> tuple[Chain, Draws]:
    # In a process with our own XLA settings, so that the chain is the same as it would be here.
    (result,) = map_processes(run_chain, job, [number], 1, environment(job.device), lambda _: None)
    return result


def _check_memory(model: Model, rows: int, draws: int, workers: int) -> None:
    network = model.network
    each_row = 20 * network.inputs + 24 * sum(network.hidden) + 48 * model.separate * model.features
    readouts = model.separate * model.features * min(rows, model.features)
    each_draw = 32 * (model.dimension + readouts) + 12 * rows
    require_memory(
        workers * (4e8 + rows * each_row) + draws * each_draw,
        f"Sampling {model.dimension:,} parameters on {rows:,} rows",
        "Use fewer rows, columns, draws or workers (n_jobs), or a narrower network.",
    )
