"""Draw candidates from the continuous posterior, with the readout integrated out."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.inference.sampling.arguments import Outcome, build_measured
from bnnmix.inference.sampling.draws import Draws
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.inference.sampling.posterior import SampledPosterior, with_restart_check
from bnnmix.inference.sampling.run import Provenance
from bnnmix.inference.sampling.runner import run_chain
from bnnmix.model.network import Network, feature_count
from bnnmix.model.noise import Noise
from bnnmix.model.scales import Scales
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checkpoints import Checkpoint
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import Cluster, map_cluster, map_reporting, worker_count
from bnnmix.runtime.progress import progress_bar
from bnnmix.runtime.resources import require_memory
from bnnmix.runtime.storage import State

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
    client: Cluster = None,
    checkpoint: PathLike | None = None,
    device: str = "cpu",
    censored: ArrayLike | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    step: float | None = None,
    upper: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> SampledPosterior:
    """Sample the posterior of a network's inner weights. It warns if the chains are doubtful.

    Chains that have mixed may still share one mode of several. So 40 short chains then start from
    elsewhere, and `diagnostics.converged` is true only if those predict the same.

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
        n_jobs: How many chains run at once. None uses every core.
        progress: Whether to show a bar on a terminal.
        client: A Dask `Client`, or a scheduler's address, whose workers then do the work.
        checkpoint: A folder in which progress is kept. The same call continues from it.
        device: "cpu"; "gpu"; or "jax-cpu", which runs the GPU's code without one.
        censored: For each row, 1 if the true value is above y, -1 if below, and 0 if measured.
        bounds: (low, high), with None for an open end. y is clipped to them, as predictions are.
        step: y is rounded to whole multiples of this, as predictions are.
        upper: In place of those three, the upper end of each row's interval; y is then the lower.
        groups: Each row's batch. A batch has its own level and shape.
    """
    given = (network, X, y, noise_var, noise, scales, temperature, likelihood)
    model, arrays, outcome = build_measured(*given, censored, bounds, step, upper, groups)
    how = Execution(n_jobs, progress, client, checkpoint, device)
    seed = checks.integer("seed", seed, 0)
    posterior = run_chains(model, arrays, method, seed, chains, steps, draws, how, outcome)
    job = Job(method, model, arrays, steps or DEFAULTS[method][0], 0, seed, device=device)
    posterior = with_restart_check(
        posterior, job, lambda job, count: _run_everywhere(job, count, how, lambda _: None)
    )
    announce(posterior.doubts)
    return posterior


def run_chains(
    model: Structure,
    arrays: Arrays,
    method: str,
    seed: int,
    chains: int,
    steps: int | None,
    draws: int | None,
    how: Execution,
    outcome: Outcome | None = None,
    compact: bool = False,
    initial: Array | None = None,
) -> SampledPosterior:
    """With `compact`, the draws are kept in float32. `initial` is as in `Job`."""
    default_steps, default_draws = DEFAULTS[checks.choice("method", method, DEFAULTS)]
    steps = checks.integer("steps", default_steps if steps is None else steps)
    draws = checks.integer("draws", default_draws if draws is None else draws)
    chains = checks.integer("chains", chains)
    if method == "smc" and model.likelihood.explicit_size:
        raise ValueError(
            "smc cannot temper noise of several components, intervals or batches. "
            "Use mclmc or nuts."
        )
    job = Job(method, model, arrays, steps, draws, checks.integer("seed", seed, 0), compact=compact)
    job = replace(job, initial=initial)
    with progress_bar("Sampling", chains, how.progress) as advance:
        return run_job(job, chains, how, advance, outcome)[0]


def run_job(
    job: Job,
    chains: int,
    how: Execution,
    advance: Callable[[float], None],
    outcome: Outcome | None = None,
) -> tuple[SampledPosterior, list[State]]:
    """The draws, and where each chain ended."""
    model, arrays = job.model, job.arrays
    workers = min(chains, worker_count(how.n_jobs)) if how.client is None else 0
    _check_memory(model, len(arrays.data.X), chains * job.draws, workers)
    settings = [job.method, job.seed, chains, job.steps, job.draws, how.device]
    identity = {"model": repr(model), "arrays": arrays, "settings": settings}
    job = replace(job, checkpoint=Checkpoint.open(how.checkpoint, identity), device=how.device)
    runs, parts = zip(*_run_everywhere(job, chains, how, advance), strict=True)
    evidences = [run.log_evidence for run in runs]
    run = replace(
        Provenance.of(model, arrays, job.method, chains),
        failed_steps=sum(run.failures for run in runs),
        total_steps=sum(run.transitions for run in runs),
        log_evidences=None if None in evidences else np.array(evidences),
    )
    return SampledPosterior(Draws.join(parts), run, outcome), [run.state for run in runs]


def _run_everywhere(
    job: Job, chains: int, how: Execution, advance: Callable[[float], None]
) -> list[tuple[Chain, Draws]]:
    if how.client is None:
        n_jobs = 1 if job.device == "gpu" else how.n_jobs
        return map_reporting(functools.partial(run_chain, job), range(chains), n_jobs, advance)
    results = []
    for result in map_cluster(run_chain, job, range(chains), how.client):
        results.append(result)
        advance(len(results))
    return results


def _check_memory(model: Structure, rows: int, draws: int, workers: int) -> None:
    network, readouts = model.network, model.likelihood.readouts
    features = feature_count(network)
    each_row = 12 * network.inputs + 24 * sum(network.hidden) + 48 * readouts * features
    each_draw = 32 * (model.dimension + readouts * features * min(rows, features)) + 20 * rows
    require_memory(
        workers * rows * each_row + draws * each_draw,
        f"Sampling {model.dimension:,} parameters on {rows:,} rows",
        "Use fewer rows, columns, draws or workers (n_jobs), or a narrower network.",
    )
