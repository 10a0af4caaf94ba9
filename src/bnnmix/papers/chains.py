"""The draws that `sample` gives, for experiments that make hundreds of small fits.

On a few rows, nearly all of `sample`'s time goes on each draw's diagnostics and on its search for
missed modes. Here the chains only move, and `exact` then conditions all their draws at once.
"""

import numpy as np

import bnnmix as bm
from bnnmix.inference.exact.posterior import ExactPosterior
from bnnmix.inference.sampling import mclmc
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.inference.sampling.runner import chain_generator, run_chain, runs_compiled
from bnnmix.model.network import unpack
from bnnmix.runtime.checks import Array


def _weights_of_chain(job: Job, number: int) -> tuple[Array, Array]:
    if not runs_compiled(job):
        fitted = run_chain(job, number)[1].fitted
        return fitted.layers[0], fitted.biases[0]
    from bnnmix.inference.sampling.compiled import CompiledEngine

    engine = CompiledEngine(job.model, job.arrays)
    rng = chain_generator(job, number)
    chain = Chain(mclmc.begin(job, engine, rng, lambda _: None))
    while mclmc.advance(job, engine, chain, rng) < 1:
        chain.rounds += 1
    [layer], [bias] = unpack(job.model.network, np.array(chain.positions))
    return layer, bias


def run(
    network: bm.Network,
    X: Array,
    y: Array,
    noise_var: float,
    seed: int,
    chains: int,
    steps: int,
    draws: int,
) -> tuple[bm.Candidates, ExactPosterior]:
    """A one-layer network's draws, chain after chain, and the posterior that they make."""
    job = Job("mclmc", *build_model(network, X, y, noise_var), steps, draws, seed)
    layers, biases = zip(*(_weights_of_chain(job, number) for number in range(chains)), strict=True)
    found = bm.Candidates(network, [np.vstack(layers)], [np.vstack(biases)], trained=True)
    return found, bm.exact(found, X, y, noise_var)
